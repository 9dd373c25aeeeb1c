"""What every resampling function starts from: checked data, a stream and a record of the call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstat.errors import DataError, LimitError, check_number, counted
from svmstat.resampling.partitions import Fold, Partition, Positions
from svmstat.resampling.splits import Origin, Resamples
from svmstat.rng import Seed, as_stream
from svmstat.tables.frames import FrameLike, snapshot
from svmstat.tables.names import numbered

MOST_RESAMPLES = 100_000


class Plan:
    def __init__(self, function: str, data: FrameLike, seed: Seed, **arguments: Any) -> None:
        self.data = snapshot(data)
        self.n = len(self.data)
        if self.n < 2:
            raise DataError(f"{function} needs at least 2 rows, but the data has {counted(self.n, 'row')}.")
        self.stream = as_stream(seed)
        self.origin = Origin(function, arguments, self.stream.seed, self.stream.words_used)

    def shuffled(self, values: Positions) -> Positions:
        """R's ``sample(values)``."""
        return values[self.stream.sample(len(values), len(values))]

    def dealt(self, count: int, v: int) -> Positions:
        """Fold labels for `count` items: 0 to v - 1 in turn, then shuffled."""
        return self.stream.sample(count, count) % v

    def check_parts(self, *sizes: int) -> None:
        """Refuse a proportion that leaves some part without rows."""
        if min(sizes) < 1:
            raise DataError(
                f"prop={self.origin.arguments['prop']!r} cuts {counted(self.n, 'row')} into parts of "
                f"{' and '.join(map(str, sizes))}. Change prop, or give more rows, so that no part is empty."
            )

    def resamples(self, partitions: Sequence[Partition], prefix: str) -> Resamples:
        return Resamples(self.data, tuple(partitions), numbered(prefix, len(partitions)), self.origin)

    def folds(self, labellings: Sequence[Positions], prefix: str) -> Resamples:
        """One resample for each label of each repeat."""
        partitions: list[Partition] = []
        ids: list[str] = []
        for repeat, labels in zip(numbered("Repeat", len(labellings)), labellings, strict=True):
            count = int(labels.max()) + 1
            if count < 2:
                raise DataError("Every stratum has one row, so there is only one fold. Leave out strata=.")
            partitions += [Fold(labels, label) for label in range(count)]
            ids += [f"{repeat}_{fold}" if len(labellings) > 1 else fold for fold in numbered(prefix, count)]
        return Resamples(self.data, tuple(partitions), tuple(ids), self.origin)


def compact(labels: Positions) -> Positions:
    """Fold labels in the narrowest integer type that holds them."""
    return labels.astype(np.min_scalar_type(labels.max()))


def check_count(argument: str, count: int, each: int = 1) -> None:
    """Refuse a count that is not a positive whole number, or that asks for too many resamples."""
    check_number(argument, count, least=1, whole=True)
    if count * each > MOST_RESAMPLES:
        raise LimitError(
            f"That makes {count * each:,.0f} resamples, and the limit is {MOST_RESAMPLES:,}. Ask for fewer."
        )
