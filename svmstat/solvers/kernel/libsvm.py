"""The ``libsvm`` engine, through scikit-learn: small kernel problems, and kernels that are not convex."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmstat.arrays import is_sparse
from svmstat.progress import progress
from svmstat.solvers.kernel.duality import DEFAULT_TOLERANCE, LINEAR, Box, exact_scores, judge
from svmstat.solvers.kernel.rescue import rescue
from svmstat.solvers.problem import Options, Problem, Solution
from svmstat.threads import interruptible

_AIM = 1e-7  # about the rounding error of libsvm's float32 kernel cache
_CAP_MARK = 777  # ends every iteration cap, so that the warning filter hides no one else's warnings


def unsupported(problem: Problem) -> str | None:
    if problem.squared or problem.l1 or not problem.free_intercept:
        return 'it solves only loss="hinge" or "epsilon_insensitive" with intercept="free"'
    return None


def solve(problem: Problem, costs: Sequence[float], options: Options) -> Iterator[Solution]:
    tolerance = options.tolerance or DEFAULT_TOLERANCE
    posed = replace(problem, kernel=problem.kernel or LINEAR)
    for cost in costs:
        solution = rescue(posed, cost, tolerance, _run(posed, cost, tolerance, options), options.cache_mb)
        yield solution if problem.kernel else replace(solution, w=solution.beta @ problem.X)


def _run(problem: Problem, cost: float, tolerance: float, options: Options) -> Solution:
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC, SVR

    kernel, X, n = problem.kernel or LINEAR, problem.X, len(problem.y)
    settings = {
        "kernel": kernel.kind,
        "gamma": kernel.scale,
        "coef0": kernel.offset,
        "degree": kernel.degree,
        "C": cost,
        "tol": (0.9 * options.tolerance if options.tolerance else _AIM) * problem.unit,
        "cache_size": options.cache_mb,
        "max_iter": (n // 10 + 50) * 1000 + _CAP_MARK,
    }
    origin = kernel.origin(X)
    if is_sparse(X):  # libsvm takes 32-bit sorted indices only
        shifted = type(X)(
            (X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape
        ).sorted_indices()
    else:
        shifted = np.subtract(X, 0.0 if origin is None else origin, order="C")
    # libsvm meets the lower label first, and for a sigmoid kernel that order decides the answer.
    sign = -1.0 if problem.epsilon is None else 1.0
    model: Any = SVC(**settings) if problem.epsilon is None else SVR(epsilon=problem.epsilon, **settings)

    def fit() -> None:
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(shifted, sign * problem.y, sample_weight=problem.weights)

    def abandon() -> None:
        """libsvm cannot be told to stop, but it reads dense rows in place and finds nothing to do with NaN."""
        if not is_sparse(shifted):
            shifted.fill(np.nan)

    # svmstat judges convergence itself. catch_warnings is not safe in threads, so the filter stays.
    warnings.filterwarnings(
        "ignore", rf"Solver terminated early \(max_iter=\d+{_CAP_MARK}\)", ConvergenceWarning
    )
    with progress("Fitting with libsvm", unit="ticks") as bar:
        interruptible(fit, bar.advance, abandon)
    beta = np.zeros(n)
    dual = model.dual_coef_
    beta[model.support_] = sign * (dual.toarray() if is_sparse(dual) else dual).ravel()
    f = exact_scores(kernel, X, beta)
    return judge(problem, Box.of(problem, cost), beta, f, tolerance, "libsvm", int(np.sum(model.n_iter_)))
