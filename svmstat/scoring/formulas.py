"""Every metric's formula, once. Each takes a batch and gives one value per model, NaN where undefined."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from svmstat.scoring.batch import Array, Batch


class Counts(NamedTuple):
    """True and false positives and negatives, with each class in turn as the event."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array


def from_counts(rate: Callable[..., Array], batch: Batch, estimator: str, **options: float) -> Array:
    """A rate for the event class, or averaged over the classes."""
    table = batch.confusion
    tp = np.diagonal(table, axis1=1, axis2=2)
    # Sums of the other cells, not differences, so that an empty cell is exactly 0 under any weights.
    wrong = table * (1 - np.eye(batch.n_classes))
    fp, fn, actual = wrong.sum(axis=2), wrong.sum(axis=1), table.sum(axis=1)
    counts = Counts(tp, fp, fn, np.maximum(actual.sum(axis=1, keepdims=True) - actual - fp, 0))
    if estimator == "binary":
        return rate(counts, **options)[:, batch.event]
    if estimator == "micro":
        return rate(Counts(*(count.sum(axis=1) for count in counts)), **options)
    # yardstick leaves undefined classes out of every such average but this one.
    skip = rate is not balanced_accuracy
    return batch.over_classes(rate(counts, **options), estimator, skip_undefined=skip)


def sensitivity(counts: Counts) -> Array:
    return counts.tp / (counts.tp + counts.fn)


def specificity(counts: Counts) -> Array:
    return counts.tn / (counts.tn + counts.fp)


def precision(counts: Counts) -> Array:
    return counts.tp / (counts.tp + counts.fp)


def negative_predictive_value(counts: Counts) -> Array:
    return counts.tn / (counts.tn + counts.fn)


def balanced_accuracy(counts: Counts) -> Array:
    return (sensitivity(counts) + specificity(counts)) / 2


def youden_index(counts: Counts) -> Array:
    return sensitivity(counts) + specificity(counts) - 1


def f_measure(counts: Counts, beta: float = 1) -> Array:
    exact, found = precision(counts), sensitivity(counts)
    return np.where(exact + found == 0, 0, (1 + beta**2) * exact * found / (beta**2 * exact + found))


def accuracy(batch: Batch, estimator: str) -> Array:
    return batch.mean(batch.truth == batch.predicted)


def kappa(batch: Batch, estimator: str, weighting: str = "none") -> Array:
    table = batch.confusion
    apart = np.abs(np.subtract.outer(*[np.arange(batch.n_classes)] * 2))
    penalty = {"none": apart > 0, "linear": apart, "quadratic": apart**2}[weighting]
    by_chance = (table.sum(axis=2) @ penalty * table.sum(axis=1)).sum(axis=1) / table.sum(axis=(1, 2))
    return 1 - (table * penalty).sum(axis=(1, 2)) / by_chance


def matthews_correlation(batch: Batch, estimator: str) -> Array:
    table = batch.confusion
    said, actual = table.sum(axis=2), table.sum(axis=1)
    covariance = np.trace(table, axis1=1, axis2=2) * actual.sum(axis=1) - (said * actual).sum(axis=1)
    spread = np.prod([sizes.sum(axis=1) ** 2 - (sizes**2).sum(axis=1) for sizes in (said, actual)], axis=0)
    return np.where(spread > 0, covariance / np.sqrt(spread), np.nan)


class Sweep(NamedTuple):
    """(m, n) thresholds in descending order, and the events and non-events that score at least each."""

    threshold: Array
    tp: Array
    fp: Array


def sweep(is_event: Array, scores: Array, weights: Array | None) -> Sweep:
    order = np.argsort(scores, axis=1)[:, ::-1]
    threshold = np.take_along_axis(scores, order, axis=1)
    hits = is_event[order]
    mass = True if weights is None else weights[order]
    tp, fp = np.cumsum(hits * mass, axis=1), np.cumsum(~hits * mass, axis=1)
    tied = threshold[:, 1:] == threshold[:, :-1]
    if tied.any():
        # Tied rows pass a threshold together, so each takes the counts of the last of them.
        last = np.tile(np.arange(scores.shape[1]), (len(scores), 1))
        last[:, :-1][tied] = scores.shape[1]
        last = np.minimum.accumulate(last[:, ::-1], axis=1)[:, ::-1]
        tp, fp = np.take_along_axis(tp, last, axis=1), np.take_along_axis(fp, last, axis=1)
    return Sweep(threshold, tp, fp)


def class_sweep(batch: Batch, code: int, rows: Array | slice = slice(None)) -> Sweep:
    """The sweep of one class against the others, among the rows."""
    assert batch.scores is not None
    scores = batch.scores[:, rows, code if batch.scores.shape[2] > 1 else 0]
    return sweep(batch.truth[rows] == code, scores, None if batch.weights is None else batch.weights[rows])


def _trapezoids(x: Array, y: Array, first_y: float) -> Array:
    """The area under the line that joins (0, first_y) and the points."""
    return (x[:, 0] * (y[:, 0] + first_y) + (np.diff(x) * (y[:, 1:] + y[:, :-1])).sum(axis=1)) / 2


def roc_area(curve: Sweep) -> Array:
    return _trapezoids(curve.fp, curve.tp, 0) / (curve.tp[:, -1] * curve.fp[:, -1])


def pr_area(curve: Sweep) -> Array:
    return _trapezoids(curve.tp, curve.tp / (curve.tp + curve.fp), 1) / curve.tp[:, -1]


def average_precision(curve: Sweep) -> Array:
    return (np.diff(curve.tp, prepend=0) * curve.tp / (curve.tp + curve.fp)).sum(axis=1) / curve.tp[:, -1]


def from_sweep(area: Callable[[Sweep], Array], batch: Batch, estimator: str) -> Array:
    """An area for the event class, or averaged over the classes or, after Hand and Till, over their pairs."""
    assert batch.scores is not None
    if estimator == "binary":
        return area(class_sweep(batch, batch.event))
    if estimator != "hand_till":
        areas = [area(class_sweep(batch, code)) for code in range(batch.n_classes)]
        return batch.over_classes(np.column_stack(areas), estimator)
    members = {int(code): np.flatnonzero(batch.truth == code) for code in np.unique(batch.truth)}
    total = np.zeros(len(batch.scores))
    for pair in combinations(members, 2):
        rows = np.concatenate([members[code] for code in pair])
        total += sum(area(class_sweep(batch, code, rows)) for code in pair)
    return total / (len(members) * (len(members) - 1))


def log_loss(batch: Batch, estimator: str) -> Array:
    assert batch.probabilities is not None
    tiny = np.finfo(float).eps
    of_truth = batch.probabilities[:, np.arange(len(batch.truth)), batch.truth]
    return -batch.mean(np.log(np.clip(of_truth, tiny, 1 - tiny)))


def brier_score(batch: Batch, estimator: str) -> Array:
    happened = batch.truth[:, None] == np.arange(batch.n_classes)
    return batch.mean(((batch.probabilities - happened) ** 2).sum(axis=2)) / 2


def _errors(batch: Batch) -> Array:
    return batch.predicted - batch.truth


def _centred(batch: Batch, values: Array) -> Array:
    shifted = values - values[..., :1]  # so that a constant becomes exactly 0
    return shifted - batch.mean(shifted)[..., None]


def root_mean_squared_error(batch: Batch, estimator: str) -> Array:
    return np.sqrt(batch.mean(_errors(batch) ** 2))


def mean_absolute_error(batch: Batch, estimator: str) -> Array:
    return batch.mean(np.abs(_errors(batch)))


def squared_correlation(batch: Batch, estimator: str) -> Array:
    assert batch.predicted is not None
    truth, predicted = _centred(batch, batch.truth), _centred(batch, batch.predicted)
    return batch.mean(truth * predicted) ** 2 / batch.mean(truth**2) / batch.mean(predicted**2)


def explained_variance(batch: Batch, estimator: str) -> Array:
    variance = batch.mean(_centred(batch, batch.truth) ** 2)
    return 1 - batch.mean(_errors(batch) ** 2) / (variance or np.nan)
