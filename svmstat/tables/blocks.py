"""The kinds of column block that a Table is made of."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, Self

import numpy as np
import pandas as pd

from svmstat.arrays import Integers, Matrix, is_sparse, take_rows
from svmstat.tables.frames import factor_of
from svmstat.tables.levels import Label, sort_levels
from svmstat.tables.summary import Summary, summarize

NumericKind = Literal["double", "integer", "logical"]
NUMBER_KINDS = frozenset({"double", "integer", "logical"})


class Block(Protocol):
    """One or more named columns held in one array."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def kind(self) -> str: ...

    def take(self, rows: Integers) -> Self: ...

    def column(self, position: int) -> Any:
        """One column, as an array that pandas accepts."""


class OneColumn:
    """The base of the blocks that hold a single column."""

    name: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True, eq=False)
class Numeric:
    """Dense or sparse float64 columns. NaN is a missing value; `kind` is the type that R would see."""

    names: tuple[str, ...]
    values: Matrix
    kind: NumericKind = "double"
    known_summary: Summary | None = field(default=None, repr=False)

    @property
    def summary(self) -> Summary:
        # Python 3.11's cached_property would make all threads wait on one lock.
        summary = self.known_summary or summarize(self.values)
        object.__setattr__(self, "known_summary", summary)
        return summary

    def take(self, rows: Integers) -> Numeric:
        return Numeric(self.names, take_rows(self.values, rows), self.kind)

    @cached_property
    def _by_column(self) -> Any:
        return self.values.tocsc() if is_sparse(self.values) else None

    def column(self, position: int) -> Any:
        if is_sparse(self.values):
            return pd.arrays.SparseArray.from_spmatrix(self._by_column[:, position : position + 1])  # type: ignore[attr-defined]
        values = self.values[:, position]
        if self.kind == "double" or not np.isfinite(values).all():
            return values
        # New data can have fractions in a column that had none in training.
        narrow = values.astype(bool if self.kind == "logical" else np.int64)
        return narrow if np.array_equal(narrow, values) else values


@dataclass(frozen=True, eq=False)
class Nominal(OneColumn):
    """A factor or a text column: `codes` index `labels`, and -1 is a missing value.

    Predictors have text labels; a class outcome keeps its own values. Unless `declared`, the labels are
    in no order and may include some that no row has, so anything learned must come from `levels`.
    """

    kind = "nominal"
    name: str
    codes: Integers
    labels: tuple[Any, ...]
    declared: bool = False
    ordered: bool = False

    @cached_property
    def counts(self) -> Integers:
        """How many rows have each label."""
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def present(self) -> list[Label]:
        """The labels that some row has, in level order."""
        labels = [self.labels[position] for position in np.flatnonzero(self.counts).tolist()]
        return labels if self.declared else sort_levels(labels)

    def levels(self) -> list[Label]:
        """R's levels: all of a declared factor's, or else the sorted values."""
        return list(self.labels) if self.declared else self.present()

    def codes_in(self, levels: Any, unknown: int = -2) -> Integers:
        """Each row's position in `levels`; -1 where it is missing and `unknown` where it is not there."""
        position = {level: index for index, level in enumerate(levels)}
        return np.array([position.get(label, unknown) for label in self.labels] + [-1])[self.codes]

    def take(self, rows: Integers) -> Nominal:
        return Nominal(self.name, self.codes[rows], self.labels, self.declared, self.ordered)

    def column(self, position: int = 0) -> Any:
        levels = self.levels()
        return factor_of(self.codes_in(levels), levels, self.ordered)


@dataclass(frozen=True, eq=False)
class Opaque(OneColumn):
    """A column that steps cannot work on, such as a date, carried along unchanged."""

    kind = "other"
    name: str
    values: Any

    def take(self, rows: Integers) -> Opaque:
        return Opaque(self.name, self.values.take(rows))

    def column(self, position: int = 0) -> Any:
        return self.values
