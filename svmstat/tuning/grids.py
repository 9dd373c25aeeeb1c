"""Tables of candidates: regular, random, space-filling and explicit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError, LimitError, check_number, counted, quoted
from svmstat.parameters import Range
from svmstat.rng import Seed, as_stream

Ranges: TypeAlias = Range | Iterable[Range] | Mapping[str, Range]

MOST_CANDIDATES = 100_000


def grid_regular(*ranges: Ranges, levels: int | Sequence[int] | Mapping[str, int] = 3) -> pd.DataFrame:
    """Every combination of evenly spaced values, the first parameter varying fastest, as in dials.

    Parameters
    ----------
    ranges : Range, or a dict from a parameter's id to its Range
    levels : int, or one for each parameter

    Examples
    --------
    >>> from svmstat import cost
    >>> grid_regular(cost((-2, 2)))["cost"].tolist()
    [0.25, 1.0, 4.0]
    """
    listed = as_ranges(*ranges)
    counts: list[Any]
    if isinstance(levels, Mapping):
        counts = [levels.get(one.name) for one in listed]
    else:
        counts = list(levels) if isinstance(levels, Iterable) else [levels] * len(listed)
    if len(counts) != len(listed):
        remedy = "Give one for each."
        raise ArgumentError(f"levels={levels!r} does not fit {counted(len(listed), 'range')}. {remedy}")
    for count in counts:
        _check_size("levels", count)
    return crossed({one.name: spaced(one, int(count)) for one, count in zip(listed, counts, strict=True)})


def grid_random(*ranges: Ranges, size: int = 5, seed: Seed = None) -> pd.DataFrame:
    """Up to `size` distinct candidates drawn at random: those of ``dials::grid_random`` for the same seed."""
    _check_size("size", size)
    stream = as_stream(seed)
    columns: dict[str, Any] = {}
    for one in as_ranges(*ranges):
        if one.whole and one.base is None:
            columns[one.name] = int(one.low) + stream.sample(int(one.high - one.low) + 1, size, replace=True)
        else:
            columns[one.name] = one.at(stream.uniform(size))
    return pd.DataFrame(columns).drop_duplicates(ignore_index=True)


def grid_space_filling(*ranges: Ranges, size: int = 5) -> pd.DataFrame:
    """Up to `size` candidates that spread evenly over all the ranges at once, the same on every call.

    Each parameter takes `size` evenly spaced values, as in dials. They are paired by a low-discrepancy
    sequence, where dials looks the pairing up in a table.
    """
    _check_size("size", size)
    listed, steps = as_ranges(*ranges), np.arange(int(size))
    # The root of x^d = x + 1 generalizes the golden ratio: multiples of its powers avoid each other.
    ratio = 2.0
    for _ in range(50):
        ratio = (1 + ratio) ** (1 / max(len(listed), 2))
    columns: dict[str, Any] = {}
    for axis, one in enumerate(listed):
        rank = np.argsort(np.argsort((0.5 + steps / ratio**axis) % 1)) if axis else steps
        if one.whole and one.base is None and one.high - one.low < size:  # equal turns for each value
            columns[one.name] = int(one.low) + rank * (int(one.high - one.low) + 1) // len(steps)
        else:
            columns[one.name] = one.at(rank / max(size - 1, 1))
    return pd.DataFrame(columns).drop_duplicates(ignore_index=True)


def spaced(one: Range, count: int) -> list[float]:
    """Up to `count` evenly spaced values."""
    return np.unique(one.at(np.linspace(0, 1, count))).tolist()


def crossed(values: Mapping[str, Any]) -> pd.DataFrame:
    """Every combination of the listed values. Anything but a list of values counts as one value."""
    lists = [
        each if pd.api.types.is_list_like(each) and not isinstance(each, Mapping) else [each]
        for each in values.values()
    ]
    lists = [each if hasattr(each, "__len__") else list(each) for each in lists]
    check_candidates(prod(map(len, lists)))
    rows = [row[::-1] for row in product(*reversed(lists))]
    table = pd.DataFrame(rows, columns=list(values), dtype=object)
    # A None stays None: as NaN it would no longer mean "the default".
    return table.apply(lambda column: column if column.isna().any() else column.infer_objects())


def as_ranges(*given: Ranges) -> list[Range]:
    listed: list[Any] = []
    for item in given:
        if isinstance(item, Mapping):
            named = item.items()
            listed += [replace(one, name=name) if isinstance(one, Range) else one for name, one in named]
        else:
            listed += list(item) if isinstance(item, Iterable) and not isinstance(item, str) else [item]
    if not listed or not all(isinstance(one, Range) for one in listed):
        raise ArgumentError(
            'Give one or more ranges, such as cost() or value_range("cost", 0.1, 10, log=True).'
        )
    names = pd.Index([one.name for one in listed])
    if not names.is_unique:
        raise ArgumentError(f"{quoted(names[names.duplicated()])} has two ranges. Name them in a dict.")
    return listed


def check_candidates(count: float) -> None:
    if count > MOST_CANDIDATES:
        raise LimitError(
            f"The grid has {count:,.0f} candidates, and the limit is {MOST_CANDIDATES:,}. "
            "Give fewer values, or use grid_space_filling()."
        )


def _check_size(argument: str, size: int) -> None:
    check_number(argument, size, least=1, whole=True)
    check_candidates(size)
