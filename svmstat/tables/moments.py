"""The fingerprint that earlier model files hold. It is kept so that they still know their training data."""

from typing import Any
from zlib import crc32

import numpy as np

from svmstat.arrays import Floats
from svmstat.tables.blocks import NUMBER_KINDS, Nominal
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, Table

_PAIRED_COLUMNS = 3
_MOST_HASHED = 10_000  # with more labels a column is free text, and their lengths tell enough


def has_moments(table: Table, stored: Floats) -> bool:
    found = _moments(table)
    return found.shape == stored.shape and bool(np.allclose(stored, found, rtol=1e-11, atol=0))


def _moments(table: Table) -> Floats:
    """The row count, moments of the numeric columns, and how the outcome pairs with a few predictors."""
    special = [name for role in (OUTCOME, CASE_WEIGHTS) if (name := table.named(role))]
    numeric = [name for name in table.predictors if table.kind(name) in NUMBER_KINDS]
    nominal = [name for name in table.predictors if table.kind(name) == "nominal"]
    summary = table.summary(numeric)
    paired = [_as_numbers(table, name) for name in (*special, *nominal, *numeric[:_PAIRED_COLUMNS])]
    marks: list[Any] = [[len(table)], summary.observed, summary.sd, np.abs(summary.mean) + summary.sd]
    with np.errstate(invalid="ignore", over="ignore"):
        sizes = [np.einsum("i,i", column, column) for column in paired]
        for column, size in zip(paired, sizes, strict=True):
            # The products are added to a number that they cannot cancel, so row order changes only last digits.
            marks.append([size, np.einsum("i,i", column, paired[0]) + 2 * (size * sizes[0]) ** 0.5])
    return np.nan_to_num(np.concatenate(marks), posinf=0, neginf=0)


def _as_numbers(table: Table, name: str) -> Floats:
    block = table.block(name)
    if isinstance(block, Nominal):
        texts = map(str, block.labels)
        is_free_text = len(block.labels) > _MOST_HASHED
        marks = map(len, texts) if is_free_text else (crc32(ascii(text).encode()) % 997 for text in texts)
        return np.append(np.fromiter(marks, float), 0).take(block.codes)
    complete = table.summary([name]).observed[0] == len(table)
    return table.vector(name) if complete else np.nan_to_num(table.vector(name))
