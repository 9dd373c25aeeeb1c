"""The model specification: it fixes the mathematical problem, which any engine may then solve."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import pandas as pd

from svmstat.display import Shown, keywords
from svmstat.errors import ArgumentError, check_choice, check_number
from svmstat.models.tasks import TASKS, AnyTask
from svmstat.parameters import Range, Tune
from svmstat.parameters import cost as cost_range
from svmstat.solvers.kernel.functions import Kernel
from svmstat.solvers.objective import LOSSES, CrammerSinger, Loss, Penalty
from svmstat.solvers.problem import DEFAULT_CACHE_MB, Options
from svmstat.tables.levels import Label, label_text, plain
from svmstat.tables.schema import Mode

ClassWeights: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None

MAX_DEGREE = 20
_PLAIN_ARGUMENTS = ("cost", "margin", "epsilon", "class_weights", "event", "center", "scaled")
_ENGINE_ALIASES = {"LiblineaR": "liblinear"} | dict.fromkeys(("kernlab", "glm", "lm", "statsmodels"), "auto")
_LIBLINEAR_TYPES: dict[int, dict[str, Any]] = {
    1: {"loss": "squared_hinge"},
    2: {"loss": "squared_hinge"},
    3: {"loss": "hinge"},
    4: {"loss": "hinge", "multiclass": "crammer_singer"},
    5: {"loss": "squared_hinge", "penalty": "l1"},
    11: {"loss": "squared_epsilon_insensitive"},
    12: {"loss": "squared_epsilon_insensitive"},
    13: {"loss": "epsilon_insensitive"},
}
_DUAL_TYPES = (1, 12)


class Family(NamedTuple):
    """The models that one public function makes. `loss` is theirs unless an argument names another."""

    constructor: Callable[..., ModelSpec]
    title: str
    arguments: tuple[str, ...]
    loss: Loss
    kernel: type[Kernel] | None = None
    only_mode: Mode | None = None

    @property
    def defaults(self) -> dict[str, Any]:
        return self.constructor.__kwdefaults__ or {}


@dataclass(frozen=True, repr=False)
class ModelSpec(Shown):
    """A model before fitting; see `svm_linear` and its kin. Any of its arguments may hold ``tune()``.

    It is made of a `task`, a `loss`, a `penalty`, a `kernel` and the solver's `options`. Other code asks those
    parts what it needs to know. `choices` holds the arguments that select and shape them, as they were given.
    """

    family: Family
    mode: Mode | None = None
    cost: float = 1.0
    margin: float | None = None
    epsilon: float | None = None
    class_weights: Literal["balanced"] | dict[str, float] | None = None
    event: Label | None = None
    center: bool = False
    scaled: bool = False
    choices: Mapping[str, Any] = field(default_factory=dict, hash=False)
    engine: str = "auto"
    options: Options = field(default_factory=Options)

    def __post_init__(self) -> None:
        if isinstance(self.class_weights, Mapping | pd.Series):
            by_text = {label_text(label): weight for label, weight in self.class_weights.items()}
            object.__setattr__(self, "class_weights", by_text)
        if self.event is not None:
            object.__setattr__(self, "event", plain(self.event))
        check_choice("mode", self.mode, [None, *TASKS])
        arguments, defaults = self.arguments(), self.family.defaults
        for name, value in arguments.items():
            if value is not defaults[name] and not isinstance(value, Tune):  # defaults are sound
                _check_argument(name, value)
        if self.margin is not None and self.epsilon is not None:
            raise ArgumentError("margin and epsilon both set the tube's width. Give one or neither.")
        if any(isinstance(value, Tune) for value in arguments.values()):
            return
        loss = self.choices.get("loss")
        if self.penalty.norm == "l1" and (loss not in (None, "squared_hinge") or self.mode == "regression"):
            remedy = 'Use penalty="l2".'
            raise ArgumentError(f'penalty="l1" is for classification with loss="squared_hinge". {remedy}')
        if self.loss.joint and (loss not in (None, "hinge") or self.penalty != Penalty("l2", False)):
            remedy = "Leave loss, penalty and intercept unset."
            raise ArgumentError(f'multiclass="crammer_singer" has its own loss. {remedy}')

    @property
    def name(self) -> str:
        return self.family.constructor.__name__

    @property
    def task(self) -> type[AnyTask]:
        assert self.mode is not None, "the data have yet to settle the mode"
        return TASKS[self.mode]

    @property
    def loss(self) -> Loss:
        if self.choices.get("multiclass") == "crammer_singer":
            return CrammerSinger()
        return LOSSES.get(self.choices.get("loss", ""), self.family.loss)

    @property
    def penalty(self) -> Penalty:
        norm = self.choices.get("penalty", "l2") if "cost" in self.family.arguments else None
        return Penalty(norm, self.choices.get("intercept", "free") == "free")

    @property
    def kernel(self) -> type[Kernel] | None:
        return self.family.kernel

    @property
    def width(self) -> float | Literal["scale"] | None:
        # None stands for kernlab's estimate, and for a model with no kernel.
        return self.choices[self.kernel.width_argument] if self.kernel else None

    @property
    def ranges(self) -> Mapping[str, Range]:
        """The tuning ranges that do not depend on the data."""
        return self.kernel.ranges if self.kernel else {"cost": cost_range()} if self.loss.squared else {}

    @property
    def main_arguments(self) -> list[str]:
        """Those that are tuned unless others are named."""
        main = ("cost", "degree", self.kernel and self.kernel.width_argument)
        return [name for name in self.family.arguments if name in main]

    @property
    def squared(self) -> bool:
        """Whether an SVM's loss is squared, and so smooth."""
        return self.loss.squared

    @property
    def one_vs_one(self) -> bool:
        """Whether this is kernlab's problem, whose classes are fitted in pairs."""
        return self.loss.bounded and self.penalty.free_intercept

    @property
    def codes_factors(self) -> bool:
        """Whether categories may reach the model as they are, which kernlab allows."""
        return self.one_vs_one

    def arguments(self) -> dict[str, Any]:
        """The arguments that this family takes."""
        return {
            name: getattr(self, name) if name in _PLAIN_ARGUMENTS else self.choices[name]
            for name in self.family.arguments
        }

    def tuned(self) -> dict[str, Tune]:
        return {name: value for name, value in self.arguments().items() if isinstance(value, Tune)}

    def set_args(self, **arguments: Any) -> ModelSpec:
        """A copy with some arguments changed, as parsnip's ``set_args``."""
        for name in arguments:
            check_choice(f"{self.name}() argument", name, self.family.arguments)
        return replace(self, **as_fields({**self.choices, **arguments}))

    def set_mode(self, mode: Mode) -> ModelSpec:
        """A copy for "classification" or "regression"."""
        if self.family.only_mode not in (None, mode):
            remedy = "Use logistic_reg() or linear_reg() to suit."
            raise ArgumentError(f"{self.name}() is for {self.mode} only. {remedy}")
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
        check_choice("engine", engine, ["auto", *self.loss.engines, *self.loss.r_engines])
        if epsilon is not None and engine != "LiblineaR":
            raise ArgumentError("Give the tube's epsilon to the model, and a stopping rule as tolerance=.")
        if tolerance is not None:
            check_number("tolerance", tolerance, above=0)
        check_number("cache_mb", cache_mb, above=0)
        mode, choices = self.mode, dict(self.choices)
        if engine == "kernlab" and "loss" in choices:
            choices |= {"loss": "hinge", "intercept": "free", "scaled": True}
        if type is not None:
            check_choice("type", type, list(_LIBLINEAR_TYPES) if "loss" in choices else [None])
            mode, choices = "classification" if type < 10 else "regression", choices | _LIBLINEAR_TYPES[type]
        engine = _ENGINE_ALIASES.get(engine, engine)
        options = Options(tolerance, cache_mb, type in _DUAL_TYPES)
        changed = replace(self, mode=mode, engine=engine, options=options, **as_fields(choices))
        given = {"cost": cost, "offset": offset, "scaled": scaled}
        return changed.set_args(**{name: value for name, value in given.items() if value is not None})

    def with_tolerance(self, tolerance: float | None) -> ModelSpec:
        return replace(self, options=self.options._replace(tolerance=tolerance))

    def call(self) -> str:
        """The Python call that makes this specification."""
        mode = {} if self.family.only_mode else {"mode": self.mode}
        listed = keywords(mode | self.arguments(), {"mode": None} | self.family.defaults)
        options = keywords(self.options._replace(dual=False)._asdict(), Options._field_defaults)
        text = f"{self.name}({', '.join(listed)})"
        if self.engine != "auto" or options:
            text += f".set_engine({', '.join([repr(self.engine), *options])})"
        return text

    def _sections(self) -> list[str | pd.DataFrame]:
        return [self.call()]


def as_fields(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A model's arguments as the fields of a `ModelSpec`."""
    choices = {name: value for name, value in arguments.items() if name not in _PLAIN_ARGUMENTS}
    return {name: value for name, value in arguments.items() if name not in choices} | {"choices": choices}


def _check_argument(name: str, value: Any) -> None:
    choices: dict[str, list[Any]] = {
        "loss": [None, *LOSSES],
        "penalty": ["l2", "l1"],
        "intercept": ["penalized", "free"],
        "multiclass": ["auto", "crammer_singer"],
        "center": [True, False],
        "scaled": [True, False],
    }
    optional = name in ("margin", "epsilon", "class_weights", "rbf_sigma")
    if name in choices:
        check_choice(name, value, choices[name])
    elif name == "event" or (value is None and optional):
        return
    elif name == "class_weights" and isinstance(value, dict):
        for label, weight in value.items():
            check_number(f"class_weights[{label!r}]", weight, above=0)
    elif name == "class_weights":
        if not isinstance(value, str) or value != "balanced":
            remedy = 'Give "balanced" or a dict by class.'
            raise ArgumentError(f"class_weights={value!r} cannot be used. {remedy}")
    elif name in ("margin", "epsilon"):
        check_number(name, value, least=0)
    elif name == "degree":
        check_number(name, value, least=1, most=MAX_DEGREE, whole=True)
    elif name == "offset":
        check_number(name, value)
    elif not (isinstance(value, str) and value == "scale" and name in ("rbf_sigma", "scale_factor")):
        check_number(name, value, above=0)
