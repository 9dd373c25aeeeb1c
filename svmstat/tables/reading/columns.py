"""Pick the columns that were asked for, and make a typed table of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa

from svmstat.errors import SvmstatWarning, collect_warnings, missing_column, quoted, warn
from svmstat.tables.levels import label_text
from svmstat.tables.names import NameMatcher, number_repeats
from svmstat.tables.reading.conversion import Column, Conversion
from svmstat.tables.reading.numbers import decimal_marks
from svmstat.tables.reading.options import COPY, ReadOptions
from svmstat.tables.reading.text import as_text, text_column
from svmstat.threads import map_threads


class ColumnTyper:
    """Types the chunks of one file."""

    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        matcher = NameMatcher(names)

        def column_called(name: str) -> str:
            if (found := matcher.find(name)) is None:
                raise missing_column(name, names, "The file")
            return found

        chosen = options.columns(list(names)) if callable(options.columns) else options.columns
        self.chosen = list(names if chosen is None else dict.fromkeys(map(column_called, chosen)))
        self.copied = list(map(column_called, options.copies))
        self.needed = list(dict.fromkeys([*self.chosen, *self.copied]))
        self.given = {column_called(name): kind for name, kind in (options.col_types or {}).items()}
        self.options, self._rows = options, pd.RangeIndex(0)
        self.conversion = cache(lambda name: Conversion(name, self.given.get(name), options))

    def table(self, columns: Mapping[str, Column], length: int) -> pd.DataFrame:
        """The next chunk. Its index counts the data rows from 0."""
        rows = self._rows = pd.RangeIndex(self._rows.stop, self._rows.stop + length)

        def typed(name: str) -> tuple[Any, list[SvmstatWarning]]:
            with collect_warnings() as notes:  # which another thread could not give at the caller's line
                return self.conversion(name).typed(columns[name], rows), notes

        names = [name for name in self.chosen if name in columns]
        results = dict(zip(names, map_threads(typed, names, length * len(names)), strict=True))
        for note in (note for _, notes in results.values() for note in notes):
            warn(str(note))
        table = {name: values for name, (values, _) in results.items()}
        table |= {COPY + name: as_text(columns[name]).to_pandas().set_axis(rows) for name in self.copied}
        # Many columns are quicker to work with as one block; a few long ones are not worth the copy.
        return pd.DataFrame(table, rows, copy=len(table) > 50)


def typer_of_cells(columns: Mapping[str, list[Any]], options: ReadOptions) -> tuple[ColumnTyper, pa.Table]:
    """For cells that each state their type, as in a workbook: a typer that knows this, and their table."""
    marks = decimal_marks({one for cells in columns.values() for one in cells[:100] if type(one) is str})
    typer, table = ColumnTyper(list(columns), replace(options, marks=marks)), {}
    for name, cells in columns.items():
        kinds = set(map(type, filled := [cell for cell in cells if cell != ""]))
        exact_below = 2**63 if kinds == {int} and len(filled) == len(cells) else 2**53
        if kinds <= {int, float} and max(map(abs, filled), default=0) < exact_below:
            kind = pa.float64() if any(cell % 1 for cell in filled) else pa.int64()
            table[name] = pa.array([None if cell == "" else cell for cell in cells]).cast(kind)
        else:
            typer.conversion(name).stored_as_text, mark = kinds == {str}, typer.options.likely_decimal or "."
            texts = (label_text(one).replace(".", mark if type(one) is float else ".") for one in cells)
            table[name] = text_column(text or None for text in texts)
    return typer, pa.table(table)


def distinct_names(names: list[str]) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        warn(f"The file repeats the name {quoted(repeated)}. The later columns end in _2, _3 and so on.")
    return number_repeats(names)
