"""The transform behind a user's own step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from svmstat.errors import DataError
from svmstat.preprocessing.transforms.base import BaseTransform, Origin
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.frames import as_frame
from svmstat.tables.schema import Schema
from svmstat.tables.table import Table

Bake = Callable[[pd.DataFrame, Any], pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Custom(BaseTransform):
    """Replace `columns` by what `bake` makes of them and of what was `learned`. Each may depend on them all."""

    name: str
    bake: Bake
    learned: Any
    columns: tuple[str, ...]
    outputs: Schema

    @classmethod
    def of(cls, name: str, bake: Bake, learned: Any, table: Table, columns: tuple[str, ...]) -> Self:
        baked = _baked(bake, learned, table, columns)
        return cls(name, bake, learned, columns, Schema.of(baked, list(map(str, baked.columns)), {}, None))

    def apply(self, table: Table) -> Table:
        baked = self.outputs.read(_baked(self.bake, self.learned, table, self.columns))
        blocks = list(dict.fromkeys(map(baked.block, baked.names)))
        table.drop(self.columns).append(*blocks)  # refuses a name that another column has
        return table.drop(name for name in self.columns if name not in baked).replace(*blocks)

    @property
    def nonlinear_outputs(self) -> tuple[str, ...]:
        return tuple(name for name, kind in self.outputs.kinds.items() if kind in NUMBER_KINDS)

    def origin(self, column: str) -> Origin | None:
        if column not in self.outputs.kinds:
            return None
        if column not in self.columns:
            return Origin(self.columns, lambda _: column)
        return Origin(self.columns, lambda labels: f"{self.name}({labels[self.columns.index(column)]})")


def frame_of(table: Table, columns: tuple[str, ...]) -> pd.DataFrame:
    """A copy of some columns. Numbers are always floats, so their type does not depend on the rows in hand."""

    numbers = {name: table.vector(name) for name in columns if table.kind(name) in NUMBER_KINDS}
    others = {name: table.block(name).column() for name in columns if name not in numbers}
    return pd.DataFrame(numbers | others, columns=list(columns))


def _baked(bake: Bake, learned: Any, table: Table, columns: tuple[str, ...]) -> pd.DataFrame:
    baked = as_frame(bake(frame_of(table, columns), learned), "What bake() returns")
    if not baked.index.equals(pd.RangeIndex(len(table))):
        raise DataError(
            "bake() dropped, added or reordered rows. Return a DataFrame on the index that it is given."
        )
    return baked
