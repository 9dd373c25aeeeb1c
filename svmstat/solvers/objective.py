"""The parts of what a fit minimizes, a loss and a penalty, each with all that svmstat needs to know of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from svmstat.arrays import Floats

if TYPE_CHECKING:
    from svmstat.solvers.problem import Problem

REngine = Literal["LiblineaR", "kernlab", "glm", "lm"]


class Penalty(NamedTuple):
    """The norm of the weights that is added to the loss, if any, and whether the intercept is left out of it."""

    norm: Literal["l2", "l1"] | None
    free_intercept: bool

    @property
    def smooth(self) -> bool:
        return self.norm != "l1"


@dataclass(frozen=True)
class Loss:
    """What a row's score costs."""

    names: ClassVar[dict[str, str]] = {}
    """Its name as ``loss=``, in each mode."""
    engines: ClassVar[tuple[str, ...]] = ("liblinear", "newton", "libsvm", "smo")
    r_engines: ClassVar[tuple[REngine, ...]] = ("LiblineaR", "kernlab")
    """`engines` and `r_engines`: those that may be asked to minimize it. Each still checks the rest of the problem."""
    liblinear_types: ClassVar[dict[str, tuple[int, int]]] = {}
    """LIBLINEAR's primal and dual solver in each mode."""
    has_margin: ClassVar[bool] = True
    """Whether rows past a margin, or inside a tube, have no loss. The others are the support vectors."""
    squared: ClassVar[bool] = False
    """Whether it is the square of the distance from that margin or tube."""
    bounded: ClassVar[bool] = False
    """Whether a row's dual weight stops at its cost, so that it pulls alike from any distance."""
    smooth: ClassVar[bool] = False
    """Whether it has `derivatives`, which the sandwich needs."""
    joint: ClassVar[bool] = False
    """Whether all classes are fitted in one problem."""
    gives_probabilities: ClassVar[bool] = False
    """Whether a score is the log odds of the event."""

    def derivatives(self, problem: Problem, scores: Floats) -> tuple[Floats, Floats]:
        """Minus the first derivative by each score, and the second. A square is taken at half its size."""
        raise NotImplementedError

    def liblinear_type(self, mode: str | None, *, l1: bool, dual: bool = False) -> int:
        return 5 if l1 else self.liblinear_types[str(mode)][dual]


class SquaredHinge(Loss):
    names = {"classification": "squared_hinge", "regression": "squared_epsilon_insensitive"}
    liblinear_types = {"classification": (2, 1), "regression": (11, 12)}
    squared = smooth = True

    def derivatives(self, problem: Problem, scores: Floats) -> tuple[Floats, Floats]:
        residual = np.clip(scores, *problem.interval) - scores
        return residual, (residual != 0).astype(float)


class Hinge(Loss):
    names = {"classification": "hinge", "regression": "epsilon_insensitive"}
    liblinear_types = {"classification": (3, 3), "regression": (13, 13)}
    bounded = True


class CrammerSinger(Loss):
    names = {"classification": "hinge"}
    liblinear_types = {"classification": (4, 4)}
    joint = True


class Logistic(Loss):
    engines, r_engines = ("statsmodels",), ("glm",)
    has_margin, smooth, gives_probabilities = False, True, True

    def derivatives(self, problem: Problem, scores: Floats) -> tuple[Floats, Floats]:
        chance = (1 + np.tanh(scores / 2)) / 2
        return (problem.y > 0) - chance, chance * (1 - chance)


class LeastSquares(Loss):
    engines, r_engines = ("statsmodels",), ("lm",)
    has_margin, smooth = False, True

    def derivatives(self, problem: Problem, scores: Floats) -> tuple[Floats, Floats]:
        return problem.y - scores, np.ones(len(scores))


LOSSES = {loss.names[mode]: loss for mode in Hinge.names for loss in (SquaredHinge(), Hinge())}
"""Those that ``loss=`` can name."""
