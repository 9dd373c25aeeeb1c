"""Model formulas: ``outcome ~ a + b``, with ``.``, ``-`` and backticks. Nothing is evaluated."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from svmstat.errors import ArgumentError, LimitError, missing_column

MAX_FORMULA_LENGTH = 1_000_000
_TOKEN = re.compile(r"`(?P<quoted>(?:[^`\\]|\\.)*+)`|(?P<operator>[~+-])|(?P<bare>[^`~+-]+)|`", re.DOTALL)
_EXAMPLE = 'Write it as "outcome ~ a + b" or "outcome ~ .", with `backticks` round unusual names.'


class Formula(NamedTuple):
    outcome: str | None
    predictors: tuple[str, ...]


class _Term(NamedTuple):
    operator: str
    name: str
    quoted: bool


def backtick(name: str) -> str:
    """A column name as a formula term."""
    if re.fullmatch(r"[^\W\d][\w.]*", name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def parse_formula(
    text: str, columns: Sequence[str], find: Callable[[str], str | None] | None = None
) -> Formula:
    """Resolve a formula against column names. The outcome may be left out: ``~ a + b``.

    `find` gives the column meant by a name that is not exactly one.
    """
    terms = _terms(text)
    known = dict.fromkeys(columns)
    if find:
        terms = [
            term
            if term.name == "." or term.name in known
            else term._replace(name=find(term.name) or term.name)
            for term in terms
        ]
    outcome = None
    if terms and terms[0].operator == "":
        outcome = _column(terms.pop(0), known, text)
    if [term.operator for term in terms].count("~") != 1 or terms[0].operator != "~":
        raise ArgumentError(f'The formula "{text[:200]}" needs one outcome, then one "~". {_EXAMPLE}')
    predictors: dict[str, None] = {}
    for term in terms:
        if term.name == "." and not term.quoted:
            names = [name for name in known if name != outcome]
        else:
            names = [_column(term, known, text)]
        if term.operator == "-":
            for name in names:
                predictors.pop(name, None)
        else:
            predictors.update(dict.fromkeys(names))
    if outcome in predictors:
        raise ArgumentError(f'"{outcome}" is on both sides of the formula. Remove it from the predictors.')
    if not predictors:
        raise ArgumentError(f'The formula "{text[:200]}" leaves no predictors. Name at least one.')
    return Formula(outcome, tuple(predictors))


def named_columns(text: str) -> list[str]:
    """The names that a formula spells out, as opposed to those that its dot stands for."""
    return [term.name for term in _terms(text) if term.quoted or term.name != "."]


def left_side(text: str) -> str | None:
    """The outcome's name, for where there are no columns to look it up in."""
    return next((term.name for term in _terms(text) if not term.operator), None)


def _terms(text: str) -> list[_Term]:
    if not isinstance(text, str):
        raise ArgumentError(f"The formula must be text, not a {type(text).__name__}. {_EXAMPLE}")
    if len(text) > MAX_FORMULA_LENGTH:
        raise LimitError(
            f'The formula has {len(text):,} characters; the limit is {MAX_FORMULA_LENGTH:,}. Use "." for all columns.'
        )
    terms: list[_Term] = []
    operator: str | None = ""
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "bare" and token[0].isspace():
            continue
        if token.lastgroup == "operator" and not operator:
            operator = token[0]
        elif token.lastgroup in ("quoted", "bare") and operator is not None:
            quoted = token.lastgroup == "quoted"
            name = re.sub(r"\\([`\\])", r"\1", token["quoted"]) if quoted else token[0].strip()
            terms.append(_Term(operator, name, quoted))
            operator = None
        else:
            place = f'"{token[0].strip()[:40]}" at character {token.start() + 1}'
            raise ArgumentError(f'The formula "{text[:200]}" has an unexpected {place}. {_EXAMPLE}')
    if operator is not None:
        raise ArgumentError(f'The formula "{text[:200]}" ends where a column name should be. {_EXAMPLE}')
    return terms


def _column(term: _Term, known: dict[str, None], text: str) -> str:
    if term.name in known:
        return term.name
    if not term.quoted:
        for name in known:
            if name != term.name and term.name in name and re.search("[~+-]", name) and name in text:
                remedy = f"Write it as {backtick(name)}."
                raise ArgumentError(f'The column name "{name}" holds an operator. {remedy}')
        if re.search(r"[(:*^]", term.name):
            raise ArgumentError(
                f'The formula term "{term.name}" is not a column, and formulas evaluate nothing. '
                "Use a step such as step_log(), step_poly() or step_interact()."
            )
    raise missing_column(term.name, known)
