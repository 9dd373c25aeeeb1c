"""``class_weights="balanced"`` balances the rows' weights, not their number."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC, LinearSVC

import svmstat as sv


def make_rows(classes):
    """The first class has the most rows and the least weight, so the two ways to balance pull apart."""
    random = np.random.default_rng(classes)
    y = np.repeat(np.arange(classes), [70, 30, 20][:classes])
    X = random.normal(size=(len(y), 2)) + np.array([[0, 0], [1, 0.5], [-0.5, 1]])[y]
    counts = np.where(y == 0, 1, random.integers(3, 9, len(y)))
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": np.array(list("pqr"))[y], "count": counts})


def decisions(spec, rows, new, weighted):
    workflow = sv.workflow("y ~ a + b", spec)
    fit = (workflow.add_case_weights("count") if weighted else workflow).fit(rows)
    return fit.predict(new, "decision").to_numpy()


LINEAR = sv.svm_linear(class_weights="balanced", cost=0.3)
RADIAL = sv.svm_rbf(class_weights="balanced", cost=0.3, rbf_sigma=0.5, scaled=False)
RADIAL = RADIAL.set_engine("auto", tolerance=1e-8)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("spec", [LINEAR, RADIAL], ids=["linear", "rbf"])
def test_weights_equal_repeated_rows(spec, classes):
    rows = make_rows(classes)
    repeated = rows.loc[rows.index.repeat(rows["count"])]
    assert decisions(spec, rows, rows, True) == pytest.approx(
        decisions(spec, repeated, rows, False), abs=1e-5
    )


@pytest.mark.parametrize(
    ("spec", "peer"),
    [
        (LINEAR, LinearSVC(C=0.3, class_weight="balanced", tol=1e-12)),
        (RADIAL, SVC(C=0.3, gamma=0.5, class_weight="balanced", tol=1e-9)),
    ],
    ids=["linear", "rbf"],
)
def test_weights_equal_scikit_learn_on_repeated_rows(spec, peer):
    rows = make_rows(2)
    repeated = rows.loc[rows.index.repeat(rows["count"])]
    expected = -peer.fit(repeated[["a", "b"]], repeated["y"]).decision_function(rows[["a", "b"]])
    assert decisions(spec, rows, rows, True)[:, 0] == pytest.approx(expected, abs=1e-5)
