"""The arguments that settle how a file is read, checked once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from svmstat.errors import ArgumentError, FileError, check_choice, check_number, quoted, suggestion, warn
from svmstat.tables.dates import DateOrder
from svmstat.tables.reading.numbers import as_number

Format: TypeAlias = Literal[
    "delimited", "excel", "parquet", "rds", "rda", "json", "jsonl", "libsvm", "arff", "spss", "stata", "sas"
]
ColumnType: TypeAlias = Literal["number", "text", "boolean", "date"]
LabelRule: TypeAlias = Literal["check", "merge", "keep"]
ColumnChoice: TypeAlias = Sequence[str] | Callable[[list[str]], Sequence[str]]

COPY = "\0"
USUAL_MISSING = ("NA", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")
_CELLS_AT_ONCE = 2**20
_MARKS = {"decimal": (".", ","), "quote": ('"', "'", ""), "comment": ("#", "%", "//", "")}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `read_table`, which describes them. None leaves the choice to the reader.

    Each column named in `copies` also comes as the text that was written, under `COPY` and its name.
    `marks` are the decimal marks that the start of the file proves.
    """

    format: Format | None = None
    columns: ColumnChoice | None = None
    col_types: Mapping[str, ColumnType] | None = None
    na: Sequence[str] = ()
    usual_na: bool = True
    labels: LabelRule = "check"
    sep: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    quote: str | None = None
    comment: str | None = None
    encoding: str | None = None
    header: bool | Sequence[str] | None = None
    units_row: bool | None = None
    skip: int | None = None
    skip_footer: int | None = None
    skip_empty_rows: bool = True
    sheet: str | None = None
    copies: Sequence[str] = ()
    chunk_rows: int | None = None
    marks: Collection[str] = ()

    def __post_init__(self) -> None:
        check_choice("labels", self.labels, get_args(LabelRule))
        for name, choices in dict(_MARKS, format=get_args(Format), date_order=get_args(DateOrder)).items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("skip", "skip_footer"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least=0, most=10**9, whole=True)
                object.__setattr__(self, name, int(getattr(self, name)))
        for name in ("columns", "na", "header"):
            if type(value := getattr(self, name)) in (str, int, float):
                raise ArgumentError(f"{name}={value!r} cannot be used. Give a list of strings.")
        if not isinstance(self.col_types or {}, Mapping):
            raise ArgumentError(f'col_types={self.col_types!r} is not a dict such as {{"zip": "text"}}.')
        for kind in (self.col_types or {}).values():
            check_choice("col_types", kind, get_args(ColumnType))
        sep = self.sep
        if sep is not None and not (isinstance(sep, str) and len(sep.encode()) == 1 and sep not in '"\r\n'):
            raise ArgumentError(f'sep={sep!r} cannot be used. Give one ASCII character, such as ";".')

    @property
    def missing(self) -> list[str]:
        return ["", *(USUAL_MISSING if self.usual_na else ()), *map(str, self.na)]

    @property
    def fill_values(self) -> list[float]:
        """The numbers in `na`, which match however a file spells or stores them."""
        return [number[0] for one in self.na if (number := as_number(str(one), ".")) and not number[1]]

    @property
    def likely_decimal(self) -> str | None:
        """The mark to assume where a column's own cells prove none, or None if that would be a guess."""
        in_doubt = len(self.marks) > 1 or (self.sep == ";" and not self.marks)
        return self.decimal or (None if in_doubt else max(self.marks or "."))

    def rows_at_once(self, width: int) -> int:
        """How many rows of a dense table to hold at a time: few enough for the cache, however wide it is."""
        return min(max(_CELLS_AT_ONCE // max(width, 1), 1000), self.chunk_rows or _CELLS_AT_ONCE)

    def choose_sheet(self, names: list[str], tables: list[str], noun: str) -> str:
        """The one of `names` that was asked for, or else the first of the `tables` among them."""
        if self.sheet is not None and self.sheet not in names:
            raise FileError(f'The file has no {noun} called "{self.sheet}". {suggestion(self.sheet, names)}')
        if self.sheet is None and len(tables) > 1:
            warn(f'Read the {noun} "{tables[0]}" and not {quoted(tables[1:])}. To read another, pass sheet=.')
        return self.sheet or tables[0]
