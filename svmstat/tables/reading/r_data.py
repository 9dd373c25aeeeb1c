"""Read a data frame that R saved. Each column is converted by its class, and an unknown class is refused."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert_char
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, parse_file

from svmstat.errors import FileError
from svmstat.tables.frames import factor_of
from svmstat.tables.reading.columns import ColumnTyper, distinct_names
from svmstat.tables.reading.labelled import decoded
from svmstat.tables.reading.options import ReadOptions

_DEFERRED = b"deferred_string"
_CONVERTED = {"factor", "Date", "POSIXct", "hms", "integer64", "haven_labelled"}
# The values of these classes are the numbers or texts that are stored.
_PLAIN = {"AsIs", "ts", "labelled", "units", "difftime", "glue", "numeric", "integer", "character"}


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    with warnings.catch_warnings(action="ignore"):  # the parser's are about the file's name
        parsed = parse_file(path, altrep_constructor_dict=DEFAULT_ALTREP_MAP | {_DEFERRED: _as_character})
    encoding = options.encoding or parsed.extra.encoding or "utf-8"
    objects = _entries(parsed.object) or {"": parsed.object}
    frames = [name for name in objects if "data.frame" in _attribute(objects[name], "class", encoding)]
    if not frames:
        raise FileError("The file holds no data frame. In R, save as.data.frame() of the object.")
    frame = objects[options.choose_sheet(frames, frames, "data frame")]
    stored = dict(zip(distinct_names(_attribute(frame, "names", encoding)), frame.value, strict=True))
    typer = ColumnTyper(list(stored), options)
    columns = {name: _column(name, stored[name], encoding, typer) for name in typer.needed}
    table = typer.table(columns, max(map(len, columns.values()), default=0))
    row_names = _attribute(frame, "row.names", encoding)
    yield table.set_axis(row_names) if row_names and isinstance(row_names[0], str) else table


def _column(name: str, stored: RObject, encoding: str, typer: ColumnTyper) -> pd.Series:
    def attribute(key: str) -> list[Any]:
        return _attribute(stored, key, encoding)

    classes, storage = attribute("class"), stored.info.type.name
    is_vector = storage in ("LGL", "INT", "REAL", "STR") and np.prod(attribute("dim")[1:]) == 1
    if not is_vector or not (_PLAIN.issuperset(classes) or _CONVERTED.intersection(classes)):
        what = next((one for one in classes if one != "AsIs"), "list, matrix, raw or complex")
        raise FileError(f'Column "{name}" has the R class {what}. Convert it in R, or leave it out.')
    values = _values(stored, encoding).rename(name)
    if "factor" in classes:  # addNA() makes a level of NA, which R prints so
        levels = ["<NA>" if pd.isna(level) else level for level in attribute("levels")]
        codes = values.fillna(0).astype(int) - 1
        return pd.Series(factor_of(codes, levels, "ordered" in classes))
    if "Date" in classes or "POSIXct" in classes:
        microseconds = values.astype(float) * (86_400e6 if "Date" in classes else 1e6)
        moments = pd.Series(microseconds.round().to_numpy().astype("datetime64[us]"))
        zone = next(filter(None, attribute("tzone")), "UTC")
        return moments if "Date" in classes else moments.dt.tz_localize("UTC").dt.tz_convert(zone)
    if "integer64" in classes:  # the bits of an integer, kept in a double
        whole = stored.value.astype(float).view(np.int64)
        return _with_gaps(whole, whole == np.iinfo(np.int64).min)
    if "haven_labelled" in classes:
        words = _attribute(_entries(stored.attributes).get("labels"), "names", encoding)
        gaps = [(code, code) for code in attribute("na_values")] + list(filter(None, [attribute("na_range")]))
        return decoded(values, dict(zip(attribute("labels"), words, strict=True)), gaps, typer)
    return values


def _as_character(state: Any) -> Any:
    """R saves as.character(numbers) as the numbers. rdata would show 17 digits of each, and NA as "nan"."""
    numbers = np.ma.filled(state.value[0].value.astype(float), np.nan)
    state.value[0].value = np.array([f"{number:.15g}" for number in numbers.tolist()], float)
    kind, texts = DEFAULT_ALTREP_MAP[_DEFERRED](state)
    return kind, [replace(text, value=None) if text.value == b"nan" else text for text in texts]


def _entries(pairs: Any) -> dict[str, RObject]:
    """The members of a pairlist, in which R keeps attributes and the objects of a workspace."""
    entries = {}
    while pairs is not None and pairs.info.type.name == "LIST" and pairs.tag is not None:
        symbol = pairs.tag.referenced_object or pairs.tag
        entries[symbol.value.value.decode(errors="replace")], pairs = pairs.value
    return entries


def _attribute(value: RObject | None, name: str, encoding: str) -> list[Any]:
    found = _entries(value and value.attributes).get(name)
    return [] if found is None or found.value is None else _values(found, encoding).astype(object).tolist()


def _values(vector: RObject, encoding: str) -> pd.Series:
    if vector.info.type.name == "STR":
        texts = [convert_char(text, default_encoding=encoding) for text in vector.value]
        if bytes in map(type, texts):  # rdata gives back what it could not decode
            raise UnicodeError
        return pd.Series(texts)
    values = np.ma.getdata(vector.value)
    if values.dtype.kind == "f":  # R's NA is a signalling NaN, on which numpy's arithmetic warns
        return pd.Series(np.where(np.isnan(values), np.nan, values))
    return _with_gaps(values.astype(bool if values.dtype == bool else int), np.ma.getmaskarray(vector.value))


def _with_gaps(values: np.ndarray, missing: np.ndarray) -> pd.Series:
    """Integers with gaps stay integers, which R rounds imputed values to."""
    return pd.Series(pd.array(values)).mask(missing) if missing.any() else pd.Series(values)
