"""Show what R's default settings give for the same workflow, and why that differs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstat.errors import RError, quoted
from svmstat.models.tasks import DEFAULT_MARGIN
from svmstat.preprocessing.steps.categories import syntactic
from svmstat.r.parity.refit import Refit
from svmstat.r.parity.resampling import drawing
from svmstat.r.script.recipe import RecipeText
from svmstat.r.script.translate import default_script
from svmstat.resampling.splits import Split
from svmstat.workflows.coding import codes_formula_logicals

_SEED = 123


def default_notes(refit: Refit, split: Split | None) -> tuple[str, ...]:
    """With the split, R's random stream is where a script that begins by drawing it would have it."""
    script = default_script(refit.fit, refit.source) if refit.first_step == 0 else None
    if script is None:
        return ()
    drawn = drawing(split) if split else None
    try:
        reply = refit.ask("default_run", script=script.text, seed=_SEED, drawn=drawn, **refit.frames)
    except RError as error:
        return (f"With its default settings, {error}",)
    start = f"set.seed({split.origin.seed}) and the split" if split else f"set.seed({_SEED})"
    given = " and a formula" if script.recipe.is_formula else ""
    changes = _changed_predictions(refit, reply["predictions"])
    summary = f"With R's default settings{given}, after {start}, {changes}"
    if "line" in reply:
        summary += ", and R prints slope {:.7g} and intercept {:.7g}".format(*reply["line"])
    reasons = [*_coding_reasons(refit, script.recipe), *_reasons(refit, reply["passes_cost"])]
    return f"{summary}.", " ".join(reasons)


def _changed_predictions(refit: Refit, predictions: Any) -> str:
    if refit.fit.classes:
        return f"{int((predictions.codes != refit.codes).sum()):,} of {len(predictions):,} predictions change"
    return f"predictions move by up to {np.nanmax(np.abs(predictions - refit.reply['predictions'])):.2g}"


def _coding_reasons(refit: Refit, typed: RecipeText) -> Iterator[str]:
    kinds = {name: typed.source.kind(name) for name in typed.source.predictors}
    if typed.is_formula and "logical" in kinds.values() and not codes_formula_logicals(refit.fit.recipe):
        yield "A workflow's formula makes plain numbers of logicals, with two columns for the first."
    odd = [name for name in typed.factors if kinds[name] == "nominal" and syntactic(name) != name]
    if odd and refit.fit.spec.scaled:
        yield f"kernlab standardizes the indicators of {quoted(odd)}, as it does where a name needs backticks."
    if "outcome" in refit.script.reasons:
        yield "With no predictor to standardize, kernlab leaves the outcome in its own units."


def _reasons(refit: Refit, passes_cost: bool) -> Iterator[str]:
    model, spec = refit.fit.model, refit.fit.spec
    if refit.script.engine == "kernlab":
        yield "kernlab stops at a tolerance of 0.001."
        if spec.kernel and spec.width is None:
            yield "Its estimate of sigma changes with the seed."
        if spec.scaled and "constant" in refit.script.reasons:
            yield "A constant column turns off all of its scaling."
        return
    moves = ", at a point that changes with the seed and the row order" if model.task.classes else ""
    yield f"LiblineaR's default solver stops before the optimum{moves}."
    if spec.cost != 1 and not passes_cost:
        yield f"parsnip does not pass cost={spec.cost:g} on, so R fits cost=1."
    if model.center.any() or model.task.center:
        yield "It penalizes the intercept of columns that lie far from zero, which svmstat centres."
    if spec.margin is None and model.task.epsilon not in (None, DEFAULT_MARGIN):
        yield f"Its tube is {DEFAULT_MARGIN} however small the outcome; svmstat's is {model.task.epsilon:.3g}."
