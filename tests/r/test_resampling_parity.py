"""Splits, folds and tuning results against rsample, LiblineaR, kernlab and yardstick."""

from dataclasses import replace

import pytest

import svmstat as sv

pytestmark = [pytest.mark.live_r, pytest.mark.filterwarnings("ignore::svmstat.SvmstatWarning")]


@pytest.fixture(scope="module")
def penguins():
    return sv.load_data("penguins").dropna().assign(nest=lambda rows: rows.index // 7)


@pytest.mark.parametrize(
    ("draw", "options"),
    [
        (sv.initial_split, {"strata": "body_mass_g"}),
        (sv.initial_validation_split, {"strata": "species"}),
        (sv.vfold_cv, {"v": 3, "repeats": 2, "strata": "island"}),
        (sv.mc_cv, {"times": 2}),
        (sv.bootstraps, {"times": 2}),
        (sv.group_vfold_cv, {"group": "nest", "v": 3}),
        (sv.group_initial_split, {"group": "nest"}),
    ],
)
def test_rows_agree_and_another_seed_fails(penguins, draw, options):
    stream = sv.set_seed(7)
    stream.uniform(3)
    drawn = draw(penguins, seed=stream, **options)
    assert sv.check_parity(drawn).passed
    assert sv.check_parity(replace(drawn, origin=replace(drawn.origin, seed=8))).verdict == "failed"


def test_one_fold_alone_is_not_checked(penguins):
    assert sv.check_parity(sv.vfold_cv(penguins, seed=1)[0]).verdict == "not checked"


def test_tuning_agrees_and_one_wrong_score_fails(penguins):
    rec = sv.recipe("sex ~ bill_depth_mm + body_mass_g", penguins).step_normalize(sv.all_predictors())
    metrics = ["accuracy", "roc_auc", sv.metric_tweak("f2", sv.f_meas, beta=2)]
    workflow = sv.workflow(rec, sv.svm_linear(cost=sv.tune(), event="male"))
    tuned = sv.tune_grid(
        workflow, sv.vfold_cv(penguins, 2, seed=1), grid={"cost": [0.001, 1]}, metrics=metrics
    )
    result = sv.check_parity(tuned)
    assert result.passed, result
    assert {"split", "f2 by resample", "roc_auc std_err", "best candidate"} <= set(result.table()["stage"])
    values = tuned.values.copy()
    values[1, 0, 1] += 1e-3
    failed = sv.check_parity(replace(tuned, values=values)).table().query("verdict == 'failed'")
    assert failed.iloc[0][["stage", "item"]].tolist() == ["roc_auc by resample", "Fold2, cost=0.001"]


@pytest.mark.parametrize("outcome", ["species", "body_mass_g"])
def test_resampled_kernel_fits(penguins, outcome):
    workflow = sv.workflow(f"{outcome} ~ bill_depth_mm + flipper_length_mm", sv.svm_rbf())
    result = sv.check_parity(sv.fit_resamples(workflow, sv.vfold_cv(penguins, 2, seed=2)))
    assert result.passed, result


def test_resampled_fits_on_which_liblinear_stops_short(penguins):
    workflow = sv.workflow("body_mass_g ~ flipper_length_mm", sv.svm_linear(loss="hinge", cost=1e4))
    result = sv.check_parity(sv.fit_resamples(workflow, sv.vfold_cv(penguins, 2, seed=2)))
    assert result.passed, result
    assert "of 2 fits, LiblineaR did not reach the optimum" in repr(result)


def test_tuning_a_step(penguins):
    rec = sv.recipe("body_mass_g ~ bill_depth_mm", penguins).step_poly("bill_depth_mm", degree=sv.tune())
    held_out = sv.validation_set(sv.initial_validation_split(penguins, seed=1))
    result = sv.check_parity(
        sv.tune_grid(sv.workflow(rec, sv.linear_reg()), held_out, grid={"degree": [1, 3]})
    )
    assert result.passed, result


def test_a_last_fit(penguins):
    final = sv.last_fit(
        sv.workflow("sex ~ bill_depth_mm + island", sv.svm_linear()), sv.initial_split(penguins, seed=3)
    )
    result = sv.check_parity(final)
    assert result.passed, result
    assert result.table().set_index("stage").loc["predictions", "r"] == len(penguins)
