"""Arithmetic in SQL that gives what NumPy gives: infinity on overflow, zero on underflow, and no error.

PostgreSQL ends the whole query at an overflow or underflow, so there an operation is guarded unless the
bounds on its operands show that it is safe. NULL in gives NULL out, and NaN gives NaN or NULL.
"""

import math
from collections.abc import Sequence

from svmstat.export.sql.syntax import LARGEST, Dialect, Sql, Syntax

_SMALLEST = 1e-322  # a product of this size is not yet rounded to zero
_ROUNDING = 2.0**-54  # a sum that is not zero is at least this share of any one term
_LEAST_EXPONENT, _MOST_EXPONENT = -700.0, 709.78


class Arithmetic(Syntax):
    """Makes the numeric expressions of one query. A sum takes in `batch` terms at each stage."""

    def __init__(self, dialect: Dialect, batch: int) -> None:
        super().__init__(dialect)
        self.batch, self._guarded = batch, dialect == "postgres"

    def weighted_sum(self, weights: Sequence[float], values: Sequence[Sql], constant: float = 0.0) -> Sql:
        """A zero weight stays, so that NULL comes through."""
        if list(weights) == [1] and not constant:
            return values[0]
        most = sum(abs(weight) * x.most for weight, x in zip(weights, values, strict=True)) + abs(constant)
        scale = 1.0
        if self._guarded and most > (LARGEST if len(values) == 1 else LARGEST / 2):
            # Sum at a scale at which nothing can overflow. A power of two changes no digit.
            scale = 2.0 ** math.ceil(math.log2(2 * (sum(map(abs, weights)) + 1)))
        terms = [self._term(weight / scale, x) for weight, x in zip(weights, values, strict=True)]
        least = abs(constant) or min((term.least for term in terms), default=0.0)
        if constant or not terms:
            terms.append(self.make(self.literal(constant / scale)))
        total, least = self.total(terms), least * _ROUNDING
        if scale == 1:
            return self.make("{0}", total, least=least, most=most)
        template = "{0} * CASE WHEN ABS({0}) > {1} THEN {2} ELSE {3} END"
        return self.make(template, total, LARGEST / scale, math.inf, scale, least=least, most=most)

    def _term(self, weight: float, x: Sql) -> Sql:
        size = abs(weight)
        if self._guarded and 0 < size < 1 and size * x.least < _SMALLEST:
            # Adding a tiny number and taking it away turns far tinier ones to zero. Few such numbers are
            # used, so that the terms of one column share the result.
            tiny = 10.0 ** (20 * math.ceil(math.log10(_SMALLEST / _ROUNDING / size) / 20))
            x = self.make("({0} + {1} - {1})", x, tiny, least=tiny * _ROUNDING)
        return x if weight == 1 else self.make("{0} * {1}", weight, x, least=size * x.least)

    def total(self, terms: Sequence[Sql]) -> Sql:
        """The sum of terms that cannot overflow."""
        total = self.joined(terms[: self.batch], "({})", " + ")
        for at in range(self.batch, len(terms), self.batch):
            so_far = self.make("{0}", total, staged=True)
            total = self.joined([so_far, *terms[at : at + self.batch]], "({})", " + ")
        return total

    def affine(self, x: Sql, times: float = 1.0, plus: float = 0.0) -> Sql:
        return self.weighted_sum([float(times)], [x], float(plus))

    def product(self, a: Sql, b: Sql) -> Sql:
        least, most = a.least * b.least, a.most * b.most
        if not self._guarded or (least >= _SMALLEST and most <= LARGEST):
            return self.make("({0} * {1})", a, b, least=least, most=most)
        # The product of the roots is always in range, and tells whether the product itself is.
        template = (
            "(CASE WIDTH_BUCKET(SQRT(ABS({0})) * SQRT(ABS({1})), ARRAY[1e-161, 1.34078079299425e154]::FLOAT8[])"
            " WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE {2} END * {0} * {1})"
        )
        return self.make(template, a, b, math.inf, least=least, most=most)

    def exp(self, x: Sql) -> Sql:
        """Zero or at least 1e-304, so that it can be divided by a number of classes."""
        if x.most <= -_LEAST_EXPONENT:
            return self.make("EXP({0})", x, least=math.exp(-x.most), most=math.exp(x.most))
        template = "CASE WHEN {0} < {1} THEN 0 WHEN {0} > {2} THEN {0} * {3} ELSE EXP({0}) END"
        return self.make(template, x, _LEAST_EXPONENT, _MOST_EXPONENT, math.inf)

    def log(self, x: Sql, otherwise: float = math.nan) -> Sql:
        """`otherwise` is the result for a value that is not positive."""
        template = "CASE WHEN {0} > 0 THEN LN({0}) WHEN {0} <= 0 THEN {1} END"
        return self.make(template, x, otherwise, least=_ROUNDING, most=745)

    def log_of_size(self, x: Sql) -> Sql:
        """``log(1 + abs(x))``."""
        return self.make("LN(1 + ABS({0}))", x, least=_ROUNDING, most=710)

    def sqrt(self, x: Sql) -> Sql:
        return self.make("CASE WHEN {0} >= 0 THEN SQRT({0}) END", x, least=1e-162, most=1.35e154)

    def abs(self, x: Sql) -> Sql:
        return self.make("ABS({0})", x, least=x.least, most=x.most)

    def with_sign(self, x: Sql, below: Sql, above: Sql) -> Sql:
        """Minus `below` where x is negative, and otherwise `above`."""
        template = "CASE WHEN {0} < 0 THEN -({1}) ELSE {2} END"
        if below is above:
            template = "(CASE WHEN {0} < 0 THEN -1 ELSE 1 END * {2})"
        least, most = min(below.least, above.least), max(below.most, above.most)
        return self.make(template, x, below, above, least=least, most=most)

    def at_least(self, x: Sql, low: float) -> Sql:
        """GREATEST will not do: two of the databases skip its NULL arguments."""
        return self.make("CASE WHEN {0} < {1} THEN {1} ELSE {0} END", x, low)

    def clip(self, x: Sql, low: float, high: float) -> Sql:
        template = "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END"
        return self.make(template, self._nan_as_null(x), low, high, most=float(max(abs(low), abs(high))))

    def fill(self, x: Sql, value: float) -> Sql:
        least, most = min(x.least, abs(value) or math.inf), max(x.most, abs(value))
        return self.make("COALESCE({0}, {1})", self._nan_as_null(x), value, least=least, most=most)

    def _nan_as_null(self, x: Sql) -> Sql:
        """SQLite has no NaN. The others hold it equal to itself, and greater than infinity."""
        return x if self.dialect == "sqlite" else self.make("NULLIF({0}, 'NaN')", x)

    def greatest(self, values: Sequence[Sql]) -> Sql:
        """For values that are NULL together or not at all."""
        return self.joined(values, "MAX({})" if self.dialect == "sqlite" else "GREATEST({})", ", ")

    def finite(self, values: Sequence[Sql]) -> list[Sql]:
        """The values, or NULL for all where any one is infinite or NaN."""
        largest = self.greatest([self.abs(x) for x in values])
        template = "CASE WHEN {0} < {1} THEN {2} END"
        return [self.make(template, largest, math.inf, x) for x in values]
