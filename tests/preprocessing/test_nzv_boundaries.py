"""`step_nzv` on either side of each cut: the ratio must be passed, and the share of distinct values only reached."""

import numpy as np
import pandas as pd
import pytest

import svmstat as sv

COUNTS = {
    "ratio_19": [95, 5],
    "ratio_24": [96, 4],
    "distinct_9": [92, *[1] * 8],
    "distinct_10": [91, *[1] * 9],
    "distinct_11": [90, *[1] * 10],
}
ROWS = pd.DataFrame({name: np.repeat(np.arange(len(own), dtype=float), own) for name, own in COUNTS.items()})
CASES = [
    ({}, ["ratio_24", "distinct_9", "distinct_10"]),
    ({"freq_cut": 24}, ["distinct_9", "distinct_10"]),
    ({"freq_cut": 18.99}, ["ratio_19", "ratio_24", "distinct_9", "distinct_10"]),
    ({"unique_cut": 9}, ["ratio_24", "distinct_9"]),
    ({"unique_cut": 11}, ["ratio_24", "distinct_9", "distinct_10", "distinct_11"]),
]


@pytest.mark.parametrize("dtype", [float, int, str, "category", pd.SparseDtype(float, 0.0)], ids=str)
@pytest.mark.parametrize(("options", "removed"), CASES)
def test_the_columns_that_go(options, removed, dtype):
    prepared = sv.recipe("~ .", ROWS.astype(dtype)).step_nzv(sv.all_predictors(), **options).prep()
    assert prepared.tidy(1)["terms"].tolist() == removed
    assert list(prepared.bake()) == [name for name in ROWS if name not in removed]


@pytest.mark.parametrize(("options", "removed"), CASES)
def test_r_removes_the_same(r_session, options, removed):
    code = """
        step <- recipes::step_nzv(recipes::recipe(~ ., rows), recipes::all_predictors(),
          freq_cut = freq_cut, unique_cut = unique_cut)
        recipes::tidy(recipes::prep(step), 1)$terms
    """
    cuts = {"freq_cut": 95 / 5, "unique_cut": 10} | options
    assert list(r_session.evaluate(code, rows=ROWS, **cuts)) == removed
