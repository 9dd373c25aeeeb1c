"""Work out a text file's separator and quoting, and find the line that breaks them."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from svmstat.errors import FileError
from svmstat.tables.reading.numbers import looks_like_number
from svmstat.tables.reading.options import ReadOptions

# A comma comes last because it also turns up in numbers and sentences.
_SEPARATORS = ("\t", ";", "|", ",")
_ROWS_TO_COMPARE = 200


class StrayQuoteError(FileError):
    """A quote mark opens a cell and does not close it."""


@dataclass(frozen=True)
class Dialect:
    sep: str
    quote: str

    def records(
        self, lines: Iterable[str], first_line: int, *, whole: bool
    ) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number, read strictly. Unless `whole`, the lines may stop inside a cell."""
        padding = re.compile(f"{self.quote} +(?={re.escape(self.sep)}|$)")
        unpadded = (padding.sub(self.quote, line) if f"{self.quote} " in line else line for line in lines)
        reader = self._reader(unpadded, strict=True)
        line = first_line
        try:
            for row in reader:
                start, line = line, first_line + reader.line_num
                # A cell that holds both line ends and tabs has swallowed its neighbours.
                if (
                    line - start > 1
                    and self.sep == "\t"
                    and any("\t" in cell and "\n" in cell for cell in row)
                ):
                    raise self._stray_quote(start)
                yield start, row
        except csv.Error as error:
            if whole or "end of data" not in str(error):
                raise self._stray_quote(line) from error

    def _reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        return csv.reader(
            (line.strip() + "\n" for line in lines) if self.sep == " " else lines,
            delimiter=self.sep,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def _stray_quote(self, line: int) -> StrayQuoteError:
        return StrayQuoteError(
            f"Line {line:,} has a quote mark that opens a cell and does not close it, so rows would run "
            'together. Correct the line, or pass quote="" if quote marks are plain text in this file.'
        )

    def loose_rows(self, lines: list[str]) -> list[list[str]]:
        return [row for row in self._reader(lines, strict=False) if any(row)]


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on the length of a cell, which is global, for a moment."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def choose_dialect(lines: list[str], first_line: int, options: ReadOptions, *, whole: bool) -> Dialect:
    """The dialect under which the first lines make a table."""
    quote = '"' if options.quote is None else options.quote
    dialect = Dialect(options.sep or _choose_separator(lines[:_ROWS_TO_COMPARE], quote), quote)
    if not any(quote in line for line in lines):
        return dialect
    try:
        for _ in dialect.records(lines, first_line, whole=whole):
            pass
    except StrayQuoteError:
        literal = replace(dialect, quote="")
        rows = literal.loose_rows(lines)
        header_is_quoted = all(cell[:1] == quote == cell[-1:] for cell in rows[0])
        if options.quote is not None or header_is_quoted or len(set(map(len, rows))) > 1:
            raise
        return literal
    return dialect


def _choose_separator(lines: list[str], quote: str) -> str:
    def regularity(sep: str) -> float:
        widths = Counter(map(len, Dialect(sep, quote).loose_rows(lines)))
        split = [count for width, count in widths.items() if width > 1]
        return max(split) / widths.total() if 2 * sum(split) > widths.total() else 0

    scores = {sep: regularity(sep) for sep in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    words = " ".join(lines[len(lines) // 2 :]).split()[:500]
    cells = sum(looks_like_number(word) or word[0] == word[-1] == quote for word in words)
    return " " if regularity(" ") > 0.6 and 2 * cells > len(words) else ","
