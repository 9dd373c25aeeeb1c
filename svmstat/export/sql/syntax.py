"""SQL expressions as a graph, and the names and constants in them, for DuckDB, PostgreSQL and SQLite."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from svmstat.errors import LimitError, UnsupportedError
from svmstat.tables.levels import Label

Dialect = Literal["duckdb", "postgres", "sqlite"]

DOUBLE = "FLOAT8"
LARGEST = sys.float_info.max
MAX_CHARACTERS = 10_000_000
_GROUP = 50  # databases limit an expression's depth to 1,000, and SQLite a call's arguments to 127
_PLACE = re.compile(r"\{(\d+)\}")


@dataclass(frozen=True, eq=False)
class Sql:
    """An expression that is safe as an operand, and that no row can make fail."""

    parts: tuple[str | Sql, ...]
    """Its text, with the expressions that it uses in their places."""
    least: float
    most: float
    """`least` and `most`: bounds on the magnitude of any value that is finite and not zero."""
    staged: bool
    """Whether it gets a column of its own even if it is used only once."""

    @property
    def operands(self) -> list[Sql]:
        return [part for part in self.parts if isinstance(part, Sql)]


class Syntax:
    """Makes the expressions of one query. Equal ones are one object, so each can be computed once."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.made: dict[tuple[object, ...], Sql] = {}
        self.columns: dict[str, Sql] = {}
        self._characters = 0

    def make(
        self,
        template: str,
        *operands: Sql | str | float,
        least: float = 0.0,
        most: float = LARGEST,
        staged: bool = False,
    ) -> Sql:
        """Put operands in a template's numbered places. Users' text is only ever a quoted operand."""
        values = [own if isinstance(own, Sql | str) else self.number(own) for own in operands]
        pieces = _PLACE.split(template)
        parts = tuple(values[int(piece)] if at % 2 else piece for at, piece in enumerate(pieces))
        if (key := (staged, *parts)) not in self.made:
            self.count(sum(len(part) if isinstance(part, str) else 6 for part in parts))
            self.made[key] = Sql(parts, least, min(most, LARGEST), staged)
        return self.made[key]

    def count(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise too_large(f"be longer than {MAX_CHARACTERS:,} characters", "fewer terms or classes")

    def column(self, name: str) -> Sql:
        """Always with its table: alone, SQLite reads the name of an absent column as a string."""
        return self.columns.setdefault(name, self.make("source.{0}", self.identifier(name)))

    def identifier(self, name: str) -> str:
        return exp.Identifier(this=_checked(name), quoted=True).sql(self.dialect)

    def number(self, value: float) -> str:
        """With an exponent, which makes DuckDB read a double and not a decimal. NaN is NULL."""
        if math.isnan(value):
            return "NULL"
        if math.isinf(value):
            sign = "-" if value < 0 else ""
            return f"{sign}9e999" if self.dialect == "sqlite" else f"CAST('{sign}Infinity' AS {DOUBLE})"
        text = repr(float(value))
        return text if "e" in text else text + "e0"

    def literal(self, value: Label) -> str:
        if isinstance(value, float):
            return f"CAST({self.number(value)} AS {DOUBLE})"
        if not isinstance(value, str):
            return str(value).upper()
        text = exp.Literal.string(_checked(value)).sql(self.dialect)
        if self.dialect == "postgres" and "\\" in text:  # the same text under any standard_conforming_strings
            return "E" + text.replace("\\", "\\\\")
        return text

    def joined(self, items: Sequence[Sql], template: str, separator: str) -> Sql:
        """An associative operation on any number of items, in groups that are within the databases' limits."""
        if len(items) == 1:
            return items[0]
        if len(items) > _GROUP:
            groups = [items[at : at + _GROUP] for at in range(0, len(items), _GROUP)]
            return self.joined([self.joined(own, template, separator) for own in groups], template, separator)
        return self.make(template.format(separator.join(f"{{{at}}}" for at in range(len(items)))), *items)

    def case(self, subject: Sql, branches: Sequence[tuple[Sql | str, str]], default: str = "NULL") -> Sql:
        """The result of the first branch whose key equals the subject."""
        arms = "".join(f" WHEN {{{2 * at + 2}}} THEN {{{2 * at + 3}}}" for at in range(len(branches)))
        operands = (part for branch in branches for part in branch)
        return self.make(f"CASE {{0}}{arms} ELSE {{1}} END", subject, default, *operands)

    def look_up(self, subject: Sql, type: str, values: Mapping[str, float], default: float) -> Sql:
        """The number that belongs to a subject of this SQL type. The keys are SQL constants."""
        sizes = [abs(value) for value in (*values.values(), default) if abs(value) > 0] or [1.0]
        results, otherwise = [self.number(value) for value in values.values()], self.number(default)
        if not values:
            return self.make(self.literal(float(default)), most=max(sizes))
        if self.dialect == "sqlite":
            return self.case(subject, list(zip(values, results, strict=True)), otherwise)
        # Not CASE: PostgreSQL's JIT would compile every branch, and DuckDB repeats the subject in each.
        template = (
            f"(ARRAY[{{2}}]::{DOUBLE}[])[COALESCE(ARRAY_POSITION(ARRAY[{{1}}]::{type}[], {{0}}), 0) + 1]"
        )
        keys, listed = ", ".join(values), ", ".join([otherwise, *results])
        return self.make(template, subject, keys, listed, least=min(sizes), most=max(sizes))


def too_large(would: str, fewer: str) -> LimitError:
    return LimitError(
        f"The query would {would}, which is the limit. Use {fewer}, or score with `svmstat predict`."
    )


def _checked(text: str) -> str:
    if "\0" in text:
        raise UnsupportedError(f"{text!r} holds a NUL character, which SQL cannot. Rename it and fit again.")
    return text
