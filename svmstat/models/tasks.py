"""What a model predicts. A task says how its outcome is put to a solver, and how scores become predictions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np

from svmstat.arrays import Floats, Integers
from svmstat.errors import ArgumentError, DataError, LimitError, UnsupportedError, suggestion
from svmstat.geometry.boundary import Contrast
from svmstat.models.centring import center_and_scale
from svmstat.models.design import Design
from svmstat.solvers.problem import Problem
from svmstat.tables.levels import Label, event_index, label_text
from svmstat.tables.prediction_names import PRED, PRED_CLASS, PredictionType, class_columns, decision_columns
from svmstat.tables.schema import Mode
from svmstat.tables.summary import summarize

if TYPE_CHECKING:
    from svmstat.models.specs import ModelSpec

Multiclass: TypeAlias = Literal["binary", "pairs", "rest"]
Sides: TypeAlias = tuple[int, int | None]
"""A contrast's positive and negative class, by position. None stands for all the rest."""

MAX_CLASSES = {"binary": 2, "pairs": 100, "rest": 1000}
DEFAULT_MARGIN = 0.1


class Subproblem(NamedTuple):
    """One contrast's problem, the design rows in it (None for all), and the sign of its positive class."""

    problem: Problem
    rows: Integers | None
    sign: float


class Scores(NamedTuple):
    """Predictions as arrays. A row that cannot be scored is NaN, and has the code -1."""

    decision: Floats
    """One column for each contrast. In regression its one column is the prediction."""
    codes: Integers | None
    """Each predicted class's position in the model's classes; None in regression."""
    probabilities: Floats | None
    """One column for each class, if the model has probabilities."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Class probabilities as ``softmax(decision @ slopes + intercepts)``."""

    slopes: Floats
    intercepts: Floats

    def probabilities(self, decision: Floats) -> Floats:
        logits = decision @ self.slopes + self.intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class Task(ABC):
    """A task as the training data have settled it. What a task has no use for keeps the value given here."""

    mode: ClassVar[Mode]
    prediction_types: ClassVar[tuple[PredictionType, ...]]
    default_metrics: ClassVar[tuple[str, ...]]
    """`prediction_types` and `default_metrics`: the usual one first."""

    classes: tuple[Label, ...] = ()
    event: int = 0
    """The position in `classes` of the class for which a binary decision value is positive."""
    class_weights: Floats | None = None
    """The factor on the cost for each class."""
    calibration: Calibration | None = None
    center: float = 0.0
    scale: float = 1.0
    """`center` and `scale`: what was subtracted from, and divided into, the baked outcome before the solver saw it."""
    epsilon: float | None = None
    """The tube's half-width in the baked outcome's units."""

    @classmethod
    @abstractmethod
    def of(cls, spec: ModelSpec, design: Design) -> Self: ...

    @abstractmethod
    def subproblem(self, whole: Problem, sides: Sides) -> Subproblem:
        """The problem of one column of decision values. `whole` has the design's own outcome and weights."""

    @abstractmethod
    def scores(self, decision: Floats) -> Scores:
        """From decision values that are NaN in the rows that cannot be scored."""

    @abstractmethod
    def columns(self, scores: Scores, type: PredictionType | Literal["all"]) -> dict[str, Any]:
        """The columns of ``predict``, or for "all" those of ``augment``. Classes are given by position."""

    @property
    def sides(self) -> list[Sides]:
        return [(0, None)]

    @property
    def contrasts(self) -> tuple[Contrast, ...]:
        """Which classes each column of decision values separates."""
        return ()

    @property
    def threshold(self) -> float:
        """The one decision value at which the prediction changes."""
        return 0.0

    def class_scores(self, decision: Floats) -> Floats:
        """A column for each class, higher where it is more likely: what ROC curves rank rows by."""
        return decision


@dataclass(frozen=True, eq=False, kw_only=True)
class Classification(Task):
    mode = "classification"
    prediction_types, default_metrics = ("class", "prob", "decision"), ("accuracy", "roc_auc")

    classes: tuple[Label, ...]
    event: int
    multiclass: Multiclass
    class_weights: Floats | None
    calibration: Calibration | None = None

    @classmethod
    def of(cls, spec: ModelSpec, design: Design) -> Self:
        k, outcome = len(design.classes), design.outcome
        multiclass = multiclass_of(spec, k)
        if k > 2 and spec.loss.gives_probabilities:
            remedy = "Use svm_linear()."
            raise UnsupportedError(f'{spec.name}() fits two classes, and "{outcome}" has {k}. {remedy}')
        if k > (most := MAX_CLASSES[multiclass]):
            raise LimitError(
                f'The outcome "{outcome}" has {k:,} classes; the limit for this model is {most:,}. '
                "If it is a quantity, make it numeric; otherwise merge rare classes."
            )
        event = event_index(design.classes, spec.event)
        calibration = Calibration(np.eye(2)[[event]], np.zeros(2)) if spec.loss.gives_probabilities else None
        return cls(
            classes=design.classes,
            event=event,
            multiclass=multiclass,
            class_weights=_class_weights(spec, design),
            calibration=calibration,
        )

    @property
    def sides(self) -> list[Sides]:
        if self.multiclass == "binary":
            return [(self.event, 1 - self.event)]
        positions = range(len(self.classes))
        if self.multiclass == "pairs":
            return list(combinations(positions, 2))
        return [(at, None) for at in positions]

    @cached_property
    def contrasts(self) -> tuple[Contrast, ...]:
        return tuple(Contrast(self.classes[a], None if b is None else self.classes[b]) for a, b in self.sides)

    @property
    def threshold(self) -> float:
        if self.calibration is None or self.multiclass != "binary":
            return 0.0
        return -float(np.diff(self.calibration.intercepts)[0] / np.diff(self.calibration.slopes[0])[0]) + 0.0

    def subproblem(self, whole: Problem, sides: Sides) -> Subproblem:
        positive, negative = sides
        codes, positions = whole.y.astype(np.intp, copy=False), np.arange(len(self.classes))
        weights = whole.weights
        if (factors := self.class_weights) is not None:
            if negative is None:  # as in LIBLINEAR, "the rest" keep the plain cost
                factors = np.where(positions == positive, factors, 1.0)
            weights = factors[codes] * (1.0 if weights is None else weights)
        # kernlab makes the later level +1, and for a sigmoid kernel that decides the answer.
        first = positive if negative is None else max(positive, negative)
        problem = replace(whole, y=np.where(positions == first, 1.0, -1.0).take(codes), weights=weights)
        in_pairs = self.multiclass == "pairs"
        rows = np.flatnonzero((codes == positive) | (codes == negative)) if in_pairs else None
        own = problem if rows is None else problem.take(rows)
        return Subproblem(own, rows, 1.0 if first == positive else -1.0)

    def scores(self, decision: Floats) -> Scores:
        probabilities = None if self.calibration is None else self.calibration.probabilities(decision)
        if probabilities is not None:
            codes = probabilities.argmax(axis=1)
        elif self.multiclass == "binary":
            codes = ((decision[:, 0] > 0) == bool(self.event)).astype(np.intp)
        else:
            codes = (self._votes(decision) if self.multiclass == "pairs" else decision).argmax(axis=1)
        codes[np.isnan(decision[:, 0])] = -1
        return Scores(decision, codes, probabilities)

    def class_scores(self, decision: Floats) -> Floats:
        """For pairs this is the number of votes, plus a fraction that grows with the summed decision values.

        A tied vote goes to the earliest level, which therefore takes the highest of the tied scores.
        """
        if self.multiclass == "binary":
            return decision * ([-1, 1] if self.event else [1, -1])
        if self.multiclass == "rest":
            return decision
        confidence = decision @ self._pair_signs
        votes, rows = self._votes(decision), np.arange(len(decision))
        scores = votes + confidence / (3 * (np.abs(confidence) + 1))
        if self.calibration is not None:  # the probabilities then choose the class
            return scores
        elected, highest = votes.argmax(axis=1), scores.argmax(axis=1)
        scores[rows, elected], scores[rows, highest] = scores[rows, highest], scores[rows, elected]
        return scores

    def columns(self, scores: Scores, type: PredictionType | Literal["all"]) -> dict[str, Any]:
        columns: dict[str, Any] = {PRED_CLASS: scores.codes} if type in ("class", "all") else {}
        if type in ("decision", "all"):
            by_class = type == "all" and self.multiclass == "pairs"
            labels = self.classes if by_class else [one.column_name for one in self.contrasts]
            names = decision_columns(labels)
            values = self.class_scores(scores.decision) if by_class else scores.decision
            columns |= zip(names, map(np.ascontiguousarray, values.T), strict=True)
        if type in ("prob", "all") and scores.probabilities is not None:
            columns |= zip(class_columns(PRED, self.classes), scores.probabilities.T, strict=True)
        if not columns:
            remedy = 'Or use type="decision".'
            raise UnsupportedError(f"An SVM has no probabilities until calibrate() learns them. {remedy}")
        return columns

    @cached_property
    def _pair_signs(self) -> Floats:
        first, second = np.triu_indices(len(self.classes), 1)
        identity = np.eye(len(self.classes))
        return identity[first] - identity[second]

    def _votes(self, decision: Floats) -> Floats:
        return (np.where(decision > 0, 1.0, -1.0) @ self._pair_signs + len(self.classes) - 1) / 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression(Task):
    mode = "regression"
    prediction_types, default_metrics = ("numeric",), ("rmse", "rsq")

    center: float
    scale: float
    epsilon: float | None

    @classmethod
    def of(cls, spec: ModelSpec, design: Design) -> Self:
        if spec.class_weights is not None or spec.event is not None or spec.loss.joint:
            raise ArgumentError(
                f'class_weights, event and multiclass are for classification, but "{design.outcome}" is being '
                'regressed. Remove them, or set mode="classification".'
            )
        if not spec.loss.has_margin:
            return cls(center=0.0, scale=1.0, epsilon=None)
        y = design.y[:, None]
        summary = summarize(y)
        low, high, sd = float(summary.low[0]), float(summary.high[0]), float(summary.sd[0])
        if low == high:
            raise DataError(
                f'The outcome "{design.outcome}" is {low:g} in every training row. There is nothing to fit.'
            )
        center, scale = (float(one[0]) for one in center_and_scale(spec, y, summary))
        if spec.epsilon is not None:
            epsilon = spec.epsilon / design.outcome_unit
        elif spec.margin is not None:
            epsilon = spec.margin * scale
        else:
            epsilon = DEFAULT_MARGIN * (sd if spec.scaled else min(sd, 1.0))
        if 2 * epsilon >= high - low:
            raise DataError(
                f'The tube (half-width {epsilon:g}) covers the whole range of "{design.outcome}", {low:g} to {high:g}, '
                "so no row would shape the fit. Lower epsilon or margin."
            )
        return cls(center=center, scale=scale, epsilon=epsilon)

    def subproblem(self, whole: Problem, sides: Sides) -> Subproblem:
        y = whole.y - self.center
        y /= self.scale
        return Subproblem(replace(whole, y=y, epsilon=(self.epsilon or 0.0) / self.scale), None, 1.0)

    def scores(self, decision: Floats) -> Scores:
        return Scores(decision, None, None)

    def columns(self, scores: Scores, type: PredictionType | Literal["all"]) -> dict[str, Any]:
        return {PRED: scores.decision[:, 0]}


AnyTask: TypeAlias = Classification | Regression
TASKS: dict[Mode, type[AnyTask]] = {task.mode: task for task in get_args(AnyTask)}


def multiclass_of(spec: ModelSpec, n_classes: int) -> Multiclass:
    return "binary" if n_classes == 2 else "pairs" if spec.one_vs_one else "rest"


def _class_weights(spec: ModelSpec, design: Design) -> Floats | None:
    if spec.class_weights is None:
        return None
    if isinstance(spec.class_weights, str):
        totals = np.bincount(design.y, design.weights)
        return totals.sum() / (len(totals) * totals)
    names = [label_text(label) for label in design.classes]
    for name in spec.class_weights:
        if name not in names:
            raise ArgumentError(
                f'class_weights names "{name}", which is not a class in the training rows. {suggestion(name, names)}'
            )
    return np.array([float(spec.class_weights.get(name, 1)) for name in names])
