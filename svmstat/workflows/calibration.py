"""Class probabilities, learned from the decision values of held-out rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers
from svmstat.errors import (
    ArgumentError,
    ConvergenceWarning,
    DataError,
    SvmstatError,
    UnsupportedError,
    check_number,
    collect_warnings,
    quoted,
    warn,
)
from svmstat.models.fitted import Calibration, FittedModel, contrast_sides
from svmstat.models.fitting import fit_model
from svmstat.parallel import parallel_map
from svmstat.preprocessing.transforms.levels import Encode
from svmstat.resampling.partitions import Fold, Partition
from svmstat.resampling.splits import Resamples
from svmstat.rng import Seed, as_stream
from svmstat.tables.blocks import NUMBER_KINDS, Nominal
from svmstat.tables.frames import FrameLike, column_of
from svmstat.tables.levels import label_text
from svmstat.tables.table import CASE_WEIGHTS, Table
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.training import Training

_LEAST_SLOPE = 1e-3  # log odds for each sd of the decision values: next to flat, but facing the fit's way


def calibrate(
    fit: FittedWorkflow,
    data: FrameLike | None = None,
    *,
    v: int = 5,
    resamples: Resamples | None = None,
    case_weights: str | None = None,
    seed: Seed = 1,
    workers: int | None = None,
) -> FittedWorkflow:
    """Give a classifier probabilities, learned on rows that each fold's recipe and model never saw.

    The weights do not change. The predicted class becomes the most probable one, so a binary boundary moves
    to where the probability is one half. This is Platt's scaling, as in kernlab's ``prob.model = TRUE``.

    Parameters
    ----------
    data : DataFrame, optional
        The training rows, which a fit that was loaded from a file no longer holds.
    v : int
        The number of stratified folds.
    resamples : Resamples, optional
        Folds of the training rows to use in place of those, such as `group_vfold_cv` makes.
    case_weights : str, optional
        A column that says how many cases each row stands for. Otherwise each row counts once, whatever
        class weights, row weights or downsampling the fit used.
    seed : int or RandomStream
        Deals the folds. The result is the same on every run and for every row order.
    workers : int, optional
        How many folds to fit at once.

    Examples
    --------
    >>> import svmstat as sv
    >>> rows = {"x": [0, 1, 2, 3], "y": [0, 0, 1, 1]}
    >>> fit = sv.calibrate(sv.workflow("y ~ x", sv.svm_linear()).fit(rows))
    >>> (fit.predict(rows, type="prob")["pred_1"] > 0.5).tolist()
    [False, False, True, True]
    """
    check_repeatable(fit, "calibrate")
    if not fit.classes:
        raise UnsupportedError(f'calibrate() is for classifiers, and "{fit.outcome}" is being regressed.')
    check_number("v", v, least=2, whole=True)
    if not isinstance(resamples, Resamples | None):
        raise ArgumentError(f"resamples is a {type(resamples).__name__}. Make it with vfold_cv() or its kin.")
    frame = fit.training_data(data if resamples is None else resamples.data)
    training = rebind(fit, frame)
    codes = class_codes(fit, training)
    counts = _counts(frame, case_weights)
    partitions = (
        _folds(fit, _contents(training.table, frame), codes, int(v), seed)
        if resamples is None
        else resamples.partitions
    )
    size = len(frame) * len(fit.model.terms)
    parts = parallel_map(
        _held_out, (training, fit.classes), partitions, workers=workers, size=size, description="Calibrating"
    )
    rows, decision = (np.concatenate(same) for same in zip(*parts, strict=True))
    kept = (codes[rows] >= 0) & (counts[rows] > 0) & np.isfinite(decision).all(axis=1)
    rows, decision = rows[kept], decision[kept]
    if absent := [fit.classes[code] for code in np.setdiff1d(np.arange(len(fit.classes)), codes[rows])]:
        raise DataError(f"No held-out row of class {quoted(absent)} can be scored. Give more rows of it.")
    calibration, flat = sigmoid(fit.model, decision, codes[rows], counts[rows] / np.bincount(rows)[rows])
    notes = fit.notes
    if flat:
        notes += (
            f"On held-out rows the fit ranks {quoted(flat)} no better than chance, so the probabilities are "
            "close to the class shares. Try other predictors, another cost or more rows.",
        )
        warn(notes[-1])
    return replace(fit, model=replace(fit.model, calibration=calibration), notes=notes)


def rebind(fit: FittedWorkflow, frame: pd.DataFrame) -> Training:
    """The fit's workflow bound to its training rows again, ready to be fitted to some of them.

    Categories keep the levels of all the rows, so that each indicator keeps its meaning.
    """
    schema = fit.prepared.schema
    table = schema.read(frame).compact()
    encoded = {
        name for step in fit.prepared.steps if isinstance(step.transform, Encode) for name in step.columns
    }
    for name in encoded & set(table.names):
        if isinstance(block := table.block(name), Nominal):
            levels = tuple(block.levels())
            table = table.replace(replace(block, codes=block.codes_in(levels), labels=levels, declared=True))
    return Training(fit.recipe, fit.model.spec, schema, table)


def check_fitted(fit: object, caller: str) -> None:
    if not isinstance(fit, FittedWorkflow):
        raise ArgumentError(
            f"{caller}() needs a fit, not a {type(fit).__name__}. Call workflow.fit(data) first."
        )


def check_repeatable(fit: FittedWorkflow, caller: str) -> None:
    """Refuse a fit whose refits would not be its like: R may have stopped far from the optimum."""
    check_fitted(fit, caller)
    if np.isnan(fit.model.report.optimality):
        raise UnsupportedError(
            f"{caller}() needs a fit at the optimum, and one imported from R may be far from it. "
            "Fit it again first: workflow(fit.recipe, fit.spec).fit(data)."
        )


def class_codes(fit: FittedWorkflow, training: Training) -> Integers:
    """Each raw row's position in the fit's classes; negative if it has no class, or no weight."""
    table = training.table
    codes = table.nominal(fit.outcome).codes_in(fit.classes)
    weights = table.named(CASE_WEIGHTS)
    return codes if weights is None else np.where(table.vector(weights) > 0, codes, -1)


def _counts(frame: pd.DataFrame, name: str | None) -> Floats:
    if name is None:
        return np.ones(len(frame))
    counts = pd.to_numeric(column_of(frame, name), errors="coerce").to_numpy(float, na_value=np.nan)
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise DataError(
            f'case_weights="{name}" cannot be used. Every row needs a finite number, zero or more.'
        )
    return counts


def _contents(table: Table, frame: pd.DataFrame) -> np.ndarray:
    """A number that each row's predictors decide. Folds dealt in its order do not depend on the rows' order."""
    numeric = [name for name in table.predictors if table.kind(name) in NUMBER_KINDS]
    if table.is_sparse(numeric):  # hashing would visit every zero
        return table.matrix(numeric) @ np.sin(np.arange(1, len(numeric) + 1))
    used = frame.columns.map(str).isin(table.predictors)
    return pd.util.hash_pandas_object(frame.loc[:, used], index=False).to_numpy()


def _folds(fit: FittedWorkflow, contents: np.ndarray, codes: Integers, v: int, seed: Seed) -> list[Fold]:
    sizes = np.bincount(codes[codes >= 0], minlength=len(fit.classes))
    if lone := [fit.classes[code] for code in np.flatnonzero(sizes < 2)]:
        raise DataError(
            f"The class {quoted(lone)} has one training row, so none can be held out. "
            "Give at least two rows of every class, or merge rare classes."
        )
    order = np.lexsort((codes, contents))
    order = order[as_stream(seed).sample(len(order), len(order))]
    order = order[np.argsort(codes[order], kind="stable")][np.count_nonzero(codes < 0) :]
    v = min(v, int(sizes.max()))
    labels = np.full(len(codes), -1, dtype=np.int32)
    labels[order] = np.arange(len(order)) % v
    return [Fold(labels, label) for label in range(v)]


def _held_out(shared: tuple[Training, tuple[Any, ...]], partition: Partition) -> tuple[Integers, Floats]:
    (training, classes), (analysis, assessment) = shared, partition.rows()
    table, spec = training.table, training.spec
    # The same penalty for each row as in the whole fit, so that the decision values are on its scale.
    spec = replace(spec, cost=spec.cost * len(table) / len(analysis))
    with collect_warnings() as notes:  # any about the data were given when the whole fit was made
        try:
            prepared, design = training._replace(table=table.take(analysis)).prepare()
            if lost := [label for label in classes if label not in design.classes]:
                raise DataError(
                    f"It has no rows of class {quoted(lost)}. Give more rows of it, or more folds."
                )
            model = fit_model(spec, design)
            decision = model.scores(prepared.apply(table.take(assessment)).matrix(design.terms)).decision
        except SvmstatError as error:
            error.args = (f"A calibration fold cannot be fitted. {error}",)
            raise
    if any(isinstance(note, ConvergenceWarning) for note in notes):
        warn(
            "The model did not converge in a calibration fold, so the probabilities are rough.",
            ConvergenceWarning,
        )
    return assessment, decision


def sigmoid(
    model: FittedModel, decision: Floats, codes: Integers, counts: Floats
) -> tuple[Calibration, list[str]]:
    """The likeliest softmax in which no decision value counts against its own side, and the classes it ignores."""
    from scipy.optimize import minimize

    k = len(model.classes)
    signs = np.zeros((decision.shape[1], k))
    for row, (positive, negative) in zip(signs, contrast_sides(model.spec, k, model.event), strict=True):
        row[positive] = 1
        if negative is not None and k > 2:
            row[negative] = -1
    free, total = signs != 0, counts.sum()
    mean = np.average(decision, axis=0, weights=counts)
    unit = float(np.sqrt(np.average((decision - mean) ** 2, axis=0, weights=counts).mean())) or 1.0
    scores = np.ascontiguousarray(((decision - mean) / unit).T)

    # Platt's targets stop short of 0 and 1, which keeps the slopes finite when the classes are separated.
    sizes = np.bincount(codes, counts, k)
    doubt = (1 / (sizes + 2))[codes]
    targets = np.where(np.arange(k)[:, None] == codes, 1 - doubt, doubt / (k - 1)) * counts
    observed, expected_sizes = scores @ targets.T, targets.sum(axis=1)

    def unpacked(parameters: Floats) -> tuple[Floats, Floats]:
        slopes = signs.copy()
        slopes[free] *= parameters[k:]
        return slopes, parameters[:k]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slopes, intercepts = unpacked(parameters)
        odds = slopes.T @ scores + intercepts[:, None]
        largest = odds.max(axis=0)
        sums = np.exp(np.subtract(odds, largest, out=odds), out=odds).sum(axis=0)
        odds *= counts / sums
        # With many classes each has few rows, so the slopes are drawn towards their common value.
        apart = parameters[k:] - parameters[k:].mean()
        value = counts @ (np.log(sums) + largest) - (observed * slopes).sum() - expected_sizes @ intercepts
        by_slope = ((scores @ odds.T - observed) * signs)[free] + apart
        return (value + apart @ apart / 2) / total, np.r_[odds.sum(axis=1) - expected_sizes, by_slope] / total

    start = np.r_[np.log(sizes / sizes.max()), np.ones(free.sum())]
    bounds = [(None, None)] * k + [(_LEAST_SLOPE, None)] * int(free.sum())
    options = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 1000, "maxcor": 30}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    slopes, intercepts = unpacked(best)
    ignored = np.flatnonzero(free.any(axis=0) & (np.abs(slopes) <= _LEAST_SLOPE).all(axis=0))
    flat = [label_text(model.classes[code]) for code in ignored]
    return Calibration(slopes / unit, intercepts - mean @ slopes / unit), flat
