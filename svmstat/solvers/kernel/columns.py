"""Kernel values, evaluated in tiles so that no large kernel matrix is ever held."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, as_array, is_sparse, squared_distances
from svmstat.solvers.kernel.functions import NEGLIGIBLE_ARGUMENT, SAFE_NORM, Kernel, Rbf
from svmstat.threads import map_threads, slices

TILE_ROWS, TILE_COLUMNS = 128, 512  # 512 KB of float64, which stays in the second-level cache


@dataclass(frozen=True, eq=False)
class KernelColumns:
    """The kernel between any rows and some fixed `vectors`, exact also for rows that are far from the others."""

    kernel: Kernel
    vectors: Matrix

    @cached_property
    def _origin(self) -> Floats | None:
        return self.kernel.origin(self.vectors)

    @cached_property
    def _right(self) -> Matrix:
        return self.kernel.right(self.vectors, self._origin)

    @cached_property
    def _far_vectors(self) -> Integers:
        if not isinstance(self.kernel, Rbf):
            return np.empty(0, np.intp)
        return np.flatnonzero(-as_array(self._right[:, [-1]])[:, 0] > SAFE_NORM)

    def block(self, X: Matrix) -> Floats:
        return self._tile(X, self.kernel.left(X, self._origin), self._right, 0)

    def times(self, X: Matrix, coefficients: Any) -> Floats:
        """``K(X, vectors) @ coefficients``, where the coefficients are a vector or a matrix."""
        left, right = self.kernel.left(X, self._origin), self._right
        n, m = left.shape[0], right.shape[0]
        result = np.zeros((n, *coefficients.shape[1:]))
        width = TILE_COLUMNS * max(1, TILE_ROWS // max(n, 1)) * (8 if is_sparse(left) else 1)
        parts = [(_transposable(right[part]), part.start, coefficients[part]) for part in slices(m, width)]

        def add(rows: slice) -> None:
            raw, own = X[rows] if len(self._far_vectors) else X, left[rows]
            for others, start, weights in parts:
                block = self._tile(raw, own, others, start)
                # dot frees the GIL
                result[rows] += block @ weights if is_sparse(weights) else block.dot(weights)

        map_threads(add, slices(n, TILE_ROWS * max(1, width // max(m, 1))), n * m)
        return result

    def _tile(self, X: Matrix, left: Matrix, right: Matrix, start: int) -> Floats:
        """Kernel values for the vectors from `start` on. Near a far vector the quick product is all rounding."""
        arguments = as_array(left @ right.T)
        far = self._far_vectors
        if len(far) and len(far := far[(far >= start) & (far < start + right.shape[0])] - start):
            doubt = -1e-13 * as_array(right[far][:, [-1]])[:, 0]
            rows, places = np.nonzero(arguments[:, far] > -NEGLIGIBLE_ARGUMENT - doubt)
            for run in slices(len(rows), TILE_COLUMNS):
                own, others = rows[run], far[places[run]]
                distances = squared_distances(X[own], self.vectors[start + others])
                arguments[own, others] = -self.kernel.scale * distances
        return self.kernel.finish(arguments)


def _transposable(rows: Matrix) -> Any:
    """Sparse rows are regrouped once, where each product with their transpose would do so again."""
    return rows.tocsc() if is_sparse(rows) else rows
