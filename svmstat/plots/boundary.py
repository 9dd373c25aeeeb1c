"""The boundary plot: points by class, with the regions, lines and margins of one fit or several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotnine as p9

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, DataError, LimitError, quoted
from svmstat.geometry.boundary import ContrastChoice
from svmstat.inference.result import Inference
from svmstat.plots import inputs, style
from svmstat.plots.contours import Grid, grid_side
from svmstat.plots.inputs import MOST_POINTS, Fits, intervals_for
from svmstat.plots.jitter import jitter_reach, jittered
from svmstat.plots.key import BOUNDARY, ERROR, MARGIN, SUPPORT, Mark, band_mark, key
from svmstat.plots.regression import plot_tube
from svmstat.plots.slices import Slice, choose_axes, digits_for, padded, usable_ranges
from svmstat.plots.tracing import Panel, Traced, contrast_positions
from svmstat.tables.frames import FrameLike
from svmstat.tables.levels import Label, label_text
from svmstat.workflows.fitted import FittedWorkflow

_MOST_CROSSES = 150  # more than this hide the classes
_STRIP_HALF_HEIGHT = 0.25
_LINE_COLOURS = (style.INK, "#009E73", "#882255", "#332288", "#999933")  # none is the colour of two classes


class _Points(NamedTuple):
    """The rows that are drawn: their positions in the data, and where they stand in the plot."""

    rows: np.ndarray
    truth: pd.Categorical
    places: Floats
    limits: list[tuple[float, float]]
    ranges: Floats
    notes: list[str]


def plot_boundary(
    fit: Fits,
    data: FrameLike | None = None,
    x: str | None = None,
    y: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    contrast: ContrastChoice = None,
    band: bool | Inference = False,
    labels: Mapping[Label, str] | None = None,
    overlay: bool = False,
    regions: bool | None = None,
    margins: bool | None = None,
    errors: bool | None = None,
    support: bool | None = None,
    jitter: bool | float | None = None,
    resolution: int | None = None,
    max_points: int = MOST_POINTS,
    ncol: int | None = None,
) -> p9.ggplot:
    """Draw the rows by class, with the fit's boundary, in the data's own units.

    Parameters
    ----------
    fit
        A fit, or a dict or list of them for a panel each. Regression fits go to `plot_tube`.
    data
        The rows to draw, with their outcome. By default, the training rows.
    x, y
        Numeric predictors for the axes. By default a linear fit's two weightiest, or else the first two.
    at
        Values for the other predictors. Numbers default to their training means, categories to the commonest.
    contrast
        With more than two classes: a class, a pair or "each", for single boundaries with their margins.
    band
        True, or the result of `infer`, for the pointwise confidence band of a linear boundary.
    labels
        Names to show for the classes, such as ``{0: "benign", 1: "malignant"}``.
    overlay
        Draw all the fits' lines in one panel.
    regions, margins
        Shade the predicted classes; dash the margins. Both are on unless the fits are overlaid.
    errors
        Cross the misclassified rows. By default, when a panel has up to 150.
    support
        Ring the support vectors. By default, when `data` are the training rows and there are up to 500.
    jitter
        Move points by up to this share of the step between values (True is 0.3), never across a boundary.
        By default, when the values lie on a coarse grid and many points coincide.
    resolution
        Grid points along each axis: 200, or fewer for a very large model.
    max_points
        Larger data are sampled, and the caption says so.
    ncol
        Panels in a row.

    Returns
    -------
    plotnine.ggplot
        Its data are the points: ``x``, ``y``, ``truth``, ``error``, ``support`` and ``panel``.

    Examples
    --------
    >>> import svmstat as sv
    >>> iris = sv.load_data("iris")
    >>> fit = sv.workflow("species ~ petal_length + petal_width", sv.svm_linear()).fit(iris)
    >>> plot_boundary(fit).labels.x
    'petal_length'
    """
    fits = inputs.named_fits(fit)
    first = next(iter(fits.values()))
    if not first.classes:
        if y not in (None, first.outcome) or contrast is not None or overlay:
            raise ArgumentError("A regression is drawn against x alone. Leave out y, contrast and overlay.")
        return plot_tube(fits, data, x, at=at, band=band, support=support, max_points=max_points, ncol=ncol)
    frame = inputs.rows_for(first, data)
    axes = choose_axes(list(fits.values()), frame, (x, y))
    views = _panels(fits, frame, axes, at, contrast, band)
    points = _points(views, frame, jitter, max_points)
    regions, margins = (not overlay if wanted is None else wanted for wanted in (regions, margins))
    if overlay and (regions or errors or support):
        remedy = "Use panels."
        raise ArgumentError(f"Overlaid fits have no one set of regions, errors or support vectors. {remedy}")

    names = [view.name for view in views]
    table = _point_table(views[:1] if overlay else views, frame, points, False if overlay else support)
    traced = [view.trace(_grid(view, points, resolution)) for view in views]
    shapes = Traced(*(pd.concat(same, ignore_index=True) for same in zip(*traced, strict=True)))
    for part in (table, *shapes):
        part["panel"] = style.ordered(part["panel"], names)
    n_panels = 1 if overlay else len(views)
    if errors is None:
        most_wrong = table.groupby("panel", observed=True)["error"].sum().max()
        errors = not overlay and bool(most_wrong <= _MOST_CROSSES)

    plot = p9.ggplot(table, p9.aes("x", "y"))
    marks: list[Mark] = []
    if regions and len(shapes.regions):
        mapping = p9.aes(fill="predicted", group="piece")
        plot += p9.geom_polygon(mapping, shapes.regions, alpha=0.11, show_legend=False)
    if len(shapes.band) and views[0].intervals is not None:
        marks.append(band_mark(views[0].intervals.conf_level))
        plot += marks[0].layer(shapes.band)
    look = inputs.point_look(len(points.rows), n_panels)
    coloured = p9.aes(fill="truth", shape="truth")

    def add_mark(mark: Mark, rows: pd.DataFrame) -> Any:
        marks.append(mark)
        scaled = {name: mark.look[name] * look["size"] / 2.5 for name in ("size", "stroke")}
        return mark.layer(rows, raster=look["raster"], **scaled)

    # Each mark lies under its point, so that the point's class still shows.
    if table["support"].any():
        plot += add_mark(SUPPORT, table[table["support"]])
    plot += p9.geom_point(coloured, color="white", **look)
    if errors and len(wrong := table[table["error"]]):
        plot += add_mark(ERROR, wrong)
        plot += p9.geom_point(coloured, wrong, color="white", show_legend=False, **look)
    if margins and len(shapes.margins):
        plot += MARGIN.layer(shapes.margins)
        marks.insert(0, MARGIN)
    if len(shapes.lines) and overlay:
        plot += _overlaid_lines(shapes.lines, names)
    elif len(shapes.lines):
        plot += BOUNDARY.layer(shapes.lines, size=0.8 if n_panels == 1 else 0.55)
        marks.insert(0, BOUNDARY)

    notes = views[0].part.note()
    if notes and ERROR in marks:
        notes.append("Errors are those of the full model, at each row's own values.")
    if shapes.lines.empty:
        notes.append("No boundary crosses this view.")
    elif overlay and (unseen := [name for name, one in zip(names, traced, strict=True) if one.lines.empty]):
        notes.append(f"The boundary of {quoted(unseen)} does not cross this view.")
    keys = [*(points.truth.categories if len(axes) == 2 else [""]), *(names if overlay else [])]
    legend = style.legend_width(keys)
    size = (5.2 + legend, 4.6 if len(axes) == 2 else min(2.2 + 0.4 * len(first.classes), 12))
    if n_panels > 1:
        facets, size = style.panels(n_panels, ncol, legend=legend)
        plot += facets
    title = ""
    if len(views) == 1:
        title = views[0].part.equation(digits_for(points.places)) if views[0].contrast is None else names[0]
    plot += _class_scales(first, list(points.truth.categories), labels or {}, len(axes) == 1)
    plot += [*key(marks), p9.coord_cartesian(points.limits[0], points.limits[1], expand=False)]
    up = (*axes, first.outcome)[1]
    plot += style.finish(x=axes[0], y=up, subtitle=title, notes=notes + points.notes, size=size)
    return plot + p9.theme(panel_grid_major=p9.element_blank())


def _panels(
    fits: dict[str, FittedWorkflow],
    frame: pd.DataFrame,
    axes: tuple[str, ...],
    at: Mapping[str, Any] | None,
    contrast: ContrastChoice,
    band: bool | Inference,
) -> list[Panel]:
    chosen = {name: contrast_positions(fit, contrast) for name, fit in fits.items()}
    if (count := sum(map(len, chosen.values()))) > style.MOST_PANELS:
        raise LimitError(f"That is {count:,} panels; the limit is {style.MOST_PANELS}. Name one contrast.")
    views = []
    for name, fit in fits.items():
        if band and contrast is None and len(fit.classes) > 2:
            raise ArgumentError('A band belongs to one boundary. Give contrast= a class, a pair or "each".')
        part, intervals = Slice.of(fit, frame, axes, at), intervals_for(fit, band, "band")
        for position in chosen[name]:
            label = name
            if position is not None:
                own = fit.task.contrasts[position]
                label = f"{own} vs the rest" if own.negative is None else str(own)
                label = f"{name}: {label}" if len(fits) > 1 else label
            views.append(Panel(label, part, position, intervals))
    return views


def _points(views: Sequence[Panel], frame: pd.DataFrame, jitter: bool | float | None, most: int) -> _Points:
    fit, axes = views[0].part.fit, views[0].part.axes
    truth = inputs.true_classes(fit, frame)
    sampled = inputs.sample_rows(len(frame), most, truth.codes)
    places = np.column_stack([inputs.numbers(fit, frame, name)[sampled] for name in axes])
    complete = np.isfinite(places).all(axis=1) & (truth.codes[sampled] >= 0)
    rows, places = sampled[complete], places[complete]
    if not len(rows):
        raise DataError(f"No row has values for {quoted([*axes, fit.outcome])}. Give data that do.")
    notes = inputs.rows_note(len(rows), len(frame), len(sampled))

    reach = jitter_reach(places, jitter)
    limits = [padded(column, extra) for column, extra in zip(places.T, reach, strict=True)]
    parts = list({id(view.part): view.part for view in views}.values())
    usable = np.array([usable_ranges(part, list(places.T), limits) for part in parts])
    ranges = np.column_stack([usable[:, :, 0].max(axis=0), usable[:, :, 1].min(axis=0)])
    places = jittered(places, reach, parts, ranges)
    if reach.any():
        notes.append("Points are jittered, and none is moved across a boundary.")
    if len(axes) == 1:  # each class has a strip of its own
        heights = truth.codes[rows] + np.random.default_rng(1).uniform(-1, 1, len(rows)) * _STRIP_HALF_HEIGHT
        limits.append((-0.6, len(truth.categories) - 0.4))
        places, ranges = np.c_[places, heights], np.array([ranges[0], limits[1]])
    return _Points(rows, truth[rows], places, limits, ranges, notes)


def _point_table(
    views: Sequence[Panel], frame: pd.DataFrame, points: _Points, support: bool | None
) -> pd.DataFrame:
    chosen, tables, rings = frame.iloc[points.rows], [], {}
    for view in views:
        if id(view.part) not in rings:
            wanted = False if support is None and view.contrast is not None else support
            whole = len(frame) <= max(len(chosen), MOST_POINTS)
            rings[id(view.part)] = inputs.support_mask(view.part.fit, frame, wanted, whole)[points.rows]
        drawn, wrong = view.sides(chosen, points.truth)
        columns = {"x": points.places[:, 0], "y": points.places[:, 1], "truth": points.truth}
        columns |= {"error": wrong, "support": rings[id(view.part)], "panel": view.name}
        tables.append(pd.DataFrame(columns)[drawn])
    return pd.concat(tables, ignore_index=True)


def _grid(view: Panel, points: _Points, resolution: int | None) -> Grid:
    side = grid_side(view.part.fit, resolution)
    (left, right), (bottom, top) = points.ranges
    up = np.linspace(bottom, top, side if len(view.part.axes) == 2 else 2)
    return Grid(np.linspace(left, right, side), up)


def _overlaid_lines(lines: pd.DataFrame, names: list[str]) -> list[Any]:
    # Drawn in the order given, so that where lines coincide the dashes show over the solid one.
    lines = lines.assign(piece=pd.factorize(lines["piece"])[0])
    return [
        p9.geom_path(p9.aes(color="panel", linetype="panel", group="piece"), lines, size=0.8),
        style.keyed(p9.scale_color_manual, style.palette(names, _LINE_COLOURS), names, "Boundary"),
        style.keyed(p9.scale_linetype_manual, style.palette(names, style.LINE_TYPES), names, "Boundary"),
    ]


def _class_scales(
    fit: FittedWorkflow, levels: list[str], labels: Mapping[Label, str], strips: bool
) -> list[Any]:
    shown = {label_text(label): name for label, name in labels.items()}
    if unknown := [label for label in shown if label not in levels]:
        raise ArgumentError(f"labels= names {quoted(unknown)}, but the classes are {quoted(levels)}.")
    names = [shown.get(level, level) for level in levels]
    event = inputs.event_name(fit)
    scales = [
        style.keyed(scale, style.palette(levels, choices, event), levels, fit.outcome, names)
        for scale, choices in ((p9.scale_fill_manual, style.COLOURS), (p9.scale_shape_manual, style.SHAPES))
    ]
    up: dict[str, Any] = {"breaks": style.round_breaks}
    if strips:
        up = {"breaks": list(range(len(levels))), "labels": style.literals(names)}
    guides = style.point_guides(shown=not strips and len(levels) <= style.MOST_KEYS)
    return [*scales, guides, p9.scale_x_continuous(breaks=style.round_breaks), p9.scale_y_continuous(**up)]
