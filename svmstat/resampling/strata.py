"""Strata as rsample's ``make_strata`` builds them."""

import numpy as np
import pandas as pd

from svmstat.errors import DataError, check_number, quoted, warn
from svmstat.resampling.partitions import Positions
from svmstat.rng import RandomStream
from svmstat.tables.columns import holds_times
from svmstat.tables.levels import collation_key, label_text

_MOST_NUMBERS_AS_CLASSES = 5
_LEAST_ROWS_PER_BIN = 20


def members_of(codes: Positions) -> list[Positions]:
    """The ascending positions that hold each code, for the codes that occur."""
    counts = np.bincount(codes)
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
    return np.split(order, np.cumsum(counts[counts > 0])[:-1])


def stratum_codes(column: pd.Series, stream: RandomStream, breaks: int | None, pool: float) -> Positions:
    """Each row's stratum. With `breaks` None, numbers are classes too."""
    check_number("pool", pool, least=0)
    if breaks is not None:
        check_number("breaks", breaks, least=2, whole=True)
    codes, labels = pd.factorize(column)
    if not len(labels):
        raise DataError(f'The strata column "{column.name}" has only missing values. Choose another column.')
    is_time = holds_times(column)
    is_quantity = (is_time or column.dtype.kind in "iuf") and len(labels) > _MOST_NUMBERS_AS_CLASSES
    if breaks is not None and is_quantity:
        values = np.asarray(_ranks(labels, column.name) if is_time else labels, dtype=float)
        stratum_of, count = _bins(values, codes, int(breaks))
    else:
        stratum_of, count = _classes(labels, codes, pool, column.name)
    if count == 0:
        warn(
            f'There is too little data to stratify by "{column.name}", so the rows are drawn without strata.'
        )
        return np.zeros(len(column), dtype=np.int64)
    strata = np.append(stratum_of, -1)[codes]
    homeless = np.flatnonzero(strata < 0)
    strata[homeless] = stream.sample(count, len(homeless), replace=True)
    return strata


def _ranks(times: pd.Index, name: object) -> Positions:
    """Quantiles need only the order, which every kind of date and time has."""
    try:
        return times.argsort().argsort()
    except TypeError as error:
        raise DataError(f'The times in "{name}" have no order ({error}). Give them all one type.') from None


def _classes(labels: pd.Index, codes: Positions, pool: float, name: object) -> tuple[Positions, int]:
    """Number the common classes in the order of their text, and give -1 to the rare ones."""
    common = np.bincount(codes[codes >= 0]) / len(codes) >= pool
    kept = sorted(np.flatnonzero(common).tolist(), key=lambda code: collation_key(label_text(labels[code])))
    if kept and not common.all():
        warn(
            f'In "{name}", {quoted(labels[~common])} fell below {100 * pool:.3g}% of the rows and, as in R, '
            "went into other strata at random. Set pool=0 to keep every class in proportion."
        )
    stratum_of = np.full(len(labels), -1)
    stratum_of[kept] = np.arange(len(kept))
    return stratum_of, len(kept)


def _bins(values: np.ndarray, codes: Positions, breaks: int) -> tuple[Positions, int]:
    """Cut the distinct values at the quantiles of all values, closed on the right."""
    breaks = min(breaks, len(codes) // _LEAST_ROWS_PER_BIN)
    if breaks < 2:
        return codes[:0], 0
    ordered = np.sort(values[codes[codes >= 0]])
    # R's own arithmetic for a type 7 quantile: one rounding error moves a tied value to another bin.
    place = 1 + (len(ordered) - 1) * (np.arange(breaks + 1) / breaks)
    edges, above = ordered[np.floor(place).astype(int) - 1], ordered[np.ceil(place).astype(int) - 1]
    between = above != edges
    share = (place % 1)[between]
    edges[between] = (1 - share) * edges[between] + share * above[between]
    edges = np.unique(edges)
    return np.searchsorted(edges[1:-1], values), len(edges) - 1
