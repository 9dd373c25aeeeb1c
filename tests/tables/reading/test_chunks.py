"""Reading piece by piece gives the whole table, typed one way throughout."""

import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv
from svmstat.errors import collect_warnings
from svmstat.tables.reading import options, source

pytestmark = pytest.mark.filterwarnings("error")

# Read alone, the last rows would be typed otherwise in every column.
SHIFTING = pd.DataFrame(
    {
        "count": [1.0] * 1100 + [np.nan, 2.5] * 50,
        "code": ["a"] * 1100 + ["007", "1.50"] * 50,
        "flag": pd.array([True] * 1100 + [None] * 100),
    }
)


@pytest.mark.parametrize("chunk_rows", [7, 100, 1199, 5000])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_every_chunk_has_the_same_types(tmp_path, suffix, chunk_rows):
    path = tmp_path / f"t.{suffix}"
    SHIFTING.to_csv(path, index=False, float_format="%g") if suffix == "csv" else SHIFTING.to_parquet(path)
    chunks = list(sv.read_chunks(path, chunk_rows=chunk_rows))
    assert max(map(len, chunks)) <= chunk_rows
    assert all(chunk.dtypes.equals(SHIFTING.dtypes) for chunk in chunks)
    assert_frame_equal(pd.concat(chunks), SHIFTING)


def test_the_first_chunk_comes_before_the_rest_is_read_and_a_late_slip_is_named(saved):
    chunks = sv.read_chunks(saved("a,b\n" + "1,2\n" * 3000 + "1,two\n"), chunk_rows=500)
    assert len(next(chunks)) == 500
    with pytest.raises(sv.FileError, match='row 3,001 has "two"'):
        list(chunks)


def test_a_spelling_and_a_decimal_mark_carry_over_from_chunk_to_chunk(saved):
    path = saved("sex;x\n" + "male;1\n" * 1000 + "male;2,5\n" * 100 + "Male;1,250\n" * 100)
    with pytest.raises(sv.FileError, match='"male", "Male"'):
        list(sv.read_chunks(path, chunk_rows=100))
    *_, last = sv.read_chunks(path, chunk_rows=100, labels="merge")
    assert last.iloc[-1].tolist() == ["male", 1.25]


@pytest.mark.parametrize("rows", [99, 100, 101, 160])
def test_a_footer_is_found_across_chunks(saved, rows):
    path = saved("a,b\n" + "1,2\n" * rows + ",\nTotal,9\nEnd of report\n")
    with pytest.raises(sv.FileError, match="skip_footer=2"):
        list(sv.read_chunks(path, chunk_rows=50))
    table = pd.concat(sv.read_chunks(path, chunk_rows=50, skip_footer=2))
    assert table.to_numpy().tolist() == [[1, 2]] * rows


def test_codes_keep_their_zeros_in_a_file_too_long_to_parse_in_one_piece(read):
    with pytest.warns(sv.DataWarning, match="would lose digits"):
        table = read("code,x\n" + "A1,1\n" * 2000 + "007,2\n" * 600_000)
    assert table["code"].value_counts().to_dict() == {"007": 600_000, "A1": 2000}


@pytest.mark.parametrize("title", ["", "Title\n"])
def test_a_whole_file_is_the_same_however_it_is_parsed_inside(read, monkeypatch, title):
    monkeypatch.setattr(options, "_CELLS_AT_ONCE", 1500)
    table = read(title + "a,b\n" + "1,x\n" * 2000 + '"1,234.5",y\n,\nNA,NA\n')
    assert (len(table), table["a"].sum(), table["b"].count()) == (2002, 3234.5, 2001)


def test_libsvm_chunks_share_their_columns(saved):
    path = saved("1 1:2\n" * 3 + "0 4:5\n")
    chunks = list(sv.read_chunks(path, chunk_rows=2))
    assert_frame_equal(pd.concat(chunks), sv.read_table(path).astype({"label": float}))


def test_a_file_with_no_rows_gives_one_empty_chunk(saved):
    assert [chunk.shape for chunk in sv.read_chunks(saved("a,b\n"))] == [(0, 2)]


ODD_ROWS = [
    *(
        "7,2.5,a",
        "NA,NA,NA",
        ",,",
        " , , ",
        "7,,",
        "7",
        "# note",
        '7,2.5,"x\ny"',
        ' 7 , 2.5 , "a" ',
        "1e3,-,a",
    ),
    *("7.5,1e300,b", "47E590,2.5,a", "12345678901234567890,2.5,a", "7,inf,a", '"1,234",2.5,a', "7,2.5,a\0"),
]


@pytest.mark.parametrize("odd", ODD_ROWS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_long_file_is_the_same_at_once_as_checked_cell_by_cell(saved, odd, line_end):
    """A compressed file never takes the quick route."""
    rows = [f"{row % 500},{row / 7:.3f},{'ab'[row % 2]}" for row in range(45_000)]
    content = line_end.join(["n,x,kind", *rows, odd, *rows[:9], ""]).encode()
    assert len(content) > source.SAMPLE_SIZE
    with collect_warnings() as at_once:
        table = sv.read_table(saved(content))
    with collect_warnings() as by_cell:
        assert_frame_equal(table, sv.read_table(saved(gzip.compress(content, 1), "t.csv.gz")))
    assert list(map(str, at_once)) == list(map(str, by_cell))


@pytest.mark.parametrize("chunk_rows", [None, 0])
def test_a_chunk_needs_a_size(saved, chunk_rows):
    with pytest.raises(sv.ArgumentError, match="chunk_rows"):
        next(sv.read_chunks(saved("a,b\n1,2\n"), chunk_rows=chunk_rows))
