"""The workflow: a recipe or formula and a model, ready to fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pandas as pd

from svmstat.display import Shown
from svmstat.errors import ArgumentError, DataError, collect_warnings, quoted, warn, warn_again
from svmstat.models.fitting import fit_model
from svmstat.models.specs import ModelSpec
from svmstat.preprocessing.recipes import Recipe, formula_recipe
from svmstat.tables.blocks import Nominal
from svmstat.tables.columns import holds_times
from svmstat.tables.fingerprint import take_fingerprint
from svmstat.tables.frames import FrameLike, as_frame, column_of, snapshot
from svmstat.tables.levels import Label
from svmstat.tables.schema import FEW_WHOLE_NUMBERS, Mode, natural_mode, not_numeric, stray_text
from svmstat.tables.table import CASE_WEIGHTS
from svmstat.threads import blas_within_limit
from svmstat.workflows.coding import MODEL_MATRIX, with_coding
from svmstat.workflows.fitted import FittedWorkflow
from svmstat.workflows.training import Training


@dataclass(frozen=True, repr=False)
class Workflow(Shown):
    """A preprocessor and a model. Every method returns a new workflow."""

    preprocessor: Recipe | str | None = None
    spec: ModelSpec | None = None
    case_weights: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.preprocessor, Recipe | str | None):
            kind = type(self.preprocessor).__name__
            remedy = "Give a formula, or a recipe before prep()."
            raise ArgumentError(f"A {kind} cannot preprocess a workflow. {remedy}")
        if not isinstance(self.spec, ModelSpec | None):
            remedy = "Give one such as svm_linear()."
            raise ArgumentError(f"A {type(self.spec).__name__} is not a model. {remedy}")

    def add_recipe(self, recipe: Recipe) -> Workflow:
        """Use this recipe, in place of any earlier recipe or formula."""
        return replace(self, preprocessor=recipe)

    def add_formula(self, formula: str) -> Workflow:
        """Use the formula's columns as they are, but for coding categories as R does for the model."""
        return replace(self, preprocessor=formula)

    def add_model(self, spec: ModelSpec) -> Workflow:
        """Use this model, in place of any earlier one."""
        return replace(self, spec=spec)

    update_recipe, update_formula, update_model = add_recipe, add_formula, add_model

    def add_case_weights(self, column: str) -> Workflow:
        """Multiply each row's cost by this column. Steps ignore it, as they do R's importance weights."""
        return replace(self, case_weights=str(column))

    def bind(self, data: FrameLike) -> Training:
        """Check the data and convert them, once. Resampling then takes rows of the table."""
        if self.preprocessor is None:
            raise ArgumentError("The workflow has no recipe. Call add_recipe() or add_formula().")
        if self.spec is None:
            raise ArgumentError("The workflow has no model. Call add_model().")
        frame = as_frame(data)
        if len(frame) == 0:
            raise DataError("The training data have no rows. Check the filter or split that made them.")
        given = self.preprocessor
        steps = replace(formula_recipe(given, frame) if isinstance(given, str) else given, template=None)
        if self.case_weights is not None:
            if self.case_weights == steps.outcome:
                remedy = "Name another column as the case weights."
                raise ArgumentError(f'"{steps.outcome}" is the outcome. {remedy}')
            columns = tuple(dict.fromkeys((*steps.columns, self.case_weights)))
            steps = replace(steps, columns=columns, roles={**steps.roles, self.case_weights: CASE_WEIGHTS})
        spec = self.spec if self.spec.mode else self.spec.set_mode(_mode(steps, frame))
        schema = steps.schema(frame, spec.mode)
        table = schema.read(frame)
        steps = with_coding(steps, spec, table, is_formula=isinstance(given, str))
        if spec.mode == "classification" and schema.outcome is not None:
            outcome = table.nominal(str(schema.outcome))
            if self.spec.mode is None and len(outcome.labels) > FEW_WHOLE_NUMBERS and stray_text(outcome):
                raise not_numeric(outcome.name, outcome)
            _check_spellings(outcome)
        return Training(steps, spec, schema, table)

    @blas_within_limit
    def fit(self, data: FrameLike, *, event: Label | None = None) -> FittedWorkflow:
        """Learn the recipe and fit the model on these rows. `event` overrides the model's event class."""
        frame = snapshot(data)
        training = self.bind(frame)
        spec = training.spec if event is None else replace(training.spec, event=event)
        with collect_warnings() as notes:
            prepared, design = training.prepare()
            model = fit_model(spec, design)
        warn_again(notes)
        if training.recipe.steps[-1:] == (MODEL_MATRIX,) and not prepared.steps[-1].columns:  # no factors
            prepared = replace(prepared, steps=prepared.steps[:-1])
        marks = take_fingerprint(training.schema, frame, training.table)
        return FittedWorkflow(spec, prepared, model, marks, tuple(map(str, notes)), frame)

    def _sections(self) -> list[str | pd.DataFrame]:
        steps = self.preprocessor
        sections = steps._sections()[1:] if isinstance(steps, Recipe) else [f"formula: {steps or 'none yet'}"]
        if self.case_weights is not None:
            sections.append(f'case weights: "{self.case_weights}"')
        return ["Workflow", *sections, f"model: {self.spec or 'none yet'}"]


def _check_spellings(outcome: Nominal) -> None:
    """Point out classes that look like slips of typing. A categorical's levels were chosen, so they stand."""
    if outcome.declared:
        return
    spellings: dict[str, list[str]] = {}
    for label in map(str, outcome.labels):
        spellings.setdefault(label.strip().casefold(), []).append(label)
    if odd := [label for key, same in spellings.items() if len(same) > 1 or not key for label in same]:
        warn(
            f'"{outcome.name}" has classes that are blank, or differ only in case or spaces: {quoted(odd)}. Each is '
            'a class of its own. Correct them, or confirm them with astype("category").'
        )


def _mode(steps: Recipe, frame: pd.DataFrame) -> Mode:
    if steps.outcome is None:
        raise ArgumentError('The recipe has no outcome. Name one in its formula: "outcome ~ ...".')
    outcome = column_of(frame, steps.outcome)
    if holds_times(outcome):
        raise ArgumentError(
            f'The outcome "{steps.outcome}" holds dates or durations. Convert it to a number, such as days, or '
            'give the model mode="classification".'
        )
    if mode := natural_mode(outcome):
        return mode
    values = [f"{value:g}" for value in sorted(outcome.dropna().unique())]
    raise ArgumentError(
        f'The outcome "{steps.outcome}" has a few whole numbers ({quoted(values)}), which could be classes or '
        'amounts. Give the model mode="classification" or mode="regression".'
    )


def workflow(preprocessor: Recipe | str | None = None, spec: ModelSpec | None = None) -> Workflow:
    """Start a workflow, as R's ``workflows::workflow``, with a recipe or formula and a model if given.

    Examples
    --------
    >>> import pandas as pd, svmstat as sv
    >>> data = pd.DataFrame({"year": [2000, 2001, 2002, 2003], "late": [0, 0, 1, 1]})
    >>> sv.workflow("late ~ year", sv.svm_linear()).fit(data).predict(data)["pred_class"].tolist()
    [0, 0, 1, 1]
    """
    return Workflow(preprocessor, spec)
