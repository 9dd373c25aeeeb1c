"""The sandwich against statsmodels, and against really leaving out each row and refitting everything."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import svmstat as sv
from svmstat.inference import sandwich
from svmstat.models import problem


def jackknife(workflow, rows, copies=1):
    """The leave-one-out covariance for so many copies of the rows, with the penalty for each row held."""
    data = pd.concat([rows] * copies, ignore_index=True)
    n, spec = len(data), workflow.spec
    if spec.loss.has_margin:
        workflow = workflow.add_model(spec.set_args(cost=spec.cost * n / (n - 1)))
    forms = [workflow.fit(data.drop(index=row)).boundary().form for row in range(len(rows))]
    weights = [np.c_[form.weights, form.intercepts].ravel() for form in forms]
    return np.cov(weights, rowvar=False, ddof=0) * (n - 1)


# At a low cost the penalty is large, so what the steps and class weights learn moves the answer most.
CASES = {
    "plain": (sv.svm_linear(), {}),
    "low cost": (sv.svm_linear(cost=5e-5), {}),
    "solver's centring": (sv.svm_linear(cost=5e-5), {"steps": ()}),
    "solver's scaling": (sv.svm_linear(cost=5e-5, scaled=True, intercept="free"), {"steps": ()}),
    "scale, then a filter": (sv.svm_linear(cost=5e-5), {"steps": ("scale", "zv")}),
    "balanced": (sv.svm_linear(cost=1.3e-4, class_weights="balanced"), {"weighted": True}),
    "fixed weights": (sv.svm_linear(cost=1.3e-4, class_weights={1: 4}, event=0), {}),
    "three classes": (sv.svm_linear(cost=1.3e-4, class_weights="balanced"), {"outcome": "grade"}),
    "regression": (sv.svm_linear(cost=5e-5), {"outcome": "amount", "weighted": True}),
    "scaled tube": (
        sv.svm_linear(cost=1.3e-4, margin=0.6),
        {"outcome": "amount", "steps": (lambda recipe: recipe.step_normalize("a", "b", "amount"),)},
    ),
    "fixed tube": (
        sv.svm_linear(cost=1.3e-4, epsilon=2.0),
        {"outcome": "amount", "steps": (lambda recipe: recipe.step_normalize("a", "b", "amount"),)},
    ),
    "logistic": (sv.logistic_reg(class_weights="balanced"), {}),
}


@pytest.mark.parametrize(("spec", "options"), CASES.values(), ids=CASES)
def test_it_equals_the_jackknife_of_the_whole_workflow(flow, rows, spec, options):
    # The jackknife is right for a median only where ties hold it still: so an odd count, and many copies.
    workflow, rows = flow(spec, **options), rows.head(41)
    result = sv.infer(workflow.fit(pd.concat([rows] * 200)))
    expected = jackknife(workflow, rows, 200)
    scale = np.outer(*[np.sqrt(np.diag(expected))] * 2)
    assert result.method == "sandwich"
    # Among many copies, leaving one row out is nearly a derivative: the two differ by terms of order 1 / n.
    assert result.covariance().to_numpy() / scale == pytest.approx(expected / scale, abs=0.01)


def test_a_saved_fit_that_was_centred_on_means_keeps_its_allowance_for_them(flow, rows, monkeypatch):
    def on_means(spec, X, summary, coded=False):
        return np.where(summary.low > 0, summary.mean, 0.0), np.ones(X.shape[1])

    workflow, rows = flow(sv.svm_linear(cost=5e-5), "amount", steps=()), rows.head(41)
    with monkeypatch.context() as patch:
        patch.setattr(problem, "center_and_scale", on_means)
        fit, expected = workflow.fit(pd.concat([rows] * 200)), jackknife(workflow, rows, 200)
    assert sv.infer(fit).tidy()["std_error"].to_numpy() == pytest.approx(
        np.sqrt(np.diag(expected)), rel=0.005
    )


@pytest.mark.parametrize("outcome", ["rare", "amount"])
def test_with_medians_for_centres_it_is_the_spread_over_fresh_samples(outcome):
    def fit(seed):
        rng = np.random.default_rng(seed)
        a = rng.choice([-1, 1], 1000) * np.sqrt(rng.random(1000)) + rng.normal(size=1000) / 4
        data = pd.DataFrame({"a": 50 + a, "amount": 20 + a + rng.normal(size=1000) / 4})
        data["rare"] = rng.random(1000) < 0.1
        return sv.workflow(f"{outcome} ~ a", sv.svm_linear(cost=1e-4)).fit(data)

    # Few rows lie near the median, so it varies far more than the mean, and at this cost the fit follows it.
    at = pd.DataFrame({"a": [49.0, 50.0, 52.0]})
    expected = np.std([fit(seed).boundary().decision(at) for seed in range(800)], axis=0)
    errors = [sv.infer(fit(seed)).decision(at)["std_error"] for seed in range(40)]
    assert np.mean(errors, axis=0) == pytest.approx(expected, rel=0.1)  # three Monte Carlo errors


def test_least_squares_has_statsmodels_hc3_errors_and_satterthwaites_df(flow, rows):
    table = sv.infer(flow(sv.linear_reg(), "amount").fit(rows)).tidy()
    X = rows[["a", "b"]].assign(one=1.0).to_numpy()
    ols = sm.OLS(rows["amount"].to_numpy(), X).fit(cov_type="HC3")
    assert table["std_error"].to_numpy() == pytest.approx(ols.bse, rel=1e-5)  # ours are centred first
    moves = ols.get_influence().dfbeta
    df = 2 * (moves**2).sum(axis=0) ** 2 / (moves**4).sum(axis=0)
    assert table["conf_high"].to_numpy() == pytest.approx(
        ols.params + stats.t.ppf(0.975, df) * ols.bse, rel=1e-4
    )
    assert np.log(table["p_value"]).tolist() == pytest.approx(
        np.log(2 * stats.t.sf(abs(ols.tvalues), df)), rel=0.01
    )


def test_tiles_and_the_choice_of_influential_rows_change_next_to_nothing(flow, make_rows, monkeypatch):
    fit = flow(sv.svm_linear(class_weights="balanced"), "grade").fit(make_rows(1500))
    whole = sv.infer(fit).tidy()
    for name, value in {"_TILE_CELLS": 1, "_LEAST_TILE_ROWS": 100, "_INFLUENTIAL_ROWS": 400}.items():
        monkeypatch.setattr(sandwich, name, value)
    tiled = sv.infer(fit).tidy()
    assert tiled["std_error"].to_numpy() == pytest.approx(whole["std_error"].to_numpy(), rel=1e-9)
    assert (abs(tiled["conf_low"] - whole["conf_low"]) < 0.002 * whole["std_error"]).all()


@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.logistic_reg()])
def test_a_far_origin_or_tiny_unit_leaves_the_interval_at_a_point_unchanged(flow, rows, spec):
    moved = rows.assign(a=rows["a"] + 1e9, b=rows["b"] * 1e-9)
    near, far = (sv.infer(flow(spec).fit(data)).decision(data.head()) for data in (rows, moved))
    pd.testing.assert_frame_equal(near, far, rtol=1e-5)


@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.linear_reg()])
def test_a_constant_column_has_no_error_and_changes_no_other(rows, spec):
    data = rows.assign(same=7.0)
    without, table = (
        sv.infer(sv.workflow(f"amount ~ {terms}", spec).fit(data)).tidy() for terms in ("a", "a + same")
    )
    assert table.iloc[1, 2:].isna().all()
    pd.testing.assert_frame_equal(table.drop(index=1).reset_index(drop=True), without, rtol=1e-6)


def test_sparse_columns_give_what_dense_ones_do(rows):
    dense = rows[["sick"]].assign(a=(rows["a"] > 55) * 1.0, b=rows["b"].clip(lower=0))
    sparse = dense.astype(dict.fromkeys("ab", pd.SparseDtype(float, 0.0)))
    tables = [sv.infer(sv.workflow("sick ~ .", sv.svm_linear()).fit(data)).tidy() for data in (dense, sparse)]
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)


def test_more_weights_than_rows_is_near_the_jackknife_and_warned_of():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(60, 80))).add_prefix("x").assign(y=np.arange(60) % 2)
    workflow = sv.workflow("y ~ .", sv.svm_linear(cost=0.003))
    with pytest.warns(sv.DataWarning, match="rows shape 80 weights"):
        errors = sv.infer(workflow.fit(data)).tidy()["std_error"].to_numpy()
    assert errors == pytest.approx(np.sqrt(np.diag(jackknife(workflow, data))), rel=0.05)
