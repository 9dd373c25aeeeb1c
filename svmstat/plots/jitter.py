"""Spread out points that lie on top of each other, without moving any across a boundary."""

from collections.abc import Sequence

import numpy as np

from svmstat.arrays import Floats
from svmstat.errors import check_number
from svmstat.plots.slices import Slice

_USUAL_SHARE = 0.3
_DISTINCT_ENOUGH = 0.7
_FINE_STEPS = 25  # with more steps than this along an axis, a jitter would not be seen


def jitter_reach(points: Floats, jitter: bool | float | None) -> Floats:
    """How far a point may move along each axis: a share of the step between neighbouring values."""
    steps = np.array([np.diff(np.unique(column)).min(initial=np.ptp(column)) for column in points.T])
    if jitter is None:
        coarse = np.ptp(points, axis=0) <= _FINE_STEPS * steps
        crowded = len(np.unique(points, axis=0)) < _DISTINCT_ENOUGH * len(points)
        return _USUAL_SHARE * steps * coarse * crowded
    share = _USUAL_SHARE * jitter if isinstance(jitter, bool) else jitter
    check_number("jitter", share, least=0, most=0.5)
    return share * steps


def jittered(points: Floats, reach: Floats, parts: Sequence[Slice], ranges: Floats) -> Floats:
    """A point that would change its region moves the opposite way instead, or less, or not at all."""
    if not reach.any():
        return points

    def regions(places: Floats) -> np.ndarray:
        scores = [part.scores(*places.T) for part in parts]
        return np.column_stack([side for one in scores for side in (np.asarray(one.codes), one.decision > 0)])

    offsets = np.random.default_rng(0).uniform(-reach, reach, points.shape)
    result, home, waiting = points.copy(), regions(points), np.arange(len(points))
    for factor in (1, -1, 0.3, -0.3):
        moved = np.clip(points[waiting] + factor * offsets[waiting], *ranges.T)
        stayed = (regions(moved) == home[waiting]).all(axis=1)
        result[waiting[stayed]] = moved[stayed]
        waiting = waiting[~stayed]
        if not len(waiting):
            break
    return result
