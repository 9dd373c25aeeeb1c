"""How well classifiers do: the confusion matrix, ROC and precision-recall curves, and decision values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from svmstat.errors import ArgumentError, DataError, LimitError, check_number, collect_warnings, counted
from svmstat.plots import inputs, style
from svmstat.plots.inputs import Fits
from svmstat.plots.key import BOUNDARY, MARGIN, key
from svmstat.scoring.confusion import ConfusionMatrix, conf_mat
from svmstat.scoring.curves import pr_curve, roc_curve
from svmstat.tables.frames import FrameLike
from svmstat.tables.levels import label_text
from svmstat.workflows.fitted import FittedWorkflow

MOST_CLASSES = 100
_MOST_NUMBERED = 20
_CURVE_STEPS = 1_000


def plot_conf_mat(
    fit: Fits | ConfusionMatrix, data: FrameLike | None = None, *, ncol: int | None = None
) -> p9.ggplot:
    """Draw the counts by predicted and true class, as yardstick's ``autoplot(type = "heatmap")`` does.

    A cell is shaded by its share of the true class, so a rare class shows as clearly as a common one.

    Parameters
    ----------
    fit
        A fit, a dict or list of fits for a panel each, or the result of `conf_mat`.
    data
        The rows to score. By default the training rows, and the caption then says so.

    Returns
    -------
    plotnine.ggplot
        Its data are ``prediction``, ``truth``, ``n``, ``share`` and ``panel``.
    """
    notes: list[str] = []
    if isinstance(fit, ConfusionMatrix):
        matrices = {"": fit}
    else:
        tables, notes = _scored(fit, data)
        matrices = {name: conf_mat(table, "truth") for name, table in tables.items()}
    levels = list(dict.fromkeys(label_text(label) for one in matrices.values() for label in one.classes))
    if len(levels) > MOST_CLASSES:
        remedy = "Use conf_mat().table."
        raise LimitError(f"There are {len(levels):,} classes; a plot holds {MOST_CLASSES}. {remedy}")
    cells = pd.concat([one.tidy().assign(panel=name) for name, one in matrices.items()], ignore_index=True)
    for name, order in (("truth", levels), ("prediction", levels[::-1]), ("panel", list(matrices))):
        cells[name] = style.ordered([label_text(label) for label in cells[name]], order)
    totals = cells.groupby(["panel", "truth"], observed=True)["n"].transform("sum")
    cells["share"] = (cells["n"] / totals).fillna(0)

    side = min(1.5 + 0.42 * len(levels), 9)
    plot = p9.ggplot(cells, p9.aes("truth", "prediction"))
    plot += p9.geom_tile(p9.aes(fill="share"), color="white", size=min(4 / len(levels), 1))
    if len(levels) <= _MOST_NUMBERED:
        ink = np.select([cells["share"] > 0.6, cells["n"] == 0], ["white", "#999999"], style.INK)
        text = cells.assign(label=[style.number_text(count) for count in cells["n"]], ink=ink)
        points = min(12, 85 * side / len(levels) / max(text["label"].str.len().max(), 3))
        plot += p9.geom_text(p9.aes(label="label", color="ink"), text, size=points)
        plot += p9.scale_color_identity()
    shades: dict[str, Any] = {"limits": (0, 1), "breaks": [0, 0.5, 1], "labels": ["0%", "50%", "100%"]}
    plot += p9.scale_fill_gradient("#f4f8fb", "#005a8c", name="Share of\ntrue class\n", **shades)
    plot += p9.guides(fill=p9.guide_colorbar(nbin=20, display="rectangles"))  # a gradient is large in SVG
    axes = (p9.scale_x_discrete, p9.scale_y_discrete)
    plot += [scale(labels=style.literals, expand=(0, 0)) for scale in axes]
    longest = min(max(map(len, levels)), 24) * 0.07  # in inches
    size = (side + 1.7, side + 0.6)
    if len(matrices) > 1:
        facets, size = style.panels(len(matrices), ncol, side=side * 0.9, legend=1.1)
        plot += facets
    if missing := max(one.n_missing for one in matrices.values()):
        notes.append(f"Rows left out for missing values: {missing:,}.")
    slanted = longest > 0.8 * side / len(levels)
    size = (size[0] + longest, size[1] + 0.7 * longest * slanted)
    plot += style.finish(x="True class", y="Predicted class", notes=notes, size=size)
    ticks = min(9, 55 * side / len(levels))
    return plot + p9.theme(
        panel_border=p9.element_blank(),
        panel_grid_major=p9.element_blank(),
        axis_ticks=p9.element_blank(),
        axis_text_x=p9.element_text(size=ticks, rotation=40 * slanted, ha="right" if slanted else "center"),
        axis_text_y=p9.element_text(size=ticks),
    )


def plot_roc(fit: Fits, data: FrameLike | None = None, *, ncol: int | None = None) -> p9.ggplot:
    """Draw ROC curves from decision values or probabilities, as yardstick's ``autoplot`` does.

    Several binary fits share a panel. With more classes each has a curve against the rest, and each fit a
    panel. With two classes, a dot marks the fit's own threshold. `data` is as in `plot_conf_mat`.

    Returns
    -------
    plotnine.ggplot
        Its data are ``x`` (1 - specificity), ``y`` (sensitivity), ``curve`` and ``panel``.
    """

    def coordinates(table: pd.DataFrame) -> pd.DataFrame:
        curves = roc_curve(table, "truth")[::-1]
        return curves.assign(x=1 - curves["specificity"], y=curves["sensitivity"])

    def threshold(found: int, raised: int, events: int, rows: int) -> tuple[float, float]:
        return (raised - found) / (rows - events), found / events

    chance = p9.geom_abline(**MARGIN.look)
    return _curves(fit, data, ncol, coordinates, threshold, [chance], "1 − specificity", "Sensitivity")


def plot_pr(fit: Fits, data: FrameLike | None = None, *, ncol: int | None = None) -> p9.ggplot:
    """Draw precision against recall, which tells more than ROC about a rare class. It is laid out as `plot_roc`.

    Returns
    -------
    plotnine.ggplot
        Its data are ``x`` (recall), ``y`` (precision), ``curve`` and ``panel``.
    """

    def coordinates(table: pd.DataFrame) -> pd.DataFrame:
        return pr_curve(table, "truth").rename(columns={"recall": "x", "precision": "y"})

    def threshold(found: int, raised: int, events: int, rows: int) -> tuple[float, float]:
        return found / events, found / raised if raised else 1.0

    return _curves(fit, data, ncol, coordinates, threshold, [], "Recall", "Precision")


def plot_decision(fit: FittedWorkflow, data: FrameLike | None = None, *, bins: int = 40) -> p9.ggplot:
    """Draw a histogram of a binary fit's decision values for each true class.

    It shows how well the classes separate, whatever the predictors are. `data` is as in `plot_conf_mat`.

    Returns
    -------
    plotnine.ggplot
        Its data are ``truth``, ``low``, ``high`` and ``n`` for each bar.
    """
    one = inputs.one_fit(fit, "classification")
    if len(one.classes) > 2:
        raise ArgumentError(
            f"This fit has {len(one.classes)} classes, and so no one decision value. Use plot_roc()."
        )
    check_number("bins", bins, least=1, most=1_000, whole=True)
    frame = inputs.rows_for(one, data)
    truth, decision = inputs.true_classes(one, frame), one.scores(frame).decision[:, 0]
    known = np.isfinite(decision) & (truth.codes >= 0)
    if not known.any():
        raise DataError(f'No row has both "{one.outcome}" and a prediction. Give data without those gaps.')
    threshold = one.task.threshold
    step = np.ptp(decision[known]) / bins or 1.0
    # Bars start from the threshold, so that none holds rows of both predictions.
    rows = pd.DataFrame({"truth": truth[known], "bar": np.ceil((decision[known] - threshold) / step)})
    bars = rows.groupby(["truth", "bar"], observed=True).size().reset_index(name="n")
    bars = bars.assign(high=threshold + bars.pop("bar") * step, low=lambda table: table["high"] - step)
    levels, event = list(truth.categories), inputs.event_name(one)
    mapping = p9.aes(xmin="low", xmax="high", ymin=0, ymax="n", fill="truth")
    plot = p9.ggplot(bars) + p9.geom_rect(mapping, color="white", size=0.2)
    plot += p9.geom_vline(xintercept=threshold, **BOUNDARY.look)
    margins = [p9.geom_vline(xintercept=side, **MARGIN.look) for side in (-1, 1)]
    plot += [*key([BOUNDARY, MARGIN]), *margins] if one.spec.loss.has_margin else key([BOUNDARY])
    plot += p9.scale_fill_manual(values=style.palette(levels, event=event), guide=None)
    plot += p9.scale_y_continuous(expand=(0, 0, 0.06, 0), breaks=lambda limits: style.round_breaks(limits, 4))
    plot += p9.facet_wrap("truth", ncol=1, scales="free_y", labeller=style.strip_labels(60, "Truly "))
    notes = _source_note(data) + inputs.rows_note(int(known.sum()), len(frame), len(frame))
    label = f"Decision value (higher favours {event})"
    return plot + style.finish(x=label, y="Rows", notes=notes, size=(style.WIDTH, 3.8))


def _scored(fit: Fits, data: FrameLike | None) -> tuple[dict[str, pd.DataFrame], list[str]]:
    fits = inputs.named_fits(fit, "classification")
    frame = inputs.rows_for(next(iter(fits.values())), data)
    return {name: inputs.scored(one, frame) for name, one in fits.items()}, _source_note(data)


def _source_note(data: FrameLike | None) -> list[str]:
    return ["Scored on the training rows, which flatters the fit."] if data is None else []


def _curves(
    fit: Fits,
    data: FrameLike | None,
    ncol: int | None,
    coordinates: Callable[[pd.DataFrame], pd.DataFrame],
    threshold: Callable[[int, int, int, int], tuple[float, float]],
    under: list[Any],
    x: str,
    y: str,
) -> p9.ggplot:
    fits, (tables, notes) = inputs.named_fits(fit), _scored(fit, data)
    first = next(iter(fits.values()))
    binary, parts, dots, areas = first.event is not None, [], [], {}
    if len({one.event for one in fits.values()}) > 1:
        remedy = "Give them one event=, or plot them apart."
        raise ArgumentError(f"These fits have different event classes. {remedy}")
    for name, table in tables.items():
        for level, path in coordinates(table).groupby("level", observed=True):
            labels = {"curve": name if binary else label_text(level), "panel": "" if binary else name}
            areas[labels["curve"]] = np.trapezoid(path["y"], path["x"])
            # Corners closer together than the eye can tell are dropped.
            cells = (path[["x", "y"]] * _CURVE_STEPS).round()
            parts.append(path.loc[(cells.diff() != 0).any(axis=1), ["x", "y"]].assign(**labels))
        if binary:
            with collect_warnings():
                matrix = conf_mat(table, "truth")
            counts = matrix.table.to_numpy()
            at = [label == matrix.event for label in matrix.classes].index(True)
            dot = (*threshold(counts[at, at], counts[at].sum(), counts[:, at].sum(), counts.sum()), name)
            dots.append(dot)
    curves = pd.concat(parts, ignore_index=True)
    levels = list(fits) if binary else [name for name in inputs.class_names(first) if name in areas]
    curves["panel"] = style.ordered(curves["panel"], list(dict.fromkeys(curves["panel"])))
    n_panels, alone = curves["panel"].nunique(), len(levels) == 1

    plot = p9.ggplot(curves, p9.aes("x", "y", color="curve")) + under
    plot += p9.geom_path(p9.aes(linetype="curve"), size=0.8)
    if dots:
        places = pd.DataFrame(dots, columns=["x", "y", "curve"])
        plot += p9.geom_point(data=places, size=2.6, show_legend=False)
        notes.append(f"{'The dot marks the' if alone else 'A dot marks each'} fit's own threshold.")
    names = [f"{level[:50]} ({areas[level]:.3f})" if n_panels == 1 else level for level in levels]
    title = ("Model" if binary else first.outcome) + (" (area)" if n_panels == 1 else "")
    looks = ((p9.scale_color_manual, style.COLOURS), (p9.scale_linetype_manual, style.LINE_TYPES))
    for scale, choices in looks:
        hidden: dict[str, Any] = {"guide": None} if alone else {}
        plot += style.keyed(scale, style.palette(levels, choices), levels, title, names, **hidden)
    ticks = [0, 0.25, 0.5, 0.75, 1]
    axes = (p9.scale_x_continuous, p9.scale_y_continuous)
    plot += [scale(breaks=ticks, labels=[f"{tick:g}" for tick in ticks]) for scale in axes]
    plot += p9.coord_cartesian((-0.025, 1.025), (-0.025, 1.025), expand=False)
    legend = 0 if alone else style.legend_width(names)
    size = (4.0 + legend, 4.0)
    subtitle = f"Each of {counted(len(levels), 'class', 'classes')} against the rest"
    if binary:
        subtitle = f"Event: {inputs.event_name(first)}" + (f"; area {areas[levels[0]]:.3f}" if alone else "")
    if n_panels > 1:
        facets, size = style.panels(n_panels, ncol, legend=legend)
        plot += facets
    return plot + style.finish(x=x, y=y, subtitle=subtitle, notes=notes, size=size)
