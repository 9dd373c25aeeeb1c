"""Fit a specification to a design, for one cost or a path of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, take_rows
from svmstat.errors import ConvergenceWarning, UnsupportedError, warn
from svmstat.models.design import Design
from svmstat.models.fitted import FittedModel, KernelScorer, LinearScorer, SolverReport
from svmstat.models.problem import ScaledProblem, scale_problem
from svmstat.models.specs import ModelSpec
from svmstat.models.tasks import Sides, Subproblem
from svmstat.models.wild_cells import note_wild_cells, refuse_far_cells
from svmstat.solvers import engines
from svmstat.solvers.problem import Solution, usual_spread
from svmstat.threads import core_count, map_threads

_NEGLIGIBLE = 1e-12
_DENSE_DUAL_COLUMNS = 45  # ten classes; with more, nearly all of the pairwise dual weights are zero


class Part(NamedTuple):
    """One contrast's answer, signed for its positive class, with the dual weights of its supporting rows only."""

    solution: Solution
    support: Integers
    at_bound: Integers


def fit_model(spec: ModelSpec, design: Design) -> FittedModel:
    return fit_path(spec, design, [spec.cost])[0]


def fit_path(spec: ModelSpec, design: Design, costs: Sequence[float]) -> list[FittedModel]:
    """A model for each cost, in the order given. Each solve starts from the answer at the next lower cost."""
    specs = [spec if cost is spec.cost else replace(spec, cost=cost) for cost in costs]  # checks each cost
    scaled = scale_problem(specs[0], design)
    ascending = sorted(set(costs))
    by_cost = dict(zip(ascending, zip(*solve_contrasts(scaled, ascending), strict=True), strict=True))
    models = [_assemble(scaled, cost, by_cost[cost]) for cost in costs]
    note_wild_cells(spec, scaled, (part.support for parts in by_cost.values() for part in parts))
    return models


def solve_contrasts(scaled: ScaledProblem, costs: Sequence[float]) -> Sequence[Sequence[Part]]:
    """For each contrast, its answer at each of the ascending costs."""
    spec = scaled.spec
    if spec.loss.joint and len(scaled.design.classes) == 2:
        plain = replace(scaled, spec=spec.set_args(multiclass="auto"))  # the same problem, at twice the cost
        return solve_contrasts(plain, [2 * cost for cost in costs])
    if spec.loss.joint:
        return list(zip(*(_crammer_singer(scaled, cost) for cost in costs), strict=True))

    def solve(sides: Sides) -> list[Part]:
        subproblem = scaled.subproblem(sides)
        solutions = engines.solve(subproblem.problem, costs, spec.engine, spec.options)
        return [_part(subproblem, cost, one) for cost, one in zip(costs, solutions, strict=True)]

    return map_threads(solve, scaled.task.sides, len(scaled.design.y) ** 2 if _side_by_side(scaled) else 0)


def _side_by_side(scaled: ScaledProblem) -> bool:
    """Small kernel problems cannot use every core, so pairs share them, if their caches fit the budget together."""
    if not scaled.spec.kernel or len(scaled.task.sides) == 1:
        return False
    rows = int(np.sort(np.bincount(scaled.design.y))[-2:].sum())
    held = 8 * rows**2 * min(core_count(), len(scaled.task.sides))
    return rows <= 2 * engines.LIBSVM_ROWS and held <= scaled.spec.options.cache_mb * 1e6


def _part(subproblem: Subproblem, cost: float, solution: Solution) -> Part:
    problem, rows, sign = subproblem
    support = np.flatnonzero(solution.beta != 0)
    beta = sign * solution.beta[support]
    at_bound = support[:0]
    if problem.loss.bounded:
        at_bound = support[np.abs(beta) >= (1 - 1e-9) * problem.row_costs(cost)[support]]
    w = None if solution.w is None else sign * solution.w
    turned = replace(solution, w=w, b=sign * solution.b, beta=beta)
    return Part(turned, support, at_bound) if rows is None else Part(turned, rows[support], rows[at_bound])


def _crammer_singer(scaled: ScaledProblem, cost: float) -> list[Part]:
    from svmstat.solvers.linear.liblinear import crammer_singer

    design = scaled.design
    if design.weights is not None or scaled.spec.engine not in ("auto", "liblinear"):
        raise UnsupportedError(
            'multiclass="crammer_singer" needs the liblinear engine, which has no row weights.'
        )
    factors = np.ones(len(design.classes)) if scaled.task.class_weights is None else scaled.task.class_weights
    solutions = crammer_singer(scaled.X, design.y, factors, cost, scaled.largest)
    support = np.flatnonzero(solutions[0].beta)
    return [Part(replace(one, beta=np.full(len(support), np.nan)), support, support[:0]) for one in solutions]


def _assemble(scaled: ScaledProblem, cost: float, parts: Sequence[Part]) -> FittedModel:
    design = scaled.design
    spec = scaled.spec if cost == scaled.spec.cost else replace(scaled.spec, cost=cost)
    solutions = [part.solution for part in parts]
    support = _union([part.support for part in parts])
    report = SolverReport(
        "+".join(dict.fromkeys(solution.engine for solution in solutions)),
        max(solution.optimality for solution in solutions),
        all(solution.converged for solution in solutions),
        sum(solution.iterations for solution in solutions),
        len(support) if spec.loss.has_margin else None,
        len(_union([part.at_bound for part in parts])) if spec.loss.bounded else None,
    )
    if not report.converged:
        refuse_far_cells(scaled)
        warn(_unconverged(spec, report), ConvergenceWarning)
    intercepts = np.array([solution.b for solution in solutions]) * scaled.task.scale + scaled.task.center
    scorer: LinearScorer | KernelScorer
    if (kernel := scaled.kernel) is None:
        weights = _original_weights(scaled, np.array([solution.w for solution in solutions]))
        scorer = LinearScorer(weights, intercepts - weights @ scaled.center)
    else:
        duals = dual_matrix(parts, support) * scaled.task.scale
        vectors = take_rows(scaled.X, support)
        rows = design.rows[support]
        scorer = KernelScorer(kernel, scaled.center, scaled.scale, vectors, duals, intercepts, rows)
    return FittedModel(
        spec=spec,
        terms=design.terms,
        task=scaled.task,
        scorer=scorer,
        center=scaled.center,
        scale=scaled.scale,
        n_rows=len(design.y),
        report=report,
    )


def _union(row_sets: list[Integers]) -> Integers:
    return row_sets[0] if len(row_sets) == 1 else np.flatnonzero(np.bincount(np.concatenate(row_sets)))


def dual_matrix(parts: Sequence[Part], support: Integers) -> Matrix:
    """The dual weights, with a row for each of the sorted `support` rows and a column for each contrast."""
    rows = np.searchsorted(support, np.concatenate([part.support for part in parts]))
    columns = np.repeat(np.arange(len(parts)), [len(part.support) for part in parts])
    values = np.concatenate([part.solution.beta for part in parts])
    if len(parts) > _DENSE_DUAL_COLUMNS:
        from scipy import sparse

        return sparse.csr_array((values, (rows, columns)), shape=(len(support), len(parts)))
    duals = np.zeros((len(support), len(parts)))
    duals[rows, columns] = values
    return duals


def _original_weights(scaled: ScaledProblem, solved: Floats) -> Floats:
    """Weights on the baked columns. One whose effect is only rounding error becomes exactly zero."""
    summary = scaled.design.summary
    weights = solved * scaled.task.scale / scaled.scale
    effect = np.abs(weights) * np.maximum(summary.high - scaled.center, scaled.center - summary.low)
    yardstick = effect.max(axis=1, keepdims=True)
    # A wild value can make the largest effect vast.
    if (effect <= _NEGLIGIBLE * yardstick)[weights != 0].any():
        yardstick = np.minimum(yardstick, 1.0 if scaled.design.classes else usual_spread(scaled.design.y))
    return np.where(effect <= _NEGLIGIBLE * yardstick, 0.0, weights)


def _unconverged(spec: ModelSpec, report: SolverReport) -> str:
    if spec.loss.gives_probabilities:
        return (
            "The classes are separated, or nearly, so logistic_reg() has no finite optimum and its weights mean "
            "little. Use svm_linear(), whose penalty keeps them finite."
        )
    also = ", degree or scale_factor." if spec.kernel else "."
    remedy = "Normalize the predictors or lower the cost" + also
    return (
        f"{spec.name}(cost={spec.cost:g}) did not converge: after {report.iterations:,} iterations it is "
        f"{report.optimality:.2g} from optimal. {remedy}"
    )
