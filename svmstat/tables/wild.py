"""Find wild values: a few that lie far from all the rest of their column, as fill values and slips do."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, column_reader, is_sparse
from svmstat.errors import DataError, counted, quoted, warn
from svmstat.tables.summary import Summary
from svmstat.tables.table import Table
from svmstat.threads import map_threads

_MOST_WILD_VALUES = 5
"""Distinct values at each end of a column. More than that is a tail."""
# The gap to a wild value, in ranges of the other values. Counts are gappy by nature, so they need a wider one.
_GAP, _GAP_AMONG_FEW, _FEW_VALUES = 10, 100, 10
_ORDINARY_RANGE = 1000
_SAMPLE_STEP, _TALL_ROWS = 16, 4000
_LARGEST_VALUE = 1e100  # products of three such values still fit a float
_HARMFUL_SWELLING = 3
_DESCRIPTION = re.compile(r" holds \S+ in row .*, while its other values run from .*", re.DOTALL)


class WildCell(NamedTuple):
    """A column's wildest `value`, the `rows` that hold any wild one, and the range of its other values.

    `rows` are positions in the table, the wildest first. `swelling` is how many times they multiply the sd.
    """

    column: str
    value: float
    rows: Integers
    low: float
    high: float
    swelling: float

    @property
    def text(self) -> str:
        """The value, in as few digits as give it back."""
        return repr(self.value).removesuffix(".0")

    def described(self, row: str) -> str:
        more = len(self.rows) - 1
        others = f" (and is as far out in {counted(more, 'other row')})" if more else ""
        return (
            f'"{self.column}" holds {self.text} in {row}{others}, while its other values run from '
            f"{self.low:.4g} to {self.high:.4g}"
        )


def wild_cells(table: Table, columns: Sequence[str]) -> list[WildCell]:
    """The wild values that make up nearly all of their column's spread, the worst first."""
    if not len(table) or not columns:
        return []
    summary = table.summary(columns)
    # A step that left a column with the mean 0, the sd 1 or the range 0 to 1 has searched it already.
    unchanged = (np.abs(summary.mean) > 1e-9 * summary.sd) & (np.abs(summary.sd - 1) > 1e-9)
    unchanged &= (summary.low != 0) | (summary.high != 1)
    if not unchanged.any():
        return []
    suspects = np.flatnonzero(unchanged & _may_have_wild(summary, table.is_sparse(columns)))
    if not len(suspects):
        return []
    names, summary = [columns[at] for at in suspects.tolist()], summary.at(suspects)
    X, cells = table.matrix(names), []
    column = column_reader(X)
    for at, (low, high) in ordinary_ranges(X, summary).items():
        values = column(at)
        outside = np.fmax(low - values, values - high)
        rows = np.flatnonzero(outside > 0)
        rows = rows[np.argsort(-outside[rows], kind="stable")]
        swelling = float(summary.sd[at] / values[outside <= 0].std())
        if swelling >= _HARMFUL_SWELLING:
            cells.append(WildCell(names[at], float(values[rows[0]]), rows, low, high, swelling))
    return sorted(cells, key=lambda cell: -cell.swelling)


def warn_of_wild(table: Table, cells: Sequence[WildCell], harm: str) -> None:
    if cells:
        cell, others = cells[0], [one.column for one in cells[1:]]
        alike = f" The same goes for {quoted(others)}." if others else ""
        warn(
            f"{cell.described(table.row_name(cell.rows[0]))}. {harm}{alike} If it stands for a missing value, "
            f'read the file with na=["{cell.text}"]; if it is real, take the column\'s log or drop the row.'
        )


def without_cell(note: str) -> str:
    """A warning about a wild value as a saved fit may keep it: with no value or row label from the data."""
    return _DESCRIPTION.sub(" holds a wild value.", note)


def check_sizes(table: Table, columns: Sequence[str]) -> None:
    """Refuse infinity, and any value so large that arithmetic on it would overflow."""
    summary = table.summary(columns)
    sizes = np.fmax(np.fmax(summary.high, -summary.low), 0)
    if sizes.max() > _LARGEST_VALUE:
        name = columns[int(sizes.argmax())]
        values = table.vector(name)
        at = int(np.nanargmax(np.abs(values)))
        value = f"a value of size {sizes.max():.3g}, past the limit of {_LARGEST_VALUE:g},"
        value = "infinity" if np.isinf(values[at]) else value
        remedy = "Correct those cells or make them missing."
        raise DataError(f'"{name}" holds {value} in {table.row_name(at)}. {remedy}')


def ordinary_ranges(
    X: Matrix, summary: Summary, among: np.ndarray | bool = True
) -> dict[int, tuple[float, float]]:
    """For each column that has wild values, the range of its other values. `among` marks the columns to search."""
    suspects = np.flatnonzero(among & _may_have_wild(summary, is_sparse(X))).tolist()
    column, whole = column_reader(X), summary.high - summary.low
    size = 8 * X.shape[0] * len(suspects)
    found = map_threads(lambda at: _ordinary_range(column(at), whole[at]), suspects, size)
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


def _distinct(values: Floats) -> Floats:
    distinct = np.unique(values)
    return distinct[:-1] if np.isnan(distinct[-1]) else distinct


def _leave_no_gap(distinct: Floats, whole_range: float) -> bool:
    """Whether the inner values, which are all ordinary, spread too widely for any other to be far from them."""
    inner = distinct[_MOST_WILD_VALUES:-_MOST_WILD_VALUES]
    least_range = inner[-1] - inner[0] if len(inner) > 1 else np.diff(distinct).min(initial=whole_range)
    return bool(_GAP * least_range >= whole_range)


def _ordinary_range(column: Floats, whole_range: float) -> tuple[float, float] | None:
    sample = _distinct(column[::_SAMPLE_STEP]) if len(column) > _TALL_ROWS else np.empty(0)
    if len(sample) > 2 * _MOST_WILD_VALUES + 1 and _leave_no_gap(sample, whole_range):
        return None
    if _leave_no_gap(values := _distinct(column), whole_range):
        return None
    lowest, highest = values[: _MOST_WILD_VALUES + 1].tolist(), values[::-1][: _MOST_WILD_VALUES + 1].tolist()
    for below, above in product(reversed(range(len(lowest))), reversed(range(len(highest)))):
        low, high, kept = lowest[below], highest[above], len(values) - below - above
        gap = (high - low) * (_GAP if kept >= _FEW_VALUES else _GAP_AMONG_FEW)
        if (
            1 < kept < len(values)
            and (below == 0 or low - lowest[below - 1] > gap)
            and (above == 0 or highest[above - 1] - high > gap)
        ):
            # Where the other values are nearly all alike, as zeros are, the far ones are the column's content.
            ordinary = column[(column >= low) & (column <= high)]
            varying = min(np.count_nonzero(ordinary > low), np.count_nonzero(ordinary < high))
            if varying > np.count_nonzero((column < low) | (column > high)):
                return low, high
    return None
