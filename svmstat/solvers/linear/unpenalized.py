"""The ``statsmodels`` engine: logistic and least-squares regression."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from svmstat.arrays import densify
from svmstat.solvers.far_rows import find_far_rows, near_rows
from svmstat.solvers.problem import Options, Problem, Solution

_CERTAIN = 1000  # log odds at which a row's pull is zero in float64, whatever its size


def unsupported(problem: Problem) -> str | None:
    return "it has no penalty" if problem.loss.has_margin else None


def solve(problem: Problem, costs: Sequence[float], options: Options) -> Iterator[Solution]:
    """R's ``glm(binomial)`` for labels of +1 and -1, or R's ``lm``. With no penalty, costs change nothing."""
    far = find_far_rows(problem.X, problem.largest) if problem.loss.gives_probabilities else None
    if far is not None and (near := near_rows(far, problem.y)) is not None:
        solution = _solve(problem.take(near))
        if (problem.y[far.rows] * solution.linear_scores(problem.X[far.rows]) > _CERTAIN).all():
            return repeat(solution.among(near, len(problem.y)), len(costs))
    return repeat(_solve(problem), len(costs))


def _solve(problem: Problem) -> Solution:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import WLS

    X = densify(problem.X, "Keep fewer columns, or use svm_linear(), which works on sparse data.")
    weights = problem.row_costs(1.0)
    center, scale = np.median(X, axis=0), X.std(axis=0)
    A = np.column_stack([np.ones(len(X)), (X - center) / np.where(scale > 0, scale, 1)])
    kept = _independent_columns(A)
    A = A[:, kept]
    with warnings.catch_warnings(action="ignore"):  # separation is judged below
        if problem.loss.gives_probabilities:
            target = (problem.y > 0).astype(float)
            result = GLM(target, A, Binomial(), var_weights=weights).fit(tol=1e-14, rtol=1e-12, maxiter=50)
        else:
            target, result = problem.y, WLS(problem.y, A, weights).fit()
        residual = weights * (target - result.fittedvalues)
    theta = np.zeros(X.shape[1] + 1)
    theta[kept] = result.params
    w = theta[1:] / np.where(scale > 0, scale, 1)
    optimality = float(np.abs(residual @ A).max() / weights.sum() / problem.unit)
    steps, diverged = 1, False
    if problem.loss.gives_probabilities:
        # Where even some rows can be separated, the likelihood has no maximum and their scores never settle.
        steps, (before, last) = result.fit_history["iteration"], result.fit_history["params"][-2:]
        diverged = not np.abs(A @ (last - before)).max() < 0.1
    return Solution(w, theta[0] - w @ center, residual, "statsmodels", optimality, not diverged, steps)


def _independent_columns(A: np.ndarray) -> list[int]:
    """As R does, keep each column unless the earlier ones explain it; the others get weight 0."""
    triangle = np.asarray(np.linalg.qr(A, mode="r"))
    basis = np.empty((len(triangle), 0))
    kept = []
    for index, column in enumerate(triangle.T):
        rest = column - basis @ (column @ basis)
        rest -= basis @ (rest @ basis)
        if np.linalg.norm(rest) > 1e-7 * len(A) ** 0.5:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(index)
    return kept
