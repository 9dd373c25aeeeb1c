"""Test whether each term matters, given the others, or say why it cannot be tested.

A penalty shrinks the bias and shares weight between correlated columns, so a fit's own weight can be far from
zero for a term that tells nothing. The test is therefore of a regression on the same terms with no penalty.

It takes the more cautious of two errors. HC3 allows for uneven noise and a wrong model, but is too small when a
few rows happen to agree, as those of a rare level often do. The pooled error does not depend on their luck.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Matrix, column_reader, take_rows
from svmstat.errors import collect_warnings, counted, quoted
from svmstat.geometry.boundary import Boundary
from svmstat.inference import unpenalized
from svmstat.inference.columns import Columns, two_valued
from svmstat.inference.reasons import MOST_TESTED_TERMS, Reason
from svmstat.inference.spread import two_sided_p
from svmstat.models.design import Design
from svmstat.preprocessing.back_transform import outcome_scale
from svmstat.progress import progress
from svmstat.tables.summary import Summary, summarize
from svmstat.tables.wild import ordinary_ranges
from svmstat.workflows.fitted import FittedWorkflow

_LEAST_ROWS = 5
# For a term of many values. An outcome of 0 or 1 has no tail, so a few far rows cannot mislead its test.
_LEAST_OF_A_CLASS = 1
_MOST_REFITTED_TERMS, _MOST_REFITTED_CELLS = 30, 50_000
_MOST_WILD_SHARE = 0.05
_EXACT = 1e-10


class Tests(NamedTuple):
    """Arrays of (contrasts, terms), NaN where there is no test."""

    weight: Floats
    error: Floats
    df: Floats
    """`weight` and `error` and `df`: the unpenalized weight, in a unit that all contrasts share; what divides it
    to give the statistic; and that statistic's degrees of freedom."""
    reason: np.ndarray
    """A `Reason`."""

    def combined(self, combination: Floats, term: int) -> tuple[float, float]:
        """The statistic and df of a term in a sum of contrasts. Errors add up, which bounds any correlation."""
        used = np.flatnonzero(combination)
        weight, error, df = (values[used, term] for values in self[:3])
        return float(combination[used] @ weight / (np.abs(combination[used]) @ error)), float(df.min())


def term_tests(
    fit: FittedWorkflow, boundary: Boundary, frame: pd.DataFrame, design: Design
) -> tuple[Tests, list[str]]:
    """The tests, on the rows that the model saw, and notes on what was left out."""
    if len(boundary.terms) > MOST_TESTED_TERMS:
        return _untested(boundary.form.weights.shape, Reason.PAST_LIMIT), []
    X, summary = _term_values(boundary, frame, design)
    once = np.zeros(len(frame), dtype=int)  # an upsampled row counts once
    once[design.rows] = np.arange(len(design.rows))
    kept, notes = _ordinary_rows(X, summary, once[design.rows] == np.arange(len(design.rows)), boundary.terms)
    X = _rows_of(X, kept)
    y, weights = design.y[kept], None if design.weights is None else design.weights[kept]
    if fit.classes:
        each = _for_classes(X, y, weights, fit.task.sides)
    else:
        y = y * np.sign(outcome_scale(fit.prepared)[1])
        each = [_for_amounts(X, y, weights, robust=fit.spec.loss.bounded)]
    return Tests(*map(np.array, zip(*each, strict=True))), notes


def _term_values(boundary: Boundary, frame: pd.DataFrame, design: Design) -> tuple[Matrix, Summary]:
    """The terms in the design's rows. Shifting and scaling change no test, so the model's own columns often serve.

    They do not if one has two values: that is also what normalizing leaves of a column with a huge value.
    """
    if boundary.terms == design.terms and not two_valued(design.summary).any():
        return design.X, design.summary
    with collect_warnings():  # they were given when the model was fitted
        X = boundary.term_values(frame, True)
    if not np.array_equal(design.rows, np.arange(len(frame))):
        X = take_rows(X, design.rows)
    return X, summarize(X)


def _rows_of(X: Matrix, kept: np.ndarray) -> Matrix:
    return X if kept.all() else take_rows(X, np.flatnonzero(kept))


def _ordinary_rows(
    X: Matrix, summary: Summary, rows: np.ndarray, terms: tuple[str, ...]
) -> tuple[np.ndarray, list[str]]:
    """Of the marked `rows`, those with no wild value.

    One would flatten its own column's weight, and a useless neighbour would be credited with the effect.
    """
    ranges, read = ordinary_ranges(X, summary), column_reader(X)
    ordinary, named, count = rows, [], int(rows.sum())
    for column, (low, high) in ranges.items():
        values = read(column)
        kept = ordinary & (low <= values) & (values <= high)
        if count - kept.sum() <= max(_MOST_WILD_SHARE * count, 1):
            ordinary = kept
            named.append(terms[column])
    if not named:
        return ordinary, []
    return ordinary, [
        f"The p-values leave out {counted(count - int(ordinary.sum()), 'row')} with a value far from all others in "
        f"{quoted(named)}. If such values stand for missing ones, mark them so and fit again."
    ]


def _for_classes(
    X: Matrix, y: np.ndarray, weights: Floats | None, sides: list[tuple[int, int | None]]
) -> list[Tests]:
    """Class weights are left out: they move only the constant of a logistic regression, and cost it power."""
    each, columns = [], None
    small = X.shape[1] <= _MOST_REFITTED_TERMS and len(y) * X.shape[1] * len(sides) <= _MOST_REFITTED_CELLS
    with progress("Tests", len(sides), "boundaries") as bar:
        for positive, negative in sides:
            rows = np.full(len(y), True) if negative is None else (y == positive) | (y == negative)
            event = y[rows] == positive
            rarer = int(min(event.sum(), (~event).sum()))
            if rarer < _LEAST_ROWS:
                each.append(_untested(X.shape[1], Reason.FEW_ROWS))
            elif len(event) <= X.shape[1]:
                each.append(_untested(X.shape[1], Reason.CROWDED))
            else:
                if columns is None or negative is not None:
                    columns = Columns(_rows_of(X, rows), None if weights is None else weights[rows])
                each.append(_for_event(columns, event, rarer, refit=small))
            bar.advance()
    return each


def _for_event(columns: Columns, event: np.ndarray, rarer: int, *, refit: bool) -> Tests:
    """Wald's test, or with a `refit` for each term the likelihood ratio's, which finds more in few rows."""
    if rarer < columns.rank:
        return _untested(columns.width - 1, Reason.CROWDED)
    if (fit := unpenalized.logistic(columns, event)) is None:
        return _untested(columns.width - 1, Reason.SEPARATED)
    # Expected from the class's share: the count that was seen would favour the terms that were lucky.
    expected = columns.effective_rows * rarer / columns.n
    errors = unpenalized.errors(columns, fit)
    few_rows = expected < np.where(columns.two_valued, _LEAST_ROWS, _LEAST_OF_A_CLASS)
    df = np.full(len(expected), columns.n - columns.rank)
    tests = _judged(columns, fit, np.maximum(errors.robust, errors.pooled), df, few_rows=few_rows)
    for term in np.flatnonzero(tests.reason == Reason.NONE).tolist() if refit else ():
        tests.error[term] /= unpenalized.likelihood_gain(columns, event, fit, term)
    return tests


def _for_amounts(X: Matrix, y: Floats, weights: Floats | None, *, robust: bool) -> Tests:
    if len(y) <= X.shape[1] + 1:
        return _untested(X.shape[1], Reason.CROWDED)
    columns, y = Columns(X, weights), y - np.median(y)
    fit = (unpenalized.huber if robust else unpenalized.least_squares)(columns, y)
    if np.abs(fit.residual).max() <= _EXACT * np.median(np.abs(y[y != 0]) if y.any() else 0):
        return _untested(X.shape[1], Reason.EXACT_FIT)
    # An amount's noise may be larger in a few rows, so HC3 has the few degrees of freedom that they give it.
    errors, weight = unpenalized.errors(columns, fit), fit.theta[:-1] / columns.scale
    choices = (errors.robust, errors.df), (errors.pooled, np.full(len(weight), columns.n - columns.rank))
    with np.errstate(divide="ignore", invalid="ignore"):
        by_robust, by_pooled = (two_sided_p(df, weight / error) for error, df in choices)
    error, df = np.where(by_robust >= by_pooled, *choices)
    return _judged(columns, fit, error, df, few_rows=columns.effective_rows < _LEAST_ROWS)


def _judged(
    columns: Columns, fit: unpenalized.Regression, error: Floats, df: Floats, *, few_rows: np.ndarray
) -> Tests:
    reasons = [Reason.CONSTANT, Reason.ALIASED, Reason.FEW_ROWS, Reason.SEPARATED]
    reason = np.select([columns.constant, columns.aliased, few_rows, fit.unbounded], reasons, Reason.NONE)
    weight, error, df = np.where(reason == Reason.NONE, (fit.theta[:-1] / columns.scale, error, df), np.nan)
    return Tests(weight, error, df, reason)


def _untested(shape: int | tuple[int, ...], reason: Reason) -> Tests:
    missing = np.full(shape, np.nan)
    return Tests(missing, missing, missing, np.full(shape, reason))
