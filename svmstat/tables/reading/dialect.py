"""Work out a text file's separator and quoting, and split its lines strictly."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from statistics import mode
from typing import Any, NamedTuple

from svmstat.errors import FileError, quoted
from svmstat.tables.dates import as_date
from svmstat.tables.reading.numbers import any_number
from svmstat.tables.reading.options import ReadOptions

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""
# A comma comes last because it also turns up in numbers and sentences.
_SEPARATORS = ("\t", ";", "|", ",")


class Dialect(NamedTuple):
    sep: str
    quote: str

    def records(
        self, lines: Iterable[str], first_line: int, is_comment: Callable[[int, str], bool], *, is_whole: bool
    ) -> Iterator[tuple[int, list[str]]]:
        """Each row with the number of its first line. Unless `is_whole`, the lines may stop inside a cell."""
        padding, start = re.compile(f"{self.quote} +(?={re.escape(self.sep)}|$)"), 0

        def wanted_lines() -> Iterator[str]:
            nonlocal start
            for number, line in enumerate(lines, first_line):
                if start or not is_comment(number, line):
                    start = start or number
                    yield padding.sub(self.quote, line) if f"{self.quote} " in line else line

        try:
            for row in self._reader(wanted_lines(), strict=True):
                if self.sep == "\t" and any("\n" in cell and "\t" in cell for cell in row):
                    raise csv.Error("a cell has swallowed its neighbours")
                yield start, row
                start = 0
        except csv.Error as error:
            if is_whole or "end of data" not in str(error):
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


def choose_dialect(lines: list[str], options: ReadOptions, *, is_whole: bool) -> tuple[Dialect, int]:
    """The dialect under which the first lines make a table, and the usual number of cells in a row."""
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    lines = [line for line in lines if not line.startswith(options.comment or "#")] or lines
    quote = '"' if options.quote is None else options.quote
    dialect = Dialect(options.sep or _separator(lines[:200], quote), quote)
    if options.quote is None and '"' in "".join(lines) and not re.fullmatch('".*"\n', lines[0]):
        try:
            list(dialect.records(lines, 1, lambda *_: False, is_whole=is_whole))
        except FileError:
            literal = Dialect(dialect.sep, "")
            dialect = literal if _shape(literal.loose_rows(lines))[1] == 1 else dialect
    return dialect, _shape(dialect.loose_rows(lines[:200]))[0]


def _separator(lines: list[str], quote: str) -> str:
    shapes = {sep: _shape(Dialect(sep, quote).loose_rows(lines)) for sep in _SEPARATORS}
    marked = max(shapes, key=lambda sep: shapes[sep][1] * (shapes[sep][0] > 1))
    words = Dialect(BLANKS, quote).loose_rows(lines)
    (columns, share), (width, regularity) = shapes[marked], _shape(words)
    if width == 1 or (columns > 1 and marked != "\t"):
        return marked if columns > 1 else ","
    usual = [row for row in words if len(row) == width]
    numeric = [all(map(any_number, cells[-20:][1:])) for cells in zip(*usual, strict=True)]
    if columns > 1:  # tabs may only line up the columns, doubled or mixed with spaces
        run_together = sum(numeric) > columns and len(words) > 1
        return BLANKS if regularity > share or (regularity == share and run_together) else marked
    line = " ".join(usual[-1])
    if len(words[0]) == 1 and (any_number(line) or as_date(line, "dmy") or as_date(line, "mdy")):
        return ","  # one name, above cells such as 5 kg
    if regularity > 0.6 and len(usual) > 1 and (any(numeric) or '" "' in lines[-1]):
        return BLANKS
    if regularity == 1 and len(words) > 3:
        raise FileError(f'All lines are like {quoted([line])}. Pass sep=" ", or sep="," for one column.')
    return ","


def _shape(rows: list[list[str]]) -> tuple[int, float]:
    """The usual number of cells, where a tie goes to the data and not to a title; and its share of the rows."""
    widths = [len(row) for row in reversed(rows)] or [1]
    return mode(widths), widths.count(mode(widths)) / len(widths)
