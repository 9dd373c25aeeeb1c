"""from_r against the predictions of the live R workflow that it read."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.errors import DataError, DataWarning, FileError, UnsupportedError
from svmstat.r.importing.steps import STEPS


def make_rows(n, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": random.lognormal(size=n),
            "b": random.normal(3, 2, n),
            "odd name": random.uniform(1, 9, n),
            "count": random.integers(0, 9, n),
            "flag": random.random(n) < 0.4,
            "group": pd.Categorical(random.choice(["z z", "1", "é", "rare"], n, p=[0.4, 0.3, 0.25, 0.05])),
            "text": random.choice(["Yes", "no", "maybe"], n),
            "size": pd.Categorical(random.choice(["S", "M", "L"], n), ["S", "M", "L"], ordered=True),
        }
    )
    score = np.log(frame["a"]) + frame["b"] / 2 + (frame["text"] == "no") + random.normal(size=n)
    return frame.assign(
        amount=np.exp(score / 3),
        two=pd.Categorical(np.where(score > 2, "high", "low"), ["low", "high"]),
        four=pd.cut(score, [-99, 0.5, 2, 3, 99], labels=["w", "Z", "x", "y"], ordered=False),
    )


TRAIN, NEW = make_rows(120, 1), make_rows(40, 2)
OUTCOMES = ["two", "four", "amount"]
LINEAR = "svm_linear()"


@pytest.fixture
def in_r(r_session, tmp_path):
    """Fit in R; return the file, and R's predictions and decision values for new rows."""

    def fit(preprocessor, model=LINEAR, outcome="two", train=TRAIN, new=NEW, fitting="fit(wf, train)"):
        path, mode = tmp_path / "fit ü.rds", "regression" if outcome == "amount" else "classification"
        answer = r_session.evaluate(
            f"""
            library(tidymodels)
            set.seed(1)
            wf <- workflow({preprocessor.replace("Y ~", outcome + " ~")}, set_mode({model}, "{mode}"))
            fitted <- {fitting}
            saveRDS(fitted, path)
            if (is.null(new)) NULL else {{
              engine <- extract_fit_engine(fitted)
              baked <- hardhat::forge(new, extract_mold(fitted)$blueprint)$predictors
              scores <- if ("{mode}" == "regression") NULL
                else if (isS4(engine)) kernlab::predict(engine, baked, type = "decision")
                else predict(engine, as.matrix(baked), decisionValues = TRUE)$decisionValues
              order <- as.character(if (!isS4(engine)) engine$ClassNames)
              list(predicted = predict(fitted, new)[[1]], scores = scores, order = order)
            }}
            """,
            train=train,
            new=new,
            path=str(path),
        )
        return path, answer

    return fit


def assert_predicts_as_r(fit, answer, new=NEW):
    predicted = fit.predict(new).iloc[:, 0]
    if not fit.classes:
        np.testing.assert_allclose(predicted, answer["predicted"], rtol=0, atol=1e-10)
        return
    assert predicted.tolist() == list(answer["predicted"])
    ours, scores, order = fit.scores(new).decision, answer["scores"], list(answer["order"])
    if order and len(order) == 2:
        scores = (scores[:, :1] - scores[:, 1:]) * (1 if order[0] == fit.event else -1)
    elif order:
        scores = scores[:, [order.index(label) for label in fit.classes]]
    else:
        scores = -scores
    np.testing.assert_allclose(ours, scores, rtol=0, atol=1e-10)


def assert_survives_a_file(fit, path, new=NEW):
    sv.save(fit, path.with_suffix(".json"))
    pd.testing.assert_frame_equal(sv.load(path.with_suffix(".json")).augment(new), fit.augment(new))


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(
    "model",
    [
        LINEAR,
        'svm_linear(engine = "kernlab", cost = 2)',
        "svm_rbf()",
        'svm_poly(degree = 2, scale_factor = 0.3) |> set_engine("kernlab", offset = 2, scaled = FALSE)',
        'svm_poly() |> set_engine("kernlab", kernel = "tanhdot", kpar = list(scale = 0.05, offset = -1))',
    ],
)
def test_each_model_and_mode(in_r, model, outcome):
    path, answer = in_r("recipe(Y ~ b + `odd name` + a, train) |> step_normalize(a, b)", model, outcome)
    fit = sv.from_r(path)
    assert_predicts_as_r(fit, answer)
    assert_survives_a_file(fit, path)
    assert fit.saw(TRAIN)
    if fit.is_linear:
        weights = fit.tidy(scale="original")["estimate"].to_numpy().reshape(-1, 4)
        by_hand = NEW[["b", "odd name", "a"]].to_numpy() @ weights[:, :3].T + weights[:, 3]
        np.testing.assert_allclose(by_hand, fit.scores(NEW).decision, atol=1e-10)
    elif not fit.classes:  # a dual weight is not zero only on or outside the tube
        support = fit.augment(fit.support_vectors())
        assert (support["resid"].abs() > 0.9 * fit.task.epsilon).all()


@pytest.mark.parametrize(
    ("outcome", "options"),
    [("two", "type = 4"), ("four", "type = 4"), ("four", "type = 5"), ("amount", "type = 13")],
)
def test_other_liblinear_types(in_r, outcome, options):
    path, answer = in_r("Y ~ a + b", f'svm_linear() |> set_engine("LiblineaR", {options})', outcome)
    assert_predicts_as_r(sv.from_r(path), answer)


@pytest.mark.parametrize("bias", [0, 10])
def test_another_bias(in_r, bias):
    path, answer = in_r("Y ~ a + b", f'svm_linear() |> set_engine("LiblineaR", bias = {bias})')
    with pytest.warns(DataWarning, match=f"bias = {bias}"):
        assert_predicts_as_r(sv.from_r(path), answer)


RECIPES = [
    """recipe(Y ~ a + b + count + group + text + size, train) |> step_impute_mean(a) |> step_impute_median(b, count) |>
       step_impute_mode(group) |> step_unknown(text) |> step_other(group, threshold = 0.1) |> step_novel(text) |>
       step_dummy(all_nominal_predictors()) |> step_zv(all_predictors()) |> step_range(a, min = -1, max = 2)""",
    """recipe(Y ~ a + b + `odd name` + count + flag, train) |> step_rm(flag) |> step_naomit(a, b) |>
       step_impute_mean(a, b, count) |> step_BoxCox(a) |> step_YeoJohnson(b) |> step_sqrt(count) |>
       step_log(`odd name`, base = 2, offset = 1) |> step_center(all_numeric_predictors(), -count) |>
       step_scale(a, b, factor = 2) |> step_poly(b, degree = 3) |> step_poly(count, options = list(raw = TRUE)) |>
       step_corr(all_predictors(), threshold = 0.8) |> step_nzv(all_predictors())""",
    """recipe(Y ~ a + b + `odd name` + count + group + size, train) |> update_role(count, new_role = "id") |>
       step_impute_mean(where(is.double) & all_predictors()) |> step_unknown(group) |>
       step_dummy(group, size, one_hot = TRUE) |> step_log(b, signed = TRUE) |>
       step_interact(~ a:starts_with("size_") + a:b:`odd name`) |> step_normalize(contains("_x_")) |>
       step_pca(contains("_x_"), threshold = 0.9)""",
]


def with_gaps(frame):
    columns = ["a", "b", "count", "group", "text"]
    return frame.assign(**{name: frame[name].mask(frame.index % 17 == at) for at, name in enumerate(columns)})


@pytest.mark.parametrize(("model", "outcome"), [(LINEAR, "two"), ("svm_rbf()", "amount")])
@pytest.mark.parametrize("recipe", RECIPES, ids=["categories", "numbers", "features"])
def test_every_shared_step(in_r, recipe, model, outcome):
    train, new = with_gaps(TRAIN), with_gaps(NEW)
    path, answer = in_r(recipe, model, outcome, train, new)
    fit = sv.from_r(path)
    assert_predicts_as_r(fit, answer, new)
    assert_survives_a_file(fit, path, new)
    assert fit.saw(train)
    # The recipe is a real one: learning it again in Python gives R's columns.
    again = sv.workflow(fit.recipe, fit.spec).fit(train).prepared.bake(new)[list(fit.model.terms)]
    np.testing.assert_allclose(again.abs(), fit.prepared.bake(new)[list(fit.model.terms)].abs(), atol=1e-6)


def test_the_recipes_above_use_every_step():
    assert {name for name in STEPS if f"step_{name}(" not in "".join(RECIPES)} == set()


def test_unseen_levels_go_where_r_sends_them(in_r):
    new = NEW.assign(group=pd.Categorical(["unseen"] * 40), text="unseen")
    recipe = """recipe(Y ~ a + group + text, train) |> step_novel(text) |> step_unknown(group, text) |>
                step_dummy(group, text) |> step_zv(all_predictors())"""
    path, answer = in_r(recipe, outcome="amount", new=new)
    assert_predicts_as_r(sv.from_r(path), answer, new)


@pytest.mark.parametrize(
    ("preprocessor", "model", "outcome"),
    [
        ("Y ~ log(a) + b * count + `odd name` + flag", LINEAR, "four"),
        ("Y ~ sqrt(a) + flag + group + text + size", "svm_rbf()", "amount"),
        ("Y ~ `odd name` + flag + group", "svm_poly(degree = 2, scale_factor = 0.2)", "two"),
        ("recipe(Y ~ a + flag + text, train)", "svm_poly(degree = 2, scale_factor = 0.2)", "amount"),
        ("workflow_variables(two, c(a, b))", 'svm_linear(engine = "kernlab")', "two"),
    ],
)
def test_formulas_and_the_coding_that_kernlab_does_itself(in_r, preprocessor, model, outcome):
    path, answer = in_r(preprocessor, model, outcome)
    fit = sv.from_r(path)
    assert_predicts_as_r(fit, answer)
    assert_survives_a_file(fit, path)
    assert fit.saw(TRAIN)


def test_rows_that_r_left_out_are_left_out_of_a_refit(in_r):
    train = with_gaps(TRAIN)
    for preprocessor in ["Y ~ a + b", "recipe(Y ~ a + b, train) |> step_naomit(a, b) |> step_BoxCox(a)"]:
        path, answer = in_r(preprocessor, 'svm_rbf() |> set_engine("kernlab", tol = 1e-8)', train=train)
        fit = sv.from_r(path)
        assert_predicts_as_r(fit, answer)
        again = sv.workflow(fit.recipe, fit.spec).fit(train)
        np.testing.assert_allclose(again.scores(NEW).decision, fit.scores(NEW).decision, atol=1e-5)
        assert fit.support_vectors().index.equals(again.support_vectors().index)


def test_a_transformed_outcome_keeps_r_scale_unless_asked(in_r):
    path, answer = in_r("recipe(Y ~ a + b, train) |> step_log(all_outcomes(), skip = TRUE)", outcome="amount")
    fit = sv.from_r(path)
    assert_predicts_as_r(fit, answer)
    assert_survives_a_file(fit, path)
    assert fit.outcome == "log(amount)"
    original = sv.from_r(path, outcome_units="original").predict(NEW)["pred"]
    np.testing.assert_allclose(original, np.exp(answer["predicted"]), rtol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        'svm_linear() |> set_engine("LiblineaR", type = 2, cost = 0.1, epsilon = 1e-10, wi = c(high = 3, low = 1))',
        'svm_rbf(cost = 3) |> set_engine("kernlab", tol = 1e-8, class.weights = c(low = 1, high = 2))',
    ],
)
def test_the_specification_is_the_problem_that_r_solved(in_r, model):
    fit = sv.from_r(in_r("Y ~ a + `odd name`", model)[0], event="high")
    again = sv.workflow(fit.recipe, fit.spec).fit(TRAIN)
    assert fit.event == "high"
    np.testing.assert_allclose(again.scores(NEW).decision, fit.scores(NEW).decision, atol=1e-5)


def test_the_training_rows_are_found_among_others(in_r):
    recipe = "recipe(Y ~ a + b, {}) |> step_normalize(a)"
    split = "last_fit(wf, make_splits(train[31:120, ], train[1:30, ]), metrics = metric_set(accuracy))"
    fit = sv.from_r(in_r(recipe.format("train"), new=None, fitting=split)[0])
    assert (fit.saw(TRAIN[30:]), fit.saw(TRAIN)) == (True, False)
    np.testing.assert_allclose(fit.prepared.means, TRAIN[30:][["a", "b"]].mean())
    path, answer = in_r(recipe.format("train[0, ]"))
    assert_predicts_as_r(sv.from_r(path), answer)
    assert not sv.from_r(path).saw(TRAIN)
    assert sv.from_r(path, pd.concat([NEW, TRAIN])).saw(TRAIN)
    with pytest.raises(DataError, match="lack rows"):
        sv.from_r(path, NEW)


@pytest.mark.parametrize(
    ("preprocessor", "model", "message"),
    [
        ("recipe(Y ~ a + b, train) |> step_ns(a) |> step_relu(b)", LINEAR, r"step_ns\(\), step_relu\(\)"),
        ("recipe(Y ~ a + b, train) |> step_log(a, skip = TRUE)", LINEAR, "step_log.*skip = TRUE"),
        ("recipe(Y ~ a + b, train) |> step_pca(a, b, options = list(center = TRUE))", LINEAR, "step_pca"),
        ("Y ~ a + I(b^2)", LINEAR, r"formula term I\(b\^2\)"),
        ("Y ~ a + b", "logistic_reg()", 'the engine "glm"'),
        ("Y ~ a + b", 'svm_rbf() |> set_engine("kernlab", kernel = "laplacedot")', "laplacekernel"),
    ],
)
def test_what_cannot_be_imported_is_named(in_r, preprocessor, model, message):
    with pytest.raises(UnsupportedError, match=message):
        sv.from_r(in_r(preprocessor, model, new=None)[0])


def test_an_import_that_would_differ_from_r_is_refused(in_r, monkeypatch):
    path, _ = in_r("recipe(Y ~ a + b, train) |> step_center(a)")
    monkeypatch.setitem(STEPS, "center", (STEPS["center"][0], STEPS["naomit"][1]))
    with pytest.raises(UnsupportedError, match="from R's own values"):
        sv.from_r(path)


@pytest.mark.parametrize(
    ("outcome", "levels"),
    [("two", ["-", "low", "high"]), ("two", ["low", "-", "high"]), ("four", ["w", "-", "Z", "x", "y"])],
)
def test_kernlab_misnames_the_classes_after_an_unused_level(in_r, outcome, levels):
    model = "svm_rbf(rbf_sigma = 0.2)"
    _, without_it = in_r("Y ~ a + b", model, outcome)
    train = TRAIN.assign(**{outcome: TRAIN[outcome].cat.set_categories(levels)})
    path, with_it = in_r("Y ~ a + b", model, outcome, train=train)
    assert "-" in list(with_it["predicted"])
    with pytest.warns(DataWarning, match='kernlab says "-" where'):
        fits = [sv.from_r(path, event=event) for event in (("low", "high") if outcome == "two" else [None])]
    for fit in fits:
        assert fit.predict(NEW).iloc[:, 0].tolist() == list(without_it["predicted"])


def test_a_date_as_a_predictor_is_refused(in_r):
    fitting = 'fit(wf, mutate(train, count = as.Date("2020-01-01") + count))'
    path, _ = in_r("Y ~ a + count", "svm_rbf()", new=None, fitting=fitting)
    with pytest.raises(UnsupportedError, match='date or time "count"'):
        sv.from_r(path)


def test_files_that_hold_no_fit(in_r):
    for fitting, found in [("wf", "unfitted workflow"), ("train", "data.frame")]:
        path, _ = in_r("Y ~ a", new=None, fitting=fitting)
        with pytest.raises(FileError, match=f"holds an R {found}"):
            sv.from_r(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(FileError, match=r"not a whole \.rds file"):
        sv.from_r(path)
    with pytest.raises(FileError, match="There is no file"):
        sv.from_r(path.with_name("absent.rds"))
