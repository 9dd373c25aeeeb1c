"""The objects that resampling returns: one split, a three-way split, and a set of resamples."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from svmstat.display import Shown
from svmstat.errors import ArgumentError, counted
from svmstat.resampling.partitions import Partition, Positions, complement

_SHOWN_RESAMPLES = 10


@dataclass(frozen=True)
class Origin:
    """How rows were drawn. In R: ``set.seed(seed); runif(skipped)``, then the function with its arguments."""

    function: str
    arguments: Mapping[str, Any]
    seed: int
    skipped: int
    """The random numbers that earlier calls had taken from the stream; 0 for an integer seed."""

    def __str__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items() if value is not None)
        later = f", after {counted(self.skipped, 'earlier draw')}" if self.skipped else ""
        return f"{self.function}({given}) from seed {self.seed}{later}"


@dataclass(frozen=True, repr=False, eq=False)
class Split(Shown):
    """Data in two parts: rows to fit on and rows to assess on. R's ``rsplit``."""

    data: pd.DataFrame
    partition: Partition
    origin: Origin
    id: str = "train/test split"

    @property
    def training_rows(self) -> Positions:
        """The positions of the training rows in `data`, counted from 0, in R's order."""
        return self.partition.rows()[0]

    @property
    def testing_rows(self) -> Positions:
        """The positions of the other rows, ascending."""
        return self.partition.rows()[1]

    def training(self) -> pd.DataFrame:
        """The rows to fit on, with their index, in R's order."""
        return self.data.take(self.training_rows)

    def testing(self) -> pd.DataFrame:
        """The rows to assess on, with their index."""
        return self.data.take(self.testing_rows)

    analysis = training
    assessment = testing

    def _sections(self) -> list[str | pd.DataFrame]:
        training, testing = map(len, self.partition.rows())
        heading = f"{self.id}: {training:,} training and {testing:,} testing rows of {len(self.data):,}"
        return [heading, str(self.origin)]


@dataclass(frozen=True, repr=False, eq=False)
class ValidationSplit(Shown):
    """Data in three parts: training, validation and testing rows."""

    data: pd.DataFrame
    training_rows: Positions
    validation_rows: Positions
    origin: Origin

    @property
    def testing_rows(self) -> Positions:
        """The positions of the rows that are in neither other part."""
        return complement(np.concatenate([self.training_rows, self.validation_rows]), len(self.data))

    def training(self) -> pd.DataFrame:
        """The rows to fit on."""
        return self.data.take(self.training_rows)

    def validation(self) -> pd.DataFrame:
        """The rows to choose a model on."""
        return self.data.take(self.validation_rows)

    def testing(self) -> pd.DataFrame:
        """The rows to assess the chosen model on."""
        return self.data.take(self.testing_rows)

    def _sections(self) -> list[str | pd.DataFrame]:
        heading = (
            f"Three-way split: {len(self.training_rows):,} training, {len(self.validation_rows):,} "
            f"validation and {len(self.testing_rows):,} testing rows of {len(self.data):,}"
        )
        return [heading, str(self.origin)]


@dataclass(frozen=True, repr=False, eq=False)
class Resamples(Shown):
    """Several splits of one table, R's ``rset``. Index it or loop over it to get each `Split`."""

    data: pd.DataFrame
    partitions: tuple[Partition, ...]
    ids: tuple[str, ...]
    origin: Origin

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, position: int) -> Split:
        if not isinstance(position, int | np.integer):
            remedy = "Give a whole number."
            raise ArgumentError(f"Resamples are picked by position, not by {position!r}. {remedy}")
        return Split(self.data, self.partitions[position], self.origin, self.ids[position])

    def __iter__(self) -> Iterator[Split]:
        return (self[position] for position in range(len(self)))

    def _sections(self) -> list[str | pd.DataFrame]:
        sizes = [map(len, partition.rows()) for partition in self.partitions[:_SHOWN_RESAMPLES]]
        rows = [(name, *size) for name, size in zip(self.ids, sizes, strict=False)]
        table = pd.DataFrame(rows, columns=["id", "analysis", "assessment"])
        more = [f"and {len(self) - len(table):,} more"] if len(self) > len(table) else []
        heading = f"{counted(len(self), 'resample')} of {counted(len(self.data), 'row')}"
        return [heading, str(self.origin), table, *more]
