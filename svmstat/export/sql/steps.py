"""Each transform in SQL.

Weights are pulled back through the recipe, as for the boundary. An affine transform only changes the
weights, so it costs the query nothing. Any other turns the weights on its columns into terms of the sum.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import NamedTuple, assert_never

import numpy as np

from svmstat.arrays import Floats, Matrix
from svmstat.errors import UnsupportedError, collect_warnings
from svmstat.export.sql.arithmetic import Arithmetic
from svmstat.export.sql.columns import read_level, read_number
from svmstat.export.sql.syntax import DOUBLE, Sql, too_large
from svmstat.geometry.linear_form import LinearForm
from svmstat.preprocessing.needs import rules_of
from svmstat.preprocessing.prepared import PreparedRecipe
from svmstat.preprocessing.transforms import Transform
from svmstat.preprocessing.transforms.base import Identity
from svmstat.preprocessing.transforms.custom import Custom
from svmstat.preprocessing.transforms.elementwise import NEAR_ZERO, Elementwise
from svmstat.preprocessing.transforms.levels import Coding, Encode, Relevel
from svmstat.preprocessing.transforms.products import Polynomial, Powers, Product
from svmstat.preprocessing.transforms.project import Project
from svmstat.preprocessing.transforms.rescale import Rescale
from svmstat.preprocessing.transforms.select import Drop, Fill
from svmstat.preprocessing.transforms.text import Count, FilterWords, JoinWords, Split
from svmstat.tables.blocks import Nominal
from svmstat.tables.table import Table

MAX_CHAIN = 60
"""Steps that are not affine, one after another on a column. Each is a level of recursion here."""


class Lookup(NamedTuple):
    """The baked `values` of a raw category, with a row for each `position` that `read_level` gives."""

    position: Sql
    values: Matrix


class Writer:
    """Writes linear functions of a recipe's baked columns as expressions in a table's columns."""

    def __init__(self, prepared: PreparedRecipe, sql: Arithmetic) -> None:
        self.prepared, self.sql = prepared, sql
        self._columns: dict[tuple[int, str], Sql] = {}
        self._lookups: dict[Coding, Lookup] = {}
        self._chain = 0

    def linear(self, form: LinearForm, steps: int) -> list[Sql]:
        """An expression for each row of a form in the columns as they stand after the first few steps."""
        sums = Sums(self, steps, form, [[] for _ in form.weights])
        while sums.steps:
            sums.steps -= 1
            _undo(self.prepared.steps[sums.steps].transform, sums)
        sums.take(sums.form.names, self._raw)
        return [
            self.sql.weighted_sum([weight for weight, _ in terms], [x for _, x in terms], constant)
            for terms, constant in zip(sums.terms, sums.form.intercepts.tolist(), strict=True)
        ]

    def column(self, name: str, steps: int) -> Sql:
        if (steps, name) not in self._columns:
            self._chain += 1
            if self._chain > MAX_CHAIN:
                raise too_large(f'put "{name}" through more than {MAX_CHAIN} steps', "fewer steps")
            form = LinearForm((name,), np.ones((1, 1)), np.zeros(1))
            (self._columns[steps, name],) = self.linear(form, steps)
            self._chain -= 1
        return self._columns[steps, name]

    def _raw(self, name: str) -> Sql:
        return read_number(self.sql, self.sql.column(name), self.prepared.schema.kinds[name] == "logical")

    def lookup(self, coding: Coding, steps: int) -> Lookup:
        """Bake one row of each kind, so that the steps on levels need no SQL of their own."""
        if coding not in self._lookups:
            rules = rules_of([step.transform for step in self.prepared.steps[:steps]], coding.column)
            of_rules = (level for rule in rules for level in rule.levels)
            texts = tuple(dict.fromkeys([*of_rules, *coding.levels]))
            unseen = max(texts, key=len) + "?"
            probe = Nominal(coding.column, np.append(np.arange(len(texts) + 1), -1), (*texts, unseen))
            with collect_warnings():
                for rule in rules:
                    probe = rule.apply(probe)
                values = coding.values(Table.of([probe], len(texts) + 2, {}))
            position = read_level(self.sql, self.sql.column(coding.column), texts)
            self._lookups[coding] = Lookup(position, values)
        return self._lookups[coding]


@dataclass
class Sums:
    """Sums on their way back through a recipe: the weighted `terms` so far, and the `form` that is left."""

    writer: Writer
    steps: int
    form: LinearForm
    terms: list[list[tuple[float, Sql]]]

    @property
    def sql(self) -> Arithmetic:
        return self.writer.sql

    def input(self, name: str) -> Sql:
        """A column as it enters the step that is being undone."""
        return self.writer.column(name, self.steps)

    def take(self, names: Iterable[str], value: Callable[[str], Sql]) -> None:
        """Make a term of each of these columns that the form uses."""
        used = [name for name in names if name in self.form.position]
        values = [value(name) for name in used]
        for terms, weights in zip(self.terms, self.form.weights_of(used).tolist(), strict=True):
            terms += zip(weights, values, strict=True)
        self.form = self.form.without(used)


def _undo(transform: Transform, sums: Sums) -> None:
    match transform:
        case Identity() | Drop() | Relevel() | Project() | Rescale(clip=None):
            sums.form = transform.pull_back(sums.form)
        case Rescale():
            sums.take(transform.columns, partial(_clipped, transform, sums))
        case Fill():
            values = transform.filled()
            sums.take(values, lambda name: sums.sql.fill(sums.input(name), values[name]))
        case Product():
            factors = transform.factors_of
            sums.take(transform.names, lambda name: reduce(sums.sql.product, map(sums.input, factors[name])))
        case Elementwise():
            sums.take(transform.columns, partial(_elementwise, transform, sums))
        case Polynomial():
            _polynomial(transform, sums)
        case Encode():
            _encode(transform, sums)
        case Split() | FilterWords() | JoinWords() | Count():
            if any(name in sums.form.position for name in transform.nonlinear_outputs):
                raise _unwritable(sums.writer.prepared, sums.steps)
        case Custom():  # even if a later step has taken its columns, as `lookup` does
            raise _unwritable(sums.writer.prepared, sums.steps)
        case _:
            assert_never(transform)


def _unwritable(prepared: PreparedRecipe, position: int) -> UnsupportedError:
    return UnsupportedError(
        f"step_{prepared.steps[position].step.name} (step {position + 1}) cannot be written in SQL. Score with "
        "predict() or `svmstat predict`."
    )


def _clipped(transform: Rescale, sums: Sums, name: str) -> Sql:
    assert transform.clip is not None
    at = transform.position[name]
    centered = sums.sql.affine(sums.input(name), plus=-transform.center[at])
    return sums.sql.clip(sums.sql.affine(centered, 1 / transform.scale[at]), *transform.clip)


def _elementwise(transform: Elementwise, sums: Sums, name: str) -> Sql:
    sql, parameter = sums.sql, transform.parameters[transform.position[name]]
    x = sql.affine(sums.input(name), plus=transform.offset)
    match transform.function:
        case "log":
            return sql.affine(sql.log(x), 1 / np.log(parameter))
        case "signed_log":
            log = sql.affine(sql.log(sql.at_least(sql.abs(x), 1)), 1 / np.log(parameter))
            return sql.with_sign(x, log, log)
        case "sqrt":
            return sql.sqrt(x)
        case "box_cox":
            return _box_cox(sql, sql.log(x), parameter)
        case "yeo_johnson":
            return _yeo_johnson(sql, x, parameter)
    assert_never(transform.function)


def _yeo_johnson(sql: Arithmetic, x: Sql, power: float) -> Sql:
    """SQL has no log1p or expm1, so a series is used near zero. Its ``+ 1 - 1`` prevents an underflow."""
    log = sql.log_of_size(x)
    far = sql.with_sign(x, _box_cox(sql, log, 2 - power), _box_cox(sql, log, power))
    template = "CASE WHEN ABS({0}) < 5e-6 THEN {0} * (1 + {1} * ({0} + 1 - 1)) ELSE {2} END"
    return sql.make(template, x, (power - 1) / 2, far, most=far.most)


def _box_cox(sql: Arithmetic, log: Sql, power: float) -> Sql:
    if abs(power) < NEAR_ZERO:
        return log
    return sql.affine(sql.affine(sql.exp(sql.affine(log, power)), plus=-1), 1 / power)


def _polynomial(transform: Polynomial, sums: Sums) -> None:
    columns: dict[str, Sql] = {}
    for part in transform.parts:
        if any(name in sums.form.position for name in part.names):
            columns |= zip(part.names, _polynomials(sums.sql, part, sums.input(part.column)), strict=True)
    sums.take(columns, columns.__getitem__)


def _polynomials(sql: Arithmetic, part: Powers, x: Sql) -> list[Sql]:
    """The recurrence of `Powers.polynomials`. Sums of plain powers would lose digits at a high degree."""
    if part.shifts is None or part.norms is None:
        return list(accumulate([x] * part.degree, sql.product))
    shifts, norms = part.shifts.tolist(), part.norms.tolist()
    columns = [sql.affine(sql.affine(x, plus=-shifts[0]), 1 / norms[0] / norms[1])]
    for power in range(1, part.degree):
        raised = sql.product(sql.affine(x, plus=-shifts[power]), columns[-1])
        weight, earlier = 1 / norms[power + 1], -norms[power] / norms[power + 1]
        if power == 1:
            columns.append(sql.affine(raised, weight, earlier / norms[0]))
        else:
            columns.append(sql.weighted_sum([weight, earlier], [raised, columns[-2]]))
    return columns


def _encode(transform: Encode, sums: Sums) -> None:
    """The weighted sum of a category's columns is one term, however many levels it has."""
    for part in transform.parts:
        if any(name in sums.form.position for name in part.names):
            lookup = sums.writer.lookup(part, sums.steps)
            for terms, weights in zip(sums.terms, sums.form.weights_of(part.names), strict=True):
                terms.append((1.0, _by_position(sums.sql, lookup.position, lookup.values @ weights)))
            sums.form = sums.form.without(part.names)
    sums.form = transform.pull_back(sums.form)


def _by_position(sql: Arithmetic, position: Sql, values: Floats) -> Sql:
    """Zeros are not listed, so that one indicator does not grow with the number of levels."""
    listed = {str(at): float(values[at]) for at in np.flatnonzero(values)}
    return sql.look_up(position, DOUBLE, listed, 0.0)


def inverse(sql: Arithmetic, transform: Transform, name: str, value: Sql) -> Sql:
    """The SQL of `Transform.invert`."""
    if isinstance(transform, Rescale) and name in transform.position:
        at = transform.position[name]
        return sql.affine(value, transform.scale[at], transform.center[at])
    if not (isinstance(transform, Elementwise) and name in transform.position):
        return value
    parameter = transform.parameters[transform.position[name]]
    match transform.function:
        case "log":
            return sql.affine(sql.exp(sql.affine(value, np.log(parameter))), plus=-transform.offset)
        case "signed_log":
            size = sql.exp(sql.affine(sql.abs(value), np.log(parameter)))
            return sql.make("(SIGN({0}) * {1})", value, size)
        case "sqrt":
            root = sql.at_least(value, 0)
            return sql.product(root, root)
        case "box_cox":
            return _inverse_box_cox(sql, value, parameter)
        case "yeo_johnson":
            below, above = (_inverse_box_cox(sql, sql.abs(value), one) for one in (2 - parameter, parameter))
            return sql.with_sign(value, sql.affine(below, plus=-1), sql.affine(above, plus=-1))
    assert_never(transform.function)


def _inverse_box_cox(sql: Arithmetic, value: Sql, power: float) -> Sql:
    if abs(power) >= NEAR_ZERO:
        value = sql.affine(sql.log(sql.affine(value, power, 1), otherwise=-math.inf), 1 / power)
    return sql.exp(value)
