"""The one rule that finds test rows which a fit was trained on.

Real data repeat themselves, so a test row that equals a training row proves nothing. Rows count as trained on only
where their labels, their order or their number show that the matches are no coincidence.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from svmstat.errors import DataError
from svmstat.tables.hashing import Keys, odd_multipliers, row_keys, scrambled
from svmstat.tables.schema import Schema
from svmstat.tables.table import Table
from svmstat.workflows.fitted import FittedWorkflow

_FALSE_ALARMS = 1e-4
_SELDOM = 0.05
_FEW_LABELS, _NEIGHBOURS = 5, 3
_RUN, _CHANGES_IN_RUN = 20, 12
_MOST_COLUMNS_WEIGHED = 50


def trained_rows(fit: FittedWorkflow, test: pd.DataFrame, train: pd.DataFrame | None) -> np.ndarray:
    """Which test rows the fit was trained on. Without `train`, only the training set as a whole is recognized."""
    if len(test) == fit.prepared.n_rows and fit.saw(test):
        return np.ones(len(test), dtype=bool)
    found = np.zeros(len(test), dtype=bool)
    if train is None or test.empty:
        return found
    views = _views(fit, train, test)
    in_step = _is_second_run(fit, *views[-1])
    for tables, names in views:
        seen, given = (row_keys(table, names) for table in tables)
        found |= _by_label(seen, given, train.index, test.index, in_step=in_step)
        if not (found.any() or in_step):
            found |= _by_order(seen, given)
        rest = (tables[0], tables[1].take(np.flatnonzero(~found)))
        found[~found] = _by_number(seen, given[~found], rest, names)
    return found


def _views(
    fit: FittedWorkflow, train: pd.DataFrame, test: pd.DataFrame
) -> list[tuple[tuple[Table, Table], list[str]]]:
    """The rows in all the columns that they share, which tell most; then in the model's, as others may be edited."""
    schema = fit.prepared.schema
    in_test = set(map(str, test.columns))
    shared = [name for name in map(str, train.columns) if name in in_test]
    own = [fit.outcome, *fit.predictors] if fit.outcome in in_test else list(fit.predictors)
    views = [((schema.read(train, [fit.outcome]), schema.read(test, [fit.outcome])), own)]
    if others := sorted(set(shared) - set(own)):
        kinds = {name: schema.kinds[name] for name in own} | Schema.of(train, others, {}, None).kinds
        wider = Schema(kinds, {})
        try:
            views.insert(0, ((wider.read(train), wider.read(test)), own + others))
        except DataError:  # a column that the model never reads may hold anything
            return views
    return views


def _is_second_run(fit: FittedWorkflow, tables: Sequence[Table], names: Sequence[str]) -> bool:
    """Whether the test rows repeat the training rows' predictors in order, with some other outcomes."""
    both = min(map(len, tables))

    def agree(columns: Sequence[str]) -> bool:
        seen, given = (row_keys(table, columns)[:both] for table in tables)
        return np.array_equal(seen, given)

    return agree(fit.predictors) and not agree(names)


def _by_label(
    seen: Keys, given: Keys, seen_labels: pd.Index, given_labels: pd.Index, *, in_step: bool
) -> np.ndarray:
    """Rows that have both the index label and the values of a training row, if the labels mean something."""
    codes = pd.factorize(seen_labels.to_flat_index().append(given_labels.to_flat_index()))[0]
    labels = np.split(scrambled(codes.astype(np.uint64)), [len(seen)])
    same = _among(given + labels[1], seen + labels[0])
    copies = _copies(given, seen)
    # An index that was reset pairs rows at random, and some of those pairs differ.
    if np.array_equal(same, _among(labels[1], labels[0])):
        return same & (np.log(copies[same] / len(seen)).sum() < np.log(_SELDOM))
    telling = 0 if in_step else np.count_nonzero(same & (copies == 1))
    return same & (telling > max(_FEW_LABELS, np.count_nonzero(copies == 1) / 2))


def _by_order(seen: Keys, given: Keys) -> np.ndarray:
    """Runs of rows that follow one another in the training data too, as when two slices overlap."""
    if min(len(seen), len(given)) < _RUN:
        return np.zeros(len(given), dtype=bool)

    def runs(values: np.ndarray) -> np.ndarray:
        return np.lib.stride_tricks.sliding_window_view(values, _RUN)

    same = _among(runs(given) @ odd_multipliers(_RUN), runs(seen) @ odd_multipliers(_RUN))
    # Sorted data share runs of equal rows, and data with very few kinds of row share any run.
    varied = runs(np.append(False, given[1:] != given[:-1])).sum(axis=1) >= _CHANGES_IN_RUN
    log_chance = runs(np.log(np.maximum(_copies(given, seen), 1) / len(seen))).sum(axis=1)
    unlikely = log_chance < np.log(_FALSE_ALARMS / len(seen) / len(given))
    return (np.convolve(same, np.ones(_RUN)) > 0) & (same & varied & unlikely).any()


def _by_number(seen: Keys, given: Keys, tables: Sequence[Table], names: Sequence[str]) -> np.ndarray:
    """Rows that equal a training row, if there are more of them than an honest split would give.

    Such a split often leaves all the copies of a row on one side. An overlap puts copies on both.
    """
    same = _among(given, seen)
    if not same.any():
        return same
    kinds, first, sizes = np.unique(np.concatenate([seen, given]), return_index=True, return_counts=True)
    gaps = np.abs(_places(kinds, seen) - _places(kinds, given))
    on_both = ~np.isnan(gaps)
    # Taking every other row of a file parts copies that were neighbours, and leaves them level with each other.
    level = gaps < min(_NEIGHBOURS / min(len(seen), len(given)), 0.01)
    telling = (sizes > 1) & ~level & _is_distinctive(tables, names, first)
    share = len(seen) / (len(seen) + len(given))
    chances = 1 - share ** sizes[telling] - (1 - share) ** sizes[telling]
    return same & (_log_chance_of(int(on_both[telling].sum()), chances) < np.log(_FALSE_ALARMS))


def _is_distinctive(tables: Sequence[Table], names: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """Whether the values of these rows, of the tables end to end, would seldom come together by chance.

    Rows on a coarse grid, as in a designed experiment, are in both sets for reasons of their own.
    """
    if len(names) > _MOST_COLUMNS_WEIGHED:
        return np.ones(len(rows), dtype=bool)
    total = sum(map(len, tables))
    expected = np.full(len(rows), float(total))
    for name in names:
        cells = np.concatenate([row_keys(table, [name]) for table in tables])
        expected *= (_copies(cells[rows], cells) - 1).clip(1) / total
        if (expected < _SELDOM).all():
            break
    return expected < _SELDOM


def _log_chance_of(count: int, chances: np.ndarray) -> float:
    """Chernoff's bound on the chance that at least `count` of some independent events happen."""
    distinct, times = np.unique(chances, return_counts=True)
    tilts = np.geomspace(1e-3, 30, 200)
    return float((np.log1p(np.outer(np.expm1(tilts), distinct)) @ times - tilts * count).min())


def _places(keys: Keys, pool: Keys) -> np.ndarray:
    """How far through the pool each key first comes, from 0 to 1; NaN if it never does."""
    distinct, first = np.unique(pool, return_index=True)
    return np.append(first / len(pool), np.nan)[pd.Index(distinct).get_indexer(keys)]


def _copies(keys: Keys, pool: Keys) -> np.ndarray:
    """How often each key is in the pool."""
    distinct, counts = np.unique(pool, return_counts=True)
    return np.append(counts, 0)[pd.Index(distinct).get_indexer(keys)]


def _among(keys: Keys, pool: Keys) -> np.ndarray:
    return pd.Index(keys).isin(pool)
