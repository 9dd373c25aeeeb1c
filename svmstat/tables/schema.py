"""The one gate where a DataFrame becomes a Table, and new data are checked against the training columns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from svmstat.arrays import Floats
from svmstat.errors import DataError, missing_column, quoted
from svmstat.tables.blocks import NUMBER_KINDS, Block, Nominal, Numeric, Opaque
from svmstat.tables.columns import check_single_values, holds_collections, holds_times, typed
from svmstat.tables.frames import broken_text
from svmstat.tables.levels import label_text, plain
from svmstat.tables.table import CASE_WEIGHTS, OUTCOME, Table
from svmstat.threads import slices

Mode = Literal["classification", "regression"]

ColumnKind = Literal["double", "integer", "logical", "nominal", "other"]

FEW_WHOLE_NUMBERS = 10
_TALL_ROWS = 10_000  # from here a view of each column is cheaper than one copy of them all
_TINY_CELLS = 2_000  # up to here, converting the whole frame is cheaper than asking pandas for columns
_NUMBER_DTYPES: dict[str, ColumnKind] = {"f": "double", "i": "integer", "u": "integer", "b": "logical"}
_OBJECT_KINDS: dict[str, ColumnKind] = {"integer": "integer", "boolean": "logical"}


@dataclass(frozen=True)
class Schema:
    """The columns that a recipe was trained on."""

    kinds: dict[str, ColumnKind]
    """For each column, in order."""
    roles: dict[str, str]
    """The role of every column that is not a predictor."""

    @classmethod
    def of(
        cls, frame: pd.DataFrame, names: Sequence[str], roles: Mapping[str, str], mode: Mode | None
    ) -> Schema:
        """Describe the named columns. The outcome is nominal or numeric as the mode asks."""
        position, dtypes = _positions(frame, names), frame.dtypes.tolist()
        kinds = {
            name: _kind(dtypes[position[name]], partial(_column, frame, position[name])) for name in names
        }
        for name, role in roles.items():
            if role == OUTCOME and mode == "classification":
                kinds[name] = "nominal"
            elif role == CASE_WEIGHTS or (role == OUTCOME and mode == "regression"):
                kinds[name] = "double"
            elif role != OUTCOME and (
                kinds[name] == "integer" or holds_collections(_column(frame, position[name]))
            ):
                kinds[name] = "other"  # a long id would lose digits as a float, and a list is no label
        return cls(kinds, dict(roles))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        return tuple(name for name in self.kinds if name not in self.roles)

    @cached_property
    def outcome(self) -> str | None:
        return next((name for name, role in self.roles.items() if role == OUTCOME), None)

    def read(self, frame: pd.DataFrame, others: Collection[str] | None = None) -> Table:
        """The predictors, which must be there, and those `others` that are (by default, all)."""
        position = _positions(frame, self.predictors)
        wanted = self.roles if others is None else others
        names = [
            name for name in self.kinds if name not in self.roles or (name in wanted and name in position)
        ]
        dtypes = frame.dtypes.tolist()
        blocks: list[Block] = []
        groups: dict[Any, list[str]] = {}
        for name in names:
            kind = self.kinds[name]
            if kind in NUMBER_KINDS:
                dtype = dtypes[position[name]]
                storage = "plain" if isinstance(dtype, np.dtype) and dtype.kind in "fiub" else _storage(dtype)
                groups.setdefault((kind, storage, self.roles.get(name)), []).append(name)
            elif kind == "nominal":
                blocks.append(_nominal(name, _column(frame, position[name]), self.roles.get(name) == OUTCOME))
            else:
                blocks.append(Opaque(name, _column(frame, position[name]).array))
        # pandas cannot put every Arrow type in an array.
        at_once = frame.size <= _TINY_CELLS and pd.ArrowDtype not in map(type, dtypes)
        for (kind, storage, _), group in groups.items():
            places = [position[name] for name in group]
            blocks += _numeric_blocks(frame, group, places, kind, storage, at_once)
        return Table.of(blocks, len(frame), self.roles, names, frame.index)

    def blank(self, name: str, n_rows: int) -> Block:
        """A column of missing values, standing in for an outcome or id that new data need not have."""
        kind: Any = self.kinds[name]
        if kind in NUMBER_KINDS:
            return Numeric((name,), np.full((n_rows, 1), np.nan), kind)
        return Nominal(name, np.full(n_rows, -1), ())

    def blank_table(self, n_rows: int) -> Table:
        return Table.of([self.blank(name, n_rows) for name in self.kinds], n_rows, self.roles)


def natural_mode(outcome: pd.Series) -> Mode | None:
    """The mode that an outcome implies, or None for dates or a few whole numbers, which could be either."""
    outcome = typed(outcome)
    if holds_times(outcome):
        return None
    if _kind(outcome.dtype, lambda: outcome) not in ("double", "integer"):
        return "classification"
    values = np.asarray(outcome.dropna() if outcome.hasnans else outcome)
    for sample in (values[:1000], values):
        distinct = pd.unique(sample)
        if len(distinct) > FEW_WHOLE_NUMBERS:
            return "regression"
    if len(distinct) <= 2:
        return "classification"
    return None if (distinct == np.round(distinct.astype(float))).all() else "regression"


def stray_text(column: Nominal) -> list[str]:
    """The labels that keep a column from being numeric, if most of its rows are numbers."""
    if column.declared:
        return []
    common = np.argsort(-column.counts, kind="stable")[:10_000]
    labels = pd.Series([column.labels[position] for position in common.tolist()], dtype=object)
    is_text = pd.to_numeric(labels, errors="coerce").isna().to_numpy()
    counts = column.counts[common]
    return labels[is_text & (counts > 0)].tolist() if counts[~is_text].sum() > counts[is_text].sum() else []


def not_numeric(name: str, block: Any) -> DataError:
    """The error for a column that should hold numbers and does not."""
    if isinstance(block, Nominal) and (stray := stray_text(block)):
        return DataError(
            f'"{name}" is mostly numbers but holds the text {quoted(stray)}. Correct those cells or make them '
            'missing; if the column is a category, convert it with astype("category").'
        )
    if isinstance(block, Nominal):
        shown = [block.labels[position] for position in np.flatnonzero(block.counts)[:3]]
        return DataError(
            f'"{name}" holds text, such as {quoted(shown)}, where numbers are needed. Add step_dummy() for '
            "categories or step_tokenize() and step_tfidf() for free text, or leave the column out."
        )
    if block.kind == "tokens":
        return DataError(f'"{name}" holds tokens where numbers are needed. Add step_tf() or step_tfidf().')
    cells = block.values.dropna()
    kind = type(cells[0]).__name__ if cells.dtype.name == "object" and len(cells) else cells.dtype
    return DataError(
        f'"{name}" has the type {kind} where numbers are needed. Convert it, or give it '
        'another role with update_role(..., new_role="id").'
    )


def _positions(frame: pd.DataFrame, required: Sequence[str]) -> dict[str, int]:
    position = {str(name): index for index, name in enumerate(frame.columns.tolist())}
    for name in required:
        if name not in position:
            raise missing_column(name, position)
    return position


def _column(frame: pd.DataFrame, position: int) -> pd.Series:
    return typed(frame[frame.columns[position]])  # quicker than iloc


def _kind(dtype: Any, column: Callable[[], pd.Series]) -> ColumnKind:
    if isinstance(dtype, pd.ArrowDtype | pd.PeriodDtype | np.dtypes.ObjectDType):
        values = column()
        if holds_times(values):
            return "other"
        if values.dtype == object:
            return _OBJECT_KINDS.get(pd.api.types.infer_dtype(values), "nominal")
        dtype = values.dtype
    return "nominal" if dtype.kind in "OU" else _NUMBER_DTYPES.get(dtype.kind, "other")


def _storage(dtype: Any) -> str:
    return "sparse" if isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 else "converted"


def _nominal(name: str, column: pd.Series, keep_values: bool) -> Nominal:
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if _is_free_text(column):
        return _free_text(name, column)
    check_single_values(column)
    codes, found = (column.array.codes, column.array.categories) if declared else column.array.factorize()
    labels = found.tolist()
    if getattr(found.dtype, "storage", None) != "pyarrow":
        _check_text(name, labels)
    if not isinstance(found.dtype, pd.StringDtype):
        labels = [plain(label) if keep_values else label_text(label) for label in labels]
        if keep_values and any(isinstance(label, str) for label in labels):
            labels = [label_text(label) for label in labels]
        if len(set(labels)) < len(labels):  # 1 and "1" are one level
            merged, distinct = pd.factorize(np.array(labels, dtype=object))
            codes, labels = np.append(merged, -1)[codes], distinct.tolist()
    ordered = declared and bool(column.cat.ordered)
    return Nominal(name, codes.astype(np.intp, copy=False), tuple(labels), declared, ordered)


def _is_free_text(column: pd.Series) -> bool:
    arrow_text = isinstance(column.dtype, pd.StringDtype) and column.dtype.storage != "python"
    return arrow_text and len(column) >= _TALL_ROWS and column.iloc[:1000].nunique() > 900


def _free_text(name: str, column: pd.Series) -> Nominal:
    """Arrow's hash table would hold two more copies of texts that are nearly all different."""
    position: dict[str | None, int] = {None: -1}
    codes = np.empty(len(column), np.intp)
    for run in slices(len(column), _TALL_ROWS):
        texts = column.array[run].to_numpy(dtype=object, na_value=None).tolist()
        codes[run] = [position.setdefault(text, len(position) - 1) for text in texts]
    return Nominal(name, codes, tuple(position)[1:])


def _check_text(name: str, labels: list[Any]) -> None:
    try:
        for label in labels:
            if isinstance(label, str) and not label.isascii():
                label.encode()
    except UnicodeEncodeError as error:
        raise broken_text(f'"{name}"', error) from None


def _numeric_blocks(
    frame: pd.DataFrame, names: list[str], positions: list[int], kind: Any, storage: str, at_once: bool
) -> list[Numeric]:
    if storage == "sparse":
        return [Numeric(tuple(names), _sparse_values(frame, positions), kind)]
    if storage == "converted":
        columns = [_converted(name, _column(frame, at)) for name, at in zip(names, positions, strict=True)]
        return [Numeric(tuple(names), np.array(columns).T, kind)]
    if at_once:
        values = frame.to_numpy()[:, positions]
    elif len(frame) >= _TALL_ROWS and _column(frame, positions[0]).to_numpy().flags.c_contiguous:
        views = (frame[label].to_numpy(dtype=float) for label in frame.columns[positions].tolist())
        return [Numeric((name,), view[:, None], kind) for name, view in zip(names, views, strict=True)]
    else:
        values = _columns_at(frame, positions).to_numpy(float)
    return [Numeric(tuple(names), values.astype(float, copy=False), kind)]


def _converted(name: str, column: pd.Series) -> Floats:
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=float, na_value=np.nan)
    if (column.dtype.kind not in "OU" or holds_times(column)) and column.notna().any():
        raise not_numeric(name, Opaque(name, column.array))
    check_single_values(column)
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    stray = column[np.isnan(numbers) & column.notna().to_numpy()]
    if len(stray):
        raise DataError(
            f'"{name}" must hold numbers but has the text {quoted(stray.unique())} (first in row '
            f"{stray.index[0]}). Correct those cells or make them missing."
        )
    return numbers


def _sparse_values(frame: pd.DataFrame, positions: list[int]) -> Any:
    from scipy import sparse

    return sparse.csr_array(_columns_at(frame, positions).sparse.to_coo(), dtype=float)


def _columns_at(frame: pd.DataFrame, positions: list[int]) -> Any:
    adjacent = positions == list(range(positions[0], positions[-1] + 1))  # a slice copies nothing
    return frame.iloc[:, slice(positions[0], positions[-1] + 1) if adjacent else positions]
