"""Every engine meets the optimality conditions, checked here from scratch, and so they all agree."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from svmstat import DataError
from svmstat.solvers import engines
from svmstat.solvers.kernel.functions import KERNELS, Polynomial, Rbf
from svmstat.solvers.objective import Hinge
from svmstat.solvers.problem import Options, Problem

SHAPES = ["plain", "separable", "duplicated", "collinear", "wide", "badly scaled", "rare class", "weighted"]
COSTS = [1e-6, 1e-2, 1.0, 1e2, 1e6]


def draw(shape, regression, seed, n=120):
    rng = np.random.default_rng([seed, SHAPES.index(shape)])
    n, p = (30, 70) if shape == "wide" else (n, 5)
    X = rng.normal(size=(n, p))
    if shape == "collinear":
        X[:, 1], X[:, 2] = X[:, 0], X[:, 3] - 2 * X[:, 4]
    signal = X @ rng.normal(size=p) + (0 if shape == "separable" else rng.normal(size=n))
    if shape == "duplicated":
        rows = rng.integers(n // 6, size=n)
        X, signal = X[rows], signal[rows] + rng.choice([0, 0, 0, 2], size=n)
    if shape == "badly scaled":
        X *= [1e-4, 1e-2, 1, 1e2, 1e4]
    cut = np.quantile(signal, 0.96 if shape == "rare class" else 0.4)
    y = signal if regression else np.where(signal > cut, 1.0, -1.0)
    weights = rng.uniform(0.05, 5, size=n) if shape == "weighted" else None
    return {"X": X, "y": y, "epsilon": 0.3 if regression else None, "weights": weights}


def shortfall(problem, scores):
    """How far, and in which direction, each score must move to have no loss."""
    if problem.epsilon is None:
        return problem.y * np.maximum(1 - problem.y * scores, 0)
    residual = problem.y - scores
    return np.sign(residual) * np.maximum(np.abs(residual) - problem.epsilon, 0)


def row_costs(problem, cost):
    return cost * (np.ones(len(problem.y)) if problem.weights is None else problem.weights)


def objective(problem, cost, w, b):
    theta = w if problem.free_intercept else np.append(w, b)
    loss = np.abs(shortfall(problem, problem.X @ w + b)) ** (2 if problem.loss.squared else 1)
    return (np.abs(theta).sum() if problem.l1 else theta @ theta / 2) + row_costs(problem, cost) @ loss


def complementarity(problem, cost, beta, scores):
    """How far the scores are from where the dual weights say that they must be."""
    limit = row_costs(problem, cost)
    assert (np.abs(beta) <= limit * (1 + 1e-12)).all()
    if problem.epsilon is None:
        assert (beta * problem.y >= 0).all()
    edge = problem.y - np.sign(beta) * (problem.epsilon or 0)
    outside = np.sign(beta) * (edge - scores)
    at_limit = np.abs(beta) >= limit * (1 - 1e-12)
    errors = np.where(
        beta == 0, np.abs(shortfall(problem, scores)), np.where(at_limit, -outside, np.abs(outside))
    )
    return errors.max() / (1 if problem.epsilon is None else problem.y.std())


def solutions(problem, cost, names=engines.ENGINES):
    usable = [name for name in names if engines.engine(name).unsupported(problem) is None]
    return {name: next(engines.solve(problem, [cost], name, Options())) for name in usable}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("free", [False, True])
def test_squared_losses_equal_least_squares_on_the_rows_with_loss(shape, regression, free):
    for seed, cost in enumerate(COSTS):
        problem = Problem(**draw(shape, regression, seed), free_intercept=free)
        A = np.column_stack([problem.X, np.ones(len(problem.y))])
        for name, solution in solutions(problem, cost).items():
            theta = np.append(solution.w, solution.b)
            pull = shortfall(problem, A @ theta)
            root = np.sqrt(2 * row_costs(problem, cost)) * (pull != 0)
            penalty = np.diag([1.0] * len(solution.w) + [float(not free)])
            stacked, norms = np.vstack([A * root[:, None], penalty]), np.linalg.norm(A, axis=0)
            target = np.append(root * (A @ theta + pull), 0 * theta)
            expected = np.linalg.lstsq(stacked / norms, target, rcond=None)[0] / norms
            assert solution.converged, (name, cost, solution.optimality)
            assert np.abs(theta - expected).max() <= 1e-7 * np.abs(expected).max(), (name, cost)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("free", [False, True])
def test_hinge_losses_meet_the_conditions(shape, regression, free):
    for seed, cost in enumerate(COSTS * 4):
        problem = Problem(**draw(shape, regression, seed), loss=Hinge(), free_intercept=free)
        A = np.column_stack([problem.X, np.ones(len(problem.y))])
        found = solutions(problem, cost, ["liblinear", "newton"])
        for name, solution in found.items():
            assert solution.converged, (name, cost, solution.optimality)
            assert complementarity(problem, cost, solution.beta, A @ np.append(solution.w, solution.b)) < 1e-7
            imbalance = solution.beta @ A - np.append(solution.w, 0 if free else solution.b)
            assert (np.abs(imbalance) <= 1e-6 * np.abs(solution.beta) @ np.abs(A)).all(), (name, cost)
        values = [objective(problem, cost, one.w, one.b) for one in found.values()]
        # A score that is 1e-9 off costs that much times the cost.
        assert np.ptp(values) <= 1e-7 * min(values) + 1e-8 * cost


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("free", [False, True])
def test_l1_meets_the_subgradient_conditions(shape, free):
    for seed, cost in enumerate(COSTS * 4):
        problem = Problem(**draw(shape, False, seed), l1=True, free_intercept=free)
        A = np.column_stack([problem.X, np.ones(len(problem.y))])
        for name, solution in solutions(problem, cost).items():
            theta, penalized = (
                np.append(solution.w, solution.b),
                np.append(np.ones(len(solution.w)), not free),
            )
            pull = 2 * row_costs(problem, cost) * shortfall(problem, A @ theta) @ A
            excess = np.where(theta == 0, np.abs(pull) - penalized, np.abs(pull - np.sign(theta) * penalized))
            rounding = 1e-13 * row_costs(problem, cost) @ np.abs(A)
            assert solution.converged, (name, cost, solution.optimality)
            assert (excess <= 1e-7 + rounding).all(), (name, cost)


def gram(kernel, X):
    if kernel.name == "rbf":
        return np.exp(-kernel.scale * cdist(X, X, "sqeuclidean"))
    return (kernel.scale * X @ X.T + kernel.offset) ** kernel.degree


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("kind", ["rbf", "poly"])
def test_kernel_engines_meet_the_conditions(shape, regression, kind):
    for seed, cost in enumerate(COSTS):
        data = draw(shape, regression, seed, n=80)
        kernel = KERNELS[kind](1 / (data["X"] ** 2).sum(axis=1).mean(), 1.0, 3)
        problem = Problem(**data, loss=Hinge(), free_intercept=True, kernel=kernel)
        K = gram(kernel, problem.X)
        found = solutions(problem, cost)
        assert set(found) == {"libsvm", "smo"}
        for name, solution in found.items():
            assert solution.converged, (name, cost, solution.optimality)
            assert complementarity(problem, cost, solution.beta, K @ solution.beta + solution.b) <= 1e-4
            assert abs(solution.beta.sum()) <= 1e-7 * np.abs(solution.beta).sum()


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(
    ("kernel", "shift", "spread", "cache_mb"),
    [
        (Rbf(0.1), 0, 1, 1000),
        (Rbf(0.1), 0, 1, 1),  # a cache that holds a tenth of the rows
        (Rbf(0.1), 1e6, 1, 1000),  # far from zero, where float32 distances would be noise
        (Rbf(1e-2), 0, [1, 1, 1, 1, 1, 1, 1, 3000], 1000),
        (Polynomial(0.05, 1.0, 7), 0, 1, 1000),
    ],
)
def test_smo_in_working_sets_is_optimal_in_float64(regression, kernel, shift, spread, cache_mb):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(1500, 8))
    signal = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=1500) / 2
    y, epsilon = (signal, 0.1) if regression else (np.sign(signal), None)
    problem = Problem(X * spread + shift, y, epsilon, loss=Hinge(), free_intercept=True, kernel=kernel)
    K, costs = gram(kernel, problem.X), [0.1, 1.0, 10.0]
    for cost, solution in zip(
        costs, engines.solve(problem, costs, "smo", Options(None, cache_mb)), strict=True
    ):
        assert solution.converged
        assert complementarity(problem, cost, solution.beta, K @ solution.beta + solution.b) <= 1e-4


@pytest.mark.parametrize("regression", [False, True])
def test_smo_with_a_packed_cache_is_optimal_in_float64(regression):
    rng = np.random.default_rng(6)
    X = rng.normal(size=(2500, 20))
    signal = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=2500) / 2
    y, epsilon = (signal, 0.1) if regression else (np.sign(signal), None)
    problem = Problem(X, y, epsilon, loss=Hinge(), free_intercept=True, kernel=Rbf(0.05))
    K, costs = gram(problem.kernel, X), [1e-4, 1.0, 10.0, 100.0]
    for cost, solution in zip(costs, engines.solve(problem, costs, "smo", Options(None, 20)), strict=True):
        error = complementarity(problem, cost, solution.beta, K @ solution.beta + solution.b)
        assert error <= solution.optimality <= 1e-4


@pytest.mark.parametrize(
    "options", [{}, {"loss": Hinge()}, {"l1": True}, {"loss": Hinge(), "free_intercept": True}]
)
def test_conjugate_gradients_agree_with_the_direct_solve(options):
    rng = np.random.default_rng(2)
    X = sparse.random_array((6000, 400), density=0.02, format="csr", rng=rng)
    y = np.sign(X @ rng.normal(size=400) + rng.normal(size=6000) / 2)
    (direct,) = engines.solve(Problem(X.toarray(), y, **options), [0.5], "newton", Options())
    for name, solution in solutions(Problem(X, y, **options), 0.5, ["liblinear", "newton"]).items():
        assert solution.converged, name
        assert np.abs(solution.w - direct.w).max() <= 1e-6 * np.abs(direct.w).max(), name


@pytest.mark.parametrize("options", [{}, {"loss": Hinge()}, {"l1": True}])
def test_a_warm_started_path_equals_separate_solves(options):
    problem = Problem(**draw("plain", False, 3, n=9000), **options)
    costs = [1e-3, 0.1, 10.0]
    for cost, along in zip(costs, engines.solve(problem, costs, "newton", Options()), strict=True):
        (alone,) = engines.solve(problem, [cost], "liblinear", Options())
        assert np.abs(along.w - alone.w).max() <= 1e-7 * np.abs(alone.w).max()


@pytest.mark.parametrize("name", ["libsvm", "smo"])
def test_a_kernel_that_would_overflow_is_refused(name):
    problem = Problem(
        **draw("badly scaled", False, 0), loss=Hinge(), free_intercept=True, kernel=Polynomial(1, 1, 20)
    )
    with pytest.raises(DataError, match="lower degree"):
        engines.solve(problem, [1.0], name, Options())
