"""Workbooks, Parquet, R data, GeoJSON and LIBSVM text."""

import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error")

FROM_R = Path(__file__).parent / "saved"
PENGUINS = sv.load_data("penguins")


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.mark.parametrize("place", [{}, {"startrow": 2, "startcol": 1}])
def test_a_sheet_gives_the_table_of_the_csv_file(tmp_path, place):
    PENGUINS.to_excel(tmp_path / "p.xlsx", index=False, **place)
    assert_frame_equal(sv.read_table(tmp_path / "p.xlsx"), PENGUINS)


def test_stored_numbers_numbers_as_text_dates_and_booleans_share_a_sheet(workbook):
    day = datetime(2024, 1, 5, 9)
    rows = [["Study"], ["x", "n", "ok", "day"], [1.234, 1, True, day], [], [" 2,5", 2, False, None]]
    table = sv.read_table(workbook(notes=[["Read me"]], data=[*rows, ["NA", 3, True, day]]))
    expected = {"x": [1.234, 2.5, np.nan], "n": [1, 2, 3], "ok": [True, False, True], "day": [day, None, day]}
    assert_frame_equal(table, pd.DataFrame(expected).astype({"day": "datetime64[us]"}))


def test_other_sheets_are_named(workbook):
    path = workbook(train=[["a", "b"], [1, 2]], test=[["a", "b"], [3, 4]])
    with pytest.warns(sv.DataWarning, match='"train" and not "test"'):
        assert sv.read_table(path)["a"][0] == 1
    assert sv.read_table(path, sheet="test")["a"][0] == 3
    with pytest.raises(sv.FileError, match='Did you mean "test"'):
        sv.read_table(path, sheet="tests")
    with pytest.raises(sv.FileError, match="is empty"):
        sv.read_table(workbook(blank=[]))


def test_parquet_keeps_its_types_and_decimals_become_floats(tmp_path):
    table = pd.DataFrame(
        {"grade": pd.Categorical(["b", "a"], ["b", "a"]), "zip": ["01", "NA"], "price": [Decimal("1.5")] * 2},
        index=["p", "q"],
    )
    table.to_parquet(tmp_path / "t.pq")
    assert_frame_equal(sv.read_table(tmp_path / "t.pq"), table.assign(price=1.5))


def test_an_rds_file_keeps_its_levels_and_missing_values():
    expected = {
        "dose": pd.Categorical(["low", "high", None, "low"], ["low", "medium", "high"], ordered=True),
        "site": pd.Categorical(["Zürich", "None", "Zürich", "NA"], ["Zürich", "None", "NA"]),
        "count": pd.array([1, None, 3, 4]),
        "age": [31, 32, 33, 34],
        "weight": [60.5, 70.25, np.nan, 80],
        "cured": pd.array([True, None, False, True]),
        "note": ["a", None, "é", ""],
    }
    table = sv.read_table(FROM_R / "visits.rds")
    assert table.pop("day").dt.day.fillna(0).tolist() == [1, 2, 0, 4]
    assert_frame_equal(table, pd.DataFrame(expected))


@pytest.mark.parametrize("step", ["step_impute_mean", "step_impute_median"])
def test_an_integer_column_with_gaps_is_imputed_as_r_does(r_session, tmp_path, step):
    filled = r_session.evaluate(
        f"""library(recipes)
        rows <- data.frame(whole = c(1L, NA, 2L, 5L, 9L), real = c(1, NA, 2, 5, 9), y = c(1.5, 2, 4, 3, 7))
        saveRDS(rows, path)
        unlist(bake(prep({step}(recipe(y ~ ., rows), all_predictors())), NULL)[2, 1:2])""",
        path=str(tmp_path / "rows.rds"),
    )
    rows = sv.read_table(tmp_path / "rows.rds")
    rec = getattr(sv.recipe("y ~ .", rows), step)(sv.all_predictors())
    assert rec.prep().bake().loc[1, ["whole", "real"]].tolist() == filled.tolist()
    assert filled["whole"] != filled["real"]
    assert sv.check_parity(sv.workflow(rec, sv.svm_linear()).fit(rows)).passed


def test_an_rda_file_gives_the_data_frame_asked_for():
    with pytest.warns(sv.DataWarning, match='"visits" and not "cars"'):
        assert len(sv.read_table(FROM_R / "study.rda")) == 4
    assert sv.read_table(FROM_R / "study.rda", sheet="cars").loc["Datsun 710"].tolist() == [22.8, 2.32]
    with pytest.raises(sv.FileError, match="no data frame"):
        sv.read_table(FROM_R / "vector.rds")


def test_geojson_gives_one_row_a_feature(saved):
    properties = [{"Cl_Id": 1, "crop": "maize"}, None, {"crop": " rice", "Cl_Id": "0"}]
    content = {"features": [{"properties": row, "geometry": None} for row in properties]}
    table = sv.read_table(saved(json.dumps(content).encode("utf-8-sig"), "areas.geojson"))
    assert_frame_equal(table, pd.DataFrame({"Cl_Id": [1, np.nan, 0], "crop": ["maize", None, "rice"]}))


@pytest.mark.parametrize("name", ["a9a", "train.txt", "train.libsvm"])
def test_libsvm_columns_are_sparse_and_named_by_their_index(saved, name):
    table = sv.read_table(saved("# note\n+1 1:0.5 3:2\n-1\n-1 2:1e-1\n", name))
    assert table.pop("label").tolist() == [1, -1, -1]
    assert list(table.dtypes) == [pd.SparseDtype(float, 0.0)] * 3
    assert table.sparse.to_dense().to_dict("list") == {"x1": [0.5, 0, 0], "x2": [0, 0, 0.1], "x3": [2, 0, 0]}


def test_libsvm_features_count_from_zero_if_the_file_does_and_unwritten_ones_are_zero(saved):
    path = saved("1 0:5 1:6\n")
    assert list(sv.read_table(path)) == ["label", "x0", "x1"]
    assert sv.read_table(path, columns=["x1", "x7"]).to_numpy().tolist() == [[6, 0]]


def test_an_absurd_libsvm_index_is_refused(saved):
    with pytest.raises(sv.LimitError, match="2,000,000"):
        sv.read_table(saved("1 2000000000:1\n"))


@pytest.mark.parametrize(
    "suffix",
    [
        "xlsx",
        "parquet",
        "rds",
        "rda",
        "geojson",
        "jsonl",
        "libsvm",
        "arff",
        "sav",
        "dta",
        "sas7bdat",
        "xpt",
        "csv.gz",
        "zip",
        "csv",
    ],
)
def test_a_damaged_file_gets_an_error_that_names_it(saved, suffix):
    with pytest.raises(sv.FileError, match=f"broken.{suffix}"):
        sv.read_table(saved(bytes(range(256)) * 4, f"broken.{suffix}"))


def test_a_wrong_path_is_explained(saved, tmp_path):
    saved("a,b\n", "patients.csv")
    for path, message in [
        (tmp_path / "patient.csv", 'Did you mean "patients.csv"'),
        (tmp_path, "folder"),
        ("a,b\n" * 500, "There is no file"),
    ]:
        with pytest.raises(sv.FileError, match=message):
            sv.read_table(path)


@pytest.mark.parametrize("codes", [["1.1", "1.10", "1E2", "10E1"], ["1", "2", "3", "4"]])
def test_text_cells_are_text_whatever_they_look_like(workbook, codes):
    path = workbook(data=[["code", "x"], *([code, 1.5] for code in codes)])
    with pytest.warns(sv.DataWarning, match='"code" was read as text'):
        assert sv.read_table(path)["code"].tolist() == codes
    assert sv.read_table(path, col_types={"code": "number"})["code"].tolist() == list(map(float, codes))


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_on_request(workbook, state):
    book = openpyxl.load_workbook(path := workbook(old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]]))
    book["old"].sheet_state, book.active = state, 1
    book.save(path)
    assert (sv.read_table(path)["a"][0], sv.read_table(path, sheet="old")["a"][0]) == (3, 1)


def test_a_cell_merged_downwards_is_on_each_row_and_a_merged_title_is_a_title(workbook):
    rows = [
        ["Study"],
        ["site", "dose", "x"],
        ["a", 5, 1.5],
        [None, None, 2.5],
        ["b", 6, 3.5],
        [None, None, 4.5],
    ]
    book = openpyxl.load_workbook(path := workbook(data=rows))
    for cells in ("A1:C1", "A3:A4", "B3:B4", "A5:A7"):
        book["data"].merge_cells(cells)
    book.save(path)
    expected = {"site": list("aabb"), "dose": [5, 5, 6, np.nan], "x": [1.5, 2.5, 3.5, 4.5]}
    assert_frame_equal(sv.read_table(path), pd.DataFrame(expected))


def test_a_wrapped_or_hashed_header_cell_costs_no_row(workbook):
    path = workbook(data=[["# tag", "Height\n(cm)"], ["a", 5], ["b", 6], ["c", 7]])
    assert sv.read_table(path).to_dict("list") == {"# tag": ["a", "b", "c"], "Height\n(cm)": [5, 6, 7]}
