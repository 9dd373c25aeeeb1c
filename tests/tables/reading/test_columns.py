"""What a column's cells are read as."""

import numpy as np
import pytest

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error")


def file_of(cells, sep=";"):
    return f"id{sep}x\n" + "".join(f'{row}{sep}"{cell}"\n' for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "1.234", "-2"], [1.5, 1234, -2]),
        (["1.5", "1,234", "\u22122"], [1.5, 1234, -2]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["12,34,567", "5"], [1234567, 5]),
        (["0,125", "2,500"], [0.125, 2.5]),
        (["1,5e3", "2E-1"], [1500, 0.2]),
        (["1.5", "-Inf", "NA"], [1.5, -np.inf, np.nan]),
    ],
)
def test_a_column_proves_its_own_decimal_mark(read, cells, values):
    np.testing.assert_array_equal(read(file_of(cells))["x"], values)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_thousands_or_decimals_is_asked(read, cell, point, comma):
    content = file_of([cell, "7"])
    with pytest.raises(sv.FileError, match=f'"{cell}" may be thousands or a decimal. Pass decimal='):
        read(content)
    assert [read(content, decimal=mark)["x"][0] for mark in ".,"] == [point, comma]


def test_thousands_far_into_a_file_with_decimal_commas_are_not_decimals(read):
    assert read("a;b\n" + "0,5;12\n" * 3000 + "0,5;1.234\n")["b"].iloc[-1] == 1234


def test_a_list_of_codes_is_not_taken_for_decimals(read):
    content = 'a,b\n0.5,"1,2"\n1.5,"2,3"\n'
    with pytest.raises(sv.FileError, match="other columns use a decimal point"):
        read(content)
    assert read(content, col_types={"b": "text"})["b"].tolist() == ["1,2", "2,3"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["$1,200.50", "-$3"], [1200.5, -3]), (["12%", "7.5 %"], [12, 7.5]), (["3 mm", "4mm", "5"], [3, 4, 5])],
)
def test_one_unit_is_dropped_with_a_warning(read, cells, values):
    with pytest.warns(sv.DataWarning, match="without their unit"):
        assert read(file_of(cells))["x"].tolist() == values


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["5 kg", "300 g"], "different units"),
        (["02134", "90210"], "would lose digits"),
        (["12345678901234567891", "5"], "would lose digits"),
        (["47E590", "123456"], "would lose digits"),
        (["1E2", "10E1", "100"], "would lose digits"),
        (["-12345678901234567", "5"], "would lose digits"),
        (["None", "1", "2"], "words in 1 cell and numbers in 2"),
    ],
)
def test_numbers_that_stay_text_say_why(read, cells, reason):
    with pytest.warns(sv.DataWarning, match=reason):
        assert read(file_of(cells))["x"].tolist() == cells


@pytest.mark.parametrize(
    "cells", [["None", "Mild", "null", "-"], ["1A", "2A"], ["2011-12", "2012-13"], ["1.2.3", "1.2.4"]]
)
def test_labels_stay_as_written(read, cells):
    assert read(file_of(cells))["x"].tolist() == cells


def test_the_spellings_of_missing_can_be_changed(read):
    assert read(file_of(["NA", "EU", ""]), usual_na=False)["x"].fillna("gap").tolist() == ["NA", "EU", "gap"]
    assert read(file_of(["-999", "4", "NA"]), na=["-999"])["x"].fillna(0).tolist() == [0, 4, 0]


def test_booleans_in_any_case_and_with_gaps(read):
    assert read(file_of(["TRUE", "false"]))["x"].to_numpy().tolist() == [True, False]
    with_gap = read(file_of(["TRUE", "", "False"]))["x"]
    assert (with_gap.dtype, with_gap.sum(), with_gap.count()) == ("boolean", 1, 2)
    assert read(file_of(["TRUE", "", "False"]), col_types={"x": "number"})["x"].fillna(9).tolist() == [
        1,
        9,
        0,
    ]


@pytest.mark.parametrize("row", [3, 4000])
def test_a_slip_among_numbers_is_named_wherever_it_is(read, row):
    cells = ["2.5"] * 4000
    cells[row - 1] = "2..5"
    with pytest.raises(sv.FileError, match=f'data row {row:,} has "2..5"'):
        read(file_of(cells, ","))


def test_labels_that_differ_by_case_can_be_kept_and_prose_is_not_checked(read):
    genotypes = ["AA", "Aa", "aa"] * 3
    assert read(file_of(genotypes), labels="keep")["x"].tolist() == genotypes
    prose = ["Ok", "ok.", "See you", "On my way", "Call me"]
    assert read(file_of(prose))["x"].tolist() == prose


def test_only_the_chosen_columns_are_checked_and_any_spelling_of_a_name_finds_them(read):
    content = "Body Mass (g),pH,sex\n" + "1,7,male\n2,6,Male\n" * 2
    assert list(read(content, columns=["ph", "body_mass_g"])) == ["pH", "Body Mass (g)"]
    with pytest.raises(sv.ColumnError, match='Did you mean "sex"'):
        read(content, columns=["sexx"])


@pytest.mark.parametrize("code", ["02134", "47E590", "9007199254740993"])
@pytest.mark.parametrize("rows", [500, 70_000])
def test_a_code_far_into_a_column_of_codes_keeps_its_digits(read, code, rows):
    with pytest.warns(sv.DataWarning, match="would lose digits"):
        assert read(file_of(["90210"] * rows + [code], ","))["x"].iloc[-1] == code


def test_a_number_too_large_for_a_float_is_not_infinity(read):
    with pytest.raises(sv.FileError, match=r'row 10 has "1\.5e999"'):
        read(file_of(["1.5"] * 9 + ["1.5e999"]))


def test_a_word_that_resembles_a_spreadsheet_error_is_no_gap(read):
    with pytest.raises(sv.FileError, match='row 10 has "#help!"'):
        read(file_of(["1.5"] * 9 + ["#help!"]))
