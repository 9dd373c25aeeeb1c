"""Turn a specification and a design into the problems that an engine solves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svmstat.arrays import MAX_DENSIFIED_CELLS, Floats, Integers, Matrix, densify, is_sparse, rescale_columns
from svmstat.errors import ArgumentError, DataError, LimitError, UnsupportedError, quoted, suggestion
from svmstat.models.centring import center_and_scale
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, contrast_sides
from svmstat.models.kernel_width import estimate_sigma, variance_rule
from svmstat.models.specs import LOSSES, ModelSpec
from svmstat.solvers.kernel.functions import Kernel
from svmstat.solvers.problem import Problem
from svmstat.tables.levels import event_index, label_text
from svmstat.tables.schema import Mode
from svmstat.tables.summary import summarize

MAX_CLASSES, MAX_PAIRWISE_CLASSES = 1000, 100
_DEFAULT_MARGIN = 0.1
_DENSE_KERNEL_SHARE = 0.02  # above this share of stored values, dense products beat sparse ones


class Subproblem(NamedTuple):
    """One contrast's problem, the design rows in it (None for all), and the sign that faces its positive class."""

    problem: Problem
    rows: Integers | None
    sign: float


@dataclass(frozen=True, eq=False)
class Posed:
    """The data as the solver sees them; the fields are described on `FittedModel`."""

    spec: ModelSpec
    design: Design
    X: Matrix
    center: Floats
    scale: Floats
    outcome_center: float
    outcome_scale: float
    epsilon: float | None
    event: int
    class_weights: Floats | None
    kernel: Kernel | None

    @property
    def largest(self) -> float:
        """The size of the largest value in `X`."""
        summary = self.design.summary
        return float((np.maximum(summary.high - self.center, self.center - summary.low) / self.scale).max())

    @property
    def sides(self) -> list[tuple[int, int | None]]:
        """The positive and negative class of each contrast. Regression has one contrast, of no classes."""
        return contrast_sides(self.spec, len(self.design.classes), self.event) or [(0, None)]

    def subproblems(self) -> Iterator[Subproblem]:
        return map(self.subproblem, self.sides)

    def subproblem(self, sides: tuple[int, int | None]) -> Subproblem:
        spec, design, (positive, negative) = self.spec, self.design, sides
        shape = (spec.squared, spec.penalty == "l1", spec.intercept == "free", self.kernel, self.largest)
        if not design.classes:
            y, epsilon = design.y - self.outcome_center, (self.epsilon or 0.0) / self.outcome_scale
            y /= self.outcome_scale
            return Subproblem(Problem(self.X, y, epsilon, design.weights, *shape), None, 1.0)
        # kernlab makes the later level +1, and for a sigmoid kernel that decides the answer.
        first = positive if negative is None else max(positive, negative)
        y = np.where(np.arange(len(design.classes)) == first, 1.0, -1.0).take(design.y)
        problem, rows = Problem(self.X, y, None, self._row_weights(positive, negative), *shape), None
        if negative is not None and len(design.classes) > 2:
            rows = np.flatnonzero((design.y == positive) | (design.y == negative))
            problem = problem.take(rows)
        return Subproblem(problem, rows, 1.0 if first == positive else -1.0)

    def _row_weights(self, positive: int, negative: int | None) -> Floats | None:
        if self.class_weights is None:
            return self.design.weights
        factors = self.class_weights
        if negative is None:  # as in LIBLINEAR, "the rest" keep the plain cost
            factors = np.where(np.arange(len(factors)) == positive, factors, 1.0)
        return factors[self.design.y] * (1.0 if self.design.weights is None else self.design.weights)


def pose(spec: ModelSpec, design: Design) -> Posed:
    """Settle every default that depends on the data, and centre and scale for the solver."""
    spec = _settled(spec, design)
    X = _in_solver_layout(spec, design.X)
    return _posed(spec, design, X, *center_and_scale(spec, X, design.summary, design.coded))


def pose_again(model: FittedModel, design: Design) -> Posed:
    """The problem that a model solved, with its own centres: a saved model may have had other rules for them."""
    X = _in_solver_layout(model.spec, design.X)
    return replace(
        _posed(model.spec, design, X, model.center, model.scale), outcome_center=model.outcome_center
    )


def _posed(spec: ModelSpec, design: Design, X: Matrix, center: Floats, scale: Floats) -> Posed:
    if spec.scaled or center.any():
        X = rescale_columns(X, center, scale)
    kernel = None
    if spec.is_kernel:
        spec, kernel = _kernel(spec, X)
    if design.classes:
        event, weights = event_index(design.classes, spec.event), _class_weights(spec, design)
        return Posed(spec, design, X, center, scale, 0.0, 1.0, None, event, weights, kernel)
    return Posed(spec, design, X, center, scale, *_outcome_frame(spec, design), 0, None, kernel)


def _settled(spec: ModelSpec, design: Design) -> ModelSpec:
    if tuned := spec.tuned():
        raise ArgumentError(f"{quoted(tuned)} is marked tune(). Use tune_grid() or finalize_workflow().")
    k, outcome = len(design.classes), design.outcome
    if k > 2 and spec.is_baseline:
        raise UnsupportedError(f'logistic_reg() fits two classes, and "{outcome}" has {k}. Use svm_linear().')
    if k > (most := MAX_PAIRWISE_CLASSES if spec.one_vs_one else MAX_CLASSES):
        raise LimitError(
            f'The outcome "{outcome}" has {k:,} classes; the limit for this model is {most:,}. '
            "If it is a quantity, make it numeric; otherwise merge rare classes."
        )
    if not k and (spec.class_weights is not None or spec.event is not None or spec.multiclass != "auto"):
        raise ArgumentError(
            f'class_weights, event and multiclass are for classification, but "{outcome}" is being regressed. '
            'Remove them, or set mode="classification".'
        )
    if spec.is_baseline:
        return spec
    mode: Mode = "classification" if k else "regression"
    loss = LOSSES[mode, spec.squared]
    return spec if (spec.mode, spec.loss) == (mode, loss) else replace(spec, mode=mode, loss=loss)


def _in_solver_layout(spec: ModelSpec, X: Matrix) -> Matrix:
    if spec.is_kernel and is_sparse(X):
        cells = X.shape[0] * X.shape[1]
        must = spec.scaled and spec.family != "svm_rbf"  # distances, unlike dot products, need no centring
        if must or (X.nnz >= _DENSE_KERNEL_SHARE * cells and cells <= MAX_DENSIFIED_CELLS):
            X = densify(X, "Set scaled=False, keep fewer columns, or use svm_linear().")
    return X


def _kernel(spec: ModelSpec, X: Matrix) -> tuple[ModelSpec, Kernel]:
    given = spec.rbf_sigma if spec.family == "svm_rbf" else spec.scale_factor
    width = (
        estimate_sigma(X) if given is None else variance_rule(X) if isinstance(given, str) else float(given)
    )
    if spec.family == "svm_rbf":
        return replace(spec, rbf_sigma=width), Kernel("rbf", width)
    kernel = Kernel(
        "poly" if spec.family == "svm_poly" else "sigmoid", width, float(spec.offset), int(spec.degree)
    )
    return replace(spec, scale_factor=width), kernel


def _outcome_frame(spec: ModelSpec, design: Design) -> tuple[float, float, float | None]:
    """The outcome's centre and scale for the solver, and the tube's half-width in the outcome's units."""
    if spec.is_baseline:
        return 0.0, 1.0, None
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
        epsilon = _DEFAULT_MARGIN * (sd if spec.scaled else min(sd, 1.0))
    if 2 * epsilon >= high - low:
        raise DataError(
            f'The tube (half-width {epsilon:g}) covers the whole range of "{design.outcome}", {low:g} to {high:g}, '
            "so no row would shape the fit. Lower epsilon or margin."
        )
    return center, scale, epsilon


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
