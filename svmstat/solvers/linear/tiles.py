"""A matrix cut into runs of rows, which threads multiply side by side."""

from __future__ import annotations

from copy import copy
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats, Matrix, Sparse, as_array, is_sparse
from svmstat.solvers.linear.piecewise import Piecewise
from svmstat.threads import map_threads, slices

FEW_COLUMNS = 64
_TILE_CELLS = 400_000
_SMALL_PRODUCT = 800_000  # OpenBLAS multiplies smaller matrices without copying them first


class Sweep(NamedTuple):
    """A loss at one theta: its value, minus its gradient, each row's dual weight, and which rows are curved."""

    objective: float
    negative_gradient: Floats
    beta: Floats
    curved: Any


def over_rows(left: Floats, right: Floats | _SparseRun) -> Floats:
    """``left.T @ right``. numpy keeps the GIL for a result of up to 500 numbers, so a small one is made in parts."""
    if isinstance(right, _SparseRun):
        return as_array(right.transposed @ left)
    n, p = right.shape
    k = left.size // max(n, 1)
    parts = max(500 // (k * p or 1), n * k * p // _SMALL_PRODUCT if 1 < k <= FEW_COLUMNS else 0) + 1
    if n * k * p < 100_000 or parts == 1:
        return left.T @ right
    even = n - n % parts
    stack = left[:even].reshape(parts, -1, k).transpose(0, 2, 1) @ right[:even].reshape(parts, -1, p)
    return stack.sum(axis=0).reshape(*left.shape[1:], p) + left[even:].T @ right[even:]


class Tiles:
    """The matrix A = [X, 1]."""

    def __init__(self, X: Matrix) -> None:
        self.shape = n, p = X.shape
        self.cells = X.nnz if is_sparse(X) else X.size
        # Each sparse tile returns p sums, so there are few of them.
        count = min(self.cells // (_TILE_CELLS + 8 * p), 4) if is_sparse(X) else self.cells // _TILE_CELLS
        self.runs = slices(n, max(-(-n // max(count, 1)), 1 if is_sparse(X) else 4 * p)) or [slice(0, 0)]
        self.tiles = [(run, _SparseRun(X, run) if is_sparse(X) else X[run]) for run in self.runs]

    def times(self, theta: Floats) -> Floats:
        scores = np.empty(self.shape[0])
        w, b = theta[:-1], theta[-1]
        map_threads(lambda tile: np.add(tile[1] @ w, b, out=scores[tile[0]]), self.tiles, self.cells)
        return scores

    def sweep(self, loss: Piecewise, theta: Floats) -> Sweep:
        """Everything is done to a tile while it is in the cache, so X is read from memory once."""
        beta, curved = np.empty(self.shape[0]), np.empty(self.shape[0], dtype=bool)
        w, b = theta[:-1], theta[-1]

        def of_tile(tile: tuple[slice, Floats | _SparseRun]) -> Floats:
            run, X = tile
            own, scores, sums = loss.at(run), X @ w, np.empty(len(theta) + 1)
            scores += b
            residual = own.residual(scores)
            duals, curved[run] = own.dual_weights(residual, beta[run]), own.curved(residual)
            sums[:-2], sums[-2], sums[-1] = over_rows(duals, X), duals.sum(), own.value(residual, duals)
            return sums

        sums = reduce(np.add, map_threads(of_tile, self.tiles, self.cells))
        return Sweep(float(sums[-1]), sums[:-1], beta, curved)

    def gram_times(self, weights: Floats, theta: Floats) -> Floats:
        """``A' diag(weights) A theta``."""

        def of_tile(tile: tuple[slice, Floats | _SparseRun]) -> Floats:
            scores = tile[1] @ theta[:-1]
            scores += theta[-1]
            scores *= weights[tile[0]]
            return np.append(over_rows(scores, tile[1]), scores.sum())

        return reduce(np.add, map_threads(of_tile, self.tiles, self.cells))

    def gram_diagonal(self, weights: Floats) -> Floats:
        """The diagonal of ``A' diag(weights) A``."""

        def of_tile(tile: tuple[slice, Floats | _SparseRun]) -> Floats:
            run, X = tile
            if isinstance(X, _SparseRun):
                return X.squared() @ weights[run]
            return np.einsum("ij,ij,i->j", X, X, weights[run])

        return np.append(sum(map(of_tile, self.tiles)), weights.sum())


class _SparseRun:
    """Adjacent rows of a CSR matrix. SciPy would copy their values for a slice, and again for each transpose."""

    def __init__(self, X: Sparse, run: slice) -> None:
        from scipy import sparse

        self.shape = (run.stop - run.start, X.shape[1])
        self._rows, self.transposed = sparse.csr_array(self.shape), sparse.csc_array(self.shape[::-1])
        stored = slice(X.indptr[run.start], X.indptr[run.stop])
        starts = X.indptr[run.start : run.stop + 1] - stored.start
        for view in (self._rows, self.transposed):
            view.data, view.indices, view.indptr = X.data[stored], X.indices[stored], starts

    def squared(self) -> Any:
        """The transpose, with every value squared."""
        squares = copy(self.transposed)
        squares.data = squares.data**2
        return squares

    def __matmul__(self, w: Floats) -> Floats:
        return self._rows @ w
