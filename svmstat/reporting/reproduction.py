"""The Python and R code, and the versions, that reproduce a fit."""

import platform
from importlib.metadata import version

import pandas as pd

from svmstat import __version__
from svmstat.display import keywords
from svmstat.errors import UnsupportedError
from svmstat.preprocessing.steps.base import Step
from svmstat.preprocessing.steps.categories import ModelMatrix
from svmstat.preprocessing.steps.features import Interact
from svmstat.r.script.translate import to_r
from svmstat.reporting.blocks import Block, Code, Section, Text
from svmstat.reporting.wording import listed
from svmstat.tables.dates import is_date
from svmstat.tables.formula import backtick
from svmstat.tables.frames import column_of
from svmstat.tables.reading.labels import MOST_LABELS, label_key
from svmstat.tables.reading.numbers import any_number
from svmstat.tables.reading.options import USUAL_MISSING
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME
from svmstat.workflows.coding import codes_formula_logicals
from svmstat.workflows.fitted import FittedWorkflow

_PACKAGES = ("numpy", "pandas", "scipy", "scikit-learn", "liblinear-official", "statsmodels", "plotnine")
_LONGEST_CODE = 100_000
_LONGEST_FORMULA = 200
_MOST_LEVELS = 50  # a column with more may name people, and the scripts spell levels out


def reproduction_section(fit: FittedWorkflow, train: pd.DataFrame, r_versions: dict[str, str]) -> Section:
    source = (
        f"The scripts read the {len(train):,} training rows from train.csv. This report does not hold them."
    )
    blocks = [Text(source), _code("Python", python_code(fit, train))]
    try:
        if many := [name for name, count in _level_counts(fit, train).items() if count > _MOST_LEVELS]:
            raise UnsupportedError(f"It would list every value of {listed(many)}; sv.to_r(fit) writes it.")
        blocks.append(_code("R", to_r(fit, train)))
    except UnsupportedError as error:
        blocks.append(Text(f"There is no R script. {error}", "note"))
    versions = {"svmstat": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in _PACKAGES} | r_versions
    used = Text(f"Versions: {', '.join(f'{name} {number}' for name, number in versions.items())}.", "note")
    blocks.append(used)
    return Section("To reproduce the fit", blocks)


def _code(language: str, text: str) -> Block:
    if len(text) > _LONGEST_CODE:
        too_long = f"The {language} script is too long to show. sv.save(fit) keeps the fit, and sv.to_r(fit) gives R's."
        return Text(too_long, "note")
    return Code(language, text.strip())


def python_code(fit: FittedWorkflow, train: pd.DataFrame) -> str:
    """A script that fits the same workflow. Users' text enters it only as string literals."""
    recipe = fit.recipe
    roles = {name: role for name, role in recipe.roles.items() if role not in (OUTCOME, CASE_WEIGHTS)}
    right = " + ".join(map(backtick, recipe.predictors))
    if len(right) > _LONGEST_FORMULA:
        used = {*recipe.predictors, fit.outcome}
        if tuple(name for name in train.columns if name in used and name != fit.outcome) == recipe.predictors:
            unused = [backtick(name) for name in train.columns if name not in used]
            right = min(right, " - ".join([".", *unused]), key=len)
    formula = f"{backtick(fit.outcome)} ~ {right}"
    calls = [f"sv.recipe({formula!r}, train)"]
    calls += [f".update_role({name!r}, new_role={role!r})" for name, role in roles.items()]
    calls += [_step_code(step) for step in recipe.steps if not isinstance(step, ModelMatrix)]
    if codes_formula_logicals(recipe):  # no method of a recipe does that
        calls = [repr(formula)]
    weights = "".join(
        f".add_case_weights({name!r})" for name, role in recipe.roles.items() if role == CASE_WEIGHTS
    )
    event = f", event={fit.event!r}" if fit.event is not None and fit.spec.event is None else ""
    lines = ["import svmstat as sv", "", f"train = sv.read_table('train.csv'{_reading(fit, train)})"]
    # A file does not keep the order of levels, or that numbers are categories.
    counts = _level_counts(fit, train) | ({fit.outcome: len(fit.classes)} if fit.classes else {})
    for name, count in counts.items():
        if isinstance(dtype := train[name].dtype, pd.CategoricalDtype) and count <= _MOST_LEVELS:
            kept = train[name].cat.remove_unused_categories().cat.categories.tolist()
            levels = f"{kept!r}{', ordered=True' if dtype.ordered else ''}"
            lines.append(f"train[{name!r}] = train[{name!r}].astype('category').cat.set_categories({levels})")
    lines += ["rec = (", *(f"    {call}" for call in calls), ")", f"model = sv.{fit.spec.call()}"]
    lines.append(f"fit = sv.workflow(rec, model){weights}.fit(train{event})")
    if fit.model.is_calibrated:
        lines.append(
            "fit = sv.calibrate(fit)  # a fit does not record any other folds or seed that it was given"
        )
    return "\n".join(lines)


def _reading(fit: FittedWorkflow, train: pd.DataFrame) -> str:
    """The arguments of `read_table` that keep labels such as 10115, 2024-01-05, true or NA as they are."""
    types, usual_na = {}, True
    for name, kind in fit.prepared.schema.kinds.items():
        if kind != "nominal" or name not in train:
            continue
        labels = [label for label in column_of(train, name).unique()[:MOST_LABELS] if isinstance(label, str)]
        keys = set(map(label_key, labels))
        is_disguised = any(any_number(one) or is_date(one) for one in labels)
        if len(keys) < len(labels) or keys & {"true", "false"} or is_disguised:
            types[name] = "text"
        usual_na &= set(labels).isdisjoint(USUAL_MISSING)
    return (f", col_types={types!r}" if types else "") + ("" if usual_na else ", usual_na=False")


def _level_counts(fit: FittedWorkflow, train: pd.DataFrame) -> dict[str, int]:
    """The number of levels of each categorical predictor."""
    texts, kinds = fit.prepared.text_columns, fit.prepared.schema.kinds
    categories = (name for name in fit.predictors if kinds[name] == "nominal" and name not in texts)
    return {name: train[name].nunique() for name in categories}


def _step_code(step: Step) -> str:
    options = step.changed_options() | ({} if step.id is None else {"id": step.id})
    if isinstance(step, Interact):
        del options["terms"]
        products = (
            ":".join(f"`{one.text}`" if one.kind == "name" else repr(one) for one in term)
            for term in step.terms
        )
        arguments = [repr("~ " + " + ".join(products))]
    else:
        arguments = [repr(one.text) if one.kind == "name" else one.code() for one in step.selectors]
    text = ", ".join([*arguments, *keywords(options)])
    return (
        f".step_{step.name}({text})" if step.is_built_in else f".add_step({type(step).__name__}.on({text}))"
    )
