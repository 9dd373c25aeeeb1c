"""The one place that decides whether a column names its rows, and so can predict nothing."""

import re

import numpy as np
import pandas as pd

from svmstat.tables.names import clean_name

_ID_NAME = re.compile(r"^id_|(^|_)(id|uid|key|no|nr)$|_number$|^(index|row|row_?names?|unnamed_0)$")
_FEWEST_IDS, _FEW_VALUES = 4, 20


def is_text_id(counts: np.ndarray, *, cautious: bool = False) -> bool:
    """Whether most rows have a text of their own, given how many rows have each.

    To be `cautious` is to count a text once however many rows share it. That suits a column that nobody chose.
    """
    own = np.count_nonzero(counts if cautious else counts == 1)
    fewest = _FEW_VALUES + 1 if cautious else _FEW_VALUES
    return bool(own >= fewest and 2 * own > counts.sum())


def is_numeric_id(column: pd.Series) -> bool:
    """Whole numbers that are named as an id and mostly differ, or that count the rows."""
    if len(column) < _FEWEST_IDS:
        return False
    if _ID_NAME.search(clean_name(str(column.name))):
        return bool((column.dropna() % 1 == 0).all()) and 2 * column.nunique() > column.count()
    start = column.iloc[:2].dropna().tolist()
    is_long = len(column) > _FEW_VALUES
    return is_long and start in ([0, 1], [1, 2]) and bool(column.diff().iloc[1:].eq(1).all())
