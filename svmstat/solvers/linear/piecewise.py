"""The one family of convex functions that every linear loss and penalty is built from."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats


class Piecewise(NamedTuple):
    """A sum of springs, each pulling one value into the interval from `low` to `high`.

    A spring's force is ``stiffness * weight * stretch``, with the stretch held within `cap`. Without a
    cap this is the squared hinge or squared tube loss, or a ridge; with one it is a smoothed absolute loss.
    """

    low: Any
    high: Any
    stiffness: Any
    weights: Floats | None = None
    cap: Any = None

    def at(self, rows: slice) -> Piecewise:
        """The springs of some rows, where the stiffness is the same for all."""
        weights = None if self.weights is None else self.weights[rows]
        cap = self.cap[rows] if isinstance(self.cap, np.ndarray) else self.cap
        return Piecewise(self.low[rows], self.high[rows], self.stiffness, weights, cap)

    def stretch(self, values: Floats) -> Floats:
        stretch = np.maximum(values, self.low)
        np.minimum(stretch, self.high, out=stretch)
        stretch -= values
        return stretch

    def force(self, stretch: Floats, out: Floats | None = None) -> Floats:
        """Minus the gradient."""
        if self.cap is not None:
            stretch = np.minimum(np.maximum(stretch, -self.cap), self.cap)
        force = np.multiply(stretch, self.stiffness, out=out)
        if self.weights is not None:
            force *= self.weights
        return force

    def energy(self, stretch: Floats, force: Floats) -> float:
        if self.cap is not None:
            stretch = 2 * stretch - np.minimum(np.maximum(stretch, -self.cap), self.cap)
        return 0.5 * dot(force, stretch)

    def curved(self, stretch: Floats) -> Any:
        """Which springs are on their quadratic piece."""
        pulled = True if self.low is self.high else stretch != 0
        return pulled if self.cap is None else pulled & (np.abs(stretch) < self.cap)

    def curvature(self, stretch: Floats) -> Any:
        curvature = self.stiffness * self.curved(stretch)
        return curvature if self.weights is None else curvature * self.weights


def dot(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second))
