"""Choose the reader for a file, and give its table whole or in chunks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from svmstat.errors import ArgumentError, FileError, SvmstatError, check_number, suggestion
from svmstat.tables.reading import formats
from svmstat.tables.reading.delimited import read_delimited
from svmstat.tables.reading.libsvm import looks_like_libsvm, read_libsvm
from svmstat.tables.reading.options import ColumnChoice, ColumnType, Format, LabelRule, ReadOptions
from svmstat.tables.reading.source import COMPRESSORS, first_bytes

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), "excel"),
    **dict.fromkeys((".json", ".geojson"), "json"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    **dict.fromkeys((".rda", ".rdata"), "rda"),
    ".rds": "rds",
    ".parquet": "parquet",
}
# .xls is known by its content alone, since many programs give that name to text.
_SIGNATURES: dict[bytes, Format] = {
    b"\xd0\xcf\x11\xe0": "excel",
    b"PK\x03\x04": "excel",
    b"PAR1\x15": "parquet",
}
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")


def read_table(
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
    columns: ColumnChoice | None = None,
    col_types: Mapping[str, ColumnType] | None = None,
    na: Sequence[str] = (),
    usual_na: bool = True,
    labels: LabelRule = "check",
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    quote: str | None = None,
    encoding: str | None = None,
    header: bool | Sequence[str] | None = None,
    units_row: bool | None = None,
    skip: int | None = None,
    skip_footer: int | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a table from CSV, TSV, Excel, Parquet, R data, GeoJSON or LIBSVM text.

    The separator, decimal mark, encoding and header are worked out from the file. Where it is
    ambiguous, the error names the argument that settles it. R's counterpart is ``readr::read_delim()``.

    Parameters
    ----------
    path : str or path
        A local file. Text may be compressed as ``.gz``, ``.bz2`` or ``.xz``.
    format : {"delimited", "excel", "parquet", "rds", "rda", "json", "libsvm"}, optional
        By default, from the file's name and first bytes.
    columns : list of str, or a function from the file's names to such a list, optional
        Keep and check only these columns, named as in the file or as `clean_names` would.
    col_types : dict, optional
        "number", "text" or "boolean" for some columns.
    na : list of str
        More spellings of a missing value. A number, such as 9999, matches however the file spells it.
    usual_na : bool
        Whether NA, ?, N/A and the like are missing. An empty cell always is.
    labels : {"check", "merge", "keep"}
        For labels such as "Yes" and "yes": stop, use the commonest spelling, or keep both.
    sep, decimal, quote, encoding : str, optional
        The separator, the decimal mark, the quote mark ("" for none) and the text encoding.
    header : bool or list of str, optional
        Whether the first row holds names. With False the columns are x1, x2...; a list names them.
    units_row : bool, optional
        Whether to leave out the row under the header.
    skip, skip_footer : int, optional
        The number of lines above the table, and of filled rows below it.
    sheet : str, optional
        The sheet of a workbook, or the data frame in an ``.rda`` file.

    Returns
    -------
    DataFrame
        Under the file's own column names. R's factors are categorical and LIBSVM's features sparse.

    Examples
    --------
    >>> read_table("data/iris.csv").shape
    (150, 5)
    """
    options = ReadOptions(
        format=format,
        columns=columns,
        col_types=col_types,
        na=na,
        usual_na=usual_na,
        labels=labels,
        sep=sep,
        decimal=decimal,
        quote=quote,
        encoding=encoding,
        header=header,
        units_row=units_row,
        skip=skip,
        skip_footer=skip_footer,
        sheet=sheet,
    )
    (table,) = _read(path, options, None)
    return table


def read_chunks(
    path: str | os.PathLike[str], *, chunk_rows: int = 100_000, **options: Any
) -> Iterator[pd.DataFrame]:
    """Read a table piece by piece. R's counterpart is ``readr::read_delim_chunked()``.

    Delimited text, Parquet and LIBSVM files are never held in memory whole.

    Parameters
    ----------
    path : str or path
    chunk_rows : int
        The most rows in a chunk. A wide table comes in smaller ones.
    **options
        Any argument of `read_table`.

    Yields
    ------
    DataFrame
        At least one. All have the same dtypes, so numbers are floats and booleans can be missing.
        A later value that does not fit its column is an error that names it.
    """
    check_number("chunk_rows", chunk_rows, least=1, whole=True)
    size = int(chunk_rows)
    for table in _read(path, ReadOptions(**options), size):
        widened = {
            name: "boolean" if dtype.kind == "b" else "float64"
            for name, dtype in table.dtypes.items()
            if dtype.kind in "iub"
        }
        table = table.astype(widened) if widened else table
        for start in range(0, max(len(table), 1), size):
            yield table.iloc[start : start + size]


def _read(
    path: str | os.PathLike[str], options: ReadOptions, chunk_rows: int | None
) -> Iterator[pd.DataFrame]:
    """A fill value in `na` is matched as a number too, however the file spells or stores it."""
    fills = [float(text) for text in map(str, options.na) if _PLAIN_NUMBER.fullmatch(text)]
    for table in _read_format(path, options, chunk_rows):
        for name, dtype in table.dtypes.items() if fills else ():
            if dtype.kind in "iuf" and (filled := table[name].astype(float).isin(fills)).any():
                table[name] = table[name].mask(filled)
        yield table


def _read_format(
    path: str | os.PathLike[str], options: ReadOptions, chunk_rows: int | None
) -> Iterator[pd.DataFrame]:
    file = _existing_file(path)
    kind = options.format or "a table"
    try:
        match kind := options.format or _format_of(file):
            case "delimited" | "parquet" | "libsvm" | "json" if options.sheet is not None:
                raise FileError("This kind of file has no sheets. Leave out sheet=.")
            case "delimited":
                yield from read_delimited(file, options, chunk_rows)
            case "parquet":
                yield from formats.read_parquet(file, options, chunk_rows)
            case "libsvm":
                yield from read_libsvm(file, options, chunk_rows)
            case "excel":
                yield formats.read_workbook(file, options)
            case "json":
                yield formats.read_json(file, options)
            case _:
                yield formats.read_r_data(file, options, several=kind == "rda")
    except FileError as error:
        raise FileError(f"{file.name}: {error}") from error.__cause__
    except (SvmstatError, MemoryError, Warning):
        raise
    except PermissionError as error:
        raise FileError(f'Cannot read "{path}": {error.strerror}. Check its permissions.') from error
    except Exception as error:  # each format's library has its own errors for a damaged file
        raise FileError(
            f"{file.name} cannot be read as {kind} ({str(error).strip()[:200] or type(error).__name__}). "
            "Save it again, or if it is another kind of file, name that with format=."
        ) from error


def _existing_file(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"path is a {type(path).__name__}. Give the name of a file.")
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        return file
    if "://" in str(path):
        raise FileError(f'"{path}" is a web address. Download the file first.')
    if os.path.exists(file):  # noqa: PTH110
        raise FileError(f'"{path}" is a folder or a stream. Give the name of a saved file.')
    neighbours = (
        [item.name for item in file.parent.glob(f"*{file.suffix}")] if file.suffix[1:].isalnum() else []
    )
    advice = suggestion(file.name, neighbours) if neighbours else "Check the name and the working folder."
    raise FileError(f'There is no file "{str(path)[:300]}". {advice}')


def _format_of(file: Path) -> Format:
    if not file.stat().st_size:
        raise FileError("The file is empty. Save or export it again.")
    suffix = (Path(file.stem) if file.suffix.lower() in COMPRESSORS else file).suffix.lower()
    if suffix == ".zip":
        raise FileError("This is an archive. Unpack it first.")
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    sample = first_bytes(file)
    by_content = (kind for signature, kind in _SIGNATURES.items() if sample.startswith(signature))
    return next(by_content, "libsvm" if looks_like_libsvm(sample[:4096]) else "delimited")
