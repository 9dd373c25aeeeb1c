"""Column statistics in one pass over the data, shared by steps, checks and models."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmstat.arrays import Floats, Integers, Matrix, Sparse, densify, is_sparse
from svmstat.threads import map_threads, slices

_TILE_CELLS = 1 << 18  # a tile and its deviations stay in the processor's cache
_ROUNDING = 2e-15  # a few units in the last place, as between 0.3 and 0.1 + 0.2


class Summary(NamedTuple):
    """For each column, over its non-missing values: their number, mean, n - 1 sd, least and greatest."""

    observed: Floats
    mean: Floats
    sd: Floats
    low: Floats
    high: Floats

    def at(self, columns: Any) -> Summary:
        return Summary(*(statistic[columns] for statistic in self))

    def rescaled(self, center: Floats, scale: Floats) -> Summary:
        """The summary of ``(x - center) / scale``, for positive scales."""
        mean, low, high = ((values - center) / scale for values in (self.mean, self.low, self.high))
        return Summary(self.observed, mean, self.sd / scale, low, high)


def summarize(values: Matrix) -> Summary:
    if values.shape[0] == 0:
        return Summary(np.zeros(values.shape[1]), *np.full((4, values.shape[1]), np.nan))
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        count, mean, squares, low, high = (
            _sparse_moments(values) if is_sparse(values) else _dense_moments(values)
        )
        # Rounding must not give a constant column a spread, whether in these sums or in its values.
        constant = (low == high) | (high - low < _ROUNDING * np.abs(low))
        sd = np.sqrt(squares * ~constant / (count - 1))
    return Summary(count, np.where(constant, low, mean), sd, low, high)


def medians(values: Matrix, columns: Integers) -> Floats:
    """The medians of some columns that have no missing values. numpy's own takes several times as long."""
    rows = values.shape[0]

    def of_group(group: slice) -> Floats:
        own = np.ascontiguousarray(densify(values[:, columns[group]], "Keep fewer columns.").T)
        own.partition(rows // 2, axis=1)
        upper = own[:, rows // 2]
        return upper if rows % 2 else (own[:, : rows // 2].max(axis=1) + upper) / 2

    groups = slices(len(columns), len(columns) if is_sparse(values) else _TILE_CELLS // rows)
    return np.concatenate([[], *map_threads(of_group, groups, rows * len(columns))])


def _dense_moments(values: Floats) -> tuple[Floats, ...]:
    rows, columns = values.shape
    if values.size <= _TILE_CELLS:
        return _tile_moments(values)
    if columns > 1 and values.strides[0] < values.strides[1]:
        groups = slices(columns, _TILE_CELLS // rows)
        parts = map_threads(lambda group: _dense_moments(values[:, group]), groups, values.size)
        return tuple(np.concatenate(statistic) for statistic in zip(*parts, strict=True))
    tiles = slices(rows, max(_TILE_CELLS // columns, 64))
    parts = map_threads(lambda tile: _tile_moments(values[tile]), tiles, values.size)
    counts, means, squares, lows, highs = np.array(parts).transpose(1, 0, 2)
    means[counts == 0] = 0
    count = counts.sum(axis=0)
    mean = (counts * means).sum(axis=0) / count
    between = counts * (means - mean) ** 2
    return count, mean, (squares + between).sum(axis=0), np.fmin.reduce(lows), np.fmax.reduce(highs)


def _tile_moments(tile: Floats) -> tuple[Floats, ...]:
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        total = np.add.reduce(tile)
        if np.isfinite(total).all():
            count = np.full(tile.shape[1], float(len(tile)))
            mean = total / count
            deviations = tile - mean
            low, high = np.minimum.reduce(tile), np.maximum.reduce(tile)
        else:
            known = ~np.isnan(tile)
            count = known.sum(axis=0).astype(float)
            mean = np.where(known, tile, 0).sum(axis=0) / count
            deviations = np.where(known, tile - mean, 0)
            low, high = np.fmin.reduce(tile), np.fmax.reduce(tile)
        return count, mean, np.einsum("ij,ij->j", deviations, deviations), low, high


def _sparse_moments(matrix: Sparse) -> tuple[Floats, ...]:
    rows, width = matrix.shape
    runs = slices(matrix.nnz, max(_TILE_CELLS, 4 * width))

    def first_pass(runs: list[slice]) -> Floats:
        stored, missing, total, low, high = sums = np.zeros((5, width))
        low[:], high[:] = np.inf, -np.inf
        for run in runs:
            values, columns = matrix.data[run], matrix.indices[run].astype(np.intp)
            stored += np.bincount(columns, minlength=width)
            if (gaps := np.isnan(values)).any():
                missing += np.bincount(columns[gaps], minlength=width)
                values, columns = values[~gaps], columns[~gaps]
            total += np.bincount(columns, values, width)
            np.minimum.at(low, columns, values)
            np.maximum.at(high, columns, values)
        return sums

    def squared_deviations(runs: list[slice]) -> Floats:
        squares = np.zeros(width)
        for run in runs:
            columns = matrix.indices[run].astype(np.intp)
            squares += np.bincount(columns, np.fmax((matrix.data[run] - mean[columns]) ** 2, 0), width)
        return squares

    halves = [runs[::2], runs[1::2]]
    one, other = map_threads(first_pass, halves, matrix.nnz)
    stored, missing, total = one[:3] + other[:3]
    count, zeros = rows - missing, rows - stored
    mean = total / count
    beyond = np.where(count == 0, np.nan, np.where(zeros > 0, 0, np.inf))
    low = np.minimum(np.minimum(one[3], other[3]), beyond)
    high = np.maximum(np.maximum(one[4], other[4]), 0 - beyond)
    of_stored = np.add(*map_threads(squared_deviations, halves, matrix.nnz))
    return count, mean, of_stored + zeros * mean**2, low, high
