"""The ``smo`` engine: the dual of a large kernel problem, solved a working set at a time.

Each round takes the rows that most violate the optimality conditions, solves for them alone, and updates
every score with one matrix product. Rows that are firmly settled are set aside until the rest are solved.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np

from svmstat.arrays import Floats, Integers, densify
from svmstat.progress import Progress, progress
from svmstat.solvers import libsvm
from svmstat.solvers.duality import DEFAULT_TOLERANCE, LINEAR, Box, judge
from svmstat.solvers.problem import Options, Problem, Solution
from svmstat.solvers.rescue import rescue
from svmstat.threads import one_blas_thread

WORKING_SET = 512
INNER_SHARE = 0.1
KEEP_SHARE = 0.5
SHRINK_EVERY = 4
SHRINK_TO = 0.4
SUB_GAIN = 30
_STEPS_PER_ROW = 1000
_FLOAT32_ERROR = 2e-7  # of a kernel value, for each unit of its argument's largest term
_LOW_RANK = 100


def unsupported(problem: Problem) -> str | None:
    if problem.kernel is not None and not problem.kernel.convex:
        return "its kernel is not convex, so the answer depends on libsvm's path"
    return libsvm.unsupported(problem)


@dataclass
class _Work:
    """What is left of the step budget, and where to show progress."""

    steps_left: int
    bar: Progress
    unit: float


class _Dual:
    """The dual weights `beta` and scores `f` of some rows, changed in place."""

    def __init__(self, kernel: Any, box: Floats, beta: Floats, f: Floats) -> None:
        self.kernel, self.box, self.beta, self.f = kernel, box, beta, f
        self._wishes = np.array(Box(*box).wishes(beta, 0.0))

    def optimize(self, target: float, work: _Work) -> None:
        """Work until no two rows' wishes for the intercept conflict by more than `target`."""
        from svmstat.solvers.compiled import optimize_pairs

        recent = np.empty(0, np.intp)
        whole = len(self.f) <= WORKING_SET
        rounds = 0
        while work.steps_left > 0:
            least, greatest = self._wishes - self.f
            top, bottom = least.max(), greatest.min()
            gap = top - bottom
            if not gap > target:
                return
            work.bar.advance(status=f"gap {gap / work.unit:.0e}")
            rounds += 1
            if rounds % SHRINK_EVERY == 0 and not whole:
                unsettled = np.flatnonzero((least >= bottom) | (greatest <= top))
                if len(unsettled) <= SHRINK_TO * len(self.f):
                    self._optimize_only(unsettled, max(0.8 * target, gap / SUB_GAIN), work)
                    recent = recent[:0]
                    continue
            rows = np.arange(len(self.f)) if whole else _working_set(least, greatest, recent)
            beta = self.beta[rows]
            steps, self._wishes[:, rows] = optimize_pairs(
                *(self.kernel.block(rows), self.box.take(rows, axis=1), self.f[rows], beta),
                *(1e-3 if whole else INNER_SHARE, 0.5 * target, 100 * len(rows)),
            )
            work.steps_left -= steps + len(rows)
            changed = self._move(rows, beta)
            free = changed[self._wishes[0, changed] == self._wishes[1, changed]]
            recent = free[: int(KEEP_SHARE * WORKING_SET)]

    def _optimize_only(self, rows: Integers, target: float, work: _Work) -> None:
        part = _Dual(self.kernel.subset(rows), self.box.take(rows, axis=1), self.beta[rows], self.f[rows])
        part.optimize(target, work)
        self._wishes[:, rows] = part._wishes
        self._move(rows, part.beta)

    def _move(self, rows: Integers, beta: Floats) -> Integers:
        change = beta - self.beta[rows]
        moved = change != 0
        self.beta[rows] = beta
        self.kernel.add(self.f, rows[moved], change[moved])
        return rows[moved]


def _working_set(least: Floats, greatest: Floats, recent: Integers) -> Integers:
    """The worst violators on each side, then free rows from the last round, which damps zigzagging."""
    count = (WORKING_SET - len(recent)) // 2
    least[recent], greatest[recent] = -np.inf, np.inf
    rising = np.argpartition(least, -count)[-count:]
    greatest[rising] = np.inf
    falling = np.argpartition(greatest, count)[:count]
    rising, falling = rising[np.isfinite(least[rising])], falling[np.isfinite(greatest[falling])]
    return np.concatenate([rising, falling, recent])


class _Path:
    """One problem along ascending costs. The kernel cache and the last answer carry over."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.budget = problem, options.cache_mb * 1e6
        kernel = problem.kernel or LINEAR
        origin = kernel.origin(problem.X)
        self.left, self.right = kernel.left(problem.X, origin), kernel.right(problem.X, origin)
        self.degree = 0 if kernel.kind == "rbf" else kernel.degree
        self.rough_error = np.inf if self.degree else _FLOAT32_ERROR * (1 - self.right[:, -1].min())
        self.beta, self.f = np.zeros(len(problem.y)), np.zeros(len(problem.y))
        self.kernel: Any = None
        self.cost = 0.0

    def solve(self, cost: float, tolerance: float, bar: Progress) -> Solution:
        problem, n = self.problem, len(self.f)
        box, target = Box.of(problem, cost), tolerance * problem.unit
        self._warm_start(box, cost)
        work = _Work(budget := _STEPS_PER_ROW * n, bar, problem.unit)
        rough = (
            self.rough_error * problem.row_costs(cost).max() <= 0.02 * problem.unit
            and self.rough_error < 1e-3
        )
        self._use(np.float32 if rough else np.float64)
        goal = max(target, 3e-3 * problem.unit) if rough else target
        checked = self.beta.copy()
        while True:
            _Dual(self.kernel, np.array(box), self.beta, self.f).optimize(goal, work)
            drift = self.rough_error * np.linalg.norm(self.beta - checked) if rough else 0.0
            if (goal == target and drift <= 0.05 * target) or work.steps_left <= 0:
                break
            if drift > 0.05 * target:
                checked = self.beta.copy()
                if self._correct_scores(box, goal) > 0.02 * problem.unit:
                    rough = False
                    self._use(np.float64)
            goal = target
        return judge(problem, box, self.beta.copy(), self.f, tolerance, "smo", budget - work.steps_left)

    def _warm_start(self, box: Box, cost: float) -> None:
        """Scale the last answer with the cost, which keeps rows at their bounds, unless few were there."""
        if self.beta.any():
            ratio = cost / self.cost
            bound = (self.beta * ratio >= box.ceiling * (1 - 1e-12)) | (
                self.beta * ratio <= box.floor * (1 - 1e-12)
            )
            bound &= self.beta != 0
            if bound.sum() > SCALE_IF * np.count_nonzero(self.beta):
                self.beta = np.where(
                    bound, np.where(self.beta > 0, box.ceiling, box.floor), self.beta * ratio
                )
                self.f *= ratio
        self.cost = cost

    def _use(self, dtype: Any) -> None:
        from svmstat.solvers.kernel_rows import KernelRows

        if self.kernel is None or self.kernel.left.dtype != dtype:
            self.kernel = None  # frees the old cache first
            self.kernel = KernelRows(
                self.left.astype(dtype, copy=False),
                self.right.astype(dtype, copy=False),
                self.degree,
                self.budget,
            )
            self.f = self._exact_scores(slice(None))

    def _exact_scores(self, rows: Any) -> Floats:
        from svmstat.solvers.kernel_rows import add_kernel

        left, support = self.left[rows], np.flatnonzero(self.beta)
        f = np.zeros(len(left))
        add_kernel(f, left, self.right, support, self.beta[support], self.degree)
        return f

    def _correct_scores(self, box: Box, gap: float) -> float:
        """Recompute in float64 every score that float32's error could matter to, and return that error.

        Those are the rows within a hundred times the largest error found of violating the conditions.
        """
        least, greatest = box.wishes(self.beta, self.f)
        slack = np.minimum(greatest.min() - least, greatest - least.max())
        exact = np.zeros(len(slack), dtype=bool)
        error, reach = 0.0, max(3 * gap, float(np.partition(slack, len(slack) // 50)[len(slack) // 50]))
        while len(rows := np.flatnonzero((slack <= reach) & ~exact)):
            scores = self._exact_scores(rows)
            error = max(error, float(np.abs(scores - self.f[rows]).max()))
            self.f[rows], exact[rows], reach = scores, True, 3 * gap + 100 * error
        return error


SCALE_IF = 0.3


def solve(problem: Problem, costs: Sequence[float], options: Options) -> Iterator[Solution]:
    import svmstat.solvers.compiled  # noqa: F401  # loads the BLAS whose threads are limited below

    tolerance = options.tolerance or DEFAULT_TOLERANCE
    kernel = problem.kernel or LINEAR
    posed = replace(problem, X=densify(problem.X, 'Use set_engine("libsvm").'), kernel=kernel)
    low_rank = kernel.kind == "poly" and comb(posed.X.shape[1] + kernel.degree, kernel.degree) <= _LOW_RANK
    path = _Path(posed, options)
    with progress("Fitting with SMO", unit="rounds") as bar:
        for cost in costs:
            solution = Solution(None, 0.0, np.zeros(len(posed.y)), "smo", np.inf, False, 0)
            if low_rank:  # SMO would crawl, and the rescue is quick
                solution = rescue(posed, cost, tolerance, solution, options.cache_mb)
            if not np.isfinite(solution.optimality):
                with one_blas_thread():
                    solution = path.solve(cost, tolerance, bar)
                solution = rescue(posed, cost, tolerance, solution, options.cache_mb / 3)
            yield solution if problem.kernel else replace(solution, w=solution.beta @ problem.X)
