"""Class probabilities, learned from the decision values of held-out rows."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers, densify
from svmstat.errors import (
    ConvergenceWarning,
    DataError,
    UnsupportedError,
    check_number,
    check_type,
    collect_warnings,
    prefixing_errors,
    quoted,
    warn,
)
from svmstat.models.fitted import FittedModel, KernelScorer
from svmstat.models.fitting import fit_model
from svmstat.parallel import parallel_map
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.resampling.partitions import Fold, Partition
from svmstat.resampling.splits import Resamples
from svmstat.rng import Seed, as_stream
from svmstat.solvers.kernel.functions import Rbf
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.frames import FrameLike, column_of
from svmstat.tables.levels import Label
from svmstat.tables.table import Table
from svmstat.threads import blas_within_limit
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.refitting import check_repeatable, class_codes, rebind
from svmstat.workflows.sigmoid import fences, sigmoid
from svmstat.workflows.training import Training

_COMPARED_ROWS = 1000
_SAME_SCALE, _SAME_OFFSET = 1.5, 0.07  # a factor, and a share of the held-out values' spread


@blas_within_limit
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
    >>> rows = {"x": range(20), "y": [0] * 10 + [1] * 10}
    >>> fit = sv.calibrate(sv.workflow("y ~ x", sv.svm_linear()).fit(rows))
    >>> fit.predict({"x": [0, 9.5, 19]}, type="prob")["pred_1"].round(1).tolist()
    [0.0, 0.5, 1.0]
    """
    check_repeatable(fit, "calibrate")
    if not fit.classes:
        raise UnsupportedError(f'calibrate() is for classifiers, and "{fit.outcome}" is being regressed.')
    check_number("v", v, least=2, whole=True)
    check_type("resamples", resamples, Resamples | None, "Make it with vfold_cv() or its kin.")
    frame = fit.training_data(data if resamples is None else resamples.data)
    training = rebind(fit, frame)
    codes = class_codes(fit, training)
    counts = _counts(frame, case_weights)
    contents = _contents(training.table, frame)
    partitions = _folds(fit, contents, codes, int(v), seed) if resamples is None else resamples.partitions
    sample = _sample(contents, codes)
    with collect_warnings():
        whole = _trained_scores(fit.prepared, fit.model, training.table.take(sample))
    size = len(frame) * len(fit.model.terms)
    shared = (training, fit.classes, sample)
    parts = parallel_map(_held_out, shared, partitions, workers=workers, size=size, description="Calibrating")
    rows = np.concatenate([part.rows for part in parts])
    decision = _on_the_fits_scale(parts, whole, codes[sample])
    kept = (codes[rows] >= 0) & (counts[rows] > 0) & np.isfinite(decision).all(axis=1)
    rows, decision = rows[kept], decision[kept]
    if absent := [fit.classes[code] for code in np.setdiff1d(np.arange(len(fit.classes)), codes[rows])]:
        raise DataError(f"No held-out row of class {quoted(absent)} can be scored. Give more rows of it.")
    shares = counts[rows] / np.bincount(rows)[rows]
    # Counts set the class shares, but add no evidence: they are scaled to Kish's effective number of rows.
    shares *= shares.sum() / (np.bincount(rows, shares) ** 2).sum()
    calibration, flat = sigmoid(fit.task, decision, codes[rows], shares, (whole.decision, codes[sample]))
    notes = fit.notes
    if flat:
        notes += (
            f"On held-out rows the fit ranks {quoted(flat)} no better than chance could, so the probabilities "
            "are close to the class shares. Try other predictors, another cost or more rows.",
        )
        warn(notes[-1])
    return replace(fit, model=fit.model.calibrated(calibration), notes=notes)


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


def _sample(contents: np.ndarray, codes: Integers) -> Integers:
    """Some rows of every class, chosen by their contents, on which the folds are compared with the whole fit."""
    order = np.lexsort((contents, codes))[np.count_nonzero(codes < 0) :]
    step = -(-len(order) // _COMPARED_ROWS)
    firsts = np.unique(codes[order], return_index=True)[1]
    return order[np.union1d(np.arange(0, len(order), step), firsts)]


class _TrainedScores(NamedTuple):
    """Decision values of training rows; and the same `as_new`, without each row's own bump in a radial kernel."""

    decision: Floats
    as_new: Floats


class _FoldScores(NamedTuple):
    """A fold's held-out `rows` and their decision values, and its scores for the sample rows that it `saw`."""

    rows: Integers
    decision: Floats
    saw: np.ndarray
    trained: _TrainedScores


def _trained_scores(prepared: PreparedRecipe, model: FittedModel, table: Table) -> _TrainedScores:
    X, scorer = prepared.apply(table).matrix(model.terms), model.scorer
    decision = model.scores(X).decision
    if not (isinstance(scorer, KernelScorer) and isinstance(scorer.kernel, Rbf)):
        return _TrainedScores(decision, decision)
    # Rows are found among the support vectors by value, since they may have been given in another order.
    direction = np.sin(np.arange(1, len(model.terms) + 1))
    with np.errstate(invalid="ignore", over="ignore"):
        places = X @ (direction / scorer.scale) - (scorer.center / scorer.scale) @ direction
    of_vectors = scorer.vectors @ direction
    order = np.argsort(of_vectors)
    totals = np.cumsum(densify(scorer.duals, "Use fewer classes.")[order], axis=0)
    totals = np.vstack([np.zeros(totals.shape[1]), totals])
    near = 1e-7 / np.sqrt(scorer.kernel.scale)
    first, last = (np.searchsorted(of_vectors[order], places + gap) for gap in (-near, near))
    return _TrainedScores(decision, decision - (totals[last] - totals[first]))


def _on_the_fits_scale(parts: list[_FoldScores], whole: _TrainedScores, codes: Integers) -> Floats:
    """The held-out decision values, moved and stretched where a fold plainly scores unlike the whole fit.

    The sigmoid is learned from the folds and used on the whole fit, so it would magnify any such difference.
    """
    moves = []
    for part in parts:
        own, theirs = part.trained, _TrainedScores(*(values[part.saw] for values in whole))
        usable = np.isfinite(own.decision + theirs.decision).all(axis=1)
        stretch, offset = 1.0, np.zeros(part.decision.shape[1])
        if usable.any():
            before, after = (
                _tame_spread(one.decision[usable], codes[part.saw][usable]) for one in (own, theirs)
            )
            if before > 0 and not 1 / _SAME_SCALE < after / before < _SAME_SCALE:
                stretch = after / before
            offset = np.median((theirs.as_new - stretch * own.as_new)[usable], axis=0)
        moves.append((part.decision, stretch, offset))
    moved = np.concatenate([decision * stretch + offset for decision, stretch, offset in moves])
    moved = moved[np.isfinite(moved).all(axis=1)]
    slight = _SAME_OFFSET * np.subtract(*np.quantile(moved, [0.9, 0.1], axis=0)) if len(moved) else 0
    settled = []
    for decision, stretch, offset in moves:
        settled.append(decision * stretch + np.where((stretch == 1) & (np.abs(offset) < slight), 0, offset))
    return np.concatenate(settled)


def _tame_spread(decision: Floats, codes: Integers) -> float:
    return float(np.clip(decision, *fences([(decision, codes)])).std(axis=0).sum())


def _held_out(shared: tuple[Training, tuple[Label, ...], Integers], partition: Partition) -> _FoldScores:
    (training, classes, sample), (analysis, assessment) = shared, partition.rows()
    saw = np.isin(sample, analysis)
    table, spec = training.table, training.spec
    # The same penalty for each row as in the whole fit, so that the decision values are on its scale.
    spec = replace(spec, cost=spec.cost * len(table) / len(analysis))
    # Any warnings about the data were given when the whole fit was made.
    with collect_warnings() as notes, prefixing_errors("A calibration fold cannot be fitted. "):
        prepared, design = training.on_rows(analysis).prepare()
        if lost := [label for label in classes if label not in design.classes]:
            raise DataError(f"It has no rows of class {quoted(lost)}. Give more rows of it, or more folds.")
        model = fit_model(spec, design)
        decision = model.scores(prepared.apply(table.take(assessment)).matrix(design.terms)).decision
        trained = _trained_scores(prepared, model, table.take(sample[saw]))
    if any(isinstance(note, ConvergenceWarning) for note in notes):
        rough = "The model did not converge in a calibration fold, so the probabilities are rough."
        warn(rough, ConvergenceWarning)
    return _FoldScores(assessment, decision, saw, trained)
