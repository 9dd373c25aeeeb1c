"""Solve a linear problem in which far rows stand in the way.

Each far row is a constraint. Its loss gets only as much curvature as float64 can follow, and the method of
multipliers shifts that loss until the row's dual weight is the true one. Far rows that want opposite things of a
column keep their own loss: they shrink its weight until it acts on them alone, which is only badly scaled.
"""

import numpy as np

from svmstat.arrays import Floats
from svmstat.progress import progress
from svmstat.solvers.far_rows import FarRows, step_clear
from svmstat.solvers.linear import newton
from svmstat.solvers.linear.descent import Point
from svmstat.solvers.linear.gap import relative_gap
from svmstat.solvers.linear.piecewise import Piecewise
from svmstat.solvers.linear.rows import rows_of
from svmstat.solvers.problem import Options, Problem, Solution

_STIFFER_THAN_ALL_ROWS = 1000
_MAX_ROUNDS, _MAX_GUESSES = 8, 5


def solve(problem: Problem, cost: float, far: FarRows, start: Floats, options: Options) -> Solution:
    problem = newton.dense_if_small(problem)
    aim = min(newton.aim_for(problem, options), 1e-9)
    enough = max(newton.PROMISED, options.tolerance or 0)
    every = np.ones(len(far.rows), dtype=bool)
    # Which rows are opposed depends on the other weights, so a guess that fails is followed by others.
    guesses = [~step_clear(problem, far, start, every)[1], ~every, every]
    tried: set[bytes] = set()
    attempts: list[Point] = []
    steps = 0
    with progress("Fitting around far rows", unit="Newton steps") as bar, np.errstate(all="ignore"):
        while guesses and len(tried) < _MAX_GUESSES:
            if (constrained := guesses.pop(0)).tobytes() in tried:
                continue
            tried.add(constrained.tobytes())
            point = _with_constraints(problem, cost, far, constrained, start, aim, lambda _: bar.advance())
            cleared, opposed = step_clear(problem, far, point.theta, constrained, point.beta[far.rows])
            steps += point.steps
            for theta in (cleared, point.theta):
                gap = relative_gap(problem, cost, theta, point.beta, enough, far)
                attempts.append(point._replace(theta=theta, remaining=max(gap, point.remaining)))
            best = min(attempts, key=lambda one: one.remaining)
            if best.remaining <= enough:
                break
            guesses.insert(0, constrained & ~opposed)
    w, b = best.theta[:-1], float(best.theta[-1])
    return Solution(w, b, best.beta, "newton", best.remaining, best.remaining <= enough, steps)


def _with_constraints(
    problem: Problem,
    cost: float,
    far: FarRows,
    constrained: np.ndarray,
    start: Floats,
    aim: float,
    on_step: newton.OnStep,
) -> Point:
    n, theta = len(problem.y), start.copy()
    sizes = np.zeros(len(theta))  # of the far cells in each column whose rows keep their own loss
    sizes[far.columns] = np.abs(far.values * (far.ratios > 0))[~constrained].max(axis=0, initial=0)
    theta[sizes > 0] = 0
    reach = np.ones(n)
    ordinary = (_STIFFER_THAN_ALL_ROWS * n) ** 0.5 if problem.loss.squared else 10
    reach[far.rows[constrained]] = np.maximum(far.ratios[constrained].max(axis=1) / ordinary, 1)
    weights = problem.row_costs(1.0) / reach**2
    rows = rows_of(problem.X, weights)
    if not problem.loss.squared:
        first = Point(theta, np.zeros(n))
        return newton.minimize_hinge(problem, rows, cost, first, aim, on_step, reach, sizes)
    (low, high), shift, steps = problem.interval, np.zeros(n), 0
    for _ in range(_MAX_ROUNDS):
        loss = Piecewise(low + shift, high + shift, 2.0 * cost, weights)
        point = newton.minimize_squared(problem, rows, loss, theta, aim / 100, on_step)
        theta, steps = point.theta, steps + point.steps
        previous, shift = shift, loss.residual(rows.times(theta)) * (1 - 1 / reach**2)
        if (np.abs(shift - previous) / reach).max() <= aim * problem.unit:
            break
    return point._replace(beta=newton.next_duals(rows, loss, point), steps=steps)
