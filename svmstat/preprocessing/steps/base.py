"""What every step has in common."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from svmstat.arrays import Integers
from svmstat.errors import ArgumentError, DataError
from svmstat.parameters import Tune
from svmstat.preprocessing.transforms.base import Transform
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.schema import not_numeric
from svmstat.tables.selectors import Selector, select
from svmstat.tables.table import CASE_WEIGHTS, Table

NOMINAL = frozenset({"nominal"})


class Learned(NamedTuple):
    """What a step learned: its transform, the columns of its ``tidy()``, and the training rows to keep."""

    transform: Transform
    statistics: Mapping[str, Any]
    rows: Integers | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Step:
    """A step's options, named as in R. It holds nothing that is learned from data."""

    name: ClassVar[str]
    """R's name without ``step_``."""
    r_package: ClassVar[Literal["recipes", "kernlab", "textrecipes", "themis"]]
    """The R package that does this step's work. Every step declares its own, and none inherits it."""
    accepts: ClassVar[frozenset[str] | None] = NUMBER_KINDS
    """The kinds of column that the step works on; None for any."""

    selectors: tuple[Selector, ...]
    id: str | None = None

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            if isinstance(value, np.generic):  # a value from a tuning grid
                object.__setattr__(self, item.name, value := value.item())
            wanted = {"bool": bool, "str": str}.get(str(item.type))
            if wanted and not isinstance(value, wanted | Tune):
                kind = "True or False" if wanted is bool else "text"
                raise ArgumentError(f"{item.name}={value!r} cannot be used. Give {kind}.")
        if not self.tuned():
            self.check_options()

    def check_options(self) -> None:
        """Refuse options that cannot be used. Called once no option is a ``tune()`` marker."""

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        """Learn from the training rows. `columns` is never empty."""
        raise NotImplementedError

    def choose(self, table: Table) -> tuple[str, ...]:
        """The columns that the step will work on."""
        columns = select(self.selectors, table)
        if self.accepts is not None:
            weights = table.named(CASE_WEIGHTS)
            if (
                weights and Selector("name", weights) not in self.selectors
            ):  # everything() must not rescale them
                columns = tuple(name for name in columns if name != weights)
            for name in columns:
                if (kind := table.kind(name)) in self.accepts:
                    continue
                if "double" in self.accepts:
                    raise not_numeric(name, table.block(name))
                remedy = "Add step_tokenize() first." if "tokens" in self.accepts else "Select other columns."
                if "nominal" in self.accepts and kind in ("logical", "integer"):
                    remedy = 'If it is a category, convert it with astype("category").'
                wanted = " or ".join(sorted(self.accepts))
                raise DataError(f'"{name}" is {kind}, and this step needs {wanted} columns. {remedy}')
        return columns

    def options(self) -> dict[str, Any]:
        """The step's arguments, other than its selectors and id."""
        return {
            item.name: getattr(self, item.name)
            for item in fields(self)
            if item.name not in ("selectors", "id")
        }

    def tuned(self) -> dict[str, Tune]:
        return {name: value for name, value in self.options().items() if isinstance(value, Tune)}

    def __repr__(self) -> str:
        defaults = {item.name: item.default for item in fields(self)}
        shown = [repr(selector) for selector in self.selectors[:8]] + ["..."] * (len(self.selectors) > 8)
        shown += [f"{name}={value!r}" for name, value in self.options().items() if value != defaults[name]]
        return f"step_{self.name}({', '.join(shown)})"


class StepAdder:
    """The base of each family's mixin of ``step_*`` methods."""

    def add_step(self, step: Step) -> Self:
        raise NotImplementedError


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """``PC1`` to ``PC9``, or ``PC01`` to ``PC10``, as recipes names columns."""
    return tuple(f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1))


def as_tuple(values: Any) -> Any:
    """A frozen copy of an option that lists values. None and a ``tune()`` marker stay as they are."""
    if values is None or isinstance(values, Tune):
        return values
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    return tuple(sorted(values, key=str) if isinstance(values, set | frozenset) else values)


def untuned(value: Any) -> Any:
    """Let a ``tune()`` marker into a typed field. No step is prepared while it holds one."""
    return value
