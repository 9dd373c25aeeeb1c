"""Platt's sigmoid from decision values to probabilities, held to what the held-out rows can show."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers
from svmstat.models.tasks import Calibration, Task
from svmstat.tables.levels import label_text

_LEAST_SLOPE = 1e-6  # log odds for each sd of the decision values: next to flat, but facing the fit's way
_CHANCE, _CERTAIN = 1.645, 2.576  # in standard errors: one-sided p-values of 0.05 and 0.005
_WILD_WIDTHS, _WILD_SHARE = 10, 0.01
_REACH = 2
_MEMORIZING = 2  # how much more the training rows' decision values spread than held-out ones


def sigmoid(
    task: Task,
    decision: Floats,
    codes: Integers,
    counts: Floats,
    trained: tuple[Floats, Integers] | None = None,
) -> tuple[Calibration, list[str]]:
    """The likeliest softmax in which no decision value counts against its own side, and the classes it ignores.

    `decision`, `codes` and `counts` describe the held-out rows.
    `trained` has the fit's own decision values for some of its training rows, and their classes.
    """
    k, trained = len(task.classes), trained or (decision, codes)
    signs = np.zeros((decision.shape[1], k))
    for row, (positive, negative) in zip(signs, task.sides, strict=True):
        row[positive] = 1
        if negative is not None and k > 2:
            row[negative] = -1
    scorable = np.isfinite(trained[0]).all(axis=1)
    own, own_codes = trained[0][scorable], trained[1][scorable]
    low, high = fences([(decision, codes), (own, own_codes)])
    wild = ((decision < low) | (decision > high)).any(axis=1)
    # If the fit has seen such rows, those that it gets right are no luck.
    if ((own < low) | (own > high)).any():
        wild &= (decision @ signs).argmax(axis=1) != codes
    # A few wild rows are slips in the data. More show what the fit will do to new rows, so they count in full.
    if wild.mean() <= _WILD_SHARE:
        decision = np.clip(decision, low, high)
    own = np.clip(own, low, high)
    mean = np.average(decision, axis=0, weights=counts)
    spread = float(np.sqrt(np.average((decision - mean) ** 2, axis=0, weights=counts).mean()))
    own_spread = float(np.sqrt(((own - mean) ** 2).mean())) if len(own) else 0.0
    unit = max(spread, 1e-9 * own_spread) or 1.0  # any less is rounding error
    least = _LEAST_SLOPE * unit / max(unit, own_spread)

    likelihood = _Likelihood.of((decision - mean) / unit, codes, counts, k)
    best = likelihood.maximum(signs, least).slopes
    # A fit that memorizes scores a held-out row by a near neighbour, and that neighbour by the row: one
    # coincidence is then counted twice.
    trust = _trust(likelihood.gain(signs) / (2 if own_spread > _MEMORIZING * spread else 1))
    trust *= _within_reach((decision - mean) @ best / unit, (own - mean) @ best / unit, counts.sum())
    slopes = np.maximum(np.abs(best) * trust, least) * signs
    intercepts = likelihood.maximum(slopes, 1, 1, shared=True).intercepts
    ignored = np.flatnonzero(signs.any(axis=0) & (np.abs(slopes) <= least).all(axis=0))
    flat = [label_text(task.classes[code]) for code in ignored]
    return Calibration(slopes / unit, intercepts - mean @ slopes / unit), flat


def fences(samples: list[tuple[Floats, Integers]]) -> tuple[Floats, Floats]:
    """Bounds far beyond most rows and the middle of every class. One row past them would decide the slope."""
    lows, highs = [], []
    for decision, codes in samples:
        for rows, tail in [(decision, 0.1), *((decision[codes == code], 0.5) for code in np.unique(codes))]:
            if len(rows):
                lows.append(np.quantile(rows, tail, axis=0, method="higher"))
                highs.append(np.quantile(rows, 1 - tail, axis=0, method="lower"))
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    reach = np.where(high > low, _WILD_WIDTHS * (high - low), np.inf)
    return low - reach, high + reach


def _trust(gain: float) -> float:
    """The share of the slopes to keep, given how much likelier they make the held-out classes.

    This is firm shrinkage: none of a slope that chance could give, and all of one that it could not.
    """
    errors = np.sqrt(2 * max(gain, 0))
    if errors <= _CHANCE:
        return 0.0
    return min(float((errors - _CHANCE) / (_CERTAIN - _CHANCE) * _CERTAIN / errors), 1.0)


def _within_reach(held_out: Floats, own: Floats, n_rows: float) -> float:
    """The share of the slopes at which the fit's own log odds do not go far past any that were tried.

    A fit that memorizes scores its training rows, and rows like them, far beyond every held-out row.
    """
    tried, reached = (float(np.ptp(odds, axis=1).max(initial=0)) for odds in (held_out, own))
    allowed = max(_REACH * tried, np.log(n_rows))
    return min(allowed / reached, 1.0) if reached > 0 else 1.0


class _Softmax(NamedTuple):
    slopes: Floats
    intercepts: Floats
    loss: float


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """The log likelihood of a softmax, from standardized `scores` with a row for each contrast."""

    scores: Floats
    counts: Floats
    observed: Floats
    sizes: Floats

    @classmethod
    def of(cls, scores: Floats, codes: Integers, counts: Floats, k: int) -> _Likelihood:
        # Platt's targets stop short of 0 and 1, which keeps the slopes finite when the classes are separated.
        doubt = (1 / (np.bincount(codes, counts, k) + 2))[codes]
        targets = np.where(np.arange(k)[:, None] == codes, 1 - doubt, doubt / (k - 1)) * counts
        return cls(np.ascontiguousarray(scores.T), counts, scores.T @ targets.T, targets.sum(axis=1))

    def loss(self, slopes: Floats, intercepts: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log likelihood, and its gradients."""
        odds = slopes.T @ self.scores + intercepts[:, None]
        largest = odds.max(axis=0)
        sums = np.exp(np.subtract(odds, largest, out=odds), out=odds).sum(axis=0)
        odds *= self.counts / sums
        of_slopes = self.counts @ (np.log(sums) + largest) - (self.observed * slopes).sum()
        value = of_slopes - self.sizes @ intercepts
        return value, self.scores @ odds.T - self.observed, odds.sum(axis=1) - self.sizes

    def maximum(
        self, pattern: Floats, least: float, most: float | None = None, *, shared: bool = False
    ) -> _Softmax:
        """The best softmax whose slopes are `pattern` times factors within the bounds, or one `shared` factor."""
        from scipy.optimize import minimize

        k, free, total = len(self.sizes), pattern != 0, self.counts.sum()

        def slopes_of(parameters: Floats) -> Floats:
            slopes = pattern.copy()
            slopes[free] *= parameters[k:]
            return slopes

        def objective(parameters: Floats) -> tuple[float, Floats]:
            value, by_slope, by_intercept = self.loss(slopes_of(parameters), parameters[:k])
            by_factor = (by_slope * pattern)[free]
            # With many classes each has few rows, so the slopes are drawn towards their common value.
            apart = parameters[k:] - parameters[k:].mean()
            gradient = np.r_[by_intercept, by_factor.sum() if shared else by_factor + apart]
            return (value + apart @ apart / 2) / total, gradient / total

        factors = 1 if shared else int(free.sum())
        start = np.r_[np.log(self.sizes / self.sizes.max()), np.ones(factors)]
        bounds: list[Any] = [*[(None, None)] * k, *[(least, most)] * factors]
        options: Any = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 1000, "maxcor": 30}
        best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return _Softmax(slopes_of(best.x), best.x[:k], best.fun * total)

    def gain(self, signs: Floats) -> float:
        """How far one slope for all the classes raises the log likelihood above that of the class shares."""
        flat = -self.sizes @ np.log(self.sizes / self.sizes.sum())
        return float(flat - self.maximum(signs, 0, shared=True).loss)
