"""Columns of text in Arrow. Scanning their bytes is far cheaper than visiting each cell, so that comes first."""

from collections.abc import Iterable
from unicodedata import is_normalized, normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from svmstat.tables.levels import label_text

TEXT = pa.large_string()
_FIRST_ACCENT_BYTE = 0xCC
_SPACES = "\0\t\n\r \u00a0\u2009\u202f\u3000"


def text_column(cells: Iterable[str | None]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(cells, TEXT)])


def as_text(column: pa.ChunkedArray | pd.Series) -> pa.ChunkedArray:
    if not isinstance(column, pd.Series):
        return column.cast(TEXT)
    # Dates go through pandas, which leaves out a needless midnight.
    cells = zip(column.astype(str if column.dtype.kind == "M" else object), column.isna(), strict=True)
    return text_column(None if is_missing else label_text(cell) for cell, is_missing in cells)


def is_number(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.int64(), pa.float64())


def tidied(text: pa.ChunkedArray, missing: Iterable[str] = ()) -> pa.ChunkedArray:
    """Text without surrounding spaces, with each accent joined to its letter, and with null for `missing`."""
    pieces = [np.frombuffer(buffer, np.uint8) for buffer in _buffers(text)]
    lowest, highest = min(map(np.min, pieces), default=127), max(map(np.max, pieces), default=0)
    accented = text.filter(pc.invert(pc.string_is_ascii(text))) if highest >= _FIRST_ACCENT_BYTE else text[:0]
    if len(accented) and not all(is_normalized("NFC", str(buffer, "utf-8")) for buffer in _buffers(accented)):
        text = text_column(cell and normalize("NFC", cell) for cell in text.to_pylist())
    possible = [one for one in missing if one and lowest <= one.encode()[0] <= highest]
    if lowest <= ord(" ") or highest >= 128:
        text, possible = pc.utf8_trim(text, _SPACES), ["", *possible]
    if possible and pc.any(found := pc.is_in(text, pa.array(possible, TEXT))).as_py():
        return pc.if_else(found, None, text)
    return text


def has(text: pa.ChunkedArray, part: str, pattern: str = "") -> bool:
    """Whether a cell holds `part`, and matches any `pattern`."""
    may_have = any(part.encode() in buffer.to_pybytes() for buffer in _buffers(text))
    found = (pc.match_substring_regex(cells, pattern or f"[{part}]") for cells in (text[:50], text))
    return may_have and any(pc.any(flags).as_py() for flags in found)


def _buffers(text: pa.ChunkedArray) -> list[pa.Buffer]:
    return [buffer for piece in text.chunks if text.type == TEXT and (buffer := piece.buffers()[2])]
