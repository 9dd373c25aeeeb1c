"""What the transforms share that turn each of some columns into a block of new ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from svmstat.arrays import Matrix, Sparse
from svmstat.preprocessing.transforms.base import BaseTransform, Origin
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Table

_MOST_MISSING_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Expansion:
    """The new columns made from one `column`.

    Where whole rows of missing values would make a sparse block dense, only the `witness` column gets
    them. That is enough for a missing prediction, so long as no later step removes it.
    """

    column: str
    witness: int = field(default=0, kw_only=True)

    @property
    def names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def values(self, table: Table) -> Matrix:
        raise NotImplementedError

    def label(self, position: int, source: str) -> str:
        """The term of the boundary for one new column, given the label of the column that it came from."""
        return self.names[position]

    def with_missing_rows(self, matrix: Sparse, missing: np.ndarray) -> Sparse:
        if not missing.any():
            return matrix
        rows, width = np.flatnonzero(missing), matrix.shape[1]
        columns = np.arange(width) if len(rows) * width <= _MOST_MISSING_CELLS else np.array([self.witness])
        cells = (np.repeat(rows, len(columns)), np.tile(columns, len(rows)))
        return matrix + type(matrix)((np.full(len(cells[0]), np.nan), cells), shape=matrix.shape)

    def keeping(self, values: Collection[str]) -> Self:
        """The same, knowing only these levels or words, and with only their columns."""
        raise NotImplementedError

    def witness_among(self, places: list[int]) -> int:
        """The witness's position once only the columns at these places are left."""
        return places.index(self.witness) if self.witness in places else 0

    def witnessed_in(self, table: Table) -> Self:
        if self.names[self.witness] in table:
            return self
        witness = next((at for at, name in enumerate(self.names) if name in table), self.witness)
        return replace(self, witness=witness)


class Expand(BaseTransform):
    """Append the columns of each part, and remove the columns that they come from unless those are kept."""

    parts: tuple[Any, ...]
    keep_original_cols: bool

    def apply(self, table: Table) -> Table:
        blocks = [Numeric(part.names, part.values(table)) for part in self.parts]
        table = table.append(*blocks)
        return table if self.keep_original_cols else table.drop(part.column for part in self.parts)

    @cached_property
    def nonlinear_outputs(self) -> tuple[str, ...]:
        return tuple(name for part in self.parts for name in part.names)

    @cached_property
    def _owner(self) -> dict[str, tuple[Expansion, int]]:
        return {name: (part, at) for part in self.parts for at, name in enumerate(part.names)}

    def origin(self, column: str) -> Origin | None:
        if column not in self._owner:
            return None
        part, position = self._owner[column]
        return Origin((part.column,), lambda inputs: part.label(position, inputs[0]))

    def followed_by(self, table: Table) -> Self:
        return self._with_parts(tuple(part.witnessed_in(table) for part in self.parts))

    def without(self, columns: Collection[str]) -> Self:
        return self._with_parts(tuple(part for part in self.parts if part.column not in columns))

    def keeping(self, values: Mapping[str, Collection[str]]) -> Self:
        parts = (part.keeping(values[part.column]) if part.column in values else part for part in self.parts)
        return self._with_parts(tuple(part for part in parts if part.names))

    def _with_parts(self, parts: tuple[Any, ...]) -> Self:
        return self if parts == self.parts else replace(self, parts=parts)  # type: ignore[call-arg]
