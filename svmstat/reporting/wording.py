"""Numbers and lists as the report words them."""

import math
from collections.abc import Callable, Iterable

from svmstat.plots.style import number_text

Style = Callable[[float], str]

_LONGEST_NAME = 100


def number(value: float, digits: int = 4) -> str:
    return "undefined" if math.isnan(value) else number_text(value + 0.0, digits).replace("inf", "∞")


def percent(share: float) -> str:
    """A share that is not quite none or all never reads as if it were."""
    digits = next((digits for digits in range(1, 6) if 0 < round(100 * share, digits) < 100), 1)
    return f"{share:.{digits}%}"


def span(low: float, high: float, style: Style = number) -> str:
    return "" if math.isnan(low) or math.isnan(high) else f"{style(low)} to {style(high)}"


def p_value(value: float) -> str:
    return "" if math.isnan(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def short(name: object) -> str:
    text = str(name)
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"


def quote(label: object) -> str:
    """A class or word, set off so that a label such as 1 or "other" does not read as part of the sentence."""
    return f"“{short(label)}”"


def listed(names: Iterable[object], most: int = 5) -> str:
    """``a, b and c``, or ``a, b and 7 more``."""
    items = list(names)
    more = [f"{len(items) - most:,} more"] if len(items) > most else []
    *first, last = [*map(short, items[:most]), *more] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last
