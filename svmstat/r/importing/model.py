"""Rebuild a LiblineaR or kernlab model, and the specification of the problem that it solved."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.errors import warn
from svmstat.models.families import FAMILIES, svm_linear
from svmstat.models.fitted import FittedModel, KernelScorer, LinearScorer, SolverReport
from svmstat.models.problem import kernel_of, with_named_loss
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import DEFAULT_MARGIN, AnyTask, Classification, Regression, multiclass_of
from svmstat.r.importing.steps import Described
from svmstat.solvers.kernel.functions import KERNELS
from svmstat.tables.levels import Label, event_index, label_text

_KERNELS = {kernel.kernlab_class: kernel for kernel in KERNELS.values()}


def class_labels(levels: Any) -> tuple[Label, ...]:
    """R's levels are text. Those of a logical column become booleans, as Python's data have them."""
    logical = set(levels) == {"FALSE", "TRUE"}
    return tuple(level == "TRUE" if logical else level for level in levels)


def r_sign(described: Described, event: int) -> float:
    """The sign that turns R's decision values towards the event, or the first class of each pair."""
    levels = list(getattr(described["y"], "categories", ()))
    if len(levels) == 2:
        return 1.0 if described["model"]["positive"] == levels[event] else -1.0
    return -1.0 if levels and described["engine"] == "kernlab" else 1.0


def mislabelling(described: Described) -> str:
    """How R's predictions name the wrong classes, if they do."""
    labels = described["model"].get("labels")
    pairs = () if labels is None else zip(described["y"].categories, labels, strict=True)
    for right, given in pairs:
        if right != given:
            return (
                f'The outcome has a level with no training rows, so kernlab says "{given}" where its model '
                f'means "{right}".'
            )
    return ""


def import_model(described: Described, event: Label | None) -> FittedModel:
    """The model on R's own columns."""
    found, terms, y = described["model"], tuple(described["terms"]), described["y"]
    classes = class_labels(y.categories) if isinstance(y, pd.Categorical) else ()
    spec = with_named_loss(_spec(described, classes, event))
    position = event_index(classes, event) if classes else 0
    sign = r_sign(described, position)
    center, scale = found.get("center", np.zeros(len(terms))), found.get("scale", np.ones(len(terms)))
    shift, stretch = (0.0, 1.0) if found.get("outcome") is None else map(float, found["outcome"])
    intercepts = sign * found["intercepts"] * stretch + shift
    scorer: LinearScorer | KernelScorer
    n_support = None
    if described["engine"] == "LiblineaR":
        scorer = LinearScorer(sign * found["weights"], intercepts)
    else:
        rows, place = np.unique(found["rows"].astype(np.intp) - 1, return_inverse=True)
        duals, n_support = np.zeros((len(rows), len(intercepts))), len(rows)
        duals[place, np.repeat(np.arange(len(intercepts)), found["counts"])] = sign * stretch * found["duals"]
        if kernel := kernel_of(spec):
            scorer = KernelScorer(kernel, center, scale, found["vectors"], duals, intercepts, rows)
        else:
            weights = duals.T @ found["vectors"] / scale
            scorer = LinearScorer(weights, intercepts - weights @ center)
    task: AnyTask
    if classes:
        given = spec.class_weights if isinstance(spec.class_weights, dict) else None
        factors = None if given is None else np.array([given.get(label_text(one), 1.0) for one in classes])
        multiclass = multiclass_of(spec, len(classes))
        task = Classification(classes=classes, event=position, multiclass=multiclass, class_weights=factors)
    else:
        task = Regression(center=shift, scale=stretch, epsilon=(spec.margin or 0.0) * stretch)
    report = SolverReport(described["engine"], float("nan"), True, 0, n_support, None)
    return FittedModel(
        spec=spec,
        terms=terms,
        task=task,
        scorer=scorer,
        center=center,
        scale=scale,
        n_rows=len(y),
        report=report,
        imported=True,
    )


def _spec(described: Described, classes: tuple[Label, ...], event: Label | None) -> ModelSpec:
    found, arguments = described["model"], described["arguments"] or {}
    if lost := [name for name in ("cost", "svr_eps", "wi", "class.weights") if name in described["lost"]]:
        warn(
            f"R's {lost[0]} argument named a variable that the file does not hold. Predictions are still R's, "
            "but fit.spec shows the default, and a refit would use it. In R, write !! before the variable."
        )
    options: dict[str, Any] = {"mode": "classification" if classes else "regression", "event": event}
    weights = arguments.get("wi", arguments.get("class.weights"))
    if classes and isinstance(weights, pd.Series):
        names = dict(zip(described["y"].categories, classes, strict=True))
        options["class_weights"] = {names[name]: float(weights[name]) for name in names if name in weights}
    if described["engine"] == "LiblineaR":
        margin = None if classes else arguments.get("svr_eps", DEFAULT_MARGIN)
        spec = svm_linear(cost=arguments.get("cost", 1), margin=margin, center=False, **options)
        return replace(spec.set_engine("auto", type=int(found["type"])), options=spec.options)
    options |= {"cost": found["cost"], "scaled": found["scaled"]}
    options["margin"] = None if classes else found["margin"]
    if (kernel := _KERNELS.get(found["kernel"])) is None:  # R has refused any but the linear one
        return svm_linear(loss="hinge", intercept="free", **options)
    options |= {name: found["parameters"][in_r] for name, in_r in kernel.arguments.items()}
    return FAMILIES[f"svm_{kernel.name}"].constructor(**options)
