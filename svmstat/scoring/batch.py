"""Plain arrays of truth and predictions, for any number of models at once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Batch:
    """The predictions of m models for n rows. Classes are coded 0 to k - 1. Metrics need complete rows."""

    truth: Array
    """(n,) class codes or numbers."""
    predicted: Array | None = None
    """(m, n) class codes or numbers."""
    scores: Array | None = None
    """(m, n, k), larger for a likelier class. With two classes, (m, n, 1) for the event alone."""
    probabilities: Array | None = None
    """(m, n, k)."""
    n_classes: int = 0
    event: int = 0
    weights: Array | None = None
    """(n,) positive row weights."""

    @cached_property
    def confusion(self) -> Array:
        """(m, k, k) counts, with predictions in rows and truth in columns."""
        assert self.predicted is not None
        models, k = len(self.predicted), self.n_classes
        cells = (np.arange(models)[:, None] * k + self.predicted) * k + self.truth
        weights = None if self.weights is None else np.tile(self.weights, models)
        return np.bincount(cells.ravel(), weights, models * k * k).reshape(models, k, k).astype(float)

    def complete_rows(self, na_rm: bool = True) -> Batch:
        """Without the rows that lack a value (NaN, or the code -1). With `na_rm` off, one spoils them all."""
        keep = self.is_complete()
        if not na_rm and not keep.all():
            keep[:] = False
        if self.weights is not None:
            keep &= self.weights > 0
        return self.where(keep)

    def is_complete(self) -> Array:
        """For each row, whether it has every value."""
        keep = _known(self.truth)
        for values in self._parts().values():
            keep &= _known(values).all(axis=(0, 2) if values.ndim == 3 else 0)
        return keep if self.weights is None else keep & _known(self.weights)

    def where(self, keep: Array) -> Batch:
        """The rows that a mask marks."""
        if keep.all():
            return self
        kept = {name: values[:, keep] for name, values in self._parts().items()}
        weights = None if self.weights is None else self.weights[keep]
        return replace(self, truth=self.truth[keep], weights=weights, **kept)

    def _parts(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in ("predicted", "scores", "probabilities")}
        return {name: values for name, values in parts.items() if values is not None}

    def mean(self, values: Array) -> Array:
        """The weighted mean over rows, which are the last axis."""
        return np.average(values, axis=-1, weights=self.weights)

    def class_sizes(self) -> Array:
        return np.bincount(self.truth, self.weights, self.n_classes)

    def over_classes(self, values: Array, estimator: str, skip_undefined: bool = False) -> Array:
        """Average (m, k) values over the classes."""
        weights = self.class_sizes() if estimator == "macro_weighted" else np.ones(self.n_classes)
        if skip_undefined:
            weights = weights * np.isfinite(values)
        return (np.where(weights > 0, values, 0) * weights).sum(axis=-1) / weights.sum(axis=-1)


def _known(values: Array) -> Array:
    return ~np.isnan(values) if values.dtype.kind == "f" else values >= 0
