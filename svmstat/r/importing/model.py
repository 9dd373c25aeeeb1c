"""Rebuild a LiblineaR or kernlab model, and the specification of the problem that it solved."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmstat.errors import warn
from svmstat.models.fitted import FittedModel, KernelScorer, LinearScorer, SolverReport
from svmstat.models.specs import LOSSES, ModelSpec
from svmstat.r.importing.steps import Described
from svmstat.solvers.kernel.functions import Kernel
from svmstat.tables.levels import Label, event_index, label_text

_R_MARGIN = 0.1
_KERNELS: dict[str, Any] = {"rbfkernel": "rbf", "polykernel": "poly", "tanhkernel": "sigmoid"}


def class_labels(levels: Any) -> tuple[Label, ...]:
    """R's levels are text. Those of a logical column become booleans, as Python's data have them."""
    logical = set(levels) == {"FALSE", "TRUE"}
    return tuple(level == "TRUE" if logical else level for level in levels)


def facing(described: Described, event: int) -> float:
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
    spec = replace(_spec(described, classes), event=event)
    position = event_index(classes, event) if classes else 0
    sign = facing(described, position)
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
        if spec.is_kernel:
            width: Any = spec.rbf_sigma or spec.scale_factor
            offset = 0.0 if spec.family == "svm_rbf" else float(spec.offset)
            kernel = Kernel(_KERNELS[found["kernel"]], float(width), offset, int(spec.degree))
            scorer = KernelScorer(kernel, center, scale, found["vectors"], duals, intercepts, rows)
        else:
            weights = duals.T @ found["vectors"] / scale
            scorer = LinearScorer(weights, intercepts - weights @ center)
    factors = None
    if isinstance(spec.class_weights, dict):
        factors = np.array([spec.class_weights.get(label_text(label), 1.0) for label in classes])
    epsilon = None if spec.margin is None else spec.margin * stretch
    # R does not record how near the optimum it came.
    report = SolverReport(described["engine"], float("nan"), True, 0, n_support, None)
    return FittedModel(
        *(
            spec,
            terms,
            classes,
            position,
            scorer,
            center,
            scale,
            shift,
            stretch,
            epsilon,
            factors,
            len(y),
            report,
        )
    )


def _spec(described: Described, classes: tuple[Label, ...]) -> ModelSpec:
    found, arguments = described["model"], described["arguments"] or {}
    if lost := [name for name in ("cost", "svr_eps", "wi", "class.weights") if name in described["lost"]]:
        warn(
            f"R's {lost[0]} argument named a variable that the file does not hold. Predictions are still R's, "
            "but fit.spec shows the default, and a refit would use it. In R, write !! before the variable."
        )
    mode: Any = "classification" if classes else "regression"
    options: dict[str, Any] = {"mode": mode}
    weights = arguments.get("wi", arguments.get("class.weights"))
    if classes and isinstance(weights, pd.Series):
        names = dict(zip(described["y"].categories, classes, strict=True))
        options["class_weights"] = {names[name]: float(weights[name]) for name in names if name in weights}
    if described["engine"] == "LiblineaR":
        margin = None if classes else arguments.get("svr_eps", _R_MARGIN)
        spec = ModelSpec("svm_linear", cost=arguments.get("cost", 1), margin=margin, center=False, **options)
        spec = spec.set_engine("auto", type=int(found["type"]))
        return replace(spec, loss=LOSSES[mode, spec.squared], dual=False)
    parameters, kind = found["parameters"], _KERNELS.get(found["kernel"], "linear")
    if kind == "rbf":
        options["rbf_sigma"] = parameters["sigma"]
    elif kind != "linear":
        options |= {"scale_factor": parameters["scale"], "offset": parameters["offset"]}
        options["degree"] = parameters.get("degree", 1)
    options |= {
        "cost": found["cost"],
        "margin": None if classes else found["margin"],
        "scaled": found["scaled"],
    }
    family: Any = f"svm_{kind}"
    return ModelSpec(family, loss=LOSSES[mode, False], intercept="free", **options)
