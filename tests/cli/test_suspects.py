"""Ids, dates and numbers stored as text never become predictors unasked."""

import json
import re

import numpy as np
import pandas as pd
import pytest

ROWS = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60), "y": ["a", "b"] * 30})
DAYS = pd.date_range("2024-01-01", periods=3).repeat(20)


@pytest.mark.parametrize(
    ("name", "values", "suffix", "message"),
    [
        ("id", np.arange(60)[::-1] * 7, "csv", "looks like an id"),
        ("PassengerId", np.arange(60) // 1.5, "csv", "looks like an id"),
        ("Sample code number", np.arange(60) * 3 + 1000, "csv", "looks like an id"),
        ("obs", np.arange(1, 61), "csv", "looks like an id"),
        ("day", DAYS, "csv", "holds dates"),
        ("day", DAYS, "xlsx", "holds dates"),
        ("day", DAYS.astype(str), "parquet", "holds dates"),
    ],
)
def test_a_suspect_is_named_and_both_remedies_work(svmstat, name, values, suffix, message):
    data = ROWS.assign(**{name: values})
    {"csv": data.to_csv, "xlsx": data.to_excel, "parquet": data.to_parquet}[suffix](
        f"t.{suffix}", index=False
    )
    error = svmstat(f'fit t.{suffix} "y ~ ."', status=1).err
    assert f'"{name}" {message}' in error
    without, option = re.search(r'"\.\.\. (.*)", or pass (.*) (?:if|to) ', error).groups()
    assert json.loads(svmstat(f"fit t.{suffix} 'y ~ . {without}' --json").out)["predictors"] == ["x"]
    assert len(json.loads(svmstat(f'fit t.{suffix} "y ~ ." {option} --json').out)["predictors"]) == 2


@pytest.mark.parametrize(
    ("name", "values", "formula"),
    [
        ("id", np.arange(60), "y ~ x + id"),
        ("site_id", np.arange(60) % 4, "y ~ ."),
        ("year", np.arange(1960, 2020), "y ~ ."),
        ("index", np.arange(60) / 7, "y ~ ."),
    ],
)
def test_a_number_that_is_named_or_unlike_an_id_is_a_predictor(svmstat, name, values, formula):
    ROWS.assign(**{name: values}).to_csv("t.csv", index=False)
    assert json.loads(svmstat(f'fit t.csv "{formula}" --json').out)["predictors"] == ["x", name]


@pytest.mark.parametrize(("count", "ending"), [(8, ".5"), (25, "")])
def test_measurements_that_a_sheet_stores_as_text_are_a_question(svmstat, count, ending):
    ROWS.assign(x=[f"{row % count}{ending}" for row in range(60)]).to_excel("t.xlsx", index=False)
    assert "holds numbers as text" in svmstat('fit t.xlsx "y ~ ."', status=1).err
    assert len(json.loads(svmstat('fit t.xlsx "y ~ ." --col-type x=number --json').out)["weights"]) == 2
