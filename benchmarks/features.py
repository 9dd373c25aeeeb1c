"""Time every other feature on a small and a large input, beside a peer where there is one.

Run ``python -m benchmarks.features [PATTERN]``. The output is for finding the worst gap, and is not kept.
"""

import io
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import decomposition, feature_selection, impute, model_selection, preprocessing, svm
from sklearn import metrics as peer_metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline

import svmstat as sv
import svmstat.sklearn
from benchmarks import data
from benchmarks.measure import best_time, duration

SIZES = (500, 200_000)


def steps(n):
    frame = data.table(n, 20, correlated=True, seed=3)
    X = frame.drop(columns="y")
    positive, gappy = frame.abs(), frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    kinds = (X.iloc[:, :5] // 4).astype(int).astype(str).assign(y=frame["y"])
    words = data.texts(n, seed=3)
    everything = sv.all_predictors()
    for name, rows, arguments, peer in (
        ("normalize", frame, {}, preprocessing.StandardScaler()),
        ("range", frame, {}, preprocessing.MinMaxScaler()),
        ("impute_mean", gappy, {}, impute.SimpleImputer()),
        ("impute_median", gappy, {}, impute.SimpleImputer(strategy="median")),
        ("impute_mode", kinds, {}, impute.SimpleImputer(strategy="most_frequent")),
        ("dummy", kinds, {}, preprocessing.OneHotEncoder(drop="first")),
        ("other", kinds, {}, preprocessing.OrdinalEncoder(min_frequency=0.05)),
        ("novel", kinds, {}, None),
        ("zv", frame, {}, feature_selection.VarianceThreshold()),
        ("nzv", frame, {}, None),
        ("corr", frame, {}, None),
        ("naomit", gappy, {}, None),
        ("log", positive, {}, preprocessing.FunctionTransformer(np.log)),
        ("BoxCox", positive, {}, preprocessing.PowerTransformer("box-cox", standardize=False)),
        ("YeoJohnson", frame, {}, preprocessing.PowerTransformer(standardize=False)),
        ("poly", frame, {"degree": 3}, None),
        ("pca", frame, {}, decomposition.PCA(5)),
    ):
        predictors = rows.drop(columns="y")
        recipe = getattr(sv.recipe("y ~ .", rows), f"step_{name}")(everything, **arguments)
        yield (
            f"step_{name}",
            recipe.prep,
            peer and (lambda peer=peer, X=predictors: peer.fit_transform(X)),
        )
    products = preprocessing.PolynomialFeatures(interaction_only=True)
    crossed = sv.recipe("y ~ .", frame).step_interact("~ (x0 + x1 + x2 + x3 + x4 + x5)^2")
    yield "step_interact", crossed.prep, lambda: products.fit_transform(X.iloc[:, :6])
    yield "step_upsample", sv.recipe("y ~ .", frame).step_upsample("y").prep, None
    grams = sv.recipe("y ~ .", words).step_tokenize("text").step_stopwords("text")
    grams = grams.step_ngram("text", num_tokens=2, min_num_tokens=1).step_tokenfilter("text").step_tf("text")
    counter = CountVectorizer(stop_words="english", ngram_range=(1, 2), max_features=100)
    yield "text steps with bigrams", grams.prep, lambda: counter.fit_transform(words["text"])


def splits(n):
    frame = data.table(n, 20, seed=3)
    yield (
        "initial_split, strata",
        lambda: (split := sv.initial_split(frame, strata="y", seed=1), split.training(), split.testing()),
        lambda: model_selection.train_test_split(frame, stratify=frame["y"], random_state=1),
    )
    yield (
        "vfold_cv, strata",
        lambda: [fold.training_rows for fold in sv.vfold_cv(frame, strata="y", seed=1)],
        lambda: list(model_selection.StratifiedKFold(10, shuffle=True).split(frame, frame["y"])),
    )
    yield "bootstraps", lambda: [one.training_rows for one in sv.bootstraps(frame, seed=1)], None


def _workflow(frame, spec):
    return sv.workflow(sv.recipe("y ~ .", frame).step_normalize(sv.all_predictors()), spec)


def _scaled(model):
    return make_pipeline(preprocessing.StandardScaler(), model)


def models(n):
    frame = data.table(n, 20, correlated=True, seed=3)
    X, y = frame.drop(columns="y"), frame["y"]
    five = frame.assign(y=pd.qcut(X["x0"] / X["x0"].std() + y, 5, labels=list("abcde")))
    few = frame.iloc[:10_000]
    for name, rows, spec, peer in (
        ("five classes", five, sv.svm_linear(), svm.LinearSVC()),
        ("balanced", frame, sv.svm_linear(class_weights="balanced"), svm.LinearSVC(class_weight="balanced")),
        ("hinge", frame, sv.svm_linear(loss="hinge"), svm.LinearSVC(loss="hinge")),
        ("L1", frame, sv.svm_linear(penalty="l1"), svm.LinearSVC(penalty="l1")),
        ("RBF, to 10,000 rows", few, sv.svm_rbf(rbf_sigma=0.05), svm.SVC(gamma=0.05)),
        (
            "cubic, to 10,000 rows",
            few,
            sv.svm_poly(degree=3, scale_factor=0.05),
            svm.SVC(kernel="poly", coef0=1),
        ),
        (
            "sigmoid, to 10,000 rows",
            few,
            sv.svm_sigmoid(scale_factor=0.05),
            svm.SVC(kernel="sigmoid", coef0=1),
        ),
    ):
        ours, theirs = _workflow(rows, spec), _scaled(peer)
        yield (
            f"fit, {name}",
            lambda ours=ours, rows=rows: ours.fit(rows),
            lambda theirs=theirs, rows=rows: theirs.fit(rows.iloc[:, :-1], rows["y"]),
        )
    yield "fit, logistic_reg", lambda: _workflow(frame, sv.logistic_reg()).fit(frame), None
    Z = preprocessing.scale(np.ascontiguousarray(X))
    yield (
        "svmstat.sklearn.LinearSVC",
        lambda: svmstat.sklearn.LinearSVC().fit(Z, y),
        lambda: svm.LinearSVC().fit(Z, y),
    )
    fit, pipeline = _workflow(frame, sv.svm_linear()).fit(frame), _scaled(svm.LinearSVC()).fit(X, y)
    yield "predict", lambda: fit.predict(frame), lambda: pipeline.predict(X)
    yield "boundary", fit.boundary, None
    yield "infer", lambda: sv.infer(fit).tidy(), None
    yield (
        "calibrate",
        lambda: sv.calibrate(fit),
        lambda: CalibratedClassifierCV(pipeline, ensemble=False).fit(X, y),
    )
    yield (
        "permutation_importance",
        lambda: sv.permutation_importance(fit, frame, times=2),
        (lambda: permutation_importance(pipeline, X, y, scoring="roc_auc", n_repeats=2)),
    )
    rivals = {"a": _workflow(frame, sv.svm_linear()), "b": _workflow(frame, sv.svm_linear(cost=1e-3))}
    yield "compare", lambda: sv.compare(rivals, sv.vfold_cv(frame, seed=1)), None
    scored = fit.augment(frame)
    for ours, theirs, column in (
        (sv.accuracy, peer_metrics.accuracy_score, "pred_class"),
        (sv.mcc, peer_metrics.matthews_corrcoef, "pred_class"),
        (sv.conf_mat, peer_metrics.confusion_matrix, "pred_class"),
        (sv.roc_auc, peer_metrics.roc_auc_score, "decision"),
        (sv.pr_curve, peer_metrics.precision_recall_curve, "decision"),
    ):
        yield (
            theirs.__name__,
            lambda ours=ours: ours(scored, "y"),
            lambda theirs=theirs, column=column: theirs(y, scored[column]),
        )


def _command(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def outputs(n):
    frame = data.table(n, 2, seed=3)
    fit, curved = (
        _workflow(frame, sv.svm_linear()).fit(frame),
        _workflow(frame, sv.svm_rbf()).fit(frame[:2000]),
    )

    def drawn(plot):
        return lambda: plot().save(io.BytesIO(), format="png", dpi=100, verbose=False)

    yield "plot_boundary", drawn(lambda: sv.plot_boundary(fit, frame)), None
    yield (
        "plot_boundary, 200 x 200 regions",
        drawn(lambda: sv.plot_boundary(curved, frame, resolution=200)),
        None,
    )
    yield "plot_roc", drawn(lambda: sv.plot_roc(fit, frame)), None
    yield "to_sql", lambda: sv.to_sql(fit, "rows"), None
    if sv.r_status().available:
        yield "check_parity", lambda: sv.check_parity(fit, frame), None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield (
            "report, without R",
            lambda: sv.report(fit, frame, frame, path=folder / "a.html", parity=None),
            None,
        )
        yield "save and load", lambda: (sv.save(fit, folder / "m.json"), sv.load(folder / "m.json")), None
        rows = data.table(5 * n, 8).round(4)
        rows.assign(y=rows["y"].map({0: "no", 1: "yes"})).to_csv(path := folder / "rows.csv", index=False)
        yield "read_table, five times the rows", lambda: sv.read_table(path), lambda: pd.read_csv(path)
        yield (
            "svmstat fit, five times the rows",
            _command("-m", "svmstat", "fit", path, "y ~ .", "--save", folder / "c.json"),
            None,
        )
        yield (
            "svmstat predict, five times the rows",
            _command("-m", "svmstat", "predict", folder / "c.json", path),
            None,
        )
    if n == SIZES[0]:
        yield "svmstat --help", _command("-m", "svmstat", "--help"), None
        yield "import svmstat", _command("-c", "import svmstat"), None


def main(pattern=""):
    warnings.simplefilter("ignore")
    for n in SIZES:
        for group in (steps, splits, models, outputs):
            for name, ours, peer in group(n):
                if re.search(pattern, name):
                    seconds = best_time(ours, 0.5)[0]
                    beside = (
                        f"{duration(theirs := best_time(peer, 0.5)[0]):>10} {theirs / seconds:7.1f}x"
                        if peer
                        else ""
                    )
                    print(f"{name:42} {n:>8,} {duration(seconds):>10} {beside}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
