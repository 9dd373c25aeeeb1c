"""explain_mismatch: each cause is planted in a live R fit, and must be the only one found."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import DataWarning

RANDOM = np.random.default_rng(3)
ALL = pd.DataFrame(
    {
        "dose": RANDOM.normal(50, 5, 130),
        "age": RANDOM.normal(0, 2, 130),
        "site": RANDOM.choice(["north", "east", "west"], 130),
    }
)
SCORE = ALL["dose"] / 5 - 10 + ALL["age"] / 2 + (ALL["site"] == "east") + RANDOM.normal(size=130)
ALL = ALL.assign(y=np.where(SCORE > 0.3, "ill", "well"), amount=SCORE * 2)
# LiblineaR faces the first row's class and kernlab the later level, so with event="well" no sign differs.
ALL = ALL.sort_values("y", ascending=False, kind="stable").iloc[np.r_[0, RANDOM.permutation(129) + 1]]
TRAIN = ALL[:100]

R_RECIPE = "recipe(y ~ dose + age, train) |> step_normalize(all_predictors())"
R_LINEAR = 'svm_linear({}) |> set_engine("LiblineaR", type = 2, epsilon = 1e-10)'
R_TIGHT = R_LINEAR.format("")
R_KERNLAB = '{} |> set_engine("kernlab", tol = 1e-8)'
RECIPE = sv.recipe("y ~ dose + age", TRAIN).step_normalize(sv.all_predictors())
LINEAR = sv.svm_linear()


@pytest.fixture
def explain(r_session, tmp_path):
    def run(recipe=RECIPE, spec=LINEAR, ours=TRAIN, *, r=R_RECIPE, model=R_TIGHT, train=TRAIN, then=""):
        fit = sv.workflow(recipe, spec).fit(ours)
        if fit.classes and fit.spec.event is None:
            fit = sv.workflow(recipe, spec).fit(ours, event="well")
        r_session.evaluate(
            f"""
            library(tidymodels)
            set.seed(1)
            if (is.character(train$y)) train$y <- factor(train$y)
            fitted <- fit(workflow({r}, set_mode({model}, "{fit.mode}")), train)
            {then}
            saveRDS(fitted, path)
            """,
            train=train,
            path=str(tmp_path / "fit.rds"),
        )
        return sv.explain_mismatch(fit, tmp_path / "fit.rds")

    return run


def found(result):
    return result.table()["cause"].tolist()


def test_equal_fits_agree_in_any_row_order_and_under_cleaned_names(explain):
    renamed = TRAIN.rename(columns={"dose": "Dose.MG"})
    ours = sv.clean_names(renamed)[::-1]
    recipe = sv.recipe("y ~ age + dose_mg", ours).step_normalize(sv.all_predictors())
    result = explain(recipe, ours=ours, r=R_RECIPE.replace("dose", "Dose.MG"), train=renamed)
    assert (result.verdict, result.stage, found(result)) == ("agree", None, [])
    assert result.gap < 1e-6


@pytest.mark.parametrize("defined_on", ["train", "train[0, ]"])
@pytest.mark.parametrize("rows", [ALL[:90], ALL.drop(ALL.index[1:31])], ids=["fewer", "others"])
def test_other_training_rows(explain, rows, defined_on):
    result = explain(r=R_RECIPE.replace("train", defined_on), train=rows)
    assert (result.stage, found(result)) == ("rows", ["other training rows"])
    assert f"{len(rows.index.intersection(TRAIN.index))} of R's are among" in repr(result)


def test_an_ignored_cost(explain):
    # Planted by editing the specification, so that it holds whether or not this parsnip passes cost on.
    asked = "fitted$fit$actions$model$spec$args$cost <- fitted$fit$fit$spec$args$cost <- quo(0.01)"
    result = explain(spec=sv.svm_linear(cost=0.01), then=asked)
    assert (result.stage, found(result)) == ("model", ["ignored cost"])
    assert 'set_engine("LiblineaR", cost = 0.01)' in result.causes[0].change


@pytest.mark.parametrize(
    ("spec", "model", "change"),
    [
        (LINEAR, "svm_linear()", "type = 2, epsilon"),
        (sv.svm_rbf(rbf_sigma=0.5), "svm_rbf(rbf_sigma = 0.5)", "tol = "),
        (
            sv.svm_linear(cost=100, loss="hinge"),
            'svm_linear() |> set_engine("LiblineaR", type = 3, cost = 100)',
            "1,000 passes",
        ),
    ],
    ids=["dual", "kernlab", "capped"],
)
def test_a_solver_stopped_early(explain, spec, model, change):
    result = explain(spec=spec, model=model)
    assert (result.stage, found(result)) == ("solver", ["solver stopped early"])
    assert change in result.causes[0].change


def test_svmstat_can_be_the_one_that_stopped_early(explain):
    loose = sv.svm_rbf(rbf_sigma=0.5).set_engine("smo", tolerance=0.3)
    result = explain(spec=loose, model=R_KERNLAB.format("svm_rbf(rbf_sigma = 0.5)"))
    assert found(result) == ["solver stopped early"]
    assert "svmstat's fit is" in result.causes[0].evidence


def test_arguments_given_by_variables_that_the_file_lacks(explain):
    model = 'local({my_cost <- 3; set_engine(svm_linear(), "LiblineaR", cost = my_cost)}, globalenv())'
    with pytest.warns(DataWarning, match="named a variable"):
        result = explain(spec=sv.svm_linear(cost=3), model=model, then="rm(my_cost, envir = globalenv())")
    assert found(result) == ["solver stopped early"]


def test_an_all_zero_last_column(explain):
    data = TRAIN.assign(zero=0.0)
    result = explain("y ~ age + zero", ours=data, r="y ~ age + zero", train=data)
    assert found(result) == ["all-zero last column"]


def test_the_sign(explain):
    result = explain(train=TRAIN.sort_values("y"))
    assert (result.stage, found(result)) == ("sign", ["sign"])
    assert "event='ill'" in result.causes[0].change


def test_n_against_n_minus_one(explain):
    columns = TRAIN[["dose", "age"]]
    by_n = TRAIN.assign(**(columns - columns.mean()) / columns.std(ddof=0))
    result = explain("y ~ dose + age", ours=by_n)
    assert (result.stage, found(result)) == ("recipe", ["n against n - 1"])
    assert result.causes[0].evidence.startswith("svmstat's columns")
    result = explain(r="y ~ dose + age", train=by_n)
    assert found(result) == ["n against n - 1"]
    assert result.causes[0].evidence.startswith("R's columns")


def test_hinge_against_squared_hinge(explain):
    assert found(explain(spec=sv.svm_linear(loss="hinge"))) == ["hinge against squared hinge"]


def test_a_penalized_intercept(explain):
    assert found(explain(spec=sv.svm_linear(intercept="free"))) == ["penalized intercept"]
    far_from_zero = explain("y ~ dose + age", r="y ~ dose + age")
    assert found(far_from_zero) == ["penalized intercept"]
    assert "center=False" in far_from_zero.causes[0].change


def test_hidden_scaling(explain):
    spec, model = sv.svm_rbf(rbf_sigma=0.2, scaled=False), R_KERNLAB.format("svm_rbf(rbf_sigma = 0.2)")
    assert found(explain("amount ~ dose + age", spec, r="amount ~ dose + age", model=model)) == [
        "hidden scaling"
    ]


def test_the_factors_that_kernlab_codes_itself(explain):
    spec, model = sv.svm_rbf(rbf_sigma=0.2), R_KERNLAB.format("svm_rbf(rbf_sigma = 0.2)")
    result = explain("y ~ dose + site", spec, r="y ~ dose + site", model=model)
    assert result.verdict == "agree"
    for one_hot in (False, True):
        dummied = sv.recipe("y ~ dose + site", TRAIN).step_dummy("site", one_hot=one_hot)
        assert found(explain(dummied, spec, r="y ~ dose + site", model=model)) == ["other preprocessing"]


def test_a_random_sigma(explain):
    result = explain(spec=sv.svm_rbf(), model=R_KERNLAB.format("svm_rbf()"))
    assert found(result) == ["random sigma"]
    given = explain(spec=sv.svm_rbf(), model=R_KERNLAB.format("svm_rbf(rbf_sigma = 3)"))
    assert found(given) == ["other setting"]


@pytest.mark.parametrize(("column", "levels"), [("site", ["west", "north", "east"]), ("y", ["well", "ill"])])
def test_level_order(explain, column, levels):
    recipe = sv.recipe("y ~ age + site", TRAIN).step_dummy("site")
    train = TRAIN.assign(**{column: pd.Categorical(TRAIN[column], levels)})
    result = explain(recipe, r="recipe(y ~ age + site, train) |> step_dummy(site)", train=train)
    assert (result.stage, found(result)) == ("levels", ["level order"])
    assert f'"{column}" differs' in result.causes[0].evidence


def test_another_step_model_or_row_weights(explain):
    result = explain(sv.recipe("y ~ dose + age", TRAIN).step_range(sv.all_predictors()))
    assert found(result) == ["other preprocessing"]
    assert "Step 1 is step_range" in result.causes[0].evidence
    assert found(explain(spec=sv.svm_rbf())) == ["other model"]
    heavy = TRAIN.assign(w=np.arange(100) % 3 + 1)
    recipe = sv.recipe("y ~ dose + age", heavy).update_role("w", new_role="case_weights")
    assert found(explain(recipe.step_normalize(sv.all_predictors()), ours=heavy)) == ["row weights"]


def test_several_causes_come_in_order_and_harmless_differences_are_left_out(explain):
    spec = sv.svm_linear(cost=0.1, event="ill")
    result = explain(spec=spec, model='svm_linear(cost = 0.1, engine = "kernlab")', train=ALL)
    # kernlab's scaling is not among them, since the recipe has already normalized.
    expected = ["other training rows", "hinge against squared hinge", "penalized intercept"]
    assert found(result) == [*expected, "solver stopped early", "sign"]
    assert result.verdict == "explained"


@pytest.mark.parametrize("model", [R_TIGHT, "svm_linear()"], ids=["primal", "dual"])
def test_edited_weights_are_unexplained(explain, model):
    result = explain(model=model, then="fitted$fit$fit$fit$W[1] <- fitted$fit$fit$fit$W[1] + 0.05")
    assert (result.verdict, found(result)) == ("unexplained", ["unexplained"])


def test_an_option_with_no_counterpart_is_not_blamed_on_the_solver(explain):
    with pytest.warns(DataWarning, match="bias"):
        result = explain(model='svm_linear() |> set_engine("LiblineaR", bias = 0.05)')
    assert found(result) == ["unexplained"]


def test_an_unused_level_that_makes_kernlab_misname_its_classes(explain):
    rows = TRAIN.assign(y=pd.Categorical(TRAIN["y"], ["dead", "ill", "well"]))
    recipe = sv.recipe("y ~ dose + age", rows).step_normalize(sv.all_predictors())
    spec = sv.svm_rbf(rbf_sigma=0.2).set_engine("auto", tolerance=1e-7)
    with pytest.warns(DataWarning):
        result = explain(recipe, spec, rows, model=R_KERNLAB.format("svm_rbf(rbf_sigma = 0.2)"), train=rows)
    assert found(result) == ["unused level"]
