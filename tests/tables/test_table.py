import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmstat as sv
from svmstat.tables.schema import Schema
from svmstat.tables.selectors import as_selectors, select
from svmstat.tables.summary import summarize


def table_of(frame, **roles):
    return Schema.of(frame, list(frame.columns), roles, None).read(frame)


@pytest.mark.parametrize("shape", [(1, 3), (50, 4), (70_000, 3), (300, 400)])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
def test_the_summary_equals_pandas(shape, layout):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape) * (rng.random(shape) < 0.7)
    values[:, 0] += 1e8
    values[: shape[0] // 2, 1] = np.nan
    frame = pd.DataFrame(values)
    expected = [frame.count(), frame.mean(), frame.std(), frame.min(), frame.max()]
    np.testing.assert_allclose(summarize(layout(values)), expected, rtol=1e-7, atol=1e-15)


def test_a_constant_column_has_no_spread_whatever_the_rounding():
    summary = summarize(np.full((1001, 1), 0.1))
    assert (summary.mean[0], summary.sd[0]) == (0.1, 0.0)


@pytest.mark.parametrize("rows", [3, 900, 20_000])
def test_every_storage_of_numbers_reads_the_same(rows):
    values = np.arange(rows) % 3
    frame = pd.DataFrame({"text": "a", "int": values, "float": values.astype("float32"), "flag": values > 0})
    frame["nullable"], frame["arrow"] = pd.array(values, "Int64"), pd.array(values, "double[pyarrow]")
    frame["object"], frame["sparse"] = values.astype(object), pd.arrays.SparseArray(values, fill_value=0)
    names = ["sparse", "float", "object", "int", "arrow", "nullable"]
    table = table_of(frame)
    np.testing.assert_array_equal(table.dense(names), np.tile(values[:, None], 6))
    np.testing.assert_array_equal(table.take(np.array([2, 0])).compact().vector("flag"), [1, 0])
    assert table.is_sparse(names)


def test_a_number_and_its_text_are_one_level():
    column = table_of(pd.DataFrame({"g": [1, "1", "a", None, 1.0]})).nominal("g")
    assert (column.levels(), column.codes.tolist()) == (["1", "a"], [0, 0, 1, -1, 0])


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        ([sv.all_numeric_predictors()], "Ab ac"),
        ([sv.all_numeric(), -sv.all_outcomes()], "Ab ac"),
        (["ac", sv.starts_with("a")], "ac Ab"),
        ([sv.all_predictors() - sv.all_nominal() - "ac"], "Ab flag"),
        ([~sv.all_predictors()], "y key"),
        ([-sv.all_of("Ab", "ac", "g")], "flag y key"),
        ([sv.matches("^.{2}$") & sv.ends_with("B") | sv.has_role("id")], "Ab key"),
        ([sv.all_logical_predictors(), sv.all_nominal_predictors(), sv.contains("zz")], "flag g"),
    ],
)
def test_selectors(selection, names):
    frame = pd.DataFrame({"Ab": [1.5], "ac": [1], "flag": [True], "g": ["u"], "y": [2.0], "key": ["k"]})
    assert select(as_selectors(selection), table_of(frame, y="outcome", key="id")) == tuple(names.split())


def test_a_selector_that_is_not_called_is_pointed_out():
    with pytest.raises(sv.ArgumentError, match=r"all_numeric\(\)"):
        as_selectors([sv.all_numeric])


def test_a_long_column_of_free_text_keeps_its_repeats_and_gaps():
    texts = pd.Series([f"text {index % 11_000}" for index in range(12_000)], dtype="str").mask(
        np.arange(12_000) == 5000
    )
    column = table_of(texts.to_frame("t")).nominal("t")
    codes, labels = pd.factorize(texts)
    assert (column.codes.tolist(), list(column.labels)) == (codes.tolist(), labels.tolist())
