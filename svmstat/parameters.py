"""Tuning parameters: the marker that leaves one open, and its range, named as in R's dials."""

from __future__ import annotations

from dataclasses import dataclass
from math import log10
from typing import TypeAlias

import numpy as np

from svmstat.arrays import Floats
from svmstat.errors import ArgumentError, check_number


@dataclass(frozen=True, repr=False)
class Tune:
    """An argument whose value is yet to be chosen. `tune` makes one."""

    id: str | None = None

    def __repr__(self) -> str:
        return "tune()" if self.id is None else f"tune({self.id!r})"


def tune(id: str | None = None) -> Tune:
    """Mark a model or step argument for `tune_grid` to choose, as R's ``tune()`` does.

    Parameters
    ----------
    id : str, optional
        The parameter's name in grids and results. By default it is the argument's own name.

    Examples
    --------
    >>> tune("width")
    tune('width')
    """
    if id is not None and not (isinstance(id, str) and id):
        remedy = "Give the values in tune_grid(grid=)."
        raise ArgumentError(f"tune({id!r}) cannot be used: its argument is a name. {remedy}")
    return Tune(id)


Bounds: TypeAlias = tuple[float, float]

_LARGEST_POWER_OF_TEN = 15


@dataclass(frozen=True, repr=False)
class Range:
    """An interval of one parameter. With a `base`, `low` and `high` are exponents, as in dials."""

    name: str
    low: float
    high: float
    base: float | None = None
    whole: bool = False

    def at(self, shares: Floats) -> Floats:
        """The values that lie these shares of the way from `low` to `high`."""
        places = self.low + (self.high - self.low) * shares
        nearly_whole = np.abs(places - places.round()) < 1e-14 * (self.high - self.low)
        places = np.where(nearly_whole, places.round(), places)
        values = places if self.base is None else float(self.base) ** places
        return np.floor(np.round(values, 9)).astype(np.int64) if self.whole else values

    def __repr__(self) -> str:
        low, high = self.at(np.array([0.0, 1.0]))
        return f"{self.name}: {low:.4g} to {high:.4g}{'' if self.base is None else ', on a log scale'}"


def _range(name: str, bounds: Bounds, base: float | None = None, whole: bool = False) -> Range:
    if np.shape(bounds) != (2,):
        raise ArgumentError(f"range={bounds!r} cannot be used. Give two numbers: (low, high).")
    check_number(f"{name}'s low end", bounds[0], whole=whole)
    check_number(f"{name}'s high end", bounds[1], above=bounds[0], whole=whole)
    if base is not None and max(map(abs, bounds)) * log10(base) > _LARGEST_POWER_OF_TEN:
        raise ArgumentError(
            f"{name}({bounds!r}) means {base}^{bounds[0]} to {base}^{bounds[1]}: the ends are exponents. "
            f'For plain values use value_range("{name}", {bounds[0]}, {bounds[1]}, log=True).'
        )
    return Range(name, bounds[0], bounds[1], base, whole)


def value_range(name: str, low: float, high: float, *, log: bool = False, whole: bool = False) -> Range:
    """A range for any parameter, with its ends in the parameter's own units.

    Examples
    --------
    >>> value_range("cost", 0.01, 100, log=True)
    cost: 0.01 to 100, on a log scale
    """
    plain = _range(name, (low, high), whole=whole)
    if not log:
        return plain
    check_number(f"{name}'s low end", low, above=0)
    return Range(name, log10(low), log10(high), 10, whole)


def cost(range: Bounds = (-10, 5)) -> Range:
    """The cost of a row inside the margin. The ends are powers of 2."""
    return _range("cost", range, 2)


def rbf_sigma(range: Bounds = (-10, 0)) -> Range:
    """The RBF kernel's inverse width. The ends are powers of 10."""
    return _range("rbf_sigma", range, 10)


def scale_factor(range: Bounds = (-10, -1)) -> Range:
    """The factor on the dot product in a polynomial or sigmoid kernel. The ends are powers of 10."""
    return _range("scale_factor", range, 10)


def svm_margin(range: Bounds = (0, 0.2)) -> Range:
    """A regression's ``margin``."""
    return _range("margin", range)


def kernel_offset(range: Bounds = (0, 2)) -> Range:
    """A polynomial or sigmoid kernel's ``offset``."""
    return _range("offset", range)


def degree(range: Bounds = (1, 3)) -> Range:
    """The whole-numbered degree of a polynomial kernel or of ``step_poly``."""
    return _range("degree", range, whole=True)


def num_comp(range: Bounds = (1, 4)) -> Range:
    """The number of principal components."""
    return _range("num_comp", range, whole=True)


def threshold(range: Bounds = (0, 1)) -> Range:
    """The threshold of ``step_corr``, ``step_pca`` or ``step_other``."""
    return _range("threshold", range)


def max_tokens(range: Bounds = (1, 1000)) -> Range:
    """The number of words that ``step_tokenfilter`` keeps."""
    return _range("max_tokens", range, whole=True)
