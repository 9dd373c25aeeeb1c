"""Solve a scikit-learn estimator's problem with svmstat's engines, straight from its arrays."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmstat.arrays import Floats, Integers, Matrix, is_sparse
from svmstat.errors import UnsupportedError
from svmstat.models.design import Design
from svmstat.models.fitting import Part, solve_contrasts
from svmstat.models.problem import ScaledProblem, scale_problem
from svmstat.models.specs import ModelSpec
from svmstat.tables.blocks import Block, Nominal, Numeric
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, Table


class Arrays(NamedTuple):
    """Checked training data. In classification `y` holds positions in `classes`."""

    X: Matrix
    y: np.ndarray
    classes: np.ndarray | None
    weights: Floats | None


class Solved(NamedTuple):
    """The problem as the solver saw it, and the answer for each class or pair."""

    scaled: ScaledProblem
    parts: list[Part]
    converged: bool

    @property
    def weights(self) -> Floats:
        return np.array([part.solution.w for part in self.parts])

    @property
    def intercepts(self) -> Floats:
        intercepts = np.array([part.solution.b for part in self.parts]) + self.scaled.task.center
        return intercepts if self.scaled.kernel else intercepts - self.weights @ self.scaled.center

    @property
    def iterations(self) -> Integers:
        return np.array([max(part.solution.iterations, 1) for part in self.parts])

    @property
    def engine(self) -> str:
        return "+".join(dict.fromkeys(part.solution.engine for part in self.parts))


def as_matrix(X: Any) -> Matrix:
    """Checked rows in svmstat's form, which shares their memory."""
    if not is_sparse(X):
        return X
    matrix = sparse.csr_array(X, copy=not X.has_canonical_format)
    matrix.sum_duplicates()
    return matrix


def training_arrays(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Arrays:
    """scikit-learn's own checks, but for the search for NaN, which `Design` makes as it goes."""
    estimator._validate_params()
    X, y = validate_data(estimator, X, y, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    weights = None
    if sample_weight is not None:
        given = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weights.shape != y.shape:
            remedy = f"Give one weight for each of {len(y)} rows."
            raise ValueError(f"sample_weight has the shape {weights.shape}. {remedy}")
    if not is_classifier(estimator):
        return Arrays(as_matrix(X), y.astype(float, copy=False), None, weights)
    if y.dtype.kind in "iu" and 0 <= y.min() <= y.max() < len(y):  # counting is far quicker than sorting
        present = np.bincount(y.astype(np.intp, copy=False)) > 0
        codes, classes = (present.cumsum() - 1)[y], np.flatnonzero(present).astype(y.dtype)
    else:
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
    return Arrays(as_matrix(X), codes, classes, weights)


def solve(
    spec: ModelSpec, arrays: Arrays, class_weights: Floats | None = None, enough: float = 0.0
) -> Solved:
    """Raises a `SvmstatError` for a problem that svmstat does not take. Within `enough`, it has converged."""
    if class_weights is not None and (class_weights != 1).any():
        spec = spec.set_args(class_weights=dict(enumerate(class_weights.tolist())))
    settled = spec.set_mode("regression" if arrays.classes is None else "classification")
    scaled = scale_problem(settled, _design(arrays))
    if scaled.kernel is not None and not scaled.kernel.convex:
        raise UnsupportedError("The problem is not convex, so only scikit-learn's path gives its answer.")
    parts = [part for (part,) in solve_contrasts(scaled, [spec.cost])]
    worst = max(part.solution.optimality for part in parts)
    converged = worst <= enough or all(part.solution.converged for part in parts)
    if not converged:
        message = f"The fit stopped {worst:.2g} from optimal. Scale the features or lower C."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return Solved(scaled, parts, converged)


def _design(arrays: Arrays) -> Design:
    X, y, classes, weights = arrays
    outcome = (
        Numeric(("y",), y[:, None]) if classes is None else Nominal("y", y, tuple(range(len(classes))), True)
    )
    blocks: list[Block] = [Numeric(tuple(map(str, range(X.shape[1]))), X), outcome]
    if weights is not None:
        blocks.append(Numeric(("weights",), weights[:, None]))
    design = Design.of(Table.of(blocks, len(y), {"y": OUTCOME, "weights": CASE_WEIGHTS}))
    if classes is not None and len(design.classes) < len(classes):
        raise UnsupportedError("Every row of a class has the weight zero.")
    return design
