"""The terms' values on the rows of one test, and what they can bear whatever the outcome."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import pairwise

import numpy as np

from svmstat.arrays import Floats, Matrix, as_array, is_sparse, rescale_columns, with_columns
from svmstat.tables.summary import Summary, summarize
from svmstat.threads import map_threads, slices, sum_threads

_TILE_CELLS, _LEAST_TILE_ROWS = 1 << 16, 1024
_ALIASED = 1e-11  # an eigenvalue of the correlations that rounding could have made of zero
_INVOLVED = 1e-8  # a column's squared share of the combinations that vanish
_ROUNDING = 1e-13


class Columns:
    """Standardized columns with a last one of ones, in tiles of rows. `weights` have a mean of 1.

    Attributes
    ----------
    constant, two_valued, aliased
        Which terms have one value, which have two, and which are a combination of the others and a constant.
    rank
        How many weights the columns can tell apart, the constant among them.
    """

    def __init__(self, X: Matrix, weights: Floats | None) -> None:
        self.n, self.width = X.shape[0], X.shape[1] + 1
        self.weights = np.ones(self.n) if weights is None else weights / weights.mean()
        summary = summarize(X)
        self.constant, self.two_valued = summary.sd <= _ROUNDING * np.abs(summary.mean), two_valued(summary)
        self.scale = np.where(self.constant, np.inf, summary.sd)
        may_shift = (summary.low > 0) | (summary.high < 0) | (not is_sparse(X))
        center = np.where(may_shift, summary.mean, 0.0)
        self._runs = slices(self.n, max(_TILE_CELLS // self.width, _LEAST_TILE_ROWS))
        self._tiles = map_threads(
            lambda run: _tile(X[run], center, self.scale), self._runs, self.n * self.width
        )

        self.gram = self.total(lambda run, Z: gram(Z, self.weights[run]))
        values, vectors = np.linalg.eigh(self.gram / self.n)
        vanishing = vectors[:, values < _ALIASED]
        self._vanishing = vanishing @ vanishing.T
        self.aliased = np.diag(self._vanishing)[:-1] > _INVOLVED
        self.rank = self.width - vanishing.shape[1]

    def total(self, work: Callable[[slice, Matrix], Floats]) -> Floats:
        """The sum of `work` over all tiles, in an order that does not depend on the number of threads."""
        tiles = list(zip(self._runs, self._tiles, strict=True))
        return sum_threads(lambda tile: work(*tile), tiles, self.n * self.width, "Tests")

    def thinned(self, step: int) -> tuple[Columns, np.ndarray]:
        """The same columns in every `step`-th row of each tile, and the positions of those rows."""
        thin, rows = copy(self), np.concatenate([np.arange(run.start, run.stop, step) for run in self._runs])
        thin._tiles = [Z[::step].copy() for Z in self._tiles]
        ends = np.cumsum([0, *(Z.shape[0] for Z in thin._tiles)])
        thin._runs = [slice(start, stop) for start, stop in pairwise(ends)]
        thin.n, thin.weights, thin.gram = len(rows), self.weights[rows], self.gram * len(rows) / self.n
        return thin, rows

    def scores(self, theta: Floats) -> Floats:
        return np.concatenate([Z @ theta for Z in self._tiles])

    def sums(self, values: Floats) -> Floats:
        """Each column's sum of products with `values`."""
        return self.total(lambda run, Z: as_array(values[run] @ Z))

    def inverse(self, hessian: Floats) -> Floats:
        """Combinations that vanish are held at zero, which changes nothing for the terms outside them."""
        size = hessian[-1, -1]
        return np.linalg.inv(hessian + size * (self._vanishing + 1e-15 * np.eye(self.width)))

    @cached_property
    def effective_rows(self) -> Floats:
        """How many rows each term's weight rests on: for a rare indicator, about its count.

        With r the rows' pulls on the weight in least squares, it is ``sum(r^2)^3 / sum(|r|^3)^2``. So it is
        also small for a level whose reference level is rare, and for a column that few rows tell from another.
        Uneven row weights lower it by Kish's factor.
        """
        inverse = self.inverse(self.gram)

        def powers(_: slice, Z: Matrix) -> Floats:
            pulls = np.abs(times(Z, inverse))
            squares = pulls * pulls
            return np.array([squares.sum(axis=0), np.einsum("ij,ij->j", squares, pulls)])

        squares, cubes = self.total(powers)[:, :-1]
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.nan_to_num(squares**3 / cubes**2) / np.mean(self.weights**2)


def two_valued(summary: Summary) -> np.ndarray:
    """Only a column of two values has a variance as large as its mean and range allow."""
    n, mean, sd, low, high = summary
    return (sd > 0) & np.isclose(sd**2 * (n - 1), n * (mean - low) * (high - mean), rtol=1e-6, atol=0)


def gram(Z: Matrix, weights: Floats) -> Floats:
    """``Z.T @ diag(weights) @ Z``."""
    root = Z * np.sqrt(weights)[:, None]
    return as_array(root.T @ root)


def times(Z: Matrix, symmetric: Floats) -> Floats:
    """``Z @ symmetric``, in the memory order of a dense tile."""
    return as_array(Z @ symmetric) if is_sparse(Z) else (symmetric @ Z.T).T


def _tile(X: Matrix, center: Floats, scale: Floats) -> Matrix:
    if is_sparse(X):
        return with_columns(rescale_columns(X, center, scale), np.ones((X.shape[0], 1)))
    tile = np.ones((X.shape[0], X.shape[1] + 1), order="F")
    np.subtract(X, center, out=tile[:, :-1])
    tile[:, :-1] /= scale
    return tile
