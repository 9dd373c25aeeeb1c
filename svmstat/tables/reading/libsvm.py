"""Read LIBSVM's sparse text format into sparse columns."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmstat.errors import FileError, LimitError
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.numbers import whole_as_integers
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.source import open_bytes

MOST_FEATURES = 2_000_000
_LINE = re.compile(rb"[-+]?[0-9][0-9.eE+-]*(?:[ \t]+qid:[0-9]+)?(?:[ \t]+[0-9]+:[-+0-9.eE]+)+\s*")


def looks_like_libsvm(sample: bytes) -> bool:
    lines = [text for line in sample.splitlines() if (text := line.partition(b"#")[0]).strip()]
    if not any(map(_LINE.match, lines[:3])) or re.search(rb"[,;a-cf-hj-pr-z]", b"".join(lines)):
        return False
    pairs = [word for line in lines[:-1] or lines for word in line.split() if b":" in word]
    are_times = all(re.fullmatch(rb"([01]?\d|2[0-4])(:[0-5]\d){1,2}", pair) for pair in pairs)
    if are_times and len(pairs) > len(lines):
        raise FileError('The lines may hold times or features. Pass format="delimited" or format="libsvm".')
    return not are_times


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    """Tables of ``label`` and ``x1``, ``x2``..., where each number is the feature's index in the file."""
    blocks = None if options.chunk_rows else list(_blocks(path, None))
    first, width = 1, 1
    for matrix, _ in blocks or _blocks(path, options.chunk_rows):
        first, width = min(first, matrix.indices.min(initial=1)), max(width, matrix.shape[1])
    # A feature that is zero on every line is written on none, so any that is asked for exists.
    asked = [*(() if callable(options.columns) else options.columns or ()), *(options.col_types or ())]
    for index in (int(name[1:]) for name in asked if re.fullmatch("x[0-9]{1,9}", name)):
        first, width = min(first, index), max(width, index + 1)
    if width > MOST_FEATURES + 1:
        raise LimitError(f"Feature {width - 1:,} is past the limit of {MOST_FEATURES:,}. Renumber them.")
    names = [f"x{index}" for index in range(first, width)]
    typer, count = ColumnTyper(["label", *names], options), 0
    for matrix, labels in blocks or _blocks(path, options.chunk_rows):
        matrix.resize(len(labels), width)
        rows = pd.RangeIndex(count, count := count + len(labels))
        features = pd.DataFrame.sparse.from_spmatrix(matrix[:, first:], index=rows, columns=names)  # type: ignore[attr-defined]
        if features.shape[1] and features.dtypes.iloc[0].fill_value != 0:  # pandas 3.0 takes gaps for NaN
            features = features.fillna(0).astype(pd.SparseDtype(float, 0))
        features.insert(0, "label", whole_as_integers(labels))
        # There may be a million features, so the typer sees only the columns that it could change.
        changeable = {name: features[name] for name in {"label", *typer.given, *typer.copied}}
        yield features[typer.chosen].assign(**typer.table(changeable, len(rows)))


def _blocks(path: Path, chunk_rows: int | None) -> Iterator[tuple[Any, np.ndarray]]:
    from sklearn.datasets import load_svmlight_file

    with open_bytes(path) as file:
        while text := b"".join(islice(file, chunk_rows)):
            try:
                yield load_svmlight_file(io.BytesIO(text), zero_based=True)
            except (ValueError, OverflowError) as error:
                raise FileError(f'Not every line reads as "label index:value ...": {error}.') from error
