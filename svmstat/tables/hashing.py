"""Hash a table's rows by their values, whatever the types and the storage of its columns.

A row's key is the sum of a code for each cell times a multiplier for its column, modulo 2**64. Zero has the code
zero, so sparse and dense columns agree.
"""

from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmstat.arrays import Floats, Integers, is_sparse, with_stored
from svmstat.tables.blocks import NUMBER_KINDS, Nominal
from svmstat.tables.levels import label_text
from svmstat.tables.table import Table
from svmstat.threads import map_threads, slices

Keys: TypeAlias = NDArray[Any]
"""Unsigned 64-bit integers, whose arithmetic wraps round."""
CellCodes: TypeAlias = Callable[[Floats, Integers], Keys]
"""Gives the codes of some numbers, from them and the places of their columns among those being hashed."""

_TILE_CELLS = 1 << 16
_ROUNDED_BITS = 20  # of 52, which leaves nine or ten digits


def scrambled(keys: Keys) -> Keys:
    """The finishing function of SplitMix64: every bit of a key moves every bit of the result."""
    keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
    keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
    return keys ^ (keys >> 31)


def odd_multipliers(count: int) -> Keys:
    """A fixed sequence of odd numbers that look random."""
    return scrambled(np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15) | 1


def bits_of(values: Floats) -> Keys:
    """Each number's bits, with one pattern for both zeros and one for all missing values."""
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)


def weighted_codes(table: Table, names: Sequence[str], multipliers: Keys, codes: CellCodes) -> Keys:
    """A key for each row and each column of `multipliers`, which has a row for each of `names`.

    Columns that are neither numbers nor text add nothing.
    """
    keys = np.zeros((len(table), multipliers.shape[1]), np.uint64)
    kinds = [table.kind(name) for name in names]
    for place, name in enumerate(names):
        if kinds[place] == "nominal":
            keys += _label_codes(table.nominal(name))[:, None] * multipliers[place]
    numeric = np.flatnonzero([kind in NUMBER_KINDS for kind in kinds])
    dense = []
    for piece in table.pieces([names[place] for place in numeric.tolist()]):
        values, places = piece.values, numeric[piece.place]
        if is_sparse(values):
            coded: Any = with_stored(values, codes(values.data, places[values.indices]))
            keys += coded @ multipliers[places]
        else:
            dense.append((values, places))

    def add(rows: slice) -> None:
        for values, places in dense:
            keys[rows] += codes(values[rows], places) @ multipliers[places]

    widest = max((len(places) for _, places in dense), default=1)
    map_threads(add, slices(len(table), max(_TILE_CELLS // widest, 1)), len(table) * len(numeric))
    return keys


def row_keys(table: Table, names: Sequence[str]) -> Keys:
    """A key that rows share if they agree in these columns, to about nine digits."""

    def rounded(values: Floats, _: Integers) -> Keys:
        return scrambled((bits_of(values) + (1 << (_ROUNDED_BITS - 1))) >> _ROUNDED_BITS)

    return weighted_codes(table, names, odd_multipliers(len(names))[:, None], rounded)[:, 0]


def _label_codes(column: Nominal) -> Keys:
    texts = (label_text(label).encode(errors="surrogatepass") for label in column.labels)
    digests = b"".join([blake2b(text, digest_size=8).digest() for text in texts])
    return np.frombuffer(digests + bytes(8), "<u8")[column.codes]
