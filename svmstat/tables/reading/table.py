"""Choose the reader for a file, and give its table whole or in chunks."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from svmstat.errors import FileError, SvmstatError, check_number, check_type, suggestion
from svmstat.tables.dates import DateOrder
from svmstat.tables.reading.libsvm import looks_like_libsvm
from svmstat.tables.reading.options import ColumnChoice, ColumnType, Format, LabelRule, ReadOptions
from svmstat.tables.reading.source import COMPRESSORS, first_bytes

# Each format's module, which is imported only when needed; its suffixes; and how its files start.
# .xls is known by its content alone, since many programs give that name to text.
_FORMATS: dict[Format, tuple[str, str, bytes | None]] = {
    "delimited": ("delimited", "", None),
    "excel": ("workbooks", ".xlsx .xlsm .xlsb .ods", rb"\xd0\xcf\x11\xe0|PK\x03\x04"),
    "parquet": ("parquet", ".parquet", rb"PAR1\x15"),
    "rds": ("r_data", ".rds", None),
    "rda": ("r_data", ".rda .rdata", None),
    "jsonl": ("records", ".jsonl .ndjson", rb"\{.*\}\s*\n\s*\{"),
    "json": ("records", ".json .geojson", None),
    "libsvm": ("libsvm", ".libsvm .svm .svmlight", None),
    "arff": ("arff", ".arff", rb"(?i)(\s*%.*)*+\s*@relation\s"),
    "spss": ("labelled", ".sav .zsav", rb"\$FL[23]@"),
    "stata": ("labelled", ".dta", rb"<stata_dta>"),
    "sas": ("labelled", ".sas7bdat .xpt", None),
}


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
    date_order: DateOrder | None = None,
    quote: str | None = None,
    comment: str | None = None,
    encoding: str | None = None,
    header: bool | Sequence[str] | None = None,
    units_row: bool | None = None,
    skip: int | None = None,
    skip_footer: int | None = None,
    skip_empty_rows: bool = True,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a table from delimited text, Excel, Parquet, R, JSON, LIBSVM, ARFF, SPSS, Stata or SAS.

    The separator, decimal mark, encoding and header are worked out from the file. Where it is
    ambiguous, the error names the argument that settles it. R's counterpart is ``readr::read_delim()``.

    Parameters
    ----------
    path : str or path
        A local file, or a folder of Parquet files. Text may be compressed as ``.gz``, ``.bz2`` or ``.xz``.
    format : str, optional
        Such as "delimited" or "excel". By default, from the file's name and first bytes.
    columns : list of str, or a function from the file's names to such a list, optional
        Keep and check only these columns, named as in the file or as `clean_names` would.
    col_types : dict, optional
        "number", "text", "boolean" or "date" for some columns.
    na : list of str
        More spellings of a missing value. A number, such as 9999, matches however the file spells it.
    usual_na : bool
        Whether NA, ?, N/A and the like are missing. An empty cell always is.
    labels : {"check", "merge", "keep"}
        For labels such as "Yes" and "yes": stop, use the commonest spelling, or keep both.
    sep, decimal, date_order, quote, comment, encoding : str, optional
        The separator (" " for any blanks); the decimal mark; "dmy", "mdy" or "ymd"; the quote mark and the
        mark that starts a comment line ("" for none); and the text encoding.
    header : bool or list of str, optional
        Whether the first row holds names. With False the columns are x1, x2...; a list names them.
    units_row, skip_empty_rows : bool, optional
        Whether to leave out the row under the header, and rows whose cells are all empty.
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
    options = {name: value for name, value in locals().items() if name != "path"}
    (table,) = _read(path, ReadOptions(**options))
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
        At least one. All have the same dtypes, so booleans can be missing and numbers, other than long ids,
        are floats. A later value that does not fit its column is an error that names it.
    """
    check_number("chunk_rows", chunk_rows, least=1, whole=True)
    for table in _read(path, ReadOptions(chunk_rows=(size := int(chunk_rows)), **options)):
        kinds = {name: dtype.kind for name, dtype in table.dtypes.items() if dtype.kind in "iub"}
        if short := [name for name in kinds if kinds[name] == "b" or not (table[name].abs() > 2**53).any()]:
            table = table.astype({name: "boolean" if kinds[name] == "b" else "float64" for name in short})
        for start in range(0, max(len(table), 1), size):
            yield table.iloc[start : start + size]


def _read(path: str | os.PathLike[str], options: ReadOptions) -> Iterator[pd.DataFrame]:
    file = _existing_file(path)
    kind = options.format or "a table"
    try:
        options = replace(options, format=(kind := options.format or _format_of(file)))
        if options.sheet is not None and kind not in ("excel", "rds", "rda"):
            raise FileError("This kind of file has no sheets. Leave out sheet=.")
        yield from import_module(f"svmstat.tables.reading.{_FORMATS[kind][0]}").read(file, options)
    except FileError as error:
        raise FileError(f"{file.name}: {error}") from error.__cause__
    except (SvmstatError, MemoryError, Warning):
        raise
    except PermissionError as error:
        raise FileError(f'Cannot read "{path}": {error.strerror}. Check its permissions.') from error
    except UnicodeError as error:
        remedy = 'Name its encoding, such as encoding="cp1252" for a Western Windows file.'
        raise FileError(f"{file.name} is not all {options.encoding or 'UTF-8'} text. {remedy}") from error
    except Exception as error:  # each format's library has its own errors for a damaged file
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        remedy = "Save it again, or if it is another kind of file, name that with format=."
        raise FileError(f"{file.name} cannot be read as {kind} ({cause}). {remedy}") from error


def _existing_file(path: str | os.PathLike[str]) -> Path:
    check_type("path", path, str | os.PathLike, "Give the name of a file.")
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if os.path.isfile(file) or os.path.isdir(file):  # noqa: PTH112, PTH113 (Path raises for too long a name)
        return file
    if "://" in str(path) or os.path.exists(file):  # noqa: PTH110
        raise FileError(f'"{path}" is a web address or a stream. Download or save it as a file first.')
    others = [one.name for one in file.parent.glob(f"*{file.suffix}")] if file.suffix[1:].isalnum() else []
    advice = suggestion(file.name, others) if others else "Check the name and the working folder."
    raise FileError(f'There is no file "{str(path)[:300]}". {advice}')


def _format_of(file: Path) -> Format:
    if file.is_dir():
        return "parquet"
    if not file.stat().st_size:
        raise FileError("The file is empty. Save or export it again.")
    suffix = (Path(file.stem) if file.suffix.lower() in COMPRESSORS else file).suffix.lower()
    if suffix == ".zip":
        raise FileError("This is an archive. Unpack it first.")
    sample = first_bytes(file).removeprefix(b"\xef\xbb\xbf")
    for kind, (_, suffixes, start) in _FORMATS.items():
        if suffix in suffixes.split() or (start and re.match(start, sample)):
            return kind
    return "libsvm" if looks_like_libsvm(sample[:4096]) else "delimited"
