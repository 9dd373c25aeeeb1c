"""Plots for choosing a model: scores across a tuning grid, and a comparison."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from svmstat.comparison.result import BASELINE, Comparison
from svmstat.errors import ArgumentError, check_type
from svmstat.plots import style
from svmstat.plots.key import MARGIN, SUPPORT, key
from svmstat.scoring.metric import Metric
from svmstat.tuning.results import TuneResults

_BEST = SUPPORT._replace(label="Best", look=SUPPORT.look | {"color": style.INK, "size": 4.6, "stroke": 0.6})
_MOST_LINES = 10
_MOST_ERROR_BARS = 300
_LOG_SPAN = 30  # values that span this factor get a log axis


def plot_tuning(
    results: TuneResults | Mapping[str, TuneResults], *, metric: str | Metric | None = None
) -> p9.ggplot:
    """Draw each candidate's mean score and standard error, as tune's ``autoplot`` does, and ring the best.

    A regular grid gets a line for each setting of its other parameters. Any other grid gets a panel for each
    parameter. Several results, in a dict by name, share the plot. `metric` defaults to the first one.

    Returns
    -------
    plotnine.ggplot
        Its data are ``x``, ``mean``, ``low``, ``high``, ``best``, ``series`` and ``panel``.
    """
    given = results if isinstance(results, Mapping) else {"": results}
    named = {str(name): one for name, one in given.items()}
    if not named or not all(isinstance(one, TuneResults) and one.parameters for one in named.values()):
        remedy = "For fixed models use compare()."
        raise ArgumentError(f"Give the result of tune_grid(), or a dict of them. {remedy}")
    first = next(iter(named.values()))
    measure = str(first.show_best(metric, 1)["metric"].iloc[0])
    scores = {
        name: one.show_best(measure, len(one.candidates)).dropna(subset="mean") for name, one in named.items()
    }
    shared = [name for name in first.parameters if all(name in one.parameters for one in named.values())]
    if not shared:
        raise ArgumentError("These results have no parameter in common. Plot them apart.")
    along = max(shared, key=lambda name: (name == "cost", first.candidates[name].astype(str).nunique()))

    def points(parameter: str, lines: bool) -> pd.DataFrame:
        parts = []
        for name, table in scores.items():
            others = [other for other in named[name].parameters if other != parameter and lines]
            others = [other for other in others if table[other].astype(str).nunique() > 1]
            table = table.assign(best=np.arange(len(table)) == 0)
            table = table.sort_values([one for one in (*others, parameter) if table[one].dtype.kind in "if"])
            settings = [[f"{other} {_value_text(value)}" for value in table[other]] for other in others]
            parts_of_name = zip([name] * len(table), *settings, strict=True)
            series = [", ".join(filter(None, words)) for words in parts_of_name]
            mean, error = table["mean"], table["std_err"].fillna(0)
            columns = {"x": table[parameter], "mean": mean, "low": mean - error, "high": mean + error}
            drawn = pd.DataFrame(columns | {"best": table["best"], "series": series, "panel": parameter})
            parts.append(drawn)
        return pd.concat(parts, ignore_index=True)

    table = points(along, True)
    lines = table["series"].nunique() <= min(max(_MOST_LINES, len(named)), max(len(table) // 2, len(named)))
    numeric = [name for name in shared if first.candidates[name].dtype.kind in "if"]
    spread = not lines and len(numeric) > 1
    if spread:
        table = pd.concat([_on_own_scale(points(name, False)) for name in numeric], ignore_index=True)
    elif not lines:
        table = points(along, False)
    if table["x"].dtype.kind not in "if":
        texts = [style.literal(_value_text(value), 18) for value in table["x"]]
        table["x"] = style.ordered(texts, sorted(set(texts)))
    levels = list(dict.fromkeys(table["series"]))

    plot = p9.ggplot(table, p9.aes("x", "mean", color="series", group="series"))
    if len(table) <= _MOST_ERROR_BARS:
        plot += p9.geom_linerange(p9.aes(ymin="low", ymax="high"), alpha=0.45, show_legend=False)
    if lines and table["series"].duplicated().any():
        plot += p9.geom_line(size=0.7)
    plot += p9.geom_point(p9.aes(shape="series"), size=2, stroke=0)
    plot += [_BEST.layer(table[table["best"]]), *key([_BEST])]
    hidden: dict[str, Any] = {"guide": None} if len(levels) == 1 else {}
    for scale, choices in ((p9.scale_color_manual, style.COLOURS), (p9.scale_shape_manual, "o^sDvph")):
        plot += style.keyed(scale, style.palette(levels, choices), levels, " ", **hidden)
    size = (style.WIDTH, 3.8)
    if spread:
        facets, size = style.panels(len(numeric), scales="free_x", side=2.8, legend=0.8)
        plot += facets
    elif _wants_log(table["x"]):
        plot += p9.scale_x_log10(labels=style.numbers_text)
    notes = [f"Mean of {len(first.resamples):,} resamples, with one standard error to each side."]
    return plot + style.finish(x="Value" if spread else along, y=measure, notes=notes, size=size)


def plot_comparison(comparison: Comparison, *, differences: bool = False) -> p9.ggplot:
    """Draw each model's score with its interval, under the verdict of `compare`.

    Parameters
    ----------
    differences
        Draw the best model's lead over each other instead. These paired intervals decide the verdict:
        the scores' own intervals can overlap though one model is clearly better.

    Returns
    -------
    plotnine.ggplot
        Its data are ``model``, ``estimate``, ``conf_low`` and ``conf_high``.
    """
    check_type("comparison", comparison, Comparison, "Give the result of compare().")
    better = "higher" if comparison.direction == "maximize" else "lower"
    table, label = comparison.scores, f"{comparison.metric} ({better} is better)"
    if differences:
        renamed = {"versus": "model", "difference": "estimate"}
        table = comparison.differences.drop(columns="model").rename(columns=renamed)
        label = f"{comparison.metric} of {comparison.best}, less that of each other"
    table = table[["model", "estimate", "conf_low", "conf_high"]].dropna(subset="estimate")
    table = table.assign(model=style.ordered(table["model"], list(table["model"])[::-1]))
    ink = np.where(table["model"] == BASELINE, style.GREY, style.BLUE)
    base = p9.ggplot(table.assign(ink=ink), p9.aes("estimate", "model", color="ink"))
    plot = base + p9.scale_color_identity()
    if differences:
        plot += p9.geom_vline(xintercept=0, **MARGIN.look)
    plot += p9.geom_segment(p9.aes(x="conf_low", xend="conf_high", yend="model"), size=0.9, na_rm=True)
    plot += [p9.geom_point(size=2.6), p9.scale_y_discrete(labels=lambda names: style.literals(names, 30))]
    notes = [f"Lines are {comparison.level * 100:g}% intervals. {comparison.method}"]
    size = (style.WIDTH, 1.3 + 0.32 * len(table))
    plot += style.finish(x=label, y="", subtitle=comparison.verdict, notes=notes, size=size)
    return plot + p9.theme(axis_title_y=p9.element_blank(), plot_title_position="plot")


def _value_text(value: object) -> str:
    return style.number_text(value, 3) if isinstance(value, float) else str(value)


def _wants_log(values: pd.Series) -> bool:
    return values.dtype.kind in "if" and 0 < values.min() <= values.max() / _LOG_SPAN


def _on_own_scale(table: pd.DataFrame) -> pd.DataFrame:
    """Panels share one kind of axis, so a panel that needs a log takes it of its values."""
    if not _wants_log(table["x"]):
        return table
    return table.assign(x=np.log10(table["x"]), panel="log10 of " + table["panel"])
