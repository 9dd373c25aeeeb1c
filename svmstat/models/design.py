"""Baked data as a model sees them, checked once."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix
from svmstat.errors import DataError, counted, quoted
from svmstat.tables.blocks import NUMBER_KINDS, Nominal
from svmstat.tables.levels import Label
from svmstat.tables.schema import not_numeric
from svmstat.tables.summary import Summary
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, Table
from svmstat.tables.wild import check_sizes

_MISSING_REMEDY = (
    "impute them (step_impute_mean; for categories, step_impute_mode or step_unknown before step_dummy) "
    "or drop their rows (step_naomit)"
)


@dataclass(frozen=True, eq=False)
class Design:
    """Finite training arrays."""

    terms: tuple[str, ...]
    X: Matrix
    summary: Summary
    outcome: str
    y: np.ndarray
    """The outcome's values, or each row's position in `classes`."""
    classes: tuple[Label, ...]
    """The classes that have rows, in level order; empty for regression."""
    weights: Floats | None
    rows: Integers
    """Each row's position in the training DataFrame."""
    outcome_unit: float = 1.0
    """The size of one unit of `y` in the outcome's own units, where a step has scaled it."""
    coded: np.ndarray | bool = False
    """Which terms stand for the levels of a factor that reached the model as a factor."""
    table: Table | None = None
    """The baked rows that the arrays came from, for messages about a cell."""

    @classmethod
    def of(cls, table: Table, outcome_unit: float = 1.0, coded: Collection[str] = ()) -> Design:
        outcome, terms = table.named(OUTCOME), table.predictors
        if outcome is None:
            remedy = 'Name one in the formula ("outcome ~ ...") and let no step remove it.'
            raise DataError(f"There is no outcome. {remedy}")
        if not terms:
            raise DataError("No predictors are left after the recipe. Loosen the steps that remove columns.")
        for name in terms:
            if table.columns[name][0].kind not in NUMBER_KINDS:
                raise not_numeric(name, table.block(name))
        weights = None
        if name := table.named(CASE_WEIGHTS) or "":
            weights = _weights(table, name)
            if not weights.all():
                table = table.take(np.flatnonzero(weights))
                weights = weights[weights > 0]
        summary = _finite(table, terms, _MISSING_REMEDY)
        y, classes = _outcome(table, outcome)
        marks = np.array([name in coded for name in terms]) if coded else False
        X, rows = table.matrix(terms), table.rows
        return cls(terms, X, summary, outcome, y, classes, weights, rows, outcome_unit, marks, table)


def _finite(table: Table, names: tuple[str, ...], remedy: str) -> Summary:
    summary = table.summary(names)
    missing = len(table) - summary.observed
    if missing.any():
        listed = [
            f'"{names[index]}" has {counted(int(missing[index]), "missing value")}'
            for index in np.flatnonzero(missing)[:5]
        ]
        raise DataError(f"{'; '.join(listed)}. A model cannot train on those: {remedy}.")
    check_sizes(table, names)
    return summary


def _weights(table: Table, name: str) -> Floats:
    summary = _finite(table, (name,), "give every row a weight")
    if summary.low[0] < 0 or summary.high[0] == 0:
        raise DataError(
            f'The row weights "{name}" run from {summary.low[0]:g} to {summary.high[0]:g}. '
            "They must be zero or more, and not all zero."
        )
    return table.vector(name)


def _outcome(table: Table, name: str) -> tuple[np.ndarray, tuple[Label, ...]]:
    remedy = f'drop their rows with step_naomit("{name}")'
    block = table.block(name)
    if not isinstance(block, Nominal):
        _finite(table, (name,), remedy)
        return np.ascontiguousarray(table.vector(name)), ()
    if missing := len(table) - int(block.counts.sum()):
        raise DataError(
            f'"{name}" has {counted(missing, "missing value")}. A model cannot train on those: {remedy}.'
        )
    classes = tuple(block.present())
    if len(classes) < 2:
        raise DataError(
            f'The outcome "{name}" has one class, {quoted(classes)}, in the training rows. '
            f'Give rows of at least two classes; strata="{name}" keeps them in a split.'
        )
    return block.codes_in(classes), classes
