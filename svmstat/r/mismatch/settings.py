"""The ways in which the problem that R's engine solved can differ from svmstat's, each with its remedy."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from svmstat.models.fitted import FittedModel
from svmstat.models.specs import ModelSpec
from svmstat.r.importing.workflow import Imported
from svmstat.r.mismatch.result import Cause
from svmstat.tables.levels import label_text

HIDDEN_SCALING = "hidden scaling"


class Suspect(NamedTuple):
    """A cause to be tried, and the arguments or whole model that would put svmstat's choice into R's problem."""

    cause: Cause
    ours: dict[str, Any] | ModelSpec


def suspects(model: FittedModel, theirs: Imported, *, partly_scaled: bool) -> Iterator[Suspect]:
    """`model` is svmstat's model on R's columns. `partly_scaled` says that kernlab chose other columns to scale."""
    ours, r, described = model.spec, theirs.fit.spec, theirs.described
    own, in_r = ours.arguments(), r.arguments()

    def suspect(name: str, evidence: str, change: str, *arguments: str) -> Iterator[Suspect]:
        values = {argument: own[argument] for argument in arguments if argument in own}
        differs = any(in_r[argument] != value for argument, value in values.items())
        if differs or (partly_scaled and name == HIDDEN_SCALING):
            yield Suspect(Cause("model", name, evidence, change), values)

    if ours.family != r.family:
        evidence = f"R fitted {r.name}() and svmstat {ours.name}()."
        yield Suspect(Cause("model", "other model", evidence, f"Fit {r.call()}."), ours)
        return
    # A cost given by a variable is not in the file, but that one was given is.
    asked = dict(described["asked"] or {}).get("cost", ours.cost if "C" in described["lost"] else r.cost)
    if asked != r.cost and "cost" not in (*described["arguments"], *described["lost"]):
        evidence = f"parsnip did not pass the model's cost on to LiblineaR, so R fitted cost = {r.cost:g}."
        change = f'In R, use set_engine("LiblineaR", cost = {ours.cost:g}); or here, cost={r.cost:g}.'
        yield from suspect("ignored cost", evidence, change, "cost")
    else:
        yield from suspect("other setting", *_plainly("cost", ours, r), "cost")
    loss = in_r.get("loss")
    evidence = f"R's {described['engine']} minimized the {loss} loss, and svmstat the {own.get('loss')} loss."
    yield from suspect("hinge against squared hinge", evidence, f'Give loss="{loss}".', "loss")
    yield from suspect("penalized intercept", *_intercept(ours, r), "intercept", "center")
    yield from suspect(HIDDEN_SCALING, *_scaling(ours, r, partly_scaled), "scaled")
    if "rbf_sigma" in own and not described["width_given"]:
        evidence = (
            f"kernlab estimated sigma from random rows, as {r.width:.7g}; svmstat has {ours.width:.7g}."
        )
        yield from suspect(
            "random sigma", evidence, f"Give rbf_sigma={r.width!r} on both sides.", "rbf_sigma"
        )
        del own["rbf_sigma"]
    if model.task.epsilon is not None:
        tube = theirs.fit.task.epsilon
        evidence = f"The tube's half-width is {tube:.7g} in R and {model.task.epsilon:.7g} in svmstat."
        yield from suspect("other setting", evidence, f"Give margin={r.margin!r}.", "margin", "epsilon")
    for name in ("class_weights", "penalty", "multiclass", *(r.kernel.arguments if r.kernel else ())):
        yield from suspect("other setting", *_plainly(name, ours, r), name)


def _plainly(name: str, ours: ModelSpec, r: ModelSpec) -> tuple[str, str]:
    value = r.arguments().get(name)
    evidence = f"{name} is {value!r} in R and {ours.arguments().get(name)!r} in svmstat."
    return evidence, f"Give {name}={value!r}."


def _intercept(ours: ModelSpec, r: ModelSpec) -> tuple[str, str]:
    if r.penalty.free_intercept:
        evidence = "svmstat penalizes the intercept, as LiblineaR does, and kernlab leaves it free."
        return evidence, 'Give intercept="free".'
    if ours.penalty.free_intercept:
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
    by_kernlab = theirs.described["engine"] == "kernlab"
    rule = "the later level" if by_kernlab else "the class of the first training row"
    evidence = (
        f"R's weights and decision values are positive for \"{label_text(positive)}\", {rule}, and svmstat's "
        f'for "{label_text(event)}". Predictions do not depend on it.'
    )
    return Cause("sign", "sign", evidence, f"Give event={positive!r} for R's signs.")
