"""Defaults that differ from R's on purpose, and what the arguments do."""

import threading

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.models.families import FAMILIES
from svmstat.solvers import engines

IRIS = sv.load_data("iris")
CONCRETE = sv.load_data("concrete").iloc[::3]
STRENGTH = CONCRETE.columns[-1]
CHANGES = {
    "cost": 0.01,
    "class_weights": {"versicolor": 5},
    "event": "virginica",
    "margin": 0.4,
    "epsilon": 0.4,
    "loss": "hinge",
    "penalty": "l1",
    "intercept": "free",
    "center": False,
    "multiclass": "crammer_singer",
    "rbf_sigma": 0.01,
    "degree": 2,
    "scale_factor": 0.02,
    "offset": 0.1,
}


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in FAMILIES for name in FAMILIES[family].arguments]
)
def test_every_argument_moves_the_fit(family, name):
    spec = getattr(sv, family)()
    spec = spec.set_args(**{"svm_poly": {"degree": 3}, "svm_sigmoid": {"scale_factor": 0.01}}.get(family, {}))
    formula = (
        "petal_width ~ petal_length + sepal_width"
        if name in ("margin", "epsilon")
        else "species ~ . - petal_length"
    )
    changed = spec.set_args(**{name: not spec.scaled if name == "scaled" else CHANGES[name]})
    before, after = (
        sv.workflow(formula, one).fit(IRIS[65:]).scores(IRIS).decision for one in (spec, changed)
    )
    assert np.abs(before - after).max() > 1e-3


def predictions(data, spec):
    steps = sv.recipe(f"{STRENGTH} ~ .", data).step_normalize(sv.all_numeric_predictors())
    return sv.workflow(steps, spec).fit(data).predict(data)["pred"]


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_distance_from_zero_does_not_change_a_regression(loss):
    shifted = CONCRETE.assign(**{STRENGTH: CONCRETE[STRENGTH] + 1e6})
    spec = sv.svm_linear(loss=loss)
    np.testing.assert_allclose(predictions(shifted, spec) - 1e6, predictions(CONCRETE, spec), atol=1e-5)
    assert (predictions(shifted, spec.set_args(center=False)) - 1e6 - CONCRETE[STRENGTH]).abs().mean() > 100


def test_a_small_outcome_is_not_swallowed_by_the_default_tube():
    small = CONCRETE.assign(**{STRENGTH: CONCRETE[STRENGTH] / 1e4})
    tube = sv.svm_linear(epsilon=0.1 * CONCRETE[STRENGTH].std())
    np.testing.assert_allclose(
        predictions(small, sv.svm_linear()) * 1e4, predictions(CONCRETE, tube), rtol=1e-7
    )


def test_class_weights_change_nothing_on_separable_data_and_glance_shows_why():
    spec = sv.svm_linear(cost=10, loss="hinge", intercept="free")
    plain, balanced = (
        sv.workflow("species ~ .", one).fit(IRIS[40:100])
        for one in (spec, spec.set_args(class_weights="balanced"))
    )
    np.testing.assert_allclose(balanced.tidy()["estimate"], plain.tidy()["estimate"], atol=1e-7)
    assert balanced.glance().loc[0, "n_at_bound"] == 0
    assert sv.workflow("species ~ .", spec).fit(IRIS[50:]).glance().loc[0, "n_at_bound"] > 0


@pytest.mark.parametrize(
    "spec",
    [
        sv.svm_linear(center=False),
        sv.svm_linear(center=False, loss="hinge"),
        sv.svm_linear(center=False, penalty="l1"),
        sv.svm_rbf(rbf_sigma=0.5, scaled=False),
        sv.logistic_reg(),
    ],
)
def test_a_row_weight_counts_as_that_many_copies(spec):
    data = IRIS[50:].drop(columns="petal_length")
    copies = np.random.default_rng(0).integers(0, 4, len(data))
    weighted = sv.workflow("species ~ .", spec).add_case_weights("w").fit(data.assign(w=copies))
    repeated = sv.workflow("species ~ .", spec).fit(data.loc[data.index.repeat(copies)])
    np.testing.assert_allclose(weighted.scores(data).decision, repeated.scores(data).decision, atol=1e-5)


def test_tidy_shows_every_class():
    tidy = sv.workflow("species ~ .", sv.svm_linear()).fit(IRIS).tidy()
    assert list(tidy.columns) == ["class", "term", "estimate"]
    assert tidy.groupby("class").size().to_dict() == {"setosa": 5, "versicolor": 5, "virginica": 5}


def test_kernel_support_vectors_and_dual_weights_rebuild_the_prediction():
    data = CONCRETE.iloc[:, [0, 3, -1]]
    fit = sv.workflow(f"{STRENGTH} ~ .", sv.svm_rbf(rbf_sigma=0.5)).fit(data)
    for support in (fit.support_vectors(), fit.support_vectors(data.iloc[::-1])):
        gaps = (data.to_numpy()[:, None, :2] - support.to_numpy()[None, :, :2]) / data.std().to_numpy()[:2]
        summed = np.exp(-0.5 * (gaps**2).sum(axis=2)) @ support["dual_weight"].to_numpy()
        assert np.ptp(fit.predict(data)["pred"] - summed) < 1e-3  # what is left is the intercept


def test_many_classes_and_sparse_columns_equal_their_dense_fit():
    rng = np.random.default_rng(0)
    X = rng.random((240, 300)) * (rng.random((240, 300)) < 0.01)
    dense = pd.DataFrame(X).add_prefix("x").assign(y=[f"c{index % 12}" for index in range(240)])
    stored = dense.astype(dict.fromkeys(dense.columns[:-1], pd.SparseDtype(float, 0.0)))
    for spec in (sv.svm_rbf(rbf_sigma=0.01), sv.svm_poly(degree=2, scaled=False), sv.svm_linear()):
        from_dense, from_sparse = (sv.workflow("y ~ .", spec).fit(data) for data in (dense, stored))
        np.testing.assert_allclose(
            from_sparse.scores(dense).decision, from_dense.scores(stored).decision, atol=1e-4
        )


def test_a_fit_that_cannot_converge_ends_and_says_so():
    data = CONCRETE.assign(strong=CONCRETE[STRENGTH] > 35).drop(columns=STRENGTH)[:150]
    with pytest.warns(sv.ConvergenceWarning, match="did not converge.*Normalize"):
        fit = sv.workflow("strong ~ .", sv.svm_poly(cost=1e4, degree=3, offset=-1e5, scaled=False)).fit(data)
    assert not fit.glance().loc[0, "converged"]
    assert "NOT CONVERGED" in repr(fit)


@pytest.mark.parametrize("data", [IRIS[:100], IRIS[50:].iloc[:, [0, 4]].assign(few=np.arange(100) < 5)])
def test_classes_separated_wholly_or_in_part_are_reported_for_logistic_regression(data):
    with pytest.warns(sv.ConvergenceWarning, match="separated"):
        sv.workflow("species ~ .", sv.logistic_reg()).fit(data)


def test_crammer_singer_stops_at_its_budget_with_a_usable_answer(monkeypatch):
    monkeypatch.setattr("svmstat.solvers.linear.liblinear._CRAMMER_SINGER_WORK", 1)
    with pytest.warns(sv.ConvergenceWarning):
        fit = sv.workflow("species ~ .", sv.svm_linear(cost=1e3, multiclass="crammer_singer")).fit(IRIS)
    assert fit.glance().loc[0, "iterations"] < 320
    assert (fit.predict(IRIS)["pred_class"] == IRIS["species"]).mean() > 0.9


@pytest.mark.parametrize(("cache_mb", "threads"), [(1000, 2), (3, 1)])
def test_pairs_share_the_cores_only_if_their_caches_fit_the_budget(monkeypatch, cache_mb, threads):
    data = IRIS.sample(900, replace=True, random_state=0)  # a pair's kernel matrix takes about 3 MB
    seen, solve, both_started = set(), engines.solve, threading.Barrier(threads, timeout=60)

    def watched(*arguments):
        if threading.get_ident() not in seen:
            seen.add(threading.get_ident())
            both_started.wait()
        return solve(*arguments)

    for module in ("svmstat.threads", "svmstat.models.fitting"):
        monkeypatch.setattr(f"{module}.core_count", lambda: 2)
    monkeypatch.setattr(engines, "solve", watched)
    sv.workflow("species ~ .", sv.svm_rbf().set_engine("auto", cache_mb=cache_mb)).fit(data)
    assert len(seen) == threads
