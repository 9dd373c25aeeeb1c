"""A straight line in the plane of two named quantities."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.display import Shown
from svmstat.errors import UnsupportedError


def sum_text(terms: Iterable[tuple[float, str]], digits: int = 7) -> str:
    """``2 * a - 0.5 * b + 3`` from weights and names; an empty name is the constant."""
    text = ""
    for weight, name in terms:
        sign = (" - " if text else "-") if weight < 0 else (" + " if text else "")
        text += f"{sign}{abs(weight):.{digits}g}" + (f" * {name}" if name else "")
    return text


@dataclass(frozen=True, repr=False)
class Line(Shown):
    """The points where ``x_weight * x + y_weight * y + constant`` equals `level`.

    Attributes
    ----------
    x, y
        The names of the axes.
    half_width
        The sum's distance from zero on the margin lines (1) or at the tube's edges (epsilon).
    held
        The values at which the other terms of a larger model are held.
    """

    x: str
    y: str
    x_weight: float
    y_weight: float
    constant: float
    level: float = 0.0
    half_width: float | None = None
    held: dict[str, float] = field(default_factory=dict)

    @property
    def is_vertical(self) -> bool:
        return self.y_weight == 0

    @property
    def slope(self) -> float:
        """Infinite for a vertical line."""
        return math.inf if self.is_vertical else -self.x_weight / self.y_weight + 0.0

    @property
    def intercept(self) -> float:
        """y where x is zero; NaN for a vertical line, which has an `x_intercept` instead."""
        return math.nan if self.is_vertical else (self.level - self.constant) / self.y_weight + 0.0

    @property
    def x_intercept(self) -> float:
        """x where y is zero; NaN for a horizontal line."""
        return math.nan if self.x_weight == 0 else (self.level - self.constant) / self.x_weight + 0.0

    @property
    def margins(self) -> tuple[Line, Line]:
        """The two margin lines or tube edges: the lower one first, or the left one if they are vertical."""
        if self.half_width is None:
            raise UnsupportedError("This line has no margins. Only an SVM's own boundaries have them.")
        step = math.copysign(self.half_width, self.y_weight or self.x_weight)
        return replace(self, level=-step, half_width=None), replace(self, level=step, half_width=None)

    @property
    def equation(self) -> str:
        if self.is_vertical:
            return f"{self.x} = {self.x_intercept:.7g}"
        return f"{self.y} = {sum_text([(self.slope, self.x), (self.intercept, '')])}"

    def y_at(self, x: Any) -> Any:
        """The line's height at each x."""
        if self.is_vertical:
            raise UnsupportedError(f"The line {self.equation} is vertical. Use x_intercept.")
        return self.slope * np.asarray(x, dtype=float) + self.intercept

    def _sections(self) -> list[str | pd.DataFrame]:
        sections: list[str | pd.DataFrame] = [self.equation]
        if self.half_width:
            sections += [f"  margin: {margin.equation}" for margin in self.margins]
        if self.held:
            shown = ", ".join(f"{name} = {value:.4g}" for name, value in list(self.held.items())[:10])
            sections.append(f"  with {shown}{', ...' if len(self.held) > 10 else ''}")
        return sections
