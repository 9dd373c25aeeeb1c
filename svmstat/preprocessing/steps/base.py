"""What every step has in common."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple, Self, dataclass_transform

import numpy as np
import pandas as pd

from svmstat.arrays import Integers
from svmstat.display import keywords
from svmstat.errors import ArgumentError, DataError, UnsupportedError, quoted
from svmstat.parameters import Range, Tune
from svmstat.preprocessing.transforms import Transform
from svmstat.preprocessing.transforms.base import Identity
from svmstat.preprocessing.transforms.custom import Custom, frame_of
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.schema import not_numeric
from svmstat.tables.selectors import Selection, Selector, as_selectors, select
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, Table

NOMINAL = frozenset({"nominal"})


class Learned(NamedTuple):
    """What a step learned: its transform, the columns of its ``tidy()``, and the training rows to keep."""

    transform: Transform
    statistics: Mapping[str, Any]
    rows: Integers | None = None


class Trained(NamedTuple):
    """A step with the columns that it chose and what it learned from them."""

    step: Step
    columns: tuple[str, ...]
    learned: Learned

    @property
    def name(self) -> str:
        return self.step.name

    def train(self, table: Table) -> Trained:
        return self


BUILT_IN_STEPS: dict[str, type[Step]] = {}


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Options:
    """Makes every subclass a frozen dataclass, so that a step's annotated attributes are its options."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False)(cls)


class Step(_Options):
    """One step of a recipe. For your own, subclass this with a `name`, annotated options, `prep` and `bake`.

    A step holds nothing that is learned from data. Its class variables say what other code needs to know of it.

    Attributes
    ----------
    name
        Without ``step_``.
    accepts
        The kinds of column that it works on: "double", "integer", "logical" and "nominal". None is any.
    ranges
        The `Range` in which `tune_grid` looks for each option, unless it is given another.
    r_package
        The package that has a step of this name and these options.
    imputes, drops_rows, changes_values
        Whether it fills missing values; drops or repeats training rows; does more than remove rows or columns.
    quotes
        The column of its ``tidy()`` that holds levels or words from the data, which a saved fit must not give away.
    sandwich_allows
        Whether it learns nothing but levels, ranges, and the means and standard deviations in `standardizes`.
    standardizes
        Which of those it takes out of its columns. None says that it undoes the work of earlier steps that did.
    """

    name: ClassVar[str]
    accepts: ClassVar[Collection[str] | None] = NUMBER_KINDS
    ranges: ClassVar[Mapping[str, Range]] = {}
    r_package: ClassVar[Literal["recipes", "kernlab", "textrecipes", "themis"] | None] = None
    imputes: ClassVar[bool] = False
    drops_rows: ClassVar[bool] = False
    changes_values: ClassVar[bool] = True
    quotes: ClassVar[str | None] = None
    sandwich_allows: ClassVar[bool] = False
    standardizes: ClassVar[tuple[Literal["mean", "sd"], ...] | None] = ()

    selectors: tuple[Selector, ...]
    id: str | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("svmstat.") and "name" in vars(cls):
            BUILT_IN_STEPS[cls.name] = cls

    def __post_init__(self) -> None:
        if not hasattr(self, "name"):
            remedy = 'Give its class one: name = "my_step".'
            raise ArgumentError(f"The step {type(self).__name__} has no name. {remedy}")
        for item in fields(self):
            value = getattr(self, item.name)
            if isinstance(value, np.generic):  # a value from a tuning grid
                object.__setattr__(self, item.name, value := value.item())
            wanted = {"bool": bool, "str": str}.get(getattr(item.type, "__name__", str(item.type)))
            if wanted and not isinstance(value, wanted | Tune):
                kind = "True or False" if wanted is bool else "text"
                raise ArgumentError(f"{item.name}={value!r} cannot be used. Give {kind}.")
        if not self.tuned():
            self.check_options()

    @classmethod
    def on(cls, *columns: Selection, **options: Any) -> Self:
        """The step for these columns, to give to `Recipe.add_step`. Any option may be ``tune()``."""
        return cls(selectors=as_selectors(columns), **options)

    def check_options(self) -> None:
        """Refuse options that cannot be used. Called once no option is a ``tune()`` marker."""

    def prep(self, data: pd.DataFrame, outcome: pd.Series | None) -> Any:
        """Learn from the training rows of the chosen columns. What this returns is given to `bake`."""

    def bake(self, data: pd.DataFrame, learned: Any) -> pd.DataFrame:
        """The columns that replace the chosen ones, for any rows."""
        raise UnsupportedError(f"{type(self).__name__} has no bake(data, learned) of its own. Write one.")

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        # Built-in steps replace this, and return a transform that SQL, R and the model file know.
        if others := [name for name in columns if name in table.roles]:
            raise DataError(
                f"A step of your own changes predictors only, and {quoted(others)} is not one. Leave it out."
            )
        outcome = table.named(OUTCOME)
        target = frame_of(table, (outcome,))[outcome] if outcome else None
        learned = self.prep(frame_of(table, columns), target)
        return Learned(Custom.of(self.name, self.bake, learned, table, columns), {"terms": columns})

    def train(self, table: Table) -> Trained:
        if tuned := self.tuned():
            raise ArgumentError(f"{quoted(tuned)} is marked tune(). Use tune_grid() or finalize_workflow().")
        columns = self.choose(table)
        learned = self.learn(table, columns) if columns else Learned(Identity(), {"terms": ()})
        return Trained(self, columns, learned)

    def choose(self, table: Table) -> tuple[str, ...]:
        columns = select(self.selectors, table)
        if self.accepts is not None:
            weights = table.named(CASE_WEIGHTS)
            if weights and Selector("name", weights) not in self.selectors:  # not by everything()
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

    @property
    def is_built_in(self) -> bool:
        return BUILT_IN_STEPS.get(self.name) is type(self)

    def options(self) -> dict[str, Any]:
        names = (item.name for item in fields(self) if item.name not in ("selectors", "id"))
        return {name: getattr(self, name) for name in names}

    def changed_options(self) -> dict[str, Any]:
        defaults = {item.name: item.default for item in fields(self)}
        return {name: value for name, value in self.options().items() if value != defaults[name]}

    def tuned(self) -> dict[str, Tune]:
        return {name: value for name, value in self.options().items() if isinstance(value, Tune)}

    def __repr__(self) -> str:
        arguments = [*shortened(map(repr, self.selectors)), *keywords(self.changed_options())]
        return f"step_{self.name}({', '.join(arguments)})"


class StepAdder:
    """The base of each family's mixin of ``step_*`` methods."""

    def add_step(self, step: Step) -> Self:
        raise NotImplementedError

    def _add(self, step: type[Step], arguments: dict[str, Any], **changed: Any) -> Self:
        """Add a step, from the ``locals()`` of its method."""
        options = {item.name: arguments[item.name] for item in fields(step) if item.name != "selectors"}
        return self.add_step(step.on(*arguments["columns"], **options | changed))


def as_tuple(values: Any) -> Any:
    """A frozen copy of an option that lists values. None and a ``tune()`` marker stay as they are."""
    if values is None or isinstance(values, Tune):
        return values
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    return tuple(sorted(values, key=str) if isinstance(values, set | frozenset) else values)


def shortened(texts: Iterable[str]) -> list[str]:
    listed = list(texts)
    return listed if len(listed) <= 8 else [*listed[:8], "..."]
