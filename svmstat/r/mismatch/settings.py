"""The ways in which the problem that R's engine solved can differ from svmstat's, each with its remedy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from svmstat.models.fitted import FittedModel
from svmstat.models.specs import ModelSpec
from svmstat.r.importing.workflow import Imported
from svmstat.r.mismatch.result import Cause
from svmstat.tables.levels import label_text

HIDDEN_SCALING = "hidden scaling"


class Suspect(NamedTuple):
    """A cause to be tried, and the arguments that would put svmstat's choice back into R's problem."""

    cause: Cause
    ours: dict[str, Any]


def suspects(model: FittedModel, theirs: Imported, *, partly_scaled: bool) -> Iterator[Suspect]:
    """`model` is svmstat's model on R's columns. `partly_scaled` says that kernlab chose other columns to scale."""
    ours, r, described = model.spec, theirs.fit.spec, theirs.described

    def suspect(name: str, evidence: str, change: str, *arguments: str) -> Iterator[Suspect]:
        values = {argument: getattr(ours, argument) for argument in arguments}
        if any(value != getattr(r, argument) for argument, value in values.items()) or (
            partly_scaled and name == HIDDEN_SCALING
        ):
            yield Suspect(Cause("model", name, evidence, change), values)

    if ours.family != r.family:
        evidence = f"R fitted {r.family}() and svmstat {ours.family}()."
        yield Suspect(Cause("model", "other model", evidence, f"Fit {r.call()}."), vars(ours))
        return
    # A cost given by a variable is not in the file, but that one was given is.
    asked = dict(described["asked"] or {}).get("cost", ours.cost if "C" in described["lost"] else r.cost)
    if asked != r.cost and "cost" not in (*described["arguments"], *described["lost"]):
        evidence = f"parsnip did not pass the model's cost on to LiblineaR, so R fitted cost = {r.cost:g}."
        change = f'In R, use set_engine("LiblineaR", cost = {ours.cost:g}); or here, cost={r.cost:g}.'
        yield from suspect("ignored cost", evidence, change, "cost")
    else:
        yield from suspect("other setting", *_plainly("cost", ours, r), "cost")
    evidence = f"R's {described['engine']} minimized the {r.loss} loss, and svmstat the {ours.loss} loss."
    yield from suspect("hinge against squared hinge", evidence, f'Give loss="{r.loss}".', "loss")
    yield from suspect("penalized intercept", *_intercept(ours, r), "intercept", "center")
    yield from suspect(HIDDEN_SCALING, *_scaling(ours, r, partly_scaled), "scaled")
    if r.family == "svm_rbf" and not described["width_given"]:
        evidence = f"kernlab estimated sigma from random rows, as {r.rbf_sigma:.7g}; svmstat has {ours.rbf_sigma:.7g}."
        yield from suspect(
            "random sigma", evidence, f"Give rbf_sigma={r.rbf_sigma!r} on both sides.", "rbf_sigma"
        )
    else:
        yield from suspect("other setting", *_plainly("rbf_sigma", ours, r), "rbf_sigma")
    if model.epsilon is not None:
        evidence = f"The tube's half-width is {theirs.fit.model.epsilon:.7g} in R and {model.epsilon:.7g} in svmstat."
        yield from suspect("other setting", evidence, f"Give margin={r.margin!r}.", "margin", "epsilon")
    for name in ("class_weights", "penalty", "multiclass", "degree", "scale_factor", "offset"):
        yield from suspect("other setting", *_plainly(name, ours, r), name)


def _plainly(name: str, ours: ModelSpec, r: ModelSpec) -> tuple[str, str]:
    value = getattr(r, name)
    return f"{name} is {value!r} in R and {getattr(ours, name)!r} in svmstat.", f"Give {name}={value!r}."


def _intercept(ours: ModelSpec, r: ModelSpec) -> tuple[str, str]:
    if r.intercept == "free":
        return (
            "svmstat penalizes the intercept, as LiblineaR does, and kernlab leaves it free.",
            'Give intercept="free".',
        )
    if ours.intercept == "free":
        return (
            "LiblineaR penalizes the intercept, and svmstat's is free.",
            'Give intercept="penalized", center=False.',
        )
    return (
        "LiblineaR penalizes the intercept, which distorts a fit to columns that lie far from zero. svmstat "
        "centres such columns first.",
        "In R, centre them with step_center(), and a numeric outcome too. Or copy R with center=False.",
    )


def _scaling(ours: ModelSpec, r: ModelSpec, partly: bool) -> tuple[str, str]:
    if partly:
        return (
            "kernlab standardized other columns than the numbers, as it does if a factor's name needs backticks "
            "or scaled is a vector.",
            "In R, give factors plain names, and leave scaled on.",
        )
    if r.scaled:
        return "kernlab standardized the columns and any numeric outcome inside the fit.", "Give scaled=True."
    return (
        "svmstat standardized the columns inside the fit and R did not. kernlab stops doing so if scaled = FALSE, "
        "if any column is constant, or if all are factors.",
        "Give scaled=False, or remove constant columns on both sides with step_zv().",
    )


def sign_cause(theirs: Imported, positive: Any, event: Any) -> Cause:
    rule = (
        "the later level"
        if theirs.described["engine"] == "kernlab"
        else "the class of the first training row"
    )
    return Cause(
        "sign",
        "sign",
        f"R's weights and decision values are positive for \"{label_text(positive)}\", {rule}, and svmstat's "
        f'for "{label_text(event)}". Predictions do not depend on it.',
        f"Give event={positive!r} for R's signs.",
    )
