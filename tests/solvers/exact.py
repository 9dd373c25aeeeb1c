"""The least value of a linear problem's objective, in 300-digit decimals, sharing nothing with the engines."""

from decimal import Decimal, localcontext

import numpy as np

DIGITS = 300
_HAIR = Decimal("1e-150")
_decimals = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])


def _hinges(problem, cost):
    """Every loss and L1 term is ``cost * max(target - row @ theta, 0)``, or its square."""
    X = problem.X if isinstance(problem.X, np.ndarray) else problem.X.toarray()
    A, y = _decimals(np.column_stack([X, np.ones(len(X))])), _decimals(problem.y)
    costs = _decimals(cost * (np.ones(len(y)) if problem.weights is None else problem.weights))
    if problem.epsilon is None:
        rows, targets = A * y[:, None], y * y
    else:
        rows, targets = np.vstack([A, -A]), np.concatenate([y, -y]) - Decimal(problem.epsilon)
        costs = np.tile(costs, 2)
    squared = np.full(len(rows), problem.loss.squared)
    penalized = np.arange(A.shape[1]) < A.shape[1] - problem.free_intercept
    if not problem.l1:
        return rows, targets, costs, squared, _decimals(penalized)
    signs = _decimals(np.kron([[1], [-1]], np.eye(A.shape[1])[penalized]))
    zeros = _decimals(np.zeros(len(signs)))
    return (
        np.vstack([rows, signs]),
        np.append(targets, zeros),
        np.append(costs, zeros + 1),
        np.append(squared, np.zeros(len(signs), bool)),
        _decimals(np.zeros(A.shape[1])),
    )


def _objective(hinges, theta):
    rows, targets, costs, squared, ridge = hinges
    short = np.maximum(targets - rows @ theta, 0)
    return costs @ np.where(squared, short * short, short) + ridge @ (theta * theta) / 2


def _solve(matrix, vector):
    system = np.column_stack([matrix, vector])
    for pivot in range(len(vector)):
        system[pivot] /= system[pivot, pivot]
        others = np.arange(len(vector)) != pivot
        system[others] -= np.outer(system[others, pivot], system[pivot])
    return system[:, -1]


def _minimize(hinges, theta, width):
    """Newton's method, with each corner rounded over `width` and the line searched from kink to kink."""
    rows, targets, costs, squared, ridge = hinges
    stiffness = np.where(squared, 2 * costs, costs / width)
    top = np.where(squared, Decimal("Infinity"), width)
    for _ in range(300):
        short = targets - rows @ theta
        downhill = (stiffness * np.minimum(np.maximum(short, 0), top)) @ rows - ridge * theta
        curved = (short >= -_HAIR) & (short <= top + _HAIR)
        hessian = (rows[curved].T * stiffness[curved]) @ rows[curved] + np.diag(ridge + Decimal("1e-30"))
        step = _solve(hessian, downhill)
        moves = rows @ step

        def slope(t, short=short, moves=moves, step=step, theta=theta):
            forces = stiffness * np.minimum(np.maximum(short - t * moves, 0), top)
            return ridge @ ((theta + t * step) * step) - forces @ moves

        moving = moves != 0
        kinks = np.append(short[moving], (short - top)[moving]) / np.tile(moves[moving], 2)
        kinks = [Decimal(0), *sorted(kink for kink in kinks if 0 < kink < 10**150), Decimal(10**150)]
        low, high = 0, len(kinks) - 1
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if slope(kinks[middle]) < 0 else (low, middle)
        end = min(kinks[high], kinks[low] + 2) if slope(kinks[low] + 2) >= 0 else kinks[high]
        before, after = slope(kinks[low]), slope(end)
        if before >= 0 or downhill @ step < Decimal("1e-200"):
            return theta
        length = kinks[low] + (end - kinks[low]) * before / (before - after)
        theta = theta + length * step
    raise AssertionError("the reference did not converge")


def excess(problem, cost, theta):
    """How far the objective at `theta` is above the least, and that least value."""
    with localcontext(prec=DIGITS):
        hinges, theta = _hinges(problem, cost), _decimals(theta)
        best = _minimize(hinges, theta, Decimal("1e-14"))
        least = _objective(hinges, best)
        return float(_objective(hinges, theta) - least), float(least)
