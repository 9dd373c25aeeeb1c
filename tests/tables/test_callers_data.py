"""The caller's table and svmstat's results never change one another, with or without copy-on-write."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import svmstat as sv


def make_data(n):
    a, b = np.random.default_rng(0).normal(size=(2, n))
    group = np.resize(["p", "q", "r"], n)
    columns = {"a": a, "b": b, "g": pd.Categorical(group), "text": group, "n": pd.array(np.arange(n) % 7)}
    return pd.DataFrame(columns | {"y": np.where(a + b > 0, "up", "down")}, index=np.arange(n) * 2)


def overwrite(frame):
    """Edit every column in place, and the names of both axes."""
    for place in range(frame.shape[1]):
        frame.iloc[:, place] = frame.iloc[::-1, place].array.copy()
    frame.index.name, frame.columns.name = "edited", "edited"


def fitted(data):
    return sv.workflow("y ~ a + b + g", sv.svm_linear()).fit(data)


def later(start, finish):
    """Start on the data now, and give a function that reads a table from the result."""

    def started(data):
        result = start(data)
        return lambda: finish(result)

    return started


KEPT = {
    "recipe": later(lambda data: sv.recipe("y ~ .", data), lambda recipe: recipe.prep().bake()),
    "prep": later(lambda data: sv.recipe("y ~ .", data).prep(), sv.PreparedRecipe.bake),
    "prep on data": later(lambda data: sv.recipe("y ~ .", make_data(9)).prep(data), sv.PreparedRecipe.bake),
    "fit": later(fitted, sv.FittedWorkflow.support_vectors),
    "split": later(lambda data: sv.initial_split(data, seed=1), sv.Split.training),
    "folds": later(lambda data: sv.vfold_cv(data, seed=1), lambda folds: folds[0].testing()),
}
RETURNED = {
    "predict": lambda data: fitted(data).predict(data),
    "augment": lambda data: fitted(data).augment(data),
    "bake": lambda data: sv.recipe("y ~ .", data).prep().bake(data),
    "clean_names": sv.clean_names,
    "decision": lambda data: sv.infer(sv.workflow("b ~ a", sv.linear_reg()).fit(data)).decision(data),
} | {name: lambda data, start=start: start(data)() for name, start in KEPT.items()}
sizes = pytest.mark.parametrize("n", [60, 12_000])  # a tall frame's columns are read as views


@sizes
@pytest.mark.parametrize("name", KEPT)
def test_editing_the_data_afterwards_changes_no_result(name, n):
    data = make_data(n)
    read = KEPT[name](data)
    overwrite(data)
    pd.testing.assert_frame_equal(read(), KEPT[name](make_data(n))())


@sizes
@pytest.mark.parametrize("name", RETURNED)
def test_neither_a_call_nor_editing_its_result_changes_the_data(name, n):
    data = make_data(n)
    overwrite(RETURNED[name](data))
    pd.testing.assert_frame_equal(data, make_data(n))
    assert data.attrs == {}


def test_svmstat_sets_no_pandas_option():
    code = """
import pandas as pd
before = pd.describe_option("", _print_desc=False)
import svmstat as sv
iris = sv.load_data("iris")
sv.workflow("species ~ .", sv.svm_linear()).fit(iris).augment(iris)
for name in sv.__all__:
    getattr(sv, name)
print(before == pd.describe_option("", _print_desc=False), "mode.copy_on_write" in before)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "True"]
