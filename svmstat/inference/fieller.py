"""Fieller's method: the values of t for which ``a + t * b`` cannot be told from zero.

One quadratic gives the interval of a slope, of an intercept, and every cut across a line's confidence band.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.inference.spread import Spread

_BAND_POINTS = 201


class Roots(NamedTuple):
    """The set is [low, high] if `bounded`. Otherwise it is everything but (low, high), which may be empty."""

    low: Any
    high: Any
    bounded: bool


def plausible(a: Any, b: float, a_root: Floats, b_root: Floats, critical: Any) -> Roots:
    """Solve ``(a + t b)^2 <= critical^2 var(a + t b)``, for one `a` or many.

    A root's first axis holds deviations whose products sum to covariances.
    """
    # Measured from the estimate, a narrow interval far from zero loses no digits.
    estimate = -a / b if b else np.zeros_like(a)
    left, deviations = (0.0 if b else a), a_root + np.multiply.outer(b_root, estimate)
    square = b * b - critical**2 * (b_root @ b_root)
    half = -(critical**2) * (b_root @ deviations)
    constant = left**2 - critical**2 * (deviations**2).sum(axis=0)
    if np.all(square == 0):  # b is exactly zero, and certainly so
        reach = np.where(constant > 0, np.inf, 0.0)
        return Roots(-reach, reach, False)
    reach = np.sqrt(np.maximum(half**2 - square * constant, 0)) / abs(square)
    middle = estimate - half / square
    return Roots(middle - reach, middle + reach, bool(np.all(square > 0)))


def band_polygons(line: Floats, spread: Spread, conf_level: float, limits: Floats) -> pd.DataFrame:
    """The points within `limits` (x's, then y's) where ``line @ (x, y, 1)`` cannot be told from zero."""
    rise = np.abs(line[:2]) * (limits[:, 1] - limits[:, 0])
    along, across = (0, 1) if rise[0] <= rise[1] else (1, 0)  # a steep band is cut horizontally
    places = np.linspace(limits[along, 0], limits[along, 1], _BAND_POINTS)
    on_line = np.ones((3, len(places)))
    a, root = line[along] * places + line[2], spread.root
    on_line[along], on_line[across] = places, -a / line[across]
    critical = spread.map(lambda deviations: deviations @ on_line).critical(conf_level)
    if abs(line[across]) <= critical.max() * spread.std_error[across]:  # all cuts must have the same shape
        critical = critical.max()
    a_root = np.outer(root[:, along], places) + root[:, 2:]
    roots = plausible(a, line[across], a_root, root[:, across], critical)
    low, high = np.clip([roots.low, roots.high], *limits[across])
    bottom, top = (np.full(len(places), edge) for edge in limits[across])
    if roots.bounded:
        strips = [(low, high)]
    elif (low < high).any():
        strips = [(bottom, low), (high, top)]
    else:
        strips = [(bottom, top)]
    points = np.empty((len(strips), 2 * len(places), 2))
    points[..., along] = np.r_[places, places[::-1]]
    points[..., across] = [np.r_[lower, upper[::-1]] for lower, upper in strips]
    piece = np.repeat(np.arange(len(strips)), 2 * len(places))
    return pd.DataFrame({"x": points[..., 0].ravel(), "y": points[..., 1].ravel(), "piece": piece})
