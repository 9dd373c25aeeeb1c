"""Calibration against scikit-learn's Platt scaling, and against probabilities that are known."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC

import svmstat as sv

FOUR = {"x": [0, 1, 2, 3], "y": [0, 0, 1, 1]}


def clouds(n, shares=(0.85, 0.15), seed=0):
    """Normal clouds, and each row's true probabilities."""
    rng = np.random.default_rng(seed)
    centres = np.array([[0, 0], [1.5, 1], [-1, 2], [2, -1.5]])[: len(shares)]
    y = rng.choice(len(shares), n, p=shares)
    X = centres[y] + rng.normal(size=(n, 2))
    odds = shares * np.exp(-((X[:, None] - centres) ** 2).sum(axis=2) / 2)
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": np.array(list("pqrs"))[y]}), odds / odds.sum(1)[
        :, None
    ]


def chances(fit, rows):
    return fit.predict(rows, type="prob").to_numpy()


@pytest.mark.filterwarnings("ignore:On held-out rows")  # four rows show nothing
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    "spec", [sv.svm_linear(), sv.svm_linear(event=0), sv.svm_rbf(), sv.svm_poly(degree=2)]
)
def test_on_four_rows_the_likeliest_class_is_the_predicted_and_the_true_one(spec, seed):
    fit = sv.calibrate(sv.workflow("y ~ x", spec).fit(FOUR), FOUR, seed=seed)
    assert fit.predict(FOUR)["pred_class"].tolist() == chances(fit, FOUR).argmax(axis=1).tolist() == FOUR["y"]


def test_it_equals_scikit_learn_with_the_scaler_inside_each_fold():
    rows, _ = clouds(200)
    folds, X = sv.vfold_cv(rows, 4, seed=1), rows[["a", "b"]]
    fit = sv.workflow(sv.recipe("y ~ .", rows).step_range("a", "b"), sv.svm_linear(cost=0.3)).fit(rows)
    peer = make_pipeline(MinMaxScaler(clip=True), LinearSVC(C=0.3 * 4 / 3, tol=1e-12))
    splits = [partition.rows() for partition in folds.partitions]
    (platt,) = (
        CalibratedClassifierCV(peer, cv=splits, ensemble=False).fit(X, rows["y"]).calibrated_classifiers_
    )
    expected = platt.calibrators[0].predict(-fit.predict(rows, type="decision")["decision"].to_numpy())
    assert chances(sv.calibrate(fit, resamples=folds), rows)[:, 1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda recipe: sv.workflow(recipe, sv.svm_linear(class_weights="balanced")),
        lambda recipe: sv.workflow(recipe.step_downsample("y"), sv.svm_linear()),
        lambda recipe: sv.workflow(recipe.step_upsample("y"), sv.svm_linear()),
        lambda recipe: sv.workflow(recipe, sv.svm_linear(cost=1e-6)),
        lambda recipe: sv.workflow(recipe, sv.svm_linear()).add_case_weights("weight"),
        lambda recipe: sv.workflow(recipe, sv.logistic_reg(class_weights={"q": 9})),
    ],
)
def test_probabilities_are_for_the_real_class_shares(change):
    rows, truth = clouds(3000)
    rows["weight"] = np.where(rows["y"] == "q", 6.0, 1.0)
    found = chances(sv.calibrate(change(sv.recipe("y ~ a + b", rows)).fit(rows)), rows)[:, 1]
    assert found.mean() == pytest.approx((rows["y"] == "q").mean(), abs=0.005)
    assert np.abs(found - truth[:, 1]).mean() < 0.015


def test_counts_stand_for_repeated_rows():
    rows, _ = clouds(1000)
    rows["count"] = np.where(rows["y"] == "q", 5, 1)
    fit = sv.calibrate(sv.workflow("y ~ a + b", sv.svm_linear()).fit(rows), case_weights="count")
    share = np.average(rows["y"] == "q", weights=rows["count"])
    assert np.average(chances(fit, rows)[:, 1], weights=rows["count"]) == pytest.approx(share, abs=0.005)


@pytest.mark.parametrize(
    "spec",
    [sv.svm_linear(class_weights="balanced"), sv.svm_linear(loss="hinge", intercept="free"), sv.svm_rbf()],
)
def test_four_classes_come_nearer_the_truth_than_scikit_learn_does(spec):
    shares = (0.5, 0.25, 0.15, 0.1)
    (rows, _), (test, truth) = clouds(1000, shares), clouds(1000, shares, seed=1)
    fit = sv.calibrate(sv.workflow("y ~ .", spec).fit(rows))
    found = chances(fit, test)
    assert found.sum(axis=1) == pytest.approx(1)
    assert (fit.predict(test)["pred_class"].cat.codes == found.argmax(axis=1)).all()
    peer = SVC(gamma=fit.model.spec.width) if spec.kernel else LinearSVC()
    peer = CalibratedClassifierCV(make_pipeline(StandardScaler(), peer), ensemble=False)
    theirs = peer.fit(rows[["a", "b"]], rows["y"]).predict_proba(test[["a", "b"]])
    assert np.abs(found - truth).mean() < np.abs(theirs - truth).mean()


def test_the_line_moves_to_even_odds_and_the_weights_stay():
    rows, _ = clouds(300)
    fit = sv.workflow("y ~ .", sv.svm_linear(class_weights="balanced")).fit(rows)
    calibrated = sv.calibrate(fit)
    on_line = {"a": [0.0, 2.0], "b": calibrated.boundary().line().y_at([0, 2])}
    assert chances(calibrated, on_line) == pytest.approx(0.5)
    assert calibrated.boundary().intercept > fit.boundary().intercept + 1
    pd.testing.assert_frame_equal(calibrated.tidy(), fit.tidy())
    assert fit.task.calibration is None


@pytest.mark.parametrize("dtype", [float, pd.SparseDtype(float, 0.0)])
def test_runs_workers_and_row_orders_agree(dtype):
    rows = clouds(200)[0].astype({"a": dtype, "b": dtype})
    fit = sv.workflow("y ~ .", sv.svm_linear()).fit(rows)
    expected = chances(sv.calibrate(fit), rows)
    assert (chances(sv.calibrate(fit, workers=2), rows) == expected).all()
    assert chances(sv.calibrate(fit, rows[::-1]), rows) == pytest.approx(expected, abs=1e-6)
    assert chances(sv.calibrate(sv.calibrate(fit)), rows) == pytest.approx(expected)
    assert chances(sv.calibrate(fit, seed=2), rows) != pytest.approx(expected, abs=1e-4)


def test_a_fit_that_memorizes_noise_is_flattened_with_a_warning_and_never_reversed():
    rows = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) % 2})  # each row's neighbours mislead
    fit = sv.workflow("y ~ x", sv.svm_rbf(cost=100, rbf_sigma=100)).fit(rows)
    with pytest.warns(sv.DataWarning, match="no better than chance"):
        calibrated = sv.calibrate(fit)
    assert chances(calibrated, rows) == pytest.approx(0.5, abs=0.01)
    assert calibrated.predict(rows)["pred_class"].tolist() == rows["y"].tolist()
    assert "chance" in calibrated.notes[-1]


def noise(n, shares, seed, width=2):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n, width))).add_prefix("x")
    classes = np.repeat(list("abcdefgh")[: len(shares)], np.round(np.multiply(shares, n)).astype(int))
    return rows.assign(y=classes)


def log_loss(fit, rows):
    return -np.log(
        chances(fit, rows)[np.arange(len(rows)), pd.Index(fit.classes).get_indexer(rows["y"])]
    ).mean()


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.53, 0.47), (0.7, 0.3), (0.4, 0.3, 0.2, 0.1)])
@pytest.mark.parametrize("width", [5, 20])
def test_a_narrow_kernel_on_noise_gives_every_new_row_the_class_shares(shares, width):
    for seed in range(4):
        fit = sv.calibrate(
            sv.workflow("y ~ .", sv.svm_rbf(rbf_sigma=100)).fit(noise(100, shares, seed, width))
        )
        assert np.abs(chances(fit, noise(500, shares, 99, width)) - shares).max() < 0.03


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize(
    ("n", "shares"), [(12, (0.5, 0.5)), (100, (0.5, 0.5)), (100, (0.97, 0.03)), (48, [0.125] * 8)]
)
@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf(rbf_sigma=100)], ids=["linear", "rbf"])
def test_noise_seldom_moves_the_probabilities_even_of_distant_rows(n, shares, spec):
    new = noise(200, shares, 99)
    new = pd.concat([new, new.assign(x0=new["x0"] * 1000)])
    fits = [sv.calibrate(sv.workflow("y ~ .", spec).fit(noise(n, shares, seed))) for seed in range(20)]
    # Each has a chance of 5% or less, so more than 3 of 20 has one of 1.6%.
    assert sum(np.abs(chances(fit, new) - shares).max() > 0.03 for fit in fits) <= 3


@pytest.mark.filterwarnings("ignore:On held-out rows")
def test_a_few_pairs_of_neighbours_that_agree_are_no_pattern():
    """In three columns, only a few rows are near enough to another for this kernel to see it."""
    workflow, shares = sv.workflow("y ~ .", sv.svm_rbf(rbf_sigma=100)), (0.5, 0.5)
    fits = [sv.calibrate(workflow.fit(noise(100, shares, seed, 3))) for seed in range(40)]
    new = noise(500, shares, 99, 3)
    # Each has a chance of 5%, so more than 5 of 40 has one of 1.4%.
    assert sum(np.abs(chances(fit, new) - 0.5).max() > 0.03 for fit in fits) <= 5


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize(("n", "shown"), [(200, False), (500, True)])  # 200 rows have too few neighbours
def test_a_fit_that_memorizes_a_real_pattern_is_no_surer_than_its_rows_allow(n, shown):
    (rows, _), (new, _) = clouds(n, (0.6, 0.4)), clouds(2000, (0.6, 0.4), seed=1)
    fit = sv.calibrate(sv.workflow("y ~ .", sv.svm_rbf(cost=0.8, rbf_sigma=300)).fit(rows))
    assert chances(fit, new)[:, 1].mean() == pytest.approx((rows["y"] == "q").mean(), abs=0.02)
    by_shares = -np.log(new["y"].map(rows["y"].value_counts(normalize=True))).mean()
    assert log_loss(fit, new) < by_shares - 0.02 if shown else np.ptp(chances(fit, new)[:, 1]) < 0.01
    assert chances(fit, rows).min() > 1e-4


@pytest.mark.parametrize(("stretch", "shift"), [(1, 3), (20, 0), (0.05, -1)])
def test_a_fit_on_another_scale_than_its_folds_gets_the_same_probabilities(stretch, shift):
    rows, truth = clouds(1000)
    fit = sv.workflow("y ~ .", sv.svm_linear()).fit(rows)
    scorer = fit.model.scorer
    scorer = replace(scorer, weights=scorer.weights * stretch, intercepts=scorer.intercepts * stretch + shift)
    moved = sv.calibrate(replace(fit, model=replace(fit.model, scorer=scorer)))
    assert np.abs(chances(moved, rows) - chances(sv.calibrate(fit), rows)).max() < 0.02
    assert np.abs(chances(moved, rows) - truth).mean() < 0.02


@pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")
@pytest.mark.parametrize("value", [9999, 1e9])
def test_one_wild_cell_does_not_flatten_the_probabilities(value):
    (rows, _), (new, truth) = clouds(600, (0.6, 0.4)), clouds(1000, (0.6, 0.4), seed=1)
    rows.loc[rows.index[rows["y"] == "q"][0], "a"] = value
    fit = sv.calibrate(sv.workflow("y ~ .", sv.svm_linear()).fit(rows))
    assert np.abs(chances(fit, new) - truth).mean() < 0.04


def test_large_counts_are_no_evidence():
    rows = noise(100, (0.5, 0.5), 0).assign(count=1000)
    rows["x0"] += 0.3 * (rows["y"] == "a")
    fit = sv.workflow("y ~ x0 + x1", sv.svm_linear()).fit(rows)
    with warnings.catch_warnings(action="ignore"):
        single, counted = sv.calibrate(fit), sv.calibrate(fit, case_weights="count")
    assert chances(counted, rows) == pytest.approx(chances(single, rows))


def test_incomplete_rows_and_a_level_of_one_row_are_no_obstacle():
    rows, truth = clouds(600)
    rows["site"] = ["only here", *["u"] * 599]
    rows.loc[1:5, "a"], rows.loc[6:9, "y"] = np.nan, None
    recipe = sv.recipe("y ~ .", rows).step_naomit("a", "y").step_dummy("site")
    found = chances(sv.calibrate(sv.workflow(recipe, sv.svm_linear()).fit(rows)), rows)
    assert np.isnan(found).any(axis=1).sum() == 5
    assert np.nanmean(np.abs(found - truth)) < 0.04


def test_bad_requests_name_their_cause():
    rows, _ = clouds(60)
    workflow = sv.workflow("y ~ .", sv.svm_linear())
    fit = workflow.fit(rows)
    refused = {
        "needs a fit": lambda: sv.calibrate(workflow, rows),
        "is for classifiers": lambda: sv.calibrate(sv.workflow("a ~ b", sv.svm_linear()).fit(rows)),
        "not the 60 rows": lambda: sv.calibrate(fit, rows.head(50)),
        "v=1": lambda: sv.calibrate(fit, v=1),
        "vfold_cv": lambda: sv.calibrate(fit, resamples=5),
        '"z" has one training row': lambda: sv.calibrate(workflow.fit(rows.assign(y=["z", *rows["y"][1:]]))),
        "fold cannot be fitted": lambda: sv.calibrate(fit, resamples=sv.group_vfold_cv(rows, "y")),
        "zero or more": lambda: sv.calibrate(fit, case_weights="a"),
    }
    for message, call in refused.items():
        with pytest.raises(sv.SvmstatError, match=message):
            call()
