"""Decide whether a column of text holds numbers, dates or booleans, and convert it."""

import json
import re
from collections.abc import Callable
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
from svmstat.tables.reading.text import as_text, is_number, tidied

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
_SHEET_ERRORS = r"#(n/a|name\?|(div/0|value|ref|num|null)!)"
_GAP = re.compile(rf"(?i)na|n/a|n\.a\.|na[nt]|null|missing|\\n|<na>|\.|--?|[–—]|{_SHEET_ERRORS}")
_literal = json.JSONEncoder(ensure_ascii=False).encode
_SURELY = 0.8
"""From this share of numbers or dates, the other cells are taken for slips and not for labels."""


class Conversion:
    """Converts one column, chunk after chunk. What it decides on the first holds for the rest."""

    def __init__(self, name: str, given: str | None, options: ReadOptions) -> None:
        self.name, self._given, self._kind, self._options = name, given, given, options
        self.stored_as_text, self.convention, self._spellings = False, "", dict[str, str]()

    def typed(self, column: Column, rows: pd.RangeIndex) -> Any:
        values: Any
        if isinstance(column, pd.Series) and self._given in (None, _TYPE_OF_DTYPE.get(column.dtype.kind)):
            values = column.set_axis(rows)
        elif not isinstance(column, pd.Series) and is_number(column) and self._given in (None, "number"):
            values = np.concatenate(column.chunks or [[]])
        else:
            text, mark = tidied(as_text(column), self._options.missing), self._options.likely_decimal
            may_be_plain = self._kind == "number" or not (self._kind or self.stored_as_text)
            values = plain_numbers(text, self.convention or mark) if may_be_plain else None
            values = self._converted(text, rows).set_axis(rows) if values is None else values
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
        codes, distinct = pd.factorize(cells := text.to_pandas())
        texts, (read, conventions) = distinct.tolist(), _TYPES[kind]
        counts = dict(zip(texts, np.bincount(codes + 1)[1:].tolist(), strict=True))
        gaps = {one: counts.pop(one) for one in texts if self._options.usual_na and _GAP.fullmatch(one)}
        fixed = self.convention or (self._options.date_order if kind == "date" else None)
        conventions = (fixed,) if fixed else conventions
        readings = {way: {one: read(one, way) for one in counts} for way in conventions}
        unread = {way: sum(counts[one] for one in counts if readings[way][one] is None) for way in readings}
        best = {way: readings[way] for way in readings if unread[way] == min(unread.values())}
        if not self._kind and self._stays_text(kind, best[min(best)], min(unread.values()), counts):
            return cells
        values = best[way := self._settled(kind, best)]
        if slips := [one for one, value in values.items() if value is None]:
            raise self._slip_error(kind, slips, rows[cells.eq(slips[0]).argmax()], unread[way])
        if gaps:
            warn(f'Column "{self.name}" has {quoted(gaps)}, read as missing.')
        found = [*map(values.get, texts), None]  # the code -1, a missing cell, picks the last
        if kind == "date":
            zone = ", UTC" if any(date.tzinfo for date in values.values()) else ""
            return pd.Series(found, dtype=f"datetime64[us{zone}]").take(codes)
        if kind == "boolean":
            flags = pd.Series(pd.array(found, "boolean")[codes])
            return flags.astype(float if self._kind == "number" else "boolean" if flags.hasnans else bool)
        if units := _units(values):
            warn(f'Column "{self.name}" was read as numbers without their unit, {quoted(units)}.')
        numbers = np.array([one[0] if one else np.nan for one in found])[codes]
        return pd.Series(numbers if way in "".join(values) else whole_as_integers(numbers))

    def _likely_type(self, filled: pa.ChunkedArray) -> str:
        """The type of at least half of a sample. True and false may stand for 1 and 0."""
        starts = range(0, len(filled), len(filled) // 10 + 20)
        some = [one for at in starts for one in filled[at : at + 20].to_pylist() if not _GAP.fullmatch(one)]
        for kind, (read, conventions) in _TYPES.items() if self._kind in (None, "number") else ():
            hits = sum(any(read(cell, way) is not None for way in conventions) for cell in some)
            if 2 * hits >= len(some) > 0 and (kind == "boolean" or not self._kind):
                return kind
        return self._kind or ("text" if len(filled) else "number")

    def _stays_text(self, kind: str, values: dict[str, Any], words: int, counts: dict[str, int]) -> bool:
        if kind == "boolean":
            return words > 0
        if kind == "date" and self._options.date_order:  # a date against the order given is a slip
            return False
        codes, filled = list(filter(re.compile(CODE).fullmatch, values)), sum(counts.values())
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
        argument, given, doubt = "decimal" if kind == "number" else "date_order", self._options.decimal, ""
        if text := next((one for one in values if any(values[one] != rival[one] for _, rival in others)), ""):
            way = (self._options.likely_decimal or "") if kind == "number" else ""
            unproven = kind == "number" and "," in text and not (given or self._options.marks)
            if way not in readings or (unproven and self._options.sep != ","):
                doubt = "may be thousands or a decimal" if kind == "number" else "may be more than one date"
            elif unproven:
                warn(f'Column "{self.name}" has "{text}", read as thousands. If not, pass decimal=",".')
        elif way == "," and "." in self._options.marks and not given:
            text, doubt = max(values, key=lambda one: "," in one), "is odd: other columns use a decimal point"
        if doubt:
            remedies = " or ".join([*(f'{argument}="{one}"' for one in readings), self._as("text")])
            raise FileError(f'In column "{self.name}", {quoted([text])} {doubt}. Pass {remedies}.')
        self.convention = way if text or not others else ""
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
