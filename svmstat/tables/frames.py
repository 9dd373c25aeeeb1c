"""Accept a pandas, Polars or Arrow table wherever a DataFrame is asked for."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from svmstat.errors import ArgumentError, DataError, missing_column, quoted
from svmstat.tables.columns import (
    arrow_column,
    as_categories,
    as_column,
    can_take_rows,
    check_single_values,
    is_foreign_column,
    library_of,
    typed,
)


class _OffersArrow(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None, /) -> object: ...


class _OffersPandas(Protocol):
    def to_pandas(self) -> object: ...


class _Lazy(Protocol):
    def collect(self) -> _OffersArrow: ...


FrameLike: TypeAlias = pd.DataFrame | Mapping[Any, Any] | _OffersArrow | _OffersPandas | _Lazy
"""A pandas or Polars table, one that offers Arrow data or ``to_pandas()``, or a mapping of names to columns."""


def as_frame(data: FrameLike, argument: str = "data") -> pd.DataFrame:
    """The data as a DataFrame whose column names differ as text. The caller's object is never changed."""
    frame = any_frame(data, argument)
    names = frame.columns
    if names.inferred_type != "string":
        names = pd.Index([str(name) for name in names.tolist()])  # a formula cannot tell 1 from "1"
    if not (names.is_unique and frame.columns.is_unique):
        repeated = names[names.duplicated() | frame.columns.duplicated()].unique()
        remedy = "Rename them, or call clean_names()."
        raise DataError(f"{argument} has duplicate column names: {quoted(repeated)}. {remedy}")
    return frame


def factor_of(codes: Any, levels: Iterable[Any], ordered: bool = False) -> Any:
    """The categories at these positions among the levels; -1 is missing."""
    return pd.Categorical.from_codes(codes, pd.Index(list(levels)), ordered=ordered)


def snapshot(data: FrameLike, argument: str = "data") -> pd.DataFrame:
    """As `as_frame`, for data that are kept or cut into rows. Later edits to the caller's table do not reach it."""
    frame = as_frame(data, argument)
    if frame is data:
        frame = frame.assign()  # shares the columns under copy-on-write, and copies them in pandas 2
    for place, dtype in enumerate(frame.dtypes.tolist()):
        if isinstance(dtype, pd.ArrowDtype) and not can_take_rows(column := frame.iloc[:, place]):
            frame.isetitem(place, typed(column).array)
    return frame


def any_frame(data: Any, argument: str = "data") -> pd.DataFrame:
    """As `as_frame`, but names may be repeated."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping) and not hasattr(data, "to_pandas"):
        return _from_mapping(data, argument)
    if library_of(data) == "polars" and hasattr(data, "lazy"):
        return _from_mapping((data.collect() if hasattr(data, "collect") else data).to_dict(), argument)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns" if _is_duckdb(data) else "schema"):
        return from_arrow(_arrow_table(data))
    if hasattr(data, "to_pandas"):
        return pd.DataFrame(data.to_pandas())
    remedy = "Read the file with read_table()." if isinstance(data, str) else "Give a DataFrame."
    raise DataError(f"{argument} is a {type(data).__name__}, not a table with named columns. {remedy}")


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """An Arrow table as a DataFrame, with the types that the table states.

    Integers and booleans with nulls become nullable, and dates ``datetime64``. Decimals become floats, or integers
    if they are whole and can be too long for a float. A dictionary becomes a categorical, whose levels are sorted
    unless it is ordered. What pandas saved with the table is believed: its index, categoricals and periods.
    """
    saved = table.schema.pandas_metadata or {}
    notes = {note.get("field_name", note["name"]): note for note in saved.get("columns", [])}
    index_parts = saved.get("index_columns", [])
    names, columns, levels = [], [], {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = _as_saved(column, notes.get(name, {}))
        if name in index_parts:
            levels[name] = pd.Index(values).rename(notes[name]["name"])
        else:
            names.append(name)
            columns.append(_values(values))
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(table.num_rows))
    frame.columns = pd.Index(names)
    if indexes := [levels[part] for part in index_parts if isinstance(part, str) and part in levels]:
        frame.index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_arrays(indexes)
    elif index_parts and isinstance(part := index_parts[0], dict):
        rows = pd.RangeIndex(part["start"], part["stop"], part["step"], name=part["name"])
        if len(rows) == len(frame):  # a batch or a filtered table keeps the note of the whole
            frame.index = rows
    frame.attrs = saved.get("attributes") or {}
    return frame


def _as_saved(column: pa.ChunkedArray, note: Mapping[str, Any]) -> pd.Series:
    """A column, given pandas' note of what it was."""
    was_categorical = note.get("pandas_type") == "categorical" and "[pyarrow]" not in note["numpy_type"]
    if pa.types.is_int64(column.type) and note.get("numpy_type", "").startswith("period["):
        period: Any = pd.api.types.pandas_dtype(note["numpy_type"])
        return pd.Series(period.__from_arrow__(column))
    values = arrow_column(column, levels_declared=was_categorical)
    if was_categorical and not pa.types.is_dictionary(column.type):  # Parquet keeps only dictionaries of text
        return as_categories(values, ordered=note["metadata"]["ordered"])
    return values


def _values(column: pd.Series) -> Any:
    """A column with no index. A DataFrame copies numbers once from an array, and twice from anything else."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _is_duckdb(data: object) -> bool:
    return library_of(data).endswith("duckdb")


def _arrow_table(data: Any) -> pa.Table:
    table = data if isinstance(data, pa.Table) else pa.table(data)
    for place, kind in enumerate(data.types if _is_duckdb(data) else ()):
        if kind.id == "enum":  # its levels have an order, which DuckDB does not tell Arrow
            field = table.field(place)
            ordered = pa.dictionary(field.type.index_type, field.type.value_type, ordered=True)
            table = table.set_column(place, field.name, table[place].cast(ordered))
    return table


def _from_mapping(data: Mapping[Any, Any], argument: str) -> pd.DataFrame:
    one_row = bool(data) and all(pd.api.types.is_scalar(value) for value in data.values())
    # Polars and Arrow columns have no index, so they are paired by position.
    columns = {
        name: _values(as_column(values)) if is_foreign_column(values) else values
        for name, values in data.items()
    }
    try:
        return pd.DataFrame([data] if one_row else columns)
    except UnicodeEncodeError as error:
        raise broken_text(argument, error) from None
    except ValueError as error:
        raise DataError(f"{argument} is not a table: {error}. Give columns of one length.") from error


def broken_text(where: str, error: UnicodeEncodeError) -> DataError:
    """The error for a lone surrogate, which is left when text is cut in the middle of an emoji."""
    near = error.object[max(error.start - 20, 0) : error.start + 20]
    return DataError(
        f"{where} has half of a character (a lone surrogate) in {near!a}. "
        'Repair each text with text.encode(errors="replace").decode().'
    )


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """One `typed` column of single values, or an error that suggests the nearest name."""
    if not pd.api.types.is_scalar(name):
        raise ArgumentError(f"A {type(name).__name__} is not a column name. Give the name of one column.")
    # A formula can name the column 3 only as "3".
    is_label = name in frame.columns
    labels = [name] if is_label else [label for label in frame.columns if str(label) == str(name)]
    if not labels:
        raise missing_column(name, frame.columns)
    column = typed(frame[labels[0]])
    check_single_values(column)
    return column


def has_column(frame: pd.DataFrame, name: str) -> bool:
    """Whether `column_of` would find the name."""
    return name in frame.columns or name in map(str, frame.columns.tolist())
