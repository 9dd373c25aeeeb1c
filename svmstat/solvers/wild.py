"""Keep wild values away from the engines, by solving a tamer problem and proving that its answer serves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from svmstat.arrays import Integers
from svmstat.solvers.far_rows import FAR, FarRows, find_far_rows, near_rows
from svmstat.solvers.kernel.duality import DEFAULT_TOLERANCE, Box, exact_scores, judge
from svmstat.solvers.kernel.functions import LARGEST_VALUE, Rbf
from svmstat.solvers.linear import constraints
from svmstat.solvers.problem import Options, Problem, Solution

Solve = Callable[[Problem, Sequence[float]], Iterator[Solution]]

_FAR_OUTCOME = 1000
_SOMEWHAT_FAR, _TOO_FAR_FOR_NEWTON = 100, 1e7


def solve(problem: Problem, costs: Sequence[float], options: Options, engine: Solve) -> Iterator[Solution]:
    """What `engine` would give with exact arithmetic."""
    if problem.epsilon is not None and not problem.loss.squared:
        middle, reach = np.median(problem.y), _FAR_OUTCOME * problem.unit + problem.epsilon
        if (np.abs(problem.y - middle) > reach).any():
            nearer = replace(problem, y=np.clip(problem.y, middle - reach, middle + reach))
            return _with_nearer_outcomes(problem, nearer, costs, options, engine)
    return _by_predictors(problem, costs, options, engine)


def _with_nearer_outcomes(
    problem: Problem, nearer: Problem, costs: Sequence[float], options: Options, engine: Solve
) -> Iterator[Solution]:
    """A row that is at its cost pulls alike from any distance."""
    sides = np.sign(problem.y - nearer.y)
    for cost, solution in zip(costs, _by_predictors(nearer, costs, options, engine), strict=True):
        at_cost = solution.beta * sides >= problem.row_costs(cost) * (1 - 1e-12)
        if not at_cost[sides != 0].all():
            solution = next(_by_predictors(problem, [cost], options, engine))
        yield solution


def _by_predictors(
    problem: Problem, costs: Sequence[float], options: Options, engine: Solve
) -> Iterator[Solution]:
    kernel = problem.kernel
    if isinstance(kernel, Rbf):
        closer = kernel.closer(problem.X, problem.largest)
        if closer is None:
            return engine(problem, costs)
        return _judged(problem, kernel, costs, options, engine(replace(problem, X=closer), costs))
    if kernel is not None and not kernel.convex:  # its answer is the one that libsvm's path reaches
        return engine(problem, costs)
    far = find_far_rows(problem.X, problem.largest)
    if far is not None and (kernel is not None or far.ratios.max() > _TOO_FAR_FOR_NEWTON):
        return _near_rows_first(problem, costs, options, engine, far)
    solutions = engine(problem, costs)
    if kernel is not None:
        return solutions
    return (_retried(problem, cost, one, options) for cost, one in zip(costs, solutions, strict=True))


def _judged(
    problem: Problem, kernel: Rbf, costs: Sequence[float], options: Options, solutions: Iterator[Solution]
) -> Iterator[Solution]:
    """The solutions, with their optimality measured on this problem's own rows."""
    for cost, one in zip(costs, solutions, strict=True):
        f = exact_scores(kernel, problem.X, one.beta)
        tolerance = options.tolerance or DEFAULT_TOLERANCE
        yield judge(problem, Box.of(problem, cost), one.beta, f, tolerance, one.engine, one.iterations)


def _retried(problem: Problem, cost: float, solution: Solution, options: Options) -> Solution:
    """A linear solution that fell short is tried again, if rows that are somewhat far may be the cause."""
    for ratio in (FAR, _SOMEWHAT_FAR):
        if not solution.converged and (far := find_far_rows(problem.X, problem.largest, ratio)) is not None:
            again = constraints.solve(problem, cost, far, solution.theta, options)
            solution = min(solution, again, key=lambda one: one.optimality)
    return solution


def _near_rows_first(
    problem: Problem, costs: Sequence[float], options: Options, engine: Solve, far: FarRows
) -> Iterator[Solution]:
    """If the far rows have no loss at the other rows' answer, that is the answer."""
    if (near := near_rows(far, problem.y)) is None:
        yield from (_with_far_rows(problem, cost, options, engine, far, None) for cost in costs)
        return
    for cost, solution in zip(
        costs, engine(replace(problem.take(near), size_bound=None), costs), strict=True
    ):
        solution = solution.among(near, len(problem.y))
        clear = _have_no_loss(problem, solution, far.rows)
        yield solution if clear else _with_far_rows(problem, cost, options, engine, far, solution)


def _have_no_loss(problem: Problem, solution: Solution, rows: Integers) -> bool:
    low, high = (bound[rows] for bound in problem.interval)
    with np.errstate(all="ignore"):
        if problem.kernel is None:
            scores = solution.linear_scores(problem.X[rows])
        else:
            scores = exact_scores(problem.kernel, problem.X, solution.beta, rows) + solution.b
    return bool(((low <= scores) & (scores <= high) & np.isfinite(scores)).all())


def _with_far_rows(
    problem: Problem, cost: float, options: Options, engine: Solve, far: FarRows, start: Solution | None
) -> Solution:
    n, p = problem.X.shape
    if problem.kernel is None:
        theta = np.zeros(p + 1) if start is None else start.theta
        return constraints.solve(problem, cost, far, theta, options)
    if problem.kernel.largest_value(problem.X) > LARGEST_VALUE:
        return Solution(None, 0.0, np.zeros(n), "none", np.inf, False, 0)
    return next(engine(problem, [cost]))
