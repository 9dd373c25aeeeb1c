"""Rows that hold a value far larger than is usual in its column, such as a fill value of 1e20.

To a linear model such a row is a constraint: the weights stop where it has no loss, and its pull on them is too
small for float64 to tell from rounding. Most such constraints are not active.
"""

from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, densify, is_sparse, row_products
from svmstat.solvers.problem import Problem

FAR = 1e5
"""How many times its column's usual size a value must be, to count as far."""
_SAMPLE_ROWS = 1000
_MAX_PROJECTIONS = 2000
_TOO_MANY = "Correct or drop the values that are far from the rest of their columns."


class FarRows(NamedTuple):
    """Some `rows`, and the `columns` of their far cells.

    `ratios` has each far cell's size over the usual size in its column, and zero for the other cells.
    """

    rows: Integers
    columns: Integers
    values: Floats
    ratios: Floats

    @property
    def directions(self) -> Floats:
        """Each row's far cells, scaled so that the largest is 1 in size."""
        far = np.where(self.ratios > 0, self.values, 0.0)
        return far / np.abs(far).max(axis=1, keepdims=True)

    def farthest(self) -> tuple[int, int]:
        """The row and column of the farthest cell."""
        row, column = np.unravel_index(self.ratios.argmax(), self.ratios.shape)
        return int(self.rows[row]), int(self.columns[column])


def find_far_rows(X: Matrix, largest: float, least_ratio: float = FAR) -> FarRows | None:
    """The rows with a cell past `least_ratio` times its column's median size, or times 1 if that is more."""
    if largest <= least_ratio:
        return None
    step = max(X.shape[0] // _SAMPLE_ROWS, 1)
    usual = np.ones(X.shape[1])
    if is_sparse(X):
        sample = X[::step]
        filled = np.flatnonzero(2 * np.bincount(sample.indices, minlength=X.shape[1]) >= sample.shape[0])
        usual[filled] = np.maximum(np.median(np.abs(sample[:, filled].toarray()), axis=0), 1)
        stored = np.flatnonzero(np.abs(X.data) > least_ratio * usual[X.indices])
        rows, columns = np.searchsorted(X.indptr, stored, side="right") - 1, X.indices[stored].astype(np.intp)
    else:
        usual = np.maximum(np.median(np.abs(X[::step]), axis=0), 1)
        rows, columns = np.nonzero((least_ratio * usual < X) | (-least_ratio * usual > X))
    if not len(rows):
        return None
    rows, columns = np.unique(rows), np.unique(columns)
    values = densify(X[rows][:, columns], _TOO_MANY)
    ratios = np.abs(values) / usual[columns]
    return FarRows(rows, columns, values, np.where(ratios > least_ratio, ratios, 0.0))


def near_rows(far: FarRows, y: Floats) -> Integers | None:
    """The other rows, unless they lack a class or an outcome's spread, and so pose no problem of their own."""
    near = np.delete(np.arange(len(y)), far.rows)
    return near if len(near) and np.ptp(y[near]) > 0 else None


def step_clear(
    problem: Problem, far: FarRows, theta: Floats, constrained: np.ndarray, pulls: Floats | None = None
) -> tuple[Floats, np.ndarray]:
    """Move the weights of the far columns until the far rows marked in `constrained` have no loss.

    One that `pulls`, and has one far cell, is first put exactly at the edge of its interval.
    Also returns which far rows have a column in which that fails, because rows there want opposite things.
    """
    theta, (low, high) = theta.copy(), (bound[far.rows] for bound in problem.interval)
    w, directions, rest = theta[far.columns], far.directions, theta[:-1].copy()
    rest[far.columns] = 0
    base, reach = problem.X[far.rows] @ rest + theta[-1], row_products(directions, far.values)
    sizes, is_far = np.abs(far.values), far.ratios > 0
    one_cell = is_far.sum(axis=1) == 1
    if pulls is not None and len(pulling := np.flatnonzero(constrained & one_cell & (pulls != 0))):
        columns, first = np.unique(is_far[pulling].argmax(axis=1), return_index=True)
        w[columns], rows = 0, pulling[first]
        edges = np.where(pulls[rows] > 0, low[rows], high[rows])
        w[columns] = (edges - base[rows] - far.values[rows] @ w) / far.values[rows, columns]
    for _ in range(_MAX_PROJECTIONS):
        scores = base + far.values @ w
        rounding = 1e-15 * (1 + np.abs(base) + sizes @ np.abs(w))
        # A little past the edge, so that no order of summing falls short of it; but a tube has another side.
        inset = rounding if problem.epsilon is None else np.minimum(rounding, problem.epsilon / 2)
        missing = np.clip(scores, low + 2 * inset, high - 2 * inset) - scores
        missing[np.abs(missing) <= rounding] = 0
        if problem.epsilon is None:  # overshooting ends the zigzag between constraints that meet at an angle
            missing[~one_cell] *= 1.5
        moves = missing * constrained / reach
        if not moves.any():
            break
        worst = np.abs(moves).argmax()
        w += moves[worst] * directions[worst]
    theta[far.columns] = w
    return theta, is_far @ is_far[moves != 0].any(axis=0)
