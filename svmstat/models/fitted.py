"""A fitted model: the numbers that score baked rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, densify, is_sparse, rescale_columns
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import AnyTask, Calibration, Classification, Scores
from svmstat.solvers.kernel.columns import KernelColumns
from svmstat.solvers.kernel.functions import Kernel
from svmstat.threads import slices


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """``X @ weights.T + intercepts``, with a row of weights for each contrast."""

    weights: Floats
    intercepts: Floats

    def decision(self, X: Matrix) -> Floats:
        return X @ self.weights.T + self.intercepts


@dataclass(frozen=True, eq=False)
class KernelScorer:
    """``K((X - center) / scale, vectors) @ duals + intercepts``.

    `duals` has a row for each support vector and a column for each contrast; in regression it is in the
    outcome's units. `rows` are the support vectors' positions in the training data.
    """

    kernel: Kernel
    center: Floats
    scale: Floats
    vectors: Matrix
    duals: Matrix
    intercepts: Floats
    rows: Integers

    @cached_property
    def _columns(self) -> KernelColumns:
        return KernelColumns(self.kernel, self.vectors)

    def decision(self, X: Matrix) -> Floats:
        result, vectors = np.empty((X.shape[0], len(self.intercepts))), self.vectors
        for rows in slices(X.shape[0], 1 << 20 if is_sparse(vectors) else (1 << 22) // X.shape[1]):
            own = X[rows]
            tile = type(vectors)(own) if is_sparse(vectors) else densify(own, "Predict fewer rows at a time.")
            result[rows] = self._columns.times(rescale_columns(tile, self.center, self.scale), self.duals)
        return result + self.intercepts


class SolverReport(NamedTuple):
    """How the solve went, taken over all contrasts. A squared loss has no cost bound, so no `n_at_bound`."""

    engine: str
    optimality: float
    converged: bool
    iterations: int
    n_support: int | None
    n_at_bound: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel:
    """A model fitted to baked columns."""

    spec: ModelSpec
    """The specification with its loss and any estimated kernel parameter filled in."""
    terms: tuple[str, ...]
    task: AnyTask
    scorer: LinearScorer | KernelScorer
    center: Floats
    scale: Floats
    """`center` and `scale`: what was subtracted from, and divided into, the baked columns before the solver saw
    them."""
    n_rows: int
    report: SolverReport
    imported: bool = False
    """Whether R fitted it. R does not record how near the optimum it came."""

    @property
    def is_calibrated(self) -> bool:
        """Whether it has probabilities that its loss did not give it."""
        return self.task.calibration is not None and not self.spec.loss.gives_probabilities

    def calibrated(self, calibration: Calibration) -> FittedModel:
        assert isinstance(self.task, Classification)
        return replace(self, task=replace(self.task, calibration=calibration))

    def scores(self, X: Matrix) -> Scores:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.scores_from(self.scorer.decision(X))

    def scores_from(self, decision: Floats) -> Scores:
        unknown = ~np.isfinite(decision).all(axis=1, keepdims=True)
        return self.task.scores(np.where(unknown, np.nan, decision) if unknown.any() else decision)


def path_scores(models: Sequence[FittedModel], X: Matrix) -> list[Scores]:
    """Each model's scores, for models from one `fit_path`. They share one pass over the rows or kernel."""
    scorers: list[Any] = [model.scorer for model in models]
    intercepts = np.concatenate([scorer.intercepts for scorer in scorers])
    joined: Any
    if isinstance(scorers[0], LinearScorer):
        joined = LinearScorer(np.concatenate([scorer.weights for scorer in scorers]), intercepts)
    elif is_sparse(scorers[0].vectors) or is_sparse(scorers[0].duals):
        return [model.scores(X) for model in models]
    else:
        rows = np.concatenate([scorer.rows for scorer in scorers])
        distinct, first, place = np.unique(rows, return_index=True, return_inverse=True)
        owner = np.repeat(np.arange(len(scorers)), [len(scorer.rows) for scorer in scorers])
        duals = np.zeros((len(distinct), len(scorers), len(scorers[0].intercepts)))
        np.add.at(duals, (place, owner), np.concatenate([scorer.duals for scorer in scorers]))
        vectors = np.concatenate([scorer.vectors for scorer in scorers])[first]
        side_by_side = duals.reshape(len(distinct), -1)
        joined = replace(scorers[0], vectors=vectors, duals=side_by_side, intercepts=intercepts)
    with np.errstate(invalid="ignore", over="ignore"):
        decisions = np.split(joined.decision(X), len(models), axis=1)
        return [model.scores_from(decision) for model, decision in zip(models, decisions, strict=True)]
