"""A squared loss with the L1 penalty: Newton's method on the weights that are not zero.

While the weights keep their signs the penalty is linear, so the objective is piecewise quadratic. A step ends
where a weight reaches zero, and a weight leaves zero when the loss pulls on it harder than the penalty can.
"""

from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Matrix, is_sparse
from svmstat.solvers.linear.descent import OnStep, Point, line_search
from svmstat.solvers.linear.piecewise import Piecewise, dot
from svmstat.solvers.linear.rows import SMALL_SPARSE_CELLS, Rows, rows_of
from svmstat.solvers.linear.tiles import Tiles

_FIRST_COLUMNS = 100
_MAX_STEPS = 2000
_SLIGHT_GAIN = 1e-12
_USUAL_ERROR, _WORST_ERROR = 1e-15, 1e-14  # of a sum, as a share of its terms
_PENALTY_STEP, _MAX_STAGES = 5, 40
_LEAST_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 1e-18, 1e-6, 1e-3


class _Columns(NamedTuple):
    """For each column, the intercept's last: its penalty, and its length in the rows that have a loss."""

    penalty: Floats
    lengths: Floats

    def excess(self, theta: Floats, pull: Floats, error: float = _USUAL_ERROR) -> Floats:
        """How far, beyond rounding, the loss's pull on each weight is from one that the penalty can balance."""
        rounding = error * self.lengths * (self.lengths[-1] + dot(self.lengths, np.abs(theta)))
        at_zero = np.clip(pull, -self.penalty, self.penalty)
        balanced = np.where(theta == 0, at_zero, np.sign(theta) * self.penalty)
        return np.abs(pull - balanced) - rounding


def minimize_l1(
    X: Matrix, loss: Piecewise, penalty: Floats, theta: Floats, aim: float, on_step: OnStep
) -> Point:
    """Minimize ``loss(A theta) + penalty @ abs(theta)``. `remaining` is the largest excess pull on a weight."""
    (n, p), tiles = X.shape, Tiles(X)
    # Wide data are nearly separable, and then it takes far fewer steps to lower the penalty in stages.
    factors = [1.0]
    if n < 5 * p and not theta.any():
        strongest = max(np.abs(tiles.sweep(loss, theta).negative_gradient).max(), 1)
        stages = min(int(np.log(strongest) / np.log(_PENALTY_STEP)) + 1, _MAX_STAGES)
        factors = np.geomspace(strongest, 1, stages + 1)[1:].tolist()
    steps = 0
    for factor in factors:
        goal = aim if factor == 1 else factor / 10
        point = _on_working_sets(X, tiles, loss, factor * penalty, theta, goal, on_step)
        theta, steps = point.theta, steps + point.steps
    return point._replace(steps=steps)


def _on_working_sets(
    X: Matrix, tiles: Tiles, loss: Piecewise, penalty: Floats, theta: Floats, aim: float, on_step: OnStep
) -> Point:
    """Solve for the weights in use and as many of the most urgent others, until no other column is needed."""
    (n, p), steps, stuck, next_step = X.shape, 0, False, None
    point = Point(theta, np.zeros(n))
    while True:
        _, pull, beta, _ = tiles.sweep(loss, theta)
        lengths = np.sqrt(tiles.gram_diagonal(loss.second_derivative(beta)))
        columns = _Columns(penalty, np.where(lengths > 0, lengths, 1.0))
        excess = columns.excess(theta, pull)
        violation = max(float(excess.max()), 0.0)
        if steps and (violation <= aim or stuck or steps >= _MAX_STEPS):
            violation = max(float(columns.excess(theta, pull, _WORST_ERROR).max()), 0.0)
            return Point(theta, point.beta, violation, steps, next_step)
        urgency = np.where(theta == 0, (excess - aim) / columns.lengths, np.inf)[:-1]
        ranked, size = np.argsort(-urgency), max(2 * np.count_nonzero(theta), _FIRST_COLUMNS)
        kept, left_out = np.append(np.sort(ranked[:size]), p), urgency[ranked[size:]].max(initial=0.0)
        part = X[:, kept[:-1]] if size < p else X
        if is_sparse(part) and n * size <= SMALL_SPARSE_CELLS:
            part = part.toarray()
        own = _Columns(columns.penalty[kept], columns.lengths[kept])
        goal = aim + 0.01 * left_out * own.lengths  # no finer than the columns left out make worthwhile
        rows = rows_of(part, loss.weights)
        point = _descend(rows, loss, own, theta[kept], goal, _MAX_STEPS - steps, on_step)
        theta, next_step = np.zeros((2, p + 1))
        theta[kept], next_step[kept] = point.theta, point.next_step
        steps, stuck = steps + point.steps + 1, not point.steps or (point.remaining > aim and not left_out)


def _descend(
    rows: Rows,
    loss: Piecewise,
    columns: _Columns,
    theta: Floats,
    goal: Floats,
    most_steps: int,
    on_step: OnStep,
) -> Point:
    penalty, lengths = columns
    admitted, damping, blocked, stalls, steps = 8, _FIRST_DAMPING, False, 0, 0
    lowest = least_violation = np.inf
    while True:
        total_loss, pull, beta, curved = rows.sweep(loss, theta)
        excess, objective = columns.excess(theta, pull), total_loss + dot(penalty, np.abs(theta))
        on_step(violation := max(float(excess.max()), 0.0))
        gained = blocked or objective < lowest * (1 - 1e-15) or violation < least_violation / 2
        stalls = 0 if gained else stalls + 1
        lowest, least_violation = min(lowest, objective), min(least_violation, violation)
        finished = (excess <= goal).all() or stalls >= 5 or steps >= most_steps
        free = (theta != 0) | (penalty == 0)
        waiting = np.flatnonzero(~free & (excess > goal) & (not blocked and not finished))
        entering = waiting[np.argsort(-excess[waiting] / lengths[waiting])[:admitted]]
        free[entering] = True
        slopes = np.sign(np.where(theta == 0, pull, theta)) * penalty
        ridge = (_LEAST_DAMPING if finished or stalls else damping) * lengths**2
        while True:
            target = (pull - slopes) * free
            step = rows.solve(curved, loss.curvature, np.where(free, ridge, np.inf), target, 0.1)
            if not (backwards := (theta == 0) & (step * slopes < 0)).any():
                break
            free &= ~backwards
        gain = dot(target, step)
        # Rounding can hide the pull on a long column, but not what a step would gain.
        if finished and (
            gain <= _SLIGHT_GAIN * objective or goal.max() > goal.min() or stalls >= 5 or steps >= most_steps
        ):
            return Point(theta, beta, violation, steps, step)
        if len(entering):
            admitted = max(2 * int(free[entering].sum()), 1)
        theta, blocked = _advance(rows, loss, slopes, theta, step, total_loss, gain)
        # With more weights than curved rows a plain step is nearly endless, and the first zero cuts it short.
        damping = min(4 * damping, _MOST_DAMPING) if blocked else max(damping / 4, _LEAST_DAMPING)
        steps += 1


def _advance(
    rows: Rows, loss: Piecewise, slopes: Floats, theta: Floats, step: Floats, total_loss: float, gain: float
) -> tuple[Floats, bool]:
    """The next weights, and whether one of them stopped at zero. `slopes` are the penalty's."""
    if not gain > 0:
        return theta, False
    length = line_search([loss], [rows.times(theta)], [rows.times(step)], total_loss, gain, dot(slopes, step))
    zero_at = np.divide(-theta, step, out=np.full(len(step), np.inf), where=step * slopes < 0)
    if length < zero_at.min():
        return theta + length * step, False

    def reached(length: float) -> tuple[float, Floats]:
        moved = np.where(zero_at <= length, 0.0, theta + length * step)
        residual = loss.residual(rows.times(moved))
        return loss.value(residual, loss.dual_weights(residual)) + dot(slopes, moved), moved

    # Stopping at the first zero is sure to gain. Going on, with weights held at zero, often gains more.
    stops = np.sort(zero_at[zero_at <= length])
    least, first = reached(stops[0])
    for trial in [length, *(stops[len(stops) >> halvings] for halvings in range(1, len(stops).bit_length()))]:
        value, moved = reached(trial)
        if value < least:
            return moved, True
    return first, True
