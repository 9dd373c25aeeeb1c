"""The parity sweep's cases on real data: each set by formula and by recipe, linear and RBF."""

from __future__ import annotations

from itertools import product

import pandas as pd

import svmstat as sv
from benchmarks.parity_drawn import Case
from benchmarks.real_data import SETS, load

MOST_KERNEL_ROWS = 5000
"""kernlab is slow at a tight tolerance, so an RBF case draws this many rows from a larger set."""
MODELS = {"linear": sv.svm_linear, "rbf": sv.svm_rbf}
REAL_CASES = ["/".join(parts) for parts in product(SETS, ("formula", "recipe"), MODELS)]


def real_case(case: str) -> Case:
    """The case with a name such as cells/recipe/rbf. The model has its default settings."""
    name, preprocessor, model = case.split("/")
    rows, outcome = load(name), SETS[name].outcome
    if preprocessor == "formula":
        rows = rows.dropna()
    if model == "rbf" and len(rows) > MOST_KERNEL_ROWS:
        rows = rows.sample(MOST_KERNEL_ROWS, random_state=1)
    split = sv.initial_split(rows, seed=1)
    train, formula = split.training(), f"{outcome} ~ ."
    steps = formula if preprocessor == "formula" else _usual_recipe(formula, train)
    features = [f"real data: {model} by {preprocessor}"]
    return Case(case, sv.workflow(steps, MODELS[model]()), train, split.testing(), "default", features)


def _usual_recipe(formula: str, train: pd.DataFrame) -> sv.Recipe:
    numbers, nominal = sv.all_numeric_predictors(), sv.all_nominal_predictors()
    recipe = sv.recipe(formula, train)
    if train.isna().any(axis=None):
        recipe = recipe.step_impute_mean(numbers).step_impute_mode(nominal)
    return recipe.step_dummy(nominal).step_zv(sv.all_predictors()).step_normalize(numbers)
