"""The bootstrap against a plain loop of fits, on one thread, on several and on a cluster."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.inference import bootstrap, stacked
from svmstat.inference.refits import Refitter

pytestmark = pytest.mark.filterwarnings("ignore:The fit rests on", "ignore:penalty=", "ignore:Fewer than")


def refits(workflow, rows, times):
    return [workflow.fit(split.analysis()) for split in sv.bootstraps(rows, times, seed=1)]


def replicates(fit, times=12, **options):
    return sv.infer(fit, method="bootstrap", times=times, **options).replicates().to_numpy()


STACKED = {
    "normalize": (sv.svm_linear(), {}),
    "no steps": (sv.svm_linear(cost=0.01, event=0), {"steps": ()}),
    "range": (sv.svm_linear(cost=0.1, intercept="free"), {"steps": ("range",)}),
    "chain": (sv.svm_linear(cost=0.01), {"steps": ("scale", lambda recipe: recipe.step_center("b"))}),
    "scaled": (sv.svm_linear(cost=0.01, scaled=True, class_weights={1: 3}), {"steps": ()}),
    "balanced": (sv.svm_linear(class_weights="balanced"), {"weighted": True}),
    "three classes": (sv.svm_linear(class_weights="balanced"), {"outcome": "grade"}),
}
GENERAL = {
    "hinge pairs": (sv.svm_linear(loss="hinge", intercept="free"), {"outcome": "grade"}),
    "l1": (sv.svm_linear(cost=0.01, penalty="l1"), {}),
    "regression": (sv.svm_linear(), {"outcome": "amount"}),
    "logistic": (sv.logistic_reg(), {}),
    "pca": (sv.svm_linear(), {"steps": ("normalize", lambda recipe: recipe.step_pca("a", "b", num_comp=1))}),
    "downsample": (sv.svm_linear(), {"steps": (lambda recipe: recipe.step_downsample("sick"),)}),
}


@pytest.mark.parametrize("case", STACKED | GENERAL)
def test_each_resample_equals_a_fit_to_the_rows_of_bootstraps(flow, rows, case, monkeypatch):
    spec, options = (STACKED | GENERAL)[case]
    workflow = flow(spec, **options)
    fit = workflow.fit(rows)
    expected = np.array([one.tidy(scale="original")["estimate"] for one in refits(workflow, rows, 12)])
    assert stacked.can_stack(fit) == (case in STACKED)
    if case in STACKED:
        with monkeypatch.context() as patch:
            patch.delattr(Refitter, "refit")
            assert replicates(fit) == pytest.approx(expected, rel=1e-6, abs=1e-8)  # the solvers promise 1e-7
    monkeypatch.setattr(bootstrap, "can_stack", lambda _: False)
    assert replicates(fit) == pytest.approx(expected, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("steps", [(), ("scale",), ("center",)])
@pytest.mark.parametrize("count", [239, 240])
def test_the_stack_finds_each_resamples_own_medians(flow, rows, steps, count, monkeypatch):
    # "a" has ties. "b" is far from zero but for one fill value, which some resamples miss.
    data = rows.assign(a=rows["a"].round(), b=(rows["b"] + 2000).mask(rows.index == 0, -9999)).head(count)
    workflow = flow(sv.svm_linear(cost=0.001), steps=steps)
    expected = np.array([one.tidy(scale="original")["estimate"] for one in refits(workflow, data, 12)])
    monkeypatch.delattr(Refitter, "refit")
    assert replicates(workflow.fit(data)) == pytest.approx(expected, rel=1e-6, abs=1e-8)


def test_a_resample_that_the_stack_cannot_solve_is_fitted_alone(flow, rows, monkeypatch):
    fit = flow().fit(rows)
    expected, solve = replicates(fit), stacked.solve_stacked
    monkeypatch.setattr(stacked, "solve_stacked", lambda *given: solve(*given) * np.c_[[1, np.nan] * 6])
    assert replicates(fit) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "steps",
    [
        (
            lambda recipe: recipe.step_poly("a", degree=3),
            lambda recipe: recipe.step_normalize(sv.all_predictors()),
        ),
        ("normalize", lambda recipe: recipe.step_interact("~ a:b")),
    ],
)
def test_learned_terms_are_put_on_the_fits_own_terms(flow, rows, steps):
    workflow = flow(steps=steps)
    fit = workflow.fit(rows)
    values = np.c_[fit.boundary().term_values(rows, True), np.ones(len(rows))]
    expected = [one.predict(rows, type="decision")["decision"] for one in refits(workflow, rows, 12)]
    assert replicates(fit) @ values.T == pytest.approx(np.array(expected), abs=1e-7)


def test_indicators_keep_their_meaning_when_a_resample_misses_the_first_level(rows):
    data = rows.assign(site=["first", *rows["site"][1:]])
    workflow = sv.workflow("amount ~ a + site", sv.svm_linear())
    declared = data.astype({"site": "category"})
    expected = [one.tidy(scale="original")["estimate"] for one in refits(workflow, declared, 12)]
    assert any("first" not in set(split.analysis()["site"]) for split in sv.bootstraps(data, 12, seed=1))
    assert replicates(workflow.fit(data)) == pytest.approx(np.array(expected), abs=1e-7)


def test_a_class_of_two_rows_is_in_every_resample(flow, rows, monkeypatch):
    fit = flow(sv.svm_linear(class_weights="balanced")).fit(
        rows.assign(sick=rows["a"].rank() > len(rows) - 2)
    )
    together = replicates(fit, 20)
    monkeypatch.setattr(bootstrap, "can_stack", lambda _: False)
    assert len(together) == 20
    assert together == pytest.approx(replicates(fit, 20), rel=1e-5)


def test_a_few_failures_are_counted_and_many_are_an_error(rows):
    def fit(rare):
        data = rows.assign(amount=np.where(rows.index < rare, 30.0, 0.0))
        return sv.workflow("amount ~ a", sv.svm_linear("regression")).fit(data)

    with pytest.warns(sv.DataWarning, match=r"of 60 resamples could not be fitted.*nothing to fit"):
        assert 54 <= len(replicates(fit(3), 60)) < 60
    with pytest.raises(sv.DataError, match="too many to leave out"):
        replicates(fit(1), 30)


def test_a_calibrated_line_varies_as_the_threshold_does(flow, rows):
    # At this cost the bias hardly varies, while the calibrated line is nearly that of logistic regression.
    fit = sv.calibrate(flow(sv.svm_linear(cost=0.001, class_weights="balanced")).fit(rows))
    result, logistic = sv.infer(fit, times=150), sv.infer(flow(sv.logistic_reg()).fit(rows))
    assert result.line()["estimate"].tolist() == [fit.boundary().slope, fit.boundary().intercept]
    heights = [np.ptp(one.band((55, 55.001), (-99, 99))["y"]) for one in (result, logistic)]
    assert heights[0] == pytest.approx(heights[1], rel=0.2)  # 150 resamples know a width to 6%
    with pytest.raises(sv.UnsupportedError, match="calibrate"):
        sv.infer(fit, method="sandwich")


@pytest.mark.parametrize(("spec", "times"), [(sv.svm_linear(), 1200), (sv.svm_linear(loss="hinge"), 60)])
def test_workers_change_nothing_and_the_seed_does(flow, rows, spec, times):
    fit = flow(spec).fit(rows)
    runs = {replicates(fit, times, workers=workers).tobytes() for workers in (1, 3, None)}
    assert len(runs) == 1
    assert not np.allclose(replicates(fit, seed=2), replicates(fit))


def test_a_cluster_gets_the_data_once_and_survives_a_killed_worker(flow, rows, tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    fit, killed = flow(outcome="amount").fit(rows), tmp_path / "killed"
    expected = replicates(fit, 150, workers=1)

    def die_at_the_thirtieth_refit():
        from svmstat.inference.refits import Refitter

        refit, calls = Refitter.refit, []

        def fatal(self, rows):
            calls.append(1)
            if len(calls) == 30 and not killed.exists():
                killed.touch()
                os._exit(1)
            return refit(self, rows)

        Refitter.refit = fatal

    sent = []
    monkeypatch.setattr(Refitter, "__getstate__", lambda self: sent.append(1) or vars(self), raising=False)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        client.run(die_at_the_thirtieth_refit)
        with joblib.parallel_config(backend="dask"):
            found = replicates(fit, 150)
    assert killed.exists()
    assert found.tobytes() == expected.tobytes()
    assert len(sent) == 1


def test_top_words_equal_a_loop_of_fits():
    rng = np.random.default_rng(0)
    words, label = np.array([f"w{letter}" for letter in "abcdefghijklmnopqrst"]), np.arange(200) % 2
    texts = [" ".join([*rng.choice(words, 4), ["bad", "good"][y] * (rng.random() < 0.7)]) for y in label]
    data = pd.DataFrame({"text": texts, "y": label})
    recipe = sv.recipe("y ~ text", data).step_tokenize("text").step_tokenfilter("text", max_tokens=15)
    workflow = sv.workflow(recipe.step_tfidf("text"), sv.svm_linear())
    table = sv.term_stability(workflow.fit(data), top=3, times=15)
    weights = [one.tidy()[:-1].set_index("term")["estimate"] for one in refits(workflow, data, 15)]
    for label, term, share in zip(table["class"], table["term"], table["share_on_top"], strict=True):
        assert share == np.mean([term in (own if label else -own).nlargest(3) for own in weights])
    first = table[table["rank"] == 1]
    assert first["term"].tolist() == ["tfidf_text_good", "tfidf_text_bad"]
    assert first["share_on_top"].min() == 1 > table["share_on_top"].min()
    by_name = sv.infer(workflow.fit(data), times=15).replicates()
    terms = workflow.fit(data).tidy()["term"][:-1]
    expected = np.array([own.reindex(terms, fill_value=0) for own in weights])
    assert by_name.to_numpy()[:, :-1] == pytest.approx(expected, abs=1e-6)


def test_stability_names_pairs_and_directions(flow, rows):
    pairs = sv.term_stability(
        flow(sv.svm_linear(loss="hinge", intercept="free"), "grade").fit(rows), top=1, times=10
    )
    assert pairs.set_index("class").loc["z vs x", "term"] == "b"
    assert set(sv.term_stability(flow(outcome="amount").fit(rows), times=10)["direction"]) == {"up"}
