"""Newton's method for piecewise quadratic objectives, with an exact line search."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats
from svmstat.solvers.linear.piecewise import Piecewise, dot
from svmstat.solvers.linear.rows import Rows

_MAX_STEPS = 500
_ROUNDING = 1e-15


OnStep = Callable[[float], None]


class Point(NamedTuple):
    """Where the method stopped. `remaining` is the size of `next_step` relative to the weights.

    `gap` bounds the objective's relative excess if every weight has a ridge penalty of 1.
    """

    theta: Floats
    beta: Floats
    remaining: float = 1.0
    steps: int = 0
    next_step: Floats | None = None
    gap: float = 1.0


class _State(NamedTuple):
    theta: Floats
    objective: float
    negative_gradient: Floats
    diagonal: Floats
    beta: Floats
    curved: Any


def _state(rows: Rows, loss: Piecewise, penalty: Piecewise, theta: Floats) -> _State:
    objective, negative_gradient, beta, curved = rows.sweep(loss, theta)
    residual = penalty.residual(theta)
    shrinkage = penalty.dual_weights(residual)
    diagonal = np.zeros(theta.shape) + penalty.second_derivative(residual)
    if not diagonal[..., -1].all() and not _bends_intercept(loss, curved):
        # Nothing holds a free intercept, so give it a long step for the line search to cut.
        diagonal[..., -1] += 1e-4 * loss.curvature
    objective += penalty.value(residual, shrinkage)
    return _State(theta, objective, negative_gradient + shrinkage, diagonal, beta, curved)


def _bends_intercept(loss: Piecewise, curved: Any) -> bool:
    return curved.any() if loss.weights is None else dot(loss.weights, curved) > 1e-8 * loss.weights.max()


def minimize(
    rows: Rows,
    loss: Piecewise,
    penalty: Piecewise,
    theta: Floats,
    tolerance: float,
    on_step: OnStep,
    damping: Any = 0.0,
) -> Point:
    """Minimize ``loss(A theta) + penalty(theta)``, starting from `theta`. `damping` adds to the Hessian."""
    state = _state(rows, loss, penalty, theta)
    remaining, stalls, steps, length, lowest = 1.0, 0, 0, 1.0, np.inf
    while True:
        theta, objective, descent = state.theta, state.objective, state.negative_gradient
        error = min(0.1, max(remaining**0.5, tolerance / remaining / 2))
        step = rows.solve(state.curved, loss.curvature, state.diagonal + damping, descent, error)
        gain, size = dot(descent, step), float(np.abs(step).max())
        # The step beside the largest weight, and beside the objective, which also sees columns of large values.
        by_weights = size and size / max(float(np.abs(theta).max()), size)
        by_objective = min(abs(gain) / (2 * objective), 1.0) ** 0.5 if objective > 0 else 0.0
        # Where the optimum is at zero, the weights are rounding errors and give no measure.
        at_zero = by_objective <= 100 * _ROUNDING and by_weights > 1e-10
        previous, remaining = remaining, by_objective if at_zero else max(by_weights, by_objective)
        on_step(remaining)
        # A step that neither shrinks nor lowers the objective is made of rounding errors.
        stalls += (gain <= _ROUNDING * objective or objective >= lowest) and remaining > previous / 2
        lowest = min(lowest, objective)
        if not remaining > tolerance or stalls >= 3 or steps == _MAX_STEPS:
            gap = dot(descent, descent) / (2 * objective) if objective > 0 else 0.0
            return Point(theta, state.beta, remaining, steps, step, gap)
        steps += 1
        del state  # its row vectors are large
        if length == 1:  # the last full step was good, so this one probably is
            state = _state(rows, loss, penalty, theta + step)
            if _is_good(1.0, -dot(state.negative_gradient, step), state.objective, objective, gain):
                continue
            del state
        values, moves = [rows.times(theta), theta], [rows.times(step), step]
        length = line_search([loss, penalty], values, moves, objective, gain)
        state = _state(rows, loss, penalty, theta + length * step)


def _is_good(t: float, slope: float, reached: float, objective: float, gain: float) -> bool:
    """Whether a step of length t lowers the objective and nearly levels it. A full step gets more leeway."""
    lower = slope <= 0 or reached <= objective - 1e-4 * t * gain or gain <= 100 * _ROUNDING * objective
    return lower and abs(slope) <= (0.3 if t == 1 else 0.02) * gain


def line_search(
    terms: Sequence[Piecewise],
    values: list[Floats],
    moves: list[Floats],
    objective: float,
    gain: float,
    tilt: float = 0.0,
) -> float:
    """Find where the slope, which is piecewise linear and increasing, is zero. `tilt` is a constant part of it."""
    t, low, high, low_slope, high_slope = 1.0, 0.0, np.inf, -gain, np.inf
    for _ in range(60):
        reached, slope, second_derivative = t * tilt, tilt, 0.0
        for term, value, move in zip(terms, values, moves, strict=True):
            residual = term.residual(value + t * move)
            beta = term.dual_weights(residual)
            reached, slope = reached + term.value(residual, beta), slope - dot(beta, move)
            second_derivative += dot(term.second_derivative(residual) * move, move)
        if _is_good(t, slope, reached, objective, gain) or high - low <= 1e-12 * t:
            break
        if slope < 0:
            low, low_slope = t, slope
        else:
            high, high_slope = t, slope
        t = t - slope / second_derivative if second_derivative > 0 else np.nan
        if not low < t < high:
            share = min(max(low_slope / (low_slope - high_slope), 0.01), 0.9)
            t = 4 * low if high == np.inf else low + share * (high - low)
    return t
