"""The steps that a workflow adds by itself, so that categories and logicals reach the model as they do in R."""

from collections.abc import Sequence
from dataclasses import replace

from svmstat.models.specs import ModelSpec
from svmstat.preprocessing.prepared import PreparedStep
from svmstat.preprocessing.recipes import Recipe
from svmstat.preprocessing.steps.categories import ModelMatrix, check_category, false_column
from svmstat.preprocessing.transforms import Transform
from svmstat.preprocessing.transforms.levels import Encode
from svmstat.tables.selectors import all_nominal_predictors, all_predictors
from svmstat.tables.table import Table

MODEL_MATRIX = ModelMatrix.on(all_predictors())


def with_coding(steps: Recipe, spec: ModelSpec, table: Table, *, is_formula: bool) -> Recipe:
    """The recipe, ending in the coding that R would give its factors: the engine's own, or else a formula's."""
    kinds = ("nominal", "logical")
    nominal, logical = ([name for name in table.predictors if table.kind(name) == kind] for kind in kinds)
    for name in nominal if is_formula else ():
        check_category(table.nominal(name))
    if not spec.codes_factors:
        return steps.step_dummy(all_nominal_predictors()) if is_formula and nominal else steps
    if is_formula and logical:
        # R's formula makes numbers of logicals, two of the first. Either step stops them counting as factors.
        steps = steps.add_step(ModelMatrix.on(logical[0]))
        numbers = [*logical, false_column(logical[0])]
        steps = steps.step_normalize(*numbers) if spec.scaled else steps.step_range(*numbers, clipping=False)
    if not nominal and not logical:
        return steps
    return replace(steps, steps=(*(step for step in steps.steps if step != MODEL_MATRIX), MODEL_MATRIX))


def codes_formula_logicals(steps: Recipe) -> bool:
    """Whether the steps are those that `with_coding` gives a formula with logicals."""
    return bool(steps.steps) and isinstance(steps.steps[0], ModelMatrix) and steps.steps[0] != MODEL_MATRIX


def coded_names(transform: Transform, columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The numbers that stand for each factor or logical, in the order of R's ``model.matrix``."""
    names: dict[str, tuple[str, ...]] = {name: (name,) for name in columns}
    if not isinstance(transform, Encode):
        return names
    if complement := transform.complement:
        names[complement[0]] = complement[::-1]
    return names | {part.column: part.names for part in transform.parts}


def coded_terms(steps: Sequence[PreparedStep]) -> set[str]:
    """The columns that have kernlab's coding, and that a model therefore leaves unscaled."""
    coding = (step for step in steps if isinstance(step.step, ModelMatrix))
    return {
        name for step in coding for own in coded_names(step.transform, step.columns).values() for name in own
    }
