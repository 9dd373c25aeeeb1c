"""Write a fit as a tidymodels script. The parity check runs this same text."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from svmstat._resources import bundled
from svmstat.errors import UnsupportedError
from svmstat.files import open_output
from svmstat.geometry.boundary import BIAS
from svmstat.models.design import Design
from svmstat.models.tasks import DEFAULT_MARGIN
from svmstat.preprocessing.steps.scaling import Normalize
from svmstat.r.script.model import maybe_constant, partly_scaled, plain_specification, r_engine, specification
from svmstat.r.script.recipe import RecipeText, r_has
from svmstat.r.script.steps import column
from svmstat.r.script.syntax import Code, call, is_plain, literal, pipeline, symbol
from svmstat.solvers.objective import REngine
from svmstat.tables.frames import FrameLike
from svmstat.tables.levels import label_text
from svmstat.tables.summary import medians
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, PREDICTOR, Table
from svmstat.workflows.coding import coded_terms, codes_formula_logicals
from svmstat.workflows.fitted import FittedWorkflow, check_fitted
from svmstat.workflows.sharing import with_whole_recipe

_MOST_PROBED_TERMS = 1000
_ALL_ZERO = Code(r"step_rm(all_predictors() & where(\(x) is.numeric(x) && all(x == 0)))")
_CONSTANT = Code(r"step_center(all_predictors() & where(\(x) is.numeric(x) && !varies(x)))")


@dataclass(frozen=True)
class Script:
    """An R script, and what is needed to read its results."""

    text: str
    recipe: RecipeText
    engine: REngine | None = None
    """None if the script only prepares a recipe."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new name of any term that the engine would take for something of its own."""
    reasons: frozenset[str] = frozenset()
    """Why the script adds steps to the recipe."""


def to_r(
    fit: FittedWorkflow, data: FrameLike | None = None, *, path: str | os.PathLike[str] | None = None
) -> str:
    """Write a tidymodels script that reproduces the fit from the training data.

    The script makes each of svmstat's choices where R's default differs. Save the data with
    ``train.to_csv("train.csv", index=False)`` and run ``Rscript model.R train.csv``. Writing needs no R.

    Parameters
    ----------
    fit : FittedWorkflow
    data : DataFrame, optional
        The training data. Needed only for a fit that was loaded from a file and has categorical predictors.
    path : path, optional
        A file to write the script to.

    Examples
    --------
    >>> import svmstat as sv
    >>> fit = sv.workflow("species ~ .", sv.svm_linear(cost=2)).fit(sv.load_data("iris"))
    >>> 'set_engine("LiblineaR", type = 2, cost = 2' in sv.to_r(fit)
    True
    """
    check_fitted(fit, "to_r")
    for step in fit.recipe.steps:
        if not r_has(step):
            raise UnsupportedError(
                f"step_{step.name} has no exact counterpart in R's recipes, so no script can reproduce this "
                "fit. Bake the data in Python and fit the model to those, or use check_parity()."
            )
    schema = fit.prepared.schema
    has_levels = "nominal" in (kind for name, kind in schema.kinds.items() if name != fit.outcome)
    if data is None and fit.data is None and not has_levels:
        source, design = schema.blank_table(0), None
    else:
        frame = fit.training_data(data)
        fit = with_whole_recipe(fit, frame)
        source, design = schema.read(frame), fit.design(frame)
        if partly_scaled(fit.model, design):
            raise UnsupportedError(
                "This fit came from R with other columns standardized than its recipe and model say, so the script "
                "would fit another model. Import it again with from_r(), or refit it in svmstat."
            )
    text = fit_script(fit, source, design).text
    if path is not None:
        with open_output(path, "w") as file:
            file.write(text)
    return text


def recipe_script(recipe: RecipeText) -> Script:
    """A script that goes as far as the recipe."""
    return Script(_render(recipe, len(recipe.calls), engine=None), recipe)


def fit_script(fit: FittedWorkflow, source: Table, design: Design | None, first_step: int = 0) -> Script:
    """The script for a fit, from the columns as they stand before `first_step`. A loaded fit has no `design`."""
    model, spec = fit.model, fit.spec
    engine = r_engine(spec, weighted=source.named(CASE_WEIGHTS) is not None)
    steps = fit.prepared.steps[first_step:]
    recipe = RecipeText.of(source, steps, model.task.classes, codes_factors=engine == "kernlab")
    own_steps, centres = len(recipe.calls), _centres(fit, engine)
    reasons = _add_solver_steps(recipe, fit, engine, centres)
    lists_scaled = bool(reasons & {"constant", "backticks"})
    weighted = engine in ("glm", "lm") and (source.named(CASE_WEIGHTS) or spec.class_weights)
    taken = BIAS if engine == "LiblineaR" else "weights" if weighted else None
    renamed = {name: f".{name}" for name in model.terms if name == taken}
    for old, new in renamed.items():
        reasons.add("renamed")
        recipe.add(f"step_rename({new} = any_of({literal(old)}))")
    by_variance = spec.width == "scale"
    width_rule = "scale" if by_variance else "sigest" if spec.kernel and spec.width is None else None
    text = _render(
        recipe,
        own_steps,
        **_results(fit, recipe, first_step),
        engine=engine,
        model=specification(spec, engine, lists_scaled=lists_scaled),
        lists_scaled=lists_scaled,
        centres=centres,
        centre_rule=_centre_rule(centres, design),
        solver_steps=pipeline(["rec", *(one.code for one in recipe.calls[own_steps:])]),
        reasons=reasons,
        width_rule=width_rule,
        epsilon=None if spec.epsilon is None else model.task.epsilon,
        default_margin=DEFAULT_MARGIN,
        class_weights=None if model.task.class_weights is None else model.task.class_weights.tolist(),
    )
    return Script(text, recipe, engine, renamed, frozenset(reasons))


def default_script(fit: FittedWorkflow, source: Table) -> Script | None:
    """The workflow as an R user would type it, without svmstat's choices, if parsnip can express it."""
    engine = r_engine(fit.spec, weighted=False)
    model = plain_specification(fit.spec, engine)
    if model is None:
        return None
    left_to_formula = 2 if codes_formula_logicals(fit.recipe) else 0
    steps = fit.prepared.steps[left_to_formula:]
    recipe = RecipeText.of(source, steps, fit.classes, codes_factors=engine == "kernlab", as_typed=True)
    text = _render(recipe, len(recipe.calls), **_results(fit, recipe, 0), engine=engine, model=model)
    return Script(text, recipe, engine)


def _results(fit: FittedWorkflow, recipe: RecipeText, first_step: int) -> dict[str, Any]:
    """What the template needs to turn R's fit into svmstat's kind of results."""
    boundary = fit.boundary() if fit.is_linear and first_step == 0 else None
    affine = (
        boundary is not None
        and boundary.terms == fit.predictors
        and not any(map(recipe.stays_logical, boundary.terms))
        and not recipe.factors
        and len(boundary.terms) <= _MOST_PROBED_TERMS
        and boundary.outcome == fit.outcome
        and {recipe.source.role(name) for name in recipe.columns} <= {PREDICTOR, OUTCOME, CASE_WEIGHTS}
    )
    return {
        "spec": fit.spec,
        "event": None if fit.event is None else label_text(fit.event),
        "event_is_first": fit.task.event == 0,
        "calibration": fit.task.calibration if fit.model.is_calibrated else None,
        "boundary": boundary if affine else None,
    }


def _centres(fit: FittedWorkflow, engine: REngine) -> dict[str, float]:
    """What a model that does not standardize subtracts from its columns, and from a numeric outcome."""
    model = fit.model
    if model.spec.scaled:
        return {}
    # kernlab makes its own indicators, and with its free intercept their centres change nothing.
    skipped = coded_terms(fit.prepared.steps) if engine == "kernlab" else set()
    pairs = [*zip(model.terms, model.center.tolist(), strict=True), (fit.outcome, model.task.center)]
    return {name: centre for name, centre in pairs if centre and name not in skipped}


def _centre_rule(centres: dict[str, float], design: Design | None) -> str | None:
    """The R function that gives the centres. Fits saved by svmstat 0.1 have means, and only the data tell."""
    if design is None or not centres:
        return None
    terms = np.flatnonzero([name in centres for name in design.terms])
    means, middles = design.summary.mean[terms], medians(design.X, terms)
    if design.outcome in centres:
        means, middles = np.r_[means, design.y.mean()], np.r_[middles, np.median(design.y)]
    held = list(centres.values())
    are_means, are_medians = (np.allclose(held, values, rtol=1e-12, atol=0) for values in (means, middles))
    return "mean" if are_means and not are_medians else "median"


def _add_solver_steps(
    recipe: RecipeText, fit: FittedWorkflow, engine: REngine, centres: dict[str, float]
) -> set[str]:
    """Add the steps that svmstat takes inside the model and R does not; return the reasons for them."""
    model, reasons = fit.model, set()
    is_coded = np.isin(model.terms, list(coded_terms(fit.prepared.steps)))
    if model.spec.scaled and engine == "kernlab":
        is_constant = maybe_constant(model) & ~is_coded
        if is_constant.any():
            reasons.add("constant")
            recipe.add(_CONSTANT)
        if not all(map(is_plain, recipe.factors)):
            reasons.add("backticks")
        if not model.task.classes and (is_coded | is_constant).all():
            reasons.add("outcome")
            recipe.add_on_outcome(Normalize(selectors=()))
    elif model.spec.scaled:
        reasons.add("scaled")
        unscaled = [Code(f"-{column(name)}") for name in compress(model.terms, is_coded)]
        recipe.add(call("step_normalize", Code("all_predictors()"), *unscaled))
        if not model.task.classes:
            recipe.add_on_outcome(Normalize(selectors=()))
    elif centres:
        reasons.add("centred")
        if centres.keys() - {fit.outcome}:
            others = f"[names(centres) != {literal(fit.outcome)}]" if model.task.center else ""
            recipe.add(f"subtract(centres{others})")
        if model.task.center:
            recipe.add(f"subtract(centres[{literal(fit.outcome)}], skip = TRUE)")
    if engine == "LiblineaR" and maybe_constant(model)[-1]:
        reasons.add("zero")
        recipe.add(_ALL_ZERO)
    return reasons


def _render(recipe: RecipeText, steps: int, **values: Any) -> str:
    row_weights = recipe.source.named(CASE_WEIGHTS)
    if values["engine"] == "glm" and values.get("class_weights"):
        row_weights = row_weights or ".weight"
    given = {"class_weights": None, "centres": {}, **values}
    return _template().render(recipe=recipe, steps=steps, row_weights=row_weights, **given)


@cache
def _template() -> Any:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    environment.filters |= {"r": literal, "symbol": symbol}
    return environment.from_string(bundled("r_scripts", "workflow.R.jinja").read_text(encoding="utf-8"))
