"""The functions that start a model specification, named as in parsnip."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from svmstat.models.specs import ClassWeights, Family, ModelSpec, as_fields
from svmstat.parameters import Tune
from svmstat.solvers.kernel.functions import Kernel, Polynomial, Rbf, Sigmoid
from svmstat.solvers.objective import Hinge, LeastSquares, Logistic, SquaredHinge
from svmstat.tables.levels import Label
from svmstat.tables.schema import Mode

LossName = Literal["squared_hinge", "hinge", "squared_epsilon_insensitive", "epsilon_insensitive"]


def svm_linear(
    mode: Mode | None = None,
    *,
    cost: float | Tune = 1,
    margin: float | Tune | None = None,
    epsilon: float | Tune | None = None,
    class_weights: ClassWeights | Tune = None,
    loss: LossName | Tune | None = None,
    penalty: Literal["l2", "l1"] | Tune = "l2",
    intercept: Literal["penalized", "free"] | Tune = "penalized",
    multiclass: Literal["auto", "crammer_singer"] = "auto",
    center: bool = True,
    scaled: bool = False,
    event: Label | None = None,
) -> ModelSpec:
    """A linear support vector machine: by default LIBLINEAR's problem, as in parsnip's ``svm_linear``.

    Parameters
    ----------
    mode
        "classification" or "regression". By default the outcome decides.
    cost
        The price of a row inside the margin or outside the tube.
    margin, epsilon
        The half-width of the regression tube; give one or neither. `epsilon` is in the outcome's units,
        and so is `margin` unless `scaled`. The default is 0.1, or 0.1 sd where the outcome's sd is below 1.
    class_weights
        "balanced" makes class j cost ``cost * n / (k * n_j)``. A dict gives factors by class (1 if not named).
    loss
        "squared_hinge" (the default) or "hinge". In regression these are "squared_epsilon_insensitive"
        and "epsilon_insensitive"; either name works in either mode.
    penalty
        "l1" sets the weights of weak predictors to zero.
    intercept
        LIBLINEAR penalizes the intercept. ``loss="hinge", intercept="free"`` is the linear SVM of kernlab
        and of scikit-learn's ``SVC``.
    multiclass
        "auto" fits each class against the rest, or each pair for kernlab's problem. "crammer_singer" fits
        all classes in one problem.
    center
        Centre any predictor or numeric outcome whose range excludes zero on its median, and shift the
        intercept back, so that a penalized intercept cannot ruin the fit.
        False gives raw LIBLINEAR.
    scaled
        Standardize the numeric predictors and a numeric outcome inside the fit, as kernlab does.
    event
        The class for which decision values are positive: by default 1, true or yes, or else the first level.

    Examples
    --------
    >>> import svmstat as sv
    >>> sv.svm_linear(cost=10, class_weights="balanced")
    svm_linear(cost=10, class_weights='balanced')
    """
    return _spec("svm_linear", **locals())


def svm_rbf(
    mode: Mode | None = None,
    *,
    cost: float | Tune = 1,
    rbf_sigma: float | Literal["scale"] | Tune | None = None,
    margin: float | Tune | None = None,
    epsilon: float | Tune | None = None,
    class_weights: ClassWeights | Tune = None,
    scaled: bool = True,
    event: Label | None = None,
) -> ModelSpec:
    """An SVM with kernlab's kernel ``exp(-rbf_sigma * squared distance)``.

    `rbf_sigma` defaults to kernlab's estimate, drawn from a fixed seed; "scale" is scikit-learn's gamma.
    Numeric predictors and outcomes are standardized unless ``scaled=False``, so `margin` (default 0.1) is
    in standard deviations of the outcome. The other arguments are those of `svm_linear`.
    """
    return _spec("svm_rbf", **locals())


def svm_poly(
    mode: Mode | None = None,
    *,
    cost: float | Tune = 1,
    degree: int | Tune = 1,
    scale_factor: float | Literal["scale"] | Tune = 1,
    offset: float | Tune = 1,
    margin: float | Tune | None = None,
    epsilon: float | Tune | None = None,
    class_weights: ClassWeights | Tune = None,
    scaled: bool = True,
    event: Label | None = None,
) -> ModelSpec:
    """An SVM with kernlab's kernel ``(scale_factor * dot product + offset) ** degree``; see `svm_rbf`."""
    return _spec("svm_poly", **locals())


def svm_sigmoid(
    mode: Mode | None = None,
    *,
    cost: float | Tune = 1,
    scale_factor: float | Literal["scale"] | Tune = 1,
    offset: float | Tune = 1,
    margin: float | Tune | None = None,
    epsilon: float | Tune | None = None,
    class_weights: ClassWeights | Tune = None,
    scaled: bool = True,
    event: Label | None = None,
) -> ModelSpec:
    """An SVM with kernlab's kernel ``tanh(scale_factor * dot product + offset)``; see `svm_rbf`.

    This problem is not convex, so the answer is the local optimum that kernlab's path reaches.
    """
    return _spec("svm_sigmoid", **locals())


def logistic_reg(*, class_weights: ClassWeights | Tune = None, event: Label | None = None) -> ModelSpec:
    """Unpenalized logistic regression for two classes, as R's ``glm``. The weights are log odds of the event."""
    return _spec("logistic_reg", **locals())


def linear_reg() -> ModelSpec:
    """Least squares, as R's ``lm``."""
    return _spec("linear_reg")


_SVM = ("cost", "margin", "epsilon", "class_weights", "scaled", "event")


def _with_kernel(constructor: Callable[..., ModelSpec], kernel: type[Kernel]) -> Family:
    title = f"support vector machine with {kernel.title}"
    return Family(constructor, title, (*_SVM, *kernel.arguments), Hinge(), kernel)


_LINEAR = (*_SVM, "loss", "penalty", "intercept", "center", "multiclass")
FAMILIES = {
    family.constructor.__name__: family
    for family in (
        Family(svm_linear, "linear support vector machine", _LINEAR, SquaredHinge()),
        _with_kernel(svm_rbf, Rbf),
        _with_kernel(svm_poly, Polynomial),
        _with_kernel(svm_sigmoid, Sigmoid),
        Family(
            logistic_reg,
            "logistic regression",
            ("class_weights", "event"),
            Logistic(),
            only_mode="classification",
        ),
        Family(linear_reg, "linear regression", (), LeastSquares(), only_mode="regression"),
    )
}


def _spec(name: str, mode: Mode | None = None, **arguments: object) -> ModelSpec:
    return ModelSpec(FAMILIES[name], FAMILIES[name].only_mode or mode, **as_fields(arguments))
