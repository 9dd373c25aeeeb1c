"""Make typed tables of the cells below a header, without empty rows, totals or notes."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from svmstat.errors import FileError, counted, quoted
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.header import Header
from svmstat.tables.reading.numbers import any_number, plain_numbers
from svmstat.tables.reading.text import as_text, is_number, tidied

_TAIL_ROWS = 60
_TOTAL = r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|mean|average|合計|合计|итого)\W?"
_NOTE = r"(?i)```|[#*©]|(sources?|notes?)\s*:|\(\d+ rows?( affected)?\)"


def typed_tables(pieces: Iterable[pa.Table], header: Header, typer: ColumnTyper) -> Iterator[pd.DataFrame]:
    """The pieces as one table, or as several if chunks were asked for. The end is held back to be checked."""
    options, held = typer.options, list[pa.Table]()
    reach = _TAIL_ROWS + (options.skip_footer or 0)
    for cells in pieces:
        # In a table of one column, an empty row is the only way to write a missing value.
        if options.skip_empty_rows and cells.num_columns > 1 and not (filled := is_filled(cells)).all():
            cells = cells.filter(filled)
        if options.chunk_rows and any(map(len, held)) and len(cells) > reach:
            yield _typed(pa.concat_tables(held), header, typer)
            held.clear()
        held.append(cells)
    cells = pa.concat_tables(held)
    if options.skip_footer:
        cells = cells[: max(np.flatnonzero(is_filled(cells))[: -options.skip_footer], default=-1) + 1]
    elif options.skip_footer is None:
        _refuse_notes(cells.select(range(min(cells.num_columns, 100)))[-_TAIL_ROWS:], header)
    table = _typed(cells, header, typer)
    if options.skip_footer is None and len(table) > 5 and not options.chunk_rows:
        _refuse_bare_totals(table)
    yield table


def is_filled(columns: Iterable[pa.ChunkedArray]) -> np.ndarray:
    """For each row, whether it has a cell with more than spaces. One full column settles that."""
    filled = np.zeros(1, bool)
    for column in sorted(columns, key=is_number, reverse=True):
        if (filled := filled | tidied(column).is_valid().to_numpy()).all():
            break
    return filled


def _typed(cells: pa.Table, header: Header, typer: ColumnTyper) -> pd.DataFrame:
    table = typer.table(dict(zip(cells.column_names, cells, strict=True)), len(cells))
    if header.row_names:
        numbers = plain_numbers(labels := tidied(as_text(cells[0])), None)
        table.index = pd.Index(labels.to_pandas().array if numbers is None else numbers)
    return table.drop(columns=header.names[0], errors="ignore") if header.row_names else table


def _refuse_notes(tail: pa.Table, header: Header) -> None:
    columns = [tidied(as_text(column)).to_pylist() for column in tail]
    rows, labels = list(filter(any, zip(*columns, strict=True))), []
    for row in reversed(rows if len(rows) > 2 else []):
        place = row.index(label := next(filter(None, row)))
        among_numbers = header.starts_with_number and not any_number(label)
        is_note = len(row) > 1 and not any(row[1:]) and (among_numbers or re.match(_NOTE, label))
        if not (is_note or (re.fullmatch(_TOTAL, label) and [one[place] for one in rows].count(label) == 1)):
            break
        labels.append(label)
    if labels:
        raise _footer_error(len(labels), f"see {quoted(labels[-1:])}")


def _refuse_bare_totals(table: pd.DataFrame) -> None:
    summed = False
    for name, dtype in table.dtypes.items():
        if dtype.kind in "iuf" and not np.isnan((values := table[name].to_numpy())[-1]):
            above, last = values[:-1], values[-1]
            if not np.isclose(above.sum(dtype=float, where=~np.isnan(above)), last, rtol=1e-6, atol=0):
                return
            summed |= bool(np.count_nonzero(above > 0) >= 5 and last > np.nanmax(above))
    if summed:
        raise _footer_error(1, "each number is the sum of its column")


def _footer_error(count: int, sign: str) -> FileError:
    return FileError(
        f"The table ends with {counted(count, 'row')} of totals or notes, it seems: {sign}. "
        f"Pass skip_footer={count} to leave that out, or skip_footer=0 if it is data."
    )
