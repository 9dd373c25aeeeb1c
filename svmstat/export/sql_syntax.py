"""SQL expressions that mean the same in DuckDB, PostgreSQL and SQLite.

Every function returns an expression that is safe as an operand. NULL in gives NULL out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Literal, TypeAlias

from sqlglot import exp

from svmstat.errors import UnsupportedError
from svmstat.tables.levels import Label

Dialect = Literal["duckdb", "postgres", "sqlite"]
Sql: TypeAlias = Any
"""A sqlglot expression. One may appear in several places, since the finished query is copied."""

_GROUP = 50  # databases limit an expression's depth to 1,000, and SQLite a call's arguments to 127


def _checked(text: str) -> str:
    if "\0" in text:
        raise UnsupportedError(f"{text!r} holds a NUL character, which SQL cannot. Rename it and fit again.")
    return text


def identifier(name: str) -> Sql:
    return exp.Identifier(this=_checked(name), quoted=True)


def column(name: str, table: str) -> Sql:
    """Always with its table: alone, SQLite reads the name of an absent column as a string."""
    return exp.Column(this=identifier(name), table=identifier(table))


def number(value: float) -> Sql:
    """With an exponent, which makes DuckDB read a double and not a decimal. NaN is NULL."""
    if value != value:
        return exp.Null()
    text = repr(float(value))
    return exp.Literal(this=text if "e" in text else text + "e0", is_string=False)


def literal(value: Label) -> Sql:
    return exp.Literal.string(_checked(value)) if isinstance(value, str) else exp.convert(value)


def call(function: str, *arguments: Sql) -> Sql:
    return exp.Anonymous(this=function, expressions=list(arguments))


def cast(value: Sql, to: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType(this=exp.DataType.Type[to]))


def compare(left: Sql, operator: str, right: float) -> Sql:
    kind = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}[operator]
    return kind(this=left, expression=number(right))


def case(*branches: tuple[Sql, Sql], default: Sql = None, subject: Sql = None) -> Sql:
    return exp.Case(
        this=subject, ifs=[exp.If(this=when, true=then) for when, then in branches], default=default
    )


def _grouped(items: Sequence[Sql], join: Callable[[Sequence[Sql]], Sql]) -> Sql:
    if len(items) == 1:
        return items[0]
    if len(items) <= _GROUP:
        return join(items)
    return _grouped([_grouped(items[at : at + _GROUP], join) for at in range(0, len(items), _GROUP)], join)


def total(*terms: Sql) -> Sql:
    return _grouped(
        terms, lambda own: exp.Paren(this=reduce(lambda a, b: exp.Add(this=a, expression=b), own))
    )


def product(*factors: Sql) -> Sql:
    """Bare, since only sums, comparisons and calls ever take one."""
    return reduce(lambda a, b: exp.Mul(this=a, expression=b), factors)


def times(weight: float, value: Sql) -> Sql:
    return value if weight == 1 else product(number(weight), value)


def plus(value: Sql, constant: float) -> Sql:
    return total(value, number(constant)) if constant else value


def at_least(value: Sql, low: float) -> Sql:
    """GREATEST will not do: two of the databases skip its NULL arguments."""
    return case((compare(value, "<", low), number(low)), default=value)


def greatest(values: Sequence[Sql], dialect: Dialect) -> Sql:
    """For values that are NULL together or not at all."""
    return _grouped(values, lambda own: call("MAX" if dialect == "sqlite" else "GREATEST", *own))


def finite(value: Sql) -> Sql:
    return case((compare(call("ABS", value), "<", 1e308), value))


def as_number(value: Sql, dialect: Dialect, logical: bool) -> Sql:
    """A stored value as a double, or NULL if it is NaN or, in SQLite, text such as ``NA`` or none at all."""
    if dialect == "sqlite":
        real = cast(value, "DOUBLE")
        is_whole = exp.EQ(this=call("TYPEOF", value), expression=literal("integer"))
        return case((exp.Or(this=exp.EQ(this=real, expression=value), expression=is_whole), real))
    if logical:
        return cast(cast(value, "INT"), "DOUBLE")
    return call("NULLIF", cast(value, "DOUBLE"), cast(literal("NaN"), "DOUBLE"))
