"""Find labels that differ only in how they were typed, and merge them on request."""

from __future__ import annotations

import unicodedata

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
    labels = pd.Series(column.unique()).dropna().tolist()
    if max(len(labels), len(settled)) > MOST_LABELS:
        return column
    if len({label_key(str(label)) for label in labels}) < len(labels):
        counts = column.value_counts()
        labels.sort(key=lambda label: (-counts[label], str(label)))
    spellings: dict[str, list[str]] = {}
    for label in labels:
        spellings.setdefault(label_key(str(label)), []).append(label)
    if not settled and len(spellings) > max(column.count() / 2, 2):  # too few repeats for labels
        return column
    groups = (dict.fromkeys([settled.setdefault(key, found[0]), *found]) for key, found in spellings.items())
    rivals = [list(group) for group in groups if len(group) > 1]
    if not rivals:
        return column
    if rule == "check":
        row = column.index[column == rivals[0][1]][0] + 1
        raise FileError(
            f'Column "{column.name}" has labels that differ only in letter case or typing: '
            f'{quoted(rivals[0])} (see data row {row:,}). Pass labels="merge" to use the commonest '
            'spelling, or labels="keep" if they are different things.'
        )
    merged = {other: commonest for commonest, *others in rivals for other in others}
    text = column.astype(object).replace(merged)
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = dict.fromkeys(merged.get(level, level) for level in column.cat.categories)
        return text.astype(pd.CategoricalDtype(list(levels), column.cat.ordered))
    return text.astype(column.dtype)
