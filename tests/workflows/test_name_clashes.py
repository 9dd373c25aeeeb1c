"""Names that meet are told apart, or refused."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv
from svmstat.sklearn import WorkflowClassifier

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 90))
DATA = pd.DataFrame({"a": A, "b": B, "y": np.where(A + B + NOISE > 0, "up", "down")})
FLOW = sv.workflow("y ~ .", sv.svm_linear())


def with_classes(labels):
    return DATA.assign(y=np.array(labels)[pd.qcut(A + NOISE, len(labels), labels=False)])


@pytest.mark.parametrize(("other", "constant"), [("b", "(Intercept)"), ("(Intercept)", "(Intercept)_")])
def test_the_constant_gives_way_to_a_predictor_named_bias(other, constant):
    fit, expected = FLOW.fit(DATA.rename(columns={"a": "Bias", "b": other})), FLOW.fit(DATA)
    terms = ["Bias", other, constant]
    assert_frame_equal(fit.tidy(), expected.tidy().assign(term=terms))
    assert_frame_equal(sv.infer(fit).tidy(), sv.infer(expected).tidy().assign(term=terms))
    assert list(sv.infer(fit).covariance()) == terms


def test_the_report_says_which_term_is_the_constant(tmp_path):
    sv.report(FLOW.fit(DATA.rename(columns={"a": "Bias"})), path=tmp_path / "report.html")
    assert "(Intercept) is the constant" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_names_that_are_one_as_text_are_refused_and_the_remedy_works():
    data = DATA.set_axis([1, "1", "y"], axis=1)
    for use in (FLOW.fit, sv.initial_split, FLOW.fit(data[[1, "y"]]).predict):
        with pytest.raises(sv.DataError, match=r'duplicate column names: "1".*clean_names'):
            use(data)
    assert FLOW.fit(sv.clean_names(data)).tidy()["estimate"].equals(FLOW.fit(DATA).tidy()["estimate"])


@pytest.mark.parametrize(
    ("add", "taken"),
    [
        (lambda recipe: recipe.step_dummy("g"), "g_q"),
        (lambda recipe: recipe.step_pca("a", "b", num_comp=1), "PC1"),
        (lambda recipe: recipe.step_poly("a"), "a_poly_1"),
        (lambda recipe: recipe.step_interact("a:b"), "a_x_b"),
        (lambda recipe: recipe.step_tokenize("g").step_tf("g"), "tf_g_p"),
    ],
)
def test_a_derived_column_never_replaces_another(add, taken):
    data = DATA.assign(g=np.resize(["p", "q"], len(DATA)), **{taken: NOISE})
    with pytest.raises(sv.DataError, match=f'"{taken}" are already in use'):
        add(sv.recipe("y ~ .", data)).prep()


def test_support_vectors_keep_a_column_named_like_their_weights():
    found = FLOW.fit(DATA.rename(columns={"a": "dual_weight"})).support_vectors()
    expected = FLOW.fit(DATA).support_vectors()
    assert_frame_equal(found, expected.set_axis(["dual_weight", "b", "y", "dual_weight_"], axis=1))


def test_classes_named_class_each_have_a_probability():
    fit, plain = (
        sv.calibrate(FLOW.fit(with_classes(labels)), seed=1)
        for labels in (["class", "class_", "z"], [*"pqz"])
    )
    found, expected = fit.augment(fit.data), plain.augment(plain.data)
    assert list(found)[-3:] == ["pred_class_", "pred_class__", "pred_z"]
    assert_frame_equal(sv.mn_log_loss(found, "y"), sv.mn_log_loss(expected, "y"))


def test_pairs_that_read_alike_each_have_a_decision_value():
    data = with_classes(["a", "a vs b", "b vs c", "c", "a_vs_b", "b_vs_c"])
    fit = sv.workflow("y ~ .", sv.svm_rbf()).fit(data)
    np.testing.assert_array_equal(fit.predict(data, "decision"), fit.scores(data).decision)
    assert fit.support_vectors().columns.is_unique


@pytest.mark.parametrize(
    ("name", "metric"),
    [("decision", sv.roc_auc), ("pred_class", sv.accuracy), ("pred_class", sv.metrics)],
    ids=["roc_auc", "accuracy", "metrics"],
)
def test_a_predictor_is_not_scored_as_a_prediction(name, metric):
    data = DATA.rename(columns={"a": name})
    augmented = FLOW.fit(data).augment(data, prefix="svm_")
    with pytest.raises(sv.ArgumentError, match=f'"{name}" is the outcome or a predictor.*estimate='):
        metric(augmented, "y")
    expected = metric(FLOW.fit(DATA).augment(DATA), "y")
    assert_frame_equal(metric(augmented, "y", estimate=f"svm_{name}"), expected)


def test_an_outcome_is_not_scored_against_itself():
    data = pd.DataFrame({"a": A, "pred": A + B})
    held_out = sv.fit_resamples(FLOW.add_formula("pred ~ a"), sv.vfold_cv(data, seed=1)).collect_predictions()
    with pytest.raises(sv.ArgumentError, match='"pred" is the outcome'):
        sv.rmse(held_out, "pred")
    assert sv.rmse(held_out, "pred", "pred_")["estimate"][0] == pytest.approx(
        np.mean(held_out["resid"] ** 2) ** 0.5
    )
    with pytest.raises(sv.ArgumentError, match='"pred_class" is the outcome'):
        sv.conf_mat({"pred_class": [0, 1]}, "pred_class")


def test_a_tuned_parameter_cannot_take_a_predictions_name():
    with pytest.raises(sv.ArgumentError, match='"decision" is taken'):
        sv.tune_grid(FLOW.add_model(sv.svm_linear(cost=sv.tune("decision"))), sv.vfold_cv(DATA, seed=1))


def test_an_outcome_named_self_reaches_scikit_learn():
    model = WorkflowClassifier(FLOW.add_formula("self ~ .")).fit(DATA[["a", "b"]], DATA["y"])
    assert_frame_equal(model.fit_.tidy(), FLOW.fit(DATA).tidy())
