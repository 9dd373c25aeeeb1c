"""Compact records of which rows fit a model and which assess it."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmstat.rng import RandomStream

Positions: TypeAlias = NDArray[np.int64]

# A longer draw takes more room than the generator's state, from which it can be repeated.
_LONGEST_KEPT_DRAW = 1024


class Partition(Protocol):
    def rows(self) -> tuple[Positions, Positions]:
        """The positions of the analysis rows and of the assessment rows."""


def complement(rows: Positions, n: int) -> Positions:
    """The positions below n that are not among the rows, ascending."""
    outside = np.ones(n, dtype=bool)
    outside[rows] = False
    return np.flatnonzero(outside)


@dataclass(frozen=True, eq=False)
class Listed:
    """Analysis rows that are simply written down."""

    analysis: Positions
    n: int

    def rows(self) -> tuple[Positions, Positions]:
        return self.analysis.copy(), complement(self.analysis, self.n)


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold of a labelling that all the folds share."""

    labels: NDArray[np.integer]
    label: int

    def rows(self) -> tuple[Positions, Positions]:
        held_out = self.labels == self.label
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)


class Draw:
    """One call of ``sample``. It advances the stream now, and gives its positions on request."""

    __slots__ = ("_arguments", "_source")

    def __init__(self, stream: RandomStream, n: int, size: int, replace: bool) -> None:
        self._arguments = n, size, replace
        before = deepcopy(stream) if size > _LONGEST_KEPT_DRAW else None
        positions = stream.sample(n, size, replace)
        self._source = before or positions.astype(np.min_scalar_type(n))

    def positions(self) -> Positions:
        if isinstance(self._source, RandomStream):
            return deepcopy(self._source).sample(*self._arguments)
        return self._source.astype(np.int64)


@dataclass(frozen=True, eq=False)
class Sampled:
    """Analysis rows drawn from all the rows, or with one draw from each stratum."""

    draws: tuple[Draw, ...]
    strata: list[Positions] | None
    n: int

    def rows(self) -> tuple[Positions, Positions]:
        if self.strata is None:
            analysis = self.draws[0].positions()
        else:
            pairs = zip(self.strata, self.draws, strict=True)
            analysis = np.concatenate([members[np.sort(draw.positions())] for members, draw in pairs])
        return analysis, complement(analysis, self.n)
