"""The bootstrap: the weights of the whole workflow, refitted to each resample."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers, is_sparse
from svmstat.errors import SvmstatError, UnsupportedError, collect_warnings
from svmstat.geometry.boundary import Boundary
from svmstat.inference.refits import Refitter, failure_notes
from svmstat.inference.stacked import Stack, can_stack
from svmstat.parallel import parallel_map
from svmstat.resampling.partitions import Draw
from svmstat.rng import Seed
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.sigmoid import sigmoid

_STACKED_CELLS = 1 << 18  # in one task
_BATCH_CELLS, _MOST_IN_BATCH = 1 << 16, 25
_REFERENCE_ROWS = 5_000


class Replicate(NamedTuple):
    weights: Floats
    threshold: float = 0.0
    converged: bool = True


class Replicates(NamedTuple):
    """(resamples, contrasts, terms + 1) weights, each resample's threshold, and cautions."""

    weights: Floats
    thresholds: Floats
    notes: list[str]


class _Terms:
    """Puts a refit's weights on the terms of the original fit.

    Terms are matched by name. One that the recipe learns, such as an orthogonal polynomial, is a different
    function in each resample; least squares over the training rows expresses that difference in the original
    terms, exactly if they span the same functions.
    """

    def __init__(self, boundary: Boundary, frame: pd.DataFrame) -> None:
        self.boundary, self.frame = boundary, None
        if boundary.sources:
            sample = frame.iloc[:: -(-len(frame) // _REFERENCE_ROWS)]
            with collect_warnings():
                values = boundary.term_values(sample, True)
            if not is_sparse(values) and (complete := np.isfinite(values).all(axis=1)).any():
                self.frame, self.values = sample[complete], values[complete]
                self.mean, spread = self.values.mean(axis=0), self.values.std(axis=0)
                spread[np.ptp(self.values, axis=0) == 0] = np.inf
                self.projection = np.linalg.pinv((self.values - self.mean) / spread, 1e-9) / spread[:, None]

    def weights(self, other: Boundary) -> Floats:
        own = self.boundary
        if other.outcome != own.outcome:
            raise UnsupportedError(
                f"The outcome is {own.outcome} in the fit and {other.outcome} in a resample, so their weights "
                "have different units. Use a fixed transformation of the outcome, such as step_log(), or "
                'method="sandwich", which holds this one fixed.'
            )
        weights, bias = other.form.weights_of(own.terms), other.form.intercepts
        if self.frame is not None:
            theirs = other.term_values(self.frame, True) @ _derived(other, other.form.weights)
            gap = np.nan_to_num(theirs - self.values @ _derived(own, weights))
            change = self.projection @ gap
            weights, bias = weights + change.T, bias + gap.mean(axis=0) - self.mean @ change
        return np.c_[weights, bias]


def _derived(boundary: Boundary, weights: Floats) -> Floats:
    return (weights * [term in boundary.sources for term in boundary.terms]).T


class _Job(NamedTuple):
    refitter: Refitter
    terms: _Terms
    stack: Stack | None


def bootstrap(
    refitter: Refitter, boundary: Boundary, frame: pd.DataFrame, times: int, seed: Seed, workers: int | None
) -> Replicates:
    stack = Stack(refitter) if can_stack(refitter.fit) else None
    batch = _STACKED_CELLS // refitter.cells if stack else min(_BATCH_CELLS // refitter.cells, _MOST_IN_BATCH)
    job, draws = _Job(refitter, _Terms(boundary, frame), stack), refitter.draws(times, seed, batch)
    size = _STACKED_CELLS if stack else refitter.cells
    batches = parallel_map(_batch, job, draws, workers=workers, size=size, description="Bootstrapping")
    outcomes = [outcome for batch in batches for outcome in batch]
    notes = failure_notes([outcome for outcome in outcomes if isinstance(outcome, str)], times)
    weights, thresholds, converged = zip(*(one for one in outcomes if not isinstance(one, str)), strict=True)
    if stopped := converged.count(False):
        notes.append(f"{stopped:,} of {len(outcomes):,} refits did not converge, so the intervals are rough.")
    return Replicates(np.array(weights), np.array(thresholds), notes)


def _batch(job: _Job, draw: Draw) -> list[Replicate | str]:
    resamples = job.refitter.rows(draw)
    if job.stack is None:
        return [_one(job, rows) for rows in resamples]
    weights = job.stack.weights(resamples)
    solved = np.isfinite(weights.sum(axis=(1, 2)))
    outcomes = zip(weights, solved, resamples, strict=True)
    return [Replicate(own) if done else _one(job, rows) for own, done, rows in outcomes]


def _one(job: _Job, rows: Integers) -> Replicate | str:
    refit = job.refitter.refit(rows)
    if isinstance(refit, str):
        return refit
    with collect_warnings():
        try:
            if job.terms.boundary.threshold:
                refit = _recalibrated(job.refitter, refit, rows)
            boundary = refit.boundary()
            return Replicate(job.terms.weights(boundary), boundary.threshold, refit.model.report.converged)
        except UnsupportedError:
            raise
        except SvmstatError as error:
            return str(error)


def _recalibrated(refitter: Refitter, refit: FittedWorkflow, rows: Integers) -> FittedWorkflow:
    """Learn the threshold again, from the resample's own rows: held-out folds would move it no differently."""
    model, codes = refit.model, refitter.codes[rows]
    baked = refit.prepared.apply(refitter.training.table.take(rows))
    decision = model.scores(baked.matrix(model.terms)).decision
    kept = (codes >= 0) & np.isfinite(decision[:, 0])
    calibration, _ = sigmoid(model.task, decision[kept], codes[kept], np.ones(kept.sum()))
    return replace(refit, model=model.calibrated(calibration))
