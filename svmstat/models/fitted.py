"""A fitted model: the numbers that score baked rows, and how scores become predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, densify, is_sparse, rescale_columns
from svmstat.geometry.boundary import Contrast
from svmstat.models.specs import ModelSpec
from svmstat.solvers.kernel.functions import Kernel, KernelColumns
from svmstat.tables.levels import Label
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
        result, sparse = np.empty((X.shape[0], len(self.intercepts))), is_sparse(self.vectors)
        for rows in slices(X.shape[0], 1 << 20 if sparse else (1 << 22) // X.shape[1]):
            tile = (
                type(self.vectors)(X[rows]) if sparse else densify(X[rows], "Predict fewer rows at a time.")
            )
            result[rows] = self._columns.times(rescale_columns(tile, self.center, self.scale), self.duals)
        return result + self.intercepts


@dataclass(frozen=True, eq=False)
class Calibration:
    """Class probabilities as ``softmax(decision @ slopes + intercepts)``."""

    slopes: Floats
    intercepts: Floats

    def probabilities(self, decision: Floats) -> Floats:
        logits = decision @ self.slopes + self.intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class SolverReport(NamedTuple):
    """How the solve went, taken over all contrasts. A squared loss has no cost bound, so no `n_at_bound`."""

    engine: str
    optimality: float
    converged: bool
    iterations: int
    n_support: int | None
    n_at_bound: int | None


class Scores(NamedTuple):
    """Predictions as arrays. A row that cannot be scored is NaN, and has the code -1.

    Attributes
    ----------
    decision
        One column for each contrast. In regression its one column is the prediction.
    codes
        Each predicted class's position in the model's classes; None in regression.
    probabilities
        One column for each class, if the model has probabilities.
    """

    decision: Floats
    codes: Integers | None
    probabilities: Floats | None


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A model fitted to baked columns.

    Attributes
    ----------
    spec
        The specification with its mode, loss and any estimated kernel parameter filled in.
    event
        The position in `classes` of the class for which a binary decision value is positive.
    center, scale, outcome_center, outcome_scale
        What was subtracted from, and divided into, the baked data before the solver saw them.
    epsilon
        The tube's half-width in the baked outcome's units.
    class_weights
        The factor on the cost for each class.
    """

    spec: ModelSpec
    terms: tuple[str, ...]
    classes: tuple[Label, ...]
    event: int
    scorer: LinearScorer | KernelScorer
    center: Floats
    scale: Floats
    outcome_center: float
    outcome_scale: float
    epsilon: float | None
    class_weights: Floats | None
    n_rows: int
    report: SolverReport
    calibration: Calibration | None = None

    @cached_property
    def contrasts(self) -> tuple[Contrast, ...]:
        """What each column of decision values separates; empty for regression."""
        sides = contrast_sides(self.spec, len(self.classes), self.event)
        return tuple(Contrast(self.classes[a], None if b is None else self.classes[b]) for a, b in sides)

    def scores(self, X: Matrix) -> Scores:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.scores_from(self.scorer.decision(X))

    def scores_from(self, decision: Floats) -> Scores:
        unknown = np.asarray(~np.isfinite(decision).all(axis=1))
        if unknown.any():
            decision = np.where(unknown[:, None], np.nan, decision)
        if not self.classes:
            return Scores(decision, None, None)
        probabilities = None if self.calibration is None else self.calibration.probabilities(decision)
        if probabilities is not None:
            codes = probabilities.argmax(axis=1)
        elif len(self.classes) == 2:
            codes = ((decision[:, 0] > 0) == bool(self.event)).astype(np.intp)
        else:
            codes = (self._votes(decision) if self.spec.one_vs_one else decision).argmax(axis=1)
        codes[unknown] = -1
        return Scores(decision, codes, probabilities)

    def class_scores(self, decision: Floats) -> Floats:
        """A column for each class, higher where it is more likely: what ROC curves rank rows by.

        For pairwise fits this is the number of votes, plus a fraction that grows with the summed decision
        values. A tied vote goes to the earliest level, which therefore takes the highest of the tied scores.
        """
        if len(self.classes) == 2:
            return decision * ([-1, 1] if self.event else [1, -1])
        if not self.spec.one_vs_one:
            return decision
        confidence = decision @ self._pair_signs
        votes, rows = self._votes(decision), np.arange(len(decision))
        scores = votes + confidence / (3 * (np.abs(confidence) + 1))
        if self.calibration is not None:  # the probabilities then choose the class
            return scores
        elected, highest = votes.argmax(axis=1), scores.argmax(axis=1)
        scores[rows, elected], scores[rows, highest] = scores[rows, highest], scores[rows, elected]
        return scores

    @cached_property
    def _pair_signs(self) -> Floats:
        first, second = np.triu_indices(len(self.classes), 1)
        identity = np.eye(len(self.classes))
        return identity[first] - identity[second]

    def _votes(self, decision: Floats) -> Floats:
        return (np.where(decision > 0, 1.0, -1.0) @ self._pair_signs + len(self.classes) - 1) / 2


def contrast_sides(spec: ModelSpec, n_classes: int, event: int) -> list[tuple[int, int | None]]:
    """The positive and negative class of each contrast, by position. None stands for all the rest."""
    if n_classes == 2:
        return [(event, 1 - event)]
    if spec.one_vs_one:
        return list(combinations(range(n_classes), 2))
    return [(position, None) for position in range(n_classes)]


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
        joined = replace(
            scorers[0], vectors=vectors, duals=duals.reshape(len(distinct), -1), intercepts=intercepts
        )
    with np.errstate(invalid="ignore", over="ignore"):
        decisions = np.split(joined.decision(X), len(models), axis=1)
        return [model.scores_from(decision) for model, decision in zip(models, decisions, strict=True)]
