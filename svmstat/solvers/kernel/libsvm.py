"""The ``libsvm`` engine, through scikit-learn: small kernel problems, and kernels that are not convex."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sklearn
from sklearn.svm import SVC, SVR

from svmstat.arrays import Matrix, as_array, is_sparse
from svmstat.progress import progress
from svmstat.solvers.kernel import duality
from svmstat.solvers.kernel.duality import DEFAULT_TOLERANCE, LINEAR, Box, exact_scores, judge
from svmstat.solvers.kernel.rescue import rescue
from svmstat.solvers.problem import Options, Problem, Solution
from svmstat.threads import interruptible

_AIM = 1e-7  # about the rounding error of libsvm's float32 kernel cache
_LEAST_STEPS, _STEPS_FOR_TEN_ROWS = 50_777, 1000  # after which `rescue` takes over


class _Quiet:
    """svmstat judges convergence itself, and a filter on scikit-learn's warning would hold for every thread."""

    def _warn_from_fit_status(self) -> None:
        pass


class _QuietSVC(_Quiet, SVC):
    pass


class _QuietSVR(_Quiet, SVR):
    pass


unsupported = duality.unsupported


def solve(problem: Problem, costs: Sequence[float], options: Options) -> Iterator[Solution]:
    tolerance = options.tolerance or DEFAULT_TOLERANCE
    with_kernel = replace(problem, kernel=problem.kernel or LINEAR)
    for cost in costs:
        attempt = _run(with_kernel, cost, tolerance, options)
        solution = rescue(with_kernel, cost, tolerance, attempt, options.cache_mb)
        yield duality.with_weights(problem, solution)


def _run(problem: Problem, cost: float, tolerance: float, options: Options) -> Solution:
    kernel, X, n = problem.kernel or LINEAR, problem.X, len(problem.y)
    settings = {
        "kernel": kernel.libsvm_kernel,
        "gamma": kernel.scale,
        "coef0": kernel.offset,
        "degree": kernel.degree,
        "C": cost,
        "tol": (0.9 * options.tolerance if options.tolerance else _AIM) * problem.unit,
        "cache_size": options.cache_mb,
        "max_iter": _LEAST_STEPS + _STEPS_FOR_TEN_ROWS * (n // 10),
    }
    origin = kernel.origin(X)
    shifted: Matrix
    if is_sparse(X):  # libsvm takes 32-bit sorted indices only
        parts = (X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32))
        shifted = type(X)(parts, X.shape).sorted_indices()
    else:
        shifted = np.subtract(X, 0.0 if origin is None else origin, order="C")
    # libsvm meets the lower label first, and for a sigmoid kernel that order decides the answer.
    sign = -1.0 if problem.epsilon is None else 1.0
    classifies = problem.epsilon is None
    model = _QuietSVC(**settings) if classifies else _QuietSVR(epsilon=problem.epsilon, **settings)

    def fit() -> None:
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(shifted, sign * problem.y, sample_weight=problem.weights)

    def abandon() -> None:
        """libsvm cannot be told to stop, but it reads dense rows in place and finds nothing to do with NaN."""
        if not is_sparse(shifted):
            shifted.fill(np.nan)

    with progress("Fitting with libsvm", unit="ticks") as bar:
        interruptible(fit, bar.advance, abandon)
    beta = np.zeros(n)
    beta[model.support_] = sign * as_array(model.dual_coef_).ravel()
    f = exact_scores(kernel, X, beta)
    return judge(problem, Box.of(problem, cost), beta, f, tolerance, "libsvm", int(np.sum(model.n_iter_)))
