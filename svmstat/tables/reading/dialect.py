"""Work out a text file's separator and quoting, and split its lines strictly."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from statistics import mode
from typing import Any, NamedTuple

from svmstat.errors import FileError, quoted
from svmstat.tables.dates import is_date
from svmstat.tables.reading.header import Record
from svmstat.tables.reading.numbers import any_number
from svmstat.tables.reading.options import ReadOptions

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""
# A comma comes last because it also turns up in numbers and sentences.
_SEPARATORS = ("\t", ";", "|", ",")


class Dialect(NamedTuple):
    sep: str
    quote: str

    def records(self, lines: Iterable[str], first: int, ignored: Callable, whole: bool) -> Iterator[Record]:
        """Each row with the number of its first line. Unless `whole`, the lines may stop inside a cell."""
        padding, start = re.compile(f'(?<!"){self.quote} +(?={re.escape(self.sep)}|$)'), 0

        def wanted_lines() -> Iterator[str]:
            nonlocal start
            for number, line in enumerate(lines, first):
                if start or not ignored(number, line):
                    start = start or number
                    yield padding.sub(self.quote, line) if f"{self.quote} " in line else line

        try:
            for row in self._reader(wanted_lines(), strict=True):
                if self.sep == "\t" and any("\n" in cell and "\t" in cell for cell in row):
                    raise csv.Error("a cell has swallowed its neighbours")
                yield start, row
                start = 0
        except csv.Error as error:
            if whole or "end of data" not in str(error):
                raise FileError(
                    f"Line {start:,} has a quote mark that opens a cell and does not close it, so rows would "
                    'run together. Correct the line, or pass quote="" if quote marks are plain text here.'
                ) from error

    def loose_rows(self, lines: list[str]) -> list[list[str]]:
        return [row for row in self._reader(lines, strict=False) if any(row)]

    def _reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines) if self.sep == BLANKS else lines
        quoting: dict[str, Any] = {"quotechar": self.quote} if self.quote else {"quoting": csv.QUOTE_NONE}
        return csv.reader(lines, delimiter=self.sep, skipinitialspace=True, strict=strict, **quoting)


def choose_dialect(lines: list[str], options: ReadOptions, whole: bool, is_csv: bool) -> tuple[Dialect, int]:
    """The dialect under which the first lines make a table, and the usual number of cells in a row."""
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    lines = [line for line in lines if not line.startswith(options.comment or "#")] or lines
    quote = '"' if options.quote is None else options.quote
    dialect = Dialect(options.sep or _separator(lines[:200], quote, is_csv), quote)
    if options.quote is None and '"' in "".join(lines) and not re.fullmatch('".*"\n', lines[0]):
        try:
            list(dialect.records(lines, 1, lambda *_: False, whole))
        except FileError:
            literal = Dialect(dialect.sep, "")
            dialect = literal if _shape(literal.loose_rows(lines))[1] == 1 else dialect
    return dialect, _shape(dialect.loose_rows(lines[:200]))[0]


def _separator(lines: list[str], quote: str, is_csv: bool) -> str:
    shapes = {sep: _shape(Dialect(sep, quote).loose_rows(lines)) for sep in _SEPARATORS}
    marked = max(shapes, key=lambda sep: shapes[sep][1] * (shapes[sep][0] > 1))
    words, text = Dialect(BLANKS, quote).loose_rows(lines), "".join(lines)
    (columns, share), (width, regularity) = shapes[marked], _shape(words)
    if columns > 1:  # tabs may only line up the columns, doubled or mixed with spaces
        doubled = regularity == 1 > share and re.search(r"\S *\t *\t\S", text)
        mixed = regularity > 0.9 and (width > columns or share < 1) and re.search(r"\d  +[-.\d]", text)
        return BLANKS if marked == "\t" and (doubled or mixed) else marked
    if width == 1 or regularity < 0.6:
        return ","
    last = [row for row in words[1:] or words if len(row) == width][-20:]
    line, has_header = " ".join(last[-1]), len(words[0]) > 1
    if not has_header and (any_number(line) or is_date(line)):  # one name, above cells such as 5 kg
        return ","
    quotes_words = regularity == 1 and re.search(r'(?m)^"[^"\n]*" \S|^[^"\n]+ "[^"\n]*"( |$)', text)
    numeric = [sum(map(bool, map(any_number, cells))) / len(last) for cells in zip(*last, strict=True)]
    if 2 * sum(numeric) > width or quotes_words or (max(numeric) > 0.5 and has_header and not is_csv):
        return BLANKS
    if regularity == 1 and len(words) > 3 and not is_csv:
        raise FileError(f'All lines are like {quoted([line])}. Pass sep=" ", or sep="," for one column.')
    return ","


def _shape(rows: list[list[str]]) -> tuple[int, float]:
    """The usual number of cells, where a tie goes to the data and not to a title; and its share of the rows."""
    widths = [len(row) for row in reversed(rows)] or [1]
    return mode(widths), widths.count(mode(widths)) / len(widths)
