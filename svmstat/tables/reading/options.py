"""The arguments that settle how a file is read, checked once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from svmstat.errors import ArgumentError, check_choice, check_number

Format: TypeAlias = Literal["delimited", "excel", "parquet", "rds", "rda", "json", "libsvm"]
ColumnType: TypeAlias = Literal["number", "text", "boolean"]
LabelRule: TypeAlias = Literal["check", "merge", "keep"]
ColumnChoice: TypeAlias = Sequence[str] | Callable[[list[str]], Sequence[str]]

COPY = "\0"
USUAL_MISSING = ("NA", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `read_table`, which describes them. None leaves the choice to the reader.

    Each column named in `copies` also comes as the text that was written, under `COPY` and its name.
    """

    format: Format | None = None
    columns: ColumnChoice | None = None
    col_types: Mapping[str, ColumnType] | None = None
    na: Sequence[str] = ()
    usual_na: bool = True
    labels: LabelRule = "check"
    sep: str | None = None
    decimal: Literal[".", ","] | None = None
    quote: str | None = None
    encoding: str | None = None
    header: bool | Sequence[str] | None = None
    units_row: bool | None = None
    skip: int | None = None
    skip_footer: int | None = None
    sheet: str | None = None
    copies: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_choice("labels", self.labels, get_args(LabelRule))
        for name, choices in (
            ("format", get_args(Format)),
            ("decimal", (".", ",")),
            ("quote", ('"', "'", "")),
        ):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("skip", "skip_footer"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least=0, most=10**9, whole=True)
                object.__setattr__(self, name, int(getattr(self, name)))
        for name in ("columns", "na", "header"):
            if isinstance(value := getattr(self, name), str) or type(value) in (int, float):
                wanted = "True, False or a list of names" if name == "header" else "a list of strings"
                raise ArgumentError(f"{name}={value!r} cannot be used. Give {wanted}.")
        if not isinstance(self.col_types or {}, Mapping):
            raise ArgumentError(
                f'col_types={self.col_types!r} cannot be used. Give a dict: {{"zip": "text"}}.'
            )
        for kind in (self.col_types or {}).values():
            check_choice("col_types", kind, get_args(ColumnType))
        sep = self.sep
        if sep is not None and not (isinstance(sep, str) and len(sep.encode()) == 1 and sep not in '"\r\n'):
            raise ArgumentError(f'sep={sep!r} cannot be used. Give one ASCII character, such as ";".')

    @property
    def missing(self) -> list[str]:
        """The cell contents that stand for a missing value."""
        return ["", *(USUAL_MISSING if self.usual_na else ()), *map(str, self.na)]
