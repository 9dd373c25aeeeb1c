"""Awkward input gets the right answer, and bad input a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv

D = pd.DataFrame({"x1": [1.0, 2, 3, 4, 5, 6], "x2": [2.0, 1, 4, 3, 6, 5], "y": [0, 0, 1, 0, 1, 1]})


def fit(data=D, spec=None, formula="y ~ ."):
    return sv.workflow(sv.recipe(formula, data), spec or sv.svm_linear()).fit(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (D.assign(x1=[1, np.nan, 3, 4, 5, 6]), '"x1" has 1 missing value.*step_impute_mean.*step_naomit'),
        (D.assign(x2=[1, np.inf, 3, 4, 5, 6]), '"x2" holds infinity'),
        (D.assign(x2=[1, 1e200, 3, 4, 5, 6]), '"x2" holds a value of size 1e\\+200'),
        (D.assign(x1=["1", "2", "oops", "4", "5", "6"]), '"x1" is mostly numbers but holds the text "oops"'),
        (D.assign(x1=list("abcabc")), '"x1" holds text.*step_dummy'),
        (D.assign(x1=pd.date_range("2020", periods=6)), '"x1" has the type datetime'),
        (D.assign(y="a"), 'one class, "a"'),
        (D.assign(y=[0, 1, None, 0, 1, 1]), '"y" has 1 missing value'),
        (D.assign(y=[1, 2, 3, 1, 2, 3]), "mode="),
        (D.iloc[:0], "no rows"),
        (D.set_axis(["x1", "x1", "y"], axis=1), 'duplicate column names: "x1"'),
        (D.to_numpy(), "ndarray, not a table"),
    ],
)
def test_bad_training_data(data, message):
    with pytest.raises(sv.SvmstatError, match=message):
        fit(data)


def test_a_stray_word_does_not_turn_numbers_into_categories():
    with pytest.raises(sv.DataError, match='"oops"'):
        sv.workflow("y ~ .", sv.svm_linear()).fit(D.assign(x1=["1", "2", "oops", "4", "5", "6"]))
    amounts = pd.DataFrame({"x": range(20), "y": [*map(str, range(19)), "n/a"]})
    with pytest.raises(sv.DataError, match='"n/a"'):
        fit(amounts)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (D.rename(columns={"x2": "X2"}), 'no column "x2". Did you mean "X2"'),
        (D.assign(x1=["1", "2", "three", "4", "5", "6"]), r'"x1".*"three" \(first in row 2\)'),
        (D.assign(x1=np.inf), '"x1" holds infinity'),
    ],
)
@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf(), sv.svm_sigmoid()])
def test_bad_new_data(spec, new, message):
    with pytest.raises(sv.DataError, match=message):
        fit(D, spec).predict(new)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sv.svm_linear(cost=0), "cost=0 .*greater than 0"),
        (lambda: sv.svm_linear(cost=np.nan), "cost=nan"),
        (lambda: sv.svm_linear(cost="1"), "cost='1'"),
        (lambda: sv.svm_linear(margin=1, epsilon=1), "one or neither"),
        (lambda: sv.svm_linear(loss="hinge", penalty="l1"), "squared_hinge"),
        (lambda: sv.svm_linear(class_weights={0: -1}), "class_weights"),
        (lambda: sv.svm_poly(degree=2.5), "whole number"),
        (lambda: sv.svm_rbf(rbf_sigma="auto"), "rbf_sigma"),
        (lambda: sv.svm_linear().set_engine("libnear"), "liblinear"),
        (lambda: fit(D, sv.svm_rbf().set_engine("newton")), "linear models only"),
        (lambda: fit(D, sv.svm_linear(class_weights={2: 1})), '"2", which is not a class'),
        (lambda: fit(D, sv.svm_linear(cost=sv.tune())), "tune_grid"),
        (lambda: fit(D, sv.svm_rbf()).boundary(), "plot_boundary"),
        (lambda: fit(D).predict(D, type="prob"), "calibrate"),
        (
            lambda: fit(D, sv.svm_rbf("regression", epsilon=3), "x1 ~ x2"),
            r'tube \(half-width 3\).*"x1", 1 to 6',
        ),
        (lambda: sv.workflow("y ~ .").fit(D), "add_model"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(sv.SvmstatError, match=message):
        make()


@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf(), sv.svm_poly(degree=2), sv.logistic_reg()])
@pytest.mark.filterwarnings("ignore::svmstat.ConvergenceWarning")
def test_one_prediction_for_each_row(spec):
    new = pd.DataFrame({"x1": [1, None, 6], "x2": [1, 3, 6]}, index=["a", "a", "c"])
    predicted = fit(D, spec).predict(new)["pred_class"]
    assert predicted.index.equals(new.index)
    assert predicted.isna().tolist() == [False, True, False]
    assert predicted.dropna().tolist() == [0, 1]
    assert len(fit(D, spec).augment(new.iloc[:0])) == 0


def test_many_rows_are_predicted_in_batches_with_the_same_answer():
    model, many = fit(), pd.concat([D] * 25_000)
    np.testing.assert_allclose(model.augment(many)["decision"], np.tile(model.augment(D)["decision"], 25_000))


@pytest.mark.parametrize("labels", [(0.2, 0.7), (False, True), ("no", "Yes"), (-1, 1)])
def test_labels_come_back_as_they_went_in(labels):
    data = pd.DataFrame({"x": [100, 101, 102, 103], "y": [labels[0]] * 2 + [labels[1]] * 2})
    assert fit(data).predict(data)["pred_class"].tolist() == data["y"].tolist()


def test_the_event_sets_the_sign_and_not_the_predictions():
    usual, flipped = fit().augment(D), fit(D, sv.svm_linear(event=0)).augment(D)
    np.testing.assert_allclose(flipped["decision"], -usual["decision"])
    assert flipped["pred_class"].equals(usual["pred_class"])
    np.testing.assert_allclose(fit(D.iloc[::-1]).tidy()["estimate"], fit().tidy()["estimate"], rtol=1e-9)


@pytest.mark.parametrize("step", ["step_normalize", "step_range", "step_scale"])
def test_a_constant_column_gets_weight_zero_and_a_warning(step):
    data = D.assign(flat=0.1)
    with pytest.warns(sv.DataWarning, match='"flat"'):
        model = sv.workflow(
            getattr(sv.recipe("y ~ .", data), step)(sv.all_predictors()), sv.svm_linear()
        ).fit(data)
    assert model.boundary().weights["flat"] == 0
    assert np.isfinite(model.augment(data.assign(flat=7))["decision"]).all()


def test_augment_never_overwrites_a_column():
    loans = D.rename(columns={"y": "decision"})
    model = fit(loans, formula="decision ~ .")
    with pytest.raises(sv.DataError, match="prefix="):
        model.augment(loans)
    assert model.augment(loans, prefix="svm_")["decision"].equals(loans["decision"])


@pytest.mark.parametrize("rows", [6, 30_000])
def test_the_callers_data_are_never_changed(rows):
    data = D.sample(rows, replace=rows > 6, random_state=1)
    before = data.copy()
    model = sv.workflow(sv.recipe("y ~ .", data).step_range("x1").step_center("x2"), sv.svm_linear()).fit(
        data
    )
    model.augment(data)
    pd.testing.assert_frame_equal(data, before)
    assert data.attrs == {}


def test_a_recipe_keeps_the_data_as_they_were():
    data = D.copy()
    recipe = sv.recipe("y ~ x1", data).step_center("x1")
    data["x1"] = 0.0
    assert recipe.prep().tidy(1)["value"].item() == 3.5


def test_numbered_columns_answer_to_the_number_and_its_text():
    numbered = D.assign(w=[1, 2, 1, 2, 1, 3]).set_axis(range(4), axis=1)
    named = numbered.rename(columns=str)
    for one, other in [(0, "0"), (2, "2")]:
        splits = [sv.group_initial_split(numbered, name, 0.5, seed=1) for name in (one, other)]
        assert splits[0].training().equals(splits[1].training())
    flow = sv.workflow("`2` ~ .", sv.svm_linear())
    line = flow.fit(numbered).boundary().line(0, 1, at={3: 2})
    assert line.intercept == flow.fit(named).boundary().line("0", "1", at={"3": 2}).intercept
    weighted = flow.add_case_weights(3).fit(numbered)
    assert weighted.tidy().equals(flow.add_case_weights("3").fit(named).tidy())
    assert sv.accuracy(weighted.augment(numbered), weighted.outcome).equals(
        sv.accuracy(weighted.augment(named), "2")
    )
    assert sv.plot_boundary(weighted, numbered, 1, 0).labels.x == "1"
    regression = sv.workflow("`0` ~ `1`", sv.linear_reg()).fit(numbered)
    scored = regression.augment(numbered)
    np.testing.assert_allclose(scored["resid"], numbered[0] - scored["pred"])
    assert sv.plot_residuals(regression, numbered, 0).labels.x == "0"


@pytest.mark.parametrize("spec", [sv.svm_linear(), sv.svm_rbf()])
@pytest.mark.parametrize("x2", [1.0, np.inf, -np.inf])
def test_infinity_is_named_by_its_own_column(spec, x2):
    recipe = sv.recipe("y ~ .", D).step_pca("x1", "x2", num_comp=1)
    with pytest.raises(sv.DataError, match=r'^"x1".* holds infinity'):
        sv.workflow(recipe, spec).fit(D).predict({"x1": np.inf, "x2": x2})


@pytest.mark.parametrize("column", ["y", "x1"])
@pytest.mark.parametrize(
    ("cell", "message"), [("cut \ud83d", "lone surrogate"), (["a"], "not single values")]
)
def test_cells_that_are_not_text(column, cell, message):
    data = D.assign(**{column: pd.Series([cell, "a", "b"] * 2, dtype=object)})
    with pytest.raises(sv.DataError, match=f'"{column}" has .*{message}'):
        fit(data)


def test_bytes_are_read_as_text():
    model = fit(D.assign(y=[b"no", b"no", b"yes", b"no", b"yes", b"yes"]))
    assert (model.classes, model.event) == (("no", "yes"), "yes")
    assert model.tidy().equals(fit().tidy())


def test_a_formula_refuses_an_id():
    data = pd.concat([D] * 5).assign(id=[f"p{row}" for row in range(30)])
    with pytest.raises(sv.DataError, match='"id" has a value of its own in 30 of 30 rows'):
        sv.workflow("y ~ .", sv.svm_linear()).fit(data)


@pytest.mark.parametrize("slip", ["Yes", "yes ", "", " "])
def test_classes_that_look_like_slips(slip):
    data = D.assign(y=["no", "no", slip, "no", "yes", "yes"])
    with pytest.warns(sv.DataWarning, match=f'blank, or differ only in case or spaces: "{slip}"'):
        fit(data)
    assert len(fit(data.astype({"y": "category"})).classes) == 3


def test_predictions_can_be_compared_with_a_binned_outcome():
    data = D.assign(y=pd.cut(D["x1"], 2))
    scored = fit(data, sv.svm_linear(cost=100)).augment(data)
    assert (scored["pred_class"] == scored["y"]).all()
    assert sv.roc_auc(scored, "y")["estimate"].item() == sv.sens(scored, "y")["estimate"].item() == 1


@pytest.mark.parametrize("convert", [pd.to_datetime, pd.to_timedelta])
def test_times_are_not_taken_for_classes(convert):
    with pytest.raises(sv.ArgumentError, match='"y" holds dates or durations'):
        fit(D.assign(y=convert(D["x1"], unit="D")))


@pytest.mark.parametrize(("step", "y"), [("mean", [1.5, 2.5, 3, 4, 5, None]), ("mode", [*"aabbb", None])])
def test_an_imputed_outcome_is_pointed_out(step, y):
    recipe = getattr(sv.recipe("y ~ .", D.assign(y=y)), f"step_impute_{step}")("y")
    with pytest.warns(sv.DataWarning, match='makes up the outcome "y" for 1 row'):
        recipe.prep()


def test_classes_made_by_a_step_cannot_be_resampled():
    data = pd.concat([D] * 5).assign(y=[*"a" * 24, *"bbbccc"])
    flow = sv.workflow(sv.recipe("y ~ .", data).step_other(sv.all_nominal(), threshold=0.4), sv.svm_linear())
    with pytest.raises(sv.DataError, match='gives the outcome "y" the class "other"'):
        sv.fit_resamples(flow, sv.vfold_cv(data, 3, seed=1))


def test_a_few_whole_numbers_held_as_objects_ask_for_a_mode():
    with pytest.raises(sv.ArgumentError, match="a few whole numbers"):
        fit(D.assign(y=pd.Series([1, 2, 3] * 2, dtype=object)))
