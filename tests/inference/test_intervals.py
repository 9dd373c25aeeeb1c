"""Which method `infer` picks, what it refuses and what it warns of; and that its intervals cover."""

import math
import pickle
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.inference import intervals
from svmstat.inference.intervals import expected_seconds


@pytest.mark.parametrize(
    ("spec", "steps", "method"),
    [
        (sv.svm_linear(), ("range",), "sandwich"),
        (sv.logistic_reg(), (), "sandwich"),
        (sv.svm_linear(loss="hinge"), ("normalize",), "bootstrap"),
        (sv.svm_linear(), ("impute_mean",), "bootstrap"),
        (sv.svm_linear(), ("YeoJohnson",), "bootstrap"),
        (sv.svm_linear(), (lambda recipe: recipe.step_upsample("sick"),), "bootstrap"),
    ],
)
def test_auto_takes_the_sandwich_only_where_it_allows_for_everything(flow, rows, spec, steps, method):
    result = sv.infer(flow(spec, steps=steps).fit(rows), times=10)
    assert result.method == method
    assert np.isfinite(result.tidy().iloc[:, 1:].to_numpy()).all()


@pytest.mark.parametrize(
    ("spec", "steps", "options", "note"),
    [
        (sv.svm_linear(), ("pca",), {"method": "sandwich"}, 'ignores what "step_pca"'),
        (sv.svm_linear(penalty="l1"), (), {"times": 10}, "exactly 0"),
    ],
)
def test_doubts_are_warned_of_and_printed(flow, rows, spec, steps, options, note):
    with pytest.warns(sv.DataWarning, match=note):
        assert note in repr(sv.infer(flow(spec, steps=steps).fit(rows), **options))


def test_separated_classes_are_warned_of_and_overlapping_ones_are_not(flow, rows):
    assert not sv.infer(flow().fit(rows)).notes
    with pytest.warns(sv.DataWarning, match="rests on only"):
        sv.infer(flow().fit(rows.assign(a=rows["a"] + 99 * rows["sick"])))


def test_a_separated_logistic_fit_is_refused(flow, rows):
    with pytest.warns(sv.ConvergenceWarning):
        fit = flow(sv.logistic_reg()).fit(rows.assign(sick=rows["a"] > 50))
    assert expected_seconds(fit) == math.inf
    with pytest.raises(sv.UnsupportedError, match="separated"):
        sv.infer(fit)


def test_the_weight_of_a_level_with_one_row_is_as_uncertain_as_one_row(rows):
    fit = sv.workflow("amount ~ a + site", sv.linear_reg()).fit(rows.assign(site=["z", *rows["site"][1:]]))
    with pytest.warns(sv.DataWarning, match='stand out in "site_z", too'):
        errors = sv.infer(fit).tidy().set_index("term")["std_error"]
    assert errors["site_z"] == pytest.approx(fit.augment(fit.data)["resid"].std(), rel=0.05)


@pytest.mark.parametrize("function", [sv.infer, sv.calibrate, sv.term_stability])
def test_an_imported_fit_whose_optimality_is_unknown_is_refused(flow, rows, function):
    fit = flow().fit(rows)
    fit = replace(fit, model=replace(fit.model, imported=True))
    assert expected_seconds(fit) == math.inf
    with pytest.raises(sv.UnsupportedError, match="Fit it again"):
        function(fit, rows)


def test_bad_requests_name_their_cause(flow, rows):
    fit = flow().fit(rows)
    result = sv.infer(fit)
    refused = {
        "needs a fit": lambda: sv.infer(flow(), rows),
        "not the 240 rows": lambda: sv.infer(fit, rows.head(100)),
        "does not hold its training data": lambda: sv.infer(pickle.loads(pickle.dumps(fit))),
        "permutation_importance": lambda: sv.infer(flow(sv.svm_rbf()).fit(rows)),
        "squared loss": lambda: sv.infer(flow(sv.svm_linear(loss="hinge")).fit(rows), method="sandwich"),
        "method='wald'": lambda: sv.infer(fit, method="wald"),
        "such as 0.95": lambda: sv.infer(fit, conf_level=95),
        "times=1 ": lambda: sv.infer(fit, times=1),
        "limit is 100,000": lambda: sv.infer(fit, method="bootstrap", times=10**9),
        "one training row": lambda: sv.infer(flow().fit(rows.assign(sick=rows.index == 0))),
        "no error is left": lambda: sv.infer(flow(sv.linear_reg(), "amount").fit(rows.head(3))),
        "refits nothing": result.replicates,
        r"xlim\[1\]": lambda: result.band((1, 1), (0, 1)),
    }
    for message, call in refused.items():
        with pytest.raises(sv.SvmstatError, match=message):
            call()


def test_limits_are_refused_before_any_work_and_foreseen(flow, rows, monkeypatch):
    fit, hinge = flow().fit(rows), flow(sv.svm_linear(loss="hinge")).fit(rows)
    assert expected_seconds(fit) < expected_seconds(hinge, times=100) < expected_seconds(hinge) < math.inf
    assert expected_seconds(flow(sv.svm_rbf()).fit(rows)) == math.inf
    monkeypatch.setattr(intervals, "MOST_SANDWICH_WEIGHTS", 2)
    monkeypatch.setattr(intervals, "MOST_BOOTSTRAP_WEIGHTS", 100)
    assert sv.infer(fit, times=10).method == "bootstrap"
    assert expected_seconds(fit) == math.inf
    for method in ("sandwich", "auto"):
        with pytest.raises(sv.LimitError):
            sv.infer(fit, method=method)


def test_a_saved_fit_and_shuffled_rows_give_the_same_intervals(flow, rows, tmp_path):
    fit = flow().fit(rows)
    sv.save(fit, tmp_path / "fit.json")
    again = sv.infer(sv.load(tmp_path / "fit.json"), rows.sample(frac=1, random_state=1))
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(again)).line(), sv.infer(fit).line())


def test_dropped_rows_and_rows_of_weight_zero_do_not_count(flow, rows):
    extra = pd.concat([rows, rows.head(30).assign(a=np.nan), rows.head(30).assign(weight=0.0)])
    tables = [sv.infer(flow(steps=("naomit",), weighted=True).fit(data)).tidy() for data in (rows, extra)]
    pd.testing.assert_frame_equal(*tables)


def test_a_column_name_stays_text_in_a_notebook(rows):
    fit = sv.workflow("sick ~ .", sv.svm_linear()).fit(rows[["a", "b", "sick"]].rename(columns={"a": "<i>"}))
    assert "<i>" not in sv.infer(fit).summary()._repr_html_()


@pytest.mark.filterwarnings("ignore:The fit rests on")
def test_intervals_cover_in_the_hardest_standard_design():
    script = runpy.run_path("benchmarks/interval_coverage.py")
    (cell,) = [cell for cell in script["TABLES"]["main"] if cell.model and cell.n == 200]
    coverage, _ = script["simulate"](cell, 400, 200_000)
    assert coverage == pytest.approx(95, abs=3.3)  # three Monte Carlo errors
