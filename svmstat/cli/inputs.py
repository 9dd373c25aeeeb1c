"""Read the columns that a formula or a saved model needs, and hold out test rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import svmstat as sv
from svmstat.cli.options import FileOptions, SplitOptions
from svmstat.cli.spelling import respell
from svmstat.cli.suspects import check_predictor
from svmstat.errors import ArgumentError, missing_column
from svmstat.preprocessing.transforms.levels import Encode, Relevel
from svmstat.tables.formula import backtick, named_columns, parse_formula
from svmstat.tables.names import NameMatcher, clean_name
from svmstat.tables.reading.options import COPY, USUAL_MISSING
from svmstat.workflows.fitted import FittedWorkflow

_FILE_TYPES = {"double": "number", "integer": "number", "nominal": "text"}


class Dataset(NamedTuple):
    """The columns of a formula under clean names. `texts` are the predictors that hold free text."""

    data: pd.DataFrame
    outcome: str
    texts: list[str]

    @property
    def formula(self) -> str:
        return f"{backtick(self.outcome)} ~ ."


def read_formula(file: Path, formula: str, texts: list[str], reading: FileOptions) -> Dataset:
    """The predictors in the formula's order, then the outcome."""
    renamed: dict[str, str] = {}
    text_columns: list[str] = []

    def choose(names: list[str]) -> list[str]:
        find = NameMatcher(names).find
        # Without the guard, x^2 would pass for a column called x2.
        outcome, predictors = parse_formula(
            formula, names, find=lambda term: None if re.search("[:*^]", term) else find(term)
        )
        if outcome is None:
            raise ArgumentError(f'The formula "{formula}" has no outcome. Write it as "outcome ~ a + b".')
        for text in texts:
            if (column := find(text)) not in predictors:
                raise missing_column(text, predictors, "For --text, the formula's right side")
            text_columns.append(str(column))
        cleaned = {name: clean_name(name) for name in names}
        counts = Counter(cleaned.values())
        # Names that would clash stay as they are, since a numbered name would depend on the column order.
        renamed.update({name: cleaned[name] if counts[cleaned[name]] == 1 else name for name in names})
        return [*predictors, outcome]

    arguments = reading.arguments(dict.fromkeys(texts, "text"))
    data = sv.read_table(file, columns=choose, **arguments)
    find = NameMatcher(data.columns).find
    named, typed = set(map(find, named_columns(formula))), set(map(find, arguments["col_types"]))
    for name, dtype in data.dtypes.iloc[:-1].items():
        if name not in text_columns and not isinstance(dtype, pd.SparseDtype):
            check_predictor(data[name], is_named=name in named, is_typed=name in typed)
    data = data.rename(columns=renamed)
    return Dataset(data, data.columns[-1], list(dict.fromkeys(renamed[name] for name in text_columns)))


class ModelColumns:
    """Reads a model's columns from any file, under the model's names and with its types."""

    def __init__(self, fit: FittedWorkflow, names: Sequence[str], keep: Sequence[str] = ()) -> None:
        self._fit, self._names, self._keep = fit, list(names), keep
        kinds = {name: fit.prepared.schema.kinds[name] for name in names}
        if not any(isinstance(label, str) for label in fit.classes):  # classes may be numbers
            kinds.pop(fit.outcome, None)
        self._types = {name: _FILE_TYPES[kind] for name, kind in kinds.items() if kind in _FILE_TYPES}
        self._sources: list[str] = []
        self._kept: list[str] = []

    def table(self, file: Path, reading: FileOptions) -> pd.DataFrame:
        return self._renamed(sv.read_table(file, columns=self._choose, **reading.arguments(self._types)))

    def chunks(self, file: Path, reading: FileOptions) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The model's columns and the kept ones, a piece at a time. Labels answer to the model's spelling."""
        levels, rows = {name: own for name, own in _known_levels(self._fit).items() if name in self._names}, 0
        # A level of the model's, such as Namibia's NA, is no gap.
        gaps = set(USUAL_MISSING).difference(reading.na or ())
        no_gaps = {name: found for name, own in levels.items() if (found := gaps.intersection(own))}
        arguments = reading.arguments(self._types)
        arguments.update(labels="keep", skip_empty_rows=False, copies=[*self._keep, *no_gaps])
        for chunk in sv.read_chunks(file, columns=self._choose, **arguments):
            chunk.index = pd.RangeIndex(rows, rows := rows + len(chunk))
            data = self._renamed(chunk)
            for name, found in no_gaps.items():
                written = chunk[COPY + self._sources[self._names.index(name)]]
                data[name] = data[name].mask(written.isin(found), written)
            for name in levels:
                data[name] = respell(data[name], levels[name], reading.labels)
            yield data, chunk[[COPY + name for name in self._kept]].set_axis(self._kept, axis="columns")

    def _choose(self, names: list[str]) -> list[str]:
        find = NameMatcher(names).find
        sources: dict[str, str] = {}
        unclaimed = set(names)
        for name in sorted(self._names, key=lambda name: find(name) != name):  # exact names have first claim
            if (source := find(name)) is None or source not in unclaimed:
                raise missing_column(name, names, "The file")
            sources[name] = source
            unclaimed.remove(source)
        self._sources = [sources[name] for name in self._names]
        self._kept = list(dict.fromkeys(find(name) or name for name in self._keep))
        return self._sources

    def _renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[self._sources].set_axis(self._names, axis="columns")


def _known_levels(fit: FittedWorkflow) -> dict[str, list[str]]:
    """The levels that the fit's steps know, for each column that ends as a category."""
    levels: dict[str, list[str]] = {}
    for transform in reversed([step.transform for step in fit.prepared.steps]):
        if isinstance(transform, Encode):
            levels |= {part.column: list(part.levels) for part in transform.parts}
        elif isinstance(transform, Relevel):
            for rule in transform.rules:
                if rule.column in levels:
                    levels[rule.column] += rule.levels
    return levels


def class_strata(data: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """The data with classes that are numbers declared, so that they are not cut at their quartiles."""
    return data.astype({outcome: "category"}) if data[outcome].dtype.kind in "iuf" else data


def hold_out(
    data: pd.DataFrame, outcome: str, split: SplitOptions, *, classifies: bool
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The training rows, and the test rows if there are any."""
    if not split.test_size:
        if split.stratify:
            raise ArgumentError("--stratify has no split to act on. Add --test-size, such as 0.25.")
        return data, None
    if not 0 < split.test_size < 1:
        raise ArgumentError(f"--test-size {split.test_size:g} cannot be used. Give a share, such as 0.25.")
    share = round(1 - split.test_size, 12)
    if share * len(data) < 1:
        raise ArgumentError(f"--test-size {split.test_size:g} leaves no rows to train on. Lower it.")
    parts = sv.initial_split(
        class_strata(data[[outcome]], outcome) if classifies else data[[outcome]],
        share,
        strata=outcome if split.stratify else None,
        pool=0,  # a rare class is the one that most needs its share
        seed=split.seed,
    )
    return data.iloc[parts.training_rows], data.iloc[parts.testing_rows]
