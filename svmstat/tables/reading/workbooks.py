"""Read one sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from svmstat.errors import warn
from svmstat.tables.levels import label_text
from svmstat.tables.reading.body import typed_tables
from svmstat.tables.reading.columns import typer_of_cells
from svmstat.tables.reading.header import find_header
from svmstat.tables.reading.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    rows, skip, options = _rows_of_sheet(path, options), options.skip or 0, replace(options, comment="")
    header = find_header(enumerate((list(map(label_text, row)) for row in rows[skip:]), skip + 1), options)
    rows = rows[header.first_data_line - 1 :]
    for at, cells in enumerate(zip(*rows, strict=True)):
        if at not in header.names and cells.count("") < len(cells):
            warn(f"Left out column {at + 1}, which has no name.")
    columns = {name: [row[at] if at < len(row) else "" for row in rows] for at, name in header.names.items()}
    typer, text = typer_of_cells(columns, options)
    return typed_tables([text], header, typer)


def _rows_of_sheet(path: Path, options: ReadOptions) -> list[list[Any]]:
    """Equally long rows with "" in empty cells. A cell merged downwards stands on each row that it spans."""
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    merging = path.suffix.lower() != ".ods"  # the library cannot see merged cells there
    wanted = [name for name in book.sheet_names if name in (*shown, options.sheet)]
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merging) for name in wanted}
    tables = [name for name in shown if sheets[name].width > 1 and sheets[name].height > 1]
    filled = [name for name in shown if sheets[name].height]
    sheet = sheets[options.choose_sheet(book.sheet_names, tables or filled or shown, "sheet")]
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merging else ():
        for row in rows[top + 1 : bottom + 1]:
            if row.count("") < len(row) > left:
                row[left] = rows[top][left]
    return rows
