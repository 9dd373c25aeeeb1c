"""Read training columns for a step, refusing those that it cannot learn from."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from svmstat.arrays import Floats, column_reader
from svmstat.errors import DataError, counted
from svmstat.tables.summary import Summary
from svmstat.tables.table import Table
from svmstat.tables.wild import check_sizes, warn_of_wild, wild_cells


def finite_summary(table: Table, columns: tuple[str, ...]) -> Summary:
    """The columns' statistics, refusing a column that has none."""
    summary = table.summary(columns)
    if not summary.observed.all():
        remedy = "Leave the column out."
        raise DataError(f'"{columns[int(summary.observed.argmin())]}" has only missing values. {remedy}')
    check_sizes(table, columns)
    return summary


def swayed_summary(table: Table, columns: tuple[str, ...]) -> Summary:
    """As `finite_summary`, for a step that one wild value can ruin."""
    summary = finite_summary(table, columns)
    harm = "It decides what the step learns, so a model can make little of the other values."
    warn_of_wild(table, wild_cells(table, columns), harm)
    return summary


def check_complete(table: Table, columns: tuple[str, ...]) -> None:
    missing = len(table) - finite_summary(table, columns).observed
    if missing.any():
        position = int(np.argmax(missing > 0))
        raise DataError(
            f'"{columns[position]}" has {counted(int(missing[position]), "missing value")}. Put '
            "step_impute_mean() or step_naomit() first."
        )


def observed_values(table: Table, columns: tuple[str, ...]) -> Iterator[Floats]:
    """The values that are not missing, one column at a time."""
    for piece in table.pieces(columns):
        for values in map(column_reader(piece.values), range(piece.values.shape[1])):
            yield values[~np.isnan(values)]


def has_distinct(values: Floats, count: int) -> bool:
    """Whether there are at least `count` distinct values. The first rows usually settle it."""
    return len(np.unique(values[:1000])) >= count or len(np.unique(values)) >= count
