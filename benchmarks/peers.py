"""The peers doing the same work as in `ours`, with the same normalizing. They run in their own environment."""

import numpy as np
from sklearn import svm
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import data, objectives


def _apart(frame):
    return frame.drop(columns="y"), frame["y"].to_numpy()


def _standardized(X, dtype=float):
    """With R's n - 1, so that the problem is the same. This is quicker than StandardScaler."""
    values = X.to_numpy()
    values = values - values.mean(axis=0)
    values /= np.sqrt(np.einsum("ij,ij->j", values, values) / (len(values) - 1))
    return np.ascontiguousarray(values, dtype=dtype)


def _multicore(X, y, options):
    from liblinear.liblinearutil import train
    from scipy.sparse import csr_matrix

    model = train(y, csr_matrix(X), f"{options} -B 1 -m 2 -q")
    theta = np.array(model.w[: X.shape[1] + 1]) * (1 if "-s 11" in options or model.label[0] == 1 else -1)
    return theta[:-1], theta[-1]


def _weights(model):
    return np.ravel(model.coef_), float(np.ravel(model.intercept_)[0])


def _kernel_machines(peer):
    """The module that has SVC and SVR, and the float type to give it."""
    if peer.startswith("intelex"):
        from sklearnex import svm as accelerated

        return accelerated, np.float32 if "float32" in peer else float
    return svm, float


def linear(peer, n, p, hinge=False, **shape):
    X, y = _apart(data.table(n, p, **shape))
    regression = shape.get("regression", False)

    def fit():
        if peer == "liblinear-multicore":
            return _multicore(_standardized(X), y, "-s 11 -p 0.1" if regression else "-s 2")
        if hinge:
            return _weights(_kernel_machines(peer)[0].SVC(kernel="linear").fit(_standardized(X), y))
        model = (
            svm.LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive") if regression else svm.LinearSVC()
        )
        return _weights(model.fit(_standardized(X), y))

    def objective(theta):
        scores = _standardized(X) @ theta[0] + theta[1]
        return objectives.linear(*theta, scores, y, 1, regression=regression, hinge=hinge)

    return fit, objective


def sparse(peer, n, p, per_row):
    X, y = data.sparse_counts(n, p, per_row)
    tolerance = 1e-7 if "tight" in peer else None

    def fit():
        if peer.startswith("liblinear"):
            return _multicore(X, y, f"-s 2 -e {tolerance or 0.01}")
        return _weights(svm.LinearSVC(tol=tolerance or 1e-4).fit(X, y))

    return fit, lambda theta: objectives.linear(*theta, X @ theta[0] + theta[1], y, 1)


def text(peer, n):
    frame = data.texts(n)
    return lambda: make_pipeline(TfidfVectorizer(), svm.LinearSVC()).fit(frame["text"], frame["y"]), None


def rbf(peer, n, p, cost, regression=False):
    X, y = _apart(data.table(n, p, regression=regression, curved=True))
    module, dtype = _kernel_machines(peer)
    model = (module.SVR if regression else module.SVC)(C=cost, gamma=1 / p, cache_size=1000)

    def objective(fit):
        rows = fit.support_
        return objectives.kernel_dual(
            _standardized(X)[rows], fit.dual_coef_[0], y[rows], 1 / p, regression=regression
        )

    return lambda: clone(model).fit(_standardized(X, dtype), y), objective


def landsat(peer, cost):
    X, y = _apart(data.landsat())
    module, dtype = _kernel_machines(peer)
    codes = np.unique(y, return_inverse=True)[1]
    return lambda: module.SVC(C=cost, gamma=1 / 3).fit(_standardized(X, dtype), codes), None


def rbf_predict(peer, n, p, rows):
    fit, new = rbf(peer, n, p, 1)[0](), data.more_rows(data.table(n, p, curved=True), rows)
    return lambda: fit.predict(_standardized(new, _kernel_machines(peer)[1])), None


def _search(model, grid, folds, frame):
    X, y = _apart(frame)
    folds = KFold(folds, shuffle=True, random_state=1)
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=folds, n_jobs=2, refit=False)
    return lambda: search.fit(X, y), None


def tune_linear(peer, n, p):
    return _search(svm.LinearSVC(), {"linearsvc__C": np.logspace(-10, 5, 20, base=2)}, 10, data.table(n, p))


def tune_rbf(peer, n, p):
    grid = {"svc__C": np.logspace(-2, 3, 6, base=4), "svc__gamma": np.logspace(-2, 1, 4, base=3) / p}
    return _search(_kernel_machines(peer)[0].SVC(), grid, 5, data.table(n, p, curved=True))


def _pipeline():
    return make_pipeline(StandardScaler(), svm.LinearSVC())


def bootstrap(peer, times):
    X, y = _apart(data.main_job())
    X, rng = X.to_numpy(), np.random.default_rng(1)
    draws = lambda: rng.integers(len(y), size=(times, len(y)))  # noqa: E731
    return lambda: [_pipeline().fit(X[rows], y[rows])[-1].coef_ for rows in draws()], None


def small_fit(peer):
    X, y = _apart(data.main_job())
    return lambda: _pipeline().fit(X, y), None


def predict_row(peer, p):
    X, y = _apart(data.table(1000, p))
    fit, row = _pipeline().fit(X, y), X.iloc[:1]
    return lambda: fit.predict(row), None
