"""The ``newton`` engine: every linear problem, solved exactly with numpy alone.

Squared losses need one run of Newton's method. The hinge loss and the L1 penalty have corners, which the
method of multipliers handles: it rounds each corner, solves, and moves the rounded corner to where the
answer says it belongs, until the exact optimality conditions hold.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from svmstat.arrays import Floats, is_sparse
from svmstat.progress import progress
from svmstat.solvers.descent import Point, minimize
from svmstat.solvers.kernels import squared_norms
from svmstat.solvers.piecewise import Piecewise
from svmstat.solvers.problem import Options, Problem, Solution
from svmstat.solvers.rows import MAX_DIRECT_COLUMNS, DirectRows, Rows, rows_of
from svmstat.solvers.tiles import Tiles
from svmstat.threads import WORTH_THREADS, one_blas_thread

PROMISED = 1e-7
_AIM, _CHEAP_CELLS = 1e-9, 100_000  # where one more step costs nothing, go further than promised
_MAX_ROUNDS = 60
_COST_STEP = 30
_SMALL_SPARSE_CELLS = 2_000_000
_SAMPLE_RUN = 64  # adjacent rows share cache lines, so a sample of runs is cheap to gather

OnStep = Callable[[float], None]


def unsupported(problem: Problem) -> str | None:
    return None if problem.kernel is None else "it fits linear models only"


def solve(
    problem: Problem,
    costs: Sequence[float],
    options: Options,
    start: Callable[[float, Floats | None], Floats] | None = None,
) -> Iterator[Solution]:
    """Solve for each cost, starting from the last answer, or from what `start` makes of it."""
    n, p = problem.X.shape
    if is_sparse(problem.X) and n * p <= _SMALL_SPARSE_CELLS:
        problem = replace(problem, X=problem.X.toarray())
    basis = None
    if p > 1.5 * n and n <= MAX_DIRECT_COLUMNS and not problem.l1 and not is_sparse(problem.X):
        basis, triangle = np.linalg.qr(problem.X.T)  # the weights lie in the span of the rows
        problem = replace(problem, X=triangle.T)
    rows = rows_of(problem.X, problem.weights)
    aim = options.tolerance or (PROMISED / 2 if n * p > _CHEAP_CELLS else _AIM)
    method = _l1 if problem.l1 else _squared if problem.squared else _hinge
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
                point = method(problem, rows, cost, point, aim, on_step)
            w, b = point.theta[:-1] if basis is None else basis @ point.theta[:-1], float(point.theta[-1])
            answer = np.append(w, b)
            converged = point.remaining <= max(PROMISED, aim)
            yield Solution(w, b, point.beta, "newton", point.remaining, converged, point.steps)


def resume(problem: Problem, cost: float, attempt: Solution, aim: float) -> Floats:
    """The dual weights of a hinge problem, starting from a dual method's unfinished attempt."""
    rows = rows_of(problem.X, problem.weights)
    near = attempt.optimality < 100
    theta = np.append(attempt.beta @ problem.X, attempt.b) if near else _first_guess(problem, cost)
    start = Point(theta, attempt.beta * near)
    with progress("Finishing", unit="Newton steps") as bar:
        return _hinge(problem, rows, cost, start, aim, lambda _: bar.advance()).beta


def ridge(problem: Problem) -> Piecewise:
    stiffness = np.ones(problem.X.shape[-1] + 1)
    stiffness[-1] = not problem.free_intercept
    zero = 0.0  # one object for both ends tells Piecewise that the spring is curved even at rest
    return Piecewise(zero, zero, stiffness)


def squared_loss(problem: Problem, cost: float) -> Piecewise:
    return Piecewise(*problem.interval, 2.0 * cost, problem.weights)


def _first_guess(problem: Problem, cost: float) -> Floats:
    """A rough answer to an easier problem, which leaves few rows on the wrong piece of their loss."""
    n, p = problem.X.shape
    size = max(n // 24, 12 * p, 1000)
    easier = replace(problem, squared=True)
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


def _squared(problem: Problem, rows: Rows, cost: float, start: Point, aim: float, on_step: OnStep) -> Point:
    return minimize(rows, squared_loss(problem, cost), [ridge(problem)], start.theta, aim, on_step)


def _hinge(problem: Problem, rows: Rows, cost: float, start: Point, aim: float, on_step: OnStep) -> Point:
    """`share` is each row's dual weight as a share of its cost, and `width` that of the rounded corner."""
    low, high = problem.interval
    point, share, steps = start, start.beta / problem.row_costs(cost), 0
    width = problem.unit * (0.2 if start.theta.any() else 1.0)
    # Conjugate gradients, unlike exact solves, pay for every digit and for every narrowing of the corner.
    violation, exact = np.inf, isinstance(rows, DirectRows)
    for _ in range(_MAX_ROUNDS):
        loss = Piecewise(low + width * share, high + width * share, cost / width, problem.weights, width)
        inner = min(
            1e-3 * aim if exact and violation < 1e-3 else 0.05 * violation, 1e-3 * width / problem.unit
        )
        point = minimize(rows, loss, [ridge(problem)], point.theta, inner, on_step)
        steps += point.steps
        scores = rows.times(point.theta)
        previous, share = share, np.clip(loss.stretch(scores) / width, -1, 1)
        before, violation = violation, width * float(np.abs(share - previous).max()) / problem.unit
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
    share = np.where(np.abs(share - share.round()) <= 1e-10 * np.abs(share).max(), share.round(), share)
    theta, beta = point.theta.copy(), share * problem.row_costs(cost)
    if problem.free_intercept:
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


def _l1(problem: Problem, rows: Rows, cost: float, start: Point, aim: float, on_step: OnStep) -> Point:
    """`share` is each weight's subgradient. A weight inside its rounded corner is exactly zero."""
    loss, penalized = squared_loss(problem, cost), ridge(problem).stiffness
    weights = problem.row_costs(2 * cost)
    curvature = Tiles(problem.X).gram_diagonal(weights)
    curvature[curvature == 0] = 1
    point, steps, pull = start, 0, rows.sweep(loss, start.theta).downhill
    share = -np.where(start.theta == 0, np.clip(pull, -1, 1), np.sign(start.theta)) * penalized
    width, anchor, violation, inner = 1 / curvature, 1e-3 * curvature, np.inf, 1e-3
    for _ in range(_MAX_ROUNDS):
        centre = width * share
        corner = Piecewise(centre, centre, penalized / width, None, width)
        inner = max(min(1e-2 * violation / max(cost, 1.0), inner / 3), 1e-15)
        nearby = Piecewise(point.theta, point.theta, anchor)  # without it the Hessian could be singular
        point = minimize(rows, loss, [corner, nearby], point.theta, inner, on_step)
        steps += point.steps
        share = np.clip(corner.stretch(point.theta) / width, -1, 1) * penalized
        theta = np.where((np.abs(share) < 1) & (penalized > 0), 0.0, point.theta)
        _, pull, beta, _ = rows.sweep(loss, theta)
        excess = np.where(theta == 0, np.abs(pull) - penalized, np.abs(pull - np.sign(theta) * penalized))
        rounding = 1e-14 * np.sqrt(curvature * weights.sum())
        violation = max(float((excess - rounding).max()), 0.0)
        if violation <= aim:
            break
        width, anchor = np.maximum(width / 2, 1e-6 / curvature), np.maximum(anchor / 4, 1e-13 * curvature)
    return Point(theta, beta, violation, steps)
