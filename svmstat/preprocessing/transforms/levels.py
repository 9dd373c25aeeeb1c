"""The transforms of categories: changing their levels, and turning them into numbers."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Self, get_args

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix
from svmstat.errors import DataError, quoted, warn
from svmstat.geometry.linear_form import LinearForm
from svmstat.preprocessing.transforms.base import BaseTransform
from svmstat.preprocessing.transforms.expansion import Expand, Expansion
from svmstat.tables.blocks import Nominal, Numeric
from svmstat.tables.dates import DateOrder, as_date
from svmstat.tables.levels import label_text
from svmstat.tables.table import Table

SPARSE_FROM = 32
"""From this many indicator columns, a category's block is sparse."""
_MISSING, _UNSEEN = -1, -2
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:")


def _positions(column: Nominal, position: dict[str, int]) -> Integers:
    found = [position.get(label_text(label), _UNSEEN) for label in column.labels]
    if _UNSEEN in found and _TIMESTAMP.match(label_text(column.labels[found.index(_UNSEEN)])):
        by_date = _levels_by_date(column.name, position)
        found = [
            by_date.get(as_date(label_text(label), "ymd"), place) if place == _UNSEEN else place
            for label, place in zip(column.labels, found, strict=True)
        ]
    return np.array([*found, _MISSING])[column.codes]


def _levels_by_date(name: str, position: dict[str, int]) -> dict[datetime | None, int]:
    """A model may have learned dates as text. New dates then answer to the levels that spell them."""
    readings = [
        {date: place for level, place in position.items() if (date := as_date(level, order))}
        for order in get_args(DateOrder)
    ]
    fullest = max(readings, key=len)
    if any(len(other) == len(fullest) and other != fullest for other in readings):
        raise DataError(
            f'"{name}" holds dates, but the model knows it as texts such as {quoted(position, 1)}, whose day and '
            f'month could swap. Read the file with col_types={{"{name}": "text"}}.'
        )
    return dict(fullest.items())


def _unseen_as_missing(column: Nominal, codes: Integers) -> None:
    unseen = codes == _UNSEEN
    if unseen.any():
        labels = [column.labels[code] for code in np.unique(column.codes[unseen]).tolist()]
        warn(
            f'"{column.name}" has levels that the training rows did not have: {quoted(labels)}. They count as '
            "missing. To predict such rows, put step_novel() before the other steps on this column."
        )
        codes[unseen] = _MISSING


@dataclass(frozen=True, eq=False)
class LevelRule:
    """A column's new `levels`, and the level that `missing` values and `unseen` ones go to.

    With no level to go to, an unseen value becomes missing if the rule is `closed`, and otherwise stays.
    """

    column: str
    levels: tuple[str, ...]
    ordered: bool = False
    missing: str | None = None
    unseen: str | None = None
    closed: bool = True

    def apply(self, column: Nominal) -> Nominal:
        own = {label_text(label): label for label in column.labels}  # a class keeps its own type
        levels = self.levels
        if not self.closed:
            present = (label_text(column.labels[code]) for code in np.flatnonzero(column.counts).tolist())
            levels = tuple(dict.fromkeys((*levels, *present)))
        position = {level: index for index, level in enumerate(levels)}
        codes = _positions(column, position)
        if self.missing is not None:
            codes[codes == _MISSING] = position[self.missing]
        if self.unseen is None:
            _unseen_as_missing(column, codes)
        else:
            codes[codes == _UNSEEN] = position[self.unseen]
        labels = tuple(own.get(level, level) for level in levels)
        return Nominal(self.column, codes, labels, True, self.ordered)


@dataclass(frozen=True, eq=False)
class Relevel(BaseTransform):
    """Apply a rule to each of some categories."""

    rules: tuple[LevelRule, ...]

    def apply(self, table: Table) -> Table:
        return table.replace(*(rule.apply(table.nominal(rule.column)) for rule in self.rules))

    def keeping(self, values: Mapping[str, Collection[str]]) -> Self:
        rules = []
        for rule in self.rules:
            kept = values[rule.column] if rule.column in values else set(rule.levels)
            # Without the level that it sends values to, a rule has no effect that is needed.
            if kept and all(level is None or level in kept for level in (rule.missing, rule.unseen)):
                known = tuple(one for one in rule.levels if one in kept)
                rules.append(replace(rule, levels=known))
        return replace(self, rules=tuple(rules))


@dataclass(frozen=True, eq=False)
class Coding(Expansion):
    """A category as numbers: a row of `contrasts` for each level, or else indicators of the last levels.

    A block that is narrowed on saving `stays_sparse` if it was, since storage decides the last bit of a sum.
    """

    levels: tuple[str, ...]
    columns: tuple[str, ...]
    contrasts: Floats | None = None
    stays_sparse: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns

    @cached_property
    def _position(self) -> dict[str, int]:
        return {level: index for index, level in enumerate(self.levels)}

    @property
    def _is_sparse(self) -> bool:
        return self.contrasts is None and (self.stays_sparse or len(self.columns) >= SPARSE_FROM)

    def keeping(self, values: Collection[str]) -> Self:
        levels = tuple(level for level in self.levels if level in values)
        if levels == self.levels:
            return self
        if self.contrasts is not None:  # each column depends on every level
            return replace(self, columns=())
        places = [at for at, level in enumerate(self.levels[-len(self.columns) :]) if level in values]
        columns = tuple(self.columns[at] for at in places)
        witness = self.witness_among(places)
        return replace(self, levels=levels, columns=columns, witness=witness, stays_sparse=self._is_sparse)

    def values(self, table: Table) -> Matrix:
        column, width = table.nominal(self.column), len(self.columns)
        codes = _positions(column, self._position)
        _unseen_as_missing(column, codes)
        skipped = len(self.levels) - width
        if not self._is_sparse:
            rows = np.eye(len(self.levels))[:, skipped:] if self.contrasts is None else self.contrasts
            return np.c_[rows.T, np.full(width, np.nan)].take(codes, axis=1).T
        from scipy import sparse

        marked = codes >= skipped
        offsets = np.concatenate([[0], np.cumsum(marked)]).astype(np.int32)
        indices = (codes[marked] - skipped).astype(np.int32)
        matrix = sparse.csr_array((np.ones(len(indices)), indices, offsets), shape=(len(codes), width))
        return self.with_missing_rows(matrix, codes == _MISSING)


@dataclass(frozen=True, eq=False)
class Encode(Expand):
    """Turn categories into columns of numbers. `complement` names a logical column and a new one for its false."""

    parts: tuple[Coding, ...]
    keep_original_cols: bool = False
    complement: tuple[str, str] | None = None

    def apply(self, table: Table) -> Table:
        if self.complement:
            column, false = self.complement
            table = table.append(Numeric((false,), 1 - table.dense([column])))
        return super().apply(table)

    def pull_back(self, form: LinearForm) -> LinearForm:
        if not self.complement or self.complement[1] not in form.position:
            return form
        column, false = self.complement
        weights = form.weights_of([false])
        return form.without([false]).plus([column], -weights, weights[:, 0])
