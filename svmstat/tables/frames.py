"""Accept a pandas, Polars or Arrow table wherever a DataFrame is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd

from svmstat.errors import ArgumentError, DataError, missing_column, quoted

FrameLike: TypeAlias = Any
"""A pandas DataFrame, anything with ``to_pandas()``, or a mapping of names to columns."""


def as_frame(data: FrameLike, argument: str = "data") -> pd.DataFrame:
    """The data as a DataFrame with distinct column names. The caller's object is never changed."""
    if isinstance(data, pd.DataFrame):
        frame = data
    elif hasattr(data, "to_pandas"):
        frame = pd.DataFrame(data.to_pandas())
    elif isinstance(data, Mapping):
        one_row = all(pd.api.types.is_scalar(value) for value in data.values())
        try:
            frame = pd.DataFrame([data] if one_row else data)
        except UnicodeEncodeError as error:
            raise broken_text(argument, error) from None
        except ValueError as error:
            raise DataError(f"{argument} is not a table: {error}. Give columns of one length.") from error
    else:
        remedy = "Read the file with read_table()." if isinstance(data, str) else "Give a DataFrame."
        raise DataError(f"{argument} is a {type(data).__name__}, not a table with named columns. {remedy}")
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise DataError(
            f"{argument} has duplicate column names: {quoted(repeated)}. Rename them, or call clean_names()."
        )
    return frame


def broken_text(where: str, error: UnicodeEncodeError) -> DataError:
    """The error for a lone surrogate, which is left when text is cut in the middle of an emoji."""
    near = error.object[max(error.start - 20, 0) : error.start + 20]
    return DataError(
        f"{where} has half of a character (a lone surrogate) in {near!a}. "
        'Repair each text with text.encode(errors="replace").decode().'
    )


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """One column, or an error that suggests the nearest name."""
    if not pd.api.types.is_scalar(name):
        raise ArgumentError(f"A {type(name).__name__} is not a column name. Give the name of one column.")
    if name in frame.columns:
        return frame[name]
    for label in frame.columns.tolist():
        if str(label) == str(name):  # a formula can name the column 3 only as "3"
            return frame[label]
    raise missing_column(name, frame.columns)


def has_column(frame: pd.DataFrame, name: str) -> bool:
    """Whether `column_of` would find the name."""
    return name in frame.columns or name in map(str, frame.columns.tolist())
