"""The objective that every contender minimizes, computed the same way for all. Lower is nearer the optimum."""

import numpy as np


def _losses(y, scores, regression):
    return np.maximum(np.abs(y - scores) - 0.1, 0) if regression else np.maximum(1 - (2 * y - 1) * scores, 0)


def linear(w, b, scores, y, cost, *, regression=False, hinge=False):
    losses = _losses(np.asarray(y), scores, regression)
    return float(w @ w / 2 + (cost * losses.sum() if hinge else b * b / 2 + cost * losses @ losses))


def kernel_dual(vectors, beta, y, sigma, *, regression=False):
    """`vectors`, `beta` and `y` are those of the support vectors."""
    vectors, beta = np.asarray(vectors, dtype=float), np.asarray(beta, dtype=float)
    norms, quadratic = (vectors**2).sum(axis=1), 0.0
    for start in range(0, len(beta), 500):
        rows = slice(start, start + 500)
        K = np.exp(-sigma * (norms[rows, None] + norms - 2 * vectors[rows] @ vectors.T))
        quadratic += beta[rows] @ K @ beta
    size = np.abs(beta).sum()
    return float(quadratic / 2 + (0.1 * size - beta @ np.asarray(y) if regression else -size))
