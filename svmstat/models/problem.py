"""Turn a specification and a design into the problems that an engine solves."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmstat.arrays import MAX_DENSIFIED_CELLS, Floats, Matrix, densify, is_sparse, rescale_columns
from svmstat.errors import ArgumentError, quoted
from svmstat.models.centring import center_and_scale
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel
from svmstat.models.kernel_width import estimate_sigma, variance_rule
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import AnyTask, Sides, Subproblem
from svmstat.solvers.kernel.functions import Kernel
from svmstat.solvers.problem import Problem

_DENSE_KERNEL_SHARE = 0.02  # above this share of stored values, dense products beat sparse ones


@dataclass(frozen=True, eq=False)
class ScaledProblem:
    """The data as the solver sees them; the fields are described on `FittedModel`."""

    spec: ModelSpec
    design: Design
    task: AnyTask
    X: Matrix
    center: Floats
    scale: Floats

    @property
    def kernel(self) -> Kernel | None:
        return kernel_of(self.spec)

    @property
    def largest(self) -> float:
        """The size of the largest value in `X`."""
        summary = self.design.summary
        return float((np.maximum(summary.high - self.center, self.center - summary.low) / self.scale).max())

    def subproblems(self) -> Iterator[Subproblem]:
        return map(self.subproblem, self.task.sides)

    def subproblem(self, sides: Sides) -> Subproblem:
        penalty = self.spec.penalty
        whole = Problem(
            self.X,
            self.design.y,
            weights=self.design.weights,
            loss=self.spec.loss,
            l1=penalty.norm == "l1",
            free_intercept=penalty.free_intercept,
            kernel=self.kernel,
            size_bound=self.largest,
        )
        return self.task.subproblem(whole, sides)


def scale_problem(spec: ModelSpec, design: Design) -> ScaledProblem:
    """Settle every default that depends on the data, and centre and scale for the solver."""
    if tuned := spec.tuned():
        raise ArgumentError(f"{quoted(tuned)} is marked tune(). Use tune_grid() or finalize_workflow().")
    task, X = spec.task.of(spec, design), _in_solver_layout(spec, design.X)
    center, scale = center_and_scale(spec, X, design.summary, design.coded)
    X = _rescaled(spec, X, center, scale)
    if spec.kernel:
        given = spec.width
        width = estimate_sigma(X) if given is None else variance_rule(X) if given == "scale" else float(given)
        spec = spec.set_args(**{spec.kernel.width_argument: width})
    return ScaledProblem(with_named_loss(spec), design, task, X, center, scale)


def scale_again(model: FittedModel, design: Design) -> ScaledProblem:
    """The problem that a model solved, with its own centres: a saved model may have had other rules for them."""
    X = _rescaled(model.spec, _in_solver_layout(model.spec, design.X), model.center, model.scale)
    return ScaledProblem(model.spec, design, model.task, X, model.center, model.scale)


def with_named_loss(spec: ModelSpec) -> ModelSpec:
    """Where the loss is an argument, it gets its name in this mode."""
    return spec.set_args(loss=spec.loss.names[spec.task.mode]) if "loss" in spec.choices else spec


def kernel_of(spec: ModelSpec) -> Kernel | None:
    """The kernel of a specification whose width is a number."""
    if spec.kernel is None:
        return None
    width, given = spec.choices[spec.kernel.width_argument], spec.choices
    return spec.kernel(float(width), float(given.get("offset", 0)), int(given.get("degree", 1)))


def _rescaled(spec: ModelSpec, X: Matrix, center: Floats, scale: Floats) -> Matrix:
    return rescale_columns(X, center, scale) if spec.scaled or center.any() else X


def _in_solver_layout(spec: ModelSpec, X: Matrix) -> Matrix:
    if spec.kernel and is_sparse(X):
        cells = X.shape[0] * X.shape[1]
        must = spec.scaled and spec.kernel.needs_centring
        if must or (X.nnz >= _DENSE_KERNEL_SHARE * cells and cells <= MAX_DENSIFIED_CELLS):
            X = densify(X, "Set scaled=False, keep fewer columns, or use svm_linear().")
    return X
