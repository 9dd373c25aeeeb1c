"""The transforms that multiply columns: by each other, and by themselves."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from svmstat.arrays import Floats, Matrix, Sparse, is_sparse, with_columns
from svmstat.preprocessing.transforms.base import BaseTransform, Identity, Origin
from svmstat.preprocessing.transforms.expansion import Expand, Expansion
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Table
from svmstat.threads import slices

_TILE_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Product(BaseTransform):
    """For each of `names`, the product of its `factors`."""

    names: tuple[str, ...]
    factors: tuple[tuple[str, ...], ...]
    keep_original_cols: bool = True

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factors in self.factors for name in factors))

    @cached_property
    def factors_of(self) -> dict[str, tuple[str, ...]]:
        return dict(zip(self.names, self.factors, strict=True))

    def apply(self, table: Table) -> Table:
        matrix = table.matrix(self.columns)
        position = {name: index for index, name in enumerate(self.columns)}
        places = [[position[name] for name in factors] for factors in self.factors]
        values = _sparse_products(matrix, places) if is_sparse(matrix) else _dense_products(matrix, places)
        table = table.append(Numeric(self.names, values))
        return table if self.keep_original_cols else table.drop(self.columns)

    @property
    def nonlinear_outputs(self) -> tuple[str, ...]:
        return self.names

    def origin(self, column: str) -> Origin | None:
        return Origin(self.factors_of[column], ":".join) if column in self.factors_of else None

    def without(self, columns: Collection[str]) -> Self | Identity:
        kept = {name: own for name, own in self.factors_of.items() if not any(one in columns for one in own)}
        return replace(self, names=tuple(kept), factors=tuple(kept.values())) if kept else Identity()


def _dense_products(matrix: Floats, places: list[list[int]]) -> Floats:
    matrix, result = np.asfortranarray(matrix), np.empty((len(matrix), len(places)), order="F")
    with np.errstate(invalid="ignore", over="ignore"):
        for target, (first, second, *rest) in zip(result.T, places, strict=True):
            np.multiply(matrix[:, first], matrix[:, second], out=target)
            for place in rest:
                target *= matrix[:, place]
    return result


def _sparse_products(matrix: Sparse, places: list[list[int]]) -> Matrix:
    """A tile of products at a time, since one full column may be a factor of thousands."""
    from scipy import sparse

    padded = with_columns(matrix, np.ones((matrix.shape[0], 1))).tocsc()
    most = max(map(len, places))
    factors = np.array([own + [matrix.shape[1]] * (most - len(own)) for own in places])
    tiles = []
    for tile in slices(len(places), _TILE_CELLS // max(matrix.shape[0], 1)):
        product: Any = padded[:, factors[tile, 0]]
        for place in range(1, most):
            product = product.multiply(padded[:, factors[tile, place]])
        tiles.append(product)
    return sparse.hstack(tiles, format="csr")


@dataclass(frozen=True, eq=False)
class Powers(Expansion):
    """Polynomials of one column: raw powers, or those that the recurrence of a `Basis` gives."""

    degree: int
    shifts: Floats | None = None
    norms: Floats | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}_poly_{power}" for power in range(1, self.degree + 1))

    def polynomials(self, x: Any) -> Iterator[Any]:
        """Each polynomial of `x`, which may be an array or itself a polynomial."""
        earlier, current = 0.0, 1.0 if self.norms is None else 1 / self.norms[0]
        for power in range(self.degree):
            if self.shifts is None or self.norms is None:
                current = x * current
            else:
                raised = (x - self.shifts[power]) * current - earlier * self.norms[power]
                earlier, current = current, raised / self.norms[power + 1]
            yield current

    def values(self, table: Table) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            return np.array(list(self.polynomials(table.vector(self.column)))).T

    def label(self, position: int, source: str) -> str:
        return f"{source}^{position + 1}" if self.norms is None else f"poly({source}, {position + 1})"


@dataclass(frozen=True, eq=False)
class Polynomial(Expand):
    """Turn columns into polynomials of themselves."""

    parts: tuple[Powers, ...]
    keep_original_cols: bool = False
