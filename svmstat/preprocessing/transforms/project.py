"""The transform behind principal components."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from svmstat.arrays import Floats, as_array
from svmstat.geometry.linear_form import LinearForm
from svmstat.preprocessing.transforms.base import BaseTransform, Identity, Origin
from svmstat.tables.blocks import Numeric
from svmstat.tables.table import Table


@dataclass(frozen=True, eq=False)
class Project(BaseTransform):
    """``columns @ rotation``, as new columns. `variances` covers every component that was computed."""

    columns: tuple[str, ...]
    names: tuple[str, ...]
    rotation: Floats
    variances: Floats
    total_variance: float
    keep_original_cols: bool = False

    def apply(self, table: Table) -> Table:
        with np.errstate(invalid="ignore"):
            scores = Numeric(self.names, as_array(table.matrix(self.columns) @ self.rotation))
        return (table if self.keep_original_cols else table.drop(self.columns)).append(scores)

    def pull_back(self, form: LinearForm) -> LinearForm:
        if not any(name in form.position for name in self.names):
            return form
        return form.without(self.names).plus(self.columns, form.weights_of(self.names) @ self.rotation.T)

    def origin(self, column: str) -> Origin | None:
        return Origin(self.columns, lambda _: column) if column in self.names else None

    def without(self, columns: Collection[str]) -> Self | Identity:
        return Identity() if any(name in columns for name in self.columns) else self

    def variance_table(self) -> dict[str, np.ndarray]:
        """The columns of ``tidy(type="variance")``."""
        count, absolute = len(self.variances), np.concatenate([self.variances, np.cumsum(self.variances)])
        terms = ["variance", "cumulative variance", "percent variance", "cumulative percent variance"]
        return {
            "terms": np.repeat(terms, count),
            "value": np.concatenate([absolute, absolute / self.total_variance * 100]),
            "component": np.tile(np.arange(1, count + 1), 4),
        }
