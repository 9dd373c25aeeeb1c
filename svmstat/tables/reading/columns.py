"""Pick the columns that were asked for, and make a typed table of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa

from svmstat.errors import missing_column, quoted, warn
from svmstat.tables.levels import label_text
from svmstat.tables.names import NameMatcher, number_repeats
from svmstat.tables.reading.conversion import Column, Conversion
from svmstat.tables.reading.numbers import decimal_marks
from svmstat.tables.reading.options import COPY, ReadOptions
from svmstat.tables.reading.text import as_text, text_column, tidied
from svmstat.threads import spread


class ColumnTyper:
    """Types the chunks of one file. `marks` are the decimal marks that its start proves."""

    def __init__(self, names: Sequence[str], options: ReadOptions, marks: Collection[str] = ()) -> None:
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
        self.conversion = cache(lambda name: Conversion(name, self.given.get(name), options, marks))

    def table(self, columns: Mapping[str, Column], length: int) -> pd.DataFrame:
        """The next chunk. Its index counts the data rows from 0."""
        rows = self._rows = pd.RangeIndex(self._rows.stop, self._rows.stop + length)
        work = [(self.conversion(name), columns[name]) for name in self.chosen if name in columns]
        plain = spread(lambda pair: pair[0].plain(pair[1]), work, length * len(work))
        table = {one.name: one.typed(cells, plain[at], rows) for at, (one, cells) in enumerate(work)}
        table |= {COPY + name: as_text(columns[name]).to_pandas().set_axis(rows) for name in self.copied}
        # Many columns are quicker to work with as one block; a few long ones are not worth the copy.
        return pd.DataFrame(table, rows, copy=len(table) > 50)


def typer_of_cells(columns: Mapping[str, list[Any]], options: ReadOptions) -> tuple[ColumnTyper, pa.Table]:
    """For cells that each state their type, as in a workbook: a typer that knows this, and the cells as text."""
    marks = decimal_marks({one for cells in columns.values() for one in cells[:100] if type(one) is str})
    typer, decimal = ColumnTyper(list(columns), options, marks), options.decimal or max(marks or ".")

    def written(cell: Any) -> str:
        return label_text(cell).replace(".", decimal) if type(cell) is float else label_text(cell)

    for name, cells in columns.items():
        typer.conversion(name).stored_as_text = set(map(type, cells)) == {str}
    texts = {name: text_column(written(one) or None for one in cells) for name, cells in columns.items()}
    return typer, pa.table({name: tidied(text) for name, text in texts.items()})


def distinct_names(names: list[str]) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        warn(f"The file repeats the name {quoted(repeated)}. The later columns end in _2, _3 and so on.")
    return number_repeats(names)
