"""Linear functions of named columns: what is pulled back through a recipe."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmstat.arrays import Floats


@dataclass(frozen=True, eq=False)
class LinearForm:
    """One function for each row: ``weights[row] @ columns + intercepts[row]``."""

    names: tuple[str, ...]
    weights: Floats
    intercepts: Floats

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def weights_of(self, names: Sequence[str]) -> Floats:
        """The weights of these columns; zero for a column that the form does not use."""
        padded = np.concatenate([self.weights, np.zeros((len(self.weights), 1))], axis=1)
        return padded[:, [self.position.get(name, -1) for name in names]]

    def without(self, names: Sequence[str]) -> LinearForm:
        gone = set(names)
        kept = [index for index, name in enumerate(self.names) if name not in gone]
        return LinearForm(tuple(self.names[index] for index in kept), self.weights[:, kept], self.intercepts)

    def plus(self, names: Sequence[str], weights: Floats, intercepts: Floats | float = 0.0) -> LinearForm:
        """Add weight to columns, whether or not the form uses them already."""
        merged = tuple(dict.fromkeys((*self.names, *names)))
        result = LinearForm(merged, self.weights_of(merged), self.intercepts + intercepts)
        result.weights[:, [result.position[name] for name in names]] += weights
        return result
