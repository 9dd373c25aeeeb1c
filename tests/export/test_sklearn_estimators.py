"""The drop-in estimators against scikit-learn's own, solved tightly."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from svmstat import sklearn as ours
from svmstat.models.families import svm_linear
from svmstat.sklearn import solving

NAMES = ["LinearSVC", "LinearSVR", "SVC", "SVR"]
LABELS = np.array(["Yes", "no", "maybe", "Z"])  # numpy and R sort these differently


def data(name, k=2):
    if name.endswith("R"):
        X, y = make_regression(80, 4, noise=20, random_state=0)
        return X + 0.5, y / 50 + 2
    X, y = make_classification(90, 5, n_informative=4, n_redundant=0, n_classes=k, flip_y=0.1, random_state=0)
    return X + 0.5, LABELS[y]


def both(name, X, y, weights=None, **options):
    tight = {"tol": 1e-9, "max_iter": 10**6} | ({"random_state": 0} if name.startswith("Linear") else {})
    theirs = getattr(svm, name)(**options | tight).fit(X, y, weights)
    return getattr(ours, name)(**options).fit(X, y, weights), theirs


def assert_agree(mine, theirs, X, attributes):
    # 1e-4: libsvm keeps its kernel values as float32, which limits both sides.
    assert mine.engine_ != "scikit-learn"
    for name in attributes:
        found, expected = getattr(mine, name), getattr(theirs, name)
        assert sparse.issparse(found) == sparse.issparse(expected), name
        found, expected = (one.toarray() if sparse.issparse(one) else one for one in (found, expected))
        assert np.shape(found) == np.shape(expected), name
        np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=name)
    if hasattr(theirs, "classes_"):
        np.testing.assert_array_equal(mine.classes_, theirs.classes_)
        np.testing.assert_allclose(mine.decision_function(X), theirs.decision_function(X), atol=1e-4)
        np.testing.assert_array_equal(mine.predict(X), theirs.predict(X))
    else:
        np.testing.assert_allclose(mine.predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_passes_every_estimator_check(name):
    results = check_estimator(getattr(ours, name)())
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("name", NAMES)
def test_has_the_same_arguments_defaults_and_attributes(name):
    mine, theirs = getattr(ours, name)(), getattr(svm, name)()
    assert mine.get_params() == theirs.get_params()
    mine, theirs = both(name, *data(name))
    assert {key for key in vars(theirs) if key.endswith("_")} <= set(vars(mine))


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 0.05, "loss": "hinge"},
        {"C": 0.1, "penalty": "l1"},
        {"C": 0.1, "multi_class": "crammer_singer"},
        {"class_weight": "balanced"},
        {"class_weight": {"no": 3}},
        {"intercept_scaling": 0.05},
        {"intercept_scaling": 7, "penalty": "l1", "C": 0.1},
        {"fit_intercept": False},
        {"fit_intercept": False, "loss": "hinge", "C": 0.05},
        {"fit_intercept": False, "penalty": "l1", "C": 0.1},
    ],
    ids=str,
)
def test_linear_classifier(options, k):
    X, y = data("LinearSVC", k)
    assert_agree(*both("LinearSVC", X, y, **options), X, ["coef_", "intercept_"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"epsilon": 0.3, "loss": "squared_epsilon_insensitive"},
        {"fit_intercept": False},
        {"intercept_scaling": 3},
    ],
    ids=str,
)
def test_linear_regressor(options):
    X, y = data("LinearSVR")
    assert_agree(*both("LinearSVR", X, y, C=0.1, **options), X, ["coef_", "intercept_"])


KERNEL_ATTRIBUTES = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "shape_fit_"]


@pytest.mark.parametrize(("name", "k"), [("SVC", 2), ("SVC", 4), ("SVR", 0)])
@pytest.mark.parametrize(
    "options",
    [{}, {"gamma": "auto", "C": 3}, {"kernel": "poly", "coef0": 1, "C": 0.1}, {"kernel": "linear", "C": 0.1}],
    ids=str,
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_kernel_models(name, k, options, container):
    X, y = data(name, k)
    X = container(X)
    linear = ["coef_"] * (options.get("kernel") == "linear")
    assert_agree(*both(name, X, y, **options), X, KERNEL_ATTRIBUTES + linear)


@pytest.mark.parametrize(
    "options",
    [{"decision_function_shape": "ovo"}, {"break_ties": True}, {"class_weight": "balanced"}],
    ids=str,
)
def test_pairwise_options(options):
    X, y = data("SVC", 4)
    new = np.random.default_rng(0).normal(size=(500, 5)) * 2  # many of these tie in votes
    assert_agree(*both("SVC", X, y, **options), new, ["class_weight_"])


def test_more_than_ten_classes():
    X, y = np.random.default_rng(1).normal(size=(120, 3)), np.arange(120) % 12 * 3
    assert_agree(*both("SVC", X, y), X, KERNEL_ATTRIBUTES)


@pytest.mark.parametrize("name", NAMES)
def test_row_weights(name):
    X, y = data(name, 3)
    options = {"C": 0.1} if name.startswith("Linear") else {"gamma": 0.2}
    assert_agree(*both(name, X, y, 1 + np.arange(len(y)) % 3, **options), X, ["intercept_"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SVC", {"kernel": "sigmoid"}),
        ("SVC", {"kernel": lambda a, b: a @ b.T}),
        ("SVC", {"kernel": "poly", "degree": 2, "coef0": -1}),
        ("SVC", {"kernel": "poly", "degree": 21, "gamma": 0.01}),
        ("SVR", {"epsilon": 1000}),
        (
            "LinearSVC",
            {"multi_class": "crammer_singer", "fit_intercept": False, "C": 0.01, "random_state": 0},
        ),
    ],
)
def test_other_problems_go_to_scikit_learn_even_after_a_fit_of_ours(name, options):
    X, y = data(name, 3)
    mine = getattr(ours, name)().fit(X, y).set_params(**options).fit(X, y)
    assert mine.engine_ == "scikit-learn"
    np.testing.assert_array_equal(mine.predict(X), getattr(svm, name)(**options).fit(X, y).predict(X))


@pytest.mark.parametrize("container", [np.ascontiguousarray, np.asfortranarray, sparse.csr_matrix])
def test_training_rows_are_not_copied(container):
    X, y = data("LinearSVC")
    X = container(X)
    arrays = solving.training_arrays(ours.LinearSVC(), X, y, None)
    seen = solving.solve(svm_linear(center=False), arrays).scaled.X
    assert np.shares_memory(*((seen.data, X.data) if sparse.issparse(X) else (seen, X)))


def test_a_search_over_a_pipeline_scores_as_scikit_learn_does():
    X, y = data("SVC", 3)
    grid = {"svc__C": [0.1, 10], "svc__kernel": ["linear", "rbf"]}
    mine, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3).fit(X, y)
        for model in (ours.SVC(), svm.SVC(tol=1e-8))
    )
    np.testing.assert_allclose(mine.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(mine)).predict(X), theirs.predict(X))
