"""Kernel functions, evaluated in tiles so that no large kernel matrix is ever held."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from svmstat.arrays import Floats, Matrix, is_sparse
from svmstat.threads import slices, spread

TILE_ROWS, TILE_COLUMNS = 128, 512  # 512 KB of float64, which stays in the second-level cache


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
        """A point near the data. Distances measured from it lose no digits to cancellation."""
        return X.mean(axis=0) if self.kind == "rbf" and not is_sparse(X) else None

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

    def block(self, left: Matrix, right: Matrix) -> Any:
        """The kernel between rows prepared by `left` and by `right`."""
        arguments = left @ right.T
        return self.finish(arguments.toarray() if is_sparse(arguments) else arguments)

    def diagonal(self, X: Matrix) -> Floats:
        if self.kind == "rbf":
            return np.ones(X.shape[0])
        return self.finish(self.scale * squared_norms(X) + self.offset)

    def times(self, left: Matrix, right: Matrix, coefficients: Any) -> Floats:
        """``K(left, right) @ coefficients``, where the coefficients are a vector or a matrix."""
        n, m = left.shape[0], right.shape[0]
        result = np.zeros((n, *coefficients.shape[1:]))
        sparse = is_sparse(left)
        width = TILE_COLUMNS * max(1, TILE_ROWS // max(n, 1)) * (8 if sparse else 1)
        parts = [
            (right[part].T.tocsr().T if sparse else right[part], coefficients[part])
            for part in slices(m, width)
        ]

        def add(rows: slice) -> None:
            own = left[rows]
            for others, weights in parts:
                block = self.block(own, others)
                result[rows] += (
                    block @ weights if is_sparse(weights) else block.dot(weights)
                )  # dot frees the GIL

        spread(add, slices(n, TILE_ROWS * max(1, width // max(m, 1))), n * m)
        return result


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
