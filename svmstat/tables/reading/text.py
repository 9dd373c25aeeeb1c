"""Tidy columns of text, with shortcuts for the many that need nothing."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
except TypeError:
    TEXT = pd.StringDtype("pyarrow_numpy")


def trimmed(text: pd.Series) -> pd.Series:
    """Text without surrounding spaces, and with each accent joined to its letter.

    The same object comes back if nothing changes.
    """
    lowest, highest = _byte_range(text)
    stripped = text if lowest > ord(" ") and highest < 128 else text.str.strip()
    if highest >= 128:
        accented = pc.invert(pc.string_is_ascii(pa.array(stripped.array))).fill_null(False)
        distinct = stripped[accented.to_numpy(zero_copy_only=False)].drop_duplicates()
        joined = distinct.str.normalize("NFC")
        if (changed := joined != distinct).any():
            respelled = stripped.map(dict(zip(distinct[changed], joined[changed], strict=True)))
            return respelled.astype(TEXT).fillna(stripped)
    return text if stripped is text or _size(stripped) == _size(text) else stripped


def has_line_break(column: pd.Series) -> bool:
    text = column.astype(TEXT)
    return _byte_range(text)[0] <= ord("\n") and bool(text.str.contains("\n", regex=False).any())


def has_leading_space(column: pd.Series) -> bool:
    text = column.astype(TEXT)
    return _byte_range(text)[0] <= ord(" ") and bool(text.str.startswith(" ").any())


def some_cells(text: pd.Series) -> list[str]:
    """A few hundred of the filled cells, from the whole length of the column."""
    cells = text.iloc[:: len(text) // 300 + 1].dropna()
    return (cells if len(cells) >= 30 else text.dropna().head(300)).tolist()


def _byte_range(text: pd.Series) -> tuple[int, int]:
    """Bounds on the bytes of the text. Scanning Arrow's buffers is far cheaper than visiting each cell."""
    buffers = (piece.buffers()[2] for piece in pa.table({"text": text.array})[0].chunks)
    pieces = [np.frombuffer(buffer, np.uint8) for buffer in buffers if buffer]
    return int(min(map(np.min, pieces), default=127)), int(max(map(np.max, pieces), default=0))


def _size(text: pd.Series) -> int:
    return int(pc.sum(pc.binary_length(pa.array(text.array)), min_count=0).as_py())
