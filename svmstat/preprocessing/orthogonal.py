"""Polynomials that are orthonormal over a set of points, as in R's ``poly`` and ``contr.poly``."""

from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats


class Basis(NamedTuple):
    """The polynomials' `values` at the points, from degree 1, and the recurrence that gives them anywhere.

    ``p[0] = 1 / norms[0]`` and ``p[k + 1] = ((x - shifts[k]) * p[k] - norms[k] * p[k - 1]) / norms[k + 1]``.
    """

    values: Floats
    shifts: Floats
    norms: Floats


def orthonormal_basis(points: Floats, degree: int) -> Basis:
    """Lanczos' method. Projecting out every earlier degree, twice, keeps high degrees accurate."""
    mean = points.mean()
    centred = points - mean
    values, shifts, norms = np.empty((degree + 1, len(points))), np.empty(degree), np.empty(degree + 1)
    norms[0] = np.sqrt(len(points))
    values[0] = 1 / norms[0]
    for power in range(degree):
        raised, earlier = centred * values[power], values[: power + 1]
        shifts[power] = mean + raised @ values[power]
        for _ in range(2):
            raised -= (earlier @ raised) @ earlier
        norms[power + 1] = np.linalg.norm(raised)
        values[power + 1] = raised / norms[power + 1]
    return Basis(values[1:].T, shifts, norms)
