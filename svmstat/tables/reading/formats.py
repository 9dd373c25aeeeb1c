"""Read workbooks, Parquet, R data and JSON, each through its own library."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from svmstat.errors import FileError, quoted, suggestion, warn
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.grid import table_from_records, table_from_sheet
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.source import encoding_of, open_text, rows_at_once
from svmstat.tables.reading.text import TEXT


def read_workbook(path: Path, options: ReadOptions) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False)
        for name in book.sheet_names
        if options.sheet in (None, name)
    }
    tables = [name for name, sheet in sheets.items() if sheet.width > 1 and sheet.height > 1]
    filled = [name for name, sheet in sheets.items() if sheet.height]
    name = _choose(options.sheet, book.sheet_names, tables or filled or book.sheet_names, "sheet")
    return table_from_sheet(sheets[name].to_python(skip_empty_area=False), options)


def read_r_data(path: Path, options: ReadOptions, *, several: bool) -> pd.DataFrame:
    import rdata

    with warnings.catch_warnings():
        # rdata warns of every class it does not know, such as a tibble's, and then reads the data frame.
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_file(path, extension=".rda" if several else ".rds")
        constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _r_date("D"), "POSIXct": _r_date("s")}
        content = rdata.conversion.convert(parsed, constructors, default_encoding=options.encoding or "utf-8")
    objects = content if isinstance(content, Mapping) else {"": content}
    frames = [name for name, value in objects.items() if isinstance(value, pd.DataFrame)]
    if not frames:
        raise FileError("The file holds no data frame. In R, save as.data.frame() of the object.")
    frame = objects[_choose(options.sheet, frames, frames, "data frame")]
    table = pd.DataFrame({str(name): _plain_dtype(column) for name, column in frame.items()})
    typed = ColumnTyper(list(table.columns), options).from_typed(table.reset_index(drop=True))
    return typed if table.index.dtype.kind in "iu" else typed.set_axis(table.index.astype(TEXT))


def read_parquet(path: Path, options: ReadOptions, chunk_rows: int | None) -> Iterator[pd.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        typer = ColumnTyper(list(map(str, file.schema_arrow.empty_table().to_pandas().columns)), options)
        columns = list(dict.fromkeys([*typer.chosen, *typer.copied]))
        as_text = {*typer.copied, *(name for name, kind in typer.given.items() if kind == "text")}
        wanted = {"columns": columns, "use_pandas_metadata": True}
        streaming, size = chunk_rows and file.metadata.num_rows, rows_at_once(len(columns), chunk_rows)
        count = 0
        for batch in file.iter_batches(size, **wanted) if streaming else [file.read(**wanted)]:
            frame = batch.to_pandas().rename(columns=str)
            for field in batch.schema:
                if field.name in frame and pa.types.is_decimal(field.type):
                    frame[field.name] = frame[field.name].astype("float64")
                elif field.name in frame and pa.types.is_boolean(field.type) and frame[field.name].hasnans:
                    frame[field.name] = frame[field.name].astype("boolean")
                elif field.name in as_text and pa.types.is_integer(field.type) and frame[field.name].hasnans:
                    # Gaps make floats of whole numbers, and a long id would lose digits.
                    frame[field.name] = np.array(batch[field.name].to_pylist(), dtype=object)
            table = typer.from_typed(frame.set_axis(pd.RangeIndex(count, count := count + len(frame))))
            yield table if isinstance(frame.index, pd.RangeIndex) else table.set_axis(frame.index)


def read_json(path: Path, options: ReadOptions) -> pd.DataFrame:
    with open_text(path, options.encoding or encoding_of(path)) as file:
        content = json.load(file)
    if isinstance(content, dict) and "properties" in content and "geometry" in content:
        content = {"features": [content]}
    if isinstance(content, dict) and _are_records(features := content.get("features")):
        content = [feature.get("properties") or {} for feature in features]
    if not _are_records(content):
        raise FileError('The file is neither GeoJSON with "features" nor a JSON list of records.')
    return table_from_records(content, options)


def _are_records(content: Any) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(content, list) and all(isinstance(item, dict) for item in content)


def _choose(asked: str | None, names: list[str], tables: list[str], noun: str) -> str:
    if asked is not None:
        if asked not in names:
            raise FileError(f'The file has no {noun} called "{asked}". {suggestion(asked, names)}')
        return asked
    if len(tables) > 1:
        warn(f'Read the {noun} "{tables[0]}" and not {quoted(tables[1:])}. To read another, pass sheet=.')
    return tables[0]


def _r_date(unit: str) -> Any:
    return lambda values, _: pd.to_datetime(np.ma.filled(values.astype(float), np.nan), unit=unit).to_numpy()


def _plain_dtype(column: pd.Series) -> pd.Series:
    """The dtype that the column would have from a CSV file, except for what R's type says of its meaning.

    Factors keep their levels. Integers with gaps stay integers, which R rounds imputed values to.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(column.cat.categories.astype(TEXT))
    if column.dtype.kind in "iu":
        return column.astype("Int64" if column.hasnans else "int64")
    if column.dtype.kind == "f":  # R's NA is a signalling NaN, on which numpy's arithmetic warns
        return column.astype("float64").mask(column.isna())
    if column.dtype.kind == "b" and not column.hasnans:
        return column.astype(bool)
    return column.astype(TEXT) if isinstance(column.dtype, pd.StringDtype) else column
