"""Keep totals and notes below a table from passing as data."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from svmstat.errors import FileError, counted, quoted
from svmstat.tables.reading.numbers import looks_like_number

_MOST_FOOTER_ROWS = 30
_TOTAL = r"(grand |sub)?(totals?|totale|sum|summe|gesamt|mean|average|合計|合计|итого)\W?"
_NOTE = r"```|[#*©]|(sources?|notes?)\s*:|\(\d+ rows?( affected)?\)"


def without_footer(
    chunks: Iterator[pd.DataFrame], skip_footer: int | None, *, starts_with_number: bool
) -> Iterator[pd.DataFrame]:
    """The same chunks less `skip_footer` rows. If that is None, a likely footer is an error."""
    reach = _MOST_FOOTER_ROWS if skip_footer is None else skip_footer
    held = next(chunks)
    for chunk in chunks:
        if len(chunk) > reach:
            yield held
            held = chunk
        else:
            held = pd.concat([held, chunk])
    if skip_footer is None:
        _refuse_labelled_footer(held, starts_with_number)
    yield held.iloc[:-skip_footer] if skip_footer else held


def refuse_bare_totals(table: pd.DataFrame) -> None:
    """Refuse a last row that has no label but is the sum of the rows above it."""
    if len(table) < 6:
        return
    summed = False
    for name, dtype in table.dtypes.items():
        if dtype.kind in "iuf" and not np.isnan((values := table[name].to_numpy())[-1]):
            above, last = values[:-1], values[-1]
            if not np.isclose(np.nansum(above, dtype=float), last, rtol=1e-6, atol=0):
                return
            summed |= bool(np.count_nonzero(above > 0) >= 5 and last > np.nanmax(above))
    if summed:
        raise _footer_error(1, "each number is the sum of its column")


def _refuse_labelled_footer(chunk: pd.DataFrame, starts_with_number: bool) -> None:
    if len(chunk) < 3:
        return
    count, example = 0, ""
    for row in chunk.tail(_MOST_FOOTER_ROWS).to_numpy(dtype=object)[::-1]:
        filled = np.flatnonzero(pd.notna(row))
        first = row[filled[0]] if len(filled) else None
        if not isinstance(first, str):
            break
        label = first.strip()
        alone = len(row) > 1 and filled.tolist() == [0]
        is_note = alone and (
            re.match(_NOTE, label, re.I) or (starts_with_number and not looks_like_number(label))
        )
        is_total = re.fullmatch(_TOTAL, label, re.I) and (chunk.iloc[:, filled[0]] == first).sum() == 1
        if not (is_note or is_total):
            break
        count, example = count + 1, label
    if count:
        raise _footer_error(count, f"see {quoted([example])}")


def _footer_error(count: int, sign: str) -> FileError:
    return FileError(
        f"The table ends with {counted(count, 'row')} of totals or notes, it seems: {sign}. "
        f"Pass skip_footer={count} to leave that out, or skip_footer=0 if it is data."
    )
