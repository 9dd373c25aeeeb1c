"""The ``newton`` engine: every linear problem, solved exactly with numpy alone.

A squared loss needs one run of Newton's method. The hinge loss has corners, which the method of multipliers
handles: it rounds each corner, solves, and moves the rounded corner to where the answer says it belongs,
until the exact optimality conditions hold.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from svmstat.arrays import Floats, as_array, is_sparse, squared_norms
from svmstat.progress import progress
from svmstat.solvers.linear.descent import OnStep, Point, minimize
from svmstat.solvers.linear.gap import relative_gap
from svmstat.solvers.linear.l1 import minimize_l1
from svmstat.solvers.linear.piecewise import Piecewise
from svmstat.solvers.linear.rows import MAX_DIRECT_COLUMNS, SMALL_SPARSE_CELLS, DirectRows, Rows, rows_of
from svmstat.solvers.objective import SquaredHinge
from svmstat.solvers.problem import Options, Problem, Solution
from svmstat.threads import WORTH_THREADS, one_blas_thread

PROMISED = 1e-7
_AIM, _CHEAP_CELLS = 1e-9, 100_000  # where one more step costs nothing, go further than promised
_MAX_ROUNDS = 60
_COST_STEP = 30
_DAMPING = 1e-9
_SAMPLE_RUN = 64  # adjacent rows share cache lines, so a sample of runs is cheap to gather


def unsupported(problem: Problem) -> str | None:
    return None if problem.kernel is None else "it fits linear models only"


def solve(
    problem: Problem,
    costs: Sequence[float],
    options: Options,
    start: Callable[[float, Floats | None], Floats] | None = None,
) -> Iterator[Solution]:
    """Solve for each cost, starting from the last answer, or from what `start` makes of it."""
    problem, basis, (n, p) = dense_if_small(problem), None, problem.X.shape
    if p > 1.5 * n and n <= MAX_DIRECT_COLUMNS and not problem.l1 and not is_sparse(problem.X):
        basis, triangle = np.linalg.qr(problem.X.T)  # the weights lie in the span of the rows
        problem = replace(problem, X=triangle.T)
    rows, aim = rows_of(problem.X, problem.weights), aim_for(problem, options)
    point: Point | None = None
    answer: Floats | None = None
    with progress("Fitting", unit="Newton steps") as bar:

        def on_step(remaining: float) -> None:
            bar.advance(status=f"distance {remaining:.0e}")

        for cost in costs:
            if start is not None or point is None:
                theta = _first_guess(problem, cost) if start is None else start(cost, answer)
                if basis is not None and start is not None:
                    theta = np.append(theta[:-1] @ basis, theta[-1])
                point = Point(theta, np.zeros(n))
            # Idle BLAS threads spin, and would take the cores from ours.
            with one_blas_thread() if n * p >= WORTH_THREADS else nullcontext():
                point = _verified(problem, rows, cost, point, aim, on_step)
            w, b = point.theta[:-1] if basis is None else basis @ point.theta[:-1], float(point.theta[-1])
            answer = np.append(w, b)
            converged = point.remaining <= max(PROMISED, aim)
            yield Solution(w, b, point.beta, "newton", point.remaining, converged, point.steps)


def dense_if_small(problem: Problem) -> Problem:
    n, p = problem.X.shape
    is_small = is_sparse(problem.X) and n * p <= SMALL_SPARSE_CELLS
    return replace(problem, X=as_array(problem.X)) if is_small else problem


def aim_for(problem: Problem, options: Options) -> float:
    n, p = problem.X.shape
    return options.tolerance or (PROMISED / 2 if n * p > _CHEAP_CELLS else _AIM)


def _verified(problem: Problem, rows: Rows, cost: float, start: Point, aim: float, on_step: OnStep) -> Point:
    """The answer, with a `remaining` no less than its duality gap. If only the gap is wide, it aims finer."""
    point, steps, enough = start, 0, max(PROMISED, aim)
    for goal in (aim, aim / 1000):
        if problem.loss.squared:
            loss = Piecewise(*problem.interval, 2.0 * cost, problem.weights)
            point = minimize_squared(problem, rows, loss, point.theta, goal, on_step)
            gap = 1.0 if problem.free_intercept else point.gap
            if gap > enough:
                point = point._replace(beta=next_duals(rows, loss, point))
                gap = relative_gap(problem, cost, point.theta, point.beta, enough)
        else:
            point = minimize_hinge(problem, rows, cost, point, goal, on_step)
            gap = relative_gap(problem, cost, point.theta, point.beta, enough)
        steps += point.steps
        if gap <= enough or point.remaining > enough:
            break
    return point._replace(remaining=max(point.remaining, gap), steps=steps)


def next_duals(rows: Rows, loss: Piecewise, point: Point) -> Floats:
    """The dual weights after the next step. Too small to change the weights, it still matters to those."""
    if point.next_step is None:
        return point.beta
    beta = point.beta - loss.second_derivative(point.beta) * rows.times(point.next_step)
    return np.where(beta * point.beta > 0, beta, 0.0)


def resume(problem: Problem, cost: float, attempt: Solution, aim: float) -> Floats:
    """The dual weights of a hinge problem, starting from a dual method's unfinished attempt."""
    rows = rows_of(problem.X, problem.weights)
    near = attempt.optimality < 100
    theta = np.append(as_array(attempt.beta @ problem.X), attempt.b) if near else _first_guess(problem, cost)
    start = Point(theta, attempt.beta * near)
    with progress("Finishing", unit="Newton steps") as bar:
        return minimize_hinge(problem, rows, cost, start, aim, lambda _: bar.advance()).beta


def ridge(problem: Problem) -> Piecewise:
    curvature = np.ones(problem.X.shape[-1] + 1)
    curvature[-1] = not problem.free_intercept
    return Piecewise(0.0, 0.0, curvature, always_curved=True)


def _first_guess(problem: Problem, cost: float) -> Floats:
    """A rough answer to an easier problem, which leaves few rows on the wrong piece of their loss."""
    n, p = problem.X.shape
    size = max(n // 24, 12 * p, 1000)
    easier = replace(problem, loss=SquaredHinge())
    if problem.l1:
        return np.zeros(p + 1)
    if size <= n // 4 and not is_sparse(problem.X):
        starts = np.linspace(0, n - _SAMPLE_RUN, size // _SAMPLE_RUN).astype(np.intp)
        easier = easier.take((starts[:, None] + np.arange(_SAMPLE_RUN)).ravel())
        cost *= n / len(easier.y)
    elif n < 5 * p and cost * squared_norms(problem.X[:100]).mean() > _COST_STEP:
        cost /= _COST_STEP  # wide data are nearly separable, and then a high cost needs many short steps
    else:
        return np.zeros(p + 1)
    (rough,) = solve(easier, [cost], Options(tolerance=1e-2))
    return rough.theta


def minimize_squared(
    problem: Problem, rows: Rows, loss: Piecewise, theta: Floats, aim: float, on_step: OnStep
) -> Point:
    if problem.l1:
        return minimize_l1(problem.X, loss, ridge(problem).curvature, theta, aim, on_step)
    return minimize(rows, loss, ridge(problem), theta, aim, on_step)


def minimize_hinge(
    problem: Problem,
    rows: Rows,
    cost: float,
    start: Point,
    aim: float,
    on_step: OnStep,
    reach: Any = 1.0,
    sizes: Any = 0.0,
) -> Point:
    """`share` is each row's dual weight as a share of its cost, and `width` that of the rounded corner.

    A row's `reach` is the size of its scores beside an ordinary row's. Its corner is wider by the square of
    that, and `rows` must weigh it less by as much. Where a column holds huge values, their `sizes` damp its
    steps: off their corners those rows have no curvature to do so.
    """
    weights = problem.weights if np.isscalar(reach) else problem.row_costs(1.0) / reach**2
    (low, high), damping = problem.interval, _DAMPING * cost / problem.unit * sizes**2
    point, share, steps = start, start.beta / problem.row_costs(cost), 0
    width = problem.unit * (0.2 if start.theta.any() else 1.0)
    # Conjugate gradients, unlike exact solves, pay for every digit and for every narrowing of the corner.
    violation, exact = np.inf, isinstance(rows, DirectRows)
    for _ in range(_MAX_ROUNDS):
        widths = width * reach**2
        loss = Piecewise(low + widths * share, high + widths * share, cost / width, weights, widths)
        wanted = 1e-3 * aim if exact and violation < 1e-3 else 0.05 * violation
        inner = min(wanted, 1e-3 * width / problem.unit)
        point = minimize(rows, loss, ridge(problem), point.theta, inner, on_step, damping)
        steps += point.steps
        scores = rows.times(point.theta)
        previous, share = share, np.clip(loss.residual(scores) / widths, -1, 1)
        before, violation = violation, width * float((reach * np.abs(share - previous)).max()) / problem.unit
        # At a tiny cost the scores hardly vary, and the weights are right only once errors are small beside that.
        variation = min(float(np.ptp(scores)) / problem.unit, 1.0)
        if violation <= aim * variation + 1e-14 and inner < aim:
            break
        if violation > before / (20 if exact else 3) or (exact and violation > 1e-4):
            width = max(width / 4, 1e-10 * problem.unit)
    if point.next_step is not None:  # too small to change theta, it still matters to the dual weights
        share = np.where(loss.curved(share * loss.cap), share - rows.times(point.next_step) / loss.cap, share)
    share = np.clip(share, np.where(np.isfinite(high), -1, 0), np.where(np.isfinite(low), 1, 0))
    # A weight within rounding of a bound is at it; left free, it would seem to pin the intercept.
    at_bound = reach * np.abs(share - share.round()) <= 1e-10 * np.abs(share).max()
    share = np.where(at_bound, share.round(), share)
    theta, beta = point.theta.copy(), share * problem.row_costs(cost)
    if problem.free_intercept and np.isscalar(reach):
        theta[-1] += central_shift(problem, scores)
    return Point(theta, beta, max(violation, point.remaining), steps)


def central_shift(problem: Problem, scores: Floats) -> float:
    """Where a range of free intercepts is optimal, the move to its middle, as libsvm and kernlab choose."""
    corners = np.concatenate(problem.interval) - np.tile(scores, 2)
    weights = np.tile(problem.row_costs(1.0), 2)
    # Moving the intercept up past a corner raises the slope of the summed loss by that row's weight.
    slope = -weights[: len(scores)][np.isfinite(problem.interval[0])].sum()
    order = np.flatnonzero(np.isfinite(corners))
    order = order[np.argsort(corners[order])]
    slopes = slope + np.cumsum(weights[order])
    flat = np.flatnonzero(np.abs(slopes[:-1]) <= 1e-12 * weights.sum())
    return float(corners[order[flat[0]]] + corners[order[flat[-1] + 1]]) / 2 if len(flat) else 0.0
