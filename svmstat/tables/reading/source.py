"""Open a file that may be compressed, as bytes or as text."""

import codecs
import io
import re
from importlib import import_module
from pathlib import Path
from typing import IO

from svmstat.errors import ArgumentError, FileError, warn

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
SAMPLE_SIZE = 2**19
_SAVED_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp932", "cp949", "gb18030", "big5", "cp874"),
    *(f"cp{page}" for page in range(1250, 1259)),
)


def open_bytes(path: Path) -> IO[bytes]:
    return import_module(COMPRESSORS.get(path.suffix.lower(), "io")).open(path, "rb")


def first_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(SAMPLE_SIZE)


def _encoding_of(path: Path) -> str:
    sample = first_bytes(path)
    if sample.isascii():
        return "utf-8"
    import chardet

    # chardet's models are of prose, so it is shown each word once, and no digits or punctuation.
    words = b" ".join(dict.fromkeys(re.split(rb"[\t-?]+", sample)))
    guess = chardet.detect(words, max_bytes=SAMPLE_SIZE, include_encodings=_SAVED_ENCODINGS)
    if (encoding := guess["encoding"]) is None or guess["confidence"] < 0.005:
        raise FileError("The text encoding cannot be told. Name it with encoding=, or the kind with format=.")
    if not encoding.lower().startswith("utf"):
        warn(f"The file is not in UTF-8, and was read as {encoding}. If letters look wrong, pass encoding=.")
    return encoding


def open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """The file as text, with every kind of line end read as a line feed."""
    try:
        encoding = codecs.lookup(encoding or _encoding_of(path)).name
    except LookupError:
        raise ArgumentError(f'encoding={encoding!r} is not known. Try "utf-8" or "cp1252".') from None
    return io.TextIOWrapper(open_bytes(path), encoding)
