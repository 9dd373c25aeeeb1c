"""ARFF, SPSS, Stata, SAS, JSON Lines and folders of Parquet files."""

import gzip
import json
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error::svmstat.SvmstatWarning")

ARFF = """% A comment, with a comma
@RELATION 'field notes'
@ATTRIBUTE 'body mass' REAL [0, 10]
@attribute n INTEGER
@attribute seen date "dd/MM/yyyy HH:mm"
@attribute note string
@attribute class {zeta, 'niño, pequeño', 1}

@DATA
1.5,2,'05/01/2024 10:30',1.10,zeta
% another comment
?,3.5,?,'it\\'s, fine','niño, pequeño'
"""


@pytest.mark.parametrize("name", ["t.arff", "t.txt", "t.arff.gz"])
def test_arff_has_the_types_and_level_order_that_it_declares(saved, name):
    table = sv.read_table(saved(gzip.compress(ARFF.encode()) if name.endswith("gz") else ARFF, name))
    expected = {
        "body mass": [1.5, np.nan],
        "n": [2, 3.5],
        "seen": pd.Series([datetime(2024, 1, 5, 10, 30), None], dtype="datetime64[us]"),
        "note": ["1.10", "it's, fine"],
        "class": pd.Categorical(["zeta", "niño, pequeño"], ["zeta", "niño, pequeño", "1"]),
    }
    assert_frame_equal(table, pd.DataFrame(expected))


def test_sparse_arff_leaves_out_zeros_and_first_levels(saved):
    path = saved(
        "@relation r\n@attribute a numeric\n@attribute y {no,yes}\n@data\n{0 2}\n{1 yes}\n", "t.arff"
    )
    assert sv.read_table(path).to_numpy().tolist() == [[2, "no"], [0, "yes"]]


def test_an_arff_row_that_breaks_the_header_is_named(saved):
    with pytest.raises(sv.FileError, match="line 5"):
        sv.read_table(saved("@relation r\n@attribute y {no,yes}\n@data\nno\nmaybe\n", "t.arff"))


@pytest.fixture
def survey(tmp_path):
    rows = pd.DataFrame(
        {
            "vote": [2, 9, 1],
            "age": [30, -1, 99],
            "town": ["Köln", "", "DK"],
            "day": pd.to_datetime(["2024-01-05"] * 3),
        }
    )
    pyreadstat.write_sav(
        rows,
        tmp_path / "t.sav",
        variable_value_labels={
            "vote": {1: "yes", 2: "no", 3: "maybe", 9: "refused"},
            "age": {99: "not asked"},
        },
        missing_ranges={"vote": [9], "age": [{"lo": -9, "hi": -1}], "town": ["DK"]},
    )
    return tmp_path / "t.sav"


def test_spss_labels_are_levels_in_the_order_of_their_codes_and_missing_codes_are_missing(survey):
    with pytest.warns(sv.DataWarning, match='"age" stays numbers, though "99 = not asked"'):
        table = sv.read_table(survey)
    assert table["vote"].array.equals(pd.Categorical(["no", None, "yes"], ["yes", "no", "maybe"]))
    assert table["age"].fillna(0).tolist() == [30, 0, 99]
    assert table["town"].fillna("gap").tolist() == ["Köln", "gap", "gap"]
    assert table["day"][0] == datetime(2024, 1, 5)


def test_labelled_codes_can_be_had_as_numbers_or_declared_missing(survey):
    table = sv.read_table(survey, col_types={"vote": "number"}, na=["99"])
    assert table[["vote", "age"]].fillna(0).to_numpy().tolist() == [[2, 30], [0, 0], [1, 0]]
    assert sv.read_table(survey, col_types={"age": "text"})["age"].fillna("").tolist() == [
        "30",
        "",
        "not asked",
    ]


@pytest.mark.parametrize("version", [114, 118])
def test_stata_as_pandas_writes_it(tmp_path, version):
    table = pd.DataFrame(
        {
            "grade": pd.Categorical(["low", None, "high"], ["low", "high"]),
            "x": [1.5, np.nan, 3],
            "zip": ["01", "02", "03"],
        }
    )
    table.to_stata(tmp_path / "t.dta", write_index=False, version=version)
    assert_frame_equal(sv.read_table(tmp_path / "t.dta"), table)


def test_statas_lettered_missing_values_are_missing(tmp_path):
    labels = {"y": {1: "yes", 2: "no", "a": "refused"}}
    rows = pd.DataFrame({"y": [1.0, "a", 2.0]})
    pyreadstat.write_dta(
        rows, tmp_path / "t.dta", variable_value_labels=labels, missing_user_values={"y": ["a"]}
    )
    assert sv.read_table(tmp_path / "t.dta")["y"].array.equals(
        pd.Categorical(["yes", None, "no"], ["yes", "no"])
    )


def test_a_sas_transport_file(tmp_path):
    table = pd.DataFrame({"x": [1.5, np.nan], "town": ["Bonn", "007"]})
    pyreadstat.write_xport(table, tmp_path / "t.xpt")
    assert_frame_equal(sv.read_table(tmp_path / "t.xpt"), table)


def test_sas_takes_its_value_labels_from_the_catalog_beside_it():
    """Both files come from ReadStat's writers. The codes are 2, 1 and missing; SEXF makes 1 male, 2 female."""
    table = sv.read_table(Path(__file__).parent / "saved" / "sas" / "t.sas7bdat")
    assert table["sex"].array.equals(pd.Categorical(["female", "male", None], ["male", "female"]))


def test_an_absent_reader_gives_the_install_command(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(sv.FileError, match="pip install pyreadstat"):
        sv.read_table(survey)


@pytest.mark.parametrize("name", ["t.jsonl", "t.ndjson", "t.json", "t.txt"])
def test_json_lines_keep_their_types_and_may_bring_new_keys(saved, name):
    records = [
        {"x": 1, "ok": True, "day": "2024-01-05", "at": {"town": "a,b"}},
        {"x": 2.5, "ok": None, "day": None, "late": 7},
    ]
    table = sv.read_table(saved("\n\n".join(map(json.dumps, records)), name))
    assert table.astype(object).where(table.notna(), None).to_dict("list") == {
        "x": [1, 2.5],
        "ok": [True, None],
        "day": [datetime(2024, 1, 5), None],
        "at.town": ["a,b", None],
        "late": [None, 7],
    }


def test_json_strings_and_long_ids_lose_no_digit(saved):
    path = saved(f'{{"id": {2**60 + 1}, "code": "1.10"}}\n{{"id": null, "code": "1.1"}}\n', "t.jsonl")
    with pytest.warns(sv.DataWarning, match="read as text"):
        assert sv.read_table(path).iloc[0].tolist() == [str(2**60 + 1), "1.10"]


def test_a_parquet_folder_is_read_in_the_order_of_its_numbers_and_with_every_column(tmp_path):
    for part in range(12):
        columns = {"n": [part], "x": [1] if part < 5 else [1.5]} | ({"late": ["a"]} if part == 11 else {})
        pq.write_table(pa.table(columns), tmp_path / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    table = sv.read_table(tmp_path)
    assert (table["n"].tolist(), table["x"].sum(), table["late"].count()) == (list(range(12)), 15.5, 1)
    assert pd.concat(sv.read_chunks(tmp_path))["n"].tolist() == list(range(12))


def test_the_folder_names_of_partitions_are_columns(tmp_path):
    table = pd.DataFrame({"x": [1.5, 2.5], "year": [2020, 2021], "zip": ["02134", "90210"]})
    table.to_parquet(tmp_path / "rows.parquet", partition_cols=["year", "zip"])
    with pytest.warns(sv.DataWarning, match="would lose digits"):
        assert_frame_equal(sv.read_table(tmp_path / "rows.parquet"), table)


def test_a_delta_table_is_not_taken_for_its_files(tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "part-0.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(sv.FileError, match="plain Parquet"):
        sv.read_table(tmp_path)


def test_each_arff_date_has_its_declared_order_and_tabs_may_separate_declarations(saved):
    declared = "".join(
        f"@attribute\t{one}\tdate '{one[1:]}'\n" for one in ("add/MM/yy", "bMM/dd/yy", "cyy/MM/dd")
    )
    path = saved(
        f"@relation\tr\n{declared}@attribute y{{p,q}}\n@data\n01/02/03,01/02/03,01/02/03,q\n", "t.arff"
    )
    assert sv.read_table(path).iloc[0].tolist() == [
        datetime(2003, 2, 1),
        datetime(2003, 1, 2),
        datetime(2001, 2, 3),
        "q",
    ]


def test_long_json_integers_are_exact(saved):
    assert sv.read_table(saved(f'[{{"a": {2**60 + 1}}}, {{"a": 5}}]', "t.json"))["a"].tolist() == [
        2**60 + 1,
        5,
    ]
