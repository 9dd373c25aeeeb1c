"""Turn rows of cells into a typed table: the last steps for text files, workbooks and JSON alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from svmstat.errors import counted, warn
from svmstat.tables.levels import label_text
from svmstat.tables.reading.columns import ColumnTyper, whole_as_integers
from svmstat.tables.reading.footer import refuse_bare_totals, without_footer
from svmstat.tables.reading.header import SAMPLE_ROWS, Header, find_header
from svmstat.tables.reading.numbers import are_plain_numbers, decimal_marks
from svmstat.tables.reading.options import ReadOptions


def finish_chunks(
    rows: Iterator[pd.DataFrame], header: Header, typer: ColumnTyper, options: ReadOptions, *, whole: bool
) -> Iterator[pd.DataFrame]:
    """Name and type chunks whose columns are labelled by position. With `whole`, they become one."""
    first = min(header.names)
    written_whole = [at for at in header.numeric if are_plain_numbers(set(header.samples[at]), None)]
    if whole:
        pieces = list(rows)
        rows = iter([pd.concat(pieces, ignore_index=True)] if len(pieces) > 1 else pieces)
    for chunk in without_footer(rows, options.skip_footer, starts_with_number=first in header.numeric):
        # Empty rows and footers, now gone, may have made floats of whole numbers.
        integers = [at for at in written_whole if chunk[at].dtype.kind == "f"]
        if integers:
            chunk = chunk.copy(deep=False)
            chunk[integers] = chunk[integers].apply(whole_as_integers)
        table = typer.from_cells(chunk.set_axis(list(header.names.values()), axis="columns"))
        if header.row_names:
            table = table.drop(columns=header.names[0], errors="ignore").set_axis(chunk[0].rename(None))
        if whole and options.skip_footer is None:
            refuse_bare_totals(table)
        yield table


def table_from_sheet(rows: list[list[Any]], options: ReadOptions) -> pd.DataFrame:
    """The table in a sheet's rows, which are equally long and hold "" in empty cells."""
    skipped = options.skip or 0
    rows = rows[skipped:]
    texts = [[label_text(cell).strip() for cell in row] for row in rows[:SAMPLE_ROWS]]
    header = find_header(texts, list(range(skipped + 1, skipped + len(texts) + 1)), options)
    cells = pd.DataFrame(rows[header.first_row :], columns=range(len(rows[0])), dtype=object)
    cells = cells.mask(cells == "").dropna(how="all").reset_index(drop=True)
    for at in cells.columns.difference(header.names):
        if len(stray := cells[at].dropna()):
            warn(f"Left out column {at + 1}, which has no name and {counted(len(stray), 'filled cell')}.")
    cells = _native(cells.reindex(columns=list(header.names)))
    typer = ColumnTyper(list(header.names.values()), options, marks=_written_marks(cells))
    return next(finish_chunks(iter([cells]), header, typer, options, whole=True))


def table_from_records(records: list[dict[str, Any]], options: ReadOptions) -> pd.DataFrame:
    """The table with one row for each record."""
    cells = _native(pd.DataFrame(records, dtype=object))
    return ColumnTyper(list(cells.columns), options, marks=_written_marks(cells)).from_cells(cells)


def _native(cells: pd.DataFrame) -> pd.DataFrame:
    """Give columns of stored numbers or dates their dtype. Workbooks store whole numbers as floats."""
    return cells.infer_objects().apply(
        lambda column: whole_as_integers(column) if column.dtype.kind == "f" else column
    )


def _written_marks(cells: pd.DataFrame) -> set[str]:
    """The decimal marks of numbers stored as text. Stored numbers say nothing of the writer's habits."""
    first = cells.head(100).to_numpy(dtype=object).ravel()
    return decimal_marks({cell.strip() for cell in first if isinstance(cell, str)})
