"""Comment lines, blanks as separators, row names, encodings and empty rows."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import svmstat as sv

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), columns=["w", "h", "cls"])


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";", ", "])
@pytest.mark.parametrize("above", ["", "made by a script\n", "three more words\n\n"])
@pytest.mark.parametrize("comments", ["# ", "#"])
def test_numpys_commented_header_names_its_own_columns(tmp_path, delimiter, above, comments):
    header = above + delimiter.join(NUMBERS)
    np.savetxt(tmp_path / "t.txt", NUMBERS, delimiter=delimiter, header=header, comments=comments)
    first = "#w" if comments == "#" and delimiter != " " else "w"  # as a name such as #items would look
    assert_frame_equal(
        sv.read_table(tmp_path / "t.txt"), NUMBERS.rename(columns={"w": first}), check_exact=True
    )


def test_a_commented_header_over_numbers_and_words(read):
    assert read("# w h cls\n1 2 a\n3 4 b\n").to_dict("list") == {"w": [1, 3], "h": [2, 4], "cls": ["a", "b"]}


@pytest.mark.parametrize("rows", [3, 70_000])
def test_comments_among_and_below_the_rows_are_left_out(read, rows):
    content = "kind,x,y\n" + "a,1.5,2\n" * rows + '# the "new, sensor\nb,3.5,4\n#\n# end\n'
    with pytest.warns(sv.DataWarning, match='comment=""'):  # among texts, they could be short rows
        assert read(content)["kind"].tolist() == ["a"] * rows + ["b"]
    assert len(read(content.replace("a,", "1,").replace("b,", "2,"))) == rows + 1


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("colour,n\n#ff0000,1\n#00ff00,2\n", ["#ff0000", "#00ff00"]),
        ("text,n\nhello,1\n#happy day,2\n", ["hello", "#happy day"]),
        ('text,n\nhello,1\n"# one",2\n', ["hello", "# one"]),
        ('text,n\n"hello\n# still the cell",1\nbye,2\n', ["hello\n# still the cell", "bye"]),
        ("x,n\n1,1\n#N/A,2\n", [1, -1]),
    ],
)
def test_a_row_may_start_with_the_comment_mark(read, content, first):
    assert read(content).iloc[:, 0].fillna(-1).tolist() == first


@pytest.mark.parametrize("first", ["#", "# items", "#id"])
def test_a_name_may_start_with_the_comment_mark(read, first):
    assert list(read(f"{first},kind,x\n1,a,2.5\n2,b,3.5\n")) == [first, "kind", "x"]


@pytest.mark.parametrize("line", ["#a,9", "# b,9", "#a,9,9"])
def test_a_row_that_may_be_commented_out_is_a_question(read, line):
    content = f"kind,x\na,1\nb,2\n{line}\na,3\nb,4\n"
    with pytest.raises(sv.FileError, match="Line 4 starts with #"):
        read(content)
    assert read(content, comment="#")["x"].tolist() == [1, 2, 3, 4]


def blank_separated(gap_of_row):
    rows = NUMBERS.round(4).astype(str).to_numpy().tolist()
    return "".join(f"{a}{gap_of_row(at)}{b}\t{c}\n" for at, (a, b, c) in enumerate(rows))


@pytest.mark.parametrize("gap", ["\t\t", " \t", "   ", "\t \t"])
@pytest.mark.parametrize("every", [1, 5])
def test_runs_of_tabs_and_spaces_shift_no_row(read, gap, every):
    content = blank_separated(lambda row: gap if row % every == 0 else "\t")
    if (gap, every) != ("\t\t", 1):  # that would be an empty column, which the header must then have too
        assert_frame_equal(read("w\th\tcls\n" + content), NUMBERS.round(4))
    with pytest.warns(sv.DataWarning, match="looks like data|no name"):
        assert read(content).dropna(axis=1).to_numpy().tolist() == NUMBERS.round(4).to_numpy().tolist()


def test_a_late_doubled_tab_names_its_line(read):
    content = "a\tb\tc\n" + "1.5\t2\t3\n" * 900 + "1.5\t\t2\t3\n"
    with pytest.raises(sv.FileError, match="Line 902 has more cells"):
        read(content)
    assert read(content, sep=" ").iloc[-1].tolist() == [1.5, 2, 3]


def test_an_empty_cell_between_tabs_is_missing(read):
    assert read("a\tb\tc\n1\t\t3\n4\t5\t6\n\t8\t9\n").fillna(0).to_numpy().tolist() == [
        [1, 0, 3],
        [4, 5, 6],
        [0, 8, 9],
    ]


def test_spaces_inside_the_cells_of_a_tab_separated_file_stay(read):
    table = read("first name\tsize\tn\n" + "Ann Lee\t1 200\t1\nBo Li\t2 300\t2\n" * 3)
    assert table.iloc[0].tolist() == ["Ann Lee", 1200, 1]


def test_numbers_between_spaces_and_a_name_after_a_tab(read):
    table = read('18.0   8   307.0\t"red car"\n15.0   6   350.0\t"big blue van"\n' * 3, header=False)
    assert table.iloc[1].tolist() == [15, 6, 350, "big blue van"]


def test_a_short_row_between_blanks_cannot_say_which_cell_is_absent(read):
    with pytest.raises(sv.FileError, match="Line 4 has fewer cells"):
        read("a b c\n1 2 3\n4 5 6\n7   9\n1 2 3\n4 5 6\n")


def test_times_of_day_are_not_libsvm_features(saved):
    with pytest.warns(sv.DataWarning, match="looks like data"):
        table = sv.read_table(saved("1 10:30\n0 11:45\n1 9:05\n", "t.txt"))
    assert table.to_dict("list") == {"x1": [1, 0, 1], "x2": ["10:30", "11:45", "9:05"]}


@pytest.mark.parametrize("second", ["200", "kg", "b"])
def test_two_names_make_two_columns_of_what_could_be_one_number(saved, second):
    assert sv.read_table(saved(f"x y\n1 {second}\n2 {second}\n", "t.txt")).shape == (2, 2)


@pytest.mark.parametrize(
    "cells", [["1 200", "2 300"], ["5 Jan 2024", "6 Feb 2024"], ["John Smith", "Mary Ann Lee"]]
)
def test_one_column_may_hold_spaces(read, cells):
    assert read("\n".join(["who", *cells, *cells])).shape == (4, 1)


@pytest.mark.parametrize("sep", [",", "\t", " ", ";"])
@pytest.mark.parametrize("quote", ["TRUE", "FALSE"])
@pytest.mark.parametrize("rows", ["iris[1:9, ]", "iris[c(9, 51, 102), ]", "USArrests[1:9, ]"])
def test_what_r_writes_with_row_names(r_session, tmp_path, sep, quote, rows):
    path = tmp_path / "t.txt"
    expected = r_session.evaluate(
        f"write.table({rows}, path, sep = sep, quote = {quote}); {rows}[1:4]", path=str(path), sep=sep
    )
    if (sep, quote) == (",", "FALSE") and rows != "iris[1:9, ]":  # a stray comma would look the same
        with pytest.raises(sv.FileError, match="Line 2 has more cells"):
            sv.read_table(path)
        return
    table = sv.read_table(path)
    assert list(table)[:4] == list(expected)
    assert table.iloc[:, :4].to_numpy().tolist() == expected.to_numpy().tolist()
    assert str(table.index[0]) in ("1", "9", "Alabama")


@pytest.mark.parametrize("rows", [3, 60])
@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", "niño niña adulto"),
        ("cp1252", "España México Perú"),
        ("cp1252", "élève employé retraité"),
        ("cp1252", "München Köln Gießen"),
        ("cp1250", "Łódź Kraków Gdańsk"),
        ("cp1250", "Plzeň Přerov Děčín"),
        ("cp1254", "İstanbul Muğla Şanlıurfa"),
        ("cp1251", "мужской женский детский"),
        ("cp932", "男性 女性 こども"),
    ],
)
def test_windows_code_pages(read, encoding, labels, rows):
    cells = (labels.split() * rows)[:rows]
    content = "x,y,group\n" + "".join(
        f"{row * 7.31:.2f},{row % 9},{cell}\n" for row, cell in enumerate(cells)
    )
    with pytest.warns(sv.DataWarning, match="not in UTF-8"):
        assert read(content.encode(encoding))["group"].tolist() == cells


def test_an_encoding_that_cannot_be_told_is_a_question(read):
    content = "x,town\n1,東京\n2,おおさか\n3,きょうと\n".encode("cp932")
    with pytest.raises(sv.FileError, match=r"cannot be told.*encoding="):
        read(content)
    assert read(content, encoding="cp932")["town"][0] == "東京"


def test_accents_that_start_late_still_decide(read):
    content = "town,x\n" + "Warsaw and around,1\n" * 9000 + "Łódź,2\nKraków,3\nWrocław,4\n"
    with pytest.warns(sv.DataWarning, match="1250"):
        assert read(content.encode("cp1250"))["town"].iloc[-3] == "Łódź"
    assert read(content * 4, skip_footer=0, col_types={"x": "text"})["town"].iloc[-3] == "Łódź"


@pytest.mark.parametrize("gap", ["", '""', " "])
def test_an_empty_line_in_a_file_of_one_column_is_a_missing_value(read, gap):
    assert read(f"x\n1\n{gap}\n3\n\n\n")["x"].fillna(0).tolist() == [1, 0, 3]


@pytest.mark.parametrize("title", ["", "# irregular\n"])
def test_empty_rows_can_be_kept(read, title):
    table = read(f"a,b\n,\n1,2\n{title}\n , \n3,4\n,\n\n", skip_empty_rows=False)
    assert table["a"].fillna(0).tolist() == [0, 1, 0, 3, 0]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ('"a\n",b\n1,2\n3,4\n', {"a": [1, 3], "b": [2, 4]}),
        ('#,"w\nkg"\n1,5\n2,6\n', {"#": [1, 2], "w\nkg": [5, 6]}),
        ("# of rooms,#items\n1,5\n2,6\n", {"# of rooms": [1, 2], "#items": [5, 6]}),
        ("#,who,\na1,Al\na2,Bo\na3,Cy\n", {"#": ["a1", "a2", "a3"], "who": ["Al", "Bo", "Cy"]}),
        ("city\tin\tn\nRome\tIT\t1\nNew York\tNY\nOslo\tNO\t2\n", {"city": ["Rome", "New York", "Oslo"]}),
        ("Customer list\nwho\tn\nAl\t1\nBo\t2\nCy\t3\n", {"who": ["Al", "Bo", "Cy"], "n": [1, 2, 3]}),
        ("net pay\tall pay\n5 000\t6 100\n6 000\t7 200\n", {"net pay": [5000, 6000]}),
        ("dose group\nGroup 1\nGroup 2\nGroup 3\n", {"dose group": ["Group 1", "Group 2", "Group 3"]}),
        ("group\nGroup 1\nGroup 2\nGroup 3\n", {"group": ["Group 1", "Group 2", "Group 3"]}),
        ("a\r\r\n1\r\r\n2\r\r\n3\r\r\n", {"a": [1, 2, 3]}),
        ('t,n\n"say ""hi"" , ok",1\n"two\nlines",2\n', {"t": ['say "hi" , ok', "two\nlines"]}),
        ('y age\nred 9\n"dark blue" 4\n', {"y": ["red", "dark blue"]}),
        ('"a","b"\n"p",1,\n"q",3,4\n', {"a": [1, 3]}),
    ],
)
def test_a_file_that_resembles_another_layout_keeps_its_own(read, content, columns):
    assert read(content)[list(columns)].to_dict("list") == columns


@pytest.mark.parametrize(
    "content", ["item,price\napple,1,50\npear,2,25\n", "who,age\nLee, Al,30\nDoe, Jo,40\n"]
)
def test_a_stray_comma_on_every_row_does_not_make_row_names(read, content):
    with pytest.raises(sv.FileError, match="Line 2 has more cells"):
        read(content)


@pytest.mark.parametrize("above", ['"two\nlines"', "one line\n"])
def test_a_short_text_among_long_ones_is_not_their_header(read, above):
    table = read(
        f"note\n{above}\nok\n" + "".join(f"{'words ' * row}and more of them in a row\n" for row in range(9))
    )
    assert (list(table), table["note"].count()) == (["note"], 11)


@pytest.mark.parametrize("first", ["1,,", ",,3", ",,"])
def test_a_first_row_with_gaps_is_a_row_when_there_is_no_header(read, first):
    assert len(read(f"{first}\n2,3,1\n4,5,1\n6,7,1\n", header=False, skip_empty_rows=False)) == 4


def test_a_date_in_the_first_line_shows_that_there_is_no_header(read):
    with pytest.warns(sv.DataWarning, match="looks like data"):
        assert len(read("2024-01-01,a\n2024-01-02,b\n2024-01-03,c\n")) == 3
