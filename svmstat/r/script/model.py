"""Write a model as a parsnip specification that poses svmstat's problem."""

from typing import Any

import numpy as np

from svmstat.arrays import absolute
from svmstat.errors import UnsupportedError
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, LinearScorer
from svmstat.models.specs import ModelSpec
from svmstat.r.script.syntax import Code, call, pipeline
from svmstat.solvers.objective import REngine

LIBLINEAR_EPSILON = 1e-10
KERNLAB_TOLERANCE = 1e-8


def r_engine(spec: ModelSpec, *, weighted: bool) -> REngine:
    """The engine that solves this problem in R. Raises `UnsupportedError` if there is none."""
    if not spec.loss.r_engines:
        raise UnsupportedError(f"No engine in R minimizes the loss of {spec.call()}. Use another loss.")
    if not spec.penalty.norm:
        return spec.loss.r_engines[0]
    if weighted:
        raise UnsupportedError("Neither LiblineaR nor kernlab takes row weights. Use class_weights for R.")
    if spec.one_vs_one:
        return "kernlab"
    if spec.penalty.free_intercept:
        remedy = 'Use loss="hinge" or intercept="penalized".'
        raise UnsupportedError(f'R has no SVM with a squared loss and intercept="free". {remedy}')
    return "LiblineaR"


def specification(spec: ModelSpec, engine: REngine, *, lists_scaled: bool) -> Code:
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
    function = spec.name
    options: dict[str, Any]
    if engine == "LiblineaR":
        # The primal solver where there is one: the dual solvers stop after 1,000 passes, converged or not.
        primal = spec.loss.liblinear_type(spec.mode, l1=spec.penalty.norm == "l1")
        options = {"type": primal, "cost": spec.cost, "epsilon": LIBLINEAR_EPSILON}
    else:
        options = {"tol": KERNLAB_TOLERANCE} | ({} if spec.mode == "regression" else {"prob.model": False})
        if not spec.scaled or lists_scaled:
            options["scaled"] = spec.scaled and Code("!!standardized")
    if spec.class_weights is not None:
        options["wi" if engine == "LiblineaR" else "class.weights"] = Code("!!class_weights")
    if kernel := spec.kernel:
        given = {name: spec.choices[name] for name in kernel.arguments}
        if spec.width in (None, "scale"):
            given[kernel.width_argument] = Code("!!width")
        if kernel.parsnip_arguments is None:  # any of parsnip's models can hand kernlab another kernel
            parameters = {kernel.arguments[name]: value for name, value in given.items()}
            function = "svm_poly"
            given = {"kernel": kernel.kernlab_function, "kpar": call("list", **parameters)}
        main |= {name: given.pop(name) for name in kernel.parsnip_arguments or ()}
        options |= given
    return pipeline([call(function, **main), call("set_engine", engine, **options)])


def plain_specification(spec: ModelSpec, engine: REngine) -> Code | None:
    """The model as an R user would write it, or None if parsnip's own arguments cannot express it."""
    usual = spec.scaled if engine == "kernlab" else not spec.scaled and spec.squared and spec.penalty.smooth
    in_parsnip = spec.kernel.parsnip_arguments if spec.kernel else ()
    if not usual or spec.class_weights is not None or spec.epsilon is not None or in_parsnip is None:
        return None
    arguments, defaults = spec.arguments(), spec.family.defaults
    to_engine = (name for name in (spec.kernel.arguments if spec.kernel else ()) if name not in in_parsnip)
    if spec.width == "scale" or any(arguments[name] != defaults[name] for name in to_engine):
        return None
    given = {name: arguments[name] for name in ("cost", "margin", *in_parsnip) if arguments[name] is not None}
    return call(spec.name, mode=spec.mode, engine=engine, **given)


def partly_scaled(model: FittedModel, design: Design) -> bool:
    """Whether a model that kernlab fitted has other scales than a refit would give it."""
    if not model.imported or not model.spec.scaled:
        return False
    expected = np.where(design.coded, 1.0, design.summary.sd)
    return set(model.terms) != set(design.terms) or not np.allclose(
        model.scale, expected[list(map(design.terms.index, model.terms))], rtol=1e-5, atol=0
    )


def maybe_constant(model: FittedModel) -> np.ndarray:
    """Which terms may have been constant in training, judged from the fit alone."""
    scorer = model.scorer
    values = scorer.weights if isinstance(scorer, LinearScorer) else scorer.vectors
    sizes = np.asarray(absolute(values).sum(axis=0)).ravel()
    return sizes <= (0 if isinstance(scorer, LinearScorer) else 1e-9)
