import pytest

import svmstat as sv


@pytest.mark.live_r
def test_rs_own_solve_scores_outlying_rows_exactly():
    """At this cost kernlab stops short, and some rows lie far from the pair of classes that scores them."""
    split = sv.initial_split(sv.load_data("landsat"), prop=0.7, strata="class", pool=0.05, seed=42)
    train = split.training()
    steps = sv.recipe("class ~ green + red + nir", train).step_range(sv.all_predictors(), clipping=False)
    fit = sv.workflow(steps, sv.svm_rbf(cost=100, rbf_sigma="scale", scaled=False)).fit(train)
    result = sv.check_parity(fit, train, new_data=split.testing())
    assert result.passed
    assert result.table().set_index("stage").loc["tight refit", "verdict"] == "passed"
