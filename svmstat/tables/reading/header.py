"""Find the column names among the first rows of a sheet or text file."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import median, mode
from typing import NamedTuple, TypeAlias
from unicodedata import normalize

from svmstat.errors import FileError, counted, quoted, warn
from svmstat.tables.dates import is_date
from svmstat.tables.reading.columns import distinct_names
from svmstat.tables.reading.numbers import KNOWN_UNIT, any_number, are_plain, decimal_marks
from svmstat.tables.reading.options import ReadOptions

_SAMPLE_CELLS, _MOST_DETAIL_ROWS = 5000, 30
_UNITS = rf"\(.*\)|\[.*\]|{KNOWN_UNIT}|-|years?|days?"
Record: TypeAlias = tuple[int, list[str]]


class Header(NamedTuple):
    names: dict[int, str]
    """The name of each column, by position. Columns with neither name nor values are absent."""
    first_data_line: int
    row_names: bool
    starts_with_number: bool
    decimal_marks: set[str]
    plain: list[int]


class _Sample:
    """The filled rows at the top. A row is judged against the later half of them, which is surely data."""

    def __init__(self, rows: list[list[str]], missing: set[str]) -> None:
        self._missing, self._columns = missing, list(zip_longest(*rows, fillvalue=""))
        later = [cells[len(rows) // 2 :] for cells in self._columns]
        self.used = [at for at, cells in enumerate(later) if 2 * cells.count("") < len(cells)]
        self.values = {at: [cell for cell in later[at] if cell not in missing] for at in self.used}
        self.numeric = {at: cells for at, cells in self.values.items() if _mostly_numbers(cells)}
        self._texts = [at for at, cells in self.values.items() if cells and at not in self.numeric]
        self._labels = [at for at in self._texts if 5 * len(set(self.values[at])) <= len(self.values[at])]

    def is_full(self, row: int) -> bool:
        """Whether the row fills every column in use. Row names may go without a name."""
        return all(self._columns[at][row] for at in self.used if at > 0 or len(self.used) == 1)

    def verdict(self, row: int) -> str:
        """One of "names", "data" and "unsure"."""
        cells = {at: cell for at in self.used if (cell := self._columns[at][row]) not in self._missing}
        numbers = {at: number[0] for at in self.numeric if (number := any_number(cells.get(at, "")))}
        recurring = {at for at in self._texts if at in cells and self._columns[at].count(cells[at]) > 1}
        recurring |= {at for at in self._texts if is_date(cells.get(at, "")) and is_date(self.values[at][0])}
        prose = [at for at in self._texts if not self.numeric and median(map(len, self.values[at])) > 30]
        word_over_prose = any(re.fullmatch(r"\S{1,20}", cells.get(at, "")) for at in prose)
        if word_over_prose or any(at in cells and at not in numbers for at in self.numeric):
            return "unsure" if numbers or recurring else "names"
        if numbers:
            return "data" if recurring or not self._are_numbered_names(numbers) else "unsure"
        return "data" if recurring and recurring.issuperset(self._labels) else "unsure"

    def _are_numbered_names(self, numbers: dict[int, float]) -> bool:
        """As in 0, 1, 2, or rising numbers in a row unlike those below."""
        if len(row := list(numbers.values())) < 2 or row != sorted(set(row)):
            return False
        below = ((numbers[at], any_number(cell)) for at in numbers for cell in self.values[at])
        is_unlike = self._labels or all(name > 2 * number[0] for name, number in below if number)
        return bool(is_unlike) or row == [*range(len(row))]


def find_header(records: Iterable[Record], options: ReadOptions, quoting: bool = False) -> Header:
    """Read the layout from the first rows and their line numbers. `quoting` says that names are in quotes."""
    blank, lines, rows = set[int](), list[int](), list[list[str]]()
    for line, cells in records:
        if any(cells := list(map(str.strip, cells))):
            lines.append(line)
            rows.append(cells)
        else:
            blank.add(line)
        if len(rows) >= max(_SAMPLE_CELLS // (len(cells) + 5), 20):
            break
    if not rows:
        raise FileError(f"The file is empty{' past skip=' if options.skip else ''}. Save or export it again.")
    sample = _Sample(rows, set(options.missing))
    top = 0 if options.skip is not None else _table_top(rows, [n - 1 in blank for n in lines], sample)
    has_names = options.header is True or (options.header is None and sample.verdict(top) != "data")
    if options.header is None and not has_names:
        if top:
            raise FileError(
                f"Line {lines[top]} looks like data, and the line above it does not name every column. Pass "
                f"skip={lines[top] - 1} with header=False or header=True, or give the separator with sep=."
            )
        warn("The first line looks like data, so the columns are x1, x2... If it is not, pass header=True.")
    is_title = all(sum(map(bool, row)) == 1 or row[0].startswith("#") for row in rows[:top])
    if top and not (is_title and sample.verdict(top) == "names"):
        warn(f"Left out {counted(top, 'line')} above the table. To start elsewhere, pass skip=.")
    first = top + has_names
    if has_names and first < len(rows) and options.units_row is not False:
        first += options.units_row or _is_units_row(rows, first, lines[first], sample)
    cells = _written_names(rows[top], sample, options) if has_names else _given_names(rows[first:], options)
    names, row_names = _named(cells, rows[first:], doubt=options.sep == "," and not quoting)
    marks = decimal_marks({cell for cells in list(sample.numeric.values())[:500] for cell in cells[:100]})
    plain = [at for at in sample.numeric if at in names and are_plain(sample.values[at])]
    start = min((n for n in (*blank, *lines) if not first or n > lines[first - 1]), default=sys.maxsize)
    return Header(names, start, row_names, min(names) in sample.numeric, marks, plain)


def _named(cells: list[str], rows: list[list[str]], *, doubt: bool) -> tuple[dict[int, str], bool]:
    """The names by position, and whether the first column holds the names of the rows.

    R's write.table() has no cell above them. There is `doubt` where a stray comma would look the same.
    """
    starts, filled = [row[0] for row in rows], {at for row in rows for at, cell in enumerate(row) if cell}
    distinct = bool(rows) and all(starts) and len(set(starts)) == len(starts)
    doubt = doubt and starts != [str(at + 1) for at in range(len(rows))]
    is_one_short = len(cells) > 1 and len(cells) in filled and set(map(len, rows)) == {len(cells) + 1}
    if distinct and not doubt and is_one_short:
        cells = ["", *cells]
    names = {at: cell or f"x{at + 1}" for at, cell in enumerate(cells) if cell or at in filled}
    if unnamed := [name for at, name in names.items() if not cells[at] and not (distinct and at == 0)]:
        warn(f"The header gives no name to {counted(len(unnamed), 'column')}, now called {quoted(unnamed)}.")
    spelled = distinct_names([normalize("NFC", name) for name in names.values()])
    return dict(zip(names, spelled, strict=True)), distinct and not cells[0]


def _table_top(rows: list[list[str]], after_gap: list[bool], sample: _Sample) -> int:
    """The first row of the table, below any title, export details or comments."""
    half = min(len(sample.used), max(2, len(sample.used) / 2))
    could_start = (sum(map(bool, row)) >= half or sample.verdict(at) == "data" for at, row in enumerate(rows))
    top = next((at for at, could in enumerate(could_start) if could or sample.is_full(at)), 0)
    # One column cannot tell a name from a stray word, so there only a single title may stand above it.
    reach = min(_MOST_DETAIL_ROWS if len(sample.used) > 1 else 2, (len(rows) + 1) // 2)
    for at in range(top + 1, 0 if sample.verdict(top) == "data" and sample.is_full(top) else reach):
        apart = after_gap[at] or rows[at - 1][0].startswith("#") or not sample.is_full(top)
        if apart and sample.is_full(at) and sample.verdict(at) == "names":
            top = at
    return top


def _is_units_row(rows: list[list[str]], at: int, line: int, sample: _Sample) -> bool:
    if at == len(rows) - 1 or not sample.numeric or sample.verdict(at) != "names":
        return False
    cells = [cell for cell in rows[at] if cell]
    if all(re.fullmatch(_UNITS, cell) for cell in cells):
        warn(f"Left out line {line}, which holds units: {quoted(cells)}. To keep it, pass units_row=False.")
        return True
    raise FileError(
        f"Line {line} has words above columns of numbers ({quoted(cells, 3)}), like a second header. Pass "
        f"skip={line - 1} if it holds the names, units_row=True to leave it out, or units_row=False if it is data."
    )


def _written_names(cells: list[str], sample: _Sample, options: ReadOptions) -> list[str]:
    """numpy.savetxt() puts the names of a table of numbers in a comment. Elsewhere # is part of a name."""
    if options.comment is None and not sample.numeric and cells[0].startswith("# "):
        raise FileError('The header may be a comment. Pass comment="#" if it is, or comment="" if it is not.')
    is_bare = options.sep == " " or ([*sample.numeric] == sample.used and re.fullmatch(r"# \S+", cells[0]))
    return [cells[0].lstrip("# ") or cells[0], *cells[1:]] if is_bare and options.comment is None else cells


def _given_names(rows: list[list[str]], options: ReadOptions) -> list[str]:
    usual = mode(map(len, rows))
    width = 1 + max(at for row in rows if len(row) == usual for at, cell in enumerate(row) if cell)
    if options.header is None or isinstance(options.header, bool):
        return [f"x{at + 1}" for at in range(width)]
    if len(names := list(map(str, options.header))) < width:
        raise FileError(f"header= gives {counted(len(names), 'name')} for {width:,} columns. Name them all.")
    return names


def _mostly_numbers(cells: Sequence[str]) -> bool:
    few = cells[:: len(cells) // 10 + 1]
    return 2 * sum(map(bool, map(any_number, few))) > len(few)
