"""Comparisons equal hand calculations, and name a winner only when there is one."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import svmstat as sv
from benchmarks.false_winners import one_run
from svmstat.comparison import paired


@pytest.fixture
def models(flow):
    return {"weak": flow(sv.svm_linear(), "y ~ noise"), "good": flow(sv.svm_linear())}


def test_the_corrected_t_interval_by_hand(models, rows):
    folds = sv.vfold_cv(rows, 10, seed=1)
    result = sv.compare(models, folds)
    scores = {
        name: np.array(
            [
                sv.accuracy(flow.fit(fold.analysis()).augment(fold.assessment()), "y")["estimate"][0]
                for fold in folds
            ]
        )
        for name, flow in models.items()
    }
    gaps = scores["good"] - scores["weak"]
    error = gaps.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9)
    expected = [
        gaps.mean(),
        *stats.t.interval(0.95, 9, gaps.mean(), error),
        2 * stats.t.sf(gaps.mean() / error, 9),
    ]
    assert result.differences.iloc[0].tolist()[2:] == pytest.approx(expected)
    majority = np.mean([(fold.assessment()["y"] == fold.analysis()["y"].mode()[0]).mean() for fold in folds])
    assert result.scores["model"].tolist() == ["good", "weak", "baseline"]
    assert result.scores["estimate"].iloc[-1] == pytest.approx(majority)
    assert result.winner == "good"
    assert '"good" is better than "weak", "baseline" by more than noise' in repr(result)


def test_more_models_widen_the_intervals(models, folds):
    two, three = sv.compare(models, folds), sv.compare({**models, "twin": models["good"]}, folds)
    assert three.differences["p_value"][1] == pytest.approx(3 * two.differences["p_value"][0])
    assert three.differences["conf_low"][1] < two.differences["conf_low"][0]
    assert three.winner is None


def test_no_winner_is_said_plainly(models, flow, rows):
    folds = sv.vfold_cv(rows, seed=1)
    assert (
        "within noise of" in sv.compare({"linear": models["good"], "rbf": flow(sv.svm_rbf())}, folds).verdict
    )
    assert "better than the baseline" in sv.compare({"weak": models["weak"]}, folds).verdict


@pytest.mark.parametrize("metric", ["rmse", "rsq"])
def test_regression_on_resamples(flow, folds, metric):
    models = {name: flow(sv.svm_linear(), f"amount ~ {name}") for name in ("noise", "a + b")}
    result = sv.compare(models, folds, metric=metric)
    assert result.winner == "a + b"
    if metric == "rmse":
        errors = [fold.assessment()["amount"] - fold.analysis()["amount"].mean() for fold in folds]
        assert result.scores["estimate"].iloc[-1] == pytest.approx(
            np.mean([(e**2).mean() ** 0.5 for e in errors])
        )


def test_a_model_with_marks_is_tuned_inside_each_resample(flow, folds):
    workflow, grid = flow(sv.svm_rbf(), "y ~ noise"), {"cost": [0.1, 100], "rbf_sigma": [0.1, 30]}
    result = sv.compare({"tuned": sv.tune_grid(workflow, folds, grid)}, folds)
    for fold, score in zip(folds, result.per_resample["estimate"], strict=False):
        best = sv.tune_grid(workflow, sv.vfold_cv(fold.analysis(), 5, seed=1), grid).select_best()
        assert (
            score == sv.last_fit(sv.finalize_workflow(workflow, best), fold).collect_metrics()["estimate"][0]
        )


def test_a_test_set_gets_wilson_intervals_and_mcnemars_test(models, rows):
    fits, test = {name: flow.fit(rows.head(60)) for name, flow in models.items()}, rows.tail(60)
    result = sv.compare(fits, test)
    good, weak = (fits[name].predict(test)["pred_class"] == test["y"] for name in ("good", "weak"))
    wilson = stats.binomtest(good.sum(), 60).proportion_ci(method="wilson")
    assert result.scores.iloc[0].tolist()[1:] == pytest.approx([good.mean(), *wilson])
    gap = result.differences.iloc[0]
    assert gap["p_value"] == pytest.approx(stats.binomtest((good & ~weak).sum(), (good != weak).sum()).pvalue)
    assert 0 < gap["conf_low"] < gap["difference"] == pytest.approx(good.mean() - weak.mean())
    assert result.scores["estimate"].iloc[-1] == test["y"].value_counts(normalize=True).max()


def test_a_numeric_test_set(flow, rows):
    fits = {name: flow(sv.svm_linear(), f"amount ~ {name}").fit(rows.head(60)) for name in ("a", "a + b")}
    worse, better = (fit.augment(rows.tail(60))["resid"] for fit in fits.values())
    by_mae = sv.compare(fits, rows.tail(60), metric="mae").differences
    assert by_mae["p_value"][0] == pytest.approx(stats.ttest_rel(better.abs(), worse.abs()).pvalue)
    assert sv.compare(fits, rows.tail(60)).scores["estimate"][0] == pytest.approx((better**2).mean() ** 0.5)


def test_test_set_intervals_cover_the_truth():
    random = np.random.default_rng(1)
    rmse = [paired.row_mean(paired.rmse_terms(3 * random.normal(size=300)), 0.05) for _ in range(1000)]
    assert 0.93 < np.mean([low < 3 < high for _, low, high, _ in rmse]) < 0.97
    gaps = [paired.mcnemar(*(random.random((2, 100)) < [[0.9], [0.8]]), 0.05) for _ in range(1000)]
    assert 0.93 < np.mean([low < 0.1 < high for _, low, high, _ in gaps]) < 0.97


def test_equal_models_are_seldom_told_apart():
    runs = [one_run(seed, 100, (1, 1), "accuracy", "5 folds x 4") for seed in range(40)]
    _, ours, plain_t_test = np.sum(runs, axis=0)
    assert ours <= 4 < plain_t_test  # at a true 5%, more than 4 of 40 has a chance of 0.048


def test_all_models_are_scored_on_the_same_test_rows(models, rows):
    fits, test = {name: flow.fit(rows.head(60)) for name, flow in models.items()}, rows.tail(60).copy()
    test.loc[test.index[:10], "noise"] = np.nan
    with pytest.warns(sv.DataWarning, match="10 test rows"):
        result = sv.compare(fits, test)
    pd.testing.assert_frame_equal(result.scores, sv.compare(fits, test.tail(50)).scores)


@pytest.mark.parametrize("part", [slice(0, 60), slice(0, 120), slice(10, 40)])
def test_training_rows_are_refused_as_a_test_set(models, rows, part):
    with pytest.raises(sv.DataError, match="trained on"):
        sv.compare({"good": models["good"].fit(rows.head(60))}, rows.iloc[part])


def test_bad_input_is_named(models, flow, folds, rows):
    calls = {
        "in a dict": lambda: sv.compare(list(models.values()), folds),
        "other than": lambda: sv.compare({"baseline": models["good"]}, folds),
        "same thing": lambda: sv.compare({**models, "c": flow(sv.svm_linear(), "size ~ a")}, folds),
        "event no": lambda: sv.compare(
            {**models, "c": flow(sv.svm_linear(event="no"))}, folds, metric="sens"
        ),
        "needs fitted": lambda: sv.compare(models, rows),
        "one metric": lambda: sv.compare(models, folds, metric=["kap", "mcc"]),
        "level=95": lambda: sv.compare(models, folds, level=95),
        "One resample": lambda: sv.compare(models, sv.mc_cv(rows, times=1)),
        '"c": Every fit': lambda: sv.compare({"c": flow(sv.svm_linear(class_weights={"x": 2}))}, folds),
    }
    for message, call in calls.items():
        with pytest.raises(sv.SvmstatError, match=message):
            call()


def test_a_model_cannot_win_by_skipping_the_hard_rows():
    random = np.random.default_rng(0)
    x, hard = random.normal(size=300), np.arange(300) % 3 == 0
    data = pd.DataFrame({"x": np.where(hard, np.nan, x), "y": x + random.normal(size=300) / 5})
    recipe, folds = sv.recipe("y ~ x", data), sv.vfold_cv(data, 5, seed=1)
    recipes = {"omit": recipe.step_naomit("x"), "impute": recipe.step_impute_mean("x")}
    models = {name: sv.workflow(steps, sv.linear_reg()) for name, steps in recipes.items()}
    with pytest.warns(sv.DataWarning, match="Left out for all models: 100 assessment rows"):
        result = sv.compare(models, folds)
    assert result.winner is None
    seen, held = folds[0].analysis(), folds[0].assessment().dropna()
    said = [*(flow.fit(seen).predict(held)["pred"] for flow in models.values()), seen["y"].mean()]
    by_hand = [np.sqrt(np.mean((held["y"] - one) ** 2)) for one in said]
    np.testing.assert_allclose(result.per_resample.query("id == 'Fold1'")["estimate"], by_hand)


def test_test_rows_that_overlap_the_training_rows_are_refused(models, rows):
    half = len(rows) // 2
    fits = {"good": models["good"].fit(rows[:half])}
    with pytest.raises(sv.DataError, match="or some of them"):
        sv.compare(fits, rows[half - 10 :])


def test_rows_that_are_alike_by_chance_are_no_overlap():
    random = np.random.default_rng(0)
    train, test = (pd.DataFrame(random.integers(2, size=(400, 3)), columns=["a", "b", "y"]) for _ in range(2))
    assert sv.compare({"one": sv.workflow("y ~ .", sv.svm_linear()).fit(train)}, test).winner is None


def test_a_metric_that_is_never_defined_is_pointed_out(models, rows):
    with pytest.warns(sv.DataWarning, match="roc_auc is undefined in every resample"):
        sv.fit_resamples(models["good"], sv.vfold_cv(rows[:20], 20, seed=1))
