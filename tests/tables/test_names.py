import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import svmstat as sv
from svmstat.tables.names import NameMatcher, clean_name, make_clean_names

JANITOR = json.loads((Path(__file__).parent / "recorded/clean_names.json").read_text(encoding="utf-8"))


def test_each_name_is_janitors():
    expected = dict(zip(JANITOR["alone"]["names"], JANITOR["alone"]["cleaned"], strict=True))
    assert {name: clean_name(name) for name in expected} == expected


@pytest.mark.parametrize("case", JANITOR["together"])
def test_repeats_are_numbered_as_janitor_does(case):
    assert make_clean_names(case["names"]) == case["cleaned"]


def test_clean_names_are_left_alone():
    cleaned = make_clean_names(JANITOR["alone"]["names"])
    assert make_clean_names(cleaned) == cleaned


def test_repeated_and_numeric_names_are_cleaned_and_the_input_is_kept():
    frame = pd.DataFrame([[1, 2, 3]], columns=["A b", "A b", 7], index=[9])
    cleaned = sv.clean_names(frame)
    assert cleaned.to_dict("index") == {9: {"a_b": 1, "a_b_2": 2, "x7": 3}}
    assert list(frame.columns) == ["A b", "A b", 7]


def test_a_name_matches_one_column_or_none():
    find = NameMatcher(["Body Mass", "pH", "a.b", "a b", "x11"]).find
    wanted = ["body_mass", "PH", "a b", "a_b", "x1_1"]
    assert list(map(find, wanted)) == ["Body Mass", "pH", "a b", None, None]


def test_polars_tables_are_accepted():
    assert list(sv.clean_names(pl.DataFrame({"Body Mass": [1]}))) == ["body_mass"]
