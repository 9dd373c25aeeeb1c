"""Which centres and scales a workflow learned from its rows, and how one row moves a median."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, column_reader, is_sparse
from svmstat.models.problem import ScaledProblem
from svmstat.workflows.fitted import FittedWorkflow


class Median(NamedTuple):
    """A column's median, in the solver's units. A row moves it by its side alone, however far off it lies."""

    cut: float
    share: float
    """`cut` and `share`: the value that splits the rows most evenly, and the share of them above it."""
    slope: float
    """The rise of the quantile function there, which is one over the density."""

    @classmethod
    def of(cls, values: Floats) -> Median:
        """The slope is McKean and Schrader's: from the order statistics that bound the median's own interval.

        So it is zero where ties hold the median still.
        """
        n = len(values)
        low = max(round(n / 2 - np.sqrt(n)), 0)
        near = np.partition(values, [low, n - 1 - low])[low : n - low]
        middle = float(np.median(near))
        cut = min((middle, np.nextafter(middle, -np.inf)), key=lambda at: abs(np.mean(values > at) - 0.5))
        return cls(cut, float(np.mean(values > cut)), float(np.ptp(near)) * n / max(len(near) - 1, 1))

    def influence(self, values: Floats) -> Floats:
        return self.slope * ((values > self.cut) - self.share)


class Learned(NamedTuple):
    """For each term and then the outcome: whether its centre is a training mean, and its scale a training sd.

    `medians` are for the positions whose centre is a training median.
    """

    mean: Floats
    sd: Floats
    medians: dict[int, Median]

    def center_influence(self, values: Floats, means: Floats, positions: Integers) -> Floats:
        """How far each row moves the centres of these columns, times the number of rows."""
        influence = (values - means) * self.mean[positions]
        for column, position in enumerate(positions.tolist()):
            if position in self.medians:
                influence[:, column] = self.medians[position].influence(values[:, column])
        return influence


def learned_by(fit: FittedWorkflow, scaled: ScaledProblem) -> Learned:
    model, spec, design = fit.model, fit.model.spec, scaled.design
    position = {name: index for index, name in enumerate((*model.terms, fit.outcome))}
    mean, sd = np.zeros((2, len(position)), dtype=bool)
    for step in fit.prepared.steps:
        own, takes_out = [position[name] for name in step.columns if name in position], step.step.standardizes
        if takes_out is None:
            mean[own] = sd[own] = False
        else:
            mean[own] |= "mean" in takes_out
            sd[own] |= "sd" in takes_out
    centred = np.r_[model.center, model.task.center] != 0
    medians = _medians(scaled, np.flatnonzero(centred))
    mean |= centred
    mean[list(medians)] = False
    sd[:-1] |= spec.scaled
    # For the outcome, all that matters is whether the tube's width follows its sd.
    narrowed = spec.margin is None and not fit.classes and design.y.std(ddof=1) < 1
    sd[-1] = spec.epsilon is None and (sd[-1] or spec.scaled or narrowed)
    return Learned(mean.astype(float), sd.astype(float), medians)


def _medians(scaled: ScaledProblem, centred: Integers) -> dict[int, Median]:
    """Of the columns that the solver's centring moved, those that lost a median. Older saved fits hold means."""
    X, column, found = scaled.X, column_reader(scaled.X), {}
    for position in centred.tolist():
        is_outcome = position == X.shape[1]
        if scaled.spec.scaled and (is_outcome or not is_sparse(X)):  # standardized, so by the mean
            continue
        values = scaled.design.y - scaled.task.center if is_outcome else column(position)
        if 2 * max(np.count_nonzero(values > 0), np.count_nonzero(values < 0)) <= len(values):
            found[position] = Median.of(values)
    return found
