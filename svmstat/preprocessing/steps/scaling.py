"""Steps that shift and scale numeric columns."""

from __future__ import annotations

from typing import Self

import numpy as np

from svmstat.arrays import Floats
from svmstat.errors import check_number, quoted, warn
from svmstat.parameters import Tune
from svmstat.preprocessing.steps.base import Learned, Step, StepAdder
from svmstat.preprocessing.steps.checks import swayed_summary
from svmstat.preprocessing.transforms.rescale import Rescale
from svmstat.tables.selectors import Selection
from svmstat.tables.table import Table


def _usable(spread: Floats, columns: tuple[str, ...]) -> Floats:
    """The spread to divide by: 1 for a constant column, which then gets weight 0."""
    varies = spread > 0
    if varies.all():
        return spread
    names = [name for name, kept in zip(columns, varies.tolist(), strict=True) if not kept]
    warn(
        f"{quoted(names)}: constant in the training rows, so of no use to the model. step_zv() removes such columns."
    )
    return np.where(varies, spread, 1.0)


class Scaling(Step):
    """A step that learns a `Rescale` from the columns' summary alone, so the bootstrap can learn many at once."""

    r_package = "recipes"
    sandwich_allows = True


class Normalize(Scaling):
    name = "normalize"
    standardizes = ("mean", "sd")

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        summary = swayed_summary(table, columns)
        return self.learned(Rescale(columns, summary.mean, _usable(summary.sd, columns)))

    @staticmethod
    def learned(transform: Rescale) -> Learned:
        count, values = len(transform.columns), np.concatenate([transform.center, transform.scale])
        statistic = ("mean",) * count + ("sd",) * count
        return Learned(transform, {"terms": transform.columns * 2, "statistic": statistic, "value": values})


class Center(Scaling):
    name = "center"
    standardizes = ("mean",)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        mean = swayed_summary(table, columns).mean
        return Learned(Rescale(columns, mean, np.ones(len(columns))), {"terms": columns, "value": mean})


class Scale(Scaling):
    name = "scale"
    standardizes = ("sd",)
    factor: float = 1

    def check_options(self) -> None:
        check_number("factor", self.factor, above=0)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        scale = _usable(swayed_summary(table, columns).sd, columns) * self.factor
        return Learned(Rescale(columns, np.zeros(len(columns)), scale), {"terms": columns, "value": scale})


class MinMax(Scaling):
    name = "range"
    standardizes = None
    min: float = 0
    max: float = 1
    clipping: bool = True

    def check_options(self) -> None:
        check_number("min", self.min)
        check_number("max", self.max, above=self.min)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        summary = swayed_summary(table, columns)
        width = np.where(summary.sd > 0, summary.high - summary.low, 0)
        scale = _usable(width, columns) / (self.max - self.min)
        clip = (float(self.min), float(self.max)) if self.clipping else None
        transform = Rescale(columns, summary.low - self.min * scale, scale, clip)
        return Learned(transform, {"terms": columns, "min": summary.low, "max": summary.high})


class ScalingSteps(StepAdder):
    def step_normalize(self, *columns: Selection, id: str | None = None) -> Self:
        """Subtract the training mean and divide by the n - 1 standard deviation.

        ``tidy()`` gives ``terms``, ``statistic`` and ``value``: the means, then the sds.
        """
        return self._add(Normalize, locals())

    def step_center(self, *columns: Selection, id: str | None = None) -> Self:
        """Subtract the training mean. ``tidy()`` gives ``terms`` and ``value``."""
        return self._add(Center, locals())

    def step_scale(self, *columns: Selection, factor: float | Tune = 1, id: str | None = None) -> Self:
        """Divide by `factor` training standard deviations. ``tidy()`` gives ``terms`` and ``value``."""
        return self._add(Scale, locals())

    def step_range(
        self,
        *columns: Selection,
        min: float = 0,
        max: float = 1,
        clipping: bool = True,
        id: str | None = None,
    ) -> Self:
        """Map the training range to `min`..`max`, and by default clip new values to it.

        ``tidy()`` gives ``terms``, ``min`` and ``max``.
        """
        return self._add(MinMax, locals())
