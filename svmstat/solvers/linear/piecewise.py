"""The one family of convex functions that every linear loss and penalty is built from."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats


class Piecewise(NamedTuple):
    """Half the sum of ``curvature * weight * residual ** 2``, where a residual is a value's distance to an interval.

    This is the squared hinge or squared tube loss, or a ridge. With a `cap` it grows only linearly once a residual
    is that large, which smooths an absolute loss. A ridge is `always_curved`, even where its residual is zero.
    """

    low: Any
    high: Any
    curvature: Any
    weights: Floats | None = None
    cap: Any = None
    always_curved: bool = False

    def at(self, rows: slice) -> Piecewise:
        """The terms of some rows, where the curvature is the same for all."""
        weights = None if self.weights is None else self.weights[rows]
        cap = self.cap[rows] if isinstance(self.cap, np.ndarray) else self.cap
        return Piecewise(self.low[rows], self.high[rows], self.curvature, weights, cap)

    def residual(self, values: Floats) -> Floats:
        residual = np.maximum(values, self.low)
        np.minimum(residual, self.high, out=residual)
        residual -= values
        return residual

    def dual_weights(self, residual: Floats, out: Floats | None = None) -> Floats:
        """Minus the derivative by each value."""
        if self.cap is not None:
            residual = np.minimum(np.maximum(residual, -self.cap), self.cap)
        beta = np.multiply(residual, self.curvature, out=out)
        if self.weights is not None:
            beta *= self.weights
        return beta

    def value(self, residual: Floats, beta: Floats) -> float:
        if self.cap is not None:
            residual = 2 * residual - np.minimum(np.maximum(residual, -self.cap), self.cap)
        return 0.5 * dot(beta, residual)

    def curved(self, residual: Floats) -> Any:
        """Which terms are on their quadratic piece."""
        curved = self.always_curved or residual != 0
        return curved if self.cap is None else curved & (np.abs(residual) < self.cap)

    def second_derivative(self, residual: Floats) -> Any:
        second = self.curvature * self.curved(residual)
        return second if self.weights is None else second * self.weights


def dot(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second))
