"""The ``smo`` engine: large kernel problems along a path of costs, in the least precision that is safe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import comb
from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats, densify, stored
from svmstat.progress import Progress, progress
from svmstat.solvers.kernel import duality
from svmstat.solvers.kernel.cache import KernelRows, add_kernel
from svmstat.solvers.kernel.duality import DEFAULT_TOLERANCE, LINEAR, Box, judge
from svmstat.solvers.kernel.functions import Polynomial
from svmstat.solvers.kernel.rescue import rescue
from svmstat.solvers.kernel.working_sets import Dual, Work
from svmstat.solvers.problem import Options, Problem, Solution
from svmstat.threads import one_blas_thread

_STEPS_PER_ROW, _MOST_BUDGETS = 1000, 12
_LOW_RANK = 100
# The largest error in a score for each unit of change in beta. In float32 it grows with the kernel's argument.
_FLOAT32_ERROR, _PACKED_ERROR = 2e-7, 2e-5
_SAFE_ERROR = 4e-4  # times the cost; with more, the errors can feed on each other


class _Precision(NamedTuple):
    dtype: Any
    packed: bool
    error: float


_EXACT = _Precision(np.float64, False, 0.0)


def unsupported(problem: Problem) -> str | None:
    if problem.kernel is not None and not problem.kernel.convex:
        return "its kernel is not convex, so the answer depends on libsvm's path"
    if problem.kernel is not None and problem.kernel.smo_form is None:
        return "it has no compiled form of this kernel"
    return duality.unsupported(problem)


class _Path:
    """One problem along ascending costs. The kernel cache and the last answer carry over."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem = problem
        kernel = problem.kernel or LINEAR
        origin = kernel.origin(problem.X)
        self.left = stored(kernel.left(problem.X, origin))
        self.right = stored(kernel.right(problem.X, origin))
        # The working copies of the data come out of the budget too, unless they would take most of it.
        self.budget = max(options.cache_mb * 1e6 - 7 * self.left.nbytes, options.cache_mb * 0.5e6)
        assert kernel.smo_form is not None
        self.form = kernel.smo_form
        self.beta, self.f = np.zeros(len(problem.y)), np.zeros(len(problem.y))
        self.kernel: Any = None
        self.precision, self.cost = _EXACT, 0.0

    def solve(self, cost: float, tolerance: float, bar: Progress) -> Solution:
        """Solve in low precision where that is safe, correcting the scores in float64 until its error cannot matter."""
        problem, unit, budget = self.problem, self.problem.unit, _STEPS_PER_ROW * len(self.f)
        box, steps = Box.of(problem, cost), 0
        if cost != self.cost:
            self._warm_start(box, cost)
            self._use(self._cheapest(float(problem.row_costs(cost).max()) / unit))
        goal, drift, checked = 3e-3 * unit, 0.0, self.beta.copy()
        while steps < budget:
            allowed = (budget // 4 if self.precision.error else budget) - steps
            work = Work(allowed, bar, unit)
            Dual(self.kernel, np.array(box), self.beta, self.f).optimize(goal, work)
            steps += allowed - work.steps_left
            # At a tiny cost the scores hardly vary, and the tolerance must be small beside that.
            target = tolerance * min(max(float(np.ptp(self.f)), 1e-4 * unit), unit)
            drift = 2 * self.precision.error * float(np.linalg.norm(self.beta - checked))
            if work.steps_left <= 0:
                drift = 0.0
                self._use(_EXACT)
            elif goal + drift <= target:
                break
            elif drift > 0.1 * target:
                checked, drift = self.beta.copy(), 0.0
                self._correct_scores(box, goal)
            goal = (0.6 if self.precision.error else 0.95) * target
        solution = judge(problem, box, self.beta.copy(), self.f, tolerance, "smo", steps)
        return replace(solution, optimality=solution.optimality + drift / unit)

    def restart(self, beta: Floats) -> None:
        self.beta = beta.copy()
        self.f = self._exact_scores(slice(None))

    def _cheapest(self, cost: float) -> _Precision:
        """A polynomial's values span too many sizes for float32. Packing pays where costly rows would not all fit."""
        if not self.form.exponential:
            return _EXACT
        single = _Precision(np.float32, False, _FLOAT32_ERROR * (1 - self.right[:, -1].min()))
        choices = [single]
        if self.left.shape[1] > 16 and 4 * len(self.f) ** 2 > self.budget:
            choices.insert(0, _Precision(np.float32, True, single.error + _PACKED_ERROR))
        return next((one for one in choices if one.error * max(cost, 1) <= _SAFE_ERROR), _EXACT)

    def _warm_start(self, box: Box, cost: float) -> None:
        """Scale the last answer with the cost, which keeps rows at their bounds, unless few were there."""
        if self.beta.any():
            ratio = cost / self.cost
            beta = self.beta * ratio
            bound = (beta != 0) & ((beta >= box.ceiling * (1 - 1e-12)) | (beta <= box.floor * (1 - 1e-12)))
            if bound.sum() > np.count_nonzero(beta) / 2:
                self.beta = np.where(bound, np.where(beta > 0, box.ceiling, box.floor), beta)
                self.f *= ratio
        self.cost = cost

    def _use(self, precision: _Precision) -> None:
        if self.kernel is None or precision != self.precision:
            self.kernel, self.precision = None, precision  # frees the old cache first
            left, right = (rows.astype(precision.dtype, copy=False) for rows in (self.left, self.right))
            self.kernel = KernelRows(left, right, self.form, self.budget, precision.packed)
            self.f = self._exact_scores(slice(None))

    def _exact_scores(self, rows: Any) -> Floats:
        left, support = self.left[rows], np.flatnonzero(self.beta)
        f = np.zeros(len(left))
        add_kernel(f, left, self.right, support, self.beta[support], self.form)
        return f

    def _correct_scores(self, box: Box, gap: float) -> None:
        """Recompute in float64 every score that float32's error could matter to.

        Those are the rows within twenty times the largest error found of violating the conditions.
        """
        least, greatest = box.intercept_bounds(self.beta, self.f)
        slack = np.minimum(greatest.min() - least, greatest - least.max())
        exact = np.zeros(len(slack), dtype=bool)
        error, reach = 0.0, max(3 * gap, float(np.partition(slack, len(slack) // 50)[len(slack) // 50]))
        while len(rows := np.flatnonzero((slack <= reach) & ~exact)):
            scores = self._exact_scores(rows)
            error = max(error, float(np.abs(scores - self.f[rows]).max()))
            self.f[rows], exact[rows], reach = scores, True, 3 * gap + 20 * error


def _persist(path: _Path, cost: float, tolerance: float, bar: Progress) -> Solution:
    """Spend one budget of steps, try the rescue, then spend more for as long as each halves the gap."""
    with one_blas_thread():
        first = path.solve(cost, tolerance, bar)
    best = rescue(path.problem, cost, tolerance, first, path.budget / 5e6)  # the share that the cache leaves
    if best is not first:
        path.restart(best.beta)
    for _ in range(_MOST_BUDGETS):
        if best.converged:
            break
        with one_blas_thread():
            further = path.solve(cost, tolerance, bar)
        gap, steps = best.optimality, best.iterations + further.iterations
        best = replace(further if further.optimality < gap else best, iterations=steps)
        if further.optimality > gap / 2:
            break
    return best


def solve(problem: Problem, costs: Sequence[float], options: Options) -> Iterator[Solution]:
    tolerance = options.tolerance or DEFAULT_TOLERANCE
    kernel = problem.kernel or LINEAR
    with_kernel = replace(problem, X=densify(problem.X, 'Use set_engine("libsvm").'), kernel=kernel)
    n_monomials = comb(problem.X.shape[1] + kernel.degree, kernel.degree)
    low_rank = isinstance(kernel, Polynomial) and n_monomials <= _LOW_RANK
    path = _Path(with_kernel, options)
    with progress("Fitting with SMO", unit="rounds") as bar:
        for cost in costs:
            solution = Solution(None, 0.0, np.zeros(len(with_kernel.y)), "smo", np.inf, False, 0)
            if low_rank:  # SMO would crawl, and the rescue is quick
                solution = rescue(with_kernel, cost, tolerance, solution, options.cache_mb)
            if not np.isfinite(solution.optimality):
                solution = _persist(path, cost, tolerance, bar)
            yield duality.with_weights(problem, solution)
