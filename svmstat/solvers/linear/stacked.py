"""Many small resamples of one squared-loss problem, solved together as one block-diagonal problem."""

from typing import Any

import numpy as np

from svmstat.arrays import Floats
from svmstat.solvers.linear.descent import minimize
from svmstat.solvers.linear.newton import PROMISED, ridge
from svmstat.solvers.linear.piecewise import Piecewise
from svmstat.solvers.linear.rows import solve_scaled
from svmstat.solvers.linear.tiles import Sweep
from svmstat.solvers.problem import Problem
from svmstat.threads import slices

_BATCH_CELLS = 1 << 16  # resamples times rows; the scores of one batch stay in the cache


class _StackedRows:
    """Resample k sees ``[X, 1] @ maps[k]``, which is its own shifted and scaled copy of the data."""

    def __init__(self, A: Floats, products: Floats, weights: Floats, maps: Floats) -> None:
        self._A, self._products, self._weights, self._maps = A, products, weights, maps

    def times(self, theta: Floats) -> Floats:
        return np.einsum("kij,kj->ki", self._maps, theta) @ self._A.T

    def sweep(self, loss: Piecewise, theta: Floats) -> Sweep:
        residual = loss.residual(self.times(theta))
        beta = loss.dual_weights(residual)
        negative_gradient = np.einsum("kij,ki->kj", self._maps, beta @ self._A)
        return Sweep(loss.value(residual, beta), negative_gradient, beta, loss.curved(residual))

    def solve(self, curved: Any, curvature: float, diagonal: Floats, target: Floats, error: float) -> Floats:
        grams = ((self._weights * curved) @ self._products).reshape(self._maps.shape)
        hessians = curvature * (self._maps.transpose(0, 2, 1) @ grams @ self._maps)
        np.einsum("kii->ki", hessians)[...] += diagonal
        return solve_scaled(hessians, target)


def solve_stacked(
    problem: Problem, counts: Floats, center: Floats, scale: Floats, cost: float, start: Floats
) -> Floats:
    """Theta for each resample, on ``(X - center[k]) / scale[k]`` with its rows repeated ``counts[k]`` times.

    `start` is one theta, or one for each resample. A resample that does not converge is NaN.
    """
    (n, p), size = problem.X.shape, len(counts)
    origin = center.mean(axis=0)
    A = np.column_stack([problem.X - origin, np.ones(n)])
    products = (A[:, :, None] * A[:, None, :]).reshape(n, -1)
    maps = np.zeros((size, p + 1, p + 1))
    np.einsum("kii->ki", maps)[...] = np.column_stack([1 / scale, np.ones(size)])
    maps[:, p, :p] = (origin - center) / scale
    theta = np.array(np.broadcast_to(start, (size, p + 1)))
    for batch in slices(size, _BATCH_CELLS // n):
        weights = counts[batch] * problem.row_costs(1.0)
        rows = _StackedRows(A, products, weights, maps[batch])
        loss = Piecewise(*problem.interval, 2.0 * cost, weights)
        point = minimize(rows, loss, ridge(problem), theta[batch], PROMISED / 1000, lambda _: None)
        theta[batch] = point.theta if point.remaining <= PROMISED else np.nan
    return theta
