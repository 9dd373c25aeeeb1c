"""Splits, folds and bootstrap samples that draw single rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError, DataError, check_number, check_type, counted
from svmstat.resampling.partitions import Draw, Listed, Positions, Sampled
from svmstat.resampling.plan import Plan, check_count, compact
from svmstat.resampling.splits import Resamples, Split, ValidationSplit
from svmstat.resampling.strata import members_of, stratum_codes
from svmstat.rng import Seed
from svmstat.tables.frames import FrameLike, column_of


def initial_split(
    data: FrameLike,
    prop: float = 0.75,
    *,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> Split:
    """Split the rows into a training and a test set, as ``rsample::initial_split`` does.

    Parameters
    ----------
    data : DataFrame
    prop : float
        The share of the rows to train on, rounded down.
    strata : str, optional
        A column whose classes, or quantile bins, are split one by one, so that both parts keep their shares.
    breaks : int
        The number of bins for a numeric `strata` column.
    pool : float
        A class with a smaller share than this is dealt at random into the other strata.
    seed : int or RandomStream, optional
        An integer gives R's rows after ``set.seed(seed)``. A stream from `set_seed` carries on from its
        last use. Without one a seed is picked at random, and printing the result shows it.

    Returns
    -------
    Split
        With ``training()`` and ``testing()``, and their positions ``training_rows`` and ``testing_rows``.

    Examples
    --------
    >>> initial_split({"x": range(1, 11)}, seed=123).training()["x"].tolist()
    [3, 10, 2, 8, 6, 9, 1]
    """
    plan = Plan("initial_split", data, seed, prop=prop, strata=strata, breaks=breaks, pool=pool)
    (sampled,) = _sample(plan, plan.data, prop, 1, pool)
    return Split(plan.data, Listed(sampled.rows()[0], plan.n), plan.origin)


def initial_validation_split(
    data: FrameLike,
    prop: tuple[float, float] = (0.6, 0.2),
    *,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> ValidationSplit:
    """Split the rows into training, validation and test sets, as R's ``initial_validation_split`` does.

    `prop` holds the training and validation shares. The other arguments are those of `initial_split`.
    """
    if np.shape(prop) != (2,):
        raise ArgumentError(f"prop={prop!r} cannot be used. Give two shares: training, then validation.")
    for share in prop:
        check_number("prop", share, above=0)
    if sum(prop) >= 1:
        raise ArgumentError(f"prop={prop!r} leaves no test rows. Give two shares that add up to less than 1.")
    plan = Plan("initial_validation_split", data, seed, prop=prop, strata=strata, breaks=breaks, pool=pool)
    training, others = _sample(plan, plan.data, prop[0], 1, pool)[0].rows()
    left = 1 - prop[0]
    validation, _ = _sample(plan, plan.data.take(others), prop[1] / left, 1, pool / left)[0].rows()
    return ValidationSplit(plan.data, np.sort(training), others[np.sort(validation)], plan.origin)


def validation_set(split: ValidationSplit) -> Resamples:
    """The training and validation rows of a three-way split, as one resample for tuning."""
    check_type("split", split, ValidationSplit, "Make it with initial_validation_split().")
    data = split.data.take(np.concatenate([split.training_rows, split.validation_rows]))
    partition = Listed(np.arange(len(split.training_rows)), len(data))
    return Resamples(data, (partition,), ("validation",), split.origin)


def vfold_cv(
    data: FrameLike,
    v: int = 10,
    *,
    repeats: int = 1,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """Deal the rows into `v` folds and hold out each in turn, as ``rsample::vfold_cv`` does.

    `repeats` deals that many times. The other arguments are those of `initial_split`.

    Examples
    --------
    >>> folds = vfold_cv({"x": range(1, 11)}, v=5, seed=123)
    >>> folds[0].id, folds[0].assessment()["x"].tolist()
    ('Fold1', [5, 7])
    """
    plan = Plan("vfold_cv", data, seed, v=v, repeats=repeats, strata=strata, breaks=breaks, pool=pool)
    check_number("v", v, least=2, whole=True)
    if v > plan.n:
        raise DataError(f"v={v} asks for more folds than the data's {counted(plan.n, 'row')}. Lower v.")
    check_count("repeats", repeats, each=v)
    labellings = []
    for _ in range(int(repeats)):
        labels = np.empty(plan.n, dtype=np.int64)
        for members in _strata(plan, plan.data, pool) or [np.arange(plan.n)]:
            labels[members] = plan.dealt(len(members), int(v))
        labellings.append(compact(labels))
    return plan.folds(labellings, "Fold")


def mc_cv(
    data: FrameLike,
    prop: float = 0.75,
    times: int = 25,
    *,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """Make `times` independent splits like `initial_split`'s, as ``rsample::mc_cv`` does."""
    plan = Plan("mc_cv", data, seed, prop=prop, times=times, strata=strata, breaks=breaks, pool=pool)
    return plan.resamples(_sample(plan, plan.data, prop, times, pool), "Resample")


def bootstraps(
    data: FrameLike,
    times: int = 25,
    *,
    strata: str | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    seed: Seed = None,
) -> Resamples:
    """Draw `times` full-size samples with replacement, as ``rsample::bootstraps`` does.

    Each is assessed on the rows that it missed. The other arguments are those of `initial_split`.
    """
    plan = Plan("bootstraps", data, seed, times=times, strata=strata, breaks=breaks, pool=pool)
    return plan.resamples(_sample(plan, plan.data, 1, times, pool, replace=True), "Bootstrap")


def _strata(plan: Plan, data: pd.DataFrame, pool: float) -> list[Positions] | None:
    name, breaks = plan.origin.arguments["strata"], plan.origin.arguments["breaks"]
    if name is None:
        return None
    return members_of(stratum_codes(column_of(data, name), plan.stream, breaks, pool))


def _sample(
    plan: Plan, data: pd.DataFrame, prop: float, times: int, pool: float, *, replace: bool = False
) -> list[Sampled]:
    check_number("prop", prop, above=0, most=1)
    check_count("times", times)
    strata = _strata(plan, data, pool)
    sizes = [len(data)] if strata is None else [len(members) for members in strata]
    if not replace:
        drawn = sum(int(size * prop) for size in sizes)
        plan.check_parts(drawn, len(data) - drawn)
    # R draws all of one stratum's resamples before it turns to the next stratum.
    draws = [
        [Draw(plan.stream, size, int(size * prop), replace) for _ in range(int(times))] for size in sizes
    ]
    return [Sampled(resample, strata, len(data)) for resample in zip(*draws, strict=True)]
