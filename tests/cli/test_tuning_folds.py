"""The rows that ``--test-size`` holds out have no say in ``--tune``."""

import pandas as pd
import pytest

import svmstat as sv


@pytest.mark.parametrize("formula", ["species ~ sepal_length + sepal_width", "petal_width ~ sepal_length"])
def test_the_folds_hold_the_training_rows_and_no_others(svmstat, monkeypatch, formula):
    iris = sv.load_data("iris")
    iris["sepal_length"] += pd.Series(range(150)) / 10_000  # which tells every row from the others
    iris.to_csv("rows.csv", index=False)
    tune_grid, given = sv.tune_grid, []

    def watched(workflow, folds, *more, **options):
        given.append(folds)
        return tune_grid(workflow, folds, *more, **options)

    monkeypatch.setattr(sv, "tune_grid", watched)
    svmstat(f'fit rows.csv "{formula}" --tune --folds 3 --test-size 0.2 --seed 7')
    expected = sorted(sv.initial_split(iris, 0.8, seed=7).training()["sepal_length"])
    (folds,) = given
    assert len(expected) == 120
    for split in folds:
        used = pd.concat([split.analysis(), split.assessment()])
        assert sorted(used["sepal_length"]) == pytest.approx(expected, abs=1e-9)
