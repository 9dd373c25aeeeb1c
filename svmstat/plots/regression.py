"""Plots of a regression: the fit in its tube, and the residuals."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, DataError, collect_warnings
from svmstat.inference.result import Inference
from svmstat.plots import inputs, style
from svmstat.plots.contours import RESOLUTION, pieces
from svmstat.plots.inputs import MOST_POINTS, Fits, intervals_for
from svmstat.plots.key import BOUNDARY, MARGIN, SUPPORT, Mark, band_mark, key
from svmstat.plots.slices import Slice, choose_axes, digits_for, numeric_predictors, padded, usable_ranges
from svmstat.preprocessing.back_transform import outcome_scale
from svmstat.tables.frames import FrameLike
from svmstat.workflows.fitted import FittedWorkflow

INSIDE, OUTSIDE = "Inside the tube", "Outside the tube"
_TUBE = Mark("Tube", p9.geom_polygon, {"fill": style.BLUE, "alpha": 0.13})
_ON_THE_EDGE = 1e-3  # support vectors sit on the edge, to within the solver's tolerance


def tube_edges(fit: FittedWorkflow, frame: pd.DataFrame, slack: float = 0.0) -> Floats:
    """The prediction and the tube's lower and upper edges, as three columns in the outcome's own units."""
    baked = fit.model.scores(fit.prepared.bake_table(frame, ()).matrix(fit.model.terms)).decision
    reach = (fit.task.epsilon or 0.0) * (1 + slack)
    values = fit.prepared.invert(fit.outcome, baked + np.array([0, -reach, reach]))
    return np.c_[values[:, 0], np.sort(values[:, 1:], axis=1)]


def tube_table(fit: FittedWorkflow, frame: pd.DataFrame) -> pd.DataFrame:
    """``truth``, ``pred`` and ``outside``, which says whether the row lies beyond the tube."""
    truth, (pred, low, high) = inputs.numbers(fit, frame, fit.outcome), tube_edges(fit, frame, _ON_THE_EDGE).T
    return pd.DataFrame({"truth": truth, "pred": pred, "outside": (truth < low) | (truth > high)})


def plot_tube(
    fit: Fits,
    data: FrameLike | None = None,
    x: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    band: bool | Inference = False,
    support: bool | None = None,
    max_points: int = MOST_POINTS,
    ncol: int | None = None,
) -> p9.ggplot:
    """Draw a regression with its tolerance tube, the rows outside it and the support vectors.

    With one predictor, or with `x`, the outcome is drawn against that predictor. Otherwise it is drawn against
    the prediction, where the tube of any model lies along the diagonal. The arguments are `plot_boundary`'s.

    Returns
    -------
    plotnine.ggplot
        Its data are the points: ``x``, ``y``, ``pred``, ``place``, ``support`` and ``panel``.
    """
    fits = inputs.named_fits(fit, "regression")
    first = next(iter(fits.values()))
    frame = inputs.rows_for(first, data)
    alone = [*first.predictors[:1]]
    has_one_axis = all(numeric_predictors(one) == [*one.predictors] == alone for one in fits.values())
    if x is not None or at or has_one_axis:
        (x,) = choose_axes(list(fits.values()), frame, (x,))
    elif band:
        raise ArgumentError("A band is drawn along one predictor. Name it with x=.")
    table, notes = _rows(fits, frame, x, support, max_points)
    limits = padded(table["x"].to_numpy())

    curves, edges, tubes, bands, marks, title = [], [], [], [], [], ""
    for name, one in fits.items():
        intervals = intervals_for(one, band, "band")
        if x is None:
            along, values = _diagonal(one, frame.iloc[inputs.sample_rows(len(frame), max_points)])
        else:
            part = Slice.of(one, frame, (x,), at)
            ((low, high),) = usable_ranges(part, [table["x"].to_numpy()], [limits])
            along = np.linspace(low, high, RESOLUTION)
            part.scores(along[:1])  # refuses a slice with no predictions
            with collect_warnings():
                values = tube_edges(one, part.rows(along))
                if intervals is not None:
                    limits_along = _band(one, intervals, part.rows(along))
                    bands.append(pieces([_ribbon(along, limits_along)], panel=name))
                    marks = [band_mark(intervals.conf_level)]
            if one is first:
                title = part.equation(digits_for(table[["x", "y"]].to_numpy()))
                if part.held:
                    notes[:0] = [*part.note(), "A row's place in the tube is that of the full model."]
        curves.append(pieces([np.c_[along, values[:, 0]]], panel=name))
        if one.task.epsilon is not None:
            edges.append(pieces([np.c_[along, edge] for edge in values[:, 1:].T], panel=name))
            tubes.append(pieces([_ribbon(along, values[:, 1:])], panel=name))

    def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
        whole = pd.concat(tables).dropna()
        return whole.assign(panel=style.ordered(whole["panel"], list(fits)))

    plot = p9.ggplot(table, p9.aes("x", "y"))
    if tubes:
        plot += [_TUBE.layer(joined(tubes)), MARGIN.layer(joined(edges))]
    if bands:
        plot += marks[0].layer(joined(bands))
    marks = [BOUNDARY.named("Fit"), *([MARGIN.named("Tube's edge")] if tubes else []), *marks]
    if table["support"].any():
        look = inputs.point_look(len(table) // len(fits), len(fits))
        plot += SUPPORT.layer(table[table["support"]], size=look["size"] * 1.6, raster=look["raster"])
        marks.append(SUPPORT)
    plot += [*_points(table, len(fits)), BOUNDARY.layer(joined(curves))]
    heights = table["y"].to_numpy()
    if x is not None:  # a slice, or a wide tube, can lie beyond the points
        reached = joined(curves + edges)
        heights = np.r_[heights, reached.loc[reached["x"].between(*table["x"].agg(["min", "max"])), "y"]]
    plot += [*key(marks), p9.coord_cartesian(limits, padded(heights), expand=False)]
    across, up = (x, first.outcome) if x else (f"Predicted {first.outcome}", f"Observed {first.outcome}")
    return plot + _finish(len(fits), ncol, title, notes, x=across, y=up)


def plot_residuals(
    fit: Fits,
    data: FrameLike | None = None,
    x: str | None = None,
    *,
    max_points: int = MOST_POINTS,
    ncol: int | None = None,
) -> p9.ggplot:
    """Draw observed minus predicted against the prediction, or against the numeric column `x`.

    Returns
    -------
    plotnine.ggplot
        Its data are the points: ``x``, ``y`` (the residual), ``pred``, ``place`` and ``panel``.
    """
    fits = inputs.named_fits(fit, "regression")
    first = next(iter(fits.values()))
    frame = inputs.rows_for(first, data)
    x = None if x is None else str(x)
    table, notes = _rows(fits, frame, x, False, max_points)
    table = table.assign(y=table["y"] - table["pred"]).drop(columns="support")
    plot = p9.ggplot(table, p9.aes("x", "y")) + _points(table, len(fits))
    widths = [
        (name, side * one.task.epsilon * abs(outcome_scale(one.prepared)[1]))
        for name, one in fits.items()
        for side in (-1, 1)
        if one.task.epsilon is not None and outcome_scale(one.prepared)[0] == one.outcome
    ]
    if widths:  # under a log the tube has no one width
        lines = pd.DataFrame(widths, columns=["panel", "y"]).astype({"panel": table["panel"].dtype})
        edges = p9.geom_hline(p9.aes(yintercept="y"), lines, **MARGIN.look)
        plot += [edges, *key([MARGIN.named("Tube's edge")])]
    plot += p9.geom_hline(yintercept=0, **BOUNDARY.look)
    across = x or f"Predicted {first.outcome}"
    return plot + _finish(len(fits), ncol, "", notes, x=across, y="Observed − predicted")


def _rows(
    fits: dict[str, FittedWorkflow], frame: pd.DataFrame, x: str | None, support: bool | None, most: int
) -> tuple[pd.DataFrame, list[str]]:
    sampled = inputs.sample_rows(len(frame), most)
    chosen, tables = frame.iloc[sampled], []
    for name, fit in fits.items():
        rows = tube_table(fit, chosen)
        columns = {
            "x": rows["pred"] if x is None else inputs.numbers(fit, chosen, x),
            "y": rows["truth"],
            "pred": rows["pred"],
            "place": "" if fit.task.epsilon is None else np.where(rows["outside"], OUTSIDE, INSIDE),
            "support": inputs.support_mask(fit, frame, support, len(sampled) == len(frame))[sampled],
            "panel": style.ordered([name] * len(rows), list(fits)),
        }
        table = pd.DataFrame(columns)
        tables.append(table.loc[np.isfinite(table[["x", "y", "pred"]].to_numpy()).all(axis=1)])
        if tables[-1].empty:
            remedy = "Give data without those gaps."
            raise DataError(f'No row has both "{fit.outcome}" and a prediction. {remedy}')
    return pd.concat(tables, ignore_index=True), inputs.rows_note(len(tables[0]), len(frame), len(sampled))


def _diagonal(fit: FittedWorkflow, frame: pd.DataFrame) -> tuple[Floats, Floats]:
    """The tube along the predictions, which a transformed outcome bends."""
    with collect_warnings():
        values = tube_edges(fit, frame)
    values = values[np.isfinite(values[:, 0])]
    values = values[np.argsort(values[:, 0])[np.linspace(0, len(values) - 1, RESOLUTION).astype(int)]]
    low, high = padded(values[:, 0])
    values = np.r_[values[:1] + low - values[0, 0], values, values[-1:] + high - values[-1, 0]]
    return values[:, 0], values


def _band(fit: FittedWorkflow, intervals: Inference, rows: pd.DataFrame) -> Floats:
    _, stretch, shift = outcome_scale(fit.prepared)
    limits = intervals.decision(rows)[["conf_low", "conf_high"]].to_numpy()
    return fit.prepared.invert(fit.outcome, (limits - shift) / stretch)


def _ribbon(along: Floats, edges: Floats) -> Floats:
    return np.r_[np.c_[along, edges[:, 0]], np.c_[along, edges[:, 1]][::-1]]


def _points(table: pd.DataFrame, n_panels: int) -> list[Any]:
    """Rows are coloured by their place. A baseline model has no tube, so its rows have none."""
    fills = {INSIDE: style.BLUE, OUTSIDE: style.VERMILION, "": style.GREY}
    looks = {p9.scale_fill_manual: fills, p9.scale_shape_manual: {INSIDE: "o", OUTSIDE: "^", "": "o"}}
    places = [place for place in (INSIDE, OUTSIDE) if (table["place"] == place).any()]
    look = inputs.point_look(len(table) // n_panels, n_panels)
    return [
        p9.geom_point(p9.aes(fill="place", shape="place"), color="white", **look),
        *(scale(values=values, breaks=places) for scale, values in looks.items()),
        style.point_guides(shown=bool(places), titled=False),
    ]


def _finish(count: int, ncol: int | None, title: str, notes: list[str], *, x: str, y: str) -> list[Any]:
    if count == 1:
        return style.finish(x=x, y=y, subtitle=title, notes=notes)
    facets, size = style.panels(count, ncol, side=2.8)
    return [facets, *style.finish(x=x, y=y, notes=notes, size=size)]
