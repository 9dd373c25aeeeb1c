"""Recognize the training data again, in any row order, without keeping them.

Each row is hashed to a point on a circle, and the fingerprint is the sum of the points. Text and whole numbers are
hashed exactly. Other numbers often come back from a text file with other last digits, so those turn the point in
proportion to their change: rounding errors barely move the sum, and any real change moves it far more.
"""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from svmstat.arrays import Floats, Integers, is_sparse
from svmstat.tables.blocks import NUMBER_KINDS
from svmstat.tables.hashing import Keys, bits_of, odd_multipliers, scrambled, weighted_codes
from svmstat.tables.moments import has_moments
from svmstat.tables.schema import Schema
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, PREDICTOR, Table
from svmstat.threads import map_threads, slices

_ROW_SUMS = -1.0  # the first entry, where the moments of earlier files have the number of rows
_CIRCLES = 2
_MULTIPLIER_BITS = 21  # so doubling a number turns its row round the circle 256 to 512 times
_READING_ERROR = 1e-12  # relative; some of pandas' parsers keep only 13 digits of 0.000123...
_NEGATIVE = 0x2545F4914F6CDD1D  # the sign bit alone would be half a turn, and two of those cancel
_DEFERRED_CELLS = 20_000
_RUN, _COLUMNS_AT_ONCE = 1 << 15, 32
_POSITIONS = odd_multipliers(_RUN)


def fingerprint(table: Table) -> Floats:
    """A mark, the numbers of rows and columns, the error that the sums allow for, and the sums."""
    names = _hashed_columns(table)
    whole = _whole_columns(table, names)

    def codes(values: Floats, places: Integers) -> Keys:
        exact, bits = whole[places], bits_of(values)
        bits += (bits >> 63) * _NEGATIVE
        return np.where(exact, scrambled(bits_of(np.rint(values))), bits) if exact.any() else bits

    multipliers = odd_multipliers(len(names) * _CIRCLES) >> (64 - _MULTIPLIER_BITS)
    multipliers |= 1 | (1 << (_MULTIPLIER_BITS - 1))
    keys = weighted_codes(table, names, multipliers.reshape(-1, _CIRCLES), codes).T
    sums = np.array([np.exp(2j * np.pi / 2**64 * own.view(np.int64)).sum() for own in keys])
    # Errors add up in rows that lie together on the circle, as copies do, and cancel between the others.
    together = np.unique(keys[0] >> 48, return_counts=True)[1].astype(float)
    turn = 2 * np.pi * 2.0 ** (_MULTIPLIER_BITS + 53 - 64) * _READING_ERROR * np.sqrt(len(names))
    allowed = turn * (2 * np.sqrt(together @ together) + np.abs(sums).max())
    return np.array([_ROW_SUMS, len(table), len(names), allowed, *sums.real, *sums.imag])


class DeferredFingerprint:
    """The fingerprint of a large frame, worked out when first needed, since it can cost more than the fit.

    The frame may share memory with arrays that the caller goes on to edit. A quick checksum of the cells in their
    order shows that; the data are then recognized by the checksum alone, and only in this process.
    """

    def __init__(self, schema: Schema, frame: pd.DataFrame, table: Table) -> None:
        self._schema, self._frame, self._checksum = schema, frame, _checksum(table)
        self._marks: Floats | None = None

    def is_identical(self, table: Table) -> bool:
        return _checksum(table) == self._checksum

    def marks(self) -> Floats:
        if self._marks is None:
            table = self._schema.read(self._frame)
            self._marks = fingerprint(table) if self.is_identical(table) else np.zeros(0)
        return self._marks


def take_fingerprint(schema: Schema, frame: pd.DataFrame, table: Table) -> Floats | DeferredFingerprint:
    """The fingerprint of `table`, which `schema` read from `frame`."""
    is_small = len(table) * len(table.columns) <= _DEFERRED_CELLS
    return fingerprint(table) if is_small else DeferredFingerprint(schema, frame, table)


def settled(marks: Floats | DeferredFingerprint) -> Floats:
    return marks.marks() if isinstance(marks, DeferredFingerprint) else marks


def recognizes(marks: Floats | DeferredFingerprint, table: Table) -> bool:
    """Whether the table has the rows that the fingerprint was taken of."""
    if isinstance(marks, DeferredFingerprint) and marks.is_identical(table):
        return True
    stored = settled(marks)
    if stored.size == 0 or stored[0] != _ROW_SUMS:
        return has_moments(table, stored)
    if stored[1:3].tolist() != [len(table), len(_hashed_columns(table))]:
        return False
    found = fingerprint(table)
    return found.shape == stored.shape and bool((np.abs(found - stored)[4:] <= stored[3]).all())


def _hashed_columns(table: Table) -> list[str]:
    return [name for name in table.names if table.role(name) in (PREDICTOR, OUTCOME, CASE_WEIGHTS)]


def _whole_columns(table: Table, names: Sequence[str]) -> np.ndarray:
    """Which columns hold only whole numbers, but for the last bit, that are short enough to survive in text."""

    def is_inexact(values: Floats) -> np.ndarray:
        size = np.abs(values)
        with np.errstate(invalid="ignore"):
            return (np.abs(values - np.rint(values)) > 1e-15 * size) | (size >= 1e15)

    whole = np.zeros(len(names), dtype=bool)
    numeric = np.flatnonzero([table.kind(name) in NUMBER_KINDS for name in names])
    for piece in table.pieces([names[place] for place in numeric.tolist()]):
        values, places = piece.values, numeric[piece.place]
        if is_sparse(values):
            whole[places] = np.bincount(values.indices[is_inexact(values.data)], minlength=len(places)) == 0
        elif not is_inexact(values[:100]).any(axis=0).all():  # the first rows usually settle it
            whole[places] = ~is_inexact(values).any(axis=0)
    return whole


def _checksum(table: Table) -> int:
    """Changes with any cell, and with the order of the rows."""
    names = _hashed_columns(table)
    nominal = [table.nominal(name) for name in names if table.kind(name) == "nominal"]
    dense: list[Any] = [column.codes.astype(np.int64, copy=False)[:, None] for column in nominal]
    stored = []
    for piece in table.pieces([name for name in names if table.kind(name) in NUMBER_KINDS]):
        values = piece.values
        if is_sparse(values):
            stored += [crc32(part.tobytes()) for part in (values.data, values.indices, values.indptr)]
        else:
            dense += [values[:, columns] for columns in slices(values.shape[1], _COLUMNS_AT_ONCE)]

    def column_sums(values: np.ndarray) -> bytes:
        runs = (values[rows].view(np.uint64) for rows in slices(len(values), _RUN))
        # A product loses what it carries past the top bit, so the sign and exponent are copied lower down.
        sums = [np.einsum("ij,i->j", (run >> 32) ^ run, _POSITIONS[: len(run)]) for run in runs]
        return np.array(sums).tobytes(order="F")

    sums = b"".join(map_threads(column_sums, dense, len(table) * len(names)))
    return hash((sums, *stored, *(column.labels for column in nominal)))
