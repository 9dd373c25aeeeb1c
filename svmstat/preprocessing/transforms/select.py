"""The transforms that remove columns and fill gaps."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svmstat.arrays import Floats, is_sparse, stored, with_stored
from svmstat.preprocessing.transforms.base import BaseTransform, Identity, places_without
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Table


@dataclass(frozen=True, eq=False)
class Drop(BaseTransform):
    """Remove `columns`."""

    columns: tuple[str, ...]

    def apply(self, table: Table) -> Table:
        return table.drop(self.columns)

    def without(self, columns: Collection[str]) -> Self | Identity:
        return replace(self, columns=places_without(self.columns, columns)[0])


@dataclass(frozen=True, eq=False)
class Fill(BaseTransform):
    """Put each column's value where it has a missing number."""

    columns: tuple[str, ...]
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

    def without(self, columns: Collection[str]) -> Self | Identity:
        names, places = places_without(self.columns, columns)
        return replace(self, columns=names, values=self.values[places]) if names else Identity()

    def filled(self) -> dict[str, float]:
        return dict(zip(self.columns, self.values.tolist(), strict=True))


def _by_block(table: Table, columns: tuple[str, ...]) -> list[tuple[tuple[str, ...], list[int]]]:
    """The columns of each block with their places, so that each keeps its kind and its storage."""
    places: dict[Numeric, list[int]] = {}
    for piece in table.pieces(columns):
        places.setdefault(piece.block, []).extend(range(piece.place.start, piece.place.stop))
    return [(tuple(columns[place] for place in own), own) for own in places.values()]
