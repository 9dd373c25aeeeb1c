"""The check passes on a right fit, and fails at the right stage when any one stage is wrong."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import ArgumentError, ColumnError, LimitError, RError, RNotFoundError, UnsupportedError
from svmstat.geometry.line import Line
from svmstat.models.fitted import FittedModel
from svmstat.preprocessing.steps.base import BUILT_IN_STEPS
from svmstat.preprocessing.steps.scaling import Normalize
from svmstat.r.parity import model as model_parity
from svmstat.r.parity import refit
from svmstat.r.script import model as model_text
from svmstat.r.session import client, environment
from svmstat.scoring.metric import Metric
from svmstat.workflows.fitted import FittedWorkflow

pytestmark = [pytest.mark.live_r, pytest.mark.filterwarnings("ignore::svmstat.SvmstatWarning")]

FORMULA = "class ~ bland_chromatin + single_epithelial_cell_size"


@pytest.fixture(scope="module")
def split():
    return sv.initial_split(sv.clean_names(sv.load_data("breast-cancer")), seed=123)


@pytest.fixture(scope="module")
def main_job(split):
    rec = sv.recipe(FORMULA, split.training()).step_normalize(sv.all_numeric_predictors())
    return sv.workflow(rec, sv.svm_linear()).fit(split.training())


@pytest.fixture(scope="module")
def iris():
    return sv.load_data("iris")


def stages(result, verdict):
    return list(dict.fromkeys(row.stage for row in result.rows if row.verdict == verdict))


def with_scorer(fit, **changes):
    return replace(fit, model=replace(fit.model, scorer=replace(fit.model.scorer, **changes)))


def with_step(fit, **changes):
    steps = (replace(fit.prepared.steps[0], **changes), *fit.prepared.steps[1:])
    return replace(fit, prepared=replace(fit.prepared, steps=steps))


def test_the_main_job_agrees_at_every_stage(main_job, split):
    result = sv.check_parity(main_job, split)
    table = result.table().set_index(["stage", "item"]).sort_index()
    assert result.passed
    assert set(table["verdict"]) == {"passed"}
    assert table.loc[("line", "slope"), "r"] == pytest.approx(-1.123747172, abs=1e-6)
    assert table.loc[("line", "intercept"), "r"] == pytest.approx(7.893176029, abs=1e-6)
    assert table.loc[["weights", "line"], "gap"].max() < 1e-6
    assert "slope -1.123282 and intercept 7.891451" in repr(result)
    assert "stops before the optimum" in result._repr_html_()
    assert result.script == sv.to_r(main_job)
    assert result.fit is main_job


def test_a_saved_fit_is_checked_on_rows_in_any_order(main_job, split, tmp_path):
    sv.save(main_job, tmp_path / "model.json")
    assert sv.check_parity(sv.load(tmp_path / "model.json"), split.training()[::-1]).passed


def test_other_data_do_not_pass(main_job, split):
    changed = split.training()
    changed.loc[changed.index[0], "bland_chromatin"] += 1
    for data in (split.testing(), split.data, changed):
        assert stages(result := sv.check_parity(main_job, data), "failed") == ["data"]
        assert not result.passed
        assert not result


def test_a_wrong_statistic_fails(main_job):
    statistics = main_job.prepared.steps[0].statistics
    fit = with_step(main_job, statistics=statistics | {"value": statistics["value"] * [1, 1, 1, 1 + 1e-7]})
    assert stages(sv.check_parity(fit), "failed") == ["step 1: normalize"]


def test_dividing_by_n_fails_at_the_baked_data(main_job):
    transform = main_job.prepared.steps[0].transform
    fit = with_step(main_job, transform=replace(transform, scale=transform.scale * (523 / 524) ** 0.5))
    assert stages(sv.check_parity(fit), "failed")[0] == "baked data"


@pytest.mark.parametrize("factor", [1 + 1e-5, -1])
def test_wrong_weights_fail(main_job, factor):
    fit = with_scorer(main_job, weights=main_job.model.scorer.weights * factor)
    assert stages(sv.check_parity(fit), "failed")[0] == "weights"


def test_a_wrong_back_transformation_fails(main_job, monkeypatch):
    boundary = main_job.boundary()
    wrong = replace(boundary, form=replace(boundary.form, intercepts=boundary.form.intercepts + 1e-4))
    monkeypatch.setattr(FittedWorkflow, "boundary", lambda fit: wrong)
    assert stages(sv.check_parity(main_job), "failed") == ["original weights", "line"]


def test_a_wrong_slope_fails(main_job, monkeypatch):
    monkeypatch.setattr(Line, "slope", -1.123747172 + 2e-6)
    assert stages(sv.check_parity(main_job), "failed") == ["line"]


def test_one_wrong_prediction_fails(main_job, monkeypatch):
    right = FittedModel.scores_from

    def flipping(model, decision):
        scores = right(model, decision)
        scores.codes[5] = 1 - scores.codes[5]
        return scores

    monkeypatch.setattr(FittedModel, "scores_from", flipping)
    assert stages(sv.check_parity(main_job), "failed") == ["predictions"]


def test_a_wrong_metric_fails(main_job, monkeypatch):
    right = Metric.compute
    monkeypatch.setattr(Metric, "compute", lambda one, batch: right(one, batch) + 1e-6 * (one.name == "sens"))
    assert stages(sv.check_parity(main_job), "failed") == ["metrics"]


def test_a_kernel_fit_is_judged_in_hand_and_refitted(iris, monkeypatch):
    fit = sv.workflow("species ~ .", sv.svm_rbf(cost=2)).fit(iris)
    assert {"settings", "decision values", "tight refit"} <= set(stages(sv.check_parity(fit), "passed"))
    shifted = with_scorer(fit, intercepts=fit.model.scorer.intercepts + 1e-3)
    assert stages(sv.check_parity(shifted), "failed") == ["decision values"]
    monkeypatch.setattr(model_parity, "fit_model", lambda spec, design: shifted.model)
    assert stages(sv.check_parity(fit), "failed") == ["tight refit"]


@pytest.mark.parametrize("engine", ["libsvm", "smo"])
def test_a_loose_tolerance_fails_and_never_widens_the_limit(iris, engine):
    def checked(tolerance):
        fit = sv.workflow("species ~ .", sv.svm_rbf().set_engine(engine, tolerance=tolerance)).fit(iris)
        table = fit.prepared.schema.read(iris)
        return sv.check_parity(fit), refit.Refit(fit, table, table, 60).tolerance

    result, limit = checked(None)
    assert result.passed, result
    assert limit == {"libsvm": 2e-4, "smo": 5e-3}[engine]
    for tolerance in (0.5, 0.05):
        result, own_limit = checked(tolerance)
        assert "decision values" in stages(result, "failed")
        assert own_limit == 2e-4


@pytest.mark.parametrize("outcome", ["sex", "species", "bill_depth_mm"])
def test_r_finishes_a_squared_loss_from_its_own_answer(outcome, monkeypatch):
    monkeypatch.setattr(model_text, "LIBLINEAR_EPSILON", 0.01)  # so that it stops short on any machine
    weights = None if outcome == "bill_depth_mm" else "balanced"
    fit = sv.workflow(f"{outcome} ~ .", sv.svm_linear(class_weights=weights)).fit(
        sv.load_data("penguins").dropna()
    )
    result = sv.check_parity(fit)
    assert result.passed, result
    assert "Newton's method" in repr(result)
    assert "unique" not in repr(result)
    assert (
        sv.check_parity(with_scorer(fit, weights=fit.model.scorer.weights * (1 + 1e-5))).verdict == "failed"
    )


def test_rows_on_the_boundary_are_ties():
    data = pd.DataFrame({"x": [-2.0, -1, 0, 0, 1, 2], "y": list("aaabbb")})
    result = sv.check_parity(sv.workflow("y ~ x", sv.svm_linear()).fit(data))
    assert result.passed
    assert [row.svmstat for row in result.rows if row.verdict == "tie"] == [2]


def test_weights_that_are_not_unique_are_not_confirmed(iris):
    rows = iris.assign(copy=iris["petal_width"])
    fit = sv.workflow("species ~ .", sv.svm_linear(penalty="l1")).fit(rows)
    result = sv.check_parity(fit)
    assert (result.verdict, result.passed) == ("not checked", False)
    assert stages(result, "not checked") == ["weights", "original weights"]
    assert "the optimum is not unique" in repr(result)
    worse = with_scorer(fit, weights=-fit.model.scorer.weights)
    assert sv.check_parity(worse).verdict == "failed"


@pytest.mark.parametrize(
    ("outcome", "spec"),
    [
        ("species", sv.svm_linear(loss="hinge", cost=1000, class_weights={"virginica": 3})),
        ("species", sv.svm_linear(penalty="l1", cost=1000)),
        ("species", sv.svm_linear(cost=2000).set_engine("kernlab", tolerance=1e-9)),
        ("petal_width", sv.svm_linear(loss="hinge", cost=100)),
        ("petal_width", sv.svm_poly(degree=2, cost=30).set_engine("kernlab", tolerance=1e-9)),
    ],
    ids=["hinge", "L1", "kernlab", "regression", "polynomial"],
)
def test_where_the_engine_stops_short_r_finds_the_optimum_itself(iris, outcome, spec):
    fit = sv.workflow(f"{outcome} ~ .", spec).fit(iris)
    result = sv.check_parity(fit)
    assert result.passed, result
    assert stages(result, "not checked") == []
    assert all("interior-point" in row.note for row in result.rows if row.stage == "decision values")
    shifted = with_scorer(fit, intercepts=fit.model.scorer.intercepts + 1e-4)
    assert "decision values" in stages(sv.check_parity(shifted), "failed")


def test_a_fit_that_beats_liblinear_but_is_not_optimal_fails(iris):
    fit = sv.workflow("species ~ .", sv.svm_linear(loss="hinge", cost=1000)).fit(iris)
    nearly = with_scorer(fit, weights=fit.model.scorer.weights * (1 + 1e-5))
    table = fit.prepared.schema.read(iris)
    objectives = refit.Refit(nearly, table, table, 60).reply["objectives"]
    assert objectives["svmstat"] < objectives["r"]
    assert stages(sv.check_parity(nearly), "failed")[0] == "weights"


@pytest.mark.parametrize(("gap", "verdict"), [(6e-9, "passed"), (1e-7, "failed")])
def test_a_gap_in_a_power_is_carried_into_later_limits(iris, gap, verdict):
    rows = iris.assign(price=1e5 * iris["sepal_width"])
    rec = sv.recipe("petal_length ~ price", rows).step_BoxCox("price")
    fit = sv.workflow(rec, sv.svm_linear(center=False, cost=1e-6)).fit(rows)
    step = fit.prepared.steps[0]
    power = sv.check_parity(fit).table().set_index("stage").loc["step 1: BoxCox", "r"] + gap
    moved = with_step(
        fit,
        statistics=step.statistics | {"value": np.array([power])},
        transform=replace(step.transform, parameters=np.array([power])),
    )
    result = sv.check_parity(moved)
    assert result.verdict == verdict, result
    assert ("measured gap in the power" in repr(result)) == result.passed


def test_a_column_that_a_power_step_leaves_alone(iris):
    rows = iris.assign(year=2000 + iris["petal_width"] ** 3 / 4)
    for step in ("step_BoxCox", "step_YeoJohnson"):
        for columns in (["year"], ["year", "sepal_width"]):
            rec = getattr(sv.recipe("petal_length ~ year + sepal_width", rows), step)(*columns)
            fit = sv.workflow(rec, sv.svm_linear()).fit(rows)
            assert list(fit.prepared.steps[0].statistics["terms"]) == columns[1:]
            assert sv.check_parity(fit).passed
        rec = getattr(sv.recipe("year ~ petal_length", rows), step)("year")
        assert sv.check_parity(sv.workflow(rec, sv.svm_linear()).fit(rows)).passed


@pytest.mark.parametrize("step", ["step_normalize", "step_scale"])
def test_a_column_in_very_small_units(iris, step):
    rows = iris.assign(petal_width=iris["petal_width"] * 1e-19)
    rec = getattr(sv.recipe("species ~ .", rows), step)(sv.all_predictors())
    assert sv.check_parity(sv.workflow(rec, sv.svm_linear()).fit(rows)).passed


def test_a_column_that_only_rounding_varies(iris):
    rows = iris.assign(flat=[0.3, 0.1 + 0.2] * 75)
    formula, normalized = "species ~ .", sv.recipe("species ~ .", rows).step_normalize(sv.all_predictors())
    for steps, spec in ((formula, sv.svm_rbf()), (formula, sv.svm_linear()), (normalized, sv.svm_linear())):
        result = sv.check_parity(sv.workflow(steps, spec).fit(rows))
        assert result.passed, result


def test_the_default_run_names_what_r_does_differently(iris):
    fit = sv.workflow("sepal_length ~ petal_length", sv.svm_linear(cost=30)).fit(iris)
    notes = " ".join(sv.check_parity(fit).notes)
    assert all(words in notes for words in ("svmstat centres", "Its tube is 0.1", "R prints slope"))


def test_stages_after_text_and_sampling_steps_are_still_checked():
    reviews = sv.load_data("food-reviews")[:150].assign(length=lambda rows: rows["review"].str.len())
    rec = (
        sv.recipe("score ~ .", reviews)
        .step_log("length")
        .step_downsample("score")
        .step_tokenize("review")
        .step_tokenfilter("review", max_tokens=12)
        .step_tf("review")
        .step_normalize(sv.all_numeric_predictors())
    )
    fit = sv.workflow(rec, sv.svm_linear()).fit(reviews)
    result = sv.check_parity(fit)
    skipped = ["step 2: downsample", "step 3: tokenize", "step 4: tokenfilter", "step 5: tf"]
    assert stages(result, "not checked") == skipped
    assert {"step 1: log", "step 6: normalize", "weights", "predictions"} <= set(stages(result, "passed"))
    assert "passed, with 4 stages not checked" in repr(result)
    assert not sv.check_parity(with_scorer(fit, weights=fit.model.scorer.weights * 1.001)).passed


def test_every_step_declares_its_counterpart(r_session):
    steps = BUILT_IN_STEPS.values()
    assert len(steps) > 30
    in_recipes = r_session.evaluate('getNamespaceExports("recipes")')
    for cls in steps:
        assert (cls.r_package == "recipes") == (f"step_{cls.name}" in in_recipes), cls


def test_a_step_with_no_counterpart_is_refused_by_name(iris, monkeypatch):
    class Homemade(Normalize):
        r_package = "themis"

    monkeypatch.setattr(Normalize, "r_package", None)
    for cls in (Homemade, Normalize):
        rec = sv.recipe("species ~ .", iris).add_step(cls(selectors=(sv.all_predictors(),)))
        for use in (sv.check_parity, sv.to_r):
            with pytest.raises(UnsupportedError, match=f"{cls.__name__} has no known counterpart"):
                use(sv.workflow(rec, sv.svm_linear()).fit(iris))


def test_a_model_that_r_lacks_is_not_checked(iris):
    rec = sv.recipe("species ~ sepal_width + petal_width", iris).step_normalize(sv.all_predictors())
    free = sv.workflow(rec, sv.svm_linear(intercept="free"))
    for workflow in (free, sv.workflow(rec, sv.svm_rbf()).add_case_weights("sepal_length")):
        result = sv.check_parity(workflow.fit(iris))
        assert (result.verdict, stages(result, "not checked")) == ("not checked", ["model"])
        assert "baked data" in stages(result, "passed")


def test_a_calibrated_fit(main_job):
    result = sv.check_parity(sv.calibrate(main_job))
    assert result.passed
    assert stages(result, "not checked") == ["calibration"]


@pytest.mark.parametrize("spec", [sv.linear_reg(), sv.logistic_reg(class_weights="balanced")], ids=repr)
def test_baselines_with_row_weights_and_an_id(spec):
    penguins = (
        sv.load_data("penguins").dropna().assign(tag=lambda rows: rows.index, w=lambda rows: rows.index % 3)
    )
    outcome = "sex" if spec.mode == "classification" else "body_mass_g"
    rec = sv.recipe(f"{outcome} ~ bill_depth_mm + island + tag", penguins).update_role("tag", new_role="id")
    workflow = sv.workflow(rec.step_dummy(sv.all_nominal() - sv.all_outcomes()), spec).add_case_weights("w")
    assert sv.check_parity(workflow.fit(penguins)).passed


@pytest.mark.parametrize(
    "steps",
    [
        lambda rec: rec.step_scale(sv.starts_with("SEPAL") & ~sv.contains("wid"), factor=2),
        lambda rec: rec.step_center(sv.all_predictors(), -sv.all_of("sepal_width")),
        lambda rec: rec.step_range(sv.matches(r"\w+_length"), min=-1, max=2, clipping=False),
        lambda rec: rec.step_poly("sepal_width", raw=True, keep_original_cols=True),
        lambda rec: rec.step_interact(
            "~ petal_length:(sepal_width + sepal_length)^2", keep_original_cols=False
        ),
        lambda rec: rec.step_normalize(sv.all_predictors()).step_pca(
            sv.all_predictors(), num_comp=2, prefix="a b"
        ),
        lambda rec: rec.step_BoxCox("petal_width").step_scale("petal_width"),
        lambda rec: rec.step_YeoJohnson(sv.all_numeric()).step_impute_mean(sv.all_numeric(), trim=0.1),
        lambda rec: rec.step_log("petal_width", "sepal_width", base=2, offset=1).step_rm(
            sv.ends_with("none")
        ),
    ],
)
def test_selectors_options_and_outcome_steps(iris, steps):
    rec = steps(sv.recipe("petal_width ~ . - species", iris))
    result = sv.check_parity(sv.workflow(rec, sv.svm_linear(epsilon=0.05)).fit(iris))
    assert result.passed, result


def test_steps_that_use_id_columns_which_new_rows_lack(iris):
    rows = iris.assign(when=pd.Timestamp("2020-01-01"), tag=range(150))
    rec = (
        sv.recipe("species ~ .", rows).update_role("when", "tag", new_role="id").step_naomit(sv.everything())
    )
    assert sv.check_parity(sv.workflow(rec, sv.svm_linear()).fit(rows), new_data=iris.iloc[:3, :4]).passed


def test_the_line_of_a_weighted_baseline(iris):
    fit = (
        sv.workflow("sepal_length ~ petal_length", sv.linear_reg()).add_case_weights("sepal_width").fit(iris)
    )
    assert "line" in stages(sv.check_parity(fit), "passed")


def test_new_rows_with_gaps_and_unseen_levels():
    rows = pd.DataFrame(
        {
            "blood": ["A+", "A-", "B", "B"] * 6,
            "tied": ["p", "q", None] * 8,
            "k": 3.0,
            "x": np.arange(24.0) % 7,
        }
    ).assign(y=lambda rows: rows["x"] + (rows["blood"] == "B") * 3 > 4)
    rec = sv.recipe("y ~ .", rows).step_impute_mode("tied").step_dummy(sv.all_nominal_predictors())
    fit = sv.workflow(rec.step_range(sv.all_predictors()), sv.svm_rbf()).fit(rows)
    new = pd.DataFrame(
        {"blood": ["O", "B", "A+"], "tied": [None, "q", "p"], "k": [3, 3.5, 9], "x": [1, 2, None]}
    )
    result = sv.check_parity(fit, new_data=new)
    assert result.passed, result
    with pytest.raises(ColumnError, match='"x"'):
        sv.check_parity(fit, new_data=new.drop(columns="x"))


def test_an_error_in_r_is_traced_to_the_first_step_that_differs(iris, monkeypatch):
    rec = sv.recipe("species ~ .", iris).step_corr(sv.all_predictors()).step_center("sepal_length")
    fit = sv.workflow(rec, sv.svm_linear()).fit(iris)
    monkeypatch.setattr(type(rec.steps[0]), "changed_options", lambda _: {"threshold": 0.1})  # in R alone
    assert stages(sv.check_parity(fit), "failed")[0] == "step 1: corr"


def test_an_error_in_r_is_otherwise_raised(iris):
    gappy = iris.assign(sepal_width=iris["sepal_width"].mask(iris.index == 3))
    rec = sv.recipe("species ~ .", gappy).step_BoxCox("sepal_width").step_impute_mean("sepal_width")
    with pytest.raises(RError, match=r"R reported an error.*step_BoxCox"):
        sv.check_parity(sv.workflow(rec, sv.svm_linear()).fit(gappy))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_a_check_can_check_too(main_job, monkeypatch):
    parent, inside, forked = os.getpid(), threading.Event(), threading.Event()
    exchange = client._Process.exchange

    def pausing(process, message, timeout):
        if os.getpid() == parent:
            inside.set()
            forked.wait(60)
        return exchange(process, message, timeout)

    monkeypatch.setattr(client._Process, "exchange", pausing)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not sv.check_parity(main_job).passed), daemon=True
    )
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(sv.check_parity, main_job)
        assert inside.wait(60)
        child.start()
        forked.set()
        child.join(120)
        assert (child.exitcode, checking.result().passed) == (0, True)


def test_bad_requests(main_job, split, monkeypatch, tmp_path):
    with pytest.raises(ArgumentError, match="Workflow cannot be checked"):
        sv.check_parity(sv.workflow())
    with pytest.raises(ArgumentError, match="holds its own data"):
        sv.check_parity(split, split.data)
    monkeypatch.setattr(refit, "MOST_CELLS", 1000)
    with pytest.raises(LimitError, match="524 by 2"):
        sv.check_parity(main_job)
    monkeypatch.setattr(environment, "_found", None)
    monkeypatch.setattr(environment, "_candidates", lambda notes: [])
    with pytest.raises(RNotFoundError, match="svmstat r install"):
        sv.check_parity(main_job)
