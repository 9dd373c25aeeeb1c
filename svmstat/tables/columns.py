"""Give one column, from Arrow, Polars or a database driver, the pandas type that means what its own type does."""

import datetime
from decimal import Decimal
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from svmstat.errors import DataError
from svmstat.tables.levels import plain, sort_levels

_FLOAT_DIGITS, _EXACT_BELOW = 15, 2**53
_TIME_CELLS = (
    *(datetime.date, datetime.time, datetime.timedelta),
    *(np.datetime64, np.timedelta64, pd.Period, pd.DateOffset),
)


def library_of(value: object) -> str:
    """The package that an object comes from, which can be told without importing any."""
    return type(value).__module__.partition(".")[0]


def is_foreign_column(values: object) -> bool:
    """Whether this is a Polars Series or an Arrow array."""
    is_foreign = library_of(values) in ("polars", "pyarrow")
    return is_foreign and hasattr(values, "to_numpy") and not hasattr(values, "columns")


def as_column(values: Any) -> Any:
    """A column from Polars, Arrow or pandas as a `typed` Series. Anything else comes back as it is."""
    if not is_foreign_column(values):
        return typed(values) if isinstance(values, pd.Series) else values
    if library_of(values) == "polars":
        return _from_polars(values)
    return arrow_column(pa.chunked_array([values]) if isinstance(values, pa.Array) else values)


def typed(column: pd.Series) -> pd.Series:
    """The column in a type that pandas can compute with. Most are so already, and come back as they are."""
    if isinstance(column.dtype, pd.ArrowDtype):
        values = arrow_column(column.array.__arrow_array__())
    elif column.dtype == np.float16:  # pandas cannot index by these
        return column.astype(float)
    elif column.dtype == object and _holds_numbers(column):
        values = _from_numbers(column)
    else:
        return column
    return pd.Series(values.array, column.index, values.dtype, column.name)


def as_objects(column: pd.Series) -> np.ndarray:
    """The cells as Python's objects, with None for a missing one."""
    return column.to_numpy(dtype=object, na_value=cast(Any, None))


def holds_times(column: pd.Series) -> bool:
    """Whether a `typed` column has dates, times, durations or periods, other than as declared categories."""
    if column.dtype != object:
        return column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)
    return any(issubclass(kind, _TIME_CELLS) for kind in _cell_types(column))


def holds_collections(column: pd.Series) -> bool:
    """Whether a `typed` column has lists, records or buffers, which cannot serve as labels."""
    return column.dtype == object and any(
        kind.__hash__ is None or kind is memoryview for kind in _cell_types(column)
    )


def check_single_values(column: pd.Series) -> None:
    if holds_collections(column):
        raise DataError(
            f'"{column.name}" has cells that are not single values, but lists or records. Give one value in each '
            'cell; str.join(" ") makes a text of a list of words.'
        )


def can_take_rows(column: pd.Series) -> bool:
    """Whether rows can be picked from a pandas Arrow column, as they cannot from string views or runs."""
    try:
        column.array.__arrow_array__().slice(0, 0).take(np.zeros(0, int))
    except NotImplementedError:
        return False
    return True


def arrow_column(column: pa.ChunkedArray, *, levels_declared: bool = False) -> pd.Series:
    """One Arrow column. `levels_declared` says that even an unordered dictionary lists its levels in order."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _from_dictionary(column, levels_declared or kind.ordered)
    if types.is_run_end_encoded(kind):
        return arrow_column(pc.run_end_decode(column))
    if types.is_decimal(kind):
        return _from_decimals(column)
    if types.is_float16(kind):
        return pd.Series(column.to_numpy(), dtype=float)
    if column.null_count and (types.is_integer(kind) or types.is_boolean(kind)):
        values = column.fill_null(pa.scalar(0).cast(kind)).to_numpy()
        masked = pd.arrays.BooleanArray if types.is_boolean(kind) else pd.arrays.IntegerArray
        return pd.Series(masked(values, column.is_null().to_numpy()))
    if types.is_string_view(kind):
        column = column.cast(pa.large_string())
    if isinstance(kind, pa.BaseExtensionType) and not kind.extension_name.startswith("pandas."):
        return pd.Series(column.to_pylist(), dtype=object)  # such as a UUID, whose storage is bare bytes
    try:
        return column.to_pandas(date_as_object=False, integer_object_nulls=True)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # a union, a list of views, a time in nanoseconds
        return pd.Series(column.to_pylist(), dtype=object)


def as_categories(values: pd.Series, *, ordered: bool = False) -> pd.Series:
    """A categorical with the levels that R's ``factor()`` would give, whatever the order of the rows."""
    values = values.astype("category")
    counts = values.value_counts(sort=False)
    levels = {plain(level): level for level in counts.index[counts > 0]}
    return values.cat.set_categories([levels[label] for label in sort_levels(levels)], ordered=ordered)


def _from_polars(column: Any) -> pd.Series:
    if not column.dtype.is_object():  # Arrow would be given the objects' addresses
        try:
            return as_column(column.to_arrow())
        except pa.ArrowInvalid:  # Arrow has no 128-bit integers
            pass
    return typed(pd.Series(column.to_list(), dtype=object))


def _from_dictionary(column: pa.ChunkedArray, levels_declared: bool) -> pd.Series:
    """Each chunk has a dictionary of its own, in which a value may be repeated, missing or never used."""
    dictionaries = pa.chunked_array([chunk.dictionary for chunk in column.chunks], column.type.value_type)
    entries = arrow_column(dictionaries)
    places, start = [np.zeros(0, np.int64)], 0
    for chunk in column.chunks:
        own = chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        places.append(np.where(own < 0, -1, own + start))
        start += len(chunk.dictionary)
    rows = np.concatenate(places)
    if pa.types.is_nested(column.type.value_type) or (holds_times(entries) and not levels_declared):
        return pd.Series(entries.array.take(rows, allow_fill=True))
    codes, levels = pd.factorize(entries)
    values = pd.Series(pd.Categorical.from_codes(np.append(codes, -1)[rows], levels, column.type.ordered))
    return values if levels_declared else as_categories(values)


def _from_decimals(column: pa.ChunkedArray) -> pd.Series:
    # The type decides where it can, so that every batch of a file is read alike.
    is_long_whole = column.type.scale <= 0 and column.type.precision - column.type.scale > _FLOAT_DIGITS
    if is_long_whole:
        try:
            return arrow_column(column.cast(pa.int64()))
        except pa.ArrowInvalid:
            return _from_numbers(pd.Series(column.to_pylist(), dtype=object))
    # Arrow's direct cast can miss the nearest float, which the same digits in a text file would give.
    floats = column.cast(pa.string()).cast(pa.float64()).to_pandas()
    is_exact = not (floats.abs() >= _EXACT_BELOW).any()
    return floats if is_exact else _from_numbers(pd.Series(column.to_pylist(), dtype=object))


def _cell_types(column: pd.Series) -> set[type]:
    if pd.api.types.infer_dtype(column) == "string":  # far quicker, and the usual case
        return {str}
    return set(map(type, column.dropna().tolist()))


def _holds_numbers(column: pd.Series) -> bool:
    kinds = _cell_types(column)
    return bool(kinds) and all(
        issubclass(kind, Real | Decimal) and not issubclass(kind, bool | np.timedelta64) for kind in kinds
    )


def _from_numbers(column: pd.Series) -> pd.Series:
    """Floats, unless the cells are integers, or whole numbers that floats would not tell apart."""
    cells = as_objects(column)
    floats = cells.astype(float)
    known = ~np.isnan(floats)
    if pd.api.types.infer_dtype(cells) != "integer":
        is_long = np.isfinite(floats[known]).all() and (np.abs(floats) >= _EXACT_BELOW).any()
        if not is_long or any(isinstance(cell, float) or cell != int(cell) for cell in cells[known]):
            return pd.Series(floats)
    cells = np.where(known, cells, 0)
    try:
        whole = cells.astype(np.int64)
    except OverflowError:
        return pd.Series([int(cell) for cell in cells], dtype=object).where(known, None)
    return pd.Series(whole if known.all() else pd.arrays.IntegerArray(whole, ~known))
