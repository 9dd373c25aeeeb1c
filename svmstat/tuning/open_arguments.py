"""Find the arguments that a workflow leaves open, and fill them in."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError, check_type, counted, quoted, suggestion
from svmstat.models.specs import ModelSpec
from svmstat.parameters import Range, Tune
from svmstat.preprocessing.recipes import Recipe
from svmstat.preprocessing.steps.base import Step
from svmstat.tables.prediction_names import DECISION, PRED, PRED_CLASS, RESID
from svmstat.workflows.specification import Workflow

_SCORE_COLUMNS = ("id", "row", "metric", "estimate", "mean", "n", "std_err", "event", "type", "note")
_RESULT_COLUMNS = (*_SCORE_COLUMNS, PRED, RESID, PRED_CLASS, DECISION)


class Parameter(NamedTuple):
    """An open argument: its name in grids, its own name, its step's position (None for the model) and usual range."""

    name: str
    argument: str
    step: int | None
    range: Range | None


def model_of(workflow: Workflow) -> ModelSpec:
    """The model of something that should be a complete, unfitted workflow."""
    if not isinstance(workflow, Workflow):
        remedy = "Make one: workflow(recipe, model)."
        raise ArgumentError(f"A {type(workflow).__name__} is not an unfitted workflow. {remedy}")
    if workflow.spec is None:
        raise ArgumentError("The workflow has no model. Call add_model().")
    return workflow.spec


def parameters_of(workflow: Workflow) -> list[Parameter]:
    """The arguments marked ``tune()``: the steps' in order, then the model's."""
    spec = model_of(workflow)
    steps = workflow.preprocessor.steps if isinstance(workflow.preprocessor, Recipe) else ()
    owners: list[tuple[int | None, Step | ModelSpec]] = [*enumerate(steps), (None, spec)]
    found = [
        Parameter(mark.id or argument, argument, step, owner.ranges.get(argument))
        for step, owner in owners
        for argument, mark in owner.tuned().items()
    ]
    names = [parameter.name for parameter in found]
    for name in names:
        if names.count(name) > 1 or name in _RESULT_COLUMNS:
            remedy = f'Give that parameter its own: tune("my_{name}").'
            raise ArgumentError(f'The name "{name}" is taken. {remedy}')
    return found


def opened(workflow: Workflow, names: Iterable[str] | None) -> Workflow:
    """A workflow without marks gets them: on the named model arguments, or on main ones left at default."""
    if parameters_of(workflow):
        return workflow
    spec = model_of(workflow)
    if names is None:
        names = [name for name in spec.main_arguments if spec.arguments()[name] == spec.family.defaults[name]]
    return workflow.add_model(spec.set_args(**{name: Tune() for name in names if name in spec.arguments()}))


def check_names(
    parameters: list[Parameter], given: Iterable[Any], what: str, *, complete: bool = True
) -> None:
    """Refuse names that are not open and, if they must be `complete`, open names that are not there."""
    names, listed = [parameter.name for parameter in parameters], list(given)
    for name in listed:
        if name not in names:
            hint = f" {suggestion(name, names)}" if names else ' Mark one, or use a name such as "cost".'
            raise ArgumentError(f'{what} has "{name}", but no argument is marked tune() by that name.{hint}')
    if complete and (lacking := [name for name in names if name not in listed]):
        raise ArgumentError(f"{what} has no value for {quoted(lacking)}. Add one, or remove the tune() mark.")


def filled_steps(
    steps: tuple[Step, ...], parameters: list[Parameter], values: Mapping[str, Any]
) -> tuple[Step, ...]:
    return tuple(
        replace(step, **changes) if (changes := _changes(position, parameters, values)) else step
        for position, step in enumerate(steps)
    )


def filled_model(spec: ModelSpec, parameters: list[Parameter], values: Mapping[str, Any]) -> ModelSpec:
    return spec.set_args(**_changes(None, parameters, values))


def _changes(step: int | None, parameters: list[Parameter], values: Mapping[str, Any]) -> dict[str, Any]:
    own = {parameter.argument: values[parameter.name] for parameter in parameters if parameter.step == step}
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in own.items()}


def as_values(parameters: Mapping[Any, Any] | pd.DataFrame | pd.Series) -> dict[str, Any]:
    """One candidate's values, from a dict or from one row of a table of results."""
    if isinstance(parameters, pd.DataFrame):
        if len(parameters) != 1:
            raise ArgumentError(f"parameters has {counted(len(parameters), 'row')}. Give one: select_best().")
        parameters = parameters.to_dict("records")[0]
    check_type("parameters", parameters, Mapping | pd.Series, "Give a dict: select_best().")
    return {str(name): value for name, value in parameters.items() if name not in _RESULT_COLUMNS}


def finalize_workflow(workflow: Workflow, parameters: Mapping[str, Any] | pd.DataFrame) -> Workflow:
    """The workflow with values in place of its ``tune()`` marks, as R's ``finalize_workflow`` gives it.

    `parameters` is a dict, such as ``select_best()`` returns, or one row of ``show_best()``.
    """
    values = as_values(parameters)
    workflow = opened(workflow, values)
    marked = parameters_of(workflow)
    check_names(marked, values, "parameters")
    if isinstance(recipe := workflow.preprocessor, Recipe):
        workflow = workflow.add_recipe(replace(recipe, steps=filled_steps(recipe.steps, marked, values)))
    return workflow.add_model(filled_model(model_of(workflow), marked, values))
