"""Read CSV, TSV and the like: through Arrow while the lines are regular, and from there on line by line."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from svmstat.errors import FileError, quoted, warn
from svmstat.tables.reading.body import is_filled, typed_tables
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.dialect import BLANKS, choose_dialect
from svmstat.tables.reading.header import find_header
from svmstat.tables.reading.numbers import any_number
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.source import COMPRESSORS, SAMPLE_SIZE, open_text
from svmstat.tables.reading.text import TEXT, has, is_number, text_column


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    with open_text(path, options.encoding) as file:
        text = _DelimitedText(file, options, is_csv=".csv" in path.name.lower())
        names, options = text.header.names, replace(text.options, marks=text.header.decimal_marks)
        typer = ColumnTyper(list(names.values()), options)
        is_direct = file.encoding.startswith("utf-8") and path.suffix.lower() not in COMPRESSORS
        # A short file can afford to have each cell checked as text.
        is_long = path.stat().st_size > SAMPLE_SIZE and not options.chunk_rows
        blocks = [whole] if is_direct and is_long and (whole := text.at_once(path, typer)) else text.columns()
        pieces = (pa.table({name: columns[at] for at, name in names.items()}) for columns in blocks)
        yield from typed_tables(pieces, text.header, typer)


class _DelimitedText:
    def __init__(self, file: io.TextIOWrapper, options: ReadOptions, *, is_csv: bool) -> None:
        first_line = 1 + sum(1 for _ in islice(file, options.skip or 0))
        sample = (file.read(SAMPLE_SIZE) + "".join(islice(file, 20))).removeprefix("\ufeff")
        if sample.count("\0") > len(sample) / 10:
            raise FileError('This is not plain text. If it is UTF-16, pass encoding="utf-16-le".')
        if hint := re.match(r'"?sep=([!#-~\t ])"?$', sample, re.M):  # Excel's way to name it
            options, sample = replace(options, sep=options.sep or hint[1]), sample[hint.end() :]
        lines, is_whole = io.StringIO(sample).readlines(), len(sample) < SAMPLE_SIZE
        self.dialect, self._width = choose_dialect(lines, options, is_whole, is_csv)
        self._file, self.options, self._first_cells = file, replace(options, sep=self.dialect.sep), None
        heading = lines
        if self.dialect.sep == BLANKS and options.comment != "":  # the mark would count as a column
            heading = [re.sub(r"^#+[ \t]+(?=\S)", "#", line) for line in lines[:100]] + lines[100:]
        records = self.dialect.records(heading, first_line, self._is_comment, is_whole)
        self.header = find_header(records, self.options, sample.startswith('"'))
        self._start = lines[self.header.first_data_line - first_line :]
        # An empty line is a missing value in one column, unless lines end in CR CR LF, as csv.writer's may.
        self._keeps_blanks = len(self.header.names) == 1 and not {"\r", "\r\n"} <= set(file.newlines or ())
        self._first_cells = {line.partition(self.dialect.sep)[0].strip() for line in self._start[:1000]}

    def at_once(self, path: Path, typer: ColumnTyper) -> list[pa.ChunkedArray]:
        """A regular file in one call, with the numbers parsed in the columns that start plainly."""
        plain = {at for at in self.header.plain if self.header.names[at] not in typer.given}
        typing = {"null_values": self.options.missing, "decimal_point": typer.options.likely_decimal or "\1"}
        columns = self._regular(str(path), plain, self.header.first_data_line - 1, typing)
        floats = [one for one in columns if is_number(one) and (one.null_count or one.type != pa.int64())]
        # A huge number may be a code, and a row of NAs would look like an empty one.
        is_sure = all(abs(pc.sum(one).as_py() or 0) < 2**53 for one in floats) and is_filled(columns).all()
        return columns if is_sure else []

    def columns(self) -> Iterator[list[pa.ChunkedArray]]:
        """The cells by position, a block at a time, with null for an empty one. There is at least one block."""
        rows, line = self.options.rows_at_once(self._width), self.header.first_data_line
        blocks = self._blocks(rows * sum(map(len, self._start)) // max(len(self._start), 1))
        for block in blocks:
            if self.dialect.sep == BLANKS and '"' not in block:
                block = "\n".join(" ".join(row.split()) for row in block.split("\n"))
            content = pa.scalar(block, TEXT).as_buffer()  # Arrow's threads could free Python's bytes too late
            if not (columns := self._regular(pa.BufferReader(content), set(), 0, {"null_values": [""]})):
                lines = chain.from_iterable(map(io.StringIO, chain([block], blocks)))
                records = self.dialect.records(lines, line, self._is_comment, whole=True)
                while len(some := list(islice(records, rows))) == rows:
                    yield self._checked_columns(some)
                columns = self._checked_columns(some)  # the last, since `blocks` is used up
            yield columns
            line += int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))

    def _blocks(self, size: int) -> Iterator[str]:
        """The rest of the text in blocks of whole lines, less the blank lines at its end."""
        block = ""
        for source in (io.StringIO("".join(self._start)), self._file):
            while more := source.read(size) + source.readline():
                if block and not more.isspace():
                    yield block
                    block = ""
                block += more
        yield block.rstrip("\n")

    def _regular(self, source: Any, numbers: set[int], skip: int, typing: Any) -> list[pa.ChunkedArray]:
        """The columns, if each line is one whole row and could mean nothing else. Otherwise none."""
        (sep, quote), names = self.dialect, self.header.names
        places = list(map(str, range(max(self._width, max(names) + 1))))
        reading = csv.ReadOptions(column_names=places, skip_rows=skip, block_size=2**21 + 4000 * len(places))
        parsing = csv.ParseOptions(delimiter=sep, quote_char=quote or False)
        parsing.ignore_empty_lines = not self._keeps_blanks
        texts = {place: TEXT for place in places if int(place) not in numbers}
        converting = csv.ConvertOptions(column_types=texts, strings_can_be_null=True, **typing)
        try:
            cells = csv.read_csv(source, reading, parsing, converting)
        except pa.ArrowInvalid:
            return []
        columns = [one if is_number(one) else one.cast(TEXT) for one in cells]
        mark = "#" if self.options.comment is None else self.options.comment
        is_irregular = (
            (mark and has(columns[0], mark, f"^{mark}"))
            or any(one.null_count < len(one) for at, one in enumerate(columns) if at not in names)
            or (sep == BLANKS and any(one.null_count or has(one, "\t") for one in columns))
            or (quote and any(has(one, "\n") or has(one, quote, f"^ +{quote}") for one in columns))
        )
        return [] if is_irregular else columns

    def _checked_columns(self, records: list[tuple[int, list[str]]]) -> list[pa.ChunkedArray]:
        names, width = self.header.names, max(self.header.names) + 1
        records = [(line, row) for line, row in records if self._keeps_blanks or row not in ([], [""])]
        for line, row in (record for record in records if not len(record[1]) == width == len(names)):
            extra = [cell for at, cell in enumerate(row) if at not in names and cell.strip()]
            if extra or (self.dialect.sep == BLANKS and 0 < len(row) < width):  # no gap shows which is absent
                fault = "more cells than there are columns" if extra else "fewer cells, and no NA for a gap"
                raise FileError(f"Line {line:,} has {fault}: {quoted(extra or row, 3)}. Correct the line.")
            row += [""] * (width - len(row))
        return [text_column([row[at] or None for _, row in records]) for at in range(width)]

    def _is_comment(self, number: int, line: str) -> bool:
        """By default, a line that starts with # and cannot be a row. Where it may be either, ask."""
        if (mark := self.options.comment) is not None or not line.startswith("#"):
            return bool(mark and line.startswith(mark))
        (cells,) = self.dialect.loose_rows([line])
        fits, spaced, bare = len(cells) == self._width, re.match(r"#+\s", line), cells[0].lstrip("#").strip()
        if self._first_cells is None:  # the header is still being sought
            return not fits and bool(spaced or len(cells) == 1 or self.dialect.sep == BLANKS)
        if spaced and not fits and self._width > 1:
            if not self.header.starts_with_number:
                warn('Left out lines that start with # as comments. If they are rows, pass comment="".')
            return True
        was_row = bare in self._first_cells or (self.header.starts_with_number and any_number(bare))
        if spaced or (bare and was_row) or not fits:
            raise FileError(
                f'Line {number:,} starts with # and may be a comment or a row. Pass comment="#" to leave out '
                'such lines, or comment="" if they are data.'
            )
        return False
