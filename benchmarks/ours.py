"""svmstat doing each piece of work, through its public interface.

Each function makes its input, then returns the call to time and, where there is one, the objective of its result.
"""

import subprocess
import sys

import numpy as np

import svmstat as sv
from benchmarks import data, objectives


def _workflow(frame, spec):
    return sv.workflow(sv.recipe("y ~ .", frame).step_normalize(sv.all_numeric_predictors()), spec)


def linear(n, p, hinge=False, **shape):
    frame = data.table(n, p, **shape)
    spec = sv.svm_linear(loss="hinge", intercept="free") if hinge else sv.svm_linear()

    def objective(fit):
        *w, b = fit.tidy()["estimate"]
        scores, regression = fit.scores(frame).decision[:, 0], shape.get("regression", False)
        return objectives.linear(np.array(w), b, scores, frame["y"], 1, regression=regression, hinge=hinge)

    return lambda: _workflow(frame, spec).fit(frame), objective


def sparse(n, p, per_row):
    from svmstat.sklearn import LinearSVC

    X, y = data.sparse_counts(n, p, per_row)
    return (
        lambda: LinearSVC().fit(X, y),
        lambda fit: objectives.linear(fit.coef_[0], fit.intercept_[0], fit.decision_function(X), y, 1),
    )


def text(n):
    frame = data.texts(n)
    steps = sv.recipe("y ~ text", frame).step_tokenize("text").step_tfidf("text")
    return lambda: sv.workflow(steps, sv.svm_linear()).fit(frame), None


def rbf(n, p, cost, regression=False):
    frame = data.table(n, p, regression=regression, curved=True)
    spec = sv.svm_rbf(cost=cost, rbf_sigma=1 / p, scaled=False)

    def objective(fit):
        scorer = fit.model.scorer
        y = frame["y"].to_numpy()[scorer.rows]
        return objectives.kernel_dual(scorer.vectors, scorer.duals[:, 0], y, 1 / p, regression=regression)

    return lambda: _workflow(frame, spec).fit(frame), objective


def landsat(cost):
    frame = data.landsat()
    return lambda: _workflow(frame, sv.svm_rbf(cost=cost, rbf_sigma=1 / 3, scaled=False)).fit(frame), None


def rbf_predict(n, p, rows):
    fit, new = rbf(n, p, 1)[0](), data.more_rows(data.table(n, p, curved=True), rows)
    return lambda: fit.predict(new), None


def tune_linear(n, p):
    frame = data.table(n, p)
    flow, grid = _workflow(frame, sv.svm_linear(cost=sv.tune())), {"cost": np.logspace(-10, 5, 20, base=2)}
    return lambda: sv.tune_grid(flow, sv.vfold_cv(frame, v=10, seed=1), grid, metrics=["accuracy"]), None


def tune_rbf(n, p):
    frame = data.table(n, p, curved=True)
    flow = _workflow(frame, sv.svm_rbf(cost=sv.tune(), rbf_sigma=sv.tune(), scaled=False))
    grid = {"cost": np.logspace(-2, 3, 6, base=4), "rbf_sigma": np.logspace(-2, 1, 4, base=3) / p}
    return lambda: sv.tune_grid(flow, sv.vfold_cv(frame, v=5, seed=1), grid, metrics=["accuracy"]), None


def bootstrap(times):
    frame = data.main_job()
    fit = _workflow(frame, sv.svm_linear()).fit(frame)
    return lambda: sv.infer(fit, frame, method="bootstrap", times=times, seed=1), None


def small_fit():
    frame = data.main_job()
    return lambda: _workflow(frame, sv.svm_linear()).fit(frame), None


def predict_row(p):
    frame = data.table(1000, p)
    fit, row = _workflow(frame, sv.svm_linear()).fit(frame), frame.drop(columns="y").iloc[:1]
    return lambda: fit.predict(row), None


MAIN_JOB = """
import svmstat as sv
train = sv.initial_split(sv.clean_names(sv.read_table("data/breast-cancer.csv")), seed=123).training()
steps = sv.recipe("class ~ bland_chromatin + single_epithelial_cell_size", train)
print(sv.workflow(steps.step_normalize(sv.all_numeric_predictors()), sv.svm_linear()).fit(train).boundary())
"""


def main_job():
    return lambda: subprocess.run(
        [sys.executable, "-c", MAIN_JOB], cwd=data.ROOT, check=True, capture_output=True
    ), None


def feature(group, n, name, peer=None):
    """One entry of `features`, or with `peer` the call that stands beside it."""
    from benchmarks import features

    entries = getattr(features, group)(n)
    _, ours, theirs = next(entry for entry in entries if entry[0] == name)
    return lambda alive=entries: (theirs if peer else ours)(), None  # the generator owns the scratch files


def feed_liblinear(n, p, peer=None):
    from svmstat.solvers.linear.liblinear_api import Data, train

    frame = data.table(n, p)
    y = 2.0 * frame.pop("y").to_numpy() - 1
    X = ((frame - frame.mean()) / frame.std()).to_numpy()
    nodes = Data(X)
    return (lambda: train(nodes, y, 2, 1, 1e-9)) if peer else (lambda: Data(X)), None
