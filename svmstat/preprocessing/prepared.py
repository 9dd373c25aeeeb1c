"""A recipe after training: learning its steps in turn, and applying them to new data."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.display import Shown
from svmstat.errors import (
    ArgumentError,
    DataError,
    check_choice,
    counted,
    prefixing_errors,
    quoted,
    suggestion,
    warn,
)
from svmstat.preprocessing.steps.base import Step, Trained
from svmstat.preprocessing.steps.categories import Novel
from svmstat.preprocessing.transforms import Transform
from svmstat.preprocessing.transforms.levels import Relevel
from svmstat.preprocessing.transforms.project import Project
from svmstat.preprocessing.transforms.text import Split
from svmstat.preprocessing.trimming import trimmed_steps
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.frames import FrameLike, as_frame
from svmstat.tables.schema import Schema
from svmstat.tables.table import Table


@dataclass(frozen=True, eq=False)
class PreparedStep:
    """A step, the columns that it chose, and what it learned.

    `means` are the training means of the transform's nonlinear outputs, at which a slice holds them.
    """

    step: Step
    columns: tuple[str, ...]
    transform: Transform
    statistics: dict[str, Any]
    means: Floats


@dataclass(frozen=True, eq=False, repr=False)
class PreparedRecipe(Shown):
    """A trained recipe. `means` are the training means of the schema's predictors (NaN if not numeric)."""

    schema: Schema
    steps: tuple[PreparedStep, ...]
    means: Floats
    n_rows: int
    # The baked rows can be views of the frame, which pandas keeps from changing only while it is held.
    retained: tuple[Table, pd.DataFrame] | None = None

    @cached_property
    def _touched(self) -> tuple[str, ...]:
        """The columns other than predictors that some step works on."""
        return tuple(name for name in self.schema.roles if any(name in step.columns for step in self.steps))

    @property
    def text_columns(self) -> set[str]:
        # Those that are cut into words.
        return {name for one in self.steps if isinstance(one.transform, Split) for name in one.columns}

    def apply(self, table: Table, steps: int | None = None) -> Table:
        """Bake a table through all the steps, or the first few. Every row stays, in order."""
        absent = [name for name in self._touched if name not in table]
        if absent:
            table = table.replace(*(self.schema.blank(name, len(table)) for name in absent))
        for number, prepared in enumerate(self.steps[:steps], 1):
            with _blaming(prepared.step.name, number):
                table = prepared.transform.apply(table)
        return table.drop(absent) if absent else table

    def bake_table(self, frame: pd.DataFrame, others: Collection[str] | None = None) -> Table:
        return self.apply(self.schema.read(frame, others))

    def bake(self, new_data: FrameLike | None = None) -> pd.DataFrame:
        """Apply the steps to new data; with none, return the processed training rows.

        Steps that drop or repeat rows act on the training rows only. The outcome may be absent.
        """
        if new_data is not None:
            frame = as_frame(new_data, "new_data")
            return self.bake_table(frame).to_frame(frame.index)
        if self.retained is None:
            raise DataError("This recipe does not keep its training rows. Give data: bake(new_data).")
        return self.retained[0].to_frame(self.retained[1].index)

    def tidy(
        self, number: int | None = None, *, id: str | None = None, type: Literal["coef", "variance"] = "coef"
    ) -> pd.DataFrame:
        """What one step learned, by its `number` (from 1) or `id`; with neither, the list of steps.

        Each ``step_*`` method names its columns. `type` is for `step_pca`: its loadings or its variances.
        """
        check_choice("type", type, ["coef", "variance"])
        ids = [step.step.id or f"{step.step.name}_{index}" for index, step in enumerate(self.steps, 1)]
        if id is not None:
            if id not in ids:
                raise ArgumentError(f'No step has id="{id}". {suggestion(id, ids)}')
            number = ids.index(id) + 1
        if number is None:
            types = [step.step.name for step in self.steps]
            return pd.DataFrame({"number": range(1, len(ids) + 1), "type": types, "id": ids})
        if number not in range(1, len(ids) + 1):
            raise ArgumentError(f"There is no step {number!r}: the recipe has {len(ids)}, numbered from 1.")
        step = self.steps[number - 1]
        if type == "coef":
            return pd.DataFrame(step.statistics)
        if not isinstance(step.transform, Project):
            raise ArgumentError(f'Step {number} has no components. type="variance" is for step_pca().')
        return pd.DataFrame(step.transform.variance_table())

    def invert(self, column: str, values: Floats, steps: int | None = None) -> Floats:
        """A column's values back in its own units, from how they stand after the steps, or the first few."""
        for prepared in reversed(self.steps[:steps]):
            values = prepared.transform.invert(column, values)
        return values

    def trimmed(self, unwanted: Collection[str] = ()) -> PreparedRecipe:
        """The recipe as it is pickled: with no rows, and only the levels and words that baking needs.

        The baked columns that are `unwanted` need none.
        """
        return replace(self, steps=trimmed_steps(self.steps, self.schema, unwanted), retained=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.trimmed())

    def _sections(self) -> list[str | pd.DataFrame]:
        lines = [
            f"{number}. step_{step.step.name}: {quoted(step.columns) or 'no columns'}"
            for number, step in enumerate(self.steps, 1)
        ]
        return [f"Recipe trained on {counted(self.n_rows, 'row')}", *lines]


class Trainable(Protocol):
    """A step, or something that stands for one whose columns and numbers are known already."""

    @property
    def name(self) -> str: ...

    def train(self, table: Table) -> Trained: ...


def prepare(steps: Sequence[Trainable], schema: Schema, table: Table) -> tuple[PreparedRecipe, Table]:
    """Learn the steps from a table of training rows; return them with the baked rows."""
    if len(table) == 0:
        raise DataError("The training data have no rows. Check the filter or split that made them.")
    n_rows, means = len(table), _means(table, schema.predictors)
    prepared: list[PreparedStep] = []
    for number, trainable in enumerate(steps, 1):
        with _blaming(trainable.name, number):
            step, columns, learned = trainable.train(table)
            baked = learned.transform.apply(table if learned.rows is None else table.take(learned.rows))
            others = [name for name in columns if name in schema.roles]
            if others and not set(baked.predictors) <= set(table.predictors):
                raise DataError(
                    f'It would make predictors from the {schema.roles[others[0]]} "{others[0]}". '
                    "Select predictors only."
                )
            if step.imputes and schema.outcome in columns:
                _note_invented(table, str(schema.outcome))
            if len(baked) == 0:
                remedy = "Impute the missing values, or select fewer columns."
                raise DataError(f"It leaves no training rows. {remedy}")
        prepared = [replace(item, transform=item.transform.followed_by(baked)) for item in prepared]
        if isinstance(learned.transform, Split):
            prepared = [_open_to_new_texts(item, columns) for item in prepared]
        table = baked
        outputs = _means(baked, learned.transform.nonlinear_outputs)
        prepared.append(PreparedStep(step, columns, learned.transform, dict(learned.statistics), outputs))
    return PreparedRecipe(schema, tuple(prepared), means, n_rows), table


def _open_to_new_texts(prepared: PreparedStep, texts: Collection[str]) -> PreparedStep:
    """Nearly every new text is unseen, so a column that is cut into words must not be held to its levels."""
    if not isinstance(prepared.step, Novel) or not isinstance(prepared.transform, Relevel):
        return prepared
    own_rules = prepared.transform.rules
    rules = (replace(rule, closed=False) if rule.column in texts else rule for rule in own_rules)
    return replace(prepared, transform=Relevel(tuple(rules)))


def _note_invented(table: Table, outcome: str) -> None:
    if missing := int(pd.isna(table.block(outcome).column(0)).sum()):
        warn(
            f'Imputing makes up the outcome "{outcome}" for {counted(missing, "row")}, and a model would learn '
            f'from them. Select predictors only, and add step_naomit("{outcome}").'
        )


def _means(table: Table, names: Sequence[str]) -> Floats:
    means = np.full(len(names), np.nan)
    numeric = [table.columns[name][0].kind in NUMBER_KINDS for name in names]
    if any(numeric):
        means[numeric] = table.summary([name for name, kept in zip(names, numeric, strict=True) if kept]).mean
    return means


def _blaming(name: str, number: int) -> AbstractContextManager[None]:
    return prefixing_errors(f"step_{name} (step {number}): ")
