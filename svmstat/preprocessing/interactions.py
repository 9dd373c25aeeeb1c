"""Read the formula of `step_interact` as products of selectors. Nothing in it is evaluated."""

import re
from typing import TypeAlias

from svmstat.errors import ArgumentError, LimitError
from svmstat.preprocessing.limits import check_terms
from svmstat.tables.selectors import Selector, all_predictors, matches

Terms: TypeAlias = list[tuple[Selector, ...]]

MAX_LENGTH = 100_000
MAX_ORDER = 10
"""The most factors in a product, and the deepest nesting of brackets."""
FEWER = "Multiply fewer columns, or use svm_poly()."
_TOKEN = re.compile(
    r"""\s*(?:(?P<operator>[+:*^()])|`(?P<quoted>[^`]+)`"""
    r"""|(?P<selector>all_\w+|everything|has_role|starts_with|ends_with|contains|matches)"""
    r"""\(\s*(?:"(?P<double>[^"]*)"\s*|'(?P<single>[^']*)'\s*)?\)|(?P<name>[^+:*^()`~\s][^+:*^()`~]*))"""
)


def parse_interactions(formula: str) -> tuple[tuple[Selector, ...], Terms]:
    """The selectors in the order in which they are written, and the products of two or more."""
    if len(formula) > MAX_LENGTH:
        raise LimitError(
            f"The formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}. Use selectors."
        )
    parser = _Parser(formula)
    terms = parser.sum(0)
    if parser.tokens:
        raise parser.error()
    products = [term for term in terms if len(term) > 1]
    if not products:
        raise ArgumentError(f'{formula!r} has no interaction. Write one as "~ a:b".')
    return tuple(parser.selectors), products


class _Parser:
    """R's precedence: ``^`` binds tightest, then ``:``, ``*`` and ``+``."""

    def __init__(self, formula: str) -> None:
        self.formula = formula
        self.selectors: list[Selector] = []
        self.tokens: list[re.Match[str]] = []
        text, position = formula.strip().removeprefix("~"), 0
        while position < len(text):
            if not (token := _TOKEN.match(text, position)):
                raise self.error()
            self.tokens.append(token)
            position = token.end()
        self.tokens.reverse()

    def error(self) -> ArgumentError:
        return ArgumentError(
            f'{self.formula[:200]!r} is not an interaction formula. Write "~ a:b", "~ (a + b + c)^2" or '
            "\"~ a:starts_with('b_')\", with backticks round a name that holds an operator."
        )

    def accept(self, operator: str) -> bool:
        found = bool(self.tokens) and self.tokens[-1]["operator"] == operator
        if found:
            self.tokens.pop()
        return found

    def sum(self, depth: int) -> Terms:
        terms = self.crossing(depth)
        while self.accept("+"):
            terms += self.crossing(depth)
            check_terms(len(terms), FEWER)
        if len(terms) > 1 and all(len(term) == 1 for term in terms):
            return [(Selector("or", parts=tuple(term[0] for term in terms)),)]
        return terms

    def crossing(self, depth: int) -> Terms:
        terms = self.product(depth)
        while self.accept("*"):
            right = self.product(depth)
            terms = terms + right + _times(terms, right)
        return terms

    def product(self, depth: int) -> Terms:
        terms = self.power(depth)
        while self.accept(":"):
            terms = _times(terms, self.power(depth))
        return terms

    def power(self, depth: int) -> Terms:
        terms = base = self.atom(depth)
        if self.accept("^"):
            exponent = (self.tokens.pop()["name"] or "").strip() if self.tokens else ""
            if not re.fullmatch("[1-9][0-9]{0,8}", exponent):
                raise self.error()
            for _ in range(int(exponent) - 1):
                terms = _times(terms, base)
        return terms

    def atom(self, depth: int) -> Terms:
        if depth < MAX_ORDER and self.accept("("):
            terms = self.sum(depth + 1)
            if not self.accept(")"):
                raise self.error()
            return terms
        if not self.tokens or (token := self.tokens.pop())["operator"]:
            raise self.error()
        text = token["double"] or token["single"]
        if token["selector"]:
            is_pattern = token["selector"] == "matches"
            selector = matches(text or "") if is_pattern else Selector(token["selector"], text)
        elif (token["name"] or "").strip() == ".":
            selector = all_predictors()
        else:
            selector = Selector("name", token["quoted"] or token["name"].strip())
        self.selectors.append(selector)
        return [(selector,)]


def _times(left: Terms, right: Terms) -> Terms:
    check_terms(len(left) * len(right), FEWER)
    if max(map(len, left)) + max(map(len, right)) > MAX_ORDER:
        raise LimitError(f"The formula multiplies more than {MAX_ORDER} factors, which is the limit. {FEWER}")
    return [first + second for first in left for second in right]
