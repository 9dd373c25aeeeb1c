"""Read a table's columns as numbers and as levels, whatever types the database stores them in.

The query is written without sight of the table, so it asks the database for each column's type.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from svmstat.export.sql.syntax import DOUBLE, LARGEST, Sql, Syntax
from svmstat.tables.levels import Label, label_text

_NUMBER = "[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]{1,3})?|inf|infinity)"
# Decimals and text can hold what a cast to double fails on, and the checks are costly to compile. PG_TYPEOF
# would leave them in for every column. The hash of a zero of the column's type also tells the types apart,
# and the planner works it out and drops the other branches.
_TYPE_HASH = "HASH_ARRAY(ARRAY[CASE WHEN FALSE THEN {0} ELSE '0' END])"
_POSTGRES_NUMBER = (
    f"CASE WHEN {_TYPE_HASH} IN (HASH_ARRAY(ARRAY[0]), HASH_ARRAY(ARRAY[0::REAL])) THEN {{0}}::FLOAT8"
    f" WHEN {_TYPE_HASH} <> HASH_ARRAY(ARRAY[0.0]) AND (LENGTH({{0}}::TEXT) > 9999 OR {{0}}::TEXT !~* {{1}})"
    " THEN NULL WHEN ABS({0}::NUMERIC) < 1e-323 THEN 0"
    " WHEN ABS({0}::NUMERIC) > {2} THEN SIGN({0}::NUMERIC) * {3} ELSE {0}::FLOAT8 END"
)


def read_number(sql: Syntax, stored: Sql, logical: bool = False) -> Sql:
    """A stored value as a double. Text that is no number, such as ``NA``, is NULL."""
    if sql.dialect == "duckdb":
        return sql.make("TRY_CAST({0} AS DOUBLE)", stored)
    if sql.dialect == "sqlite":
        template = "CASE WHEN TYPEOF({0}) = 'integer' OR CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END"
        return sql.make(template, stored)
    if logical:  # PostgreSQL has no cast from boolean to double
        text = sql.make("CAST({0} AS TEXT)", stored)
        template = "CASE {0} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {1} END"
        return sql.make(template, text, read_number(sql, text))
    return sql.make(_POSTGRES_NUMBER, stored, f"'^ *{_NUMBER} *$'", LARGEST, math.inf)


def _numbers(level: str) -> Iterator[Label]:
    """A level's value, and what a four-byte float prints for it."""
    is_long_id = level.lstrip("-").isdecimal() and abs(float(level)) >= 2**53  # only its text is exact
    if re.fullmatch(_NUMBER, level, re.IGNORECASE | re.ASCII) and not is_long_id:
        yield (value := float(level))
        with np.errstate(over="ignore"):
            if float(short := np.float32(value)) == value:
                yield float(str(short))


def _truths(level: str, false: Label, true: Label) -> Iterator[Label]:
    if level.lower() in ("false", "true"):
        yield true if level.lower() == "true" else false


def _unpadded(level: str) -> Iterator[Label]:
    if level.endswith(" "):
        yield level.rstrip(" ")


def _times(level: str, zoned: bool) -> Iterator[Label]:
    if re.match("[0-9]{4}-[0-9]{2}-[0-9]{2}", level):
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(level)
            if zoned == (time.tzinfo is not None):
                yield str(time.astimezone(UTC) if zoned else time)


class _Storage(NamedTuple):
    """Column types whose text differs from that of their levels.

    `types` is a condition on the type's name. The column is read as `compared_as`, and each level is
    compared in the `forms` that it has there, if any.
    """

    types: str
    compared_as: str
    forms: Callable[[str], Iterator[Label]]


_truth_words = partial(_truths, false="false", true="true")
_local_times, _zoned_times = partial(_times, zoned=False), partial(_times, zoned=True)
_STORAGES = {
    "postgres": (
        _Storage("= ANY('{int2, int4, int8, numeric, float4, float8}'::REGTYPE[])", DOUBLE, _numbers),
        _Storage("= ANY('{bool}'::REGTYPE[])", "TEXT", _truth_words),
        _Storage("= ANY('{bpchar}'::REGTYPE[])", "TEXT", _unpadded),
        _Storage("= ANY('{date, timestamp}'::REGTYPE[])", "TIMESTAMP", _local_times),
        _Storage("= ANY('{timestamptz}'::REGTYPE[])", "TIMESTAMPTZ", _zoned_times),
    ),
    "duckdb": (
        _Storage("SIMILAR TO '[A-Z]*INT|U?INTEGER|DECIMAL.*|FLOAT|DOUBLE'", DOUBLE, _numbers),
        _Storage("= 'BOOLEAN'", "TEXT", _truth_words),
        _Storage("SIMILAR TO 'DATE|TIMESTAMP(_.*)?'", "TIMESTAMP", _local_times),
        _Storage("= 'TIMESTAMP WITH TIME ZONE'", "TIMESTAMPTZ", _zoned_times),
    ),
    "sqlite": (
        _Storage("IN ('integer', 'real')", DOUBLE, _numbers),
        _Storage("IN ('integer', 'real')", DOUBLE, partial(_truths, false=0.0, true=1.0)),
    ),
}


def read_level(sql: Syntax, stored: Sql, levels: Sequence[str]) -> Sql:
    """A stored value's position among the levels. Any other value is next, and a missing one after that."""
    unseen, missing = len(levels), len(levels) + 1
    # COALESCE turns a domain into its base type.
    type_of = "PG_TYPEOF(COALESCE({0}, NULL))" if sql.dialect == "postgres" else "TYPEOF({0})"
    # Of two levels with one value, such as "1" and "01", a number belongs to the one that `predict` gives it.
    ranked = sorted(enumerate(levels), key=lambda own: own[1] not in map(label_text, _numbers(own[1])))
    matches = []
    for storage in _STORAGES[sql.dialect]:
        forms = [(rank, form, at) for at, level in ranked for rank, form in enumerate(storage.forms(level))]
        positions: dict[str, float] = {}
        for _, form, at in sorted(forms, key=lambda own: own[0]):
            positions.setdefault(sql.literal(form) if isinstance(form, str) else sql.number(form), at)
        if positions:
            if storage.compared_as == DOUBLE and sql.dialect != "sqlite":
                positions[f"CAST('NaN' AS {DOUBLE})"] = missing
            value = _read_as(sql, stored, storage.compared_as)
            found = sql.look_up(value, storage.compared_as, positions, math.nan)
            matches.append(sql.make(f"CASE WHEN {type_of} {storage.types} THEN {{1}} END", stored, found))
    positions = {sql.literal(level): at for at, level in enumerate(levels)}
    matches.append(sql.look_up(_read_as(sql, stored, "TEXT"), "TEXT", positions, unseen))
    found = sql.joined(matches, "COALESCE({})", ", ")
    return sql.make("CASE WHEN {0} IS NULL THEN {1} ELSE {2} END", stored, missing, found)


def _read_as(sql: Syntax, stored: Sql, type: str) -> Sql:
    """Text is compared byte by byte, whatever the column's collation."""
    if sql.dialect == "sqlite":  # which prints only 15 digits of a real
        text = "(CASE WHEN TYPEOF({0}) <> 'real' THEN CAST({0} AS TEXT) END COLLATE BINARY)"
        return sql.make(text if type == "TEXT" else "CAST({0} AS REAL)", stored)
    text = '(CAST({0} AS TEXT) COLLATE "C")'
    if type == "TEXT":
        return sql.make(text, stored)
    if sql.dialect == "duckdb":
        return sql.make(f"TRY_CAST({text} AS {type})", stored)
    if type == DOUBLE:
        text_value = sql.make(text, stored)
        template = f"CASE {{0}} WHEN 'NaN' THEN CAST('NaN' AS {DOUBLE}) ELSE {{1}} END"
        return sql.make(template, text_value, read_number(sql, text_value))
    # JSON has ISO dates under any DateStyle. Only years of four digits can be levels; later ones may not fit.
    iso = "SUBSTRING(TO_JSONB({0}) #>> '{}' FROM '^[0-9][0-9][0-9][0-9]-.*')"
    return sql.make(f"CAST({iso} AS {type})", stored)
