"""The array types that all layers share. SciPy is imported only once sparse data appear."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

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


def dense_column(matrix: Matrix, position: int) -> Floats:
    """One column. Give a sparse matrix by columns (``tocsc``) if many will be read."""
    return matrix[:, [position]].toarray()[:, 0] if is_sparse(matrix) else matrix[:, position]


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
    values = (matrix.data - center[matrix.indices]) / scale[matrix.indices]
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def squared_norms(X: Matrix) -> Floats:
    return np.asarray(X.multiply(X).sum(axis=1)).ravel() if is_sparse(X) else np.einsum("ij,ij->i", X, X)
