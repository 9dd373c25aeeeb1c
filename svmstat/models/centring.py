"""What is subtracted from each column, and divided into it, before the solver sees it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from svmstat.arrays import Floats, Matrix, is_sparse
from svmstat.tables.summary import Summary, medians
from svmstat.tables.wild import ordinary_ranges

if TYPE_CHECKING:
    from svmstat.models.specs import ModelSpec


def center_and_scale(
    spec: ModelSpec, X: Matrix, summary: Summary, coded: np.ndarray | bool = False
) -> tuple[Floats, Floats]:
    """kernlab standardizes all but the columns `coded` from factors. LIBLINEAR's far columns lose their median."""
    standardized = np.logical_and(spec.scaled, np.logical_not(coded))
    scale = np.where(standardized & (summary.sd > 0), summary.sd, 1.0)
    if spec.scaled and not is_sparse(X):
        return np.where(standardized, summary.mean, 0.0), scale
    center = np.zeros(len(scale))
    if spec.center:
        far = np.flatnonzero(_far_from_zero(X, summary))
        center[far] = medians(X, far)
    return center, scale


def _far_from_zero(X: Matrix, summary: Summary) -> np.ndarray:
    """The columns whose range excludes zero, or would but for a wild value, such as a year with one -9999."""
    low, high, mean = summary.low, summary.high, summary.mean
    far = (low > 0) | (high < 0)
    if is_sparse(X):  # subtracting from a column with any zero would fill it in
        return far
    starts_at_zero = ((low == 0) & (2 * mean < high)) | ((high == 0) & (2 * mean > low))
    already_centred = np.abs(mean) <= 1e-9 * summary.sd
    if (doubtful := ~(far | starts_at_zero | already_centred)).any():
        for column, (least, greatest) in ordinary_ranges(X, summary, doubtful).items():
            far[column] = least > 1 or greatest < -1
    return far
