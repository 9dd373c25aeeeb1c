"""How estimates vary from sample to sample, in a form that passes through any linear map."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats


class Spread(NamedTuple):
    """Deviations of some estimates, along the first axis. A linear function of those maps these alike."""

    root: Floats
    """Deviations whose products sum to the covariances."""
    influence: Floats
    """What the most influential rows each add to the estimates. A bootstrap has none."""
    most_df: float
    """The degrees of freedom if no row stands out."""

    def map(self, linear: Callable[[Floats], Floats]) -> Spread:
        return Spread(linear(self.root), linear(self.influence), self.most_df)

    @property
    def std_error(self) -> Floats:
        return np.sqrt(np.einsum("m...,m...->...", self.root, self.root))

    @property
    def df(self) -> Floats:
        """Satterthwaite's degrees of freedom: few where the variance comes from few rows."""
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.square(self.influence / self.std_error)
            return np.fmin(2 / np.einsum("m...,m...->...", shares, shares), self.most_df)

    def critical(self, conf_level: float) -> Floats:
        return critical_t(self.df, conf_level)

    def p_value(self, statistic: Floats) -> Floats:
        return two_sided_p(self.df, statistic)


def critical_t(df: Floats | float, conf_level: float) -> Floats:
    from scipy.special import stdtrit

    return np.asarray(stdtrit(df, (1 + conf_level) / 2))


def two_sided_p(df: Floats | float, statistic: Floats | float) -> Floats:
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(df, -np.abs(statistic)))


def residual_df(n_rows: int, n_weights: int) -> float:
    """Rows less weights. A penalized fit may have more weights than rows, so they count for half at most."""
    return max(n_rows - n_weights, n_rows // 2, 1)
