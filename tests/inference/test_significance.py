"""P-values against statsmodels and against noise whose truth is known; the reasons for giving none."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import svmstat as sv
from benchmarks import false_effects
from svmstat.inference import columns, significance, unpenalized

pytestmark = [
    pytest.mark.filterwarnings("ignore::svmstat.DataWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def twins(n=600, seed=0):
    """Only "real" decides the outcomes. "twin" follows it closely, and tells nothing more."""
    rng = np.random.default_rng(seed)
    real = rng.normal(size=n)
    data = pd.DataFrame({"real": real, "twin": real + rng.normal(size=n) / 2, "other": rng.lognormal(size=n)})
    score = 2 * real + rng.logistic(size=n)
    grade = np.array(list("xyz"))[np.digitize(score, [-1, 1])]
    return data.assign(sick=(score > 2) * 1, amount=score, grade=grade, weight=rng.uniform(0.2, 3, n))


def terms(data, outcome="sick", spec=None, step=None, weighted=False, right="real + twin + other", **options):
    recipe = sv.recipe(f"{outcome} ~ {right}", data).step_dummy(sv.all_nominal_predictors())
    workflow = sv.workflow(step(recipe) if step else recipe, spec or sv.svm_linear())
    fit = (workflow.add_case_weights("weight") if weighted else workflow).fit(data)
    table = sv.infer(fit, **{"times": 20} | options).tidy(reasons=True)
    return table[table["term"] != "Bias"].set_index("term")


def logistic_statistics(X, y, weights):
    """Wald's statistics on the larger of HC3 and the pooled error, and the likelihood ratio's gain on them."""
    X = sm.add_constant(X.to_numpy())

    def glm(design):
        return sm.GLM(y.to_numpy() * 1.0, design, sm.families.Binomial(), var_weights=weights).fit(tol=1e-12)

    full = glm(X)
    variance, pulls = full.mu * (1 - full.mu), X @ full.cov_params() * weights[:, None]
    left_out = full.resid_response / (1 - variance * (pulls * X).sum(axis=1))
    errors = np.sqrt(np.maximum(left_out**2 @ pulls**2 * full.df_resid / len(X), variance @ pulls**2))
    rises = [glm(np.delete(X, at, axis=1)).deviance - full.deviance for at in range(1, X.shape[1])]
    return (full.params / errors)[1:], np.sqrt(rises) / np.abs(full.tvalues[1:])


@pytest.mark.parametrize("weighted", [False, True])
def test_a_classifiers_test_is_that_of_statsmodels_logistic_regression(weighted, monkeypatch):
    data = twins(150, seed=2)
    weights = data["weight"].to_numpy() if weighted else np.ones(len(data))
    wald, gain = logistic_statistics(data[["real", "twin", "other"]], data["sick"], weights)
    table = terms(data, weighted=weighted)
    assert gain[0] > 1.05
    # Newton's method stops once a step is under a tenth of a standard error, which leaves about a thousandth.
    assert table["statistic"].to_numpy() == pytest.approx(wald * gain, abs=0.005)
    assert table["p_value"].to_numpy() == pytest.approx(2 * stats.t.sf(abs(table["statistic"]), 146))
    monkeypatch.setattr(significance, "_MOST_REFITTED_CELLS", 0)
    assert terms(data, weighted=weighted)["statistic"].to_numpy() == pytest.approx(wald, abs=0.005)


def test_an_amounts_test_is_the_more_cautious_of_statsmodels_two():
    by_pooling = []
    for seed in range(4):
        data = twins(200, seed)
        ols = sm.OLS(data["amount"], sm.add_constant(data[["real", "twin", "other"]])).fit()
        moves = ols.get_influence().dfbeta
        df = np.minimum(2 * (moves**2).sum(axis=0) ** 2 / (moves**4).sum(axis=0), ols.df_resid)
        robust = 2 * stats.t.sf(abs(ols.params / ols.HC3_se / np.sqrt(ols.df_resid / ols.nobs)), df)
        found = terms(data, "amount", sv.svm_linear(cost=2**-10))["p_value"].to_numpy()
        assert found == pytest.approx(np.maximum(robust, ols.pvalues.to_numpy())[1:], rel=1e-6)
        by_pooling += list(ols.pvalues > robust)[1:]
    assert 0 < sum(by_pooling) < len(by_pooling)


LOW = 2**-10
WORKFLOWS = {
    "low cost": {"spec": sv.svm_linear(cost=LOW)},
    "bootstrap": {"spec": sv.svm_linear(cost=LOW), "method": "bootstrap"},
    "high cost": {"spec": sv.svm_linear(cost=1024)},
    "class weights": {"spec": sv.svm_linear(cost=LOW, class_weights="balanced")},
    "hinge": {"spec": sv.svm_linear(cost=0.01, loss="hinge", intercept="free")},
    "l1": {"spec": sv.svm_linear(cost=0.01, penalty="l1")},
    "logistic": {"spec": sv.logistic_reg()},
    "pca": {"step": lambda recipe: recipe.step_pca(sv.all_predictors(), num_comp=2)},
    "normalized": {"step": lambda recipe: recipe.step_normalize(sv.all_predictors())},
}


@pytest.mark.parametrize("options", WORKFLOWS.values(), ids=WORKFLOWS)
def test_no_cost_model_or_method_changes_a_test(options):
    data = twins()
    table = terms(data, **options)
    assert table["p_value"].to_numpy() == pytest.approx(terms(data)["p_value"].to_numpy(), rel=1e-6)
    assert table.loc["real", "p_value"] < 1e-6 < 0.05 < table.loc["twin", "p_value"]
    assert table.loc["twin", "conf_low"] <= 0 <= table.loc["twin", "conf_high"]


def test_the_statistic_faces_the_event_and_each_class_or_pair_has_its_own():
    data = twins()
    assert terms(data, spec=sv.svm_linear(event=0))["statistic"].tolist() == pytest.approx(
        (-terms(data)["statistic"]).tolist()
    )
    rest = terms(data, "grade")
    pairs = terms(data, "grade", sv.svm_linear(cost=0.01, loss="hinge", intercept="free"), times=10)
    for table in (rest, pairs):
        for name, own in table.groupby("class"):
            sides = name.split(" vs ")
            rows = data[data["grade"].isin(sides)] if len(sides) == 2 else data
            wald, gain = logistic_statistics(rows[own.index], rows["grade"] == sides[0], np.ones(len(rows)))
            assert own["statistic"].to_numpy() == pytest.approx(wald * gain, abs=0.02)


def test_copies_of_a_row_are_no_evidence():
    data = twins(300)
    recipe = sv.recipe("sick ~ real + twin + other + id", data.assign(id=range(300)))
    seen = recipe.step_upsample("sick", seed=1).prep().bake()["id"].astype(int)
    table = terms(data, step=lambda recipe: recipe.step_upsample("sick", seed=1))
    assert len(seen) > 1.3 * seen.nunique()
    assert table["p_value"].tolist() == pytest.approx(terms(data.iloc[seen.unique()])["p_value"].tolist())


def test_tiles_sparse_columns_and_a_start_from_some_rows_change_no_test(monkeypatch):
    data = twins(20_000).assign(
        other=lambda rows: (rows["other"] > 3) * 1.0, twin=lambda rows: rows["twin"] + 1e6
    )
    whole = terms(data)["statistic"].to_numpy()
    monkeypatch.setattr(columns, "_TILE_CELLS", 1)
    monkeypatch.setattr(unpenalized, "_TALL", 5000)
    sparse = data.astype({"other": pd.SparseDtype(float, 0.0)})
    for rows in (data, sparse):
        assert terms(rows)["statistic"].to_numpy() == pytest.approx(whole, abs=0.005)


@pytest.mark.parametrize("outcome", ["sick", "amount"])
@pytest.mark.parametrize("fill", [-9999, 1e20])
def test_a_fill_value_does_not_hand_its_columns_effect_to_a_neighbour(outcome, fill):
    data = twins()
    filled = data.assign(real=data["real"].mask(data.index < 2, fill))
    with pytest.warns(sv.DataWarning, match='leave out 2 rows .* in "real"'):
        table = terms(filled, outcome, step=lambda recipe: recipe.step_normalize(sv.all_predictors()))
    assert table["p_value"].tolist() == pytest.approx(terms(data[2:], outcome)["p_value"].tolist(), rel=1e-6)


def test_an_unsquared_loss_finds_an_effect_under_tails_that_hide_it_from_least_squares():
    data = twins().assign(amount=lambda rows: rows["real"] + np.random.default_rng(1).standard_cauchy(600))
    table = terms(data, "amount", sv.svm_linear(loss="epsilon_insensitive"), right="real + other")
    X, y = sm.add_constant(data[["real", "other"]].to_numpy()), data["amount"].to_numpy()

    def bounded(weights):
        bound = 3 * np.median(np.sort(abs(y - X @ weights))[2:])
        return bound, np.tanh((y - X @ weights) / bound)

    weights = optimize.fsolve(lambda weights: bounded(weights)[1] @ X, [0, 1, 0])
    bound, pull = bounded(weights)
    pulls = X @ np.linalg.inv(X.T * (1 - pull**2) @ X)
    left_out = bound * pull / (1 - (1 - pull**2) * (pulls * X).sum(axis=1))
    robust, pooled = left_out**2 @ pulls**2, bound**2 * pull @ pull / 597 * (pulls**2).sum(axis=0)
    df = np.minimum(2 * robust**2 / (left_out**4 @ pulls**4), 597)
    tails = np.maximum(
        stats.t.sf(abs(weights) / np.sqrt(robust * 597 / 600), df),
        stats.t.sf(abs(weights) / np.sqrt(pooled), 597),
    )
    # On the normal scale. The steps stop within a tenth of a standard error, and the last takes most of that.
    assert stats.norm.isf(table["p_value"] / 2) == pytest.approx(stats.norm.isf(tails[1:]), abs=0.05)
    assert table.loc["real", "p_value"] < 1e-6 < 0.01 < sm.OLS(y, X).fit().pvalues[1]


def _level(count, rows=None):
    return lambda data: data.assign(
        site=np.where(data.index.isin((data.query(rows) if rows else data).index[:count]), "rare", "common")
    )


def _rare_reference(data):
    return data.assign(site=np.where(data.index < 3, "a", np.where(data.index % 2, "b", "c")))


UNTESTED = {
    "constant": (lambda data: data.assign(site=0.1), "sick", ["site"], "constant"),
    "sum": (
        lambda data: data.eval("site = real - 3 * other"),
        "amount",
        ["real", "other", "site"],
        "aliased",
    ),
    "rare level": (_level(12), "sick", ["site_rare"], "too few rows"),
    "rare level of amounts": (_level(3), "amount", ["site_rare"], "too few rows"),
    "rare reference": (_rare_reference, "amount", ["site_b", "site_c"], "too few rows"),
    "pure level": (_level(60, "sick == 0"), "sick", ["site_rare"], "separation"),
    "separated": (lambda data: data.eval("site = amount"), "sick", None, "separation"),
    "exact": (lambda data: data.eval("site = amount - real"), "amount", None, "exact fit"),
    "five rows": (lambda data: data.assign(site=data["weight"]).head(5), "amount", None, "too many terms"),
}


@pytest.mark.parametrize(("change", "outcome", "untested", "reason"), UNTESTED.values(), ids=UNTESTED)
def test_a_term_with_no_valid_test_has_no_interval_and_says_why(change, outcome, untested, reason):
    data = change(twins())
    with pytest.warns(sv.DataWarning, match=rf"No p-value or interval is given for .* \({reason}\)"):
        table = terms(data, outcome, right="real + twin + other + site")
    missing = table.index.isin(untested or table.index)
    assert (table["reason"][missing] == reason).all()
    assert table.loc[missing, ["statistic", "p_value", "conf_low", "conf_high"]].isna().all(axis=None)
    assert table["p_value"][~missing].notna().all()


def test_a_factor_with_every_level_is_aliased_and_changes_no_other_test():
    data = twins().assign(site=list("pqr") * 200, batch=list("uv") * 300)
    kernlab = sv.svm_linear(cost=0.01, loss="hinge", intercept="free")
    every, usual = (
        sv.infer(sv.workflow("sick ~ real + site + batch", spec).fit(data), times=10).tidy(reasons=True)
        for spec in (kernlab, sv.svm_linear())
    )
    assert every["term"][every["reason"] == "aliased"].tolist() == ["site_p", "site_q", "site_r"]
    assert every["p_value"][[0, 4]].tolist() == pytest.approx(usual["p_value"][[0, 3]].tolist(), rel=1e-6)


def test_wide_data_are_not_decomposed(monkeypatch):
    monkeypatch.delattr(significance, "Columns")
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 50))).add_prefix("x").assign(y=[0, 1] * 20)
    assert set(terms(data, "y", right=".")["reason"]) == {"too many terms"}
    monkeypatch.setattr(significance, "MOST_TESTED_TERMS", 2)
    assert set(terms(twins())["reason"]) == {"too many terms"}


def test_noise_is_seldom_significant_with_a_rare_class_and_indicators_at_the_lowest_cost():
    rng, flow, noise = np.random.default_rng(0), false_effects.Flow(), false_effects.Tally()
    data = pd.DataFrame(
        {name: rng.choice(list("pqrstu"), 2000, p=[0.4, 0.3, 0.1, 0.1, 0.09, 0.01]) for name in "abcd"}
    )
    for _ in range(60):
        noise.add(flow.table(data.assign(y=rng.random(2000) < 0.06), 0, rng))
    given = noise.p_values[~np.isnan(noise.p_values)]
    assert len(given) > 900
    assert 0.02 < np.mean(given < 0.05) <= 0.07
    assert np.mean(given < 0.001) <= 0.003


@pytest.mark.parametrize("design", ["15 events", "Amounts: skewed, rare levels"])
def test_a_useless_neighbour_is_seldom_significant_and_the_real_term_is_found(design):
    *_, at_five_percent, _, found = false_effects.on_design(design, 120, np.random.default_rng(0))
    assert float(at_five_percent) <= 7
    assert float(found) > 70
