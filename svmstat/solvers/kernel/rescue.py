"""Second-order methods for the kernel problems that SMO cannot finish."""

from dataclasses import replace

import numpy as np

from svmstat.arrays import Floats, Matrix
from svmstat.solvers.kernel.columns import KernelColumns
from svmstat.solvers.kernel.duality import LINEAR, Box, exact_scores, judge
from svmstat.solvers.kernel.functions import Kernel, Polynomial
from svmstat.solvers.linear import newton
from svmstat.solvers.problem import Problem, Solution

_MAX_RANK = 2000
_MAX_WORK = 2e10  # rows times rank squared


def rescue(problem: Problem, cost: float, tolerance: float, attempt: Solution, cache_mb: float) -> Solution:
    """The attempt if it converged, or else the best answer that the two methods here can reach."""
    kernel, box = problem.kernel or LINEAR, Box.of(problem, cost)

    def better(best: Solution, beta: Floats | None) -> Solution:
        if beta is None:
            return best
        f = exact_scores(kernel, problem.X, beta)
        other = judge(problem, box, beta, f, tolerance, best.engine, best.iterations)
        return other if other.optimality < best.optimality else best

    if not attempt.converged:
        attempt = better(attempt, _settle_free_rows(problem, box, attempt.beta))
    if kernel.convex and not attempt.converged:
        attempt = better(attempt, _solve_on_factor(problem, cost, tolerance, attempt, cache_mb))
        if not attempt.converged:
            attempt = better(attempt, _settle_free_rows(problem, box, attempt.beta))
    return attempt


def _settle_free_rows(problem: Problem, box: Box, beta: Floats) -> Floats | None:
    """Put the free rows exactly on their margins. This is the optimum if the right rows are at their bounds."""
    kernel, (least, greatest) = problem.kernel or LINEAR, box.intercept_bounds(beta, 0.0)
    free = np.flatnonzero((least == greatest) & (beta != 0))
    if not 0 < len(free) <= _MAX_RANK:
        return None
    rows = problem.X[free]
    K = KernelColumns(kernel, rows).block(rows)
    size = np.abs(K).max() or 1.0
    # The last row and column make the change sum to zero; the ridge lets duplicated rows share it.
    system = np.pad(K / size + 1e-14 * np.eye(len(K)), (0, 1), constant_values=1.0)
    system[-1, -1] = 0
    misses = least[free] - exact_scores(kernel, problem.X, beta, free)
    settled = beta.copy()
    settled[free] += np.linalg.solve(system, np.append(misses - misses.mean(), 0) / size)[:-1]
    inside = (settled >= box.floor) & (settled <= box.ceiling) & (settled * beta >= 0)
    return settled if inside.all() else None


def _solve_on_factor(
    problem: Problem, cost: float, tolerance: float, attempt: Solution, cache_mb: float
) -> Floats | None:
    """Solve a linear problem on a factor of K. SMO crawls when K is nearly singular, and then the factor is small."""
    n = len(problem.y)
    rank = int(min(_MAX_RANK, (_MAX_WORK / n) ** 0.5, cache_mb * 1e6 / 8 / n))
    reach = float(problem.row_costs(cost).max()) / problem.unit  # what an error in K does to the scores
    accuracy = tolerance / (100 * reach * n**0.5)
    factor, error = _pivoted_cholesky(problem.kernel or LINEAR, problem.X, rank, accuracy)
    if factor.shape[1] == rank < n and error * reach > 0.01:
        return None
    linear = replace(problem, X=factor, kernel=None, size_bound=None)
    return newton.resume(linear, cost, attempt, min(tolerance / 10, 1e-7))


def _pivoted_cholesky(kernel: Kernel, X: Matrix, most: int, accuracy: float) -> tuple[Floats, float]:
    """Z with ``Z Z' = K`` to within `accuracy` or rounding, in at most `most` columns, and its error."""
    if isinstance(kernel, Polynomial) and kernel.degree == 1:
        kernel = replace(kernel, offset=0.0)  # the dual weights sum to zero, so a constant has no effect
    columns, residual = KernelColumns(kernel, X), kernel.diagonal(X)
    noise = 4e-15 * residual
    factor = np.empty((min(most, len(residual)), len(residual)))
    rank = 0
    while rank < len(factor):
        pivot = int(np.where(residual > noise, residual, 0).argmax())
        if residual[pivot] <= max(accuracy, noise[pivot]):
            break
        column = columns.block(X[pivot : pivot + 1])[0] - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = column / np.sqrt(residual[pivot])
        residual -= factor[rank] ** 2
        residual[pivot] = 0
        rank += 1
    return factor[:rank].T if rank else np.zeros((len(residual), 1)), float(residual.max())
