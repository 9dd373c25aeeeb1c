"""From the options of ``svmstat fit`` to a recipe, a model and a fit."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

import svmstat as sv
from svmstat.cli.inputs import Dataset, class_strata, hold_out
from svmstat.cli.options import ModelOptions, RecipeOptions, SplitOptions, pairs
from svmstat.errors import ArgumentError, DataError, counted, quoted, warn
from svmstat.models.families import FAMILIES
from svmstat.models.specs import ModelSpec
from svmstat.preprocessing.recipes import Recipe
from svmstat.tables.levels import sort_levels
from svmstat.tables.schema import Schema, natural_mode
from svmstat.tables.wild import wild_cells
from svmstat.workflows.fitted import FittedWorkflow

if TYPE_CHECKING:
    from svmstat.resampling.splits import Resamples
    from svmstat.tuning.results import TuneResults

_SETTINGS = ("cost", "rbf_sigma", "degree", "scale_factor", "epsilon", "event")
_RUINOUS_SWELLING = 20


class Analysis(NamedTuple):
    fit: FittedWorkflow
    train: pd.DataFrame
    test: pd.DataFrame | None
    tuning: TuneResults | None = None


def train(dataset: Dataset, model: ModelOptions, steps: RecipeOptions, split: SplitOptions) -> Analysis:
    spec = _model_spec(model, dataset.data[dataset.outcome])
    data = _usable_rows(dataset, steps.missing)
    if steps.missing == "impute":  # as in R, no step imputes true and false, so they become 1 and 0
        flags = data.select_dtypes(["bool", "boolean"]).columns.difference([dataset.outcome])
        data = data.astype(dict.fromkeys(flags, "float64"))
    classifies = (spec.mode or natural_mode(data[dataset.outcome])) == "classification"
    if classifies and model.epsilon is not None:
        raise ArgumentError("--epsilon is for regression. Leave it out, or pass --mode regression.")
    if not steps.keep_wild and (steps.normalize or spec.scaled) and not _is_sparse(data):
        _refuse_wild(dataset.data.drop(columns=dataset.outcome) if classifies else dataset.data)
    training, testing = hold_out(data, dataset.outcome, split, classifies=classifies)
    workflow = sv.workflow(_recipe(dataset._replace(data=training), steps, spec), spec)
    tuning = None
    if model.tune:
        folds = _folds(dataset._replace(data=training), model.folds, split.seed, classifies=classifies)
        tuning = sv.tune_grid(workflow, folds)
        workflow = sv.finalize_workflow(workflow, tuning.select_best())
    return Analysis(workflow.fit(training), training, testing, tuning)


def _folds(training: Dataset, count: int, seed: int, *, classifies: bool) -> Resamples:
    data, outcome = training.data, training.outcome
    if count > len(data):
        raise ArgumentError(
            f"--folds {count} is more than the {counted(len(data), 'training row')}. Lower it."
        )
    # With declared levels, a fold that lacks a rare category can still score its rows.
    text = data.select_dtypes(["string", object]).columns.difference([outcome, *training.texts])
    declared = {name: pd.CategoricalDtype(sort_levels(data[name].dropna().unique())) for name in text}
    data = data.astype(declared)
    if classifies:
        return sv.vfold_cv(class_strata(data, outcome), v=count, strata=outcome, pool=0, seed=seed)
    return sv.vfold_cv(data, v=count, seed=seed)


def _model_spec(options: ModelOptions, outcome: pd.Series) -> ModelSpec:
    as_label = str.capitalize if outcome.dtype.kind == "b" else str  # the file may spell True as TRUE
    spec, arguments = FAMILIES[f"svm_{options.kernel}"].constructor(options.mode), {}
    for name in _SETTINGS:
        if (value := getattr(options, name)) is not None:
            if name not in spec.family.arguments:
                option = "--" + name.replace("_", "-")
                remedy = "Set --kernel to suit."
                raise ArgumentError(f"{option} means nothing to the {options.kernel} kernel. {remedy}")
            arguments[name] = as_label(value) if name == "event" else value
    tuned = dict.fromkeys(spec.main_arguments if options.tune else (), sv.tune())
    spec = spec.set_args(class_weights=_class_weights(options.class_weights, as_label), **tuned | arguments)
    if options.tune and not spec.tuned():
        raise ArgumentError("--tune has nothing left to choose. Leave out --cost or --tune.")
    return spec


def _class_weights(text: str | None, as_label: Callable[[str], str]) -> str | dict[str, float] | None:
    if text is None or text == "balanced":
        return text
    example = '"fraud=10,ok=1" or "balanced"'
    items = re.findall(r"(.*?=[-+.\deE ]+|.+)(?:,|$)", text)  # a class may hold a comma, and a weight cannot
    weights = pairs("--class-weights", items, example)
    try:
        return {as_label(label): float(weight) for label, weight in weights.items()}
    except ValueError as error:
        raise ArgumentError(f'--class-weights cannot use "{text}". Write it like {example}.') from error


def _usable_rows(dataset: Dataset, missing: str) -> pd.DataFrame:
    data, outcome = dataset.data, dataset.outcome
    if data.empty:
        raise DataError("The file has a header but no data rows. Export it again.")
    # pandas is slow to scan thousands of sparse columns, and LIBSVM text has no gaps.
    gaps = {} if _is_sparse(data) else {name: count for name, count in data.isna().sum().items() if count}
    if empty := [name for name, count in gaps.items() if count == len(data)]:
        raise DataError(f"There are no values in {quoted(empty)}. Leave such columns out of the formula.")
    if gaps and missing == "error":
        first = int(data[list(gaps)].isna().any(axis="columns").to_numpy().argmax()) + 1
        raise DataError(
            f"{counted(sum(gaps.values()), 'missing value')} in {quoted(gaps)}, from data row {first:,}. "
            "Pass --missing drop to leave out those rows, or --missing impute to fill them in."
        )
    needed = [name for name in gaps if missing == "drop" or name in (outcome, *dataset.texts)]
    if not needed:
        return data
    kept = data.dropna(subset=needed)
    warn(f"Left out {counted(len(data) - len(kept), 'row')} of {len(data):,} with no {quoted(needed)}.")
    return kept


def _refuse_wild(data: pd.DataFrame) -> None:
    """One fill value would flatten the rest of its column when that is scaled."""
    names = list(data.select_dtypes("number").columns)
    cells = wild_cells(Schema.of(data, names, {}, None).read(data), names)
    if cells and (cell := cells[0]).swelling >= _RUINOUS_SWELLING:
        raise DataError(
            f"{cell.described(f'data row {cell.rows[0] + 1:,}')}, and it would ruin the fit. If it stands for a "
            f"missing value, pass --na {cell.text} with --missing drop or --missing impute. If it is real, "
            "pass --keep-wild."
        )


def _is_sparse(data: pd.DataFrame) -> bool:
    return any(isinstance(dtype, pd.SparseDtype) for dtype in data.dtypes)


def _recipe(training: Dataset, options: RecipeOptions, spec: ModelSpec) -> Recipe | str:
    data, texts = training.data, training.texts
    dtypes = data.dtypes.items()
    kinds = {str(name): dtype.kind for name, dtype in dtypes if name not in (training.outcome, *texts)}
    categories = [name for name, kind in kinds.items() if kind == "O"]
    recipe = sv.recipe(training.formula, data)
    if constant := [name for name in categories if data[name].nunique() < 2]:
        warn(f"Left out {quoted(constant)}, which has only one category.")
        recipe = recipe.step_rm(*constant)
        categories = [name for name in categories if name not in constant]
    if options.missing == "impute":
        # A saved model then fills in any predictor, not only those that had gaps in training.
        if numeric := [name for name, kind in kinds.items() if kind in "iuf"]:
            recipe = recipe.step_impute_median(sv.all_of(numeric))
        if categories:
            recipe = recipe.step_impute_mode(sv.all_of(categories))
    if spec.codes_factors and not recipe.steps and not texts:
        return training.formula  # the model scales, and codes as R's formula does
    if options.normalize and set(kinds.values()) & set("iuf") and not _is_sparse(data):
        recipe = recipe.step_normalize(sv.all_numeric_predictors())
    if categories and not spec.codes_factors:
        recipe = recipe.step_dummy(sv.all_of(categories))
    if texts:
        recipe = recipe.step_tokenize(*texts).step_tokenfilter(*texts, max_tokens=options.max_words)
        recipe = recipe.step_tfidf(*texts, norm="l2")  # unit-length rows suit the default cost
    return recipe
