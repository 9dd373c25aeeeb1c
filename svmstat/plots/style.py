"""The look that all plots share: theme, colours, panels, and text that is shown as typed."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import cycle, islice
from typing import Any

import pandas as pd
import plotnine as p9
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator

from svmstat.errors import check_number

INK = "#1a1a1a"
GREY = "#666666"
BLUE = "#0072B2"
VERMILION = "#D55E00"
# Okabe and Ito's colours, then Tol's: both sets stay distinct under the common kinds of colour blindness.
COLOURS = (BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933", "#882255", GREY)
# plotnine draws circles over triangles, so the event, which is often the rarer class, has the circle.
SHAPES = ("^", "o", "s", "D", "v", "p", "h")
LINE_TYPES = ("solid", "dashed", "dashdot", "dotted")

WIDTH = 6.5
MOST_PANELS = 36
MOST_KEYS = 30
_KEYS_IN_A_COLUMN = 15
_LONGEST_LABEL = 150
# Matplotlib's own font covers Latin, Greek, Cyrillic, Hebrew and Arabic. These, where installed, cover more.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Bengali", "Noto Sans Thai"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI", "Segoe UI Symbol"),
    *("Hiragino Sans", "Arial Unicode MS"),
)


@cache
def _font_families() -> tuple[str, ...]:
    installed = set(get_font_names())
    return ("DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed))


def theme_svmstat(base_size: float = 10) -> p9.theme:
    """The theme of every svmstat plot, for plots of your own that stand beside them."""
    check_number("base_size", base_size, above=0)
    small = base_size * 0.9
    return p9.theme_bw(base_size=base_size) + p9.theme(
        text=p9.element_text(family=list(_font_families()), color=INK),
        axis_text=p9.element_text(size=small, color="#444444"),
        axis_ticks=p9.element_line(color=GREY, size=0.5),
        axis_ticks_minor=p9.element_blank(),
        panel_border=p9.element_rect(color=GREY, size=0.6),
        panel_grid_major=p9.element_line(color="#ebebeb", size=0.5),
        panel_grid_minor=p9.element_blank(),
        panel_spacing=0.018,
        strip_background=p9.element_blank(),
        strip_text=p9.element_text(size=base_size),
        legend_key=p9.element_blank(),
        legend_text=p9.element_text(size=small, ma="left"),
        legend_box_just="left",
        plot_title=p9.element_text(size=base_size * 1.2, ha="left"),
        plot_subtitle=p9.element_text(size=base_size, ha="left", ma="left"),
        plot_caption=p9.element_text(size=base_size * 0.8, color=GREY, ha="left", ma="left", linespacing=1.3),
        plot_caption_position="plot",
        plot_margin=0.015,
        figure_size=(WIDTH, 4.5),
        dpi=150,
    )


def literal(text: object, width: int = 60, longest: int = _LONGEST_LABEL) -> str:
    """Text as Matplotlib must be given it to show it as typed, wrapped to a width."""
    plain = "".join(character if character.isprintable() else " " for character in str(text)[: longest + 1])
    if len(plain) > longest:
        plain = plain[:longest] + "…"
    return textwrap.fill(plain, width, break_on_hyphens=False).replace("$", r"\$")


def literals(texts: Iterable[object], width: int = 24) -> list[str]:
    return [literal(text, width, 3 * width) for text in texts]


def number_text(value: float, digits: int = 4) -> str:
    """A number to a few digits, with thousands written out."""
    large = 10**digits <= abs(value) < 1e12
    return (f"{value:,.0f}" if large else f"{value:,.{digits}g}").replace("-", "−")


def numbers_text(values: Iterable[Any]) -> list[str]:
    return [number_text(value + 0.0, 6) for value in values]


def ordered(values: Any, levels: Sequence[str]) -> pd.Categorical:
    return pd.Categorical(values, categories=list(levels))


def palette(
    levels: Sequence[str], choices: Sequence[str] = COLOURS, event: str | None = None
) -> dict[str, str]:
    """A colour or shape for each level. Of two classes, the event always has the second."""
    ranked = sorted(levels, key=lambda level: level == event)
    return dict(zip(ranked, islice(cycle(choices), len(levels)), strict=True))


def keyed(
    scale: Any,
    values: dict[str, Any],
    levels: Sequence[str],
    title: str,
    names: Sequence[str] = (),
    **options: Any,
) -> Any:
    """A manual scale whose legend shows every level or its name, unless there are too many to read."""
    if len(levels) > MOST_KEYS:
        options["guide"] = None
    options.setdefault("guide", p9.guide_legend(order=1))
    labels = literals(names or levels, 28)
    return scale(values=values, limits=list(levels), labels=labels, name=literal(title, 24) or " ", **options)


def point_guides(*, shown: bool = True, titled: bool = True) -> p9.guides:
    """One legend for the points' fill and shape, at full size however small they are drawn."""
    if not shown:
        return p9.guides(fill="none", shape="none")
    theme = p9.theme() if titled else p9.theme(legend_title=p9.element_blank())
    fill = p9.guide_legend(order=1, theme=theme, override_aes={"size": 3, "alpha": 1})
    return p9.guides(fill=fill, shape=p9.guide_legend(order=1, theme=theme))


def round_breaks(limits: tuple[float, float], most: int = 6) -> list[float]:
    """Ticks in steps of 1, 2 or 5, where plotnine would also take 2.5 for data that are whole numbers."""
    return list(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(*limits))


def finish(
    *, x: str, y: str, subtitle: str = "", notes: Sequence[str] = (), size: tuple[float, float] = (WIDTH, 4.5)
) -> list[Any]:
    """The theme, and labels that fit the figure's size in inches. The height grows to hold the notes."""
    width, height = size
    labels = {"x": literal(x, int(width * 9)), "y": literal(y, int(height * 10))}
    if subtitle:
        labels["subtitle"] = literal(subtitle, int(width * 11.5), 300)
    if notes:
        labels["caption"] = literal(" ".join(notes), int(width * 15.5), 900)
        height += 0.15 * (labels["caption"].count("\n") + 1)
    return [p9.labs(**labels), theme_svmstat() + p9.theme(figure_size=(width, height))]


def legend_width(names: Sequence[str]) -> float:
    """About how many inches a legend of these names takes."""
    columns = math.ceil(len(names) / _KEYS_IN_A_COLUMN) * (len(names) <= MOST_KEYS)
    return max(columns * (0.6 + 0.07 * min(max(map(len, names)), 28)), 1.3)


def panel_grid(count: int, ncol: int | None = None) -> tuple[int, int]:
    """Rows and columns for this many panels."""
    if ncol is None:
        ncol = {4: 2, 7: 4, 8: 4}.get(count, min(count, max(3, math.ceil(math.sqrt(count)))))
    check_number("ncol", ncol, least=1, whole=True)
    columns = min(int(ncol), count)
    return math.ceil(count / columns), columns


def strip_labels(width: int, prefix: str = "") -> Any:
    """A facet labeller that shows names as typed."""
    return lambda text: literal(f"{prefix}{text}", width)


def panels(
    count: int, ncol: int | None = None, *, scales: Any = "fixed", side: float = 2.7, legend: float = 1.5
) -> tuple[p9.facet_wrap, tuple[float, float]]:
    """Facets on the column ``panel``, and a figure size at which each is about `side` inches square."""
    rows, columns = panel_grid(count, ncol)
    side = min(side, 22 / max(rows, columns))
    facets = p9.facet_wrap("panel", ncol=columns, scales=scales, labeller=strip_labels(int(side * 11)))
    return facets, (columns * side + legend + 0.6, rows * (side + 0.15) + 0.7)
