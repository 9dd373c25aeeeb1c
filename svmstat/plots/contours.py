"""Class regions, boundary lines, margins and bands, traced from scores on a grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from contourpy import contour_generator

from svmstat.arrays import Floats, Integers
from svmstat.errors import LimitError, check_number
from svmstat.models.fitted import FittedModel, KernelScorer
from svmstat.models.tasks import Scores
from svmstat.workflows.fitted import FittedWorkflow

RESOLUTION = 200
_COARSEST = 30
_QUICK_CELLS = 5_000_000
_MOST_CELLS = 200_000_000
_KERNEL_VALUES_PER_CELL = 40  # about this many cost as much as baking one value
_CLOSEST_VOTES = 4
_STRAIGHT = 1e-9


def grid_side(fit: FittedWorkflow, resolution: int | None) -> int:
    """Grid points along each axis: fewer than usual where each point is costly, unless a number is given."""
    scorer = fit.model.scorer
    width = max(len(fit.predictors), len(fit.model.terms), len(fit.task.contrasts))
    if resolution is None:
        vectors = len(scorer.rows) if isinstance(scorer, KernelScorer) else 0
        affordable = math.isqrt(_QUICK_CELLS // max(width, vectors // _KERNEL_VALUES_PER_CELL))
        resolution = max(min(RESOLUTION, affordable), min(_COARSEST, math.isqrt(_MOST_CELLS // width)))
    check_number("resolution", resolution, least=2, most=2_000, whole=True)
    if resolution**2 * width > _MOST_CELLS:
        raise LimitError(
            f"resolution={resolution} with {width:,} columns makes over {_MOST_CELLS:,} values. "
            f"Give at most {math.isqrt(_MOST_CELLS // width)}."
        )
    return int(resolution)


@dataclass(frozen=True)
class Grid:
    """A rectangle of points. Its methods take a value for each point, in the order of `points`."""

    x: Floats
    y: Floats

    def points(self) -> tuple[Floats, Floats]:
        return np.tile(self.x, len(self.y)), np.repeat(self.y, len(self.x))

    def lines(self, values: Floats, *levels: float) -> list[Floats]:
        tracer = contour_generator(self.x, self.y, values.reshape(len(self.y), -1), line_type="Separate")
        return [self._thinned(np.asarray(line)) for level in levels for line in tracer.lines(level)]

    def between(self, values: Floats, low: float, high: float) -> list[Floats]:
        """Polygons. A hole is joined to its outer ring by a cut of no width, since ggplot has no holes."""
        tracer = contour_generator(self.x, self.y, values.reshape(len(self.y), -1), fill_type="OuterOffset")
        polygons = []
        for corners, offsets in zip(*tracer.filled(low, high)[:2], strict=True):
            rings = [self._thinned(ring) for ring in np.split(np.asarray(corners), np.asarray(offsets)[1:-1])]
            polygons.append(np.concatenate([part for ring in rings for part in (ring, rings[0][:1])]))
        return polygons

    def _thinned(self, path: Floats) -> Floats:
        """Without the corners at which the path runs straight on."""
        path = path[np.r_[True, (np.diff(path, axis=0) != 0).any(axis=1)]]
        if len(path) < 3:
            return path
        steps = np.diff(path, axis=0) / [np.ptp(self.x), np.ptp(self.y)]
        steps /= np.hypot(*steps.T)[:, None]
        return path[np.r_[True, np.abs(np.diff(steps, axis=0)).max(axis=1) > _STRAIGHT, True]]


def pieces(paths: Sequence[Floats], **labels: str) -> pd.DataFrame:
    """Paths as a table of ``x``, ``y`` and ``piece``. `labels` become columns, and keep the pieces apart."""
    corners = np.concatenate([np.empty((0, 2)), *paths])
    names = [f"{'/'.join(labels.values())}/{number}" for number in range(len(paths))]
    piece = np.repeat(np.array(names, dtype=object), [len(path) for path in paths])
    return pd.DataFrame({"x": corners[:, 0], "y": corners[:, 1], "piece": piece, **labels})


def class_leads(model: FittedModel, scores: Scores) -> tuple[Integers, Floats]:
    """Each point's class, and how far its scores are from naming another.

    Signed by class, the lead passes smoothly through zero where two regions meet. So a contour falls on
    the true boundary, where one drawn through the predicted classes would follow the grid's steps.
    """
    decision, codes = scores.decision, scores.codes
    assert codes is not None
    if model.task.calibration is not None:
        decision = decision @ model.task.calibration.slopes + model.task.calibration.intercepts
    elif len(model.task.classes) == 2:
        return codes, np.abs(decision[:, 0])
    elif model.spec.one_vs_one:
        return codes, _deciding_vote(model, decision, codes)
    top = np.partition(decision, -2, axis=1)
    return codes, top[:, -1] - top[:, -2]


def _deciding_vote(model: FittedModel, decision: Floats, codes: Integers) -> Floats:
    """The size of the closest pairwise decision that would change the winner if it went the other way."""
    rows, closest = np.arange(len(decision)), np.argsort(np.abs(decision), axis=1)[:, :_CLOSEST_VOTES]
    lead = np.abs(decision[rows, closest[:, -1]])
    for pair in closest.T[-2::-1]:
        flipped = decision.copy()
        flipped[rows, pair] *= -1
        lead = np.where(model.scores_from(flipped).codes != codes, np.abs(flipped[rows, pair]), lead)
    return lead
