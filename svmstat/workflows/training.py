"""A workflow bound to checked data: where every fit, fold and resample starts."""

from __future__ import annotations

from typing import NamedTuple

from svmstat.arrays import Integers
from svmstat.errors import collect_warnings
from svmstat.models.design import Design
from svmstat.models.specs import ModelSpec
from svmstat.preprocessing.back_transform import outcome_scale
from svmstat.preprocessing.prepared import PreparedRecipe, prepare
from svmstat.preprocessing.recipes import Recipe
from svmstat.tables.schema import Schema
from svmstat.tables.table import Table
from svmstat.workflows.coding import coded_terms


class Training(NamedTuple):
    """A workflow bound to data: its final recipe, its model with the mode settled, and the raw table."""

    recipe: Recipe
    spec: ModelSpec
    schema: Schema
    table: Table

    def on_rows(self, rows: Integers) -> Training:
        return self._replace(table=self.table.take(rows))

    def design(self) -> Design:
        """What the model is fitted to. The warnings are left to the fit itself."""
        with collect_warnings():
            return self.prepare()[1]

    def prepare(self) -> tuple[PreparedRecipe, Design]:
        prepared, baked = prepare(self.recipe.steps, self.schema, self.table)
        outcome = self.schema.outcome
        is_number = self.schema.kinds.get(str(outcome)) == "double"
        is_changed = is_number and any(outcome in step.columns for step in prepared.steps)
        unit = abs(outcome_scale(prepared)[1]) if is_changed else 1.0
        return prepared, Design.of(baked, unit, coded_terms(prepared.steps))
