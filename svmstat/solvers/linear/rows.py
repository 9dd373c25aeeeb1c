"""The data matrix as Newton's method sees it: scores, gradients and Newton steps."""

from collections.abc import Callable
from functools import reduce
from typing import Any, Protocol

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, is_sparse, stored, take_rows
from svmstat.solvers.linear.piecewise import Piecewise, dot
from svmstat.solvers.linear.tiles import FEW_COLUMNS, Sweep, Tiles, over_rows
from svmstat.threads import map_threads, slices

MAX_DIRECT_COLUMNS = 2000
SMALL_SPARSE_CELLS = 2_000_000
_GRAM_TILE_CELLS = 1 << 17
_WORTH_COPYING = 0.7  # with a larger share of curved rows, a copy of them costs more than it saves
_MAX_CG_STEPS = 1000
_DAMPING = 1e-14  # keeps the Hessian invertible where rounding has swallowed the penalty
_TOLERABLE_BLUR = 1e-4  # the damping's share of the curvature along a step
_CHEAP_FACTOR = 2e7  # rows times columns squared


class Rows(Protocol):
    """The matrix A = [X, 1]."""

    def times(self, theta: Floats) -> Floats: ...

    def sweep(self, loss: Piecewise, theta: Floats) -> Sweep: ...

    def solve(self, curved: Any, curvature: float, diagonal: Floats, target: Floats, error: float) -> Floats:
        """Solve ``(diagonal + curvature * A' W A) d = target``, where W weights the `curved` rows.

        An infinite `diagonal` holds its weight still. An iterative answer may have this relative `error`.
        """


def solve_scaled(hessian: Floats, target: Floats) -> Floats:
    """Solve one symmetric system, or a stack of them, whatever the scales of the columns."""
    scale = np.sqrt(np.einsum("...ii->...i", hessian))
    scale[scale == 0] = 1
    scaled = hessian / scale[..., None] / scale[..., None, :]
    np.einsum("...ii->...i", scaled)[...] = 1 + _DAMPING * target.shape[-1]
    return np.linalg.solve(scaled, (target / scale)[..., None])[..., 0] / scale


class DirectRows(Tiles):
    """Solves exactly from the Gram matrix of the curved rows, which is updated only for rows that change."""

    def __init__(self, X: Floats, weights: Floats | None) -> None:
        super().__init__(X)
        self._X, self._weights = X, weights
        self._curved = np.zeros(len(X), dtype=bool)
        self._gram = np.zeros((X.shape[1] + 1,) * 2)
        self._largest, self._churn = np.zeros(len(self._gram)), 0

    def solve(self, curved: Any, curvature: float, diagonal: Floats, target: Floats, error: float) -> Floats:
        changed = np.flatnonzero(curved != self._curved)
        self._churn += len(changed)
        afresh = self._churn >= int(np.count_nonzero(curved))  # as cheap as updating
        if len(changed) and not afresh:
            entering = curved[changed]
            self._gram += self._gram_of(changed[entering]) - self._gram_of(changed[~entering])
            # Where large rows have left, their rounding errors can outweigh what remains.
            sizes = self._gram.diagonal()
            self._largest = np.maximum(self._largest, sizes)
            afresh = bool((sizes < 1e-4 * self._largest).any())
        if afresh:
            self._gram, self._churn = self._gram_of_all(curved), 0
            self._largest = self._gram.diagonal().copy()
        self._curved = curved
        free, step = np.isfinite(diagonal), np.zeros(len(target))
        hessian = curvature * (self._gram if free.all() else self._gram[np.ix_(free, free)])
        own = np.einsum("ii->i", hessian)
        own[:] = np.maximum(own, 0) + diagonal[free]
        step[free] = solve_scaled(hessian, target[free])
        blurred = _DAMPING * len(own) * dot(own, step[free] ** 2) > _TOLERABLE_BLUR * dot(step, target)
        if blurred and np.count_nonzero(curved) <= max(2 * len(own), _CHEAP_FACTOR / len(own) ** 2):
            step[free] = self._solve_by_rows(np.flatnonzero(curved), curvature, diagonal, target)
        return step

    def _solve_by_rows(self, rows: Integers, curvature: float, diagonal: Floats, target: Floats) -> Floats:
        """The free weights' step from a QR factor, which keeps twice the digits of the Gram matrix."""
        free = np.isfinite(diagonal)
        A = np.column_stack([stored(take_rows(self._X, rows)), np.ones(len(rows))])[:, free]
        A *= np.sqrt(curvature * (1.0 if self._weights is None else self._weights[rows, None]))
        scale = np.sqrt(np.einsum("ij,ij->j", A, A) + diagonal[free])
        scale[scale == 0] = 1
        ridge = np.diag(np.maximum(np.sqrt(diagonal[free]) / scale, _DAMPING))
        inverse = np.linalg.inv(np.linalg.qr(np.vstack([A / scale, ridge]), mode="r"))
        return inverse @ (target[free] / scale @ inverse) / scale

    def _gram_of_all(self, curved: Any) -> Floats:
        if self.shape[1] > FEW_COLUMNS:
            return self._gram_of(np.flatnonzero(curved))

        def weighted(run: slice) -> tuple[Floats, Floats, Floats]:
            # In narrow data, multiplying rows by zero is quicker than gathering the others.
            tile, weights = self._X[run], curved[run] * (1.0 if self._weights is None else self._weights[run])
            return tile * weights[:, None], tile, weights

        return self._summed(weighted, self.shape[0])

    def _gram_of(self, rows: Integers) -> Floats:
        def gathered(run: slice) -> tuple[Floats, Floats, Floats]:
            tile = stored(take_rows(self._X, rows[run]))
            weights = np.ones(len(tile)) if self._weights is None else self._weights[rows[run]]
            return tile if self._weights is None else tile * weights[:, None], tile, weights

        return self._summed(gathered, len(rows))

    def _summed(self, part: Callable[[slice], tuple[Floats, Floats, Floats]], count: int) -> Floats:
        """The Gram matrix of `count` rows, from each run's weighted rows, plain rows and weights."""
        p = self.shape[1]
        height = max(_GRAM_TILE_CELLS // p, 1024)

        def of_group(group: slice) -> Floats:
            gram = np.zeros((p + 1, p + 1))
            for start in range(group.start, group.stop, height):
                weighted, tile, weights = part(slice(start, min(start + height, group.stop)))
                gram[:p, :p] += over_rows(weighted, tile)
                gram[p, :p] += over_rows(weights, tile)
                gram[p, p] += weights.sum()
            gram[:p, p] = gram[p, :p]
            return gram

        groups = slices(count, max(-(-count // 8), height if p <= FEW_COLUMNS else p)) or [slice(0, 0)]
        return reduce(np.add, map_threads(of_group, groups, count * p * max(p // 16, 1)))


class IterativeRows(Tiles):
    """Solves by preconditioned conjugate gradients, for sparse data or very many columns."""

    def __init__(self, X: Matrix, weights: Floats | None) -> None:
        super().__init__(X)
        self._X, self._weights = X, weights

    def solve(self, curved: Any, curvature: float, diagonal: Floats, target: Floats, error: float) -> Floats:
        part: Tiles = self
        weights = curved * (curvature if self._weights is None else curvature * self._weights)
        if len(rows := np.flatnonzero(curved)) < _WORTH_COPYING * len(curved):
            part, weights = Tiles(take_rows(self._X, rows)), weights[rows]
        # Part of the diagonal: all of it suits tall data, and none of it suits wide data at a high cost.
        preconditioner = diagonal + 0.1 * part.gram_diagonal(weights)
        preconditioner[preconditioner == 0] = 1
        # The preconditioner already holds still the weights whose diagonal is infinite.
        diagonal = np.where(np.isfinite(diagonal), diagonal, 0.0)
        step, residual = np.zeros_like(target), target.copy()
        direction = residual / preconditioner
        size = start = dot(residual, direction)
        for _ in range(_MAX_CG_STEPS):
            image = part.gram_times(weights, direction) + diagonal * direction
            along = dot(direction, image)
            if along <= 0:
                return step if step.any() else direction
            step += size / along * direction
            residual -= size / along * image
            scaled = residual / preconditioner
            size, previous = dot(residual, scaled), size
            if size <= error**2 * start:
                break
            direction = scaled + size / previous * direction
        return step


def rows_of(X: Matrix, weights: Floats | None) -> Rows:
    if is_sparse(X) or X.shape[1] > MAX_DIRECT_COLUMNS:
        return IterativeRows(X, weights)
    return DirectRows(X, weights)
