"""Check what a plot is given, and choose the rows that it draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from svmstat.arrays import Integers
from svmstat.errors import ArgumentError, LimitError, check_number, check_type, quoted
from svmstat.inference.intervals import infer
from svmstat.inference.result import Inference
from svmstat.plots.style import MOST_PANELS
from svmstat.tables.frames import FrameLike, column_of, factor_of, snapshot
from svmstat.tables.levels import label_text
from svmstat.tables.schema import Mode
from svmstat.workflows.fitted import FittedWorkflow

Fits: TypeAlias = FittedWorkflow | Mapping[str, FittedWorkflow] | Sequence[FittedWorkflow]

MOST_POINTS = 5_000
_MOST_RINGS = 500  # more rings than this hide the points
_MOST_VECTOR_POINTS = 1_500


def named_fits(fits: Fits, mode: Mode | None = None) -> dict[str, FittedWorkflow]:
    """The fits by the names that label them. They must predict one outcome, in `mode` if that is given."""
    given = fits.values() if isinstance(fits, Mapping) else fits if isinstance(fits, Sequence) else [fits]
    listed: list[Any] = list(given)
    for fit in listed or [fits]:
        if not isinstance(fit, FittedWorkflow):
            remedy = "Give the result of workflow.fit(), or a dict of them."
            raise ArgumentError(f"This {type(fit).__name__} is not a fit. {remedy}")
    if len(listed) > MOST_PANELS:
        remedy = "Plot fewer at a time."
        raise LimitError(f"There are {len(listed):,} fits; one plot holds {MOST_PANELS}. {remedy}")
    names = [str(name) for name in fits] if isinstance(fits, Mapping) else [fit.spec.call() for fit in listed]
    if len(set(names)) < len(names):
        names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    first = listed[0]
    for name, fit in zip(names, listed, strict=True):
        if (fit.outcome, set(fit.classes)) != (first.outcome, set(first.classes)):
            raise ArgumentError(f"{quoted([names[0], name])} predict different things. Plot them apart.")
    if first.mode not in ([mode] if mode else ["classification", "regression"]):
        other = "plot_conf_mat() or plot_roc()" if first.classes else "plot_tube() or plot_residuals()"
        raise ArgumentError(
            f"This plot is for {mode or 'other tasks'}, and the fit is for {first.mode}. Use {other}."
        )
    return dict(zip(names, listed, strict=True))


def one_fit(fit: Fits, mode: Mode | None = None) -> FittedWorkflow:
    first, *others = named_fits(fit, mode).values()
    if others:
        raise ArgumentError("This plot shows one fit. Call it once for each.")
    return first


def rows_for(fit: FittedWorkflow, data: FrameLike | None) -> pd.DataFrame:
    """The given rows, or else the training rows, under the column names that the fit knows."""
    frame = fit.training_data() if data is None else snapshot(data)
    return frame if all(isinstance(name, str) for name in frame.columns) else frame.rename(columns=str)


def class_names(fit: FittedWorkflow) -> list[str]:
    return [label_text(label) for label in fit.classes]


def event_name(fit: FittedWorkflow) -> str | None:
    return None if fit.event is None else label_text(fit.event)


def true_classes(fit: FittedWorkflow, frame: pd.DataFrame) -> pd.Categorical:
    """The outcome as text, with the fit's classes first and then any that it never saw."""
    codes, labels = pd.factorize(column_of(frame, fit.outcome))
    names = class_names(fit)
    known = dict(zip(fit.classes, names, strict=True))  # True finds 1 here
    texts = [known.get(label, label_text(label)) for label in labels]
    place = {text: code for code, text in enumerate(dict.fromkeys(names + texts))}
    return factor_of(np.array([*(place[text] for text in texts), -1])[codes], place)


def scored(fit: FittedWorkflow, frame: pd.DataFrame) -> pd.DataFrame:
    """``truth`` and the prediction columns, without the data's own columns, whose names could clash."""
    table = fit.all_predictions(frame).reset_index(drop=True)
    truth = column_of(frame, fit.outcome).array if fit.classes else numbers(fit, frame, fit.outcome)
    table.insert(0, "truth", truth)
    return table


def numbers(fit: FittedWorkflow, frame: pd.DataFrame, name: str) -> np.ndarray:
    """A numeric column, read as the fit reads it."""
    schema = replace(fit.prepared.schema, kinds={name: "double"}, roles={})
    return schema.read(frame[[column_of(frame, name).name]]).vector(name)


def sample_rows(n_rows: int, most: int, groups: Integers | None = None) -> Integers:
    """At most `most` positions in a fixed random order. A rare group keeps enough rows to be seen."""
    check_number("max_points", most, least=1, whole=True)
    order = np.random.default_rng(0).permutation(n_rows)
    if groups is None or n_rows <= most:
        return order[: int(most)]
    shuffled = pd.Series(groups[order])
    protected = (shuffled.groupby(shuffled).cumcount() < most // (10 * shuffled.nunique())).to_numpy()
    return np.r_[order[protected], order[~protected][: int(most) - protected.sum()]][::-1]


def rows_note(drawn: int, total: int, sampled: int) -> list[str]:
    """What a caption must say about rows that are not drawn."""
    notes = [f"A random {sampled:,} of the {total:,} rows are drawn."] if sampled < total else []
    return notes + ([f"Rows left out for missing values: {sampled - drawn:,}."] if drawn < sampled else [])


def support_mask(fit: FittedWorkflow, frame: pd.DataFrame, support: bool | None, whole: bool) -> np.ndarray:
    """Which rows to ring. Unasked, only those of a small fit whose training rows are all drawn."""
    mask = np.zeros(len(frame), dtype=bool)
    if support is None:
        few = fit.spec.loss.has_margin and (fit.model.report.n_support or 0) <= _MOST_RINGS
        complete = whole and len(frame) == fit.prepared.n_rows and set(fit.recipe.columns) <= set(frame)
        support = few and complete and fit.saw(frame)
    if support:
        numbered = frame.reset_index(drop=True)
        # A kernel fit knows its support vectors by position, which spares a refit if the order is the same.
        if fit.data is not None and fit.data.equals(frame):
            mask[replace(fit, data=numbered).support_vectors().index] = True
        else:
            mask[fit.support_vectors(numbered).index] = True
    return mask


def point_look(count: int, n_panels: int = 1) -> dict[str, Any]:
    """Points shrink and fade as they crowd, and many become an image inside a vector file."""
    crowd = count * min(n_panels, 3)
    size = float(np.interp(np.log(max(crowd, 1)), np.log([100, 1_000, 10_000]), [2.8, 2.0, 1.1]))
    alpha = float(np.interp(crowd, [200, 5_000], [0.9, 0.6]))
    raster = count * n_panels > _MOST_VECTOR_POINTS
    return {"size": size, "alpha": alpha, "stroke": size / 20, "raster": raster}


def intervals_for(fit: FittedWorkflow, given: bool | Inference, argument: str) -> Inference | None:
    """None, the given result if it belongs to this fit, or for True the result of ``infer(fit)``."""
    if isinstance(given, bool | None):
        return infer(fit) if given else None
    check_type(argument, given, Inference, "Give True, or the result of infer().")
    if not fit.is_linear or not np.array_equal(given.boundary.form.weights, fit.boundary().form.weights):
        raise ArgumentError(f"{argument}= holds the intervals of another fit. Give infer(fit), or True.")
    return given
