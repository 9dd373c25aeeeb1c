"""The transforms that remove columns and fill gaps."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svmstat.arrays import Floats, is_sparse, stored, with_stored
from svmstat.preprocessing.transforms.base import BaseTransform, ByColumn, Identity
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Table


@dataclass(frozen=True, eq=False)
class Drop(BaseTransform):
    """Remove `columns`."""

    columns: tuple[str, ...]

    def apply(self, table: Table) -> Table:
        return table.drop(self.columns)

    def without(self, columns: Collection[str]) -> Self | Identity:
        return replace(self, columns=tuple(name for name in self.columns if name not in columns))


@dataclass(frozen=True, eq=False)
class Fill(ByColumn):
    """Put each column's value where it has a missing number."""

    values: Floats

    def apply(self, table: Table) -> Table:
        blocks = []
        for names, places in _by_block(table, self.columns):
            values, fills = table.matrix(names), self.values[places]
            gaps = np.isnan(stored(values))
            if not gaps.any():
                continue
            fills = fills[values.indices] if is_sparse(values) else fills
            values = with_stored(values, np.where(gaps, fills, stored(values)))
            block: Numeric = table.block(names[0])
            blocks.append(replace(block, names=names, values=values, known_summary=None))
        return table.replace(*blocks)

    def filled(self) -> dict[str, float]:
        return dict(zip(self.columns, self.values.tolist(), strict=True))


def _by_block(table: Table, columns: tuple[str, ...]) -> list[tuple[tuple[str, ...], list[int]]]:
    """The columns of each block with their places, so that each keeps its kind and its storage."""
    places: dict[Numeric, list[int]] = {}
    for piece in table.pieces(columns):
        places.setdefault(piece.block, []).extend(range(piece.place.start, piece.place.stop))
    return [(tuple(columns[place] for place in own), own) for own in places.values()]
