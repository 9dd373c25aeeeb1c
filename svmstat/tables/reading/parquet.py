"""Read a Parquet file, or a folder of them as Spark, Dask and Arrow write it."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from svmstat.errors import FileError
from svmstat.tables.frames import from_arrow
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.text import TEXT


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    data, keys = _dataset(path)
    saved = data.schema.pandas_metadata or {}
    index = [name for name in saved.get("index_columns", []) if isinstance(name, str)]
    typer = ColumnTyper([name for name in data.schema.names if name not in index], options)
    size = options.rows_at_once(len(typer.needed))
    scanner = data.scanner([*typer.needed, *index], batch_size=size, batch_readahead=1, fragment_readahead=1)
    is_streamed = options.chunk_rows and data.count_rows()
    for piece in map(pa.table, filter(len, scanner.to_batches())) if is_streamed else [scanner.to_table()]:
        frame = from_arrow(piece.replace_schema_metadata(data.schema.metadata))
        table = typer.table({one: (piece if one in keys else frame)[one] for one in typer.needed}, len(piece))
        yield table.set_axis(frame.index) if index else table


def _dataset(path: Path) -> tuple[ds.Dataset, list[str]]:
    """The files in the order of their numbers, and the columns that only folders such as year=2020 hold."""
    is_delta = (path / "_delta_log").exists()  # which also holds its deleted rows
    if is_delta or (path.is_dir() and not any(path.rglob("*.p*q*"))):
        raise FileError("This is not a folder of plain Parquet files. Give the name of a saved file.")
    found = ds.dataset(path, partitioning="hive")
    schemas = [part.physical_schema for part in found.get_fragments()]
    stored = pa.unify_schemas(schemas, promote_options="permissive")
    keys = pa.schema([(name, TEXT) for name in found.schema.names if name not in stored.names])
    files = sorted(found.files, key=lambda name: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name))
    schema, folders = pa.unify_schemas([stored, keys]), ds.partitioning(keys, flavor="hive")
    return ds.dataset(files, schema, partitioning=folders, partition_base_dir=path.as_posix()), keys.names
