"""Open a file that may be compressed, as bytes or as text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO

from svmstat.errors import ArgumentError, FileError, warn

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
SAMPLE_SIZE = 2**19
_CELLS_AT_ONCE = 2**20

_SAVED_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp932", "cp949", "gb18030", "big5", "cp874"),
    *(f"cp{page}" for page in range(1250, 1259)),
)


def rows_at_once(width: int, most: int | None) -> int:
    """How many rows of a dense table to hold at a time: few enough for the cache, however wide it is."""
    rows = max(_CELLS_AT_ONCE // max(width, 1), 1000)
    return min(rows, most or rows)


def open_bytes(path: Path) -> IO[bytes]:
    compressor = COMPRESSORS.get(path.suffix.lower())
    return import_module(compressor).open(path, "rb") if compressor else path.open("rb")


def first_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(SAMPLE_SIZE)


def encoding_of(path: Path) -> str:
    sample = first_bytes(path)
    if sample.isascii():  # spares most files the loading of chardet's models
        return "utf-8"
    import chardet

    encoding = chardet.detect(sample, max_bytes=SAMPLE_SIZE, include_encodings=_SAVED_ENCODINGS)["encoding"]
    if encoding is None:
        raise FileError("This is not a text file. If it is a table of another kind, name that with format=.")
    if not encoding.lower().startswith("utf"):
        warn(f"The file is not in UTF-8, and was read as {encoding}. If letters look wrong, pass encoding=.")
    return encoding


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    """The file as text, with every kind of line end read as a line feed."""
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding)
        except LookupError as error:
            raise ArgumentError(f'encoding={encoding!r} is not known. Try "utf-8" or "cp1252".') from error
        try:
            yield text
        except UnicodeError as error:
            raise FileError(
                f'Part of the file is not {encoding} text. Name its encoding, such as encoding="cp1252" '
                "for a Western Windows file."
            ) from error
