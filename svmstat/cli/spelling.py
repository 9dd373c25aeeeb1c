"""Match the labels of a new file with those that a model knows."""

import re
from collections.abc import Collection
from typing import cast

import pandas as pd

from svmstat.errors import FileError, quoted
from svmstat.tables.reading.labels import label_key
from svmstat.tables.reading.options import LabelRule


def respell(column: pd.Series, known: Collection[str], rule: LabelRule) -> pd.Series:
    """The column with the `known` spelling of each label that has just one, or an error that shows both."""
    if not (new := set(column.dropna().unique()).difference(known)):
        return column
    # Reading trims cells, and a file may write the level 1 as 1.0 or True as TRUE. That leaves no doubt.
    exact = {_as_value(label): label for label in known}
    same = {label: exact[value] for label in new if (value := _as_value(label)) in exact}
    column, new = column.replace(same) if same else column, new.difference(same)
    if rule == "keep":
        return column
    spellings: dict[str, set[str]] = {}
    for label in known:
        spellings.setdefault(label_key(label), set()).add(label)
    meant = {
        label: min(found) for label in new if len(found := spellings.get(label_key(str(label)), ())) == 1
    }
    if not meant:
        return column
    if rule == "check":
        row = cast(int, column.isin(meant).idxmax())
        raise FileError(
            f'Data row {row + 1:,} of "{column.name}" has {quoted([column[row]])} where the model has '
            f'{quoted([meant[column[row]]])}. Pass labels="merge" if they are the same, or labels="keep" if not.'
        )
    return column.replace(meant)


def _as_value(label: str) -> str:
    text = label.strip()
    return text.lower() if text.lower() in ("true", "false") else re.sub(r"^(-?\d+)\.0$", r"\1", text)
