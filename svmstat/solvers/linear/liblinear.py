"""The ``liblinear`` engine: LIBLINEAR solves, and Newton's method checks its answer and finishes it.

LIBLINEAR's stopping rules are relative to the first gradient and its dual solvers give up after 300
passes, so its answer alone can be far from the optimum with no sign of it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, take_rows
from svmstat.solvers.far_rows import find_far_rows
from svmstat.solvers.linear import newton
from svmstat.solvers.linear.liblinear_api import Data, train
from svmstat.solvers.problem import Options, Problem, Solution

_TOLERANCES, _DUAL_TOLERANCE = {2: 1e-9, 11: 1e-9, 5: 1e-5}, 1e-2
_CRAMMER_SINGER_WORK = 5_000_000_000  # values visited; its own cap of 100,000 passes could take hours
_SAFE_MAGNITUDE = 1e30  # beyond this LIBLINEAR's conjugate gradients overflow


def unsupported(problem: Problem) -> str | None:
    if problem.kernel is not None:
        return "it fits linear models only"
    if problem.free_intercept and not problem.loss.squared:
        return "it has no free intercept for this loss"
    return "it has no row weights" if _class_weights(problem) is None else None


def solver_type(problem: Problem, dual: bool = False) -> int:
    """LIBLINEAR's number for the problem."""
    mode = "classification" if problem.epsilon is None else "regression"
    return problem.loss.liblinear_type(mode, l1=problem.l1, dual=dual and not problem.free_intercept)


def solve(problem: Problem, costs: Sequence[float], options: Options) -> Iterator[Solution]:
    if max(problem.largest, np.abs(problem.y).max()) > _SAFE_MAGNITUDE:
        yield from newton.solve(problem, costs, options)
        return
    data, solver, weights = Data(problem.X), solver_type(problem, options.dual), _class_weights(problem) or ()

    def start(cost: float, previous: Floats | None) -> Floats:
        theta = train(
            data,
            problem.y,
            solver,
            cost,
            _TOLERANCES.get(solver, _DUAL_TOLERANCE),
            class_weights=weights,
            epsilon=problem.epsilon or 0.0,
            free_intercept=problem.free_intercept,
            start=previous,
        )
        return theta if np.abs(theta).max() < _SAFE_MAGNITUDE else np.zeros_like(theta)

    for solution in newton.solve(problem, costs, options, start):
        yield replace(solution, engine="liblinear")


def _class_weights(problem: Problem) -> list[tuple[int, float]] | None:
    """The row weights as one weight for each class, or None if they are not of that form."""
    if problem.weights is None:
        return []
    if problem.epsilon is not None:
        return None
    sides = [(label, problem.weights[problem.y == label]) for label in (1, -1)]
    return [(label, own[0]) for label, own in sides] if all(np.ptp(own) == 0 for _, own in sides) else None


def crammer_singer(
    X: Matrix, codes: Integers, class_weights: Floats, cost: float, largest: float
) -> list[Solution]:
    """One joint problem for all classes (solver 4), checked by its relative duality gap."""
    if (far := find_far_rows(X, largest)) is None:
        return _crammer_singer(X, codes, class_weights, cost, _CRAMMER_SINGER_WORK)
    near = np.delete(np.arange(len(codes)), far.rows)
    if len(np.unique(codes[near])) == len(class_weights):
        ordinary = take_rows(X, near)
        solutions = _crammer_singer(ordinary, codes[near], class_weights, cost, _CRAMMER_SINGER_WORK)
        if (_shortfall(X[far.rows], codes[far.rows], np.array([one.theta for one in solutions])) <= 0).all():
            return [one.among(near, len(codes)) for one in solutions]
    return _crammer_singer(X, codes, class_weights, cost, _CRAMMER_SINGER_WORK // 100)


def _shortfall(X: Matrix, codes: Integers, theta: Floats) -> Floats:
    """How far each row's own class is from leading every other by one."""
    own, scores = np.eye(len(theta), dtype=bool)[codes], X @ theta[:, :-1].T + theta[:, -1]
    return np.where(own, -np.inf, scores + 1).max(axis=1) - scores[own]


def _crammer_singer(
    X: Matrix, codes: Integers, class_weights: Floats, cost: float, work: int
) -> list[Solution]:
    messages: list[bytes] = []
    data = Data(X)
    most_passes = max(work // (data.nodes.size * len(class_weights)), 300)

    def listen(message: bytes) -> None:
        messages.append(message)
        if message == b"." and 10 * len(messages) > most_passes:  # a dot comes after every tenth pass
            data.abandon()

    tolerance = 1e-9 if data.nodes.size <= 200_000 else 1e-4
    weights = list(enumerate(class_weights.tolist()))
    theta = train(data, codes.astype(float), 4, cost, tolerance, class_weights=weights, on_message=listen)
    log = b"".join(messages).decode()
    shortfall = _shortfall(X, codes, theta)
    primal = 0.5 * np.vdot(theta, theta) + cost * class_weights[codes] @ np.maximum(shortfall, 0)
    dual = -float(re.findall(r"Objective value = (\S+)", log)[-1])
    gap = max(abs(primal - dual) - 5e-7, 0.0) / primal  # the library prints six decimals
    supporting = (shortfall > -1e-6).astype(float)
    passes = int(re.findall(r"#iter = (\d+)", log)[-1])
    return [
        Solution(row[:-1], row[-1], supporting, "liblinear", gap, gap <= 1e-4, passes if position == 0 else 0)
        for position, row in enumerate(theta)
    ]
