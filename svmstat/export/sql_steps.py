"""Each transform in SQL.

Weights are pulled back through the recipe, as for the boundary. An affine transform only changes the
weights, so it costs the query nothing. Any other turns the weights on its columns into terms of the sum.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce, singledispatch
from operator import add, mul
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from svmstat.arrays import Floats, Matrix
from svmstat.errors import LimitError, UnsupportedError, collect_warnings
from svmstat.export import sql_syntax as sql
from svmstat.export.sql_syntax import Dialect, Sql
from svmstat.geometry.linear_form import LinearForm
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.preprocessing.transforms.base import Transform
from svmstat.preprocessing.transforms.elementwise import NEAR_ZERO, Elementwise
from svmstat.preprocessing.transforms.levels import Coding, Encode, Relevel
from svmstat.preprocessing.transforms.products import Polynomial, Powers, Product
from svmstat.preprocessing.transforms.rescale import Rescale
from svmstat.preprocessing.transforms.select import Fill
from svmstat.tables.blocks import Nominal
from svmstat.tables.table import Table

SOURCE = "source"
MAX_NODES = 1_000_000
"""Names, numbers and operators in one query."""


class Lookup(NamedTuple):
    """The baked `values` of a raw category: a row for each of its `texts`, then for any other, then for NULL."""

    texts: tuple[str, ...]
    values: Matrix


class Writer:
    """Writes linear functions of a recipe's baked columns as expressions in the columns of `SOURCE`."""

    def __init__(self, prepared: PreparedRecipe, dialect: Dialect) -> None:
        self.prepared, self.dialect = prepared, dialect
        self.used: dict[str, None] = {}
        self._columns: dict[tuple[int, str], Sql] = {}
        self._lookups: dict[Coding, Lookup] = {}

    def linear(self, form: LinearForm, steps: int) -> list[Sql]:
        """An expression for each row of a form in the columns as they stand after the first few steps."""
        sums = Sums(self, steps, form, [[] for _ in form.weights])
        while sums.steps:
            sums.steps -= 1
            _undo(self.prepared.steps[sums.steps].transform, sums)
        kinds = self.prepared.schema.kinds
        sums.take(
            sums.form.names,
            lambda name: sql.as_number(self.raw(name), self.dialect, kinds[name] == "logical"),
        )
        rows = zip(sums.terms, sums.form.intercepts.tolist(), strict=True)
        return [
            sql.total(*terms, sql.number(constant)) if constant else sql.total(*terms)
            for terms, constant in rows
        ]

    def column(self, name: str, steps: int) -> Sql:
        if (steps, name) not in self._columns:
            (self._columns[steps, name],) = self.linear(
                LinearForm((name,), np.ones((1, 1)), np.zeros(1)), steps
            )
        return self._columns[steps, name]

    def raw(self, name: str) -> Sql:
        self.used[name] = None
        return sql.column(name, SOURCE)

    def lookup(self, coding: Coding, steps: int) -> Lookup:
        """Bake one row of each kind, so that the steps on levels need no SQL of their own."""
        if coding not in self._lookups:
            earlier = [step.transform for step in self.prepared.steps[:steps]]
            rules = [
                rule
                for transform in earlier
                if isinstance(transform, Relevel)
                for rule in transform.rules
                if rule.column == coding.column
            ]
            texts = tuple(
                dict.fromkeys([*(level for rule in rules for level in rule.levels), *coding.levels])
            )
            unseen = max(texts, key=len) + "?"
            probe = Nominal(coding.column, np.append(np.arange(len(texts) + 1), -1), (*texts, unseen))
            with collect_warnings():
                for rule in rules:
                    probe = rule.apply(probe)
                self._lookups[coding] = Lookup(texts, coding.values(Table.of([probe], len(texts) + 2, {})))
        return self._lookups[coding]


@dataclass
class Sums:
    """Sums on their way back through a recipe: the `terms` written so far, and the `form` that is left."""

    writer: Writer
    steps: int
    form: LinearForm
    terms: list[list[Sql]]
    nodes: int = 0

    def input(self, name: str) -> Sql:
        """A column as it enters the step that is being undone."""
        return self.writer.column(name, self.steps)

    def add(self, terms: list[Sql]) -> None:
        """Add a term to each sum."""
        self.nodes += sum(1 for _ in terms[0].walk()) * len(terms)
        if self.nodes > MAX_NODES:
            raise LimitError(
                f"The query would have more than {MAX_NODES:,} parts, which is the limit. Fit fewer terms or "
                "classes, or score with `svmstat predict`."
            )
        for own, term in zip(self.terms, terms, strict=True):
            own.append(term)

    def take(self, names: Iterable[str], value: Callable[[str], Sql]) -> None:
        """Make a term of each column that the form uses. A zero weight stays, so that NULL comes through."""
        used = [name for name in names if name in self.form.position]
        for name, weights in zip(used, self.form.weights_of(used).T, strict=True):
            term = value(name)
            self.add([sql.times(weight, term) for weight in weights])
        self.form = self.form.without(used)

    def take_block(self, names: tuple[str, ...], term: Callable[[Floats], Sql]) -> None:
        """Make one term from the weights of a whole block."""
        if any(name in self.form.position for name in names):
            self.add([term(weights) for weights in self.form.weights_of(names)])
            self.form = self.form.without(names)


@singledispatch
def _undo(transform: Transform, sums: Sums) -> None:
    if any(name in sums.form.position for name in transform.nonlinear_outputs):
        step = sums.writer.prepared.steps[sums.steps].step
        raise UnsupportedError(
            f"step_{step.name} (step {sums.steps + 1}) cannot be written in SQL. Score with predict() or "
            "`svmstat predict`."
        )
    sums.form = transform.pull_back(sums.form)


@_undo.register
def _rescale(transform: Rescale, sums: Sums) -> None:
    if transform.clip is None:
        sums.form = transform.pull_back(sums.form)
        return
    low, high = transform.clip

    def clipped(name: str) -> Sql:
        at = transform.position[name]
        x = sql.times(1 / transform.scale[at], sql.plus(sums.input(name), -transform.center[at]))
        ends = (sql.compare(x, "<", low), sql.number(low)), (sql.compare(x, ">", high), sql.number(high))
        return sql.case(*ends, default=x)

    sums.take(transform.columns, clipped)


@_undo.register
def _fill(transform: Fill, sums: Sums) -> None:
    values = transform.filled()
    sums.take(values, lambda name: sql.call("COALESCE", sums.input(name), sql.number(values[name])))


@_undo.register
def _product(transform: Product, sums: Sums) -> None:
    sums.take(transform.names, lambda name: sql.product(*map(sums.input, transform.factors_of[name])))


@_undo.register
def _elementwise(transform: Elementwise, sums: Sums) -> None:
    def value(name: str) -> Sql:
        x, parameter = (
            sql.plus(sums.input(name), transform.offset),
            transform.parameters[transform.position[name]],
        )
        if transform.function == "sqrt":
            return sql.call("SQRT", sql.case((sql.compare(x, ">=", 0), x)))
        if transform.function == "yeo_johnson":
            size = sql.plus(sql.call("ABS", x), 1)
            below = sql.times(-1, _box_cox(size, 2 - parameter))
            return sql.case((sql.compare(x, "<", 0), below), default=_box_cox(size, parameter))
        if transform.function == "signed_log":
            log = sql.product(sql.call("SIGN", x), sql.call("LN", sql.at_least(sql.call("ABS", x), 1)))
            return sql.times(1 / np.log(parameter), log)
        positive = sql.case((sql.compare(x, ">", 0), x))
        if transform.function == "box_cox":
            return _box_cox(positive, parameter)
        return sql.times(1 / np.log(parameter), sql.call("LN", positive))

    sums.take(transform.columns, value)


def _box_cox(x: Sql, power: float) -> Sql:
    if abs(power) < NEAR_ZERO:
        return sql.call("LN", x)
    return sql.times(1 / power, sql.plus(sql.call("POWER", x, sql.number(power)), -1))


@_undo.register
def _polynomial(transform: Polynomial, sums: Sums) -> None:
    for part in transform.parts:
        sums.take_block(part.names, partial(_horner, part, sums))


def _horner(part: Powers, sums: Sums, weights: Floats) -> Sql:
    """The weighted sum of a column's polynomials as one polynomial, in the standardized column."""
    x, coefficients = sums.input(part.column), np.append(0, weights)
    if part.shifts is not None and part.norms is not None:
        center, scale = part.shifts[0], part.norms[1]
        basis = part.polynomials(np.polynomial.Polynomial([center, scale]))
        coefficients = reduce(add, map(mul, weights.tolist(), basis)).coef
        x = sql.times(1 / scale, sql.plus(x, -center))
    result = sql.times(coefficients[-1] if len(coefficients) > 1 else 0, x)
    for coefficient in coefficients[-2:0:-1]:
        result = sql.product(sql.plus(result, coefficient), x)
    return sql.plus(result, coefficients[0])


@_undo.register
def _encode(transform: Encode, sums: Sums) -> None:
    for part in transform.parts:
        sums.take_block(part.names, partial(_by_level, part, sums))
    sums.form = transform.pull_back(sums.form)


def _by_level(part: Coding, sums: Sums, weights: Floats) -> Sql:
    """The weighted sum of a category's columns as one CASE, however many levels it has."""
    lookup, raw = sums.writer.lookup(part, sums.steps), sums.writer.raw(part.column)
    *known, unseen, missing = map(sql.number, lookup.values @ weights)
    values = dict(zip(lookup.texts, known, strict=True))
    stored = {spelling: values[text] for text in values for spelling in _other_spellings(text)} | values
    branches = ((sql.literal(text), value) for text, value in stored.items())
    by_text = sql.case(*branches, default=unseen, subject=sql.cast(raw, "TEXT"))
    return sql.case((exp.Is(this=raw, expression=exp.Null()), missing), default=by_text)


def _other_spellings(level: str) -> tuple[str, ...]:
    """What a database prints for a level that it stores as a float or a boolean."""
    if re.fullmatch(r"-?[0-9]+", level):
        return (level + ".0",)
    return {"True": ("true", "1"), "False": ("false", "0")}.get(level, ())


def inverse(transform: Transform, name: str, value: Sql) -> Sql:
    """The SQL of `Transform.invert`."""
    if isinstance(transform, Rescale) and name in transform.position:
        at = transform.position[name]
        return sql.plus(sql.times(transform.scale[at], value), transform.center[at])
    if not (isinstance(transform, Elementwise) and name in transform.position):
        return value
    parameter, size = transform.parameters[transform.position[name]], sql.call("ABS", value)
    if transform.function == "sqrt":
        return sql.call("POWER", sql.at_least(value, 0), sql.number(2))
    if transform.function == "box_cox":
        return _inverse_box_cox(value, parameter)
    if transform.function == "yeo_johnson":
        above, below = (sql.plus(_inverse_box_cox(size, power), -1) for power in (parameter, 2 - parameter))
        return sql.case((sql.compare(value, "<", 0), sql.times(-1, below)), default=above)
    if transform.function == "signed_log":
        return sql.product(sql.call("SIGN", value), sql.call("POWER", sql.number(parameter), size))
    return sql.plus(sql.call("POWER", sql.number(parameter), value), -transform.offset)


def _inverse_box_cox(value: Sql, power: float) -> Sql:
    if abs(power) < NEAR_ZERO:
        return sql.call("EXP", value)
    base = sql.plus(sql.times(power, value), 1)
    # Past the end of a negative power's range the answer is infinite, which SQL gives as NULL.
    base = sql.at_least(base, 0) if power > 0 else sql.case((sql.compare(base, ">", 0), base))
    return sql.call("POWER", base, sql.number(1 / power))
