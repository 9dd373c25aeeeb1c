"""Default kernel widths, from the data."""

import numpy as np

from svmstat.arrays import Matrix, is_sparse, squared_distances
from svmstat.rng import set_seed

_SIGMA_SEED = 1


def estimate_sigma(X: Matrix) -> float:
    """kernlab's ``sigest``: the mean reciprocal of the 10% and 90% squared distances between random pairs.

    The rows are put in an order of their own first, so the estimate does not depend on theirs.
    """
    n, p = X.shape
    order = np.argsort(X @ np.cos(np.arange(1.0, p + 1)), kind="stable")
    stream = set_seed(_SIGMA_SEED)
    first, second = (order[stream.sample(n, n // 2, replace=True)] for _ in range(2))
    distances = squared_distances(X[first], X[second])
    if not distances.any():
        return variance_rule(X)
    return float(np.mean(1 / np.quantile(distances[distances > 0], [0.1, 0.9])))


def variance_rule(X: Matrix) -> float:
    """scikit-learn's ``gamma="scale"``: one over the number of columns times the variance of all cells."""
    variance = X.multiply(X).mean() - X.mean() ** 2 if is_sparse(X) else X.var()
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
