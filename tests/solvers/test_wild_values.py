"""Wild cells, wild rows and heavy tails: every engine reaches the optimum, or says that it has not."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from svmstat.solvers import engines
from svmstat.solvers.far_rows import find_far_rows
from svmstat.solvers.kernel.columns import KernelColumns
from svmstat.solvers.kernel.functions import Polynomial, Rbf
from svmstat.solvers.linear.gap import relative_gap
from svmstat.solvers.objective import Hinge
from svmstat.solvers.problem import Options, Problem
from tests.solvers.exact import excess

pytestmark = pytest.mark.filterwarnings("error")

SIZES = [9999, 999999, 1e12, 1e20, 3.4e38, 1e100]
COSTS = [1, 0.01, 100]
KINDS = ["cell", "fill value", "row", "cells", "rows", "filled rows", "heavy tails", "outcome"]
LOSSES = {
    "squared": {},
    "squared, free": {"free_intercept": True},
    "hinge": {"loss": Hinge()},
    "hinge, free": {"loss": Hinge(), "free_intercept": True},
    "l1": {"l1": True},
}


def draw(kind, size, regression, seed, n=30):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X = rng.normal(size=(n, 3))
    signal = X.sum(axis=1) + rng.normal(size=n) / 2
    y, value = signal if regression else np.sign(signal), rng.choice([-size, size])
    match kind:
        case "cell":
            X[rng.integers(n), 0] = value
        case "fill value":
            X[:4, 0] = value
        case "row":
            X[rng.integers(n)] = value
        case "cells":
            X[range(3), rng.integers(3, size=3)] = rng.choice([-1, 1], 3) * size ** rng.uniform(0.5, 1, 3)
        case "rows":
            X[:3] *= value / 10
        case "filled rows":
            X[-3:] = value  # last, where their sum could swallow every other row's
        case "heavy tails":
            X /= np.abs(rng.normal(size=X.shape)) ** min(np.log10(size) / 6, 3)
        case "outcome":
            y[0] = value
    return {"X": X, "y": y, "epsilon": 0.2 if regression else None}


def must_be_solved(kind, regression):
    """Elsewhere the optimum can need a sum of vast terms to come to about 1, which float64 cannot hold."""
    return kind in ("cell", "fill value", "heavy tails", "outcome") or (kind == "row" and not regression)


def linear_cases():
    for kind in KINDS:
        for regression in [True] if kind == "outcome" else [False, True]:
            for loss in [name for name in LOSSES if not (regression and name == "l1")]:
                yield pytest.param(kind, regression, loss, id=f"{kind}-{regression=}-{loss}")


def assert_optimal(problem, cost, solution):
    above, least = excess(problem, cost, solution.theta)
    # The hinge's scores may be 1e-7 off, and a wild outcome's own loss must not hide the others'.
    allowed = 2e-7 * least if problem.loss.squared else 2e-7 * min(least, 100 * cost) + 1e-7 * cost
    assert above <= allowed, (solution.engine, cost, above, least)


@pytest.mark.parametrize(("kind", "regression", "loss"), list(linear_cases()))
def test_a_linear_answer_is_optimal_or_says_that_it_is_not(kind, regression, loss):
    for seed, size in enumerate(SIZES):
        problem, cost = Problem(**draw(kind, size, regression, seed), **LOSSES[loss]), COSTS[seed % 3]
        names = [name for name in ("liblinear", "newton") if not engines.engine(name).unsupported(problem)]
        (solution,) = engines.solve(problem, [cost], names[seed % len(names)], Options())
        if solution.converged:
            assert_optimal(problem, cost, solution)
        else:
            assert size > 1e5, solution.optimality
            assert not must_be_solved(kind, regression), (size, solution.optimality)


@pytest.mark.parametrize("kind", ["cell", "fill value", "row"])
@pytest.mark.parametrize("loss", ["squared", "hinge", "l1"])
def test_conjugate_gradients_on_sparse_rows(kind, loss, monkeypatch):
    for module in ("newton", "l1"):
        monkeypatch.setattr(f"svmstat.solvers.linear.{module}.SMALL_SPARSE_CELLS", 0)
    for seed, size in enumerate(SIZES):
        data = draw(kind, size, False, seed)
        problem = Problem(**data | {"X": sparse.csr_array(data["X"])}, **LOSSES[loss])
        (solution,) = engines.solve(problem, [1.0], "auto", Options())
        assert solution.converged, (size, solution.optimality)
        assert_optimal(problem, 1.0, solution)


@pytest.mark.parametrize("loss", ["squared", "hinge", "l1"])
@pytest.mark.parametrize("kind", ["cell", "filled rows"])
def test_the_gap_sees_an_answer_that_is_stuck_at_wild_rows(kind, loss):
    """A blinded solver leaves the wild columns' weights next to zero, where its own step looks negligible."""
    stuck = 0
    for seed, size in enumerate([1e12, 1e20, 1e100] * 3):
        data = draw(kind, size, False, seed)
        problem = Problem(**data, **LOSSES[loss])
        wild = np.abs(data["X"]) == size
        blind = data["X"] * ~wild.any(axis=0)
        blind[:, 0] = 1e3 * np.sign(data["X"][:, 0]) * wild[:, 0]
        (solution,) = engines.solve(replace(problem, X=blind), [1.0], "newton", Options())
        theta = solution.theta * [1e3 / size, 1, 1, 1]
        above, least = excess(problem, 1.0, theta)
        if above > 0.01 * least:
            stuck += 1
            assert (
                relative_gap(problem, 1.0, theta, solution.beta, 1e-7, find_far_rows(problem.X, size)) > 1e-3
            )
    assert stuck >= 3


@pytest.mark.parametrize("name", ["libsvm", "smo"])
@pytest.mark.parametrize("kind", ["cell", "fill value", "row"])
def test_the_kernel_engines_on_a_linear_problem(name, kind):
    for seed, size in enumerate(SIZES):
        problem = Problem(**draw(kind, size, False, seed), **LOSSES["hinge, free"])
        (solution,) = engines.solve(problem, [1.0], name, Options())
        above, least = excess(problem, 1.0, solution.theta)
        assert solution.converged, (size, solution.optimality)
        assert above <= 1e-4 * least, size


def violation(problem, cost, solution, K):
    """How far, in margins or the outcome's own units, any score is from where its dual weight puts it."""
    beta, y, tube = solution.beta, problem.y, problem.epsilon or 0
    assert abs(beta.sum()) <= 1e-7 * np.abs(beta).sum()
    assert (np.abs(beta) <= cost * (1 + 1e-12)).all()
    residual = y - (K[:, beta != 0] @ beta[beta != 0] + solution.b)
    outside = np.where(beta == 0, np.abs(residual) if tube else y * residual, np.sign(beta) * residual) - tube
    at_cost = np.abs(beta) >= cost * (1 - 1e-12)
    return np.where(beta == 0, outside, np.where(at_cost, -outside, np.abs(outside))).max()


@pytest.mark.parametrize("name", ["libsvm", "smo"])
@pytest.mark.parametrize("kind", KINDS)
def test_rbf_is_always_optimal(name, kind):
    for seed, size in enumerate([*SIZES, 1e8, 1e11]):
        regression = kind == "outcome" or seed % 2
        data, cost = draw(kind, size, regression, seed, n=150), COSTS[seed % 3]
        K = np.exp(-0.3 * cdist(data["X"], data["X"], "sqeuclidean"))
        if name == "libsvm" and seed % 4 == 0:
            data["X"] = sparse.csr_array(data["X"])
        problem = Problem(**data, **LOSSES["hinge, free"], kernel=Rbf(0.3))
        (solution,) = engines.solve(problem, [cost], name, Options())
        assert solution.converged, (size, solution.optimality)
        assert violation(problem, cost, solution, K) <= 1e-4 * (15 if regression else 1), size


@pytest.mark.parametrize("name", ["libsvm", "smo"])
@pytest.mark.parametrize("kind", ["cell", "row"])
def test_a_polynomial_is_optimal_or_says_that_it_is_not(name, kind):
    solved = 0
    for seed, size in enumerate([1e3, 1e6, 1e12, 1e20] * 2):
        data = draw(kind, size, False, seed, n=60)
        problem = Problem(**data, **LOSSES["hinge, free"], kernel=Polynomial(0.5, 1.0, 1 + seed // 4))
        (solution,) = engines.solve(problem, [1.0], name, Options())
        if solution.converged:
            solved += 1
            K = (0.5 * data["X"] @ data["X"].T + 1) ** problem.kernel.degree
            assert violation(problem, 1.0, solution, K) <= 1e-4, size
    assert solved >= 2


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", SIZES)
def test_rbf_values_between_far_rows_keep_their_digits(size, layout):
    rng = np.random.default_rng(1)
    vectors, rows = rng.normal(size=(700, 3)), rng.normal(size=(300, 3))
    vectors[::50, 0] = rows[::7, 0] = size
    vectors[5] = rows[3] = -size
    found = KernelColumns(Rbf(0.4), layout(vectors)).times(layout(rows), np.eye(700))
    np.testing.assert_allclose(found, np.exp(-0.4 * cdist(rows, vectors, "sqeuclidean")), atol=1e-12)


@pytest.mark.parametrize("size", [1, 1e3, 1e5, 1e8])
def test_wide_l1_with_wild_rows(size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 600))
    y = np.sign(X[:, :3].sum(axis=1))
    X[:3] *= size
    (solution,) = engines.solve(Problem(X, y, l1=True), [1.0], "auto", Options())
    assert solution.converged
    assert solution.iterations < 1500
    # The dual weights, made feasible, bound the least objective from below.
    A = np.column_stack([X, np.ones(60)]) * y[:, None]
    duals = np.maximum(solution.beta * y, 0)
    duals /= max(np.abs(duals @ A).max(), 1)
    objective = np.abs(solution.theta).sum() + (np.maximum(1 - A @ solution.theta, 0) ** 2).sum()
    assert objective - (duals - duals**2 / 4).sum() <= 1e-6 * objective
