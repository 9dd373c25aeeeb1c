"""Choosing among candidates, and the final fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error::svmstat.errors.SvmstatWarning")


@pytest.fixture
def scoring(flow, folds):
    """Results for the costs 1 to 4 whose scores, by cost and then by fold, are the given ones."""

    def make(scores, metric="accuracy"):
        workflow = flow(sv.svm_linear(), "y ~ a" if metric == "accuracy" else "amount ~ a")
        tuned = sv.tune_grid(workflow, folds, {"cost": [4, 2, 3, 1, 1]}, metrics=metric)
        return replace(tuned, values=np.broadcast_to(np.array(scores, dtype=float).T, (4, 4))[:, :, None])

    return make


def test_the_best_follows_the_metrics_direction(scoring):
    assert scoring([2, 1, 4, 3]).select_best() == {"cost": 3}
    assert scoring([2, 1, 4, 3], "rmse").select_best() == {"cost": 2}
    assert scoring([2, 1, 4, 3]).show_best(n=3)["cost"].tolist() == [3, 4, 1]


def test_a_tie_goes_to_the_smallest_value_and_is_no_edge(scoring):
    assert scoring([0.3, 0.1 + 0.2, 0, 0]).select_best() == {"cost": 1}


@pytest.mark.parametrize(
    ("scores", "side"), [([1, 2, 3, 4], "4, is the largest"), ([4, 3, 2, 1], "1, is the smallest")]
)
def test_a_best_value_on_the_edge_is_pointed_out(scoring, scores, side):
    assert side in repr(scoring(scores))
    with pytest.warns(sv.SvmstatWarning, match=side):
        scoring(scores).select_best()


def test_failing_on_the_hard_folds_does_not_win(scoring):
    tuned = scoring([[0.5] * 4, [0.9, 0.9, 0.5, 0.5], [0.9, 0.9, np.nan, np.nan], [0.5] * 4])
    assert tuned.select_best() == {"cost": 2}


def test_one_standard_error(scoring):
    tuned = scoring([[5.9] * 4, [6] * 4, [10, 6, 6, 6], [6.5] * 4])  # the best has mean 7 and error 1
    assert tuned.select_by_one_std_err() == tuned.select_by_one_std_err("cost") == {"cost": 2}
    assert tuned.select_by_one_std_err("-cost") == {"cost": 4}
    with pytest.raises(sv.ArgumentError, match='"kap" was not measured'):
        tuned.select_best(sv.kap)


def test_the_event_is_the_models_and_is_named(flow, folds):
    result = sv.fit_resamples(flow(sv.svm_linear(event="no")), folds, metrics=[sv.sens, sv.roc_auc])
    other = sv.fit_resamples(flow(sv.svm_linear()), folds, metrics=[sv.spec, sv.roc_auc])
    assert result.values == pytest.approx(other.values)
    assert (
        set(result.collect_metrics()["event"])
        == set(sv.sens(result.collect_predictions(), "y")["event"])
        == {"no"}
    )


def test_probability_metrics_of_the_logistic_baseline(flow, folds):
    result = sv.fit_resamples(flow(sv.logistic_reg()), folds, metrics="mn_log_loss")
    by_fold = [
        sv.mn_log_loss(part, "y")["estimate"][0]
        for _, part in result.collect_predictions().groupby("id", observed=True)
    ]
    assert result.values.ravel() == pytest.approx(by_fold)


def test_the_last_fit_of_the_main_job():
    patients = sv.clean_names(sv.load_data("breast-cancer")).assign(decision="not a score")
    split = sv.initial_split(patients, seed=123)
    steps = sv.recipe("class ~ bland_chromatin + single_epithelial_cell_size", patients)
    workflow = sv.workflow(steps.step_normalize(sv.all_numeric_predictors()), sv.svm_linear(cost=sv.tune()))
    final = sv.last_fit(sv.finalize_workflow(workflow, {"cost": 1}), split)
    assert final.collect_metrics()["estimate"][0] == (118 + 43) / 175
    assert final.extract_workflow().boundary().slope == pytest.approx(-1.123747, abs=1e-6)


def test_a_validation_split_from_tuning_to_the_last_fit(flow, rows):
    split, workflow = sv.initial_validation_split(rows, seed=1), flow(sv.svm_linear())
    chosen = sv.finalize_workflow(workflow, sv.tune_grid(workflow, sv.validation_set(split)).show_best(n=1))
    fits = [sv.last_fit(chosen, split, add_validation_set=added) for added in (False, True)]
    assert [last.fit.model.n_rows for last in fits] == [72, 96]
    assert fits[0].collect_predictions().index.equals(split.testing().index)


def test_every_mark_needs_a_value(flow, folds):
    workflow = flow(sv.svm_rbf(cost=sv.tune(), rbf_sigma=sv.tune("width")))
    with pytest.raises(sv.ArgumentError, match='no value for "width"'):
        sv.finalize_workflow(workflow, {"cost": 1})
    with pytest.raises(sv.ArgumentError, match="marked tune"):
        sv.fit_resamples(workflow, folds)


def test_a_candidate_cannot_win_by_skipping_the_hard_rows():
    random = np.random.default_rng(0)
    towns = [*"ab" * 90, *(f"village {row}" for row in range(20))]
    data = pd.DataFrame({"town": towns, "y": random.normal(size=200) * np.repeat([1, 20], [180, 20])})
    recipe = sv.recipe("y ~ town", data).step_other("town", threshold=sv.tune()).step_dummy("town")
    with pytest.warns(sv.DataWarning, match="While resampling"):
        tuned = sv.tune_grid(
            sv.workflow(recipe, sv.svm_linear()),
            sv.vfold_cv(data, 5, seed=1),
            {"threshold": [0, 0.1]},
            metrics="rmse",
        )
    skipping, whole = tuned.collect_metrics()["mean"]
    assert skipping < whole
    assert tuned.select_best() == {"threshold": 0.1}
