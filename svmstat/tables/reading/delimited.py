"""Read CSV, TSV and the like: the layout from the first lines, then every row through pandas."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from svmstat.errors import FileError, quoted
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.dialect import choose_dialect, long_cells
from svmstat.tables.reading.grid import finish_chunks
from svmstat.tables.reading.header import SAMPLE_ROWS, find_header
from svmstat.tables.reading.numbers import are_plain_numbers, is_word
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.source import COMPRESSORS, SAMPLE_SIZE, encoding_of, open_text, rows_at_once
from svmstat.tables.reading.text import TEXT, has_leading_space, has_line_break

_NO_DECIMAL_MARK = "\x01"


def read_delimited(path: Path, options: ReadOptions, chunk_rows: int | None) -> Iterator[pd.DataFrame]:
    file = _DelimitedFile(path, options)
    yield from finish_chunks(
        file.rows(chunk_rows), file.header, file.typer, options, whole=chunk_rows is None
    )


class _DelimitedFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path = path
        self._encoding = options.encoding or encoding_of(path)
        with open_text(path, self._encoding) as file:
            first_line = 1 + sum(1 for _ in islice(file, options.skip or 0))
            sample = (file.read(SAMPLE_SIZE) + file.readline()).removeprefix("\ufeff")
            lines = io.StringIO(sample).readlines()
            lines += islice(file, max(0, 20 - len(lines)))
            whole = not file.read(1)
            usual_line_ends = file.newlines in ("\n", "\r\n")
        if sample.count("\0") > len(sample) / 10:
            raise FileError('This is not plain text. If it is UTF-16, pass encoding="utf-16-le".')
        if lines and (hint := re.fullmatch(r'"?sep=([!#-~\t ])"?\n', lines[0])):  # Excel's way to name it
            options, lines, first_line = (
                replace(options, sep=options.sep or hint[1]),
                lines[1:],
                first_line + 1,
            )
        with long_cells():
            self._dialect = choose_dialect(lines, first_line, options, whole=whole)
            records = list(islice(self._dialect.records(lines, first_line, whole=whole), SAMPLE_ROWS))
        starts = [start for start, _ in records]
        sep = self._dialect.sep
        self.header = find_header(
            [[cell.strip() for cell in row] for _, row in records], starts, options, sep
        )
        self._first_data_line = [*starts, first_line + len(lines)][self.header.first_row]
        # One column more than the header names, where a row with too many cells shows itself.
        self._width = max(max(self.header.names) + 1, *(len(row) for _, row in records)) + 1

        marks = self.header.decimal_marks()
        self._decimal = options.decimal or _likely_decimal(marks, sep)
        names, samples = self.header.names, self.header.samples
        plain = [at for at in names if samples[at] and are_plain_numbers(set(samples[at]), self._decimal)]
        self.typer = ColumnTyper(
            list(names.values()), options, marks=marks, sep=sep, plain=[names[at] for at in plain]
        )
        parsed = {at for at in plain if self.typer.given.get(names[at], "number") == "number"}
        copied = {at for at in names if names[at] in self.typer.copied}
        self._texts = [at for at in names if at not in parsed or at in copied]
        self._missing: Any = options.missing
        if copied:
            self._missing = {at: [""] if at in copied else options.missing for at in range(self._width)}
        # Skipping spaces slows pandas by a quarter, so the quick route does so only if the sample needs it.
        self._padded = f"{sep} " in sample or "\n " in sample
        # pandas counts the lines to skip in its own way, so only a one-line header is left to it.
        self._pandas_can_open = (
            self._first_data_line <= 2
            and options.skip is None
            and usual_line_ends
            and self._encoding.lower() in ("utf-8", "utf-8-sig")
            and path.suffix.lower() not in COMPRESSORS
        )

    def rows(self, chunk_rows: int | None) -> Iterator[pd.DataFrame]:
        """The rows that are not empty, with numbers parsed in the plain columns and text in the others."""
        names = self.header.names
        unnamed = [at for at in range(self._width) if at not in names]
        everything = self._parse_at_once() if chunk_rows is None and self._pandas_can_open else None
        size = rows_at_once(self._width, chunk_rows) if everything is None else len(everything) or 1
        parsed = self._parse(size, dtype=dict.fromkeys(self._texts, TEXT), na_values=self._missing)
        # Only this second, lazy pass can tell a row of bare separators from a row of NAs.
        verbatim = self._parse(size, dtype=TEXT, na_values=[""])
        numbered_verbatim, lines_checked, count = enumerate(verbatim), False, 0
        with closing(parsed), closing(verbatim):
            for number, chunk in enumerate(parsed if everything is None else [everything]):
                broken = [at for at in names if chunk[at].dtype.kind == "O" and has_line_break(chunk[at])]
                if not lines_checked and (broken or any(chunk[at].notna().any() for at in unnamed)):
                    self._check_lines()
                    lines_checked = True
                chunk = chunk.drop(columns=unnamed)
                for at in set(broken).intersection(self._texts):
                    chunk[at] = chunk[at].str.replace("\r\n", "\n", regex=False)
                if all(chunk[at].hasnans for at in names) and chunk.isna().all(axis="columns").any():
                    cells = next(cells for at, cells in numbered_verbatim if at == number)
                    chunk = chunk[cells.notna().any(axis="columns")]
                chunk.index = pd.RangeIndex(count, count := count + len(chunk))
                yield chunk

    def _parse_at_once(self) -> pd.DataFrame | None:
        """The table by pandas' quickest route, or None if that fails or retypes part of a text column.

        pandas uses several threads only when given a path, and builds text fastest when it infers the type.
        """
        samples = self.header.samples
        unlike_text = [at for at in self._texts if not any(map(is_word, samples[at][:20]))]
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            try:
                table = pd.read_csv(
                    self._path,
                    compression=None,
                    skiprows=self._first_data_line - 1,
                    dtype=dict.fromkeys(unlike_text, TEXT) or None,
                    na_values=self._missing,
                    **self._pandas_options() | {"skipinitialspace": self._padded},
                )
            except ValueError:  # the careful route names the cause
                return None
        if any(pd.api.types.infer_dtype(table[at]) != "string" for at in self._texts):
            return None
        others = (table[at] for at in table.columns if table[at].dtype.kind == "O")
        if not self._padded and any(map(has_leading_space, others)):
            return None
        return table.astype(dict.fromkeys(self._texts, TEXT)) if self._texts else table

    def _parse(self, chunk_rows: int, **typing: Any) -> Generator[pd.DataFrame, None, None]:
        with open_text(self._path, self._encoding) as file:
            for _ in islice(file, self._first_data_line - 1):
                pass
            try:
                yield from pd.read_csv(
                    file, chunksize=chunk_rows, low_memory=False, **self._pandas_options(), **typing
                )
            except pd.errors.ParserError as error:
                self._check_lines()
                raise FileError(f"The rows do not make a table: {str(error).strip()}.") from error

    def _pandas_options(self) -> dict[str, Any]:
        sep, quote = self._dialect.sep, self._dialect.quote
        return {
            "sep": r"\s+" if sep == " " else sep,
            "quotechar": quote or '"',
            "quoting": csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            "decimal": self._decimal or _NO_DECIMAL_MARK,
            "header": None,
            "names": range(self._width),
            "index_col": False,
            "skipinitialspace": True,
            "keep_default_na": False,
        }

    def _check_lines(self) -> None:
        """Go through the whole file strictly, and name the first line that does not fit the header."""
        names = self.header.names
        with open_text(self._path, self._encoding) as file, long_cells():
            lines = islice(file, self._first_data_line - 1, None)
            unnamed = [at for at in range(max(names)) if at not in names]
            width = max(names) + 1
            for line, row in self._dialect.records(lines, self._first_data_line, whole=True):
                extra = [*(row[at] for at in unnamed if at < len(row)), *row[width:]]
                if extra := [cell for cell in extra if cell.strip()]:
                    raise FileError(
                        f"Line {line:,} has more cells than the header has names: {quoted(extra, 3)} is left "
                        f"over. Quote cells that hold {self._dialect.sep!r}, name the column, or pass sep=."
                    )


def _likely_decimal(marks: set[str], sep: str) -> str | None:
    """The mark that pandas may assume, or None where each column must prove its own."""
    if len(marks) == 1:
        return next(iter(marks))
    return None if marks or sep == ";" else "."
