"""The recipe: which columns play which role, and the steps to learn."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from svmstat.display import Shown
from svmstat.errors import ArgumentError, DataError, quoted
from svmstat.preprocessing.prepared import PreparedRecipe, prepare
from svmstat.preprocessing.steps.base import Step
from svmstat.preprocessing.steps.categories import CategorySteps
from svmstat.preprocessing.steps.features import FeatureSteps
from svmstat.preprocessing.steps.filters import FilterSteps
from svmstat.preprocessing.steps.imputing import ImputingSteps
from svmstat.preprocessing.steps.powers import PowerSteps
from svmstat.preprocessing.steps.rows import RowSteps
from svmstat.preprocessing.steps.scaling import ScalingSteps
from svmstat.preprocessing.steps.text import TextSteps
from svmstat.tables.formula import parse_formula
from svmstat.tables.frames import FrameLike, column_of, has_column, snapshot
from svmstat.tables.schema import Mode, Schema, natural_mode
from svmstat.tables.selectors import Selection, as_selectors, select
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, PREDICTOR
from svmstat.threads import blas_within_limit


@dataclass(frozen=True, repr=False)
class Recipe(
    ScalingSteps,
    CategorySteps,
    ImputingSteps,
    FilterSteps,
    PowerSteps,
    FeatureSteps,
    RowSteps,
    TextSteps,
    Shown,
):
    """An untrained recipe. Every method returns a new one.

    Attributes
    ----------
    columns
        The predictors in formula order, then the outcome.
    roles
        The role of every column that is not a predictor.
    template
        The data given to `recipe`. They are never saved or pickled with it.
    """

    columns: tuple[str, ...]
    roles: dict[str, str]
    steps: tuple[Step, ...] = ()
    template: pd.DataFrame | None = field(default=None, compare=False)

    @property
    def outcome(self) -> str | None:
        return next((name for name, role in self.roles.items() if role == OUTCOME), None)

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self.roles)

    def add_step(self, step: Step) -> Self:
        """Add a `Step` of your own: ``rec.add_step(MyStep.on(columns, option=1))``."""
        if not isinstance(step, Step):
            raise ArgumentError(f"{step!r} is not a step. Subclass Step, and give MyStep.on(columns).")
        if not step.selectors:
            remedy = "Give names, or a selector such as all_predictors()."
            raise ArgumentError(f"step_{step.name}() selects no columns. {remedy}")
        if step.id is not None and any(step.id == other.id for other in self.steps):
            raise ArgumentError(f'Two steps have id="{step.id}". Give each its own.')
        return replace(self, steps=(*self.steps, step))

    def update_role(self, *columns: Selection, new_role: str = PREDICTOR) -> Self:
        """Give columns another role. With a role such as "id", a column rides along unseen by the model."""
        selectors = as_selectors(columns)
        recipe = self
        if self.template is None:
            chosen = tuple(selector.text or repr(selector) for selector in selectors)
        else:
            named = [selector.text for selector in selectors if selector.kind == "name"]
            present = map(str, self.template.columns)
            extra = [name for name in present if name in named and name not in self.columns]
            recipe = replace(self, columns=(*self.columns, *extra))
            chosen = select(selectors, recipe.schema(self.template).read(self.template.iloc[:0]))
        if unknown := [name for name in chosen if name not in recipe.columns]:
            raise ArgumentError(f"update_role() cannot find {quoted(unknown)}. Name columns of the recipe.")
        roles = {**self.roles, **dict.fromkeys(chosen, new_role)}
        if new_role in (OUTCOME, CASE_WEIGHTS) and list(roles.values()).count(new_role) > 1:
            raise ArgumentError(f'Only one column can have the role "{new_role}". Give the others another.')
        return replace(recipe, roles={name: role for name, role in roles.items() if role != PREDICTOR})

    def schema(self, frame: pd.DataFrame, mode: Mode | None = None) -> Schema:
        """The kinds of the recipe's columns in these data."""
        if mode is None and self.outcome is not None and has_column(frame, self.outcome):
            mode = natural_mode(column_of(frame, self.outcome))
        return Schema.of(frame, self.columns, self.roles, mode)

    @blas_within_limit
    def prep(self, training: FrameLike | None = None) -> PreparedRecipe:
        """Learn every step from the training data, which default to those given to `recipe`."""
        if (data := self.template if training is None else training) is None:
            raise DataError("This recipe no longer holds data. Give them: prep(training).")
        frame = snapshot(data, "training")
        schema = self.schema(frame)
        prepared, baked = prepare(self.steps, schema, schema.read(frame))
        return replace(prepared, retained=(baked, frame))

    def summary(self) -> pd.DataFrame:
        """``variable`` and ``role`` for each column."""
        roles = [self.roles.get(name, PREDICTOR) for name in self.columns]
        return pd.DataFrame({"variable": self.columns, "role": roles})

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "template": None}

    def _sections(self) -> list[str | pd.DataFrame]:
        by_role: dict[str, list[str]] = {}
        for name in self.columns:
            by_role.setdefault(self.roles.get(name, PREDICTOR), []).append(name)
        lines = [f"{role}: {quoted(names, 8)}" for role, names in sorted(by_role.items())]
        return ["Recipe", *lines, *(f"{number}. {step!r}" for number, step in enumerate(self.steps, 1))]


def recipe(formula: str, data: FrameLike) -> Recipe:
    """Start a recipe, as R's ``recipes::recipe``.

    Parameters
    ----------
    formula
        ``"outcome ~ a + b"``. ``.`` is every other column, ``-`` leaves one out, and backticks go round
        a name that holds an operator.
    data
        The data that the names are looked up in. Nothing is learned until `Recipe.prep` or a fit.

    Examples
    --------
    >>> import pandas as pd, svmstat as sv
    >>> data = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": ["a", "b", "b"]})
    >>> sv.recipe("y ~ x", data).step_normalize("x").prep().bake()["x"].tolist()
    [-1.0, 0.0, 1.0]
    """
    return formula_recipe(formula, snapshot(data))


def formula_recipe(formula: str, frame: pd.DataFrame) -> Recipe:
    """As `recipe`, but holding the frame itself."""
    outcome, predictors = parse_formula(formula, [str(name) for name in frame.columns.tolist()])
    if outcome is None:
        return Recipe(predictors, {}, template=frame)
    return Recipe((*predictors, outcome), {outcome: OUTCOME}, template=frame)
