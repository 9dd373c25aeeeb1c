"""Regress the outcome on all the terms with no penalty, and measure each weight's error in two ways.

With z a row, w its weight and r its residual, the weights solve ``sum(w r z) = 0``. H is that sum's derivative.
"""

from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Matrix, row_products
from svmstat.inference.columns import Columns, gram, times

_MOST_STEPS, _MOST_HALVINGS = 60, 30
_SETTLED = 1e-2  # the squared length, in standard errors, of a last step; what is left after it is far less
_STILL_GROWING = 1.5  # under separation, each of Newton's steps multiplies a weight's variance by e
_BOUND = 3  # times the median absolute residual, so about two standard deviations of normal noise
_TALL, _THINNING = 100_000, 16
_FULL_LEVERAGE = 1 - 1e-6


class Regression(NamedTuple):
    """A fit to `Columns`."""

    theta: Floats
    residual: Floats
    curvature: Floats
    """The derivative of each row's residual by its score."""
    variance: Floats
    """Each residual's variance, if the noise is the same in rows with the same score."""
    inverse: Floats
    """The inverse of H."""
    unbounded: np.ndarray
    """Which terms have no finite weight, since they separate rows of one class from the other."""
    deviance: float = np.nan


class Errors(NamedTuple):
    """Each term's standard errors, in its own units: robust, with its degrees of freedom, and pooled."""

    robust: Floats
    df: Floats
    pooled: Floats


def logistic(columns: Columns, event: np.ndarray, without: int | None = None) -> Regression | None:
    """None if the terms separate the classes. The weight of the term `without` is held at zero."""
    weights, sign = columns.weights, np.where(event, 1.0, -1.0)
    theta, inverse = _start(columns, event, without)
    margins = sign * columns.scores(theta)
    loss, missed = _logistic_loss(margins, weights)
    for steps in range(_MOST_STEPS):
        gradient = columns.sums(weights * sign * missed)
        step = inverse @ gradient
        if without is not None:
            step -= inverse[without] * step[without] / inverse[without, without]
        change, settled = sign * columns.scores(step), step @ gradient < _SETTLED
        size, loss, missed = _line_search(margins, change, weights, loss)
        theta, margins = theta + size * step, margins + size * change
        if margins.min() > 0:
            return None
        curvature, before = missed * (1 - missed), np.diag(inverse)
        inverse = _inverse(columns, curvature)
        if settled and steps:  # the first inverse may be of other rows
            unbounded = np.diag(inverse) > _STILL_GROWING * before
            return Regression(theta, sign * missed, curvature, curvature, inverse, unbounded[:-1], 2 * loss)
    return None


def _start(columns: Columns, event: np.ndarray, without: int | None) -> tuple[Floats, Floats]:
    """Weights and the inverse of H: from some rows of tall data, which saves most passes, or else with no terms."""
    if columns.n > _TALL:
        thin, rows = columns.thinned(_THINNING)
        if min(event[rows].sum(), (~event[rows]).sum()) > 10 * columns.width:
            rough = logistic(thin, event[rows], without)
            if rough is not None and np.diag(rough.inverse).max() < 1:  # every weight is roughly known
                return rough.theta, rough.inverse * thin.n / columns.n
    share = columns.weights @ event / columns.n
    theta = np.r_[np.zeros(columns.width - 1), np.log(share / (1 - share))]
    return theta, columns.inverse(columns.gram * share * (1 - share))


def likelihood_gain(columns: Columns, event: np.ndarray, fit: Regression, term: int) -> float:
    """The root of the likelihood ratio statistic over Wald's, which shrinks as an effect nears separation."""
    wald = fit.theta[term] ** 2 / fit.inverse[term, term]
    reduced = logistic(columns, event, term)
    rise = 0.0 if reduced is None else reduced.deviance - fit.deviance
    return float(np.sqrt(rise / wald)) if min(rise, wald) > _SETTLED else 1.0


def _logistic_loss(margins: Floats, weights: Floats) -> tuple[float, Floats]:
    """The loss, and the chance that each row is given of the other class."""
    odds = np.exp(-np.abs(margins))
    loss = weights @ (np.log1p(odds) - np.minimum(margins, 0))
    return float(loss), np.where(margins > 0, odds, 1.0) / (1 + odds)


def _line_search(
    margins: Floats, change: Floats, weights: Floats, loss: float
) -> tuple[float, float, Floats]:
    for halvings in range(_MOST_HALVINGS):
        size = 0.5**halvings
        lower, missed = _logistic_loss(margins + size * change, weights)
        if lower <= loss * (1 + 1e-12):
            break
    return size, lower, missed


def least_squares(columns: Columns, y: Floats) -> Regression:
    inverse, theta, residual = columns.inverse(columns.gram), np.zeros(columns.width), y
    for _ in range(2):  # the second pass wins back the digits that nearly aliased columns cost
        theta = theta + inverse @ columns.sums(columns.weights * residual)
        residual = y - columns.scores(theta)
    return _pooling(columns, theta, residual, np.ones(columns.n), inverse)


def huber(columns: Columns, y: Floats) -> Regression:
    """A smooth form of Huber's regression, in which a residual counts for ``bound * tanh(residual / bound)``."""
    fit = least_squares(columns, y)
    theta, raw = fit.theta, fit.residual
    for _ in range(_MOST_STEPS):
        # Rows that are fitted exactly say nothing of the noise, and as many as the rank can be.
        sizes = np.sort(np.abs(raw))[columns.rank - 1 :]
        # Most of an outcome may be one value, and then the median residual would shrink to nothing.
        bound = _BOUND * max(np.median(sizes), 0.1 * sizes[sizes <= np.quantile(sizes, 0.99)].mean())
        if bound == 0:
            return fit
        pull = np.tanh(raw / bound)
        reweighted = np.divide(bound * pull, raw, out=np.ones(columns.n), where=raw != 0)
        gradient = columns.sums(columns.weights * bound * pull)
        step = _inverse(columns, reweighted) @ gradient
        theta, raw = theta + step, raw - columns.scores(step)
        if step @ gradient < _SETTLED * bound**2 * np.mean(pull**2):
            break
    pull = np.tanh(raw / bound)
    curvature = np.maximum(1 - pull**2, 1e-6)
    return _pooling(columns, theta, bound * pull, curvature, _inverse(columns, curvature))


def _inverse(columns: Columns, curvature: Floats) -> Floats:
    return columns.inverse(columns.total(lambda run, Z: gram(Z, columns.weights[run] * curvature[run])))


def _pooling(
    columns: Columns, theta: Floats, residual: Floats, curvature: Floats, inverse: Floats
) -> Regression:
    variance = np.full(columns.n, columns.weights @ residual**2 / (columns.n - columns.rank))
    return Regression(theta, residual, curvature, variance, inverse, np.zeros(columns.width - 1, dtype=bool))


def errors(columns: Columns, fit: Regression) -> Errors:
    def powers(run: slice, Z: Matrix) -> Floats:
        weights, pulls = columns.weights[run], times(Z, fit.inverse)
        lengths = row_products(Z, pulls)
        leverage = np.minimum(weights * fit.curvature[run] * lengths, _FULL_LEVERAGE)
        left_out = np.square(weights * fit.residual[run] / (1 - leverage))
        pulls *= pulls
        second = np.array([left_out, weights**2 * fit.variance[run]]) @ pulls
        pulls *= pulls
        return np.vstack([second, left_out**2 @ pulls])

    robust, pooled, fourth = columns.total(powers)[:, :-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        df = np.fmin(2 * robust**2 / fourth, columns.n - columns.rank)
    robust *= 1 - columns.rank / columns.n  # HC3 overstates a variance by the mean leverage
    return Errors(np.sqrt(robust) / columns.scale, df, np.sqrt(pooled) / columns.scale)
