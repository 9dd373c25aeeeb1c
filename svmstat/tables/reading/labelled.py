"""Read SPSS, Stata and SAS files, whose codes may have labels or stand for missing values."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from svmstat.errors import FileError, quoted, warn
from svmstat.tables.frames import factor_of
from svmstat.tables.levels import label_text
from svmstat.tables.names import number_repeats
from svmstat.tables.reading.columns import ColumnTyper
from svmstat.tables.reading.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Iterator[pd.DataFrame]:
    try:
        import pyreadstat
    except ImportError:
        raise FileError("SPSS, Stata and SAS files need pyreadstat. Run: pip install pyreadstat") from None
    sas = pyreadstat.read_xport if path.suffix.lower() == ".xpt" else pyreadstat.read_sas7bdat
    reader: Any = {"spss": pyreadstat.read_sav, "stata": pyreadstat.read_dta}.get(str(options.format), sas)
    missing_codes = {"user_missing": True} if options.format == "spss" else {}
    frame, notes = reader(path, encoding=options.encoding, dates_as_pandas_datetime=True, **missing_codes)
    for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
        if options.format == "sas" and catalog.exists():  # SAS keeps value labels in a file of their own
            notes.value_labels |= pyreadstat.read_sas7bcat(catalog, options.encoding)[1].value_labels
    typer, columns = ColumnTyper(list(frame), options), {}
    for name in typer.needed:
        labels = notes.value_labels.get(notes.variable_to_label.get(name), {})
        gaps = [(codes["lo"], codes["hi"]) for codes in notes.missing_ranges.get(name, [])]
        gaps += [("", "")] if notes.readstat_variable_types[name] == "string" else []
        columns[name] = decoded(frame[name].infer_objects(), labels, gaps, typer)
    yield typer.table(columns, len(frame))


def decoded(codes: pd.Series, labels: dict[Any, str], gaps: list[Any], typer: ColumnTyper) -> pd.Series:
    """The column with the ranges in `gaps` missing, and as categories if every value has a label."""
    is_numeric, asked = codes.dtype.kind in "iuf", typer.given.get(str(codes.name))
    labels = {code: labels[code] for code in labels if (type(code) is str) != is_numeric and pd.notna(code)}
    for low, high in gaps + [(fill, fill) for fill in typer.options.fill_values if is_numeric]:
        codes = codes.mask(codes.isin([code for code in codes.dropna().unique() if low <= code <= high]))
        labels = {code: text for code, text in labels.items() if not low <= code <= high}
    if not labels or asked == "number":
        return codes
    labels, bare = dict(sorted(labels.items())), sorted(set(codes.dropna().unique()).difference(labels))
    if bare and is_numeric and not asked:
        if used := [f"{label_text(code)} = {text}" for code, text in labels.items() if codes.eq(code).any()]:
            warn(f'Column "{codes.name}" stays numbers, though {quoted(used)}. Give any missing code to na=.')
        return codes
    levels = number_repeats([*labels.values(), *map(label_text, bare)])
    return pd.Series(factor_of(pd.Index([*labels, *bare]).get_indexer(codes), levels))
