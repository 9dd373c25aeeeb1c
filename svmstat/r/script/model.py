"""Write a model as a parsnip specification that poses svmstat's problem."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from svmstat.errors import UnsupportedError
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, LinearScorer
from svmstat.models.specs import ModelSpec
from svmstat.r.script.syntax import Code, call, pipeline

Engine = Literal["LiblineaR", "kernlab", "glm", "lm"]

LIBLINEAR_EPSILON = 1e-10
KERNLAB_TOLERANCE = 1e-8
DEFAULT_MARGIN = 0.1


def r_engine(spec: ModelSpec, *, weighted: bool) -> Engine:
    """The engine that solves this problem in R. Raises `UnsupportedError` if there is none."""
    if spec.is_baseline:
        return "glm" if spec.family == "logistic_reg" else "lm"
    if weighted:
        raise UnsupportedError("Neither LiblineaR nor kernlab takes row weights. Use class_weights for R.")
    if spec.one_vs_one:
        return "kernlab"
    if spec.intercept == "free":
        raise UnsupportedError(
            'R has no SVM with a squared loss and intercept="free". Use loss="hinge" or intercept="penalized".'
        )
    return "LiblineaR"


def liblinear_type(spec: ModelSpec) -> int:
    """The primal solver where there is one: the dual solvers stop after 1,000 passes, converged or not."""
    if spec.mode == "regression":
        return 11 if spec.squared else 13
    if spec.multiclass == "crammer_singer":
        return 4
    return 5 if spec.penalty == "l1" else 2 if spec.squared else 3


def specification(spec: ModelSpec, engine: Engine, *, lists_scaled: bool) -> Code:
    """The model. What depends on the data is spliced in from variables that the script sets.

    With `lists_scaled`, kernlab is told which columns to standardize.
    """
    if engine == "lm":
        return Code("linear_reg()")
    if engine == "glm":
        # Any tighter, and glm would no longer notice a column that the others explain.
        control = call("glm.control", epsilon=1e-10, maxit=50)
        return pipeline(["logistic_reg()", call("set_engine", "glm", control=control)])
    main: dict[str, Any] = {"mode": spec.mode, "cost": spec.cost}
    if spec.mode == "regression":
        main["margin"] = Code("!!tube")
    family: str = spec.family
    if engine == "LiblineaR":
        options: dict[str, Any] = {
            "type": liblinear_type(spec),
            "cost": spec.cost,
            "epsilon": LIBLINEAR_EPSILON,
        }
    else:
        options = {"tol": KERNLAB_TOLERANCE} | ({} if spec.mode == "regression" else {"prob.model": False})
        if not spec.scaled or lists_scaled:
            options["scaled"] = spec.scaled and Code("!!standardized")
    if spec.class_weights is not None:
        options["wi" if engine == "LiblineaR" else "class.weights"] = Code("!!class_weights")
    given = spec.rbf_sigma if family == "svm_rbf" else spec.scale_factor
    width = Code("!!width") if given is None or given == "scale" else given
    if family == "svm_rbf":
        main["rbf_sigma"] = width
    elif family == "svm_poly":
        main |= {"degree": spec.degree, "scale_factor": width}
        options["offset"] = spec.offset
    elif family == "svm_sigmoid":
        family = "svm_poly"
        options |= {"kernel": "tanhdot", "kpar": call("list", scale=width, offset=spec.offset)}
    return pipeline([call(family, **main), call("set_engine", engine, **options)])


def plain_specification(spec: ModelSpec, engine: Engine) -> Code | None:
    """The model as an R user would write it, or None if parsnip's own arguments cannot express it."""
    usual = spec.scaled if engine == "kernlab" else not spec.scaled and liblinear_type(spec) in (2, 11)
    special = spec.class_weights is not None or spec.epsilon is not None or spec.offset != 1
    if not usual or special or spec.is_baseline or spec.family == "svm_sigmoid":
        return None
    names = ("cost", "margin", "rbf_sigma", "degree", "scale_factor")
    given = {name: value for name, value in spec.arguments().items() if name in names and value is not None}
    return None if "scale" in given.values() else call(spec.family, mode=spec.mode, engine=engine, **given)


def partly_scaled(model: FittedModel, design: Design) -> bool:
    """Whether a model that kernlab fitted has other scales than a refit would give it."""
    if model.report.engine != "kernlab" or not model.spec.scaled:
        return False
    expected = np.where(design.coded, 1.0, design.summary.sd)
    return set(model.terms) != set(design.terms) or not np.allclose(
        model.scale, expected[list(map(design.terms.index, model.terms))], rtol=1e-5, atol=0
    )


def maybe_constant(model: FittedModel) -> np.ndarray:
    """Which terms may have been constant in training, judged from the fit alone."""
    scorer = model.scorer
    values = scorer.weights if isinstance(scorer, LinearScorer) else scorer.vectors
    return np.asarray(abs(values).sum(axis=0)).ravel() <= (0 if isinstance(scorer, LinearScorer) else 1e-9)
