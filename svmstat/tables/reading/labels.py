"""Find labels that differ only in how they were typed, and merge them on request."""

import unicodedata
from typing import Any, cast

import pandas as pd

from svmstat.errors import FileError, quoted
from svmstat.tables.reading.options import LabelRule

MOST_LABELS = 1000
"""A column with more distinct values is taken for free text or ids, where case may mean something."""


def label_key(label: str) -> str:
    """What remains of a label without its case, letter width, repeated spaces and final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def settle_labels(column: pd.Series, rule: LabelRule, settled: dict[str, str]) -> pd.Series:
    """The column with one spelling for each label, or an error that shows the rival spellings.

    `settled` carries the spelling of each label's key from one chunk to the next.
    """
    is_text = isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(column) == "string"
    if rule == "keep" or not is_text or column.head(20 * MOST_LABELS).nunique() > MOST_LABELS:
        return column
    counts: dict[Any, int] = column.value_counts().loc[lambda counts: counts > 0].to_dict()
    if max(len(counts), len(settled)) > MOST_LABELS:
        return column
    commonest_first = sorted(counts, key=lambda label: (-counts[label], str(label)))
    keys = {label: label_key(str(label)) for label in commonest_first}
    if not settled and len(set(keys.values())) > max(column.count() / 2, 2):  # too few repeats for labels
        return column
    merged = {label: settled[key] for label, key in keys.items() if settled.setdefault(key, label) != label}
    if not merged:
        return column
    if rule == "check":
        rival, usual = next(iter(merged.items()))
        raise FileError(
            f'Column "{column.name}" has labels that differ only in letter case or typing: '
            f"{quoted([usual, rival])} (see data row {cast(int, column.eq(rival).idxmax()) + 1:,}). Pass "
            'labels="merge" to use the commonest spelling, or labels="keep" if they are different things.'
        )
    text = column.astype(object).replace(merged)
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = dict.fromkeys(merged.get(level, level) for level in column.cat.categories)
        return text.astype(pd.CategoricalDtype(list(levels), column.cat.ordered))
    return text.astype(column.dtype)
