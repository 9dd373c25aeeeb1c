"""Kernel functions, evaluated in tiles so that no large kernel matrix is ever held."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, dense_column, is_sparse
from svmstat.threads import slices, spread

TILE_ROWS, TILE_COLUMNS = 128, 512  # 512 KB of float64, which stays in the second-level cache
LARGEST_VALUE = 1e37  # libsvm keeps kernel values in float32
_SAFE_NORM = 1e4
"""Up to this, an RBF kernel's scale times a row's squared length leaves twelve digits in its distances."""
_NEGLIGIBLE_ARGUMENT = 60.0
_ORIGIN_ROWS = 255


@dataclass(frozen=True)
class Kernel:
    """kernlab's kernels: exp(-scale |u - v|^2), (scale u.v + offset)^degree and tanh(scale u.v + offset)."""

    kind: Literal["rbf", "poly", "sigmoid"]
    scale: float
    offset: float = 0.0
    degree: int = 1

    @property
    def convex(self) -> bool:
        """Whether every kernel matrix is positive semidefinite, so that there is one optimum."""
        return self.kind == "rbf" or (self.kind == "poly" and (self.offset >= 0 or self.degree == 1))

    def left(self, X: Matrix, origin: Floats | None) -> Matrix:
        """Rows extended so that ``left @ right.T`` is the argument of the kernel's function."""
        if self.kind != "rbf":
            return _extended(X, 1.0, [np.ones(X.shape[0])])
        X = X if origin is None else X - origin
        return _extended(X, 1.0, [squared_norms(X), np.ones(X.shape[0])])

    def right(self, X: Matrix, origin: Floats | None) -> Matrix:
        if self.kind != "rbf":
            return _extended(X, self.scale, [np.full(X.shape[0], float(self.offset))])
        X = X if origin is None else X - origin
        return _extended(
            X, 2 * self.scale, [np.full(X.shape[0], -self.scale), -self.scale * squared_norms(X)]
        )

    def origin(self, X: Matrix) -> Floats | None:
        """A point near most rows. Their distances, measured from it, lose no digits to cancellation."""
        if self.kind != "rbf" or is_sparse(X) or not len(X):
            return None
        sample = X[:: len(X) // _ORIGIN_ROWS + 1]
        return np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]

    def closer(self, X: Matrix, largest: float) -> Matrix | None:
        """Rows with the same RBF kernel matrix, none far from the rest; or None if `X` is already so.

        Rows on either side of a wide gap in a column have a kernel value of zero however wide it is.
        """
        if 4 * self.scale * X.shape[1] * largest**2 <= _SAFE_NORM:
            return None
        origin, widest = self.origin(X), (_NEGLIGIBLE_ARGUMENT / self.scale) ** 0.5
        if self.scale * squared_norms(X if origin is None else X - origin).max() <= _SAFE_NORM:
            return None
        if origin is not None:
            return np.column_stack(
                [_narrowed(column, middle, widest) for column, middle in zip(X.T, origin, strict=True)]
            )
        X = X.tocsc()
        for column in np.flatnonzero(abs(X).max(axis=0).toarray().ravel() > widest):
            stored = X.data[X.indptr[column] : X.indptr[column + 1]]
            stored[:] = _narrowed(stored, 0.0, widest)
        return X.tocsr()

    def largest_value(self, X: Matrix) -> float:
        with np.errstate(over="ignore"):
            return float(replace(self, offset=abs(self.offset)).diagonal(X).max())

    def finish(self, arguments: Any) -> Any:
        """Turn arguments into kernel values, in place."""
        if self.kind == "rbf":
            np.maximum(arguments, -600.0, out=arguments)  # exp is several times slower where it underflows
            return np.exp(arguments, out=arguments)
        if self.kind == "sigmoid":
            return np.tanh(arguments, out=arguments)
        base = arguments.copy() if self.degree > 2 else arguments
        for _ in range(self.degree - 1):
            arguments *= base
        return arguments

    def diagonal(self, X: Matrix) -> Floats:
        if self.kind == "rbf":
            return np.ones(X.shape[0])
        return self.finish(self.scale * squared_norms(X) + self.offset)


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
        if self.kernel.kind != "rbf":
            return np.empty(0, np.intp)
        return np.flatnonzero(-dense_column(self._right, self._right.shape[1] - 1) > _SAFE_NORM)

    def block(self, X: Matrix) -> Floats:
        return self._tile(X, self.kernel.left(X, self._origin), self._right, 0)

    def times(self, X: Matrix, coefficients: Any) -> Floats:
        """``K(X, vectors) @ coefficients``, where the coefficients are a vector or a matrix."""
        left, right = self.kernel.left(X, self._origin), self._right
        n, m = left.shape[0], right.shape[0]
        result = np.zeros((n, *coefficients.shape[1:]))
        sparse, any_far = is_sparse(left), len(self._far_vectors) > 0
        width = TILE_COLUMNS * max(1, TILE_ROWS // max(n, 1)) * (8 if sparse else 1)
        parts = [
            (right[part].T.tocsr().T if sparse else right[part], part.start, coefficients[part])
            for part in slices(m, width)
        ]

        def add(rows: slice) -> None:
            raw, own = X[rows] if any_far else None, left[rows]
            for others, start, weights in parts:
                block = self._tile(raw, own, others, start)
                result[rows] += (
                    block @ weights if is_sparse(weights) else block.dot(weights)
                )  # dot frees the GIL

        spread(add, slices(n, TILE_ROWS * max(1, width // max(m, 1))), n * m)
        return result

    def _tile(self, X: Matrix, left: Matrix, right: Matrix, start: int) -> Floats:
        """Kernel values for the vectors from `start` on. Near a far vector the quick product is all rounding."""
        arguments = left @ right.T
        arguments = arguments.toarray() if is_sparse(arguments) else arguments
        far = self._far_vectors
        if len(far) and len(far := far[(far >= start) & (far < start + right.shape[0])] - start):
            doubt = -1e-13 * dense_column(right[far], right.shape[1] - 1)
            rows, places = np.nonzero(arguments[:, far] > -_NEGLIGIBLE_ARGUMENT - doubt)
            for run in slices(len(rows), TILE_COLUMNS):
                own, others = rows[run], far[places[run]]
                arguments[own, others] = -self.kernel.scale * squared_norms(
                    X[own] - self.vectors[start + others]
                )
        return self.kernel.finish(arguments)


def _narrowed(values: Floats, anchor: float, widest: float) -> Floats:
    """The values less the anchor, with every gap between neighbours cut to at most `widest`."""
    distinct, place = np.unique(np.append(values, anchor), return_inverse=True)
    begins_group = np.append(True, np.diff(distinct) > widest)
    group, firsts = np.cumsum(begins_group) - 1, distinct[begins_group]
    lasts = distinct[np.append(begins_group[1:], True)]
    moved = np.append(0, np.cumsum(lasts - firsts + widest))[group] + (distinct - firsts[group])
    return moved[place[:-1]] - moved[place[-1]]


def squared_norms(X: Matrix) -> Floats:
    return np.asarray(X.multiply(X).sum(axis=1)).ravel() if is_sparse(X) else np.einsum("ij,ij->i", X, X)


def _extended(X: Matrix, factor: float, columns: list[Floats]) -> Matrix:
    if is_sparse(X):
        from scipy import sparse

        return sparse.hstack([X * factor, sparse.csr_array(np.column_stack(columns))], format="csr")
    result = np.empty((X.shape[0], X.shape[1] + len(columns)))
    np.multiply(X, factor, out=result[:, : X.shape[1]])
    for position, column in enumerate(columns, X.shape[1]):
        result[:, position] = column
    return result
