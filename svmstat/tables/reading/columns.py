"""Decide whether each column holds numbers, booleans or text, and convert it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from svmstat.errors import FileError, counted, missing_column, quoted, warn
from svmstat.tables.levels import label_text
from svmstat.tables.names import NameMatcher
from svmstat.tables.reading import numbers
from svmstat.tables.reading.labels import settle_labels
from svmstat.tables.reading.options import COPY, ColumnType, ReadOptions
from svmstat.tables.reading.text import TEXT, some_cells, trimmed

# Among numbers these can only be gaps. Among labels they stay labels.
_GAPS = (
    *("na", "n/a", "n.a.", "#n/a", "nan", "null", "missing", "\\n", "<na>", ".", "-", "--", "–", "—"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
_SURELY_NUMBERS = 0.8
"""From this share of numbers, the other cells are taken for slips and not for labels."""


class ColumnTyper:
    """Types the chunks of one file. What it decides on the first chunk holds for the rest.

    `marks` are the decimal marks that the start of the file proves, `sep` is its separator, and
    `plain` names the columns that start with nothing but numbers.
    """

    def __init__(
        self,
        names: Sequence[str],
        options: ReadOptions,
        *,
        marks: Collection[str] = (),
        sep: str = "",
        plain: Collection[str] = (),
    ) -> None:
        self._options, self._marks, self._sep = options, set(marks), sep
        matcher = NameMatcher(names)

        def column_called(name: str) -> str:
            if (found := matcher.find(name)) is None:
                raise missing_column(name, names, "The file")
            return found

        chosen = options.columns(list(names)) if callable(options.columns) else options.columns
        self.chosen = list(names if chosen is None else dict.fromkeys(map(column_called, chosen)))
        self.copied = list(dict.fromkeys(map(column_called, options.copies)))
        self.given = {column_called(name): kind for name, kind in (options.col_types or {}).items()}
        self._types: dict[str, ColumnType] = {**dict.fromkeys(plain, "number"), **self.given}
        self._decimals: dict[str, str] = {}
        self._spellings: dict[str, dict[str, str]] = {}
        self._warned: set[tuple[str, str]] = set()

    def from_cells(self, raw: pd.DataFrame) -> pd.DataFrame:
        """Type a table of cells that people wrote. Its index counts the data rows from 0."""
        table = raw[self.chosen].copy(deep=False)
        for name, dtype in table.dtypes.items():
            if dtype.kind == "M" and name not in self.given:
                continue
            if dtype.kind in "iuf" and self._types.setdefault(name, "number") == "number":
                continue
            table[name] = self._typed(table[name])
        return self._with_copies(table, raw)

    def from_typed(self, raw: pd.DataFrame) -> pd.DataFrame:
        """Check a table whose file records the types, and change only those that were asked for."""
        table = raw[self.chosen].copy(deep=False)
        for name, dtype in table.dtypes.items():
            if name in self.given:
                if not (self.given[name] == "number" and dtype.kind in "iuf"):
                    table[name] = self._typed(table[name].astype(object))
            elif isinstance(dtype, pd.StringDtype | pd.CategoricalDtype):
                table[name] = self._labels(table[name])
        return self._with_copies(table, raw)

    def _with_copies(self, table: pd.DataFrame, raw: pd.DataFrame) -> pd.DataFrame:
        for name in self.copied:
            table[COPY + name] = _as_text(raw[name])
        return table

    def _typed(self, column: pd.Series) -> pd.Series:
        name = column.name
        text = trimmed(cells := _as_text(column))
        if text is not cells or not self._sep or name in self.copied:  # else pandas has found the gaps
            text = text.mask(text.isin(self._options.missing))
        kind = self._types.get(name)
        if kind != "text" and (booleans := _booleans(text, required=kind == "boolean")) is not None:
            return (
                booleans.astype("float64")
                if self._types.setdefault(name, "boolean") == "number"
                else booleans
            )
        if kind == "number" or (kind is None and _may_be_numbers(text)):
            stored = _stored_numbers(column).where(text.notna())
            values = self._numbers(text.mask(stored.notna()), stored, required=bool(kind))
            if values is not None:
                self._types[name] = "number"
                return values
        self._types[name] = "text"
        return text if name in self.given and self._options.labels == "check" else self._labels(text)

    def _labels(self, column: pd.Series) -> pd.Series:
        return settle_labels(column, self._options.labels, self._spellings.setdefault(column.name, {}))

    def _numbers(self, text: pd.Series, stored: pd.Series, *, required: bool) -> pd.Series | None:
        """The column as numbers, or None if it is text. `stored` has the cells that never were text."""
        name = text.name
        codes, distinct = pd.factorize(text)
        texts = pd.Series(distinct, dtype=TEXT)
        rows = np.bincount(codes[codes >= 0], minlength=len(texts))
        gaps = texts.str.lower().isin(_GAPS if self._options.usual_na else ()).to_numpy()
        digits, units = numbers.split_units(texts)
        numeric = (digits != "").to_numpy()
        count, words = rows[numeric].sum() + stored.count(), rows[~numeric & ~gaps].sum()
        unit_counts = pd.Series(rows).groupby(units.where(units != "")).sum()
        as_number, as_text = (f'col_types={{"{name}": "{kind}"}}' for kind in ("number", "text"))
        if not required and (reason := _why_text(texts, count, words, gaps, unit_counts)) is not None:
            if reason:
                self._warn(
                    name,
                    "text",
                    f"was read as text: {reason}. Pass {as_number} or {as_text} to settle it.",
                )
            return None

        readable = {
            mark: digits.str.fullmatch(spelling).to_numpy() for mark, spelling in numbers.SPELLINGS.items()
        }
        decimal = self._decimal(name, digits, readable, rows)
        unit = unit_counts.idxmax() if len(unit_counts) else ""
        good = readable[decimal] & units.isin(["", unit]).to_numpy()
        if (slips := ~good & ~gaps).any():
            value = texts[slips].iloc[0]
            raise FileError(
                f'Column "{name}" holds numbers, but data row {text.index[text == value][0] + 1:,} has '
                f"{quoted([value])} ({counted(rows[slips].sum(), 'such cell')}). Correct the file, or pass "
                f"na=[{quoted([value])}] if it marks a missing value, or {as_text}."
            )
        if unit:
            self._warn(name, "unit", f'was read as numbers without their unit, "{unit}".')
        if gaps.any():
            cells = counted(rows[gaps].sum(), "cell")
            self._warn(name, "gaps", f"has {quoted(texts[gaps])} in {cells}, read as missing.")
        values = np.full(len(texts) + 1, np.nan)  # the code -1, a missing cell, picks the last
        values[:-1][good] = numbers.to_numbers(digits[good], decimal)
        column = stored.where(codes < 0, values[codes])
        return column if digits.str.contains(decimal, regex=False).any() else whole_as_integers(column)

    def _decimal(
        self, name: str, digits: pd.Series, readable: dict[str, np.ndarray], rows: np.ndarray
    ) -> str:
        """The column's decimal mark: as given, else as its own cells prove, else as the other columns do."""
        if name in self._decimals:
            return self._decimals[name]
        points, commas = readable["."] & ~readable[","], readable[","] & ~readable["."]
        unsure = digits[readable["."] & readable[","] & digits.str.contains("[.,]")]
        either = 'Pass decimal="," or decimal="." to name the decimal mark.'
        if points.any() and not commas.any():
            decimal = "."
        elif self._options.decimal:
            decimal = self._options.decimal
        elif commas.any():
            decimal = "," if rows[commas].sum() > rows[points].sum() else "."
            if decimal == "," and "." in self._marks and not points.any():
                raise FileError(
                    f'Column "{name}" has values such as {quoted(digits[commas][:1])}, but other columns use '
                    f'a decimal point. Pass decimal="," to read numbers, or col_types={{"{name}": "text"}}.'
                )
        elif unsure.empty:
            return "."  # only whole numbers so far, so nothing is decided
        elif len(self._marks) == 1:
            (decimal,) = self._marks
        else:
            decimal, example = ".", quoted(unsure[:1])
            grouped = unsure.str.contains(",", regex=False).any()
            if self._marks or self._sep == ";" or (grouped and self._sep != ","):
                raise FileError(f'In column "{name}", {example} may be thousands or a decimal. {either}')
            if grouped:
                self._warn(name, "thousands", f'has {example}, read as thousands. If not, pass decimal=",".')
        self._decimals[name] = decimal
        return decimal

    def _warn(self, name: str, topic: str, message: str) -> None:
        if (name, topic) not in self._warned:
            self._warned.add((name, topic))
            warn(f'Column "{name}" {message}')


def whole_as_integers(column: pd.Series) -> pd.Series:
    """Integers, if every value is one."""
    values = column.to_numpy()
    return column.astype("int64") if ((abs(values) < 2**53) & (values == values.round())).all() else column


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype == TEXT:
        return column
    return column.astype(object).map(label_text, na_action="ignore").astype(TEXT)


def _stored_numbers(column: pd.Series) -> pd.Series:
    if column.dtype == TEXT:
        return pd.Series(np.nan, index=column.index, name=column.name)
    cells = column.astype(object)
    return cells.where(cells.map(type).isin([int, float])).astype("float64")


def _may_be_numbers(text: pd.Series) -> bool:
    cells = [cell for cell in some_cells(text) if cell.lower() not in _GAPS]
    return sum(map(numbers.looks_like_number, cells)) >= 0.3 * len(cells)


def _booleans(text: pd.Series, *, required: bool) -> pd.Series | None:
    spellings = {"true", "false"}
    if not required and not set() < {cell.lower() for cell in some_cells(text)} <= spellings:
        return None
    lowered = text.str.lower()
    others = text[text.notna() & ~lowered.isin(spellings)]
    if others.empty:
        return (lowered == "true").astype("boolean").mask(text.isna()) if text.hasnans else lowered == "true"
    if required:
        raise FileError(
            f'Column "{text.name}" holds true and false, but data row {others.index[0] + 1:,} has '
            f'{quoted(others[:1])}. Correct the file, or pass col_types={{"{text.name}": "text"}}.'
        )
    return None


def _why_text(texts: pd.Series, count: int, words: int, gaps: np.ndarray, units: pd.Series) -> str | None:
    """Why a column with `count` numbers is text: "" if that is obvious, None if it is numeric."""
    if words > count or (count == 0 and gaps.any()):
        return ""
    if count < _SURELY_NUMBERS * (count + words):
        return f"it has words in {counted(words, 'cell')} and numbers in {count:,}"
    if len(units) > 1:
        return f"its numbers have different units, {quoted(units.index)}"
    codes = texts[texts.str.fullmatch(numbers.CODE)]
    if len(codes) and not texts.str.contains("[0-9][.,][0-9]").any():
        return f"as a number, {quoted(codes[:1])} would lose digits"
    return None
