"""Newton's method for piecewise quadratic objectives, with an exact line search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats
from svmstat.solvers.piecewise import Piecewise, dot
from svmstat.solvers.rows import Rows

_MAX_STEPS = 500
_ROUNDING = 1e-15


class Point(NamedTuple):
    """Where the method stopped. `remaining` is the next step's size relative to the weights."""

    theta: Floats
    scores: Floats
    beta: Floats
    remaining: float
    steps: int
    next_step: Floats | None = None


class _State(NamedTuple):
    """The loss at the scores, then each penalty at theta."""

    values: list[Floats]
    stretches: list[Floats]
    forces: list[Floats]


def _state(terms: Sequence[Piecewise], values: list[Floats]) -> _State:
    stretches = [term.stretch(value) for term, value in zip(terms, values, strict=True)]
    return _State(
        values, stretches, [term.force(stretch) for term, stretch in zip(terms, stretches, strict=True)]
    )


def _energy(terms: Sequence[Piecewise], state: _State) -> float:
    return sum(map(Piecewise.energy, terms, state.stretches, state.forces))


def minimize(
    rows: Rows,
    loss: Piecewise,
    penalties: Sequence[Piecewise],
    theta: Floats,
    tolerance: float,
    on_step: Callable[[float], None],
    scores: Floats | None = None,
) -> Point:
    """Minimize ``loss(A theta) + sum(penalty(theta))``, starting from `theta` and its `scores`."""
    terms = [loss, *penalties]
    state = _state(terms, [rows.times(theta) if scores is None else scores] + [theta] * len(penalties))
    energy = _energy(terms, state)
    remaining, stalls, steps = 1.0, 0, 0
    while True:
        downhill = rows.transposed_times(state.forces[0]) + sum(state.forces[1:])
        diagonal = sum(map(Piecewise.curvature, penalties, state.stretches[1:])) + np.zeros_like(theta)
        curved = loss.curved(state.stretches[0])
        if not np.any(
            curved
        ):  # nothing bends a free intercept, so give it a long step for the line search to cut
            diagonal[..., -1] += 1e-4 * loss.stiffness
        accuracy = min(0.1, max(remaining**0.5, tolerance / remaining / 2))
        step = rows.solve(curved, loss.stiffness, diagonal, downhill, accuracy)
        gain = dot(downhill, step)
        size = float(np.abs(step).max())
        # The step beside the largest weight, and beside the objective, which also sees columns of large values.
        previous, remaining = remaining, size and size / max(float(np.abs(theta).max()), size)
        remaining = max(remaining, min(abs(gain) / (2 * energy), 1.0) ** 0.5 if energy > 0 else 0.0)
        on_step(remaining)
        # A step that neither shrinks nor lowers the objective is made of rounding errors.
        stalls += gain <= _ROUNDING * energy and remaining > previous / 2
        if gain <= _ROUNDING**2 * 1e4 * energy:
            remaining = min(remaining, tolerance)  # the optimum is at zero, so no relative size exists
        if not remaining > tolerance or stalls >= 3 or steps == _MAX_STEPS:
            return Point(theta, state.values[0], state.forces[0], remaining, steps, step)
        state, energy = _line_search(terms, state, [rows.times(step)] + [step] * len(penalties), energy, gain)
        theta = state.values[1]
        steps += 1


def _line_search(
    terms: Sequence[Piecewise], start: _State, moves: list[Floats], energy: float, gain: float
) -> tuple[_State, float]:
    """Take the full step if it is nearly the best; else find where the piecewise linear slope is zero."""
    t, low, high, low_slope, high_slope = 1.0, 0.0, np.inf, -gain, np.inf
    for _ in range(60):
        shifted = [
            value + (move if t == 1 else t * move) for value, move in zip(start.values, moves, strict=True)
        ]
        state = _state(terms, shifted)
        slope = -sum(map(dot, state.forces, moves))
        reached = _energy(terms, state)
        lower = slope <= 0 or reached <= energy - 1e-4 * t * gain or gain <= 100 * _ROUNDING * energy
        if (lower and abs(slope) <= (0.3 if t == 1 else 0.02) * gain) or high - low <= 1e-12 * t:
            break
        if slope < 0:
            low, low_slope = t, slope
        else:
            high, high_slope = t, slope
        curvature = sum(
            dot(term.curvature(stretch) * move, move)
            for term, stretch, move in zip(terms, state.stretches, moves, strict=True)
        )
        t = t - slope / curvature if curvature > 0 else np.nan
        if not low < t < high:
            share = 0.5 if high == np.inf else np.clip(low_slope / (low_slope - high_slope), 0.01, 0.9)
            t = 4 * low if high == np.inf else low + share * (high - low)
    return state, reached
