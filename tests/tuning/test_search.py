"""Tuning gives the scores of plain loops, in R and in Python, and learns nothing from assessment rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.tuning import evaluation
from svmstat.workflows.training import Training

COSTS = {"cost": [0.01, 1, 10]}


@pytest.mark.parametrize("name", ["breast-cancer", "iris", "concrete"])
def test_fold_scores_equal_a_liblinear_loop_in_r(recorded, name):
    case, data = recorded["folds"][name], sv.clean_names(sv.load_data(name))
    recipe = sv.recipe(f"{case['outcome']} ~ {' + '.join(case['predictors'])}", data)
    flow = sv.workflow(recipe.step_normalize(sv.all_numeric_predictors()), sv.svm_linear(cost=sv.tune()))
    folds = sv.vfold_cv(data, 5, strata=case["outcome"], seed=1)
    tuned = sv.tune_grid(flow, folds, {"cost": recorded["costs"]}, metrics=list(case["scores"][0]))
    each = tuned.collect_metrics(summarize=False).set_index(["cost", "metric"]).sort_index()
    summary = tuned.collect_metrics().set_index(["cost", "metric"])
    for cost, scores in zip(recorded["costs"], case["scores"], strict=True):
        for metric, expected in scores.items():
            # Counts agree exactly; numeric scores as far as LiblineaR reaches the optimum.
            assert each.loc[(cost, metric), "estimate"].tolist() == pytest.approx(expected, rel=1e-6)
            row = summary.loc[(cost, metric), ["mean", "n", "std_err"]].tolist()
            assert row == pytest.approx([np.mean(expected), 5, np.std(expected, ddof=1) / 5**0.5], rel=1e-5)


@pytest.mark.parametrize("outcome", ["y", "size", "amount"])
@pytest.mark.parametrize("model", [sv.svm_linear, sv.svm_rbf, sv.svm_poly])
def test_scores_and_predictions_equal_one_fit_at_a_time(flow, folds, model, outcome):
    workflow = flow(model(cost=sv.tune()), f"{outcome} ~ a + b")
    tuned = sv.tune_grid(workflow, folds, COSTS)
    held_out = tuned.collect_predictions()
    for place, cost in enumerate(COSTS["cost"]):
        fit = sv.finalize_workflow(workflow, {"cost": cost}).fit(folds[2].analysis())
        scored = fit.augment(folds[2].assessment())
        # Kernel solvers stop at 1e-4, from different starts.
        assert tuned.values[2, place] == pytest.approx(tuned.metrics(scored, outcome)["estimate"], abs=1e-3)
        ours = held_out[(held_out["id"] == "Fold3") & (held_out["cost"] == cost)]
        shared = [name for name in scored if name.startswith(("pred", "decision", "resid"))]
        pd.testing.assert_frame_equal(
            ours[shared], scored[shared], atol=5e-3, check_categorical=False, check_index_type=False
        )
        assert ours[outcome].tolist() == scored[outcome].tolist()


def test_step_and_model_arguments_are_tuned_together(rows, folds):
    recipe = sv.recipe("y ~ a + b + noise", rows).step_pca(sv.all_numeric_predictors(), num_comp=sv.tune("k"))
    workflow = sv.workflow(recipe, sv.svm_linear(cost=sv.tune(), class_weights=sv.tune()))
    tuned = sv.tune_grid(
        workflow, folds, {"cost": [1, 0.01], "k": [3, 1], "class_weights": [None, {"yes": 9}]}
    )
    assert tuned.candidates[["k", "cost"]].to_numpy().tolist()[::2] == [[1, 0.01], [1, 1], [3, 0.01], [3, 1]]
    for place, values in enumerate(tuned.candidates.to_dict("records")):
        alone = sv.fit_resamples(sv.finalize_workflow(workflow, values), folds, metrics=tuned.metrics)
        assert alone.values[:, 0] == pytest.approx(tuned.values[:, place])
    assert len({tuple(scores) for scores in tuned.values[:, :, 0].T}) > 4


@pytest.mark.parametrize("model", [sv.svm_linear(class_weights="balanced"), sv.svm_rbf()])
def test_nothing_is_learned_from_assessment_rows(rows, model):
    def first_fold(data):
        steps = (
            sv.recipe("y ~ a + b + noise", data)
            .step_impute_mean("a")
            .step_normalize(sv.all_numeric_predictors())
        )
        workflow = sv.workflow(steps.step_pca(sv.all_numeric_predictors(), num_comp=2), model)
        tuned = sv.tune_grid(workflow, sv.vfold_cv(data, 4, seed=1))
        return tuned.candidates, tuned.collect_predictions().query("id == 'Fold1'")

    kept, *spoiled = sv.vfold_cv(rows, 4, seed=1)[0].assessment().index
    rows.loc[kept, "a"] = np.nan
    grid, before = first_fold(rows)
    rows.loc[spoiled, ["a", "b", "noise"]] *= 5
    rows.loc[spoiled, "y"] = "yes"
    same_grid, after = first_fold(rows)
    assert same_grid.equals(grid)
    assert after.loc[kept, "decision"].tolist() == pytest.approx(
        before.loc[kept, "decision"].tolist(), abs=1e-12
    )
    assert not np.allclose(after["decision"], before["decision"])


@pytest.mark.parametrize("workers", [1, 2])
def test_each_fold_is_prepared_once_and_its_costs_are_one_path(flow, folds, monkeypatch, workers):
    prepared, paths = [], []
    prepare, fit_path = Training.prepare, evaluation.fit_path
    monkeypatch.setattr(Training, "prepare", lambda self: prepared.append(1) or prepare(self))
    monkeypatch.setattr(evaluation, "fit_path", lambda *given: paths.append(given[2]) or fit_path(*given))
    sv.tune_grid(flow(sv.svm_rbf()), folds, {"rbf_sigma": [0.1, 1], "cost": [10, 0.1, 1]}, workers=workers)
    assert len(prepared) == 4
    assert paths == [[0.1, 1, 10]] * 8


@pytest.mark.parametrize(
    "model",
    [sv.svm_linear(), sv.svm_rbf(), sv.svm_linear(loss="epsilon_insensitive").set_engine("liblinear")],
    ids=repr,
)
def test_results_are_identical_for_any_number_of_workers(flow, folds, model):
    runs = [sv.tune_grid(flow(model, "amount ~ a + b"), folds, COSTS, workers=n).values for n in (1, 2, 3)]
    assert runs[0].tobytes() == runs[1].tobytes() == runs[2].tobytes()


@pytest.mark.parametrize("outcome", ["y", "amount"])
@pytest.mark.parametrize("model", [sv.svm_linear, sv.svm_rbf, sv.svm_poly, sv.svm_sigmoid])
def test_the_defaults_find_a_good_model(flow, rows, model, outcome):
    tuned = sv.tune_grid(flow(model(), f"{outcome} ~ a + b"), sv.vfold_cv(rows, 2, seed=1))
    assert [metric.name for metric in tuned.metrics] == (
        ["accuracy", "roc_auc"] if outcome == "y" else ["rmse", "rsq"]
    )
    assert tuned.show_best("roc_auc" if outcome == "y" else "rsq")["mean"][0] > 0.8
    assert not tuned.notes


def test_the_default_kernel_grid_follows_the_scale_of_the_data(rows):
    def grid(data):
        model = sv.svm_rbf(rbf_sigma=sv.tune(), epsilon=sv.tune(), scaled=False)
        return sv.tune_grid(sv.workflow("amount ~ a + b", model), sv.vfold_cv(data, 2, seed=1), 3).candidates

    numbers = rows[["a", "b", "amount"]]
    np.testing.assert_allclose(grid(numbers * 64), grid(numbers) * [64, 64.0**-2])


@pytest.mark.parametrize(
    ("step", "column", "argument"),
    [
        ("pca", sv.all_numeric_predictors(), "num_comp"),
        ("pca", sv.all_numeric_predictors(), "threshold"),
        ("corr", sv.all_numeric_predictors(), "threshold"),
        ("poly", "a", "degree"),
        ("nzv", "a", "freq_cut"),
        ("nzv", "a", "unique_cut"),
        ("impute_mean", "a", "trim"),
        ("other", "size", "threshold"),
        ("downsample", "y", "under_ratio"),
        ("upsample", "y", "over_ratio"),
    ],
)
def test_the_default_range_of_a_step_argument_can_be_fitted(rows, folds, step, column, argument):
    recipe = getattr(sv.recipe("y ~ a + b + size", rows), f"step_{step}")(column, **{argument: sv.tune()})
    tuned = sv.tune_grid(sv.workflow(recipe.step_dummy("size"), sv.svm_linear()), folds)
    assert len(tuned.candidates) >= 3
    assert not np.isnan(tuned.values).any()


def test_text_steps_are_tuned_by_default():
    reviews = sv.load_data("food-reviews").head(120)
    words = sv.recipe("score ~ review", reviews).step_tokenize("review")
    words = words.step_ngram("review", num_tokens=sv.tune(), min_num_tokens=1)
    words = words.step_tokenfilter("review", max_tokens=sv.tune(), min_times=sv.tune()).step_tfidf("review")
    tuned = sv.tune_grid(sv.workflow(words, sv.svm_linear()), sv.vfold_cv(reviews, 2, seed=1), 3)
    assert tuned.candidates["num_tokens"].tolist() == [1, 2, 3]
    assert len(set(tuned.show_best("roc_auc")["mean"].dropna())) == 3


def test_ranges_can_be_given_and_a_set_argument_is_left_alone(flow, folds):
    tuned = sv.tune_grid(flow(sv.svm_linear()), folds, 3, param_info=sv.cost((0, 2)))
    assert tuned.candidates["cost"].tolist() == [1, 2, 4]
    assert sv.tune_grid(flow(sv.svm_rbf(cost=3)), folds).parameters == ("rbf_sigma",)


def test_a_failed_candidate_is_recorded_and_the_rest_go_on(flow, folds):
    workflow = flow(sv.svm_linear(), "amount ~ a + b")
    with pytest.warns(sv.SvmstatWarning, match="12 of 16 fits failed"):
        tuned = sv.tune_grid(workflow, folds, {"cost": [-1, 1], "epsilon": [0.1, 100]})
    assert tuned.select_best() == {"cost": 1, "epsilon": 0.1}
    assert tuned.collect_metrics()["n"].tolist() == [0, 0, 0, 0, 4, 4, 0, 0]
    notes = tuned.collect_notes()
    assert set(notes["type"]) == {"error"}
    assert notes.query("cost == 1")["note"].str.contains("tube").tolist() == [True] * 4


def test_a_fold_that_lacks_a_class_is_scored_against_all_classes(rows):
    rows["y"] = rows["y"].where(rows.index != 500, "maybe")
    workflow, folds = sv.workflow("y ~ a + b", sv.svm_linear()), sv.vfold_cv(rows, 3, seed=1)
    scores = sv.fit_resamples(workflow, folds).values[:, 0, 0]
    for fold, score in zip(folds, scores, strict=True):
        said = workflow.fit(fold.analysis()).predict(fold.assessment())["pred_class"]
        assert score == (said.astype(str) == fold.assessment()["y"]).mean()


def test_rows_without_a_prediction_are_reported(rows):
    rows["site"] = ["only"] + ["u", "v"] * 59 + ["u"]
    with pytest.warns(sv.DataWarning, match="While resampling"):
        result = sv.fit_resamples(sv.workflow("y ~ a + site", sv.svm_linear()), sv.vfold_cv(rows, 3, seed=1))
    assert result.collect_notes()["note"].str.contains("1 assessment row had no prediction").sum() == 1
    assert result.collect_metrics()["n"].tolist() == [3, 3]


def test_a_transformed_outcome_is_scored_in_its_own_units(rows):
    rows["cost"] = 1000 * rows["amount"]
    steps = sv.recipe("cost ~ a + b", rows).step_normalize("cost")
    tuned = sv.tune_grid(sv.workflow(steps, sv.svm_linear()), sv.vfold_cv(rows, 3, seed=1), {"cost": [1]})
    assert 400 < tuned.show_best()["mean"][0] < 600
    assert tuned.collect_predictions()["cost"].sort_index().equals(rows["cost"])


def test_memory_stays_flat_as_the_grid_grows():
    data = pd.DataFrame({"x": np.random.default_rng(1).normal(size=6000), "y": [0, 1] * 3000})
    workflow, folds = sv.workflow("y ~ x", sv.svm_linear()), sv.vfold_cv(data, 2, seed=1)

    def peak(count):
        tracemalloc.start()
        sv.tune_grid(workflow, folds, {"cost": np.geomspace(0.1, 1, count)}, workers=1)
        return (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    peak(1)  # imports
    assert peak(320) < 1.2 * peak(32)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"cots": [1]}}, 'Did you mean "cost"'),
        ({"grid": {"cost": []}}, "at least one candidate"),
        ({"grid": [0.1, 1]}, "Name its parameter"),
        ({"grid": {"cost": sv.cost()}}, "param_info"),
        ({"grid": 0}, "grid=0"),
        ({"grid": {"cost": [-1, 0]}}, "Every fit failed.*cost=-1"),
        ({"grid": {"cost": range(10**9)}}, "limit is 100,000"),
        ({"metrics": "rmse"}, "does not measure classification"),
        ({"metrics": "mn_log_loss"}, "needs probabilities"),
        ({"param_info": sv.degree()}, 'param_info has "degree"'),
        ({"resamples": pd.DataFrame()}, "vfold_cv"),
        ({"workflow": sv.svm_linear()}, "not an unfitted workflow"),
        ({"workflow": sv.workflow("y ~ a", sv.svm_linear(loss=sv.tune()))}, "no default range"),
        (
            {"workflow": sv.workflow("y ~ a", sv.svm_rbf(cost=sv.tune("c"), rbf_sigma=sv.tune("c")))},
            "is taken",
        ),
    ],
)
def test_bad_input_is_named(flow, folds, options, message):
    with pytest.raises(sv.SvmstatError, match=message):
        sv.tune_grid(**{"workflow": flow(sv.svm_linear(cost=sv.tune())), "resamples": folds, **options})
