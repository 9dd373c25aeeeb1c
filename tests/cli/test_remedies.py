"""Each remedy is taken from the words of a message and tried, in Python and on the command line."""

import ast
import re
import shlex
import warnings
from pathlib import Path

import pytest

import svmstat as sv

ROWS = [f"{row % 7}.5;{'ab'[row % 2]}" for row in range(12)]


def with_column(cells, name="z"):
    cells = (cells * 12)[:12]
    return f"x;y;{name}\n" + "".join(f"{row};{cell}\n" for row, cell in zip(ROWS, cells, strict=True))


def with_slip(cell):
    return with_column([*map(str, range(11)), cell])


CLEAN = with_column(["1", "2", "3"])
HEAD, BODY = CLEAN.split("\n", 1)
DOUBTS = {
    "a slip": with_slip("lost"),
    "a cell too narrow to show": with_slip("#" * 255),
    "a slip with quote marks": with_slip("it's 5\" \\ tall"),
    "a slip like an option": with_slip("--help"),
    "a slip like an argument": with_slip('x na=["y"]'),
    "two slips": with_column([*map(str, range(10)), "lost", "gone"]),
    "an odd name": with_slip("lost").replace(";z", ';it\'s a="b"', 1),
    "thousands or decimals": with_column(["1.234", "2.345"]).replace(".5;", ";"),
    "a comma among points": with_column(["1,2", "2,3"]),
    "day or month": with_column(["01/02/2024", "03/04/2024"]),
    "no such day": with_column(["2023-02-28"] * 11 + ["2023-02-30"]),
    "rival spellings": with_column(["Yes", "yes", "no"]),
    "totals": CLEAN + "Total;;9\n",
    "two headers": f"{HEAD}\nsize;kind;count\n{BODY}",
    "a row or a comment": CLEAN.replace("\n3.5", "\n# 3.5", 1),
    "a header or a comment": "# x;y\n" + "p;a\nq;b\n" * 3,
    "words or columns": "x y\n" + "p a\nq b\n" * 3,
    "times or features": "1 10:30 11:45\n0 10:40 12:15\n" * 3,
    "a stray quote": CLEAN.replace(HEAD, '"x";"y";"z"').replace(";b;2", ';b;"2', 1),
    "a late Windows letter": ("x;y\n" + f"1;{'a' * 99}\n" * 6000 + "2;café\n").encode("cp1252"),
    "codes": with_column(["01", "02"]),
    "several units": with_column(["5 kg", "300 g"]),
    "a units row": f"{HEAD}\n(mm);-;(g)\n{BODY}",
    "no header": BODY,
}
_TEXT = r'"(?:[^"\\]|\\.)*"'
_ARGUMENT = rf"(?<= )([a-z_]+)=(\[{_TEXT}(?:, {_TEXT})*\]|\{{{_TEXT}: {_TEXT}\}}|{_TEXT}|\w+)"
_OPTION = r"""(?<= )--[a-z-]+(?: (?!or |if |to )(?:(?:'[^']*'|"'")+|\.|,|[\w=-]+(?:=\w+)?))?"""


def complaint_of_python(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            sv.read_table(path, **options)
        except sv.FileError as error:
            return str(error)
    return " ".join(str(warning.message) for warning in caught)


def offered(pattern, message):
    return list(re.finditer(pattern, " " + re.split(r"\b(?:[Pp]ass|such as) ", message, maxsplit=1)[1]))


@pytest.fixture(params=DOUBTS)
def doubtful(request, svmstat):
    content = DOUBTS[request.param]
    Path("t.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return complaint_of_python("t.txt")


def test_each_argument_that_a_message_offers_settles_its_doubt(doubtful):
    remedies = offered(_ARGUMENT, doubtful)
    assert remedies
    for name, value in (remedy.groups() for remedy in remedies):
        assert complaint_of_python("t.txt", **{name: ast.literal_eval(value)}) != doubtful


def test_each_option_that_a_message_offers_does_what_the_argument_does(doubtful, svmstat, monkeypatch):
    results, read_table = [], sv.read_table

    def read_and_stop(path, columns, **options):
        results.append({name: value for name, value in options.items() if name in asked})
        read_table(path, **options)
        raise sv.DataError("Read.")

    asked = []
    monkeypatch.setattr(sv, "read_table", read_and_stop)
    message = svmstat("fit t.txt y~.", status=1).err.splitlines()[0]
    options = " ".join(option[0] for option in offered(_OPTION, message))
    options = re.split(r" (?=--(?!na ))(?<!--na )", options)
    arguments = [(one[1], ast.literal_eval(one[2])) for one in offered(_ARGUMENT, doubtful)]
    for option, (name, value) in zip(options, arguments, strict=True):
        asked[:] = [name]
        svmstat(f"fit t.txt y~. {shlex.join(shlex.split(option))}", status=1)
        assert results[-1] == {name: value}
