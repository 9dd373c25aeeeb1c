"""Recognize the training data again, in any row order, without keeping or hashing them."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmstat.arrays import Floats
from svmstat.tables.blocks import NUMBER_KINDS, Nominal
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, Table

_PAIRED_COLUMNS = 3


def fingerprint(table: Table) -> Floats:
    """The row count, moments of the numeric columns, and how the outcome pairs with a few predictors."""
    special = [name for role in (OUTCOME, CASE_WEIGHTS) if (name := table.named(role))]
    numeric = [name for name in table.predictors if table.kind(name) in NUMBER_KINDS]
    nominal = [name for name in table.predictors if table.kind(name) == "nominal"]
    summary = table.summary(numeric)
    values = {name: _as_numbers(table, name) for name in (*special, *nominal, *numeric[:_PAIRED_COLUMNS])}
    outcome = values[special[0]] if special else np.ones(len(table))
    marks: list[Any] = [[len(table)], summary.observed, summary.sd, np.abs(summary.mean) + summary.sd]
    with np.errstate(invalid="ignore", over="ignore"):
        marks += [[np.einsum("i,i", column, outcome), column.sum()] for column in values.values()]
    return np.nan_to_num(np.concatenate(marks), posinf=0, neginf=0)


def same_fingerprint(first: Floats, second: Floats) -> bool:
    # Every mark is a sum of non-negative terms, so row order changes only its last digits.
    return first.shape == second.shape and bool(np.allclose(first, second, rtol=1e-10, atol=0))


def _as_numbers(table: Table, name: str) -> Floats:
    block = table.block(name)
    if not isinstance(block, Nominal):
        return np.fmax(np.abs(table.vector(name)), 0)
    marks = [len(text) + 31 * ord(text[-1:] or " ") for text in map(str, block.labels)]
    return np.array([*marks, 0], dtype=float)[block.codes]
