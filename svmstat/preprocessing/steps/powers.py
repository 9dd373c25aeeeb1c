"""Steps that change the shape of a column's distribution: logs, roots and estimated powers."""

from __future__ import annotations

from collections.abc import Callable
from math import e
from typing import ClassVar, Self

import numpy as np

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, DataError, check_number, counted, quoted, warn
from svmstat.parameters import Tune
from svmstat.preprocessing.steps.base import Learned, Step, StepAdder, as_tuple
from svmstat.preprocessing.steps.checks import finite_summary, has_distinct, observed_values
from svmstat.preprocessing.transforms import Elementwise
from svmstat.preprocessing.transforms.base import Identity
from svmstat.preprocessing.transforms.elementwise import NEAR_ZERO, Function, box_cox_of_log, yeo_johnson
from svmstat.tables.selectors import Selection
from svmstat.tables.table import Table

_LEAST_SPREAD = 1e-10  # relative; below it a transformed column keeps fewer than six digits


def _check_domain(table: Table, transform: Elementwise, bound: str, remedy: Callable[[float], str]) -> None:
    low = table.summary(transform.columns).low
    if (outside := transform.outside(low)).any():
        name = transform.columns[int(outside.argmax())]
        count = int(transform.outside(table.vector(name)).sum())
        raise DataError(f'"{name}" has {counted(count, "value")} {bound}. {remedy(low[outside].min())}')


class Log(Step):
    name = "log"
    r_package = "recipes"
    sandwich_allows, standardizes = True, None
    base: float = e
    offset: float = 0
    signed: bool = False

    def check_options(self) -> None:
        check_number("base", self.base, above=1)
        check_number("offset", self.offset)
        if self.signed and self.offset:
            raise ArgumentError("A signed log has no offset. Give signed=True or offset=, not both.")

    def transform(self, columns: tuple[str, ...]) -> Elementwise:
        bases = np.full(len(columns), float(self.base))
        return Elementwise(columns, "signed_log" if self.signed else "log", bases, float(self.offset))

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        transform = self.transform(columns)
        _check_domain(
            table,
            transform,
            f"<= {0 - self.offset:g}",
            lambda low: f"Set offset={np.ceil(1 - low):.15g}, or use step_YeoJohnson().",
        )
        return Learned(transform, {"terms": columns, "base": transform.parameters})


class Sqrt(Step):
    name = "sqrt"
    r_package = "recipes"
    sandwich_allows, standardizes = True, None

    def transform(self, columns: tuple[str, ...]) -> Elementwise:
        return Elementwise(columns, "sqrt", np.full(len(columns), 0.5))

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        transform = self.transform(columns)
        _check_domain(
            table, transform, "< 0", lambda _: "Use step_YeoJohnson(), or take the root before centring."
        )
        return Learned(transform, {"terms": columns})


class EstimatedPower(Step):
    function: ClassVar[Function]
    limits: tuple[float, float] = (-5, 5)
    num_unique: int = 5

    def check_options(self) -> None:
        if len(self.limits) != 2:
            raise ArgumentError(f"limits={self.limits!r} cannot be used. Give two numbers: (low, high).")
        check_number("limits[0]", self.limits[0])
        check_number("limits[1]", self.limits[1], above=self.limits[0])
        check_number("num_unique", self.num_unique, least=2, whole=True)

    def objective(self, values: Floats) -> Callable[[float], float] | None:
        """The negative log likelihood of a power, up to constants; None if there is none."""
        raise NotImplementedError

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        from scipy.optimize import fminbound

        finite_summary(table, columns)
        powers, flattened = {}, []
        for name, values in zip(columns, observed_values(table, columns), strict=True):
            if has_distinct(values, self.num_unique) and (objective := self.objective(values)):
                with np.errstate(all="ignore"):
                    power = float(fminbound(objective, *self.limits, xtol=1e-4))  # R's search and tolerance
                if min(abs(power - limit) for limit in self.limits) <= NEAR_ZERO:
                    continue
                alone = Elementwise((name,), self.function, np.array([power]))
                ends = alone.of(np.array([values.min(), values.max()]), power)
                if np.ptp(ends) > _LEAST_SPREAD * np.abs(ends).max():
                    powers[name] = power
                else:
                    flattened.append(name)
        if flattened:
            warn(
                f"step_{self.name}() leaves {quoted(flattened)} unchanged, since rounding would swallow the "
                "transformed values. Put step_scale() first."
            )
        left = [name for name in columns if name not in powers and name not in flattened]
        if self.function == "box_cox" and left:
            warn(
                f"step_BoxCox() leaves {quoted(left)} unchanged. It needs "
                f"positive values, {self.num_unique} distinct ones, and a best power inside {self.limits}."
            )
        names, estimates = tuple(powers), np.array(list(powers.values()))
        transform = Elementwise(names, self.function, estimates) if powers else Identity()
        return Learned(transform, {"terms": names, "value": estimates})


class BoxCox(EstimatedPower):
    name = "BoxCox"
    r_package = "recipes"
    function = "box_cox"

    def objective(self, values: Floats) -> Callable[[float], float] | None:
        if values.min() <= 0:
            return None
        logs = np.log(values)
        logs -= logs.mean()  # with a geometric mean of 1, the Jacobian drops out
        return lambda power: float(np.log(box_cox_of_log(logs, power).var()))


class YeoJohnson(EstimatedPower):
    name = "YeoJohnson"
    r_package = "recipes"
    function = "yeo_johnson"

    def objective(self, values: Floats) -> Callable[[float], float]:
        jacobian = np.mean(np.sign(values) * np.log1p(np.abs(values)))

        def loss(power: float) -> float:
            variance = yeo_johnson(values, power).var()
            # A variance that rounds to zero is not a perfect fit.
            return float(np.log(variance) / 2 - (power - 1) * jacobian) if 0 < variance < np.inf else 1e300

        return loss


class PowerSteps(StepAdder):
    def step_log(
        self,
        *columns: Selection,
        base: float = e,
        offset: float | Tune = 0,
        signed: bool = False,
        id: str | None = None,
    ) -> Self:
        """Take ``log(x + offset)``. `signed` takes ``sign(x) * log(abs(x))``, and 0 where ``abs(x) < 1``.

        ``tidy()`` gives ``terms`` and ``base``.
        """
        return self._add(Log, locals())

    def step_sqrt(self, *columns: Selection, id: str | None = None) -> Self:
        """Take the square root. ``tidy()`` gives ``terms``."""
        return self._add(Sqrt, locals())

    def step_BoxCox(
        self,
        *columns: Selection,
        limits: tuple[float, float] = (-5, 5),
        num_unique: int = 5,
        id: str | None = None,
    ) -> Self:
        """Raise positive columns to the power that makes them most nearly normal.

        A column is left alone if it has fewer than `num_unique` distinct values, or if its power is at one of
        the `limits`. ``tidy()`` gives ``terms`` and ``value`` (the power).
        """
        return self._add(BoxCox, locals(), limits=as_tuple(limits))

    def step_YeoJohnson(
        self,
        *columns: Selection,
        limits: tuple[float, float] = (-5, 5),
        num_unique: int = 5,
        id: str | None = None,
    ) -> Self:
        """As `step_BoxCox`, for columns of any sign."""
        return self._add(YeoJohnson, locals(), limits=as_tuple(limits))
