"""Steps that fill missing values."""

from __future__ import annotations

from typing import Self

import numpy as np

from svmstat.arrays import Floats
from svmstat.errors import DataError, check_number
from svmstat.parameters import Range, Tune
from svmstat.preprocessing.steps.base import NOMINAL, Learned, Step, StepAdder
from svmstat.preprocessing.steps.categories import level_counts
from svmstat.preprocessing.steps.checks import finite_summary, observed_values
from svmstat.preprocessing.transforms.levels import LevelRule, Relevel
from svmstat.preprocessing.transforms.select import Fill
from svmstat.tables.selectors import Selection
from svmstat.tables.table import Table


def _fill(table: Table, columns: tuple[str, ...], values: Floats) -> Learned:
    whole = [table.kind(name) != "double" for name in columns]
    values = np.where(whole, np.round(values), values)  # as in R, an integer column stays one
    return Learned(Fill(columns, values), {"terms": columns, "value": values})


def _trimmed_mean(values: Floats, trim: float) -> float:
    cut = min(int(len(values) * trim), (len(values) - 1) // 2)
    return float(np.partition(values, [cut, len(values) - 1 - cut])[cut : len(values) - cut].mean())


class ImputeMean(Step):
    name = "impute_mean"
    r_package = "recipes"
    ranges = {"trim": Range("trim", 0, 0.5)}
    imputes = True
    trim: float = 0

    def check_options(self) -> None:
        check_number("trim", self.trim, least=0, most=0.5)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        means = finite_summary(table, columns).mean
        if self.trim:
            means = np.array([_trimmed_mean(values, self.trim) for values in observed_values(table, columns)])
        return _fill(table, columns, means)


class ImputeMedian(Step):
    name = "impute_median"
    r_package = "recipes"
    imputes = True

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        finite_summary(table, columns)
        medians = np.array([np.median(values) for values in observed_values(table, columns)])
        return _fill(table, columns, medians)


class ImputeMode(Step):
    name = "impute_mode"
    r_package = "recipes"
    imputes, quotes = True, "value"
    accepts = NOMINAL

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        rules = []
        for column in map(table.nominal, columns):
            counts = level_counts(column)
            if not any(counts.values()):
                raise DataError(f'"{column.name}" has only missing values. Leave the column out.')
            mode = max(counts, key=counts.__getitem__)
            rules.append(LevelRule(column.name, tuple(counts), column.ordered, missing=mode, closed=False))
        statistics = {"terms": columns, "value": tuple(rule.missing for rule in rules)}
        return Learned(Relevel(tuple(rules)), statistics)


class ImputingSteps(StepAdder):
    def step_impute_mean(self, *columns: Selection, trim: float | Tune = 0, id: str | None = None) -> Self:
        """Fill missing numbers with the training mean, after cutting the share `trim` from each end.

        An integer or boolean column gets the rounded mean. ``tidy()`` gives ``terms`` and ``value``.
        """
        return self._add(ImputeMean, locals())

    def step_impute_median(self, *columns: Selection, id: str | None = None) -> Self:
        """Fill missing numbers with the training median. ``tidy()`` gives ``terms`` and ``value``."""
        return self._add(ImputeMedian, locals())

    def step_impute_mode(self, *columns: Selection, id: str | None = None) -> Self:
        """Fill missing categories with the commonest level. ``tidy()`` gives ``terms`` and ``value``.

        A tie goes to the first level, where R draws one at random.
        """
        return self._add(ImputeMode, locals())
