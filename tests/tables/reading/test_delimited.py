"""The layout of text files: separators, quotes, encodings, headers and footers."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = pd.DataFrame(
    {
        "species": ["Adélie", "Gentoo", "Adélie", "None", "Gentoo", "Adélie", "None", "Gentoo"],
        "bill": [39.1, 47.25, np.nan, 40.0, 46.5, 38.75, 41.5, 45.125],
        "mass": [3750, 5200, 3250, 980, 4875, 3625, 4100, 5050],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEAD, *ROWS = CSV.splitlines(keepends=True)
BODY = "".join(ROWS)
GERMAN = CSV.replace(",", ";").replace(".", ",")

SAME_TABLE = {
    "clean": CSV,
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "aligned with spaces": CSV.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands points": GERMAN.replace("3750", "3.750").replace("5200", "5.200"),
    "thousands spaces": GERMAN.replace("3750", "3\u00a0750").replace("5200", "5 200"),
    "thousands commas": CSV.replace("3750", '"3,750"'),
    "thousands apostrophes": CSV.replace("3750", "3'750"),
    "separator hint": "sep=;\n" + GERMAN,
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "mac line ends": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "title": "Penguins 2024\n" + CSV,
    "padded title and gap": "Penguins,,\n,,\n" + CSV,
    "comment lines": "# saved by a logger\n# version 2, March, 2024\n" + CSV,
    "blank lines": "\n" + HEAD + "\n" + ROWS[0] + "   \n" + "".join(ROWS[1:]) + "\n\n",
    "rows of separators": HEAD + ROWS[0] + ",,\n" + "".join(ROWS[1:]) + ",,\n , ,\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CSV.splitlines()),
    "separator after each row": HEAD + BODY.replace("\n", ",\n"),
    "spaces round cells": CSV.replace(",", " , ").replace("\n", " \n"),
    "a NUL after a text": CSV.replace("Gentoo", "Gentoo\0", 1),
    "padded quotes": CSV.replace("Gentoo,", ' "Gentoo" ,'),
    "everything quoted": CLEAN.to_csv(index=False, quoting=1),
    "separate accents": CSV.replace("é", "e\u0301", 1),
    "full-width digits": CSV.replace("39.1", "３９．１"),
    **{
        f"missing as {gap}": CSV.replace(",,", f",{gap},") for gap in ("NA", "?", "n/a", "NaN", "#N/A", "NA ")
    },
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_an_untidy_file_gives_the_clean_table(read, form):
    assert_frame_equal(read(SAME_TABLE[form]), CLEAN)


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (CSV.encode("cp1252"), "not in UTF-8"),
        ("Exported by,Lab 4,v2\nRows,8\n\n" + CSV, "2 lines above"),
        ("Bird,,Size\n" + CSV, "1 line above"),
        (HEAD + ",(mm),g\n" + BODY, "line 2, which holds units"),
        (CSV.replace(",,", ",#DIV/0!,"), "#DIV/0!.* read as missing"),
    ],
)
def test_what_is_left_out_or_guessed_is_reported(read, content, notice):
    with pytest.warns(sv.DataWarning, match=notice):
        assert_frame_equal(read(content), CLEAN)


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CSV + "Total,298.2,30830\n", "skip_footer=1", {"skip_footer": 1}),
        (CSV + ",298.225,30830\n", "sum of its column.*skip_footer=1", {"skip_footer": 1}),
        (CSV + "\nTotal,,30830\nSource: field notes\n", "skip_footer=2", {"skip_footer": 2}),
        (HEAD + "kind,length,weight\n" + BODY, "Line 2 .*units_row=True", {"units_row": True}),
        ("bird,size,size\n" + CSV, "skip=1", {"skip": 1}),
        ("Penguins\n" + BODY, "skip=1 with header=False", {"skip": 1, "header": list(CLEAN)}),
        (CSV.replace(",,", ",lost,"), r'row 3 has "lost".*na=\["lost"\]', {"na": ["lost"]}),
        (CSV.replace("Gentoo", "gentoo", 1), '"Gentoo", "gentoo".*labels="merge"', {"labels": "merge"}),
        (CSV.replace("é", "e").encode("utf-16-le"), "utf-16-le", None),
    ],
)
def test_the_argument_that_an_error_names_settles_it(read, content, message, options):
    with pytest.raises(sv.FileError, match=message):
        read(content)
    if options:
        assert_frame_equal(read(content, **options), CLEAN)


def test_a_late_windows_letter_is_an_error_and_never_a_wrong_letter(read):
    content = ("name,x\n" + f"{'a' * 100},1\n" * 6000 + "café,2\n").encode("cp1252")
    with pytest.raises(sv.FileError, match='encoding="cp1252"'):
        read(content)
    assert read(content, encoding="cp1252")["name"].iloc[-1] == "café"


def messages(count):
    texts = [f"message number {row} says hello" for row in range(count)]
    for row in range(100, count, 250):
        texts[row], texts[row + 9] = '"Wait for me', 'she said "no"'
    return pd.DataFrame({"label": ["ham", "spam"] * (count // 2), "text": texts})


def as_plain_tsv(table):
    return "label\ttext\n" + "".join(table["label"] + "\t" + table["text"] + "\n")


def test_stray_quotes_in_a_tab_separated_file_lose_no_row(read):
    assert_frame_equal(read(as_plain_tsv(messages(1000))), messages(1000))


def test_stray_quotes_that_happen_to_pair_up_lose_no_row(read):
    table = read('label\ttext\nham\t"one\nspam\ttwo\nham\tthree"\nspam\tfour\n')
    assert table["text"].tolist() == ['"one', "two", 'three"', "four"]


@pytest.mark.parametrize("ending", ['"Wait', '"Wait\nspam\tfor me"'])
def test_a_stray_quote_far_into_the_file_is_an_error_with_its_line(read, ending):
    content = "label\ttext\n" + f"ham\t{'la ' * 40}\n" * 5000 + f"ham\t{ending}\nham\tbye\n"
    with pytest.raises(sv.FileError, match=r'Line 5,002 .*quote=""'):
        read(content)
    assert len(read(content, quote="")) == content.count("\n") - 1


@pytest.mark.parametrize("sep", [",", ";", "\t"])
def test_quoted_separators_line_breaks_and_long_cells_stay_in_their_cell(read, sep):
    texts = ['one, "two"; three', "first line\n\nsecond, line", "long " * 40_000 + "end", "plain"]
    table = pd.DataFrame({"text": texts, "score": [1, 0, 1, 0]})
    assert_frame_equal(read(table.to_csv(index=False, sep=sep)), table)


@pytest.mark.parametrize("line", [2, 7, 3000])
@pytest.mark.parametrize("extra", [",9", ",9,9,9"])
def test_a_row_with_too_many_cells_is_an_error_with_its_line(read, line, extra):
    lines = ["a,b", *["1,2"] * 4000]
    lines[line - 1] += extra
    with pytest.raises(sv.FileError, match=f"Line {line:,} has more cells"):
        read("\n".join(lines))


def test_a_row_of_missing_values_is_kept_and_an_empty_one_is_not(read):
    assert read("a,b\n1,2\nNA,NA\n,\n3,4\n").fillna(0).to_numpy().tolist() == [[1, 2], [0, 0], [3, 4]]


@pytest.mark.parametrize("content", [BODY, "1,2\n7,3\n4,9\n", as_plain_tsv(messages(20)).partition("\n")[2]])
def test_a_file_without_a_header_keeps_its_first_row(read, content):
    with pytest.warns(sv.DataWarning, match="header=True"):
        table = read(content)
    assert (len(table), table.columns[1]) == (content.count("\n"), "x2")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("0,1,2\n5,1,7\n2,4,4\n", ["0", "1", "2"]),
        ("400,402,kind\n0.1,0.2,a\n0.3,0.1,b\n", ["400", "402", "kind"]),
        ("id,2019,2020\n1,2021,3000\n2,5,6\n", ["id", "2019", "2020"]),
        ("text,spam\n" + "a message that is long enough to be prose,spam\n" * 3, ["text", "spam"]),
        ("a,b\n", ["a", "b"]),
        ("x\n1.5\n", ["x"]),
    ],
)
def test_unusual_headers_are_headers(read, content, names):
    table = read(content)
    assert (list(table), len(table)) == (names, content.count("\n") - 1)


@pytest.mark.parametrize("content", ['"","a","b"\n"p",1,2\n"q",3,4\n', '"a" "b"\n"p" 1 2\n"q" 3 4\n'])
def test_row_names_become_the_index_and_never_a_predictor(read, content):
    assert read(content).to_dict("index") == {"p": {"a": 1, "b": 2}, "q": {"a": 3, "b": 4}}


def test_a_lone_word_above_text_is_not_dropped_as_a_title_in_silence(read):
    content = "review\nhello, world\nfine, thanks\ngood, bad\n"
    with pytest.warns(sv.DataWarning, match="1 line above"):
        read(content)
    assert len(read(content, sep="\t")) == 3


def test_repeated_and_absent_names_are_reported(read):
    with pytest.warns(sv.DataWarning) as caught:
        assert list(read("a,,a\n1,2,3\n4,5,6\n")) == ["a", "x2", "a_2"]
    assert len(caught) == 2


def test_clean_files_of_any_small_shape_read_as_pandas_reads_them(saved):
    random = np.random.default_rng(1)
    makers = [
        lambda n: random.integers(-2, 9, n),
        lambda n: random.normal(size=n).round(3) * 100,
        lambda n: random.choice(["red", "dark blue", "a,b"], n),
        lambda n: [f"row {row}; it's here" for row in range(n)],
        lambda n: random.random(n) < 0.5,
    ]
    for _ in range(150):
        rows, kinds = random.integers(1, 12), random.integers(len(makers), size=random.integers(2, 5))
        table = pd.DataFrame({f"Column {at}": makers[kind](rows) for at, kind in enumerate(kinds)})
        path = saved(table.to_csv(index=False))
        assert_frame_equal(sv.read_table(path), pd.read_csv(path))


def test_compressed_text_and_text_named_xls(saved):
    assert_frame_equal(sv.read_table(saved(gzip.compress(GERMAN.encode()), "t.CSV.gz")), CLEAN)
    assert_frame_equal(sv.read_table(saved(CSV, "export.xls")), CLEAN)


@pytest.mark.parametrize("content", ["", "\n\n", ",,\n,,\n"])
def test_an_empty_file_is_an_error(read, content):
    with pytest.raises(sv.FileError, match="is empty"):
        read(content)


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";;"},
        {"decimal": ";"},
        {"skip": -1},
        {"na": "NA"},
        {"header": 0},
        {"labels": "fold"},
        {"labels": None},
        {"skip": 10**10},
        {"encoding": "klingon"},
        {"col_types": {"mass": float}},
    ],
)
def test_a_bad_argument_is_named(read, options):
    with pytest.raises(sv.ArgumentError, match=next(iter(options))):
        read(CSV, **options)


def test_a_clean_file_needs_no_heavy_import(saved):
    script = "import sys, svmstat; svmstat.clean_names(svmstat.read_table(sys.argv[1])); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, saved("a,b\n1,x\n")], capture_output=True, check=True)
    heavy = {"chardet", "anyascii", "scipy", "sklearn", "rdata", "python_calamine", "pyarrow.parquet"}
    assert not heavy & set(run.stdout.decode().split())


def test_spaces_after_separators_that_start_far_into_the_file_are_skipped(read):
    table = read("size,kind,mass\n" + "1.5,ab,2\n" * 80_000 + '2.5, "c, d", NA\n')
    assert table.iloc[-1].tolist() == [2.5, "c, d", pytest.approx(np.nan, nan_ok=True)]
