"""A workflow bound to checked data: where every fit, fold and resample starts."""

from __future__ import annotations

from typing import NamedTuple

from svmstat.models.design import Design
from svmstat.models.specs import ModelSpec
from svmstat.preprocessing.back_transform import outcome_scale
from svmstat.preprocessing.prepared import PreparedRecipe, prepare
from svmstat.preprocessing.recipes import Recipe
from svmstat.preprocessing.transforms.levels import EncodeFactors
from svmstat.tables.schema import Schema
from svmstat.tables.table import Table


class Training(NamedTuple):
    """A workflow bound to data: its final recipe, its model with the mode settled, and the raw table."""

    recipe: Recipe
    spec: ModelSpec
    schema: Schema
    table: Table

    def prepare(self) -> tuple[PreparedRecipe, Design]:
        prepared, baked = prepare(self.recipe.steps, self.schema, self.table)
        return prepared, design_of(prepared, baked)


def design_of(prepared: PreparedRecipe, baked: Table) -> Design:
    """The baked training rows, with what the model must know of the steps that made them."""
    schema = prepared.schema
    outcome_changed = schema.kinds.get(str(schema.outcome)) == "double" and any(
        schema.outcome in step.columns for step in prepared.steps
    )
    coded = {
        name
        for step in prepared.steps
        if isinstance(step.transform, EncodeFactors)
        for name in (*step.columns, *step.transform.nonlinear_outputs, *(step.transform.complement or ()))
    }
    return Design.of(baked, abs(outcome_scale(prepared)[1]) if outcome_changed else 1.0, coded)
