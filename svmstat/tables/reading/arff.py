"""Read Weka's ARFF, dense or sparse, with the types that its header declares."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import arff
import pandas as pd

from svmstat.tables.dates import DateOrder
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.options import ReadOptions
from svmstat.tables.reading.source import open_text
from svmstat.tables.reading.text import text_column

_DECLARATION = re.compile(r"""(?i)^@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(\w*)(.*)""")
_SIMPLER = {"date": "string", "integer": "numeric", "real": "numeric"}


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    orders = {}

    def declared_again(match: re.Match[str]) -> str:  # the library has no dates, and truncates "integer"
        if (kind := match[2].lower()) == "date":
            orders[match[1].strip("'\"")] = "".join(dict.fromkeys(re.findall("[yMd]", match[3]))).lower()
        return f"@attribute {match[1]} {_SIMPLER.get(kind, kind or match[3])}"

    with open_text(path, options.encoding) as file:
        content = arff.load(_DECLARATION.sub(declared_again, line.strip().expandtabs(1)) for line in file)
    typer, columns = ColumnTyper([name for name, _ in content["attributes"]], options), {}
    for at, (name, kind) in enumerate(content["attributes"]):
        cells = [row[at] for row in content["data"]]
        if isinstance(kind, list):
            columns[name] = pd.Series(pd.Categorical(cells, list(dict.fromkeys(kind))))
        elif name in orders:
            columns[name] = text_column(cells)
            typer.conversion(name).convention = orders[name] if orders[name] in get_args(DateOrder) else ""
        else:
            columns[name] = pd.Series(cells, dtype=None if kind == "STRING" else float)
    yield typer.table(columns, len(content["data"]))
