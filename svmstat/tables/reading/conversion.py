"""Decide whether a column of text holds numbers, dates or booleans, and convert it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from svmstat.errors import FileError, counted, quoted, warn
from svmstat.tables.dates import as_date
from svmstat.tables.reading.labels import settle_labels
from svmstat.tables.reading.numbers import CODE, as_number, plain_numbers, whole_as_integers
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.text import as_text, tidied

Column: TypeAlias = pa.ChunkedArray | pd.Series
"""Text whose type is still to be found, or a column whose file states its type."""
_TYPE_OF_DTYPE = {"i": "number", "u": "number", "f": "number", "b": "boolean", "M": "date"}
# For each type: what reads a text under a convention or gives None, and the conventions.
_TYPES: dict[str, tuple[Callable[[str, Any], Any], tuple[str, ...]]] = {
    "boolean": (lambda text, _: {"true": True, "false": False}.get(text.lower()), ("",)),
    "number": (as_number, (".", ",")),
    "date": (as_date, ("ymd", "dmy", "mdy")),
}
# Among numbers or dates these can only be gaps. Among labels they stay labels.
_GAP = re.compile(r"(?i)n\.?/?a\.?|na[nt]|null|missing|\\n|<na>|\.|--?|[–—]|#(n/a|div/0!|[a-z]{3,5}[!?])")
_SURELY = 0.8
"""From this share of numbers or dates, the other cells are taken for slips and not for labels."""


class Conversion:
    """Converts one column, chunk after chunk. What it decides on the first holds for the rest."""

    stored_as_text = False
    _convention: tuple[str, ...] = ()

    def __init__(self, name: str, given: str | None, options: ReadOptions, marks: Collection[str]) -> None:
        self.name, self._given, self._kind, self._options, self._marks = name, given, given, options, marks
        in_doubt = len(marks) > 1 or (options.sep == ";" and not marks)
        self._decimal = options.decimal or (None if in_doubt else max(marks, default="."))
        self._spellings: dict[str, str] = {}

    def plain(self, column: Column) -> np.ndarray | None:
        """The column if it is nothing but numbers. This is the quick route, and safe in a thread."""
        if isinstance(column, pd.Series) or self.stored_as_text or self._kind not in (None, "number"):
            return None
        return plain_numbers(tidied(column, self._options.missing), (*self._convention, self._decimal)[0])

    def typed(self, column: Column, plain: np.ndarray | None, rows: pd.RangeIndex) -> Any:
        values: Any = plain
        if isinstance(column, pd.Series) and self._given in (None, _TYPE_OF_DTYPE.get(column.dtype.kind)):
            values = column.set_axis(rows)
        elif plain is None:
            values = self._converted(tidied(as_text(column), self._options.missing), rows).set_axis(rows)
        self._kind = self._kind or _TYPE_OF_DTYPE.get(values.dtype.kind, "text")
        if self._kind == "number" and (fills := self._options.fill_values):
            return pd.Series(values, rows).mask(lambda numbers: numbers.astype(float).isin(fills))
        if self._kind == "text" and not (self._given and self._options.labels == "check"):
            return settle_labels(values.rename(self.name), self._options.labels, self._spellings)
        return values

    def _converted(self, text: pa.ChunkedArray, rows: pd.RangeIndex) -> pd.Series:
        if (kind := self._likely_type(text.drop_null())) == "text":
            return text.to_pandas()
        for zone in (None, "UTC") if kind == "date" else ():
            with suppress(pa.ArrowInvalid):  # most dates are in ISO form, which Arrow reads at once
                text[:50].cast(moment := pa.timestamp("us", zone))
                return text.cast(moment).to_pandas()
        cells, (read, conventions) = text.to_pandas().set_axis(rows), _TYPES[kind]
        counts = cells.value_counts(sort=False).to_dict()
        gaps = list(filter(_GAP.fullmatch, counts)) if self._options.usual_na else []
        counts = {one: counts[one] for one in counts if one not in gaps}
        readings = {way: {one: read(one, way) for one in counts} for way in self._convention or conventions}
        unread = {way: sum(counts[one] for one in counts if readings[way][one] is None) for way in readings}
        best = {way: readings[way] for way in readings if unread[way] == min(unread.values())}
        if not self._kind and self._stays_text(kind, best[min(best)], min(unread.values()), counts):
            return cells
        values = best[way := self._settled(kind, best)]
        if slips := [one for one, value in values.items() if value is None]:
            raise self._slip_error(kind, slips, cells.eq(slips[0]).idxmax(), unread[way])
        if gaps:
            warn(f'Column "{self.name}" has {quoted(gaps)}, read as missing.')
        if kind == "date":
            zone = ", UTC" if any(date.tzinfo for date in values.values()) else ""
            return cells.map(pd.Series(values, dtype=f"datetime64[us{zone}]"))
        if kind == "boolean":
            flags = cells.map(values).astype("boolean")
            return flags.astype(float if self._kind == "number" else "boolean" if flags.hasnans else bool)
        if units := _units(values):
            warn(f'Column "{self.name}" was read as numbers without their unit, {quoted(units)}.')
        numbers = cells.map({one: number for one, (number, _) in values.items()}).astype(float)
        return numbers if way in "".join(values) else pd.Series(whole_as_integers(numbers.to_numpy()))

    def _likely_type(self, filled: pa.ChunkedArray) -> str:
        """The type of at least half of a sample. True and false may stand for 1 and 0."""
        some = filled.take(np.arange(0, len(filled), len(filled) // 300 + 1)).to_pylist()
        some = [cell for cell in some if not _GAP.fullmatch(cell)]
        for kind, (read, conventions) in _TYPES.items() if self._kind in (None, "number") else ():
            hits = sum(any(read(cell, way) is not None for way in conventions) for cell in some)
            if 2 * hits >= len(some) > 0 and (kind == "boolean" or not self._kind):
                return kind
        return self._kind or ("text" if len(filled) else "number")

    def _stays_text(self, kind: str, values: dict[str, Any], words: int, counts: dict[str, int]) -> bool:
        codes, filled = list(filter(re.compile(CODE).fullmatch, values)), sum(counts.values())
        if kind == "boolean":
            return words > 0
        if codes and not any(re.search("[0-9][.,][0-9]", one) for one in values):
            reason = f"as a number, {quoted(codes[:1])} would lose digits"
        elif filled - words < _SURELY * filled:
            reason = f"it has words in {counted(words, 'cell')} and {kind}s in {filled - words:,}"
        elif kind == "number" and len(units := _units(values)) > 1:
            reason = f"its numbers have different units, {quoted(units)}"
        elif kind == "number" and self.stored_as_text:
            reason = "the file stores its cells so"
        else:
            return False
        warn(f'Column "{self.name}" was read as text: {reason}. Pass {self._as(kind)} or {self._as("text")}.')
        return True

    def _settled(self, kind: str, readings: dict[str, dict[str, Any]]) -> str:
        """Of the conventions that read the most cells, the one to use. Where they disagree, ask."""
        (way, values), *others = readings.items()
        argument, usual = ("decimal", self._decimal) if kind == "number" else ("date_order", None)
        given, doubt = getattr(self._options, argument), ""
        if text := next((one for one in values if any(values[one] != rival[one] for _, rival in others)), ""):
            way = given or usual or ""
            unproven = kind == "number" and "," in text and not (given or self._marks)
            if way not in readings or (unproven and self._options.sep != ","):
                doubt = "may be thousands or a decimal" if kind == "number" else "may be more than one date"
            elif unproven:
                warn(f'Column "{self.name}" has "{text}", read as thousands. If not, pass decimal=",".')
        elif way == "," and "." in self._marks and not given:
            text, doubt = max(values, key=lambda one: "," in one), "is odd: other columns use a decimal point"
        if doubt:
            remedies = " or ".join([*(f'{argument}="{one}"' for one in readings), self._as("text")])
            raise FileError(f'In column "{self.name}", {quoted([text])} {doubt}. Pass {remedies}.')
        self._convention = (way,) if text or not others else ()
        return way

    def _slip_error(self, kind: str, slips: list[str], row: int, count: int) -> FileError:
        remedy = "Correct the file"
        if len(slips) <= 5 and all(slip.isprintable() and len(slip) <= 300 for slip in slips):
            remedy += f", or pass na={_literal([*map(str, self._options.na), *slips])} if that means missing"
        return FileError(
            f'Column "{self.name}" holds {kind}s, but data row {row + 1:,} has {quoted(slips[:1])} '
            f"({counted(count, 'such cell')}). {remedy}{'' if self._given else ', or pass ' + self._as('text')}."
        )

    def _as(self, kind: str) -> str:
        return f"col_types={_literal({self.name: kind})}"


def _units(numbers: dict[str, Any]) -> list[str]:
    return sorted({number[1] for number in numbers.values() if number} - {""})


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
