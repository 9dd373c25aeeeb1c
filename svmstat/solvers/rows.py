"""The data matrix as Newton's method sees it: scores, gradients and Newton steps."""

from __future__ import annotations

from functools import reduce
from typing import Any, Protocol

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, is_sparse, take_rows
from svmstat.solvers.piecewise import dot
from svmstat.threads import slices, spread

MAX_DIRECT_COLUMNS = 2000
_TILE_CELLS = 1 << 18
_MAX_CG_STEPS = 1000
_DAMPING = 1e-14  # keeps the Hessian invertible where rounding has swallowed the penalty


class Rows(Protocol):
    """The matrix A = [X, 1]."""

    def times(self, theta: Floats) -> Floats: ...

    def transposed_times(self, beta: Floats) -> Floats: ...

    def solve(
        self, curved: Any, stiffness: float, diagonal: Floats, target: Floats, accuracy: float
    ) -> Floats:
        """Solve ``(diagonal + stiffness * A' W A) d = target``, where W weights the `curved` rows."""


def solve_scaled(hessian: Floats, target: Floats) -> Floats:
    """Solve one symmetric system, or a stack of them, whatever the scales of the columns."""
    scale = np.sqrt(np.einsum("...ii->...i", hessian))
    scale[scale == 0] = 1
    scaled = hessian / scale[..., None] / scale[..., None, :]
    np.einsum("...ii->...i", scaled)[...] = 1 + _DAMPING * target.shape[-1]
    return np.linalg.solve(scaled, (target / scale)[..., None])[..., 0] / scale


class _Tiles:
    """A matrix cut into runs of rows, which threads multiply side by side."""

    def __init__(self, X: Matrix) -> None:
        self.shape = n, p = X.shape
        self.cells = X.nnz if is_sparse(X) else X.size
        # Each sparse tile returns p sums, so there are few of them.
        count = min(self.cells // (_TILE_CELLS + 8 * p), 4) if is_sparse(X) else self.cells // _TILE_CELLS
        self.runs = slices(n, max(-(-n // max(count, 1)), 1 if is_sparse(X) else 4 * p))
        self.tiles = [(run, _row_run(X, run)) for run in self.runs]

    def times(self, theta: Floats) -> Floats:
        scores = np.empty(self.shape[0])
        w, b = theta[:-1], theta[-1]
        spread(lambda tile: np.add(tile[1] @ w, b, out=scores[tile[0]]), self.tiles, self.cells)
        return scores

    def transposed_times(self, beta: Floats) -> Floats:
        result = np.empty(self.shape[1] + 1)
        result[:-1] = sum(spread(lambda tile: beta[tile[0]] @ tile[1], self.tiles, self.cells))
        result[-1] = beta.sum()
        return result


def _row_run(X: Matrix, run: slice) -> Matrix:
    if not is_sparse(X):
        return X[run]
    start, stop = X.indptr[run.start], X.indptr[run.stop]
    view = type(X)((run.stop - run.start, X.shape[1]))  # filled in afterwards, since SciPy would copy a slice
    view.data, view.indices = X.data[start:stop], X.indices[start:stop]
    view.indptr = X.indptr[run.start : run.stop + 1] - start
    return view


class DirectRows(_Tiles):
    """Solves exactly from the Gram matrix of the curved rows, which is updated only for rows that change."""

    def __init__(self, X: Floats, weights: Floats | None) -> None:
        super().__init__(X)
        self._X = X
        self._roots = None if weights is None else np.sqrt(weights)
        self._curved = np.zeros(len(X), dtype=bool)
        self._gram = np.zeros((X.shape[1] + 1,) * 2)
        self._churn = 0

    def solve(
        self, curved: Any, stiffness: float, diagonal: Floats, target: Floats, accuracy: float
    ) -> Floats:
        curved = np.broadcast_to(curved, self._curved.shape) if curved is True else curved
        changed = np.flatnonzero(curved != self._curved)
        self._churn += len(changed)
        if self._churn >= np.count_nonzero(curved):  # as cheap as updating, and it clears the rounding errors
            self._gram, self._churn = self._gram_of(np.flatnonzero(curved)), 0
        elif len(changed):
            entering = curved[changed]
            self._gram += self._gram_of(changed[entering]) - self._gram_of(changed[~entering])
        self._curved = curved
        hessian = stiffness * self._gram
        own = np.einsum("ii->i", hessian)
        own[:] = np.maximum(own, 0) + diagonal
        return solve_scaled(hessian, target)

    def _gram_of(self, rows: Integers) -> Floats:
        p = self.shape[1]

        def of_group(group: slice) -> Floats:
            gram = np.zeros((p + 1, p + 1))
            own = rows[group]
            for run in slices(len(own), max(_TILE_CELLS // 4 // p, 1024)):
                tile = take_rows(self._X, own[run])
                roots = np.ones(len(tile)) if self._roots is None else self._roots[own[run]]
                if self._roots is not None:
                    tile *= roots[:, None]
                gram[:p, :p] += tile.T @ tile
                gram[p, :p] += roots @ tile
                gram[p, p] += roots @ roots
            gram[:p, p] = gram[p, :p]
            return gram

        groups = slices(len(rows), max(-(-len(rows) // 8), _TILE_CELLS // p, 2 * p)) or [slice(0, 0)]
        return reduce(np.add, spread(of_group, groups, len(rows) * p * 4))


class IterativeRows(_Tiles):
    """Solves by preconditioned conjugate gradients, for sparse data or very many columns."""

    def __init__(self, X: Matrix, weights: Floats | None) -> None:
        super().__init__(X)
        self._X, self._weights = X, weights

    def solve(
        self, curved: Any, stiffness: float, diagonal: Floats, target: Floats, accuracy: float
    ) -> Floats:
        rows = np.flatnonzero(np.broadcast_to(curved, self.shape[:1]))
        weights = np.full(len(rows), stiffness) if self._weights is None else stiffness * self._weights[rows]
        X = self._X if len(rows) == self.shape[0] else take_rows(self._X, rows)
        part = _Tiles(X)
        squares = weights @ X.power(2) if is_sparse(X) else np.einsum("ij,ij,i->j", X, X, weights)
        # LIBLINEAR's blend: the full diagonal alone often preconditions worse than none.
        preconditioner = diagonal + 0.01 * np.append(squares, weights.sum())
        preconditioner[preconditioner == 0] = 1
        step, residual = np.zeros_like(target), target.copy()
        direction = residual / preconditioner
        size = start = dot(residual, direction)
        for _ in range(_MAX_CG_STEPS):
            image = part.transposed_times(weights * part.times(direction)) + diagonal * direction
            curvature = dot(direction, image)
            if curvature <= 0:
                return step if step.any() else direction
            step += size / curvature * direction
            residual -= size / curvature * image
            scaled = residual / preconditioner
            size, previous = dot(residual, scaled), size
            if size <= accuracy**2 * start:
                break
            direction = scaled + size / previous * direction
        return step


def rows_of(X: Matrix, weights: Floats | None) -> Rows:
    direct = not is_sparse(X) and X.shape[1] <= MAX_DIRECT_COLUMNS
    return DirectRows(X, weights) if direct else IterativeRows(X, weights)
