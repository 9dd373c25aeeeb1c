"""Test rows that were trained on are found, and rows that only resemble them are not."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest

import svmstat as sv
from svmstat.workflows.overlap import trained_rows

CANCER = sv.clean_names(sv.load_data("breast-cancer"))
COARSE = "class ~ bland_chromatin + single_epithelial_cell_size"


def cloud(n=400):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 3)), columns=list("abc"))
    return data.assign(y=np.where(data.sum(axis=1) > 0, "p", "q"))


def found(formula, train, test):
    return trained_rows(sv.workflow(formula, sv.svm_linear()).fit(train), test, train)


def reset(rows):
    return rows.reset_index(drop=True)


DISGUISES = {
    "none": lambda rows: rows,
    "reset": reset,
    "shuffled and reset": lambda rows: reset(rows.sample(frac=1, random_state=0)),
    "text labels": lambda rows: rows.set_axis([f"row {at}" for at in range(len(rows))]),
    "two levels of labels": lambda rows: rows.set_index(["y", "a"], drop=False),
    "last bit": lambda rows: reset(rows.assign(a=np.nextafter(rows["a"], 9))),
    "other types": lambda rows: reset(rows.astype({"y": "category", "b": pd.SparseDtype(float, 0.0)})),
    "another column differs": lambda rows: reset(rows.assign(part="test")),
    "another column holds lists": lambda rows: reset(rows.assign(part=[[1]] * len(rows))),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_exactly_the_shared_rows_are_found(disguise):
    data = cloud().assign(part="train")
    test = DISGUISES[disguise](data[220:])
    assert found("y ~ a + b + c", data[:300], test).tolist() == test["c"].isin(data["c"][:300]).tolist()
    assert not found("y ~ a + b + c", data[:220], test).any()


def test_labels_show_up_a_few_rows():
    data = cloud()
    assert found("y ~ .", data[:300], data[299:]).tolist() == [True] + [False] * 100
    mixed = pd.concat([reset(data[300:]), data[200:207]])
    assert found("y ~ .", data[:300], mixed).tolist() == [False] * 100 + [True] * 7


def test_an_overlap_is_found_among_honest_duplicates():
    few = CANCER[["class", "bland_chromatin", "single_epithelial_cell_size"]]
    shared = np.arange(220, len(CANCER)) < 300
    for data, disguise in product([CANCER, few], ["none", "reset"]):
        assert found(COARSE, data[:300], DISGUISES[disguise](data[220:])).tolist() == shared.tolist()
    shuffled = CANCER[220:].sample(frac=1, random_state=0)
    assert found(COARSE, CANCER[:300], reset(shuffled))[shuffled.index < 300].all()


@pytest.mark.parametrize("share", [0.5, 0.75, 0.95])
def test_honest_splits_of_data_with_duplicates_pass(share):
    few = CANCER[["class", "bland_chromatin", "single_epithelial_cell_size"]]
    for data, seed in product([CANCER, few, pd.concat([CANCER] * 2, ignore_index=True)], range(8)):
        split = sv.initial_split(data, share, seed=seed)
        for arrange in (lambda rows: rows, reset, lambda rows: reset(rows.sort_values(list(few.columns)))):
            assert not found(COARSE, arrange(split.training()), arrange(split.testing())).any()


def test_every_other_row_is_an_honest_split_though_it_parts_neighbouring_copies():
    data = cloud().iloc[np.sort(np.r_[:400, :400:8])].reset_index(drop=True)
    assert not found("y ~ .", data[::2], data[1::2]).any()


@pytest.mark.parametrize("noise", [0.5, 3])
def test_a_second_run_of_a_designed_experiment_is_no_overlap(noise):
    grid, random = pd.DataFrame(product(range(5), repeat=3), columns=list("abc")), np.random.default_rng(0)
    first, second = (grid.assign(y=grid["a"] + random.normal(0, noise, 125) > 2) for _ in range(2))
    assert not found("y ~ .", first, second).any()


def test_a_fit_without_its_rows_needs_them_or_says_so():
    data = cloud()
    fits = {"old": pickle.loads(pickle.dumps(sv.workflow("y ~ .", sv.svm_linear()).fit(data[:300])))}
    assert 'not searched for training rows of "old"' in sv.compare(fits, data[220:]).method
    assert "not searched" not in sv.compare(fits, data[300:], train=data[:300]).method
    with pytest.raises(sv.DataError, match="80 of 180"):
        sv.compare(fits, reset(data[220:]), train=data[:300])
    with pytest.raises(sv.DataError, match="300 of 300"):
        sv.compare(fits, data[:300][::-1])
