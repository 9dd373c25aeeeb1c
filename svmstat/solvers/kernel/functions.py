"""The kernels, each with all that svmstat needs to know of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from svmstat.arrays import Floats, Matrix, is_sparse, squared_norms, with_columns
from svmstat.parameters import Range

LARGEST_VALUE = 1e37  # libsvm keeps kernel values in float32
SAFE_NORM = 1e4
"""Up to this, an RBF kernel's scale times a row's squared length leaves twelve digits in its distances."""
NEGLIGIBLE_ARGUMENT = 60.0
_ORIGIN_ROWS = 255


@dataclass(frozen=True)
class _DotProductKernel:
    """A function of ``scale * dot product + offset``. Every kernel also has these, or mypy fails where they are used.

    Attributes
    ----------
    name, title
        Its model is ``svm_<name>``. The title is for sentences.
    arguments
        That model's arguments, each with kernlab's name for it. The `width_argument` gives the `scale`.
    kernlab_function, kernlab_class
        How kernlab makes it, and what it then is.
    parsnip_arguments
        Those that parsnip's model of the same name takes; None if there is no such model.
    ranges, cost_powers, width_powers
        The default tuning ranges. The last two are powers of 2, times what suits the data.
    bounded
        Whether its values have a limit, so that a wild cell cannot outweigh other rows.
    convex
        Whether every kernel matrix is positive semidefinite, so that there is one optimum.
    smo_form
        How SMO's compiled loops get its values from its arguments; None if they cannot.
    finish
        Turns arguments into kernel values, in place.
    """

    width_argument: ClassVar[str] = "scale_factor"
    needs_centring: ClassVar[bool] = True
    ranges: ClassVar[dict[str, Range]] = {
        "degree": Range("degree", 1, 3, whole=True),
        "offset": Range("offset", 0, 2),
    }

    scale: float
    offset: float = 0.0
    degree: int = 1

    def left(self, X: Matrix, origin: Floats | None) -> Matrix:
        """Rows extended so that ``left @ right.T`` is the argument of the kernel's function."""
        return _extended(X, 1.0, [np.ones(X.shape[0])])

    def right(self, X: Matrix, origin: Floats | None) -> Matrix:
        return _extended(X, self.scale, [np.full(X.shape[0], float(self.offset))])

    def origin(self, X: Matrix) -> Floats | None:
        """The point from which rows are measured, if not zero."""
        return None

    def finish(self, arguments: Floats) -> Floats:
        raise NotImplementedError

    def diagonal(self, X: Matrix) -> Floats:
        return self.finish(self.scale * squared_norms(X) + self.offset)

    def largest_value(self, X: Matrix) -> float:
        with np.errstate(over="ignore"):
            return float(replace(self, offset=abs(self.offset)).diagonal(X).max())


class SmoForm(NamedTuple):
    """A kernel value is the `exponential` of its argument, or else the argument to the power `degree`."""

    exponential: bool
    degree: int = 1


class Polynomial(_DotProductKernel):
    """``(scale * dot product + offset) ** degree``."""

    name: ClassVar[Literal["poly"]] = "poly"
    title, libsvm_kernel = "a polynomial kernel", "poly"
    arguments = {"degree": "degree", "scale_factor": "scale", "offset": "offset"}
    kernlab_function, kernlab_class = "polydot", "polykernel"
    parsnip_arguments = ("degree", "scale_factor")
    cost_powers, width_powers = (-5, 5), (-4, 1)
    bounded = False

    @property
    def convex(self) -> bool:
        return self.offset >= 0 or self.degree == 1

    @property
    def smo_form(self) -> SmoForm | None:
        return SmoForm(False, self.degree) if self.convex else None

    def finish(self, arguments: Floats) -> Floats:
        base = arguments.copy() if self.degree > 2 else arguments
        for _ in range(self.degree - 1):
            arguments *= base
        return arguments


class Sigmoid(_DotProductKernel):
    """``tanh(scale * dot product + offset)``."""

    name: ClassVar[Literal["sigmoid"]] = "sigmoid"
    title, libsvm_kernel = "a sigmoid kernel", "sigmoid"
    arguments = {"scale_factor": "scale", "offset": "offset"}
    kernlab_function, kernlab_class, parsnip_arguments = "tanhdot", "tanhkernel", None
    cost_powers, width_powers = (-5, 5), (-5, 0)
    bounded, convex, smo_form = True, False, None

    def finish(self, arguments: Floats) -> Floats:
        return np.tanh(arguments, out=arguments)


class Rbf(_DotProductKernel):
    """``exp(-scale * squared distance)``, whose argument is the dot product of rows extended by their lengths."""

    name: ClassVar[Literal["rbf"]] = "rbf"
    title, libsvm_kernel = "a radial kernel", "rbf"
    arguments, width_argument = {"rbf_sigma": "sigma"}, "rbf_sigma"
    kernlab_function, kernlab_class, parsnip_arguments = "rbfdot", "rbfkernel", ("rbf_sigma",)
    cost_powers, width_powers = (-2, 8), (-8, 2)
    bounded, convex, needs_centring, smo_form = True, True, False, SmoForm(exponential=True)

    def left(self, X: Matrix, origin: Floats | None) -> Matrix:
        X = _from(origin, X)
        return _extended(X, 1.0, [squared_norms(X), np.ones(X.shape[0])])

    def right(self, X: Matrix, origin: Floats | None) -> Matrix:
        X, scale = _from(origin, X), self.scale
        return _extended(X, 2 * scale, [np.full(X.shape[0], -scale), -scale * squared_norms(X)])

    def finish(self, arguments: Floats) -> Floats:
        np.maximum(arguments, -600.0, out=arguments)  # exp is several times slower where it underflows
        return np.exp(arguments, out=arguments)

    def diagonal(self, X: Matrix) -> Floats:
        return np.ones(X.shape[0])

    def origin(self, X: Matrix) -> Floats | None:
        """A point near most rows. Their distances, measured from it, lose no digits to cancellation."""
        if is_sparse(X) or not len(X):
            return None
        sample = X[:: len(X) // _ORIGIN_ROWS + 1]
        return np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]

    def closer(self, X: Matrix, largest: float) -> Matrix | None:
        """Rows with the same RBF kernel matrix, none far from the rest; or None if `X` is already so.

        Rows on either side of a wide gap in a column have a kernel value of zero however wide it is.
        """
        if 4 * self.scale * X.shape[1] * largest**2 <= SAFE_NORM:
            return None
        origin, widest = self.origin(X), (NEGLIGIBLE_ARGUMENT / self.scale) ** 0.5
        if self.scale * squared_norms(_from(origin, X)).max() <= SAFE_NORM:
            return None
        if not is_sparse(X):
            narrowed = [_narrowed(one, at, widest) for one, at in zip(X.T, np.asarray(origin), strict=True)]
            return np.column_stack(narrowed)
        columns = X.tocsc()
        for column in np.unique(X.indices[np.abs(X.data) > widest]):
            values = columns.data[columns.indptr[column] : columns.indptr[column + 1]]
            values[:] = _narrowed(values, 0.0, widest)
        return columns.tocsr()


Kernel: TypeAlias = Rbf | Polynomial | Sigmoid
KERNELS: dict[str, type[Kernel]] = {kernel.name: kernel for kernel in get_args(Kernel)}


def _from(origin: Floats | None, X: Matrix) -> Matrix:
    return X if origin is None or is_sparse(X) else X - origin


def _narrowed(values: Floats, anchor: float, widest: float) -> Floats:
    """The values less the anchor, with every gap between neighbours cut to at most `widest`."""
    distinct, place = np.unique(np.append(values, anchor), return_inverse=True)
    begins_group = np.append(True, np.diff(distinct) > widest)
    group, firsts = np.cumsum(begins_group) - 1, distinct[begins_group]
    lasts = distinct[np.append(begins_group[1:], True)]
    moved = np.append(0, np.cumsum(lasts - firsts + widest))[group] + (distinct - firsts[group])
    return moved[place[:-1]] - moved[place[-1]]


def _extended(X: Matrix, factor: float, columns: list[Floats]) -> Matrix:
    if is_sparse(X):
        return with_columns(X * factor, np.column_stack(columns))
    result = np.empty((X.shape[0], X.shape[1] + len(columns)))
    np.multiply(X, factor, out=result[:, : X.shape[1]])
    for position, column in enumerate(columns, X.shape[1]):
        result[:, position] = column
    return result
