"""Steps that remove columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers, Sparse, is_sparse
from svmstat.errors import LimitError, check_choice, check_number
from svmstat.parameters import Range, Tune
from svmstat.preprocessing.steps.base import Learned, Step, StepAdder
from svmstat.preprocessing.transforms.select import Drop
from svmstat.tables.blocks import NUMBER_KINDS, Nominal
from svmstat.tables.selectors import Selection
from svmstat.tables.table import Table

Use = Literal["pairwise.complete.obs", "complete.obs", "everything"]
Method = Literal["pearson", "spearman", "kendall"]

MAX_CORRELATED = 10_000


def _removing(names: Iterable[str]) -> Learned:
    removed = tuple(names)
    return Learned(Drop(removed), {"terms": removed})


def _frequencies(table: Table, name: str) -> Integers:
    """How many rows have each distinct value."""
    block = table.block(name)
    if isinstance(block, Nominal):
        return block.counts[block.counts > 0]
    if block.kind in NUMBER_KINDS:
        values = table.vector(name)
        return np.unique(values[~np.isnan(values)], return_counts=True)[1]
    column = pd.Series(block.column(0)).dropna()
    items = map(tuple, column) if block.kind == "tokens" else column
    return np.array(list(Counter(items).values()), dtype=int)


def _sparse_frequencies(matrix: Sparse) -> tuple[Integers, Integers]:
    """The column and the number of rows of each distinct value, for all columns at once."""
    (rows, width), stored = matrix.shape, matrix.data != 0
    cells = pd.DataFrame({"column": matrix.indices[stored], "value": matrix.data[stored]})
    groups = cells.value_counts(sort=False)
    zeros = rows - np.bincount(cells["column"], minlength=width)
    columns = np.concatenate([groups.index.get_level_values(0), np.flatnonzero(zeros)])
    return columns, np.concatenate([groups.to_numpy(), zeros[zeros > 0]])


class Remove(Step):
    name = "rm"
    r_package = "recipes"
    changes_values, sandwich_allows = False, True
    accepts = None

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        return _removing(columns)


class ZeroVariance(Step):
    name = "zv"
    r_package = "recipes"
    changes_values, sandwich_allows = False, True
    accepts = None

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        numeric = [name for name in columns if table.kind(name) in NUMBER_KINDS]
        summary = table.summary(numeric)
        varies = dict(zip(numeric, (summary.low < summary.high).tolist(), strict=True))
        varies |= {name: len(_frequencies(table, name)) > 1 for name in columns if name not in varies}
        return _removing(name for name in columns if not varies[name])


class NearZeroVariance(Step):
    name = "nzv"
    r_package = "recipes"
    ranges = {"freq_cut": Range("freq_cut", 5, 25), "unique_cut": Range("unique_cut", 0, 100)}
    changes_values = False
    accepts = None
    freq_cut: float = 95 / 5
    unique_cut: float = 10

    def check_options(self) -> None:
        check_number("freq_cut", self.freq_cut, least=0)
        check_number("unique_cut", self.unique_cut, least=0, most=100)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        sparse, removed = [], set()
        for name in columns:
            if table.kind(name) in NUMBER_KINDS and is_sparse(table.block(name).values):
                sparse.append(name)
                continue
            counts = _frequencies(table, name)
            if self._rare(np.zeros(len(counts), dtype=int), counts, 1, len(table))[0]:
                removed.add(name)
        if sparse and is_sparse(matrix := table.matrix(sparse)):
            rare = self._rare(*_sparse_frequencies(matrix), len(sparse), len(table))
            removed.update(sparse[position] for position in np.flatnonzero(rare))
        return _removing(name for name in columns if name in removed)

    def _rare(self, owners: Integers, counts: Integers, width: int, rows: int) -> np.ndarray:
        distinct = np.bincount(owners, minlength=width)
        ordered = np.concatenate([[1, 1], counts[np.lexsort((counts, owners))]])
        last = np.cumsum(distinct) + 1
        lopsided = ordered[last] / ordered[last - 1] > self.freq_cut
        return (distinct < 2) | (lopsided & (100 * distinct / rows <= self.unique_cut))


class Correlated(Step):
    name = "corr"
    r_package = "recipes"
    ranges = {"threshold": Range("threshold", 0.5, 0.99)}
    changes_values = False
    threshold: float = 0.9
    use: Use = "pairwise.complete.obs"
    method: Method = "pearson"

    def check_options(self) -> None:
        check_number("threshold", self.threshold, least=0, most=1)
        check_choice("use", self.use, get_args(Use))
        check_choice("method", self.method, get_args(Method))

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        if len(columns) > MAX_CORRELATED:
            raise LimitError(
                f"It would correlate {len(columns):,} columns; the limit is {MAX_CORRELATED:,}. Select fewer, "
                "or use step_pca()."
            )
        sizes = np.nan_to_num(np.abs(self._correlations(table.dense(columns))), copy=False)
        np.fill_diagonal(sizes, 1)
        average = sizes.mean(axis=0).round(13)  # rounding errors must not break a tie
        later, earlier = np.nonzero(np.tril(sizes > self.threshold, -1))
        drop_later = average[later] > average[earlier]
        removed = pd.unique(np.concatenate([later[drop_later], earlier[~drop_later]]))
        return _removing(columns[position] for position in removed)

    def _correlations(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        if self.use == "complete.obs":
            values = values[~gaps.any(axis=1)]
        elif self.use == "everything" and gaps.any():
            values = np.where(gaps.any(axis=0), 0, values)
        pairwise = self.use == "pairwise.complete.obs" and gaps.any()
        if pairwise or self.method != "pearson" or min(values.shape) < 2:
            return pd.DataFrame(values).corr(self.method).to_numpy()
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.corrcoef(values - values[0], rowvar=False)  # a constant column becomes exactly zero


class FilterSteps(StepAdder):
    def step_rm(self, *columns: Selection, id: str | None = None) -> Self:
        """Remove columns. ``tidy()`` gives their names as ``terms``."""
        return self._add(Remove, locals())

    def step_zv(self, *columns: Selection, id: str | None = None) -> Self:
        """Remove columns that have fewer than two distinct values. ``tidy()`` gives them as ``terms``."""
        return self._add(ZeroVariance, locals())

    def step_nzv(
        self,
        *columns: Selection,
        freq_cut: float | Tune = 95 / 5,
        unique_cut: float | Tune = 10,
        id: str | None = None,
    ) -> Self:
        """Remove columns that are constant or nearly so. ``tidy()`` gives them as ``terms``.

        Nearly constant means that the commonest value is more than `freq_cut` times as common as the next,
        and that the distinct values number at most `unique_cut` percent of the rows.
        """
        return self._add(NearZeroVariance, locals())

    def step_corr(
        self,
        *columns: Selection,
        threshold: float | Tune = 0.9,
        use: Use = "pairwise.complete.obs",
        method: Method = "pearson",
        id: str | None = None,
    ) -> Self:
        """Of each pair that correlates beyond `threshold`, remove the column that correlates more with the rest.

        ``tidy()`` gives the removed columns as ``terms``.
        """
        return self._add(Correlated, locals())
