"""Read Weka's ARFF, dense or sparse, with the types that its header declares."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import arff
import pandas as pd

from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.source import open_text
from svmstat.tables.reading.text import text_column

_DECLARATION = re.compile(r"""^\s*(@attribute\s+('.*?'|".*?"|\S+))\s+(date|integer|real)\b(.*)""", re.I)


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    dates = {}

    def declared_again(match: re.Match[str]) -> str:  # the library has no dates, and truncates "integer"
        if is_date := match[3].lower() == "date":
            dates[match[2].strip("'\"")] = "".join(dict.fromkeys(re.findall("[yMd]", match[4]))).lower()
        return f"{match[1]} {'string' if is_date else 'numeric'}"

    with open_text(path, options.encoding) as file:
        content = arff.load(_DECLARATION.sub(declared_again, line.strip()) for line in file)
    columns = {}
    for at, (name, kind) in enumerate(content["attributes"]):
        cells = [row[at] for row in content["data"]]
        if isinstance(kind, list):
            columns[name] = pd.Series(pd.Categorical(cells, list(dict.fromkeys(kind))))
        elif kind == "STRING":
            columns[name] = text_column(cells) if name in dates else text_column(cells).to_pandas()
        else:
            columns[name] = pd.Series(cells, dtype=float)
    order: Any = next((one for one in dates.values() if one in ("dmy", "mdy")), options.date_order)
    yield ColumnTyper(list(columns), replace(options, date_order=order)).table(columns, len(content["data"]))
