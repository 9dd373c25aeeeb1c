"""The model specification: it fixes the mathematical problem, which any engine may then solve."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

import pandas as pd

from svmstat.display import Shown
from svmstat.errors import ArgumentError, check_choice, check_number
from svmstat.parameters import Tune
from svmstat.solvers.engines import ENGINES
from svmstat.solvers.problem import DEFAULT_CACHE_MB
from svmstat.tables.levels import Label, label_text, plain
from svmstat.tables.schema import Mode

Family = Literal["svm_linear", "svm_rbf", "svm_poly", "svm_sigmoid", "logistic_reg", "linear_reg"]
Loss = Literal["squared_hinge", "hinge", "squared_epsilon_insensitive", "epsilon_insensitive"]
ClassWeights: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None

MAX_DEGREE = 20
LOSSES: dict[tuple[Mode, bool], Loss] = {
    ("classification", True): "squared_hinge",
    ("classification", False): "hinge",
    ("regression", True): "squared_epsilon_insensitive",
    ("regression", False): "epsilon_insensitive",
}
_SHARED = ("cost", "margin", "epsilon", "class_weights", "scaled", "event")
ARGUMENTS: dict[str, tuple[str, ...]] = {
    "svm_linear": (*_SHARED, "loss", "penalty", "intercept", "center", "multiclass"),
    "svm_rbf": (*_SHARED, "rbf_sigma"),
    "svm_poly": (*_SHARED, "degree", "scale_factor", "offset"),
    "svm_sigmoid": (*_SHARED, "scale_factor", "offset"),
    "logistic_reg": ("class_weights", "event"),
    "linear_reg": (),
}
_LIBLINEAR_TYPES: dict[int, dict[str, Any]] = {
    1: {"loss": "squared_hinge", "dual": True},
    2: {"loss": "squared_hinge"},
    3: {"loss": "hinge"},
    4: {"loss": "hinge", "multiclass": "crammer_singer"},
    5: {"loss": "squared_hinge", "penalty": "l1"},
    11: {"loss": "squared_epsilon_insensitive"},
    12: {"loss": "squared_epsilon_insensitive", "dual": True},
    13: {"loss": "epsilon_insensitive"},
}


@dataclass(frozen=True, repr=False)
class ModelSpec(Shown):
    """A model before fitting; see `svm_linear` and its kin. Any of its arguments may hold ``tune()``."""

    family: Family
    mode: Mode | None = None
    cost: float = 1.0
    margin: float | None = None
    epsilon: float | None = None
    class_weights: Literal["balanced"] | dict[str, float] | None = None
    event: Label | None = None
    loss: Loss | None = None
    penalty: Literal["l2", "l1"] = "l2"
    intercept: Literal["penalized", "free"] = "penalized"
    multiclass: Literal["auto", "crammer_singer"] = "auto"
    center: bool = True
    scaled: bool = False
    rbf_sigma: float | Literal["scale"] | None = None
    degree: int = 1
    scale_factor: float | Literal["scale"] = 1.0
    offset: float = 1.0
    engine: str = "auto"
    tolerance: float | None = None
    cache_mb: float = DEFAULT_CACHE_MB
    dual: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.class_weights, Mapping | pd.Series):
            by_text = {label_text(label): weight for label, weight in self.class_weights.items()}
            object.__setattr__(self, "class_weights", by_text)
        if self.event is not None:
            object.__setattr__(self, "event", plain(self.event))
        check_choice("family", self.family, list(ARGUMENTS))
        check_choice("mode", self.mode, [None, "classification", "regression"])
        for name in (*ARGUMENTS[self.family], "tolerance", "cache_mb"):
            value = getattr(self, name)
            if value is not getattr(ModelSpec, name) and not isinstance(value, Tune):  # defaults are sound
                _check_argument(name, value)
        if self.margin is not None and self.epsilon is not None:
            raise ArgumentError("margin and epsilon both set the tube's width. Give one or neither.")
        if self.tuned():
            return
        if self.penalty == "l1" and (self.loss not in (None, "squared_hinge") or self.mode == "regression"):
            raise ArgumentError(
                'penalty="l1" is for classification with loss="squared_hinge". Use penalty="l2".'
            )
        plain_hinge = (self.loss or "hinge", self.penalty, self.intercept) == ("hinge", "l2", "penalized")
        if self.multiclass == "crammer_singer" and not plain_hinge:
            raise ArgumentError(
                'multiclass="crammer_singer" has its own loss. Leave loss, penalty and intercept unset.'
            )

    @property
    def is_kernel(self) -> bool:
        return self.family in ("svm_rbf", "svm_poly", "svm_sigmoid")

    @property
    def is_baseline(self) -> bool:
        return self.family in ("logistic_reg", "linear_reg")

    @property
    def squared(self) -> bool:
        """Whether an SVM's loss is squared, and so smooth."""
        default = self.family == "svm_linear" and self.multiclass == "auto"
        return default if self.loss is None else self.loss.startswith("squared")

    @property
    def one_vs_one(self) -> bool:
        """Whether this is kernlab's problem, whose classes are fitted in pairs."""
        return not self.is_baseline and not self.squared and self.intercept == "free"

    @property
    def codes_factors(self) -> bool:
        """Whether categories may reach the model as they are, which kernlab allows."""
        return not isinstance(self.loss, Tune) and self.one_vs_one

    def arguments(self) -> dict[str, Any]:
        """The arguments that this family takes."""
        return {name: getattr(self, name) for name in ARGUMENTS[self.family]}

    def tuned(self) -> dict[str, Tune]:
        return {name: value for name, value in self.arguments().items() if isinstance(value, Tune)}

    def set_args(self, **arguments: Any) -> ModelSpec:
        """A copy with some arguments changed, as parsnip's ``set_args``."""
        for name in arguments:
            check_choice(f"{self.family}() argument", name, ARGUMENTS[self.family])
        return replace(self, **arguments)

    def set_mode(self, mode: Mode) -> ModelSpec:
        """A copy for "classification" or "regression"."""
        if self.is_baseline and mode != self.mode:
            raise ArgumentError(
                f"{self.family}() is for {self.mode} only. Use logistic_reg() or linear_reg() to suit."
            )
        return replace(self, mode=mode)

    def set_engine(
        self,
        engine: str,
        *,
        tolerance: float | None = None,
        cache_mb: float = DEFAULT_CACHE_MB,
        type: int | None = None,
        cost: float | None = None,
        epsilon: float | None = None,
        offset: float | None = None,
        scaled: bool | None = None,
    ) -> ModelSpec:
        """A copy that a given engine solves.

        Parameters
        ----------
        engine
            "auto", "liblinear", "newton", "libsvm" or "smo", or R's "LiblineaR", "kernlab", "glm" or "lm".
            As in R, "kernlab" gives `svm_linear` the hinge loss, a free intercept and hidden scaling.
        tolerance
            How near the optimum the answer must be; see ``optimality`` in ``glance()``.
        cache_mb
            The most memory that a kernel fit keeps kernel values in.
        type
            LIBLINEAR's solver number (1 to 5, 11 to 13), which sets the loss and penalty.
        cost, offset, scaled
            The model's arguments of these names, where R scripts give them to the engine.
        epsilon
            LiblineaR's stopping rule. It is accepted for R scripts and unused: the answer is the optimum.
        """
        changes: dict[str, Any] = {
            "engine": engine,
            "tolerance": tolerance,
            "cache_mb": cache_mb,
            "dual": False,
        }
        if self.is_baseline:
            check_choice(
                "engine", engine, ["auto", "statsmodels", "glm" if self.mode == "classification" else "lm"]
            )
            changes["engine"] = "auto"
        else:
            check_choice("engine", engine, ["auto", *ENGINES, "LiblineaR", "kernlab"])
            changes["engine"] = {"LiblineaR": "liblinear", "kernlab": "auto"}.get(engine, engine)
        if engine == "kernlab" and self.family == "svm_linear":
            changes |= {"loss": "hinge", "intercept": "free", "scaled": True}
        if epsilon is not None and engine != "LiblineaR":
            raise ArgumentError("Give the tube's epsilon to the model, and a stopping rule as tolerance=.")
        if type is not None:
            check_choice("type", type, list(_LIBLINEAR_TYPES) if self.family == "svm_linear" else [None])
            changes |= {"mode": "classification" if type < 10 else "regression", **_LIBLINEAR_TYPES[type]}
        given = {"cost": cost, "offset": offset, "scaled": scaled}
        return replace(self, **changes).set_args(
            **{name: value for name, value in given.items() if value is not None}
        )

    def call(self) -> str:
        """The Python call that makes this specification."""
        defaults = {item.name: item.default for item in fields(self)} | {"scaled": self.is_kernel}
        shown = {"mode": None if self.is_baseline else self.mode, **self.arguments()}
        listed = ", ".join(f"{name}={value!r}" for name, value in shown.items() if value != defaults[name])
        extra = "".join(
            f", {name}={getattr(self, name)!r}"
            for name in ("tolerance", "cache_mb")
            if getattr(self, name) != defaults[name]
        )
        engine = f".set_engine({self.engine!r}{extra})" if self.engine != "auto" or extra else ""
        return f"{self.family}({listed}){engine}"

    def _sections(self) -> list[str | pd.DataFrame]:
        return [self.call()]


def _check_argument(name: str, value: Any) -> None:
    choices: dict[str, list[Any]] = {
        "loss": [None, *LOSSES.values()],
        "penalty": ["l2", "l1"],
        "intercept": ["penalized", "free"],
        "multiclass": ["auto", "crammer_singer"],
        "center": [True, False],
        "scaled": [True, False],
    }
    optional = name in ("margin", "epsilon", "class_weights", "rbf_sigma", "tolerance")
    if name in choices:
        check_choice(name, value, choices[name])
    elif name == "event" or (value is None and optional):
        return
    elif name == "class_weights" and isinstance(value, dict):
        for label, weight in value.items():
            check_number(f"class_weights[{label!r}]", weight, above=0)
    elif name == "class_weights":
        if not isinstance(value, str) or value != "balanced":
            raise ArgumentError(
                f'class_weights={value!r} cannot be used. Give "balanced" or a dict by class.'
            )
    elif name in ("margin", "epsilon"):
        check_number(name, value, least=0)
    elif name == "degree":
        check_number(name, value, least=1, most=MAX_DEGREE, whole=True)
    elif name == "offset":
        check_number(name, value)
    elif not (isinstance(value, str) and value == "scale" and name in ("rbf_sigma", "scale_factor")):
        check_number(name, value, above=0)
