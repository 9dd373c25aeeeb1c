"""The sandwich covariance of a smooth linear fit, from each row's influence on the weights.

With z a row as the solver sees it (and a 1 for the bias) and beta its dual weight, the weights solve
 ``P theta = sum(beta * z)``.
A row moves them by ``H^-1 g``: H is the Hessian, and g is the row's own ``beta * z`` plus what it does to
the equation through the learned centres, standard deviations, class weights and tube.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svmstat.arrays import Floats, Integers, as_array, row_products
from svmstat.geometry.linear_form import LinearForm
from svmstat.inference.learned import Learned, learned_by
from svmstat.inference.spread import Spread, residual_df
from svmstat.models.design import Design
from svmstat.models.problem import ScaledProblem, Subproblem, scale_again
from svmstat.preprocessing.back_transform import back_transform, outcome_scale
from svmstat.threads import slices, sum_threads
from svmstat.workflows.fitted import FittedWorkflow

_TILE_CELLS, _LEAST_TILE_ROWS = 1 << 17, 2048
_INFLUENTIAL_ROWS = 2000  # the rest each hold too little of the variance to lower the degrees of freedom
_FULL_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True)
class _Tiles:
    """The solver's rows in dense tiles, with a column of ones."""

    scaled: ScaledProblem
    shift: Floats

    def __getitem__(self, rows: slice | Integers) -> Floats:
        X = self.scaled.X[rows]
        tile = np.ones((X.shape[0], X.shape[1] + 1), order="F")
        np.subtract(as_array(X), self.shift, out=tile[:, :-1])
        return tile

    def total(self, work: Callable[[slice], Floats], width: int) -> Floats:
        """The sum of `work` over all tiles, in an order that does not depend on the number of threads."""
        n = self.scaled.X.shape[0]
        runs = slices(n, max(_TILE_CELLS // width, _LEAST_TILE_ROWS))
        return sum_threads(work, runs, n * width, "Standard errors")


class _Equation:
    """One contrast's estimating equation."""

    def __init__(self, rows: _Tiles, part: Subproblem, theta: Floats, learned: Learned, own: int | None):
        scaled, problem = rows.scaled, part.problem
        spec, width = scaled.spec, len(theta)
        self.rows, self.theta, self.learned = rows, theta, learned
        scores = scaled.X @ theta[:-1] + (theta[-1] - rows.shift @ theta[:-1])
        penalized = spec.penalty.norm is not None
        costs = problem.row_costs(2 * spec.cost if penalized else 1.0)
        self.penalty = np.r_[np.ones(width - 1), not problem.free_intercept] * penalized
        residual, second = spec.loss.derivatives(replace(problem, y=part.sign * problem.y), scores)
        self.beta, self.curvature = costs * residual, costs * second
        self.typical_beta = costs * np.sqrt(np.mean(residual**2))
        self.epsilon = problem.epsilon or 0.0
        self.y = problem.y
        self.reach = np.empty(len(scores))
        self.frame = scaled.design.summary.rescaled(scaled.center, scaled.scale)
        self.y_mean, self.y_variance = self.y.mean(), self.y.var()

        # Sums of beta * z by class, for balanced weights; in regression, its derivative by the tube's width.
        if scaled.design.classes:
            self.totals = np.bincount(scaled.design.y, scaled.design.weights)
            weighted = np.arange(len(scaled.design.classes) if spec.class_weights == "balanced" else 0)
            self.classes = weighted if own is None else weighted[own : own + 1]
            sides = self.beta * (scaled.design.y == self.classes[:, None])
        else:
            sides = -(self.curvature * np.sign(residual))[None]

        def products(run: slice) -> Floats:
            Z = rows[run]
            by_side = sides[:, run] @ Z
            Z *= np.sqrt(self.curvature[run, None])
            return np.vstack([Z.T @ Z, by_side])

        sums = rows.total(products, width)
        self.sums = sums[width:]
        hessian = sums[:width] + np.diag(self.penalty)
        # A baseline gives a column that the others explain the weight 0, and it has no standard error.
        kept = np.flatnonzero(np.r_[(theta[:-1] != 0) | penalized, True])
        size = np.sqrt(np.diag(hessian)[kept])
        size = np.outer(*[np.where(size > 0, size, 1.0)] * 2)
        self.inverse = np.zeros_like(hessian)
        block = np.ix_(kept, kept)
        self.inverse[block] = np.linalg.inv(hessian[block] / size + 1e-15 * np.eye(len(kept))) / size

    def pull(self, run: slice | Integers, Z: Floats) -> Floats:
        """g for these rows. Their `reach`, the squared length of their own part, is noted on the way."""
        design, n = self.rows.scaled.design, len(self.beta)
        length = row_products((self.inverse @ Z.T).T, Z)
        leverage = self.curvature[run] * length
        # HC3: the dual weight that a row would have in a fit made without it. A row that alone fixes a weight has no
        # residual to show that, and is given a typical one.
        beta = self.beta[run] / (1 - np.minimum(leverage, _FULL_LEVERAGE))
        beta = np.where(leverage < _FULL_LEVERAGE, beta, self.typical_beta[run])
        self.reach[run] = beta**2 * length
        pull = Z * beta[:, None]
        w, b = self.theta[:-1] * self.penalty[:-1] / n, self.theta[-1] * self.penalty[-1] / n
        learned, terms = self.learned, np.arange(len(w))
        if self.penalty.any() and (learned.mean[:-1].any() or learned.sd[:-1].any() or learned.medians):
            shifts = learned.center_influence(Z[:, :-1], self.frame.mean, terms)
            pull[:, -1] -= self.penalty[-1] * (shifts @ w)
            by_sd = learned.sd[:-1] * w / np.where(self.frame.sd > 0, self.frame.sd, 1) ** 2
            pull[:, :-1] -= (Z[:, :-1] - self.frame.mean) ** 2 * by_sd + shifts * b
        if not design.classes:
            offset = self.y[run] - self.y_mean
            shift = learned.center_influence(self.y[run, None], self.y_mean, np.array([len(w)]))
            pull[:, -1] += self.penalty[-1] * shift[:, 0] / n
            if self.epsilon and self.learned.sd[-1]:
                pull += np.outer(self.sums[0], self.epsilon * offset**2 / (2 * n * self.y_variance)).T
        elif len(self.classes):
            shares = 1 / self.totals.sum() - (design.y[run, None] == self.classes) / self.totals[self.classes]
            pull += (shares if design.weights is None else shares * design.weights[run, None]) @ self.sums
        return pull


def sandwich(fit: FittedWorkflow, design: Design) -> Spread:
    """The spread of each contrast's weights, bias and (fixed) threshold, in the data's own units."""
    model, form, n = fit.model, fit.linear_form(), len(design.y)
    scaled = scale_again(model, design)
    shift = np.zeros(len(form.names)) if model.spec.penalty.norm else design.summary.mean
    rows, center = _Tiles(scaled, shift), scaled.center + shift
    biases = form.intercepts + form.weights @ center - scaled.task.center
    thetas = np.c_[form.weights * scaled.scale, biases] / scaled.task.scale
    learned = learned_by(fit, scaled)
    equations = [
        _Equation(rows, part, theta, learned, index if len(thetas) > 1 else None)
        for index, (part, theta) in enumerate(zip(scaled.subproblems(), thetas, strict=True))
    ]
    unit = scaled.task.scale * (1.0 if fit.classes else outcome_scale(fit.prepared)[1])

    def pulls(run: slice | Integers) -> Floats:
        Z = rows[run]
        each = [equation.pull(run, Z) for equation in equations]
        return each[0] if len(each) == 1 else np.hstack(each)

    def products(run: slice) -> Floats:
        g = pulls(run)
        return np.vstack([g.T @ g, g.sum(axis=0)])

    def moves(g: Floats) -> Floats:
        parts = zip(np.split(g, len(thetas), axis=1), equations, strict=True)
        moved = unit * np.hstack([own @ equation.inverse for own, equation in parts])
        moved = moved.reshape(-1, len(center) + 1)
        weights = moved[:, :-1] / scaled.scale
        of_baked = LinearForm(form.names, weights, moved[:, -1] - weights @ center)
        original = back_transform(fit.prepared, of_baked).form
        columns = np.c_[original.weights, original.intercepts, np.zeros(len(moved))]
        return columns.reshape(len(g), len(thetas), -1)

    most_df = residual_df(n, thetas.shape[1])
    if n <= min(_INFLUENTIAL_ROWS, 2 * thetas.size):  # the rows themselves are as compact a root as any
        g = pulls(slice(None))
        influence = moves(g - g.mean(axis=0))
        return Spread(influence, influence, most_df)
    sums = rows.total(products, thetas.size)
    mean, leading = sums[-1] / n, np.arange(n)
    if n > _INFLUENTIAL_ROWS:
        reach = np.max([one.reach / (one.reach.sum() or 1) for one in equations], axis=0)
        leading = np.sort(np.argpartition(reach, -_INFLUENTIAL_ROWS)[-_INFLUENTIAL_ROWS:])
    root = _root(sums[:-1] - n * np.outer(mean, mean))
    both = moves(np.vstack([root, pulls(leading) - mean]))
    return Spread(both[: len(root)], both[len(root) :], most_df)


def _root(covariance: Floats) -> Floats:
    """R such that ``R.T @ R`` is the covariance, which may be singular."""
    size = np.sqrt(np.maximum(np.diag(covariance), 0))
    correlation = covariance / np.outer(*[np.where(size > 0, size, 1.0)] * 2)
    np.fill_diagonal(correlation, 1)
    try:
        return np.linalg.cholesky(correlation).T * size
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(correlation)
        return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * size
