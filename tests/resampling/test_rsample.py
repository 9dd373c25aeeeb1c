"""The rows, their order and the stream's position afterwards are those recorded from R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmstat as sv

RECORDED = json.loads((Path(__file__).parent / "recorded" / "rsample.json").read_text())
ROWS = pd.DataFrame(RECORDED["rows"])

pytestmark = pytest.mark.filterwarnings("ignore::svmstat.errors.DataWarning")


def checksum(rows):
    return int((np.asarray(rows) * (np.arange(1, len(rows) + 1) % 9973 + 1) % 1000003).sum())


def checksums(result):
    if isinstance(result, sv.ValidationSplit):
        parts = [result.training(), result.validation(), result.testing()]
    else:
        splits = result if isinstance(result, sv.Resamples) else [result]
        parts = [part for split in splits for part in (split.analysis(), split.assessment())]
    return [checksum(part["row"]) for part in parts]


def assert_stream_is_at(stream, next_uniform):
    assert stream.uniform(1)[0] == pytest.approx(next_uniform, abs=1e-14)  # R wrote 15 digits


@pytest.mark.parametrize("case", RECORDED["draws"], ids=lambda case: f"{case['size']} of {case['n']}")
def test_draws(case):
    stream = sv.set_seed(case["seed"])
    assert checksum(stream.sample(case["n"], case["size"], case["replace"]) + 1) == case["checksum"]
    assert_stream_is_at(stream, case["after"])


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: f"{case['name']} {case['arguments']}")
def test_rows(case):
    stream = sv.set_seed(case["seed"])
    result = getattr(sv, case["name"])(ROWS.head(case["n"]), seed=stream, **case["arguments"])
    assert checksums(result) == case["checksums"]
    assert list(getattr(result, "ids", [])) == case["ids"]
    assert_stream_is_at(stream, case["after"])


def test_one_stream_feeds_a_split_and_then_folds():
    stream = sv.set_seed(123)
    training = sv.initial_split(ROWS, strata="text", seed=stream).training()
    folds = sv.vfold_cv(training, v=4, strata="number", seed=stream)
    assert checksums(folds) == RECORDED["chained"]

    replay = sv.set_seed(folds.origin.seed)
    replay.uniform(folds.origin.skipped)
    again = getattr(sv, folds.origin.function)(training, seed=replay, **folds.origin.arguments)
    assert checksums(again) == RECORDED["chained"]


def test_long_draws_are_repeated_from_the_stream_whenever_asked_for():
    samples = sv.bootstraps({"row": range(1, 5001)}, times=3, seed=4)
    assert checksums(samples) == checksums(samples) == RECORDED["long"]


def test_the_order_of_categories_does_not_change_the_strata():
    reordered = ROWS.assign(text=pd.Categorical(ROWS["text"], ["Yes", "unused", "no"]))
    splits = [sv.initial_split(data, strata="text", seed=1) for data in (ROWS, reordered)]
    assert checksums(splits[0]) == checksums(splits[1])
