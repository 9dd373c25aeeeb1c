"""Arrow, Polars and DuckDB tables become DataFrames with the types that they state."""

import datetime as dt
import subprocess
import sys
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import svmstat as sv
from svmstat.tables.columns import typed
from svmstat.tables.frames import as_frame, from_arrow

LONG = 2**53 + 1
NOON = dt.datetime(2024, 2, 29, 12, tzinfo=dt.UTC)


def cells(column):
    return [None if cell is pd.NA or cell is pd.NaT or cell != cell else cell for cell in column.tolist()]


def dictionary(codes, values, ordered=False):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.uint32()), pa.array(values), ordered=ordered)


@pytest.mark.parametrize(
    ("kind", "values", "dtype"),
    [
        (pa.int64(), [LONG, LONG + 1], "int64"),
        (pa.int64(), [LONG, None, LONG + 1], "Int64"),
        (pa.int8(), [-128, None], "Int8"),
        (pa.uint64(), [2**64 - 1, None], "UInt64"),
        (pa.bool_(), [True, False], "bool"),
        (pa.bool_(), [True, None, False], "boolean"),
        (pa.float32(), [0.5, None], "float32"),
        (pa.decimal128(38, 0), [LONG, None], "Int64"),
        (pa.decimal128(38, 0), [1, 2], "int64"),
        (pa.decimal128(38, 0), [10**30 + 1, None], "object"),
        (pa.decimal128(38, 9), [LONG, None], "Int64"),
        (pa.decimal256(60, 0), [10**50 + 1], "object"),
        (pa.decimal128(9, 0), [7, None], "float64"),
        (pa.timestamp("us", "Asia/Tokyo"), [NOON, None], "datetime64[us, Asia/Tokyo]"),
        (pa.duration("ms"), [dt.timedelta(days=1), None], "timedelta64[ms]"),
        (pa.time64("ns"), [dt.time(10, 30), None], "object"),
        (pa.null(), [None, None], "object"),
        (pa.binary_view(), [b"\xff", None], "object"),
        (pa.struct([("id", pa.int64())]), [{"id": LONG}, {"id": None}], "object"),
        (pa.list_(pa.string_view()), [["a", "b"], None], "object"),
        (pa.run_end_encoded(pa.int32(), pa.int64()), [LONG, LONG, None], "Int64"),
    ],
    ids=str,
)
def test_values_arrive_exactly_from_a_table_and_from_a_pandas_arrow_column(kind, values, dtype):
    table = pa.table({"x": pa.array(values, kind)})
    held = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(table["x"])})
    for column in (from_arrow(table)["x"], typed(held["x"])):
        assert (str(column.dtype), cells(column)) == (dtype, values)
    assert from_arrow(table.slice(0, 0)).shape == (0, 1)


def test_decimals_become_the_floats_that_their_digits_spell():
    texts = [f"{number / 1000:.3f}" for number in range(1, 100_000, 7)]
    table = pa.table({"x": pa.array(map(Decimal, texts), pa.decimal128(30, 18))})
    assert from_arrow(table)["x"].tolist() == list(map(float, texts))


def test_a_long_decimal_with_a_fraction_is_no_id():
    table = pa.table({"x": pa.array([Decimal("1e20"), Decimal("0.5")], pa.decimal128(30, 2))})
    assert from_arrow(table)["x"].tolist() == [1e20, 0.5]


@pytest.mark.parametrize("kind", [pa.date32(), pa.date64(), pa.dictionary(pa.int8(), pa.date32())], ids=str)
def test_dates_are_datetimes_even_beyond_the_range_of_nanoseconds(kind):
    dates = pa.array([dt.date(9999, 12, 31), None, dt.date(1600, 1, 1)])
    array = dates.dictionary_encode().cast(kind) if pa.types.is_dictionary(kind) else dates.cast(kind)
    column = from_arrow(pa.table({"x": array}))["x"]
    assert column.to_numpy().astype("M8[D]").astype(str).tolist() == ["9999-12-31", "NaT", "1600-01-01"]
    assert column.dtype.kind == "M"


def test_a_uuid_is_not_its_bytes():
    key = uuid.UUID(int=5)
    assert from_arrow(pa.table({"x": pa.array([key.bytes], pa.uuid())}))["x"].tolist() == [key]


@pytest.mark.parametrize(
    ("column", "levels", "ordered"),
    [
        (dictionary([0, 2, None, 3], ["b", "unused", "B", "a"]), ["a", "b", "B"], False),
        (dictionary([0, 1, 2, 3], ["b", "B", None, "a"]), ["a", "b", "B"], False),
        (
            pa.chunked_array([dictionary([0, 1], ["b", "B"]), dictionary([None, 1], ["a", "a"])]),
            ["a", "b", "B"],
            False,
        ),
        (dictionary([0, 2, None, 3], ["b", "unused", "B", "a"], True), ["b", "unused", "B", "a"], True),
        (pl.Series(["b", "B", None, "a"], dtype=pl.Categorical), ["a", "b", "B"], False),
        (pl.Series(["b", "B", None, "a"], dtype=pl.Enum(["z", "B", "a", "b"])), ["z", "B", "a", "b"], True),
    ],
)
def test_levels_are_sorted_as_in_r_unless_the_type_orders_them(column, levels, ordered):
    tables = [
        {"x": column},
        pa.table(pl.DataFrame({"x": column}) if isinstance(column, pl.Series) else {"x": column}),
    ]
    for table in tables:
        found = as_frame(table)["x"]
        assert cells(found) == ["b", "B", None, "a"]
        assert (list(found.cat.categories), found.cat.ordered) == (levels, ordered)


def test_a_dictionary_of_numbers_is_a_category_sorted_by_value():
    assert list(from_arrow(pa.table({"x": dictionary([0, 1], [10, 9])}))["x"].cat.categories) == [9, 10]


def test_a_duckdb_enum_keeps_its_order():
    found = as_frame(duckdb.sql("select 'low'::enum('low', 'high') as x"))["x"]
    assert (list(found.cat.categories), found.cat.ordered) == (["low", "high"], True)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 16, 2, name="row"),
        pd.Index(["p", "q", "r"]),
        pd.Index([5, 3, 4], name="size"),
        pd.MultiIndex.from_arrays([["p", "p", "q"], [1, 2, 1]], names=["site", None]),
    ],
)
def test_what_pandas_saved_is_believed(index, tmp_path):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["small", "large", None], ["small", "medium", "large"]),
            "grade": pd.Categorical([2, 1, 2], ordered=True),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "id": pd.array([LONG, None, 1], dtype="Int64"),
        },
        index=index,
    )
    frame.to_parquet(tmp_path / "saved.parquet")
    for table in (pa.Table.from_pandas(frame), pq.read_table(tmp_path / "saved.parquet")):
        pd.testing.assert_frame_equal(from_arrow(table), frame)


def test_a_saved_period_is_one_in_a_process_that_never_wrote_any(tmp_path):
    path = tmp_path / "saved.parquet"
    pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")}).to_parquet(path)
    code = (
        "import sys, pyarrow.parquet as pq; from svmstat.tables.frames import from_arrow;"
        "print(from_arrow(pq.ParquetFile(sys.argv[1]).read())['month'][0])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "2024-01"


def test_part_of_a_saved_table_has_no_false_index():
    table = pa.Table.from_pandas(pd.DataFrame({"x": [1, 2, 3]}, index=pd.RangeIndex(10, 13)))
    assert from_arrow(table.slice(1)).index.tolist() == [0, 1]
    named = pa.Table.from_pandas(pd.DataFrame({"x": [1]}, index=["p"]))
    assert from_arrow(named.select(["x"])).index.tolist() == [0]


def test_the_frame_can_be_written_to_and_the_table_stays():
    table = pa.table({"x": np.arange(3.0), "n": [1, None, 3]})
    frame = from_arrow(table)
    frame.iloc[0] = 9
    assert table.to_pydict() == {"x": [0, 1, 2], "n": [1, None, 3]}


def test_polars_types_that_arrow_lacks_arrive_exactly():
    key = uuid.UUID(int=5)
    table = pl.DataFrame(
        [
            pl.Series("wide", [2**100 + 1, None], pl.Int128),
            pl.Series("narrow", [LONG, None], pl.UInt128),
            pl.Series("object", [key, None], pl.Object),
        ]
    )
    frame = as_frame(table.lazy())
    assert [cells(frame[name]) for name in frame] == [[2**100 + 1, None], [LONG, None], [key, None]]


def test_repeated_names_are_refused_and_the_remedy_works():
    table = pa.table([[1], [2]], names=["a", "a"])
    with pytest.raises(sv.DataError, match=r'duplicate column names: "a".*clean_names'):
        as_frame(table)
    assert sv.clean_names(table).to_dict("list") == {"a": [1], "a_2": [2]}
