"""Refuse predictors that would be fitted without complaint and predict nothing: ids, dates and stray text."""

import re
import shlex

import pandas as pd

from svmstat.cli.options import type_option
from svmstat.errors import DataError, counted, quoted
from svmstat.tables.columns import holds_times
from svmstat.tables.dates import is_date
from svmstat.tables.formula import backtick
from svmstat.tables.ids import is_numeric_id, is_text_id
from svmstat.tables.reading.numbers import CODE, any_number

_FEW_VERSIONS, _FEW_CATEGORIES = 5, 20


def check_predictor(column: pd.Series, *, is_named: bool, is_typed: bool) -> None:
    """`is_named` says that the formula spells the column out, and `is_typed` that --col-type does."""
    name, kind = str(column.name), column.dtype.kind
    leave_out = f'Leave it out, as in "... - {backtick(name)}"'
    as_number, as_text = type_option(name, "number"), type_option(name, "text")
    if kind in "iuf" and not (is_named or is_typed) and is_numeric_id(column):
        raise DataError(f'"{name}" looks like an id. {leave_out}, or pass {as_number} if it is a predictor.')
    is_unasked_text = kind == "O" and not (is_typed or isinstance(column.dtype, pd.CategoricalDtype))
    labels = list(map(str, column.head(1000).dropna().unique())) if is_unasked_text else []
    if holds_times(column) or (labels and all(map(is_date, labels))):
        raise DataError(f'"{name}" holds dates. {leave_out}, or pass {as_text} to make each a category.')
    if _are_measurements(labels):
        raise DataError(
            f'"{name}" holds numbers as text, such as {quoted(labels[:1])}. Pass {as_number}, or {as_text} '
            "if they are categories."
        )
    if kind == "O" and is_text_id(column.value_counts().to_numpy(), cautious=True):
        raise DataError(
            f'"{name}" has {column.nunique():,} different texts in {counted(len(column), "row")}, such as '
            f'{quoted(column.dropna()[:1])}. Leave an id out, as in "... - {backtick(name)}"; for free text '
            f"pass --text {shlex.quote(name)}; for numbers pass {as_number}."
        )


def _are_measurements(labels: list[str]) -> bool:
    """More numbers than would be grades or versions, none of which is written as a code."""
    few = _FEW_VERSIONS if re.search("[.,]", "".join(labels)) else _FEW_CATEGORIES
    return len(labels) > few and all(any_number(one) and not re.fullmatch(CODE, one) for one in labels)
