"""What every transform can do."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from svmstat.arrays import Floats
from svmstat.geometry.linear_form import LinearForm
from svmstat.tables.table import Table


class Origin(NamedTuple):
    """How a transform made a column: from which `inputs`, and its `label` given the labels of those."""

    inputs: tuple[str, ...]
    label: Callable[[list[str]], str]


@dataclass(frozen=True, eq=False)
class BaseTransform:
    """A frozen record of learned numbers. The methods here are those of one that changes nothing.

    An affine transform overrides `pull_back`. Any other lists the columns that it makes in
    `nonlinear_outputs`, and each of those becomes a term of the boundary in its own right.
    """

    def apply(self, table: Table) -> Table:
        return table

    def pull_back(self, form: LinearForm) -> LinearForm:
        """The same function of this transform's inputs. `form` uses none of the `nonlinear_outputs`."""
        return form

    @property
    def nonlinear_outputs(self) -> tuple[str, ...]:
        return ()

    def origin(self, column: str) -> Origin | None:
        """How the column was made or changed, or None if it keeps its meaning."""
        return None

    def invert(self, column: str, values: Floats) -> Floats:
        """Undo what was done to a column in place, to give values back in their own units."""
        return values

    def clipped(self) -> dict[str, tuple[float, float]]:
        """The output columns that are clipped, each with its range."""
        return {}

    def filled(self) -> dict[str, float]:
        """The numeric columns whose missing values are filled, each with its value."""
        return {}

    def followed_by(self, table: Table) -> Self:
        """The transform to keep, given the training table as a later step has left it."""
        return self

    def without(self, columns: Collection[str]) -> Self | Identity:
        """The transform for a table that lacks these numeric columns. It makes nothing that depends on them."""
        return self

    def keeping(self, values: Mapping[str, Collection[str]]) -> Self:
        """The transform that knows only these levels or words of each column that is named."""
        return self


class Identity(BaseTransform):
    """What a step leaves when it has nothing to do to new data."""


@dataclass(frozen=True, eq=False)
class ByColumn(BaseTransform):
    """A transform that works on each of its `columns` alone. Its arrays have a number for each."""

    columns: tuple[str, ...]

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.columns)}

    def without(self, columns: Collection[str]) -> Self | Identity:
        kept = {name: at for name, at in self.position.items() if name not in columns}
        arrays = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        fewer: Any = {name: own[list(kept.values())] for name, own in arrays.items()}
        return replace(self, columns=tuple(kept), **fewer) if kept else Identity()
