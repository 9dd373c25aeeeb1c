"""Permutation importance against shuffling the DataFrame and scoring with scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import svmstat as sv

SCORERS = {
    "auc": ("sick", None, lambda rows: metrics.roc_auc_score(rows["sick"], rows["decision"])),
    "accuracy": ("grade", "accuracy", lambda rows: (rows["grade"] == rows["pred_class"]).mean()),
    "rmse": ("amount", None, lambda rows: -metrics.root_mean_squared_error(rows["amount"], rows["pred"])),
    "log loss": ("sick", sv.mn_log_loss, lambda rows: -metrics.log_loss(rows["sick"], rows["pred_1"])),
}


@pytest.mark.parametrize(("outcome", "metric", "score"), SCORERS.values(), ids=SCORERS)
def test_it_equals_a_loop_over_shuffled_frames(rows, make_rows, outcome, metric, score):
    recipe = sv.recipe(f"{outcome} ~ site + a + b", rows).step_dummy("site")
    fit = sv.workflow(recipe.step_log("amount") if outcome == "amount" else recipe, sv.svm_rbf()).fit(rows)
    fit, test = sv.calibrate(fit) if metric is sv.mn_log_loss else fit, make_rows(seed=1)
    table = sv.permutation_importance(fit, test, metric=metric, times=3, seed=5)
    stream = sv.set_seed(5)
    shuffles = [stream.sample(len(test), len(test)) for _ in range(3)]
    for term, importance, error in table.itertuples(index=False):
        shuffled = [test.assign(**{term: test[term].to_numpy()[order]}) for order in shuffles]
        losses = [score(fit.augment(test)) - score(fit.augment(frame)) for frame in shuffled]
        assert (importance, error) == pytest.approx((np.mean(losses), np.std(losses, ddof=1) / 3**0.5))
    assert table["term"].iloc[-1] == "site"
    pd.testing.assert_frame_equal(
        table, sv.permutation_importance(fit, test, metric=metric, times=3, seed=5, workers=2)
    )


def test_incomplete_rows_are_left_out_with_a_warning(flow, rows):
    fit = flow(sv.svm_rbf(), "grade").fit(rows)
    gappy = pd.concat([rows, rows.head(2).assign(a=np.nan), rows.head(1).assign(grade=None)])
    with pytest.warns(sv.DataWarning, match="Left out 3 rows"):
        pd.testing.assert_frame_equal(sv.permutation_importance(fit, gappy), sv.permutation_importance(fit))


def test_bad_requests_name_their_cause(flow, rows):
    fit = flow().fit(rows)
    refused = {
        "does not measure classification": {"metric": "rmse"},
        "calibrate": {"metric": "brier_class"},
        "Give one": {"metric": ["accuracy", "kap"]},
        'no column "sick"': {"data": rows[["a", "b"]]},
        "undefined": {"data": rows[rows["sick"] == 1]},
        "at least two": {"data": rows.head(0)},
    }
    for message, options in refused.items():
        with pytest.raises(sv.SvmstatError, match=message):
            sv.permutation_importance(fit, **options)
