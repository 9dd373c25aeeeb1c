"""Columns of text in Arrow. Scanning their bytes is far cheaper than visiting each cell, so that comes first."""

from __future__ import annotations

from collections.abc import Iterable
from unicodedata import is_normalized, normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from svmstat.tables.levels import label_text

TEXT = pa.large_string()


def text_column(cells: Iterable[str | None]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(cells, TEXT)])


def as_text(column: pa.ChunkedArray | pd.Series) -> pa.ChunkedArray:
    if not isinstance(column, pd.Series):
        return column
    # Dates go through pandas, which leaves out a needless midnight.
    cells = zip(column.astype(str if column.dtype.kind == "M" else object), column.isna(), strict=True)
    return text_column(None if is_missing else label_text(cell) for cell, is_missing in cells)


def tidied(text: pa.ChunkedArray, missing: Iterable[str] = ()) -> pa.ChunkedArray:
    """Text without surrounding spaces, with each accent joined to its letter, and with null for `missing`."""
    pieces = [np.frombuffer(buffer, np.uint8) for buffer in _buffers(text)]
    lowest, highest = min(map(np.min, pieces), default=127), max(map(np.max, pieces), default=0)
    if highest >= 128 and not all(is_normalized("NFC", str(buffer, "utf-8")) for buffer in _buffers(text)):
        text = text_column(cell and normalize("NFC", cell) for cell in text.to_pylist())
    possible = [one for one in missing if one and lowest <= one.encode()[0] <= highest]
    if lowest <= ord(" ") or highest >= 128:
        text, possible = pc.utf8_trim_whitespace(pc.ascii_rtrim(text, "\0")), ["", *possible]
    if possible and pc.any(found := pc.is_in(text, pa.array(possible, TEXT))).as_py():
        return pc.if_else(found, None, text)
    return text


def has(text: pa.ChunkedArray, part: str) -> bool:
    may_have = any(part.encode() in buffer.to_pybytes() for buffer in _buffers(text))
    return may_have and any(pc.any(pc.match_substring(cells, part)).as_py() for cells in (text[:50], text))


def _buffers(text: pa.ChunkedArray) -> list[pa.Buffer]:
    return [buffer for piece in text.chunks if (buffer := piece.buffers()[2])]
