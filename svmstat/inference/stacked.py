"""Refit a batch of resamples at once, where the recipe only shifts and scales."""

from dataclasses import replace
from typing import cast

import numpy as np

from svmstat.arrays import Floats, Integers, rescale_columns
from svmstat.errors import collect_warnings
from svmstat.inference.refits import Refitter
from svmstat.models.centring import center_and_scale
from svmstat.models.problem import scale_problem
from svmstat.preprocessing.back_transform import back_transform
from svmstat.preprocessing.steps.base import Step
from svmstat.preprocessing.steps.scaling import Scaling
from svmstat.preprocessing.transforms.rescale import Rescale
from svmstat.solvers.linear.stacked import solve_stacked
from svmstat.tables.blocks import Numeric
from svmstat.tables.summary import Summary, summarize
from svmstat.tables.table import Table
from svmstat.workflows.fitted import FittedWorkflow

_MOST_PRODUCTS = 2_000_000  # rows times terms squared
_MOST_CELLS = 100_000


def can_stack(fit: FittedWorkflow) -> bool:
    model, spec = fit.model, fit.model.spec
    terms, n = set(model.terms), model.n_rows
    small = n * len(terms) <= _MOST_CELLS and n * len(terms) ** 2 <= _MOST_PRODUCTS
    smooth = bool(fit.classes) and spec.squared and spec.penalty.smooth
    no_threshold = model.task.calibration is None or len(fit.classes) > 2
    steps = fit.prepared.steps
    only_scales = all(isinstance(one.step, Scaling) and terms >= set(one.columns) for one in steps)
    return small and smooth and no_threshold and only_scales and n == fit.prepared.n_rows


class Stack:
    """The fit's problems, on its raw columns."""

    def __init__(self, refitter: Refitter) -> None:
        self.fit = fit = refitter.fit
        self.design = refitter.training.design()
        self.form = back_transform(fit.prepared, fit.linear_form()).form
        self.X = np.asfortranarray(refitter.training.table.dense(self.form.names))
        self.parts = list(scale_problem(fit.model.spec, self.design).subproblems())

    def weights(self, rows: Integers) -> Floats:
        """(resamples, contrasts, terms + 1), in the data's own units. NaN marks one that did not converge."""
        (size, n), model = rows.shape, self.fit.model
        cells = rows + n * np.arange(size)[:, None]
        counts = np.bincount(cells.ravel(), minlength=size * n).reshape(size, n)
        center, scale = self._frames(rows)
        result = np.empty((size, len(self.parts), len(self.form.names) + 1))
        for index, part in enumerate(self.parts):
            w, b = self.form.weights[index], self.form.intercepts[index]
            start = part.sign * np.c_[w * scale, b + center @ w]
            problem, repeats = replace(part.problem, X=self.X), self._rebalanced(counts, index)
            theta = part.sign * solve_stacked(problem, repeats, center, scale, model.spec.cost, start)
            weights = theta[:, :-1] / scale
            result[:, index] = np.c_[weights, theta[:, -1] - (weights * center).sum(axis=1)]
        return result

    def _frames(self, rows: Integers) -> tuple[Floats, Floats]:
        """Each resample's centre and scale. Steps learn them for all the resamples' columns side by side."""
        (size, n), p = rows.shape, self.X.shape[1]
        values = self.X.T.take(rows, axis=1).reshape(p * size, n).T
        summary = summarize(values)
        center, scale = np.zeros(p * size), np.ones(p * size)
        for step in self.fit.prepared.steps:
            own = np.flatnonzero(np.repeat([name in step.columns for name in self.form.names], size))
            if len(own):
                learned = _learn(step.step, summary.rescaled(center, scale).at(own))
                center[own] += scale[own] * learned.center
                scale[own] *= learned.scale
        seen = rescale_columns(values, center, scale)
        shift, stretch = center_and_scale(self.fit.model.spec, seen, summary.rescaled(center, scale))
        return (center + scale * shift).reshape(p, size).T, (scale * stretch).reshape(p, size).T

    def _rebalanced(self, counts: Integers, contrast: int) -> Floats:
        """The counts, times each resample's own "balanced" class weights over those of the whole sample."""
        model, y = self.fit.model, self.design.y
        if model.spec.class_weights != "balanced":
            return counts.astype(float)
        classes = np.arange(len(model.task.classes))
        weighted = counts if self.design.weights is None else counts * self.design.weights
        totals = weighted @ (y[:, None] == classes).astype(float)
        change = totals.mean(axis=1, keepdims=True) / totals / model.task.class_weights
        change = np.where((classes == contrast) | (len(classes) == 2), change, 1.0)
        return change[:, y] * counts


def _learn(step: Step, summary: Summary) -> Rescale:
    names = tuple(map(str, range(len(summary.mean))))
    block = Numeric(names, np.empty((0, len(names))), known_summary=summary)
    with collect_warnings():
        return cast(Rescale, step.learn(Table.of([block], 0, {}), names).transform)
