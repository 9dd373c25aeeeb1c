"""Intervals and tests for the difference between models that were scored on the same rows."""

from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats
from svmstat.scoring.batch import Array


class Interval(NamedTuple):
    estimate: float
    conf_low: float
    conf_high: float
    p_value: float = np.nan


def t_interval(estimate: float, std_error: float, df: float, alpha: float) -> Interval:
    from scipy.special import stdtr, stdtrit

    reach = float(stdtrit(df, 1 - alpha / 2)) * std_error
    p_value = float(estimate == 0) if std_error == 0 else 2 * float(stdtr(df, -abs(estimate) / std_error))
    return Interval(estimate, estimate - reach, estimate + reach, p_value)


def resampled_mean(values: Floats, held_out_ratio: float, alpha: float) -> Interval:
    """The mean of one score per resample, with Nadeau and Bengio's allowance for shared training rows.

    `held_out_ratio` is the number of assessment rows for each distinct analysis row.
    """
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return Interval(float(known[0]) if len(known) else np.nan, np.nan, np.nan)
    variance = known.var(ddof=1) * (1 / len(known) + held_out_ratio)
    return t_interval(float(known.mean()), float(np.sqrt(variance)), len(known) - 1, alpha)


def wilson(right: Array, alpha: float) -> Interval:
    """The share of rows that a model got right."""
    from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(int(right.sum()), len(right), alpha, method="wilson")
    return Interval(float(right.mean()), float(low), float(high))


def mcnemar(first: Array, second: Array, alpha: float) -> Interval:
    """The gap between two accuracies: McNemar's exact test, and Bonett and Price's adjusted Wald interval."""
    from scipy.special import ndtri
    from statsmodels.stats import contingency_tables

    table = np.bincount(2 * first + second, minlength=4).reshape(2, 2)
    wins, losses = (np.array([table[1, 0], table[0, 1]]) + 1) / (len(first) + 2)
    reach = ndtri(1 - alpha / 2) * np.sqrt((wins + losses - (wins - losses) ** 2) / (len(first) + 2))
    low, high = np.clip([wins - losses - reach, wins - losses + reach], -1, 1).tolist()
    p_value = float(contingency_tables.mcnemar(table, exact=True).pvalue)
    return Interval(float(first.mean() - second.mean()), low, high, p_value)


def row_mean(terms: Floats, alpha: float) -> Interval:
    """The mean of one term per test row."""
    std_error = float(terms.std(ddof=1) / np.sqrt(len(terms)))
    return t_interval(float(terms.mean()), std_error, len(terms) - 1, alpha)


def row_gap(first: Floats, second: Floats, alpha: float) -> Interval:
    return row_mean(first - second, alpha)


def rmse_terms(errors: Floats) -> Floats:
    """Terms whose mean is the RMSE, and whose spread gives its standard error by the delta method."""
    rmse = np.sqrt(np.mean(errors**2))
    return (errors**2 / rmse + rmse) / 2 if rmse else errors
