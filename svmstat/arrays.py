"""The array types that all layers share. SciPy is imported only once sparse data appear."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from svmstat.errors import LimitError

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from typing_extensions import TypeIs

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Sparse: TypeAlias = "csr_array[np.float64, tuple[int, int]]"
Matrix: TypeAlias = "Floats | Sparse"

MAX_DENSIFIED_CELLS = 100_000_000


def is_sparse(matrix: Matrix) -> TypeIs[Sparse]:
    return not isinstance(matrix, np.ndarray)


def densify(matrix: Matrix, alternative: str) -> Floats:
    """The matrix as a numpy array, unless a sparse one would grow past the limit."""
    if not is_sparse(matrix):
        return matrix
    rows, columns = matrix.shape
    if rows * columns > MAX_DENSIFIED_CELLS:
        raise LimitError(
            f"This would make {rows:,} x {columns:,} sparse values dense ({rows * columns * 8 / 1e9:.1f} GB); "
            f"the limit is {MAX_DENSIFIED_CELLS:,} cells. {alternative}"
        )
    return matrix.toarray()


def as_array(product: Any) -> Floats:
    """A small result, dense whether or not its factors were sparse."""
    return product.toarray() if is_sparse(product) else product


def stored(matrix: Matrix) -> Floats:
    """The values that are held: all of a dense matrix, and those of a sparse one that may not be zero."""
    return matrix.data if is_sparse(matrix) else matrix


def with_stored(matrix: Matrix, values: NDArray[Any]) -> Matrix:
    """The matrix with other `stored` values."""
    if not is_sparse(matrix):
        return values
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def absolute(matrix: Matrix) -> Matrix:
    return with_stored(matrix, np.abs(stored(matrix)))


def with_columns(matrix: Any, columns: Floats) -> Sparse:
    """A sparse matrix with more columns after its own."""
    from scipy import sparse

    return sparse.hstack([matrix, sparse.csr_array(columns)], format="csr")


def column_reader(matrix: Matrix) -> Callable[[int], Floats]:
    """A function that gives one column. Sparse rows are regrouped by column only once."""
    if not is_sparse(matrix):
        return lambda position: matrix[:, position]
    by_column = cache(matrix.tocsc)

    def column(position: int) -> Floats:
        columns = by_column()
        own = slice(*columns.indptr[position : position + 2])
        return np.bincount(columns.indices[own], columns.data[own], matrix.shape[0]).astype(float, copy=False)

    return column


def take_rows(matrix: Matrix, rows: Integers) -> Matrix:
    """The given rows, gathered in the order that suits the memory layout."""
    if is_sparse(matrix):
        return matrix[rows]
    if matrix.strides[0] < matrix.strides[1]:
        return matrix.T.take(rows, axis=1).T if matrix.flags.f_contiguous else matrix[rows]
    return matrix.take(rows, axis=0) if matrix.flags.c_contiguous else matrix[rows]


def rescale_columns(matrix: Matrix, center: Floats, scale: Floats) -> Matrix:
    """``(matrix - center) / scale``. A sparse column may be centred only if it stores every row."""
    if not is_sparse(matrix):
        result = matrix - center
        result /= scale
        return result
    return with_stored(matrix, (matrix.data - center[matrix.indices]) / scale[matrix.indices])


def row_products(first: Any, second: Any) -> Floats:
    """The dot product of each row with the row in the same place."""
    if is_sparse(first):
        return np.asarray(first.multiply(second).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", first, second)


def squared_norms(X: Matrix) -> Floats:
    return row_products(X, X)


def squared_distances(first: Matrix, second: Matrix) -> Floats:
    """Between rows in the same place."""
    return squared_norms(cast(Matrix, first - second))
