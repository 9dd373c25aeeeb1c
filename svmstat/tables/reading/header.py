"""Find the column names among the first rows of a sheet or text file."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median

from svmstat.errors import FileError, counted, quoted, warn
from svmstat.tables.names import number_repeats
from svmstat.tables.reading.numbers import KNOWN_UNIT, decimal_marks, looks_like_number
from svmstat.tables.reading.options import ReadOptions

SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 20_000
_MOST_DETAIL_ROWS = 30
_UNITS = rf"\(.*\)|\[.*\]|{KNOWN_UNIT}|-|years?|days?"


@dataclass(frozen=True)
class Header:
    """Where a table starts, and what its first rows show."""

    names: dict[int, str]
    """The name of each column, by position. Columns with neither name nor values are absent."""
    first_row: int
    row_names: bool
    """Whether the first column is R's row names or pandas' index."""
    samples: dict[int, list[str]]
    numeric: set[int]

    def decimal_marks(self) -> set[str]:
        return set().union(*(decimal_marks(set(self.samples[at][:100])) for at in self.numeric))


class _Body:
    """The look of the data rows, against which a row near the top is judged."""

    def __init__(self, rows: list[list[str]], missing: list[str]) -> None:
        self._rows, self._missing = rows, set(missing)
        later = rows[len(rows) // 2 :]
        columns = list(zip_longest(*later, fillvalue=""))
        self.used = [at for at, cells in enumerate(columns) if 2 * cells.count("") < len(cells)]
        self._cells = {at: [cell for cell in columns[at] if cell not in self._missing] for at in self.used}
        self.numeric = {at for at, cells in self._cells.items() if _mostly_numbers(cells)}
        self._texts = [at for at in self.used if at not in self.numeric and self._cells[at]]
        self._labels = [at for at in self._texts if 5 * len(set(self._cells[at])) <= len(self._cells[at])]

    def covered_by(self, row: list[str]) -> bool:
        """Whether the row fills every column in use. Row names may go without a name."""
        return all(_cell(row, at) for at in self.used if at > 0 or len(self.used) == 1)

    def _evidence(self, row: list[str]) -> tuple[list[int], int, bool]:
        """Over numeric columns, where the row has numbers and how many words; and if it repeats a label."""
        filled = [at for at in sorted(self.numeric) if _cell(row, at) not in self._missing]
        numbers = [at for at in filled if looks_like_number(row[at])]
        others = [other for other in self._rows if other is not row]
        labels = [at for at in self._texts if _cell(row, at) not in self._missing]
        recurs = any(row[at] == _cell(other, at) for at in labels for other in others)
        return numbers, len(filled) - len(numbers), recurs

    def _word_over_prose(self, row: list[str]) -> bool:
        return any(
            len(_cell(row, at)) <= 20 and " " not in _cell(row, at) and median(map(len, self._cells[at])) > 30
            for at in self._texts
        )

    def is_data(self, row: list[str]) -> bool:
        numbers, words, recurs = self._evidence(row)
        if words:
            return False
        if numbers:
            return recurs or not self._numbered_columns(row, numbers)
        known = all(
            sum(_cell(row, at) == _cell(other, at) for other in self._rows) > 1 for at in self._labels
        )
        return recurs and known and not self._word_over_prose(row)

    def is_surely_names(self, row: list[str]) -> bool:
        numbers, words, recurs = self._evidence(row)
        return not numbers and not recurs and (words > 0 if self.numeric else self._word_over_prose(row))

    def _numbered_columns(self, row: list[str], numbers: list[int]) -> bool:
        """Whether numbers are names: 0, 1, 2, or rising numbers in a row unlike those below."""
        with suppress(ValueError):
            values = [float(row[at]) for at in numbers]
            if len(values) > 1 and all(left < right for left, right in pairwise(values)):
                if self._labels or [row[at] for at in numbers] == list(map(str, range(len(values)))):
                    return True
                below = [[float(cell) for cell in self._cells[at]] for at in numbers]
                return all(value > 2 * max(cells) for value, cells in zip(values, below, strict=True))
        return False


def find_header(rows: list[list[str]], lines: list[int], options: ReadOptions, sep: str = "") -> Header:
    """Read the layout from the first rows, whose cells are trimmed. `lines` numbers them from 1."""
    rows = rows[: max(2 * _MOST_DETAIL_ROWS, _SAMPLE_CELLS // max([1, *map(len, rows)]))]
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not filled:
        past = f" below line {options.skip:,}" if options.skip else ""
        raise FileError(f"The file is empty{past}. Save or export it again.")
    body = _Body([rows[at] for at in filled], options.missing)
    top = filled[0] if options.skip is not None else _table_top(rows, filled, body)
    above = [at for at in filled if at < top]

    if options.header is None and body.is_data(rows[top]) and not (len(filled) == 1 and not body.numeric):
        if above:
            raise FileError(
                f"Line {lines[top]} looks like data, and the line above it does not name every column. Pass "
                f"skip={lines[top] - 1} with header=False or header=True, or give the separator with sep=."
            )
        warn("The first line looks like data, so the columns are x1, x2... If it is not, pass header=True.")
        has_names = False
    else:
        has_names = options.header is None or options.header is True
    plain_title = body.is_surely_names(rows[top]) and all(
        sum(map(bool, rows[at])) == 1 or rows[at][0].startswith("#") for at in above
    )
    if above and not plain_title:
        warn(f"Left out {counted(len(above), 'line')} above the table. To start elsewhere, pass skip=.")

    first_row = top + has_names
    below = [at for at in filled if at >= first_row]
    if has_names and below and _is_units_row(rows[below[0]], lines[below[0]], body, options, len(below)):
        first_row = below.pop(0) + 1
    samples = dict(enumerate(map(list, zip_longest(*(rows[at] for at in below), fillvalue=""))))
    if has_names:
        cells = rows[top]
        one_short = all(len(rows[at]) == len(cells) + 1 and rows[at][-1] for at in below)
        if one_short and below and len(cells) > 1 and sep not in ("", ","):
            cells = ["", *cells]  # R's write.table() writes no cell above the row names
    else:
        cells = _given_names(options.header, samples)
    first_column = samples.get(0, [""])
    row_names = not cells[0] and all(first_column) and len(set(first_column)) == len(first_column)
    names = _name_columns(cells, samples, row_names=row_names)
    missing = set(options.missing)
    samples = {at: [cell for cell in samples.get(at, []) if cell not in missing] for at in names}
    return Header(names, first_row, row_names, samples, {at for at in names if _mostly_numbers(samples[at])})


def _table_top(rows: list[list[str]], filled: list[int], body: _Body) -> int:
    """The first row of the table, below any title or export details."""
    top = next((at for at in filled if body.covered_by(rows[at])), filled[0])
    for at in filled[: min(_MOST_DETAIL_ROWS, (len(filled) + 1) // 2)]:
        after_gap = at > top and (not any(rows[at - 1]) or rows[at - 1][0].startswith("# "))
        if after_gap and body.covered_by(rows[at]) and body.is_surely_names(rows[at]):
            top = at
    for at in reversed([at for at in filled if at < top]):
        half_full = sum(map(bool, rows[at])) >= max(2, len(body.used) / 2)
        if not (body.is_data(rows[top]) and (half_full or body.is_data(rows[at]))):
            break
        top = at
    return top


def _is_units_row(row: list[str], line: int, body: _Body, options: ReadOptions, rows_left: int) -> bool:
    if options.units_row is not None:
        return options.units_row
    if rows_left < 2 or not body.numeric or not body.is_surely_names(row):
        return False
    cells = [cell for cell in row if cell]
    if all(re.fullmatch(_UNITS, cell) for cell in cells):
        warn(f"Left out line {line}, which holds units: {quoted(cells)}. To keep it, pass units_row=False.")
        return True
    raise FileError(
        f"Line {line} has words above columns of numbers ({quoted(cells, 3)}), like a second header. Pass "
        f"skip={line - 1} if it holds the column names, units_row=True to leave it out, or units_row=False "
        "if it is data."
    )


def _given_names(header: bool | Sequence[str] | None, samples: dict[int, list[str]]) -> list[str]:
    width = 1 + max(at for at, cells in samples.items() if any(cells))
    if header is None or isinstance(header, bool):
        return [f"x{at + 1}" for at in range(width)]
    names = [str(name) for name in header]
    if len(names) < width:
        raise FileError(f"header= gives {counted(len(names), 'name')} for {width:,} columns. Name them all.")
    return names


def _name_columns(cells: list[str], samples: dict[int, list[str]], *, row_names: bool) -> dict[int, str]:
    names = {
        at: unicodedata.normalize("NFC", cell) or f"x{at + 1}"
        for at, cell in enumerate(cells)
        if cell or any(samples.get(at, []))
    }
    if unnamed := [name for at, name in names.items() if not cells[at] and not (row_names and at == 0)]:
        warn(f"The header gives no name to {counted(len(unnamed), 'column')}, now called {quoted(unnamed)}.")
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        warn(f"The header repeats {quoted(repeated)}. The later columns end in _2, _3 and so on.")
    return dict(zip(names, number_repeats(list(names.values())), strict=True))


def _cell(row: list[str], at: int) -> str:
    return row[at] if at < len(row) else ""


def _mostly_numbers(cells: list[str]) -> bool:
    few = cells[:: len(cells) // 10 + 1]
    return 2 * sum(map(looks_like_number, few)) > len(few)
