"""scikit-learn's four SVM estimators, with svmstat's engines behind ``fit`` and ``predict``."""

from itertools import combinations
from typing import Any, Self, cast

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from svmstat.arrays import Floats, Matrix, is_sparse, take_rows
from svmstat.errors import SvmstatError, UnsupportedError
from svmstat.models.families import svm_linear, svm_poly, svm_rbf
from svmstat.models.fitted import KernelScorer, LinearScorer
from svmstat.models.fitting import dual_matrix
from svmstat.models.kernel_width import variance_rule
from svmstat.models.specs import ModelSpec
from svmstat.sklearn.solving import Arrays, Solved, as_matrix, solve, training_arrays

_HANDED_OVER = "scikit-learn"
# A constant column this small, beside features near 1, moves no score by a rounding error.
_NO_INTERCEPT = 2.0**-40
# With few rows it costs nothing to solve past libsvm's float32 rounding, so that weights equal repeated rows.
_FEW_ROWS, _EXACT = 200, 1e-10


class _Accelerated:
    """Fits with svmstat where it can, and otherwise lets the scikit-learn parent fit or refuse."""

    engine_: str

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. ``engine_`` then names the engine that ran."""
        try:
            self._check_supported()
            self.engine_ = self._fit_arrays(training_arrays(self, X, y, sample_weight)).engine
        except SvmstatError:
            self.engine_ = _HANDED_OVER
        if self.engine_ == _HANDED_OVER:
            super().fit(X, y, sample_weight)  # type: ignore[misc]
        return self

    def _check_supported(self) -> None:
        raise NotImplementedError

    def _fit_arrays(self, arrays: Arrays) -> Solved:
        raise NotImplementedError


class _Linear(_Accelerated):
    def _check_supported(self: Any) -> None:
        plain = self.fit_intercept and self.intercept_scaling == 1
        if getattr(self, "multi_class", None) == "crammer_singer" and not plain:
            raise UnsupportedError("This engine's thresholds do not scale with the data.")

    def _solve(self: Any, spec: ModelSpec, arrays: Arrays, class_weights: Floats | None = None) -> Solved:
        """LIBLINEAR's constant column of s is one of 1, with the features divided by s and the cost to match."""
        s = float(self.intercept_scaling) if self.fit_intercept else _NO_INTERCEPT
        if s != 1:
            spec = spec.set_args(cost=spec.cost * s ** (1 if spec.penalty.norm == "l1" else 2))
            arrays = arrays._replace(X=cast(Matrix, arrays.X / s))
        solved = solve(spec, arrays, class_weights)
        self.coef_ = solved.weights / s
        self.intercept_ = solved.intercepts if self.fit_intercept else 0.0
        self.n_iter_ = int(solved.iterations.max())
        return solved


class LinearSVC(_Linear, svm.LinearSVC):
    """``sklearn.svm.LinearSVC``, solved to its optimum.

    The arguments and attributes are scikit-learn's. `dual`, `tol`, `max_iter` and `random_state` only steer
    its solver, so they change nothing here.

    Examples
    --------
    >>> from svmstat.sklearn import LinearSVC
    >>> LinearSVC().fit([[-2], [-1], [1], [2]], ["a", "a", "b", "b"]).coef_.round(3).tolist()
    [[0.8]]
    """

    def _fit_arrays(self, arrays: Arrays) -> Solved:
        spec = svm_linear(cost=self.C, loss=self.loss, penalty=self.penalty, center=False)
        if self.multi_class == "crammer_singer":
            spec = svm_linear(cost=self.C, multiclass="crammer_singer", center=False)
        solved = self._solve(spec, arrays, _class_weights(self.class_weight, arrays, arrays.weights))
        self.classes_ = arrays.classes
        return solved


class LinearSVR(_Linear, svm.LinearSVR):
    """``sklearn.svm.LinearSVR``, solved to its optimum; see `LinearSVC`."""

    def _fit_arrays(self, arrays: Arrays) -> Solved:
        spec = svm_linear(cost=self.C, loss=self.loss, epsilon=self.epsilon, center=False)
        solved = self._solve(spec, arrays)
        self.coef_: Floats = self.coef_[0]
        return solved


class _Kernel(_Accelerated):
    def _check_supported(self: Any) -> None:
        if self.kernel not in ("linear", "rbf", "poly") or getattr(self, "probability", None) is True:
            raise UnsupportedError("These options belong to libsvm.")

    def _spec(self: Any, arrays: Arrays, **shared: Any) -> ModelSpec:
        X = arrays.X
        if self.kernel == "linear":
            return svm_linear(cost=self.C, loss="hinge", intercept="free", **shared)
        with np.errstate(invalid="ignore"):  # the design refuses infinity
            rules = {"scale": lambda: _scale_rule(X, arrays.weights), "auto": lambda: 1 / X.shape[1]}
            self._gamma = rules[self.gamma]() if self.gamma in rules else self.gamma
        shared |= {"cost": self.C, "scaled": False}
        if self.kernel == "rbf":
            spec = svm_rbf(rbf_sigma=self._gamma, **shared)
        else:
            spec = svm_poly(scale_factor=self._gamma, degree=self.degree, offset=self.coef0, **shared)
        tolerance = min(self.tol, _EXACT) if len(arrays.y) <= _FEW_ROWS else self.tol
        return spec.set_engine("auto", tolerance=tolerance, cache_mb=self.cache_size)

    def _keep(self: Any, solved: Solved, arrays: Arrays) -> None:
        """Set scikit-learn's attributes, which list the support vectors class by class."""
        scaled, design = solved.scaled, solved.scaled.design
        support = np.unique(np.concatenate([part.support for part in solved.parts]))
        sides = design.y[support] if design.classes else np.zeros(len(support), int)
        order = np.argsort(sides, kind="stable")
        duals, support = dual_matrix(solved.parts, support)[order], support[order]
        self.support_ = design.rows[support].astype(np.int32)
        self.support_vectors_ = take_rows(design.X, support)
        self.dual_coef_ = _by_other_class(duals, sides[order], len(design.classes))
        self.intercept_ = solved.intercepts
        self.fit_status_ = int(not solved.converged)
        self.shape_fit_ = arrays.X.shape
        self._n_support = np.bincount(sides, minlength=len(design.classes) or 1).astype(np.int32)
        self._sparse = is_sparse(arrays.X)
        if scaled.kernel is None:
            self._scorer = LinearScorer(solved.weights, self.intercept_)
        else:
            vectors = self.support_vectors_ if scaled.X is design.X else take_rows(scaled.X, support)
            self._scorer = KernelScorer(
                scaled.kernel, scaled.center, scaled.scale, vectors, duals, self.intercept_, self.support_
            )
        if self._sparse:
            self.support_vectors_ = sparse.csr_matrix(self.support_vectors_)
            self.dual_coef_ = sparse.csr_matrix(self.dual_coef_)
        # The parent's coef_ and converters to other formats read libsvm's signs from these.
        sign = -1 if len(design.classes) == 2 else 1
        self._dual_coef_, self._intercept_ = sign * self.dual_coef_, sign * self.intercept_

    def _is_ours(self) -> bool:
        check_is_fitted(self)
        return self.engine_ != _HANDED_OVER

    def _scores(self: Any, X: Any) -> Floats:
        rows = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self._scorer.decision(as_matrix(rows))


class SVC(_Kernel, svm.SVC):
    """``sklearn.svm.SVC``, with its arguments and attributes.

    `shrinking`, `max_iter` and `random_state` change nothing. A sigmoid, precomputed or callable kernel and
    ``probability=True`` are left to scikit-learn itself.
    """

    def _fit_arrays(self, arrays: Arrays) -> Solved:
        self.class_weight_ = _class_weights(self.class_weight, arrays, None)
        solved = solve(self._spec(arrays), arrays, self.class_weight_, self.tol)
        self._keep(solved, arrays)
        self.classes_: Any = arrays.classes
        self._task = solved.scaled.task
        self.n_iter_ = solved.iterations
        return solved

    def _decision_function(self, X: Any) -> Floats:
        if not self._is_ours():
            return super()._decision_function(X)
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row, by the votes of the pairs."""
        if not self._is_ours() or (self.break_ties and len(self.classes_) > 2):
            return super().predict(X)
        return self.classes_[self._task.scores(self._scores(X)).codes]


class SVR(_Kernel, svm.SVR):
    """``sklearn.svm.SVR``, with its arguments and attributes; see `SVC`."""

    def _fit_arrays(self, arrays: Arrays) -> Solved:
        solved = solve(self._spec(arrays, epsilon=self.epsilon), arrays, enough=self.tol)
        self._keep(solved, arrays)
        self.n_iter_ = int(solved.iterations[0])
        return solved

    def predict(self, X: Any) -> Floats:
        """The predicted value of each row."""
        return self._scores(X)[:, 0] if self._is_ours() else super().predict(X)


def _class_weights(class_weight: Any, arrays: Arrays, weights: Floats | None) -> Floats:
    classes: Any = arrays.classes
    if class_weight is None:
        return np.ones(len(classes))
    return compute_class_weight(class_weight, classes=classes, y=classes[arrays.y], sample_weight=weights)


def _scale_rule(X: Any, weights: Floats | None) -> float:
    """``gamma="scale"``. Unlike scikit-learn's, it counts a row of weight 2 as it would two such rows."""
    if weights is None or not weights.sum() > 0:
        return variance_rule(X)
    shares = weights / (weights.sum() * X.shape[1])
    mean = (shares @ X).sum()
    variance = (shares @ X.power(2)).sum() - mean**2 if is_sparse(X) else (shares @ (X - mean) ** 2).sum()
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0


def _by_other_class(duals: Any, sides: np.ndarray, n_classes: int) -> Floats:
    """libsvm's layout: for each support vector, its weight against each of the other classes in turn."""
    if n_classes <= 2:
        return duals.T.copy()
    stored = sparse.coo_array(duals)
    other = np.array(list(combinations(range(n_classes), 2))).sum(axis=1)[stored.col] - sides[stored.row]
    result = np.zeros((n_classes - 1, len(sides)))
    result[other - (other > sides[stored.row]), stored.row] = stored.data
    return result
