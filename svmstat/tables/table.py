"""The table that steps work on: named columns held in whole blocks, with roles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers, Matrix, densify, is_sparse, stored
from svmstat.errors import DataError, missing_column, quoted
from svmstat.tables.blocks import Block, Nominal, Numeric
from svmstat.tables.summary import Summary
from svmstat.threads import map_threads

PREDICTOR, OUTCOME, CASE_WEIGHTS = "predictor", "outcome", "case_weights"


class Piece(NamedTuple):
    """Adjacent columns of one block, and the `place` that they take in a requested list of columns."""

    place: slice
    block: Numeric
    columns: slice

    @property
    def whole(self) -> bool:
        return self.columns.stop - self.columns.start == len(self.block.names)

    @property
    def values(self) -> Matrix:
        return self.block.values if self.whole else self.block.values[:, self.columns]


@dataclass(frozen=True, eq=False)
class Table:
    """An immutable table. Changing it shares every block that is not touched."""

    columns: Mapping[str, tuple[Any, int]]
    """For each name, in order: its block and its position there."""
    roles: Mapping[str, str]
    """The role of every column that is not a predictor."""
    rows: Integers
    """Each row's position in the DataFrame that the table came from."""
    index: pd.Index | None = None
    """That DataFrame's row labels, by which messages name a row."""
    _pieces: dict[tuple[str, ...], list[Piece]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        blocks: Iterable[Block],
        n_rows: int,
        roles: Mapping[str, str],
        order: Iterable[str] = (),
        index: pd.Index | None = None,
    ) -> Table:
        return cls(_with_blocks(dict.fromkeys(order), blocks), roles, np.arange(n_rows), index)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        return tuple([name for name in self.columns if name not in self.roles])

    def row_name(self, position: int) -> str:
        """A row as the user's DataFrame labels it."""
        row = int(self.rows[position])
        return f"row {row if self.index is None else self.index[row]}"

    def role(self, name: str) -> str:
        return self.roles.get(name, PREDICTOR)

    def named(self, role: str) -> str | None:
        """The column that has the outcome or case-weights role, if any."""
        return next((name for name, has in self.roles.items() if has == role and name in self.columns), None)

    def block(self, name: str) -> Any:
        if name not in self.columns:
            raise missing_column(name, self.columns)
        return self.columns[name][0]

    def kind(self, name: str) -> str:
        return self.block(name).kind

    def nominal(self, name: str) -> Nominal:
        return self.block(name)

    def vector(self, name: str) -> Floats:
        return self.dense([name])[:, 0]

    def pieces(self, names: Sequence[str]) -> list[Piece]:
        """Numeric columns as runs within blocks, so that they can be read without a copy."""
        key = tuple(names)
        if key not in self._pieces:
            pieces = []
            current: Any = None
            start = first = following = 0
            for place, (block, position) in enumerate([*map(self.columns.__getitem__, key), (None, -1)]):
                if block is not current or position != following:
                    if current is not None:
                        pieces.append(Piece(slice(start, place), current, slice(first, following)))
                    current, start, first = block, place, position
                following = position + 1
            self._pieces[key] = pieces
        return self._pieces[key]

    def is_sparse(self, names: Sequence[str]) -> bool:
        return any(is_sparse(piece.block.values) for piece in self.pieces(names))

    def matrix(self, names: Sequence[str]) -> Matrix:
        """Numeric columns side by side: sparse if any of them is. The result must not be written to."""
        pieces = self.pieces(names)
        if len(pieces) == 1:
            return pieces[0].values
        if self.is_sparse(names):
            return _sparse_matrix(pieces)
        result = np.empty((len(self), len(names)), order="F")
        map_threads(
            lambda piece: np.copyto(result[:, piece.place], stored(piece.values)), pieces, result.size
        )
        return result

    def dense(self, names: Sequence[str], alternative: str = "Select fewer columns.") -> Floats:
        """As `matrix`, but always a numpy array; `alternative` is the advice if that would be too large."""
        return densify(self.matrix(names), alternative)

    def summary(self, names: Sequence[str]) -> Summary:
        pieces = self.pieces(names)
        if len(pieces) == 1:
            whole = pieces[0].block.summary
            return whole if pieces[0].whole else whole.at(pieces[0].columns)
        blocks = list(dict.fromkeys(piece.block for piece in pieces))
        map_threads(lambda block: block.summary, blocks, len(self) * len(names))
        result = np.empty((len(Summary._fields), len(names)))
        for piece in pieces:
            result[:, piece.place] = piece.block.summary.at(piece.columns)
        return Summary(*result)

    def take(self, rows: Integers) -> Table:
        """The rows at these positions, in this order."""
        taken = {block: block.take(rows) for block in {block for block, _ in self.columns.values()}}
        columns = {name: (taken[block], position) for name, (block, position) in self.columns.items()}
        return Table(columns, self.roles, self.rows[rows], self.index)

    def replace(self, *blocks: Block) -> Table:
        """New values for existing columns, which keep their places and roles."""
        return Table(_with_blocks(dict(self.columns), blocks), self.roles, self.rows, self.index)

    def drop(self, names: Iterable[str]) -> Table:
        columns = dict(self.columns)
        for name in names:
            columns.pop(name, None)
        return Table(columns, self.roles, self.rows, self.index)

    def append(self, *blocks: Block) -> Table:
        """New predictors, after the existing columns."""
        table = self.replace(*blocks)
        if len(table.columns) != len(self.columns) + sum(len(block.names) for block in blocks):
            names = pd.Index([*self.columns, *(name for block in blocks for name in block.names)])
            raise DataError(
                f"The new column names {quoted(names[names.duplicated()])} are already in use. "
                "Rename the columns or levels that they come from."
            )
        return table

    def compact(self) -> Table:
        """The same table with its dense columns in few blocks, which makes repeated `take` cheap."""
        by_kind: dict[Any, list[str]] = {}
        for name, (block, _) in self.columns.items():
            if isinstance(block, Numeric) and not is_sparse(block.values):
                by_kind.setdefault((block.kind, self.role(name)), []).append(name)
        blocks = (Numeric(tuple(names), self.matrix(names), kind) for (kind, _), names in by_kind.items())
        return self.replace(*blocks)

    def to_frame(self, index: pd.Index | None = None) -> pd.DataFrame:
        columns = {name: block.column(position) for name, (block, position) in self.columns.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)) if index is None else index[self.rows])


def _with_blocks(columns: dict[str, Any], blocks: Iterable[Block]) -> dict[str, tuple[Any, int]]:
    for block in blocks:
        columns.update(zip(block.names, zip(repeat(block), count()), strict=False))
    return columns


def _sparse_matrix(pieces: list[Piece]) -> Matrix:
    """Gather each block's columns at once: slicing a row-major sparse matrix reads all of it."""
    from scipy import sparse

    by_block: dict[Numeric, list[Piece]] = {}
    for piece in pieces:
        by_block.setdefault(piece.block, []).append(piece)
    parts, places = [], []
    for block, own in by_block.items():
        wanted = np.concatenate([np.arange(piece.columns.start, piece.columns.stop) for piece in own])
        values = block.values if own[0].whole and len(own) == 1 else block.values[:, wanted]
        parts.append(sparse.csr_array(values))
        places += [np.arange(piece.place.start, piece.place.stop) for piece in own]
    joined = sparse.hstack(parts, format="csr")
    place = np.concatenate(places).astype(joined.indices.dtype)
    return sparse.csr_array((joined.data, place[joined.indices], joined.indptr), shape=joined.shape)
