"""``svmstat predict``: score a file piece by piece, and write text that a spreadsheet will not run."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from svmstat.cli.console import json_values
from svmstat.cli.inputs import ModelColumns
from svmstat.cli.options import FileOptions
from svmstat.errors import ArgumentError, collect_warnings, counted, quoted, warn
from svmstat.files import open_output
from svmstat.progress import progress
from svmstat.tables.levels import plain
from svmstat.tables.prediction_names import PRED_CLASS
from svmstat.tables.reading.numbers import SPELLINGS
from svmstat.workflows.fitted import FittedWorkflow

_FORMULA_START = r"\s*[-+=@＝＋－＠][\s\S]"
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".rds", ".rda", ".gz", ".zip")
_MOST_WARNINGS = 10


def predictions(
    fit: FittedWorkflow, file: Path, reading: FileOptions, *, keep: list[str], scores: bool
) -> Iterator[pd.DataFrame]:
    """The kept columns and the predictions, in chunks."""
    rows, unscored, first_unscored = 0, 0, 0
    notes: dict[str, type] = {}
    with progress("Predicting", unit="rows") as bar:
        for data, kept in ModelColumns(fit, fit.predictors, keep).chunks(file, reading):
            with collect_warnings() as caught:
                predicted = fit.all_predictions(data) if scores else fit.predict(data)
            notes |= {str(note): type(note) for note in caught if len(notes) < _MOST_WARNINGS}
            if clash := kept.columns.intersection(predicted.columns).tolist():
                remedy = "Rename that column."
                raise ArgumentError(f"--keep {quoted(clash)} would clash with a prediction. {remedy}")
            if PRED_CLASS in predicted:
                predicted[PRED_CLASS] = _labels(predicted[PRED_CLASS])
            missing = predicted.iloc[:, 0].isna().to_numpy()
            if missing.any() and not unscored:
                first_unscored = rows + int(missing.argmax()) + 1
            rows, unscored = rows + len(data), unscored + int(missing.sum())
            bar.advance(len(data))
            yield pd.concat([kept.reset_index(drop=True), predicted.reset_index(drop=True)], axis="columns")
    for message, category in notes.items():
        warn(message, category)
    if unscored:
        warn(
            f"No prediction for {counted(unscored, 'row')} of {rows:,}, where a predictor is missing or is a "
            f"new category. The first is data row {first_unscored:,}."
        )
    if not rows:
        warn(f"{file.name} has no data rows.")


def _labels(classes: pd.Series) -> pd.Series:
    """Each class as a value of its own type. Beside a gap, pandas would write the class 0 as 0.0."""
    labels = np.array([*map(plain, classes.cat.categories), None], dtype=object)
    return pd.Series(labels[classes.cat.codes], classes.index, dtype=object)


def write_chunks(
    chunks: Iterator[pd.DataFrame], output: Path | None, *, as_json: bool, raw_text: bool
) -> None:
    """Write to standard output, or to a file that appears only when it is complete."""
    suffix = output.suffix.lower() if output else ""
    if suffix in _OTHER_FORMATS:
        raise ArgumentError(f'Predictions cannot be written as "{suffix}". Use .csv, .tsv or .json.')

    def write(stream: IO[str]) -> None:
        if as_json or suffix == ".json":
            _write_json(chunks, stream)
            return
        for number, chunk in enumerate(chunks):
            table = chunk if raw_text else spreadsheet_safe(chunk)
            sep = "\t" if suffix == ".tsv" else ","
            table.to_csv(stream, sep=sep, header=number == 0, index=False, lineterminator="\n")

    if output is None:
        write(sys.stdout)
        return
    with open_output(output, "w") as file:
        write(file)


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each text that a spreadsheet would take for a formula."""
    safe = {name: _inert(column) if column.dtype.kind == "O" else column for name, column in table.items()}
    return pd.DataFrame(safe).set_axis(_inert(table.columns.to_series()).tolist(), axis="columns")


def _inert(column: pd.Series) -> pd.Series:
    text = column.astype("string[pyarrow]")
    runs = text.str.match(_FORMULA_START, na=False)
    if not runs.any():
        return text
    return text.mask(runs & ~text.str.fullmatch(SPELLINGS["."], na=False), "'" + text)


def _write_json(chunks: Iterator[pd.DataFrame], stream: IO[str]) -> None:
    opening = "["
    for chunk in chunks:
        if len(chunk):
            rows = json_values(chunk)
            stream.write(opening + json.dumps(rows, ensure_ascii=False, default=str)[1:-1])
            opening = ",\n"
    stream.write("[]\n" if opening == "[" else "]\n")
