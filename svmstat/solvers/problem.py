"""The mathematical problem that every engine solves, and its answer."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, take_rows
from svmstat.solvers.kernel.functions import Kernel
from svmstat.solvers.objective import Loss, SquaredHinge

DEFAULT_CACHE_MB = 1000


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimize ``penalty(w) + C * sum(weights * loss)``.

    Classification and regression are one problem: each row wants its score inside an interval, and its
    `loss` grows with the distance from that interval. The interval is [1, inf) or (-inf, -1]
    where `y` is +1 or -1, and [y - epsilon, y + epsilon] in regression. `size_bound` is a known
    limit on the size of any value in `X`, which spares a pass over it.
    """

    X: Matrix
    y: Floats
    epsilon: float | None = None
    weights: Floats | None = None
    loss: Loss = field(default_factory=SquaredHinge)
    l1: bool = False
    free_intercept: bool = False
    kernel: Kernel | None = None
    size_bound: float | None = None

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        if self.epsilon is not None:
            return self.y - self.epsilon, self.y + self.epsilon
        positive = (self.y > 0).view(np.uint8)
        return np.array([-np.inf, 1.0]).take(positive), np.array([-1.0, np.inf]).take(positive)

    @cached_property
    def unit(self) -> float:
        """The size against which an error in the scores is judged."""
        if self.epsilon is None:
            return 1.0
        # An unsquared loss all but ignores a wild outcome, so that must not set the size.
        return (float(self.y.std()) if self.loss.squared else usual_spread(self.y)) or 1.0

    @cached_property
    def largest(self) -> float:
        return self.size_bound or float(max(self.X.max(), -self.X.min()))

    def row_costs(self, cost: float) -> Floats:
        return np.full(len(self.y), float(cost)) if self.weights is None else cost * self.weights

    def take(self, rows: Integers) -> Problem:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=take_rows(self.X, rows), y=self.y[rows], weights=weights)


def usual_spread(values: Floats) -> float:
    """The standard deviation, unless a few wild values make it over ten times the median deviation."""
    deviations = np.abs(values - np.median(values))
    if not deviations.any():
        return 0.0
    return min(float(values.std()), 10 * float(np.median(deviations[deviations > 0])))


class Options(NamedTuple):
    """How an engine may work. None of these changes the problem."""

    tolerance: float | None = None
    cache_mb: float = DEFAULT_CACHE_MB
    dual: bool = False


@dataclass(frozen=True, eq=False)
class Solution:
    """An answer for one cost."""

    w: Floats | None
    """The weights; None for a kernel problem."""
    b: float
    beta: Floats
    """The signed dual weight of every row; zero for rows that do not support the answer."""
    engine: str
    optimality: float
    """The measured distance from the optimum, in float64. For squared losses it is the Newton step still to
    take, relative to the weights. Otherwise it is the largest violation of the optimality conditions, in
    margins or standard deviations of the outcome. For a linear problem it is never less than the relative
    duality gap."""
    converged: bool
    iterations: int

    def among(self, rows: Integers, n: int) -> Solution:
        """The answer for `n` rows, of which only `rows` were solved for and the others have no loss."""
        beta = np.zeros(n)
        beta[rows] = self.beta
        return replace(self, beta=beta)

    def linear_scores(self, X: Matrix) -> Floats:
        return X @ np.asarray(self.w) + self.b

    @property
    def theta(self) -> Floats:
        return np.append(np.asarray(self.w), self.b)
