"""Read GeoJSON, a JSON list of records, and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from svmstat.errors import FileError
from svmstat.tables.reading.columns import typer_of_cells
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.source import open_text


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    with open_text(path, options.encoding) as file:
        # Commas between the lines make a list of them, and keep the line numbers of any error.
        text, joins = re.subn(r"\}(?=[ \t]*\n\s*\{)", "},", file.read())
    content = json.loads(f"[{text}]" if joins else text)
    if isinstance(content, dict):
        content = [content] if "geometry" in content or options.format == "jsonl" else content.get("features")
    if not (isinstance(content, list) and all(isinstance(record, dict) for record in content)):
        raise FileError('The file is neither GeoJSON with "features" nor a list or lines of records.')
    records = (one["properties"] or {} if {"properties", "geometry"} <= set(one) else one for one in content)
    rows = [dict(_fields(record)) for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    typer, text = typer_of_cells({name: [row.get(name, "") for row in rows] for name in names}, options)
    yield typer.table(dict(zip(names, text, strict=True)), len(rows))


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, "" if value is None else value
