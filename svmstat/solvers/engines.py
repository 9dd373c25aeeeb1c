"""The table of engines, and how ``"auto"`` chooses among them."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Protocol, cast

from svmstat.arrays import is_sparse
from svmstat.errors import DataError, UnsupportedError
from svmstat.solvers import wild
from svmstat.solvers.kernel.functions import LARGEST_VALUE
from svmstat.solvers.problem import Options, Problem, Solution

ENGINES = {
    "liblinear": "linear.liblinear",
    "newton": "linear.newton",
    "libsvm": "kernel.libsvm",
    "smo": "kernel.smo",
    "statsmodels": "linear.unpenalized",
}
"""Each engine's module, which is imported when it is first used."""

LIBLINEAR_CELLS = 20_000
LIBSVM_ROWS = 3_000


class Engine(Protocol):
    """A module of this package."""

    def unsupported(self, problem: Problem) -> str | None:
        """Why the engine cannot solve the problem, or None if it can."""

    def solve(self, problem: Problem, costs: Sequence[float], options: Options) -> Iterator[Solution]:
        """One solution for each cost. Costs come in ascending order, so each can start from the last."""


def engine(name: str) -> Engine:
    if name == "smo" and not find_spec("numba"):
        raise UnsupportedError(
            'The engine "smo" needs numba, which is not installed; an Intel Mac has it only up to Python 3.13. '
            'Use set_engine("auto").'
        )
    return cast(Engine, import_module(f"svmstat.solvers.{ENGINES[name]}"))


def choose(problem: Problem, n_costs: int) -> str:
    """The fastest engine for the problem. The choice depends on sizes alone, wherever numba is installed."""
    n, allowed = len(problem.y), problem.loss.engines
    if len(allowed) == 1:
        return allowed[0]
    if problem.kernel is not None:
        large = n * n * n_costs > LIBSVM_ROWS**2 and not is_sparse(problem.X)
        return "smo" if large and problem.kernel.smo_form and find_spec("numba") else "libsvm"
    cells = problem.X.nnz if is_sparse(problem.X) else problem.X.size
    suits = (cells <= LIBLINEAR_CELLS and n_costs == 1) or (is_sparse(problem.X) and problem.l1)
    return "liblinear" if suits and engine("liblinear").unsupported(problem) is None else "newton"


def solve(problem: Problem, costs: Sequence[float], name: str, options: Options) -> Iterator[Solution]:
    """Solve the problem for each of the ascending costs."""
    reason = None
    if name != "auto":
        reason = engine(name).unsupported(problem) if name in problem.loss.engines else "it lacks this loss"
    if reason:
        remedy = 'Use set_engine("auto").'
        raise UnsupportedError(f'The engine "{name}" cannot fit this model: {reason}. {remedy}')

    def by_engine(problem: Problem, costs: Sequence[float]) -> Iterator[Solution]:
        if problem.kernel and (largest := problem.kernel.largest_value(problem.X)) > LARGEST_VALUE:
            raise DataError(
                f"The kernel's values reach {largest:.2g}, too large to fit. Normalize the predictors, or lower "
                "degree or scale_factor."
            )
        return engine(choose(problem, len(costs)) if name == "auto" else name).solve(problem, costs, options)

    if problem.loss.has_margin:
        return wild.solve(problem, costs, options, by_engine)
    return by_engine(problem, costs)
