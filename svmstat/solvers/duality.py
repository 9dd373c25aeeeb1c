"""The optimality conditions of the kernel problem, and an exact rescue for problems that SMO finds hard."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Matrix
from svmstat.solvers import newton
from svmstat.solvers.kernels import Kernel
from svmstat.solvers.problem import Options, Problem, Solution

DEFAULT_TOLERANCE = 1e-4
LINEAR = Kernel("poly", 1.0)
_MAX_RESCUE_RANK = 2000
_MAX_RESCUE_WORK = 2e10  # rows times rank squared


class Box(NamedTuple):
    """For each row: the interval that its score should lie in, and the limits of its dual weight."""

    low: Floats
    high: Floats
    floor: Floats
    ceiling: Floats

    @classmethod
    def of(cls, problem: Problem, cost: float) -> Box:
        (low, high), costs = problem.interval, problem.row_costs(cost)
        return cls(
            low, high, np.where(np.isfinite(high), -costs, 0.0), np.where(np.isfinite(low), costs, 0.0)
        )

    def at(self, rows: np.ndarray) -> Box:
        return Box(*(part[rows] for part in self))

    def wishes(self, beta: Floats, f: Floats | float) -> tuple[Floats, Floats]:
        """The least and the greatest intercept at which each row is content, given its score `f` without one."""
        least = np.where(beta < self.ceiling, np.where(beta >= 0, self.low, self.high) - f, -np.inf)
        greatest = np.where(beta > self.floor, np.where(beta > 0, self.low, self.high) - f, np.inf)
        return least, greatest


def judge(
    problem: Problem, box: Box, beta: Floats, f: Floats, tolerance: float, engine: str, steps: int
) -> Solution:
    """The solution with libsvm's choice of intercept, and libsvm's measure of how far it is from optimal."""
    least, greatest = box.wishes(beta, f)
    free = least == greatest
    b = least[free].mean() if free.any() else (least.max() + greatest.min()) / 2
    violation = max(float(least.max() - greatest.min()), 0.0) / problem.unit
    return Solution(None, float(b), beta, engine, violation, violation <= tolerance, steps)


def exact_scores(kernel: Kernel, X: Matrix, beta: Floats, rows: np.ndarray | slice = slice(None)) -> Floats:
    """``(K beta)[rows]`` in float64."""
    support, origin = np.flatnonzero(beta), kernel.origin(X)
    return kernel.times(kernel.left(X[rows], origin), kernel.right(X[support], origin), beta[support])


def rescue(problem: Problem, cost: float, tolerance: float, attempt: Solution, cache_mb: float) -> Solution:
    """Solve again as a linear problem on a factor of K, if K's rank allows, and keep the better answer.

    SMO crawls at high cost when K is nearly singular, which is just when a small factor exists.
    """
    kernel, n = problem.kernel, len(problem.y)
    if attempt.converged or kernel is None or not kernel.convex:
        return attempt
    rank = int(min(_MAX_RESCUE_RANK, (_MAX_RESCUE_WORK / n) ** 0.5, cache_mb * 1e6 / 8 / n))
    accuracy = tolerance * problem.unit / (100 * float(problem.row_costs(cost).max()) * n**0.5)
    factor = _pivoted_cholesky(kernel, problem.X, rank, accuracy)
    if factor is None:
        return attempt
    (linear,) = newton.solve(
        replace(problem, X=factor, kernel=None), [cost], Options(min(tolerance / 100, 1e-7))
    )
    f = exact_scores(kernel, problem.X, linear.beta)
    steps = attempt.iterations + linear.iterations
    second = judge(problem, Box.of(problem, cost), linear.beta, f, tolerance, attempt.engine, steps)
    return second if not attempt.optimality < second.optimality else attempt


def _pivoted_cholesky(kernel: Kernel, X: Matrix, most: int, accuracy: float) -> Floats | None:
    """Z with ``Z Z' = K`` to within `accuracy` or rounding, or None if that needs over `most` columns."""
    if kernel.kind == "poly" and kernel.degree == 1:
        kernel = replace(kernel, offset=0.0)  # the dual weights sum to zero, so a constant has no effect
    origin = kernel.origin(X)
    left, right = kernel.left(X, origin), kernel.right(X, origin)
    residual = kernel.diagonal(X)
    noise = 4e-15 * residual
    factor = np.empty((min(most, len(residual)), len(residual)))
    for rank in range(len(factor) + 1):
        pivot = int(np.where(residual > noise, residual, 0).argmax())
        if residual[pivot] <= max(accuracy, noise[pivot]):
            return factor[:rank].T if rank else np.zeros((len(residual), 1))
        if rank < len(factor):
            column = kernel.block(right[pivot : pivot + 1], left)[0] - factor[:rank, pivot] @ factor[:rank]
            factor[rank] = column / np.sqrt(residual[pivot])
            residual -= factor[rank] ** 2
            residual[pivot] = 0
    return None
