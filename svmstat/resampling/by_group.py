"""Splits and folds that keep each group of rows, such as one patient's, on one side."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pandas as pd

from svmstat.errors import DataError, check_choice, check_number, counted
from svmstat.resampling.partitions import Listed, Positions
from svmstat.resampling.plan import Plan, check_count, compact
from svmstat.resampling.splits import Resamples, Split
from svmstat.resampling.strata import members_of, stratum_codes
from svmstat.rng import Seed
from svmstat.tables.frames import FrameLike, column_of


def group_vfold_cv(
    data: FrameLike,
    group: str,
    v: int | None = None,
    *,
    repeats: int = 1,
    balance: Literal["groups", "observations"] = "groups",
    strata: str | None = None,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """Deal whole groups into folds, as ``rsample::group_vfold_cv`` does.

    Parameters
    ----------
    group : str
        The column that names each row's group.
    v : int, optional
        The number of folds. By default each group is a fold or, with strata, there are as many folds
        as the smallest stratum has groups.
    balance : {"groups", "observations"}
        Whether the folds get equal numbers of groups, or of rows.
    strata : str, optional
        A column of classes that is constant within each group.
    data, repeats, pool, seed
        As in `vfold_cv`.
    """
    check_choice("balance", balance, ("groups", "observations"))
    options = {"repeats": repeats, "balance": balance, "strata": strata, "pool": pool}
    plan = Plan("group_vfold_cv", data, seed, group=group, v=v, **options)
    groups = _Groups(plan, group, strata, pool)
    check_count("repeats", repeats)
    labellings = []
    for _ in range(int(repeats)):
        stratum = groups.strata()
        members = members_of(stratum)
        smallest = min(map(len, members))
        most = smallest if v is None or balance == "observations" else len(stratum)
        folds = max(smallest, 2) if v is None else v
        check_number("v", folds, least=2, whole=True)
        check_count("repeats", repeats, each=folds)
        if folds > most:
            where = "" if most == len(stratum) else " in its smallest stratum"
            raise DataError(f'"{group}" has {counted(most, "group")}{where}, too few for {folds} folds.')
        if balance == "observations":
            labels = _balance_rows(plan, groups.sizes, members, int(folds))
        elif strata is None:
            labels = plan.dealt(len(stratum), int(folds))
        else:
            labels = _deal_by_stratum(plan, stratum, members, int(folds))
        labellings.append(compact(labels)[groups.of_row])
    return plan.folds(labellings, "Resample")


def group_initial_split(
    data: FrameLike,
    group: str,
    prop: float = 0.75,
    *,
    strata: str | None = None,
    pool: float = 0.1,
    seed: Seed = None,
) -> Split:
    """Split whole groups into a training and a test set, as ``rsample::group_initial_split`` does.

    The training set takes groups at random until its share of the rows is nearest to `prop`.
    """
    check_number("prop", prop, above=0, most=1)
    plan = Plan("group_initial_split", data, seed, group=group, prop=prop, strata=strata, pool=pool)
    groups = _Groups(plan, group, strata, pool)
    chosen = np.zeros(len(groups.sizes), dtype=bool)
    for members in members_of(groups.strata()):
        order = plan.shuffled(members)
        gaps = np.abs(np.cumsum(groups.sizes[order]) / groups.sizes[order].sum() - prop)
        chosen[order[: len(order) - np.argmin(gaps[::-1])]] = True  # of two as near, R takes the larger
    plan.dealt(1, 1)  # R shuffles its list of one split, which moves the stream
    training = np.flatnonzero(chosen[groups.of_row])
    plan.check_parts(len(training), plan.n - len(training))
    return Split(plan.data, Listed(training, plan.n), plan.origin)


class _Groups:
    """Groups numbered in order of appearance. Rows without a group make one group together."""

    def __init__(self, plan: Plan, group: str, strata: str | None, pool: float) -> None:
        self.of_row, names = pd.factorize(column_of(plan.data, group), use_na_sentinel=False)
        self.sizes = np.bincount(self.of_row)
        self._first_rows = np.unique(self.of_row, return_index=True)[1]
        self._stream, self._pool = plan.stream, pool
        self._column = None if strata is None else column_of(plan.data, strata)
        if self._column is not None:
            classes = pd.factorize(self._column)[0]
            mixed = self.of_row[classes != classes[self._first_rows][self.of_row]]
            if len(mixed):
                raise DataError(
                    f'"{strata}" varies within the group "{names[mixed[0]]}". '
                    "Stratify by a column that is constant in each group, or leave out strata=."
                )

    def strata(self) -> Positions:
        """Each group's stratum. R pools rare classes row by row, which tears groups apart; we do not."""
        if self._column is None:
            return np.zeros_like(self.sizes)
        return stratum_codes(self._column, self._stream, None, self._pool)[self._first_rows]


def _deal_by_stratum(plan: Plan, stratum: Positions, members: list[Positions], v: int) -> Positions:
    """Deal labels in turn through the strata, taken in random order, then shuffle each stratum's."""
    turn = np.empty(stratum.max() + 1, dtype=np.int64)
    turn[plan.shuffled(pd.unique(stratum))] = np.arange(len(members))
    labels = np.empty_like(stratum)
    labels[np.argsort(turn[stratum], kind="stable")] = np.arange(len(stratum)) % v
    for groups in members:
        labels[groups] = plan.shuffled(labels[groups])
    return labels


def _balance_rows(plan: Plan, sizes: Positions, members: list[Positions], v: int) -> Positions:
    """Give each group, in random order, to the fold that it brings nearest to an equal share of the rows."""
    labels = np.empty_like(sizes)
    for groups in members:
        order, total = plan.shuffled(groups), sizes[groups].sum()
        labels[order[:v]] = np.arange(v)
        held = sizes[order[:v]]
        for group in order[v:]:
            change = np.abs((held + sizes[group]) / total - 1 / v) - np.abs(held / total - 1 / v)
            labels[group] = fold = change.argmin()
            held[fold] += sizes[group]
    return plan.dealt(v, v)[pd.factorize(labels)[0]]
