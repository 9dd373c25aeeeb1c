"""One wild value never ruins a fit in silence: the fit is right, or a message names the cell."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC, LinearSVC

import svmstat as sv
from svmstat.errors import DataError, DataWarning, collect_warnings

pytestmark = pytest.mark.filterwarnings("error")


def iris_with(value, row=120):
    iris = sv.load_data("iris").iloc[50:]
    iris = iris.assign(species=iris["species"].astype(str))
    iris.loc[row, "petal_width"] = value
    return iris


def cloud(n, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    return data.assign(y=(data.sum(axis=1) + 0.3 * rng.normal(size=n) > 0).astype(int))


def accuracy(fit, data):
    return (fit.predict(data)["pred_class"].to_numpy() == data[fit.outcome].to_numpy()).mean()


@pytest.mark.parametrize("value", [9999, 1e20, 3.4e38, 1e100])
def test_a_cell_on_its_own_side_does_no_harm(value):
    data = iris_with(value)
    assert accuracy(sv.workflow("species ~ petal_width", sv.svm_linear()).fit(data), data) == 0.94


@pytest.mark.parametrize("value", [1e13, 1e20, 3.4e38])
@pytest.mark.parametrize("rows", [500, 20_000])
def test_the_other_weights_survive(value, rows):
    data = cloud(rows)
    wild = data.index[data["y"] == 1][0]
    rest = data.drop(index=wild)
    expected = LinearSVC(tol=1e-12).fit(rest[list("abc")], rest["y"])
    data.loc[wild, "a"] = value
    fit = sv.workflow("y ~ .", sv.svm_linear()).fit(data)
    np.testing.assert_allclose(fit.tidy()["estimate"], [*expected.coef_[0], *expected.intercept_], atol=1e-6)


@pytest.mark.parametrize("value", [9999, 1e20])
@pytest.mark.parametrize(
    "spec",
    [sv.svm_linear(), sv.svm_linear(loss="hinge"), sv.svm_linear(penalty="l1"), sv.logistic_reg()],
    ids=str,
)
def test_a_cell_that_holds_the_fit_back_is_named(spec, value):
    workflow, data = sv.workflow("species ~ petal_width", spec), iris_with(value, row=60)
    if not spec.loss.has_margin and value == 1e20:
        with pytest.raises(DataError, match=r'"petal_width" holds 1e\+20 in row 60'):
            workflow.fit(data)
        return
    with pytest.warns(DataWarning, match=r'"petal_width" holds (9999|1e\+20) in row 60, .* from 1 to 2.5'):
        fit = workflow.fit(data)
    assert fit.glance().loc[0, "converged"]


@pytest.mark.parametrize("step", ["normalize", "center", "scale", "range", "pca", "poly"])
def test_a_step_that_one_cell_sways_names_it_once(step):
    data = iris_with(9999)
    recipe = getattr(sv.recipe("species ~ .", data), f"step_{step}")("petal_width")
    with pytest.warns(DataWarning, match='"petal_width" holds 9999 in row 120') as given:
        recipe.prep()
    assert len(given) == 1


@pytest.mark.parametrize("step", ["center", "scale", "range"])
def test_the_model_does_not_name_it_again(step):
    data = iris_with(9999)
    recipe = getattr(sv.recipe("species ~ .", data), f"step_{step}")("petal_width")
    with pytest.warns(DataWarning, match="9999 in row 120") as given:
        sv.workflow(recipe, sv.svm_rbf()).fit(data)
    assert len(given) == 1


def test_normalizing_still_gives_the_textbook_numbers():
    data = iris_with(9999)
    recipe = sv.recipe("species ~ petal_width", data).step_normalize("petal_width")
    with pytest.warns(DataWarning, match="row 120") as given:
        fit = sv.workflow(recipe, sv.svm_linear()).fit(data)
    assert len(given) == 1
    z = (data[["petal_width"]] - data["petal_width"].mean()) / data["petal_width"].std()
    expected = LinearSVC(tol=1e-12).fit(z, data["species"] == "versicolor")
    np.testing.assert_allclose(fit.tidy()["estimate"], [*expected.coef_[0], *expected.intercept_], atol=1e-7)


@pytest.mark.parametrize(
    "spec", [sv.svm_rbf(), sv.svm_linear(scaled=True), sv.svm_rbf(scaled=False, rbf_sigma="scale")], ids=str
)
def test_scaling_inside_the_model_names_the_cell(spec):
    with pytest.warns(DataWarning, match='"petal_width" holds -9999 in row 120'):
        sv.workflow("species ~ .", spec).fit(iris_with(-9999))


@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf(), sv.linear_reg()], ids=str)
def test_a_wild_outcome_is_named(spec):
    with pytest.warns(DataWarning, match='"petal_width" holds 9999 in row 120'):
        sv.workflow("petal_width ~ petal_length", spec).fit(iris_with(9999))


def test_an_unsquared_loss_shrugs_off_a_wild_outcome():
    spec = sv.svm_linear(loss="epsilon_insensitive", epsilon=0.1)
    mild, wild = (
        sv.workflow("petal_width ~ petal_length", spec).fit(iris_with(value)) for value in (5, 1e20)
    )
    np.testing.assert_allclose(wild.tidy()["estimate"], mild.tidy()["estimate"], atol=1e-6)


def test_a_log_that_tames_a_tail_leaves_nothing_to_say():
    data = cloud(300).assign(a=lambda rows: np.exp(3 * rows["a"]))
    data.loc[0, "a"] = 100 * data["a"].max()
    recipe = sv.recipe("y ~ .", data).step_log("a").step_normalize(sv.all_numeric_predictors())
    assert sv.workflow(recipe, sv.svm_linear()).fit(data).notes == ()


@pytest.mark.parametrize("fill", [0, -9999])
def test_a_year_is_centred_though_a_fill_value_lies_across_zero(fill):
    data = pd.DataFrame({"year": np.resize(np.arange(1990.0, 2020), 300)})
    data["late"] = (data["year"] >= 2005).astype(int)
    data.loc[0, "year"] = fill
    assert accuracy(sv.workflow("late ~ year", sv.svm_linear()).fit(data), data) == 1


@pytest.mark.parametrize("engine", ["libsvm", "smo"])
@pytest.mark.parametrize(("columns", "value"), [("abc", 1e20), ("abc", 1e11), ("a", 1e11), ("a", 1e13)])
def test_rbf_on_a_ring(engine, columns, value):
    data = cloud(600).drop(columns="y")
    classes = (np.linalg.norm(data, axis=1) > 1.5).astype(int)
    data.loc[[7, 8], list(columns)] = value
    K = np.exp(-0.5 * cdist(data, data, "sqeuclidean"))
    expected = SVC(kernel="precomputed", tol=1e-9).fit(K, classes).decision_function(K)
    spec = sv.svm_rbf(rbf_sigma=0.5, scaled=False).set_engine(engine)
    fit = sv.workflow("y ~ .", spec).fit(data.assign(y=classes))
    np.testing.assert_allclose(fit.predict(data, "decision")["decision"], expected, atol=1e-3)


def test_many_classes_in_one_problem():
    iris, spec = sv.load_data("iris"), sv.svm_linear(multiclass="crammer_singer", center=False)
    expected = sv.workflow("species ~ .", spec).fit(iris.drop(index=120))
    iris.loc[120, "petal_width"] = 1e20
    np.testing.assert_allclose(
        sv.workflow("species ~ .", spec).fit(iris).tidy()["estimate"], expected.tidy()["estimate"]
    )


def test_logistic_regression_with_a_cell_on_its_own_side():
    data = iris_with(1e20)
    wild, rest = (
        sv.workflow("species ~ .", sv.logistic_reg()).fit(rows) for rows in (data, data.drop(index=120))
    )
    np.testing.assert_allclose(wild.tidy()["estimate"], rest.tidy()["estimate"], rtol=1e-8)


@pytest.mark.parametrize(
    "spec", [sv.svm_linear(), sv.svm_linear(loss="hinge"), sv.svm_poly(degree=2, scaled=False)], ids=str
)
def test_what_float64_cannot_solve_is_refused_by_its_cell(spec):
    data = cloud(200).set_axis([f"r{number}" for number in range(200)])
    data.loc[["r5", "r6"], ["a", "b", "c"]] = 1e20
    data.loc[["r5", "r6"], "y"] = [0, 1]
    with pytest.raises(DataError, match=r'"a" holds 1e\+20 in row r5'):
        sv.workflow("y ~ .", spec).fit(data)


@pytest.mark.parametrize("normalize", [False, True])
def test_the_limit_on_a_value_holds_for_steps_and_models(normalize):
    data = iris_with(1e200)
    recipe = sv.recipe("species ~ .", data)
    with pytest.raises(
        DataError, match=r'"petal_width" holds a value of size 1e\+200, .*1e\+100, in row 120'
    ):
        sv.workflow(recipe.step_normalize("petal_width") if normalize else recipe, sv.svm_linear()).fit(data)


@pytest.mark.parametrize("size", [1, 1e9, 1e-9])
@pytest.mark.parametrize("how", ["normalize", "scale", "range", "scaled", "raw"])
def test_a_column_that_differs_only_by_rounding_is_constant(how, size):
    data = cloud(200)
    data["same"] = np.where(data["y"] == 1, 0.3, 0.1 + 0.2) * 2.0 ** round(np.log2(size))
    recipe = sv.recipe("y ~ a + same", data)
    if how in ("scaled", "raw"):
        fit = sv.workflow(recipe, sv.svm_linear(scaled=how == "scaled")).fit(data)
    else:
        with pytest.warns(DataWarning, match="constant"):
            fit = sv.workflow(getattr(recipe, f"step_{how}")("same"), sv.svm_linear()).fit(data)
    assert fit.tidy("original").set_index("term").loc["same", "estimate"] == 0


def test_a_saved_fit_keeps_the_warning_but_not_the_cell(tmp_path):
    data = iris_with(987654.5).rename(index={120: "patient-120"})
    with pytest.warns(DataWarning, match="987654.5 in row patient-120"):
        fit = sv.workflow("species ~ .", sv.svm_linear(scaled=True)).fit(data)
    sv.save(fit, tmp_path / "model.json")
    for content in ((tmp_path / "model.json").read_bytes(), pickle.dumps(fit)):
        assert b"patient" not in content
        assert b"987654.5" not in content
    assert sv.load(tmp_path / "model.json").notes == ('"petal_width" holds a wild value.',)


@pytest.mark.live_r
@pytest.mark.parametrize("value", [9999, 1e12, 1e20, 3.4e38])
def test_r_confirms_the_line_beside_a_wild_cell(value):
    recipe = sv.recipe("species ~ petal_length + petal_width", iris_with(value))
    for steps in (recipe, recipe.step_normalize(sv.all_predictors()), recipe.step_range(sv.all_predictors())):
        with collect_warnings():
            result = sv.check_parity(sv.workflow(steps, sv.svm_linear()).fit(iris_with(value)))
        assert result.passed, result


@pytest.mark.parametrize("value", [1e12, 1e20, 1e100])
@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_a_row_that_holds_the_fit_back_ends_on_its_margin(value, loss):
    data = iris_with(value, row=60)
    with pytest.warns(DataWarning, match="row 60"):
        fit = sv.workflow("species ~ petal_length + petal_width", sv.svm_linear(loss=loss)).fit(data)
    assert fit.predict(data, "decision").loc[60, "decision"] == pytest.approx(1, abs=1e-7)


def test_intervals_do_not_take_a_wild_cell_for_a_rare_level():
    fit = sv.workflow("species ~ petal_length + petal_width", sv.svm_linear()).fit(iris_with(1e20))
    with pytest.warns(DataWarning):
        notes = " ".join(sv.infer(fit).notes)
    assert "leave out 1 row" in notes
    assert "stand out" not in notes
