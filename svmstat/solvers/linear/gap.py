"""The duality gap of a linear answer: a bound, from the rows alone, on how far its objective is from the least.

Newton's method judges itself by its own Hessian, which one wild value can blind. This check uses none.
"""

import numpy as np

from svmstat.arrays import Floats, Matrix, absolute, as_array, is_sparse, take_rows
from svmstat.solvers.far_rows import FarRows
from svmstat.solvers.linear.piecewise import Piecewise, dot
from svmstat.solvers.linear.tiles import Tiles
from svmstat.solvers.problem import Problem
from svmstat.threads import slices

_ROUNDING, _FAR_ROUNDING = 1e-12, 1e-7
"""The share of a sum's terms by which it may be off, in ordinary cells and in far ones."""
_COUNTED_LOSS, _SLIGHT = 100, 1e-10
_TILE_CELLS = 1 << 18


def relative_gap(
    problem: Problem, cost: float, theta: Floats, beta: Floats, slack: float, far: FarRows | None = None
) -> float:
    """The objective at `theta` less the dual objective at `beta`, as a share of the first.

    The hinge has corners, so its scores may miss them by `slack` units.
    """
    (low, high), costs = problem.interval, problem.row_costs(cost)
    most = np.inf if problem.loss.squared else costs
    beta = np.clip(beta, np.where(np.isfinite(high), -most, 0), np.where(np.isfinite(low), most, 0))
    scores = Tiles(problem.X).times(theta)
    distance = np.abs(Piecewise(low, high, 1.0).residual(scores))
    if far is not None:  # a sum of vast terms may be inside its interval only by the luck of rounding
        own, doubt = scores[far.rows], 2e-16 * np.abs(far.values) @ np.abs(theta[far.columns])
        distance[far.rows] = np.maximum(np.maximum(low[far.rows] - own, own - high[far.rows]) + doubt, 0)
    # How far each score is from the edge that its dual weight pulls it towards; negative once past it.
    short = np.where(beta > 0, low - scores, np.where(beta < 0, scores - high, 0.0))

    # A row at its cost pulls alike from any distance, so a wild outcome must not swell the objective.
    losses = distance**2 if problem.loss.squared else np.minimum(distance, _COUNTED_LOSS * problem.unit)
    penalized = np.append(np.ones(len(theta) - 1), not problem.free_intercept)
    sizes = np.abs(theta) * penalized
    objective = dot(costs, losses) + (sizes.sum() if problem.l1 else dot(sizes, sizes) / 2)
    if problem.l1:
        slight = sizes <= _SLIGHT * objective  # such a weight costs at most twice its size, whatever its pull
        residual = _imbalance(problem, theta * ~slight, beta, penalized, far)
        excess = (residual * penalized).max()
        gap = dot(sizes, np.where(slight, 2, residual + excess))
        beta = beta / (1 + excess)  # which makes them feasible
    else:
        residual = _imbalance(problem, theta, beta, penalized, far)
        gap = dot(residual * penalized, residual) / 2
    if problem.free_intercept:
        gap += residual[-1] * problem.unit

    if problem.loss.squared:
        gap += (costs * losses - np.abs(beta) * short + beta**2 / (4 * costs)).sum()
    else:
        distance = np.maximum(distance - slack * problem.unit, 0)
        short = np.sign(short) * np.maximum(np.abs(short) - slack * problem.unit, 0)
        gap += (costs * distance - np.abs(beta) * short).sum()
    return float(np.nan_to_num(max(gap, 0.0) / objective, nan=1.0, posinf=1.0)) if objective else 0.0


def _imbalance(
    problem: Problem, theta: Floats, beta: Floats, penalized: np.ndarray, far: FarRows | None
) -> Floats:
    """How far, beyond rounding, the rows' pull on each weight is from one that the penalty balances."""

    def unbalanced(pull: Floats) -> Floats:
        if not problem.l1:
            return pull - theta * penalized
        return pull - np.where(theta == 0, np.clip(pull, -1, 1), np.sign(theta)) * penalized

    if far is None:
        pull, sizes = _pull(problem.X, beta)
        return np.maximum(np.abs(unbalanced(pull)) - _ROUNDING * sizes, 0)
    # The far cells are summed apart, so that they do not swallow the digits of the others.
    others, own = beta.copy(), beta[far.rows]
    others[far.rows] = 0
    (pull, sizes), (rest, far_sizes) = _pull(problem.X, others), _pull(problem.X, beta - others)
    rest[far.columns] = own @ np.where(far.ratios > 0, 0.0, far.values)
    pull += rest
    far_pull, far_rounding = np.zeros((2, len(pull)))
    far_pull[far.columns] = own @ np.where(far.ratios > 0, far.values, 0.0)
    far_rounding[far.columns] = _FAR_ROUNDING * far_sizes[far.columns]
    residual = np.abs(unbalanced(pull + far_pull)) - far_rounding
    # Their rounding excuses an imbalance only along their own directions, so the best pull along those is sought.
    pulling = far.directions[own != 0]
    along = np.linalg.pinv(pulling, rtol=1e-9) @ pulling
    far_pull *= far_rounding <= _ROUNDING * sizes / _FAR_ROUNDING
    for _ in range(100 if problem.l1 else 2):
        far_pull[far.columns] -= unbalanced(pull + far_pull)[far.columns] @ along
    residual = np.maximum(residual, np.abs(unbalanced(pull + far_pull)))
    return np.maximum(residual - _ROUNDING * sizes, 0)


def _pull(X: Matrix, beta: Floats) -> tuple[Floats, Floats]:
    """``A' beta``, and the same sums over the sizes of their terms."""
    rows, sums = np.flatnonzero(beta), np.zeros((2, X.shape[1]))
    for run in slices(len(rows), len(rows) if is_sparse(X) else _TILE_CELLS // X.shape[1]):
        tile, own = take_rows(X, rows[run]), beta[rows[run]]
        sums += as_array(own @ tile), as_array(np.abs(own) @ absolute(tile))
    return np.append(sums[0], beta.sum()), np.append(sums[1], np.abs(beta).sum())
