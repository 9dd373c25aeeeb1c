"""The event class, default columns, batches and bad input."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import svmstat as sv
from svmstat.scoring.batch import Batch
from svmstat.scoring.catalogue import METRICS
from svmstat.tables.prediction_names import EVENT_ATTRIBUTE


@pytest.fixture
def scored():
    """Predictions of a model whose event is the second level."""
    frame = pd.DataFrame({"y": list("aaabbb"), "decision": [-3.0, -2, -0.5, -1, 2, 3]})
    frame["pred_class"] = pd.Categorical(list("aaaabb"))
    frame.attrs[EVENT_ATTRIBUTE] = "b"
    return frame


def value(table):
    return table["estimate"].item()


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (0.0, 1.0), (False, True), ("No", "Yes"), (-1, 1)])
def test_one_true_or_yes_is_the_event(no, yes):
    assert sv.sens_vec([yes, yes, no, no], [yes, no, no, no]) == 0.5
    assert sv.roc_auc_vec([no, no, yes, yes], [0.1, 0.2, 0.8, 0.9]) == 1


def test_the_models_event_is_used_and_named(scored):
    assert sv.sens(scored, "y").iloc[0].tolist() == ["sens", "binary", pytest.approx(2 / 3), "b"]
    assert value(sv.sens(scored, "y", event="a")) == 1
    assert 'the event is "b"' in repr(sv.conf_mat(scored, "y"))
    assert set(sv.roc_curve(scored, "y")["level"]) == {"b"}


def test_the_area_does_not_flip_with_the_event_or_a_lost_attribute(scored):
    bare = pd.DataFrame(scored.to_dict("list"))
    for frame in (scored, bare):
        for event in (None, "a", "b"):
            assert value(sv.roc_auc(frame, "y", event=event)) == pytest.approx(8 / 9)
    prefixed = scored.add_prefix("svm_")
    assert value(sv.roc_auc(prefixed, "svm_y", "svm_decision", event="a")) == pytest.approx(8 / 9)
    assert sv.sens(bare, "y")["event"].item() == "b"
    assert sv.roc_auc_vec(scored["y"], scored["decision"]) == pytest.approx(8 / 9)


def test_a_probability_column_speaks_for_the_class_in_its_name():
    frame = pd.DataFrame({"y": list("aabb"), "pred_b": [0.1, 0.2, 0.8, 0.9]})
    assert value(sv.roc_auc(frame, "y", "pred_b")) == 1
    assert value(sv.brier_class(frame, "y", "pred_b")) == pytest.approx(0.025)


def test_labels_match_across_types():
    assert sv.accuracy_vec([1.0, 0.0, np.nan, 1.0], ["1", "0", "0", "0"]) == pytest.approx(2 / 3)
    assert sv.sens_vec([True, True, False], [1, 0, 0]) == 0.5
    assert sv.accuracy_vec(pd.array([1, 0, None]), pd.Categorical([1, 1, 1])) == 0.5


def test_a_category_left_over_from_a_filter_is_not_a_class():
    truth = pd.Categorical(list("bbcc"), list("abc"))
    table = sv.sens({"y": truth, "pred_class": pd.Categorical(list("bccc"))}, "y")
    assert table.iloc[0].tolist() == ["sens", "binary", 0.5, "b"]
    assert sv.roc_auc_vec(truth, [4, 3, 2, 1]) == 1


def test_vectors_are_paired_by_position():
    assert sv.mae_vec(pd.Series([1, 2], index=[1, 0]), pd.Series([1, 2])) == 0


def test_weighted_scores_equal_scikit_learns():
    truth, score, weights = np.random.default_rng(1).random((3, 200))
    truth = truth < score
    for ours, theirs in ((sv.brier_class_vec, brier_score_loss), (sv.roc_auc_vec, roc_auc_score)):
        assert ours(truth, score, case_weights=weights) == pytest.approx(
            theirs(truth, score, sample_weight=weights)
        )


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("metric", METRICS.values(), ids=list(METRICS))
def test_a_batch_scores_each_model_as_if_alone(metric, k):
    random = np.random.default_rng(k)
    truth, predicted = random.integers(k, size=50), random.integers(k, size=(4, 50))
    scores = random.dirichlet(np.ones(k), (4, 50)).round(1)
    together = metric.compute(Batch(truth, predicted, scores, scores, k, event=1))
    estimates = predicted if metric.kind in ("class", "numeric") else scores
    assert together == pytest.approx([metric.vec(truth, estimate) for estimate in estimates])


def test_sets_and_defaults(scored):
    assert sv.metric_set("accuracy", [sv.roc_auc])(scored, "y")["estimate"].tolist() == pytest.approx(
        [5 / 6, 8 / 9]
    )
    assert sv.metrics(scored, "y")["metric"].tolist() == ["accuracy", "kap"]
    assert sv.metrics({"y": [1, 2, 4], "fit": [1, 3, 4]}, "y", "fit")["metric"].tolist() == [
        "rmse",
        "rsq",
        "mae",
    ]
    f2 = sv.metric_tweak("f2", sv.f_meas, beta=2)
    assert sv.metric_set(f2, sv.f_meas)(scored, "y")["estimate"].tolist() == pytest.approx([5 / 7, 4 / 5])
    matrix = sv.conf_mat(scored, "y")
    assert matrix.summary().set_index("metric")["estimate"]["npv"] == 0.75
    assert matrix.tidy().to_numpy().tolist() == [["a", "a", 3], ["a", "b", 1], ["b", "a", 0], ["b", "b", 2]]


@pytest.mark.parametrize(
    "call",
    [
        lambda: sv.precision_vec([1, 0], [0, 0]),
        lambda: sv.rsq_vec([1, 2, 3], [0.1, 0.1, 0.1]),
        lambda: sv.rsq_trad_vec([0.1, 0.1, 0.1], [1, 2, 3]),
        lambda: sv.rmse_vec([1, None], [1, 2], na_rm=False),
        lambda: sv.rmse_vec([None, None], [1, 2]),
        lambda: sv.roc_auc_vec(pd.Categorical([1, 1], [0, 1]), [0.2, 0.3]),
    ],
)
def test_an_undefined_value_is_nan_with_a_warning(call):
    with pytest.warns(sv.DataWarning, match="undefined"):
        assert np.isnan(call())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: sv.accuracy(rows, "Y"), 'Did you mean "y"'),
        (lambda rows: sv.accuracy(rows, rows["y"]), "name"),
        (lambda rows: sv.accuracy(rows, "y", "decision"), "same class labels"),
        (lambda rows: sv.accuracy(rows, "y", beta=2), "no option beta="),
        (lambda rows: sv.sens(rows, "y", event="c"), "not a class"),
        (lambda rows: sv.sens(rows, "y", estimator="hand_till"), "not known"),
        (lambda rows: sv.sens(rows, "y", case_weights="decision"), "go down to -3"),
        (lambda rows: sv.rmse(rows, "y", "decision"), "needs numbers"),
        (lambda rows: sv.mn_log_loss(rows, "y"), "Calibrate"),
        (lambda rows: sv.mn_log_loss(rows, "y", "decision"), "from 0 to 1"),
        (lambda rows: sv.roc_curve(rows.head(3), "y"), 'none of "b"'),
        (lambda rows: sv.roc_auc_vec([1, 2, 3], [0.1, 0.2, 0.3]), "one column for each"),
        (lambda rows: sv.sens_vec([1, 2, 3], [1, 2, 3], event=3), "but there are 3"),
        (lambda rows: sv.accuracy_vec(["Yes", "no"], ["yes ", "no"]), "same class labels"),
        (lambda rows: sv.accuracy_vec([0, 1, 1], [0, 0.7, 1]), "same class labels"),
        (lambda rows: sv.conf_mat(rows.head(0), "y"), "No row has both"),
        (lambda rows: sv.sens_vec([0, 0], [0, 0]), "needs two classes"),
        (lambda rows: sv.accuracy_vec([0, 1], [0]), "one value for each row"),
        (lambda rows: sv.accuracy_vec(range(3000), range(3000)), "limit is 2,000"),
        (lambda rows: sv.rmse_vec([1, np.inf], [1, 2]), "infinite"),
        (lambda rows: sv.metric_set("acuracy"), 'Did you mean "accuracy"'),
        (lambda rows: sv.metric_set("rmse", "kap"), "cannot join"),
    ],
)
def test_bad_input_is_named(scored, call, message):
    with pytest.raises(sv.SvmstatError, match=message):
        call(scored)
