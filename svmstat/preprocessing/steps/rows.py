"""Steps that drop or repeat training rows. New data pass through them whole."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from svmstat.arrays import Integers, absolute
from svmstat.errors import DataError, LimitError, check_number, quoted
from svmstat.parameters import Range, Tune
from svmstat.preprocessing.steps.base import Learned, Step, StepAdder
from svmstat.preprocessing.transforms.base import Identity
from svmstat.rng import RandomStream
from svmstat.tables.blocks import NUMBER_KINDS, Nominal
from svmstat.tables.selectors import Selection
from svmstat.tables.table import Table

MAX_ADDED_ROWS = 20_000_000


class NaOmit(Step):
    name = "naomit"
    r_package = "recipes"
    drops_rows, changes_values, sandwich_allows = True, False, True
    accepts = None

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        missing = np.zeros(len(table), dtype=bool)
        numeric = []
        for name in columns:
            block = table.block(name)
            if block.kind in NUMBER_KINDS:
                numeric.append(name)
            elif isinstance(block, Nominal):
                missing |= block.codes < 0
            else:
                missing |= block.missing if block.kind == "tokens" else pd.isna(block.values)
        gappy = [numeric[at] for at in np.flatnonzero(table.summary(numeric).observed < len(table))]
        if gappy:
            missing |= np.isnan(absolute(table.matrix(gappy)).sum(axis=1))
        return Learned(Identity(), {"terms": columns}, np.flatnonzero(~missing) if missing.any() else None)


class _Balance(Step):
    accepts = frozenset({"nominal", "logical", "integer"})
    drops_rows = True
    seed: int = 1

    def check_options(self) -> None:
        RandomStream(self.seed)

    def sample(self, groups: list[Integers], stream: RandomStream) -> list[Integers]:
        raise NotImplementedError

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        if len(columns) > 1:
            remedy = "Name the class column."
            raise DataError(f"It balances one column, and {quoted(columns)} are selected. {remedy}")
        block = table.block(columns[0])
        if isinstance(block, Nominal):
            codes = block.codes_in(block.present())
        else:
            codes = pd.factorize(table.vector(columns[0]), sort=True)[0]
        ends = np.cumsum(np.bincount(codes + 1))[:-1]
        unlabelled, *groups = np.split(np.argsort(codes, kind="stable"), ends)
        sampled = self.sample(list(groups), RandomStream(self.seed)) if groups else []
        return Learned(Identity(), {"terms": columns}, np.concatenate([*sampled, unlabelled]))


class Downsample(_Balance):
    name = "downsample"
    r_package = "themis"
    ranges = {"under_ratio": Range("under_ratio", 0.8, 1.2)}
    under_ratio: float = 1

    def check_options(self) -> None:
        super().check_options()
        check_number("under_ratio", self.under_ratio, above=0)

    def sample(self, groups: list[Integers], stream: RandomStream) -> list[Integers]:
        target = max(int(min(map(len, groups)) * self.under_ratio), 1)
        return [rows[stream.sample(len(rows), target)] if len(rows) > target else rows for rows in groups]


class Upsample(_Balance):
    name = "upsample"
    r_package = "themis"
    ranges = {"over_ratio": Range("over_ratio", 0.8, 1.2)}
    over_ratio: float = 1

    def check_options(self) -> None:
        super().check_options()
        check_number("over_ratio", self.over_ratio, above=0)

    def sample(self, groups: list[Integers], stream: RandomStream) -> list[Integers]:
        target = int(max(map(len, groups)) * self.over_ratio)
        extras = [max(target - len(rows), 0) for rows in groups]
        if sum(extras) > MAX_ADDED_ROWS:
            raise LimitError(
                f"It would add {sum(extras):,} rows; the limit is {MAX_ADDED_ROWS:,}. Lower over_ratio, or give "
                'the model class_weights="balanced".'
            )
        return [
            np.concatenate([rows, rows[stream.sample(len(rows), extra, replace=True)]])
            for rows, extra in zip(groups, extras, strict=True)
        ]


class RowSteps(StepAdder):
    def step_naomit(self, *columns: Selection, id: str | None = None) -> Self:
        """Drop the training rows that have a missing value in these columns. ``tidy()`` gives ``terms``.

        Such a row of new data stays, and gets a missing prediction.
        """
        return self._add(NaOmit, locals())

    def step_downsample(
        self, *columns: Selection, under_ratio: float | Tune = 1, seed: int = 1, id: str | None = None
    ) -> Self:
        """Sample each class down to `under_ratio` times the rarest, as in themis. ``tidy()`` gives ``terms``."""
        return self._add(Downsample, locals())

    def step_upsample(
        self, *columns: Selection, over_ratio: float | Tune = 1, seed: int = 1, id: str | None = None
    ) -> Self:
        """Repeat rows until each class has `over_ratio` times the commonest. ``tidy()`` gives ``terms``.

        The counts are themis', but every original row stays.
        """
        return self._add(Upsample, locals())
