"""Find wild values: a few that lie far from all the rest of their column, as fill values and slips do."""

from __future__ import annotations

from itertools import product

import numpy as np

from svmstat.arrays import Floats, Matrix, dense_column, is_sparse
from svmstat.tables.summary import Summary
from svmstat.threads import spread

_MOST_WILD_VALUES = 5
"""Distinct values at each end of a column. More than that is a tail."""
# The gap to a wild value, in ranges of the other values. Counts are gappy by nature, so they need a wider one.
_GAP, _GAP_AMONG_FEW, _FEW_VALUES = 10, 100, 10
_ORDINARY_RANGE = 1000


def ordinary_ranges(
    X: Matrix, summary: Summary, among: np.ndarray | bool = True
) -> dict[int, tuple[float, float]]:
    """For each column that has wild values, the range of its other values. `among` marks the columns to search."""
    suspects = np.flatnonzero(among & _may_have_wild(summary, is_sparse(X))).tolist()
    if is_sparse(X) and suspects:
        X = X.tocsc()
    found = spread(lambda at: _ordinary_range(dense_column(X, at)), suspects, 8 * X.shape[0] * len(suspects))
    return {at: bounds for at, bounds in zip(suspects, found, strict=True) if bounds}


def _may_have_wild(summary: Summary, sparse: bool) -> np.ndarray:
    """What the moments show, which spares most columns a sort."""
    with np.errstate(all="ignore"):
        above, below = (summary.high - summary.mean) / summary.sd, (summary.mean - summary.low) / summary.sd
        # This is 1 if every value is at one end of the range or the other.
        at_ends = (1 - 1 / summary.observed) / (above * below)
        long, short = np.maximum(above, below), np.minimum(above, below)
        lopsided = (long > 5.5) | ((long > 2 * short) & (at_ends > 0.2))
        indicator_or_count = (summary.high - summary.low <= _ORDINARY_RANGE) & (sparse | (at_ends > 1 - 1e-9))
    return lopsided & ~indicator_or_count


def _ordinary_range(column: Floats) -> tuple[float, float] | None:
    values = np.unique(column[~np.isnan(column)])
    lowest, highest = values[: _MOST_WILD_VALUES + 1].tolist(), values[::-1][: _MOST_WILD_VALUES + 1].tolist()
    for below, above in product(reversed(range(len(lowest))), reversed(range(len(highest)))):
        low, high, kept = lowest[below], highest[above], len(values) - below - above
        gap = (high - low) * (_GAP if kept >= _FEW_VALUES else _GAP_AMONG_FEW)
        if (
            1 < kept < len(values)
            and (below == 0 or low - lowest[below - 1] > gap)
            and (above == 0 or highest[above - 1] - high > gap)
            and 2 * np.count_nonzero((column < low) | (column > high)) < np.count_nonzero(~np.isnan(column))
        ):
            return low, high
    return None
