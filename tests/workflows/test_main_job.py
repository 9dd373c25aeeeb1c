"""The breast-cancer line. The expected numbers are R's, from LiblineaR solved tightly."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import svmstat as sv

FORMULA = "class ~ bland_chromatin + single_epithelial_cell_size"


@pytest.fixture(scope="module")
def split():
    return sv.initial_split(sv.load_data("breast-cancer"), seed=123)


def fitted(train, spec=None, *columns):
    steps = sv.recipe(FORMULA, train).step_normalize(columns or sv.all_numeric_predictors())
    return sv.workflow().add_recipe(steps).add_model(spec or sv.svm_linear(cost=1)).fit(train)


@pytest.fixture(scope="module")
def fit(split):
    return fitted(split.training())


def test_weights_and_line(fit):
    assert fit.tidy()["term"].tolist() == ["bland_chromatin", "single_epithelial_cell_size", "Bias"]
    assert fit.tidy()["estimate"].tolist() == pytest.approx([0.733022, 0.572798, -0.159488], abs=5e-7)
    assert (fit.boundary().slope, fit.boundary().intercept) == pytest.approx(
        (-1.123747172, 7.893176029), abs=1e-7
    )
    assert fit.glance().loc[0, ["engine", "event", "converged"]].tolist() == ["liblinear", 1, True]


def test_test_set_counts(fit, split):
    test = split.testing()
    predicted = fit.predict(test)
    assert list(predicted.columns) == ["pred_class"]
    assert predicted.index.equals(test.index)
    assert pd.crosstab(predicted["pred_class"], test["class"]).to_numpy().tolist() == [[118, 10], [4, 43]]


def test_the_original_scale_equation_is_the_decision_value(fit, split):
    test, (first, second, bias) = split.testing(), fit.tidy(scale="original")["estimate"]
    by_hand = first * test["bland_chromatin"] + second * test["single_epithelial_cell_size"] + bias
    np.testing.assert_allclose(fit.augment(test)["decision"], by_hand, atol=1e-12)


def test_the_order_of_a_steps_columns_does_not_move_the_line(fit, split):
    other = fitted(split.training(), None, "single_epithelial_cell_size", "bland_chromatin")
    assert other.boundary().slope == pytest.approx(fit.boundary().slope, rel=1e-12)


@pytest.mark.parametrize(
    "spec",
    [
        sv.svm_linear(cost=1000),
        sv.svm_linear(cost=1000, loss="hinge"),
        sv.svm_linear(penalty="l1"),
        sv.svm_rbf(),
    ],
)
def test_one_answer_on_every_run_and_row_order(split, spec):
    train = split.training()
    first = fitted(train, spec).augment(train)["decision"]
    assert fitted(train, spec).augment(train)["decision"].equals(first)
    for seed in range(5):
        again = fitted(train.sample(frac=1, random_state=seed), spec).augment(train)["decision"]
        np.testing.assert_allclose(again, first, atol=1e-5 if spec.kernel else 1e-7)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, lambda frame: frame.to_dict("list")]
)
def test_other_tables_work_as_dataframes_do(fit, split, convert):
    other = fitted(convert(split.training()))
    assert other.boundary().slope == fit.boundary().slope
    assert (
        other.predict(convert(split.testing()))["pred_class"].tolist()
        == fit.predict(split.testing())["pred_class"].tolist()
    )


def test_the_fit_knows_its_training_data_in_any_order(fit, split):
    train = split.training()
    relabelled = train.assign(**{"class": np.roll(train["class"], 1)})
    nudged = train.assign(bland_chromatin=train["bland_chromatin"] + np.eye(len(train))[7] * 1e-3)
    assert [fit.saw(data) for data in (train, train.iloc[::-1], relabelled, nudged, train[1:])] == [
        True,
        True,
        False,
        False,
        False,
    ]


def test_a_pickled_fit_predicts_and_holds_no_training_rows(fit, split):
    pickled = pickle.dumps(fit)
    assert b"clump_thickness" not in pickled
    assert pickle.loads(pickled).augment(split.testing()).equals(fit.augment(split.testing()))


def test_everything_prints_and_names_stay_text_in_a_notebook():
    data = pd.DataFrame({"<b>": [1.0, 2, 3, 4], "x": [2.0, 1, 4, 3], "y": ["<i>", "<i>", "z", "z"]})
    steps = sv.recipe("y ~ .", data).step_normalize("<b>")
    flow = sv.workflow(steps, sv.svm_linear())
    fit = flow.fit(data)
    for shown in (steps, steps.prep(), flow, fit, fit.boundary(), fit.boundary().line()):
        assert "<b>" in repr(shown)
        assert "&lt;b&gt;" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_the_main_job_imports_nothing_heavy():
    script = f"""
import sys, svmstat as sv
assert "numpy" not in sys.modules
train = sv.initial_split(sv.load_data("breast-cancer"), seed=123).training()
sv.workflow(sv.recipe({FORMULA!r}, train).step_normalize(sv.all_predictors()), sv.svm_linear()).fit(train).boundary()
print(sorted({{"scipy", "sklearn", "numba", "statsmodels", "plotnine", "rpy2"}} & set(sys.modules)))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )


def test_a_kernel_fit_leaves_the_warning_filters_alone():
    script = """
import warnings, sklearn.svm, svmstat as sv
iris = sv.load_data("iris")
before = list(warnings.filters)
assert sv.workflow("species ~ .", sv.svm_rbf()).fit(iris).glance()["engine"][0] == "libsvm"
assert warnings.filters == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
