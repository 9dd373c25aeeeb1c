"""The sandwich covariance of a smooth linear fit, from each row's influence on the weights.

With z a row as the solver sees it (and a 1 for the bias), the weights solve ``P theta = sum(force * z)``.
A row moves them by ``H^-1 g``: H is the Hessian, and g is the row's own ``force * z`` plus what it does to
the equation through the learned means, standard deviations, class weights and tube.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, is_sparse
from svmstat.geometry.linear_form import LinearForm
from svmstat.inference.result import Spread
from svmstat.models.design import Design
from svmstat.models.posing import Posed, Subproblem, pose
from svmstat.preprocessing.back_transform import back_transform, outcome_scale
from svmstat.threads import slices, spread
from svmstat.workflows.fitted import FittedWorkflow

_TILE_CELLS = 1 << 18
_MOST_LEVERAGE = 0.99  # a row that alone fixes a weight has leverage 1, and a residual of rounding error

FOLLOWED_STEPS = frozenset(
    "normalize center scale range dummy novel unknown naomit zv rm log sqrt poly interact".split()  # noqa: SIM905
)
"""Steps that learn nothing, or only what the sandwich allows for, or only the units of a term."""


class _Learned(NamedTuple):
    """For each term and then the outcome: whether its centre is a training mean, and its scale a training sd."""

    mean: Floats
    sd: Floats


@dataclass(frozen=True)
class _Rows:
    """The solver's rows in dense tiles, with a column of ones."""

    posed: Posed
    shift: Floats

    def __getitem__(self, rows: slice) -> Floats:
        X = self.posed.X[rows]
        tile = np.ones((X.shape[0], X.shape[1] + 1), order="F")
        np.subtract(X.toarray() if is_sparse(X) else X, self.shift, out=tile[:, :-1])
        return tile

    def runs(self, width: int) -> list[slice]:
        return slices(self.posed.X.shape[0], max(_TILE_CELLS // width, 4 * width))

    def total(self, work: object, width: int) -> Floats:
        runs = self.runs(width)
        return sum(spread(work, runs, self.posed.X.shape[0] * width))  # type: ignore[arg-type, return-value]


class _Equation:
    """One contrast's estimating equation."""

    def __init__(self, rows: _Rows, part: Subproblem, theta: Floats, learned: _Learned, own: int | None):
        posed, problem = rows.posed, part.problem
        spec, width = posed.spec, len(theta)
        self.rows, self.theta, self.learned = rows, theta, learned
        scores = posed.X @ theta[:-1] + (theta[-1] - rows.shift @ theta[:-1])
        costs = problem.row_costs(1.0 if spec.is_baseline else 2 * spec.cost)
        self.penalty = np.r_[np.ones(width - 1), not problem.free_intercept] * (not spec.is_baseline)
        if spec.family == "logistic_reg":
            chance = (1 + np.tanh(scores / 2)) / 2
            residual, bend = (part.sign * problem.y > 0) - chance, chance * (1 - chance)
        else:
            residual = part.sign * np.clip(part.sign * scores, *problem.interval) - scores
            bend = (residual != 0) | spec.is_baseline
        self.force, self.curvature = costs * residual, costs * bend
        self.epsilon = problem.epsilon or 0.0
        self.y = problem.y

        # Sums of force * z by class, for balanced weights; in regression, its derivative by the tube's width.
        if posed.design.classes:
            weighted = np.arange(len(posed.design.classes) if spec.class_weights == "balanced" else 0)
            self.classes = weighted if own is None else weighted[own : own + 1]
            sides = self.force * (posed.design.y == self.classes[:, None])
        else:
            sides = -(self.curvature * np.sign(residual))[None]

        def products(run: slice) -> Floats:
            Z = rows[run]
            return np.vstack([Z.T @ (Z * self.curvature[run, None]), sides[:, run] @ Z])

        sums = rows.total(products, width)
        self.sums = sums[width:]
        hessian = sums[:width] + np.diag(self.penalty)
        # A baseline gives a column that the others explain the weight 0, and it has no standard error.
        kept = np.flatnonzero(np.r_[(theta[:-1] != 0) | (not spec.is_baseline), True])
        size = np.sqrt(np.diag(hessian)[kept])
        size = np.outer(*[np.where(size > 0, size, 1.0)] * 2)
        self.inverse = np.zeros_like(hessian)
        block = np.ix_(kept, kept)
        self.inverse[block] = np.linalg.pinv(hessian[block] / size, 1e-13, hermitian=True) / size

    def influence(self, run: slice, Z: Floats) -> Floats:
        """Nearly the change in the weights when each row is left out, with its sign reversed."""
        posed, n = self.rows.posed, len(self.force)
        moved = Z @ self.inverse
        leverage = self.curvature[run] * np.einsum("ij,ij->i", moved, Z)
        moved *= (self.force[run] / (1 - np.minimum(leverage, _MOST_LEVERAGE)))[:, None]
        if posed.spec.is_baseline and posed.class_weights is None:
            return moved
        design, w, b = posed.design, self.theta[:-1], self.theta[-1] * self.penalty[-1]
        pull = np.zeros_like(Z)
        if not posed.spec.is_baseline:
            frame = design.summary.rescaled(posed.center, posed.scale)
            offsets = Z[:, :-1] - frame.mean
            by_mean = offsets * (self.learned.mean[:-1] / n)
            by_sd = (offsets / np.where(frame.sd > 0, frame.sd, 1)) ** 2 * (self.learned.sd[:-1] / n)
            pull[:, :-1] = -by_sd * w - by_mean * b
            pull[:, -1] = -self.penalty[-1] * (by_mean @ w)
        if not design.classes:
            offset = self.y[run] - self.y.mean()
            pull[:, -1] += self.penalty[-1] * self.learned.mean[-1] * offset / n
            widening = self.epsilon * self.learned.sd[-1] * offset**2 / (2 * n * self.y.var())
            pull += np.outer(widening, self.sums[0])
        elif len(self.classes):
            totals = np.bincount(design.y, design.weights)
            shares = 1 / totals.sum() - (design.y[run, None] == self.classes) / totals[self.classes]
            pull += (shares if design.weights is None else shares * design.weights[run, None]) @ self.sums
        return moved + pull @ self.inverse


def sandwich(fit: FittedWorkflow, design: Design) -> Spread:
    model, form = fit.model, fit.linear_form()
    posed = pose(model.spec, design)
    shift = design.summary.mean if model.spec.is_baseline else np.zeros(len(form.names))
    rows, center = _Rows(posed, shift), posed.center + shift
    biases = form.intercepts + form.weights @ center - posed.outcome_center
    thetas = np.c_[form.weights * posed.scale, biases] / posed.outcome_scale
    learned = _learned(fit)
    equations = [
        _Equation(rows, part, theta, learned, index if len(thetas) > 1 else None)
        for index, (part, theta) in enumerate(zip(posed.subproblems(), thetas, strict=True))
    ]

    def products(run: slice) -> Floats:
        Z = rows[run]
        moved = np.hstack([*(equation.influence(run, Z) for equation in equations), Z[:, -1:]])
        return moved.T @ moved

    sums = rows.total(products, thetas.size)
    n, total = len(design.y), sums[-1, :-1]
    root = _root(sums[:-1, :-1] - np.outer(total, total) / n).reshape(-1, thetas.shape[1])
    root *= posed.outcome_scale * (1.0 if fit.classes else outcome_scale(fit.prepared)[1])
    weights = root[:, :-1] / posed.scale
    original = back_transform(fit.prepared, LinearForm(form.names, weights, root[:, -1] - weights @ center))
    root = np.c_[original.form.weights, original.form.intercepts].reshape(thetas.size, len(thetas), -1)
    return Spread(root, np.zeros(len(root)), max(n - thetas.shape[1], 1))


def _root(covariance: Floats) -> Floats:
    size = np.sqrt(np.maximum(np.diag(covariance), 0))
    divisor = np.where(size > 0, size, 1.0)
    values, vectors = np.linalg.eigh(covariance / np.outer(divisor, divisor))
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * size


def _learned(fit: FittedWorkflow) -> _Learned:
    model, spec = fit.model, fit.model.spec
    position = {name: index for index, name in enumerate((*model.terms, fit.outcome))}
    mean, sd = np.zeros((2, len(position)), dtype=bool)
    for step in fit.prepared.steps:
        own, name = [position[column] for column in step.columns if column in position], step.step.name
        if name != "scale":
            mean[own] = name in ("normalize", "center")
        if name != "center":
            sd[own] = name in ("normalize", "scale")
    mean |= np.r_[model.center, model.outcome_center] != 0
    sd[:-1] |= spec.scaled
    if spec.epsilon is None:  # for the outcome, what matters is whether the tube's width follows its sd
        sd[-1] |= spec.scaled or (spec.margin is None and (model.epsilon or 0.1) < 0.1)
    return _Learned(mean.astype(float), sd.astype(float))
