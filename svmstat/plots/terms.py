"""Which terms matter: the top weights of a linear fit, and permutation importance for any fit."""

from __future__ import annotations

import os
from typing import Any, Literal

import numpy as np
import pandas as pd
import plotnine as p9

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, DataError, LimitError, check_choice, check_number, counted
from svmstat.inference.reasons import LABELS, Reason
from svmstat.inference.result import Inference
from svmstat.plots import inputs, style
from svmstat.plots.inputs import intervals_for
from svmstat.plots.slices import term_spreads
from svmstat.preprocessing.transforms.text import Count
from svmstat.tables.frames import FrameLike, as_frame, column_of
from svmstat.tables.levels import label_text
from svmstat.workflows.fitted import FittedWorkflow

_MOST_BARS = 100
_LABEL_WIDTH = 36
_UP, _DOWN, _REST = "Higher", "Lower", "Any other class"


def word_prefix(fit: FittedWorkflow) -> str:
    """The start, such as ``tfidf_review_``, that every term has if all are words of one column."""
    shared = os.path.commonprefix(fit.model.terms)  # noqa: RUF071
    counts = (one.transform for one in fit.prepared.steps if isinstance(one.transform, Count))
    starts = (f"{part.prefix}_{part.column}_" for count in counts for part in count.parts)
    return next((start for start in starts if shared.startswith(start)), "")


def _spreads(fit: FittedWorkflow, scale: str) -> Floats | float:
    """Each term's standard deviation in training, or 1 for a fit that no longer holds those rows."""
    if fit.data is None:
        return 1.0
    if scale == "model":
        return fit.design(fit.data).summary.sd
    return term_spreads(fit, fit.data)


def plot_weights(
    fit: FittedWorkflow,
    *,
    top: int = 10,
    scale: Literal["model", "original"] | None = None,
    intervals: bool | Inference = False,
    ncol: int | None = None,
) -> p9.ggplot:
    """Draw a linear fit's strongest weights: for text, the words that most favour each class.

    Parameters
    ----------
    top
        How many terms to show for each class, or in regression for each direction. Terms other than words
        are ranked by weight times standard deviation, if the fit holds its training rows.
    scale
        As in ``fit.tidy``. "model" is the default, where normalized predictors can be compared.
    intervals
        True, or the result of `infer`, for confidence intervals. They are on the "original" scale, and are
        those of its ``tidy()``: a term with no valid test has none.
    ncol
        With more than two classes, each class or pair has a panel; this many stand in a row.

    Returns
    -------
    plotnine.ggplot
        Its data are ``term``, ``estimate``, ``favours`` and ``panel``, and any ``conf_low`` and ``conf_high``.
    """
    fit = inputs.one_fit(fit)
    check_number("top", top, least=1, most=_MOST_BARS // 2, whole=True)
    check_choice("scale", scale, [None, "model", "original"])
    if intervals and scale == "model":
        raise ArgumentError('Intervals are in the data\'s own units. Leave out scale="model".')
    scale = scale or ("original" if intervals else "model")
    contrasts, whole = fit.task.contrasts, fit.tidy(scale)
    if len(contrasts) > style.MOST_PANELS:
        remedy = "Use fit.tidy()."
        raise LimitError(f"That is {len(contrasts):,} panels; the limit is {style.MOST_PANELS}. {remedy}")
    if (result := intervals_for(fit, intervals, "intervals")) is not None:
        whole = result.tidy(reasons=True)
    prefix = word_prefix(fit)
    spreads, reordered = 1.0 if prefix else _spreads(fit, scale), False
    each, parts = len(whole) // max(len(contrasts), 1), []
    for row, (positive, negative) in enumerate(contrasts or [(_UP, _DOWN)]):
        weights = whole.iloc[row * each : (row + 1) * each - 1]  # no bias
        weights = weights.take(np.argsort(weights["estimate"].to_numpy() * spreads, kind="stable"))
        reordered |= not weights["estimate"].is_monotonic_increasing
        panel = str(contrasts[row]) if contrasts else ""
        if negative is not None or not prefix:  # a class is known by the words it has, not those it lacks
            against = _REST if negative is None else label_text(negative)
            parts.append(weights[weights["estimate"] < 0][: int(top)].assign(favours=against, panel=panel))
        strongest = weights[weights["estimate"] > 0][-int(top) :]
        parts.append(strongest.assign(favours=label_text(positive), panel=panel))
    bars = pd.concat(parts, ignore_index=True)
    if bars.empty:
        raise DataError("Every weight is 0, so there is nothing to draw. Raise the cost.")
    notes = _interval_notes(result, bars) if result else []
    bars = bars.filter(["term", "estimate", "favours", "panel", "conf_low", "conf_high"])
    bars["term"] = bars["term"].str.removeprefix(prefix)
    bars["panel"] = style.ordered(bars["panel"], list(dict.fromkeys(bars["panel"])))

    levels = inputs.class_names(fit) or [_DOWN, _UP]
    against_rest = len(contrasts) > 1 and contrasts[0].negative is None
    plot = _bars(bars, "estimate", *(["conf_low", "conf_high"] if result else []))
    colours = style.palette(levels, event=inputs.event_name(fit))
    hidden: dict[str, Any] = {}
    if against_rest:
        levels, colours, hidden = [*levels, _REST], colours | {_REST: "#aaaaaa"}, {"guide": None}
    title = "Favours" if contrasts else "Prediction"
    plot += style.keyed(p9.scale_fill_manual, colours, levels, title, **hidden)
    if len(bars) < (each - 1) * max(len(contrasts), 1):
        notes.append(
            f"The strongest of {each - 1:,} {'words' if prefix else 'terms'}, up to {top} for each side."
        )
    if reordered:
        notes.append("Units differ, so terms are ranked by weight times standard deviation.")
    rows, columns = style.panel_grid(len(bars["panel"].cat.categories), ncol)
    if len(contrasts) > 1:
        plot += style.panels(len(bars["panel"].cat.categories), ncol, scales="free_y")[0]
    height = rows * (0.45 + _bar_height(bars) * int(bars["panel"].value_counts().max())) + 0.6
    label = "Weight after the recipe's steps" if scale == "model" else "Weight for each unit"
    size = (max(style.WIDTH, min(2.8 * columns + 1, 24)), min(max(height, 1.7), 24))
    return plot + style.finish(x="Weight" if prefix else label, y="", notes=notes, size=size) + _bar_theme()


def _interval_notes(result: Inference, bars: pd.DataFrame) -> list[str]:
    notes = []
    if bars["conf_low"].notna().any():
        notes.append(f"Lines are {result.conf_level * 100:g}% confidence intervals.")
    if (bars["reason"] == LABELS[Reason.ADJUSTED]).any():
        notes.append("Some were adjusted to agree with the test of whether a term matters.")
    if len(missing := bars.loc[bars["conf_low"].isna() & (bars["reason"] != ""), "reason"]):
        notes.append(f"No interval for {counted(len(missing), 'bar')}: {', '.join(missing.unique())}.")
    return notes


def plot_importance(importance: FrameLike, *, top: int = 20) -> p9.ggplot:
    """Draw the `top` rows of `permutation_importance`, with one standard error to each side.

    Returns
    -------
    plotnine.ggplot
        Its data are ``term``, ``importance``, ``low`` and ``high``.
    """
    if isinstance(importance, FittedWorkflow):
        raise ArgumentError("Give the table from permutation_importance(fit, test), not the fit.")
    check_number("top", top, least=1, most=_MOST_BARS, whole=True)
    table = as_frame(importance, "importance")
    term, value, error = (column_of(table, name) for name in ("term", "importance", "std_error"))
    bars = pd.DataFrame({"term": term, "importance": value, "low": value - error, "high": value + error})
    bars = bars.nlargest(int(top), "importance")[::-1].reset_index(drop=True)
    notes = ["Lines reach one standard error of the shuffling to each side."]
    if len(bars) < len(table):
        notes.append(f"The strongest {len(bars)} of {len(table):,} predictors.")
    size = (style.WIDTH, max(0.9 + _bar_height(bars) * len(bars), 1.6))
    finish = style.finish(x="Loss in the metric when shuffled", y="", notes=notes, size=size)
    return _bars(bars, "importance", "low", "high") + finish + _bar_theme()


def _bars(bars: pd.DataFrame, value: str, *whiskers: str) -> p9.ggplot:
    """Level bars, the first row lowest. A term can stand in several panels, so its row names its place."""
    places = [str(row) for row in range(len(bars))]
    labels = [style.literal(term, _LABEL_WIDTH, 2 * _LABEL_WIDTH - 10) for term in bars["term"]]
    plot = p9.ggplot(bars.assign(place=style.ordered(places, places)), p9.aes(value, "place"))
    # Tiles, since columns would need flipped axes, and those do not go with free panels.
    tiles = p9.aes(x=f"{value} / 2", width=f"abs({value})")
    if "favours" in bars:
        plot += p9.geom_tile(p9.aes(**tiles, fill="favours"), height=0.72)
    else:
        plot += p9.geom_tile(tiles, height=0.72, fill=style.BLUE)
    plot += p9.geom_vline(xintercept=0, color=style.GREY, size=0.45)
    if whiskers:
        ends = p9.aes(x=whiskers[0], xend=whiskers[1], yend="place")
        plot += p9.geom_segment(ends, color=style.INK, size=0.6, na_rm=True)
    plot += p9.scale_x_continuous(
        breaks=lambda limits: style.round_breaks(limits, 5), labels=style.numbers_text
    )
    return plot + p9.scale_y_discrete(labels=lambda shown: [labels[int(place)] for place in shown])


def _bar_height(bars: pd.DataFrame) -> float:
    """Inches for each bar: more if some name takes two lines."""
    return 0.34 if bars["term"].astype(str).str.len().max() > _LABEL_WIDTH else 0.21


def _bar_theme() -> p9.theme:
    blank = p9.element_blank()
    return p9.theme(panel_grid_major_y=blank, axis_ticks_major_y=blank, axis_title_y=blank)
