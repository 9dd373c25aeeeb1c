"""The optimality conditions of the kernel problem."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Matrix, as_array
from svmstat.solvers.kernel.columns import KernelColumns
from svmstat.solvers.kernel.functions import Kernel, Polynomial
from svmstat.solvers.problem import Problem, Solution

DEFAULT_TOLERANCE = 1e-4
LINEAR = Polynomial(1.0)


def unsupported(problem: Problem) -> str | None:
    """Why the problem is not of this form, if it is not."""
    if not problem.loss.bounded or problem.l1 or not problem.free_intercept:
        return 'it solves only loss="hinge" or "epsilon_insensitive" with intercept="free"'
    return None


class Box(NamedTuple):
    """For each row: the interval that its score should lie in, and the limits of its dual weight."""

    low: Floats
    high: Floats
    floor: Floats
    ceiling: Floats

    @classmethod
    def of(cls, problem: Problem, cost: float) -> Box:
        (low, high), costs = problem.interval, problem.row_costs(cost)
        floor = np.where(np.isfinite(high), -costs, 0.0)
        return cls(low, high, floor, np.where(np.isfinite(low), costs, 0.0))

    def at(self, rows: np.ndarray) -> Box:
        return Box(*(part[rows] for part in self))

    def intercept_bounds(self, beta: Floats, f: Floats | float) -> tuple[Floats, Floats]:
        """The least and the greatest intercept at which each row is optimal, given its score `f` without one."""
        least = np.where(beta < self.ceiling, np.where(beta >= 0, self.low, self.high) - f, -np.inf)
        greatest = np.where(beta > self.floor, np.where(beta > 0, self.low, self.high) - f, np.inf)
        return least, greatest


def judge(
    problem: Problem, box: Box, beta: Floats, f: Floats, tolerance: float, engine: str, steps: int
) -> Solution:
    """The solution with libsvm's choice of intercept, and libsvm's measure of how far it is from optimal."""
    least, greatest = box.intercept_bounds(beta, f)
    free = least == greatest
    b = least[free].mean() if free.any() else (least.max() + greatest.min()) / 2
    violation = max(float(least.max() - greatest.min()), 0.0) / problem.unit
    # The dual weights must also sum to zero.
    violation = max(violation, abs(float(beta.sum())) / (float(np.abs(beta).sum()) or 1.0))
    return Solution(None, float(b), beta, engine, violation, violation <= tolerance, steps)


def with_weights(problem: Problem, solution: Solution) -> Solution:
    """A linear problem is solved as one with the `LINEAR` kernel, and its dual weights then give its weights."""
    return solution if problem.kernel else replace(solution, w=as_array(solution.beta @ problem.X))


def exact_scores(kernel: Kernel, X: Matrix, beta: Floats, rows: np.ndarray | slice = slice(None)) -> Floats:
    """``(K beta)[rows]`` in float64."""
    support = np.flatnonzero(beta)
    return KernelColumns(kernel, X[support]).times(X[rows], beta[support])
