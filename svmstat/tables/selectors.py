"""Selectors: values that pick columns by name, type or role when a step is prepared."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from svmstat.errors import ArgumentError, check_choice, missing_column

if TYPE_CHECKING:
    from svmstat.tables.table import Table

_NUMERIC = ("double", "integer")
_OPERATORS = {"and": "&", "or": "|", "without": "-"}
_TESTS: dict[str, Callable[[Table, str, str], bool]] = {
    "everything": lambda table, name, _: True,
    "all_predictors": lambda table, name, _: name not in table.roles,
    "all_outcomes": lambda table, name, _: table.role(name) == "outcome",
    "all_numeric": lambda table, name, _: table.kind(name) in _NUMERIC and table.role(name) != "case_weights",
    "all_nominal": lambda table, name, _: table.kind(name) == "nominal",
    "all_numeric_predictors": lambda table, name, _: name not in table.roles and table.kind(name) in _NUMERIC,
    "all_nominal_predictors": lambda table, name, _: (
        name not in table.roles and table.kind(name) == "nominal"
    ),
    "all_logical_predictors": lambda table, name, _: (
        name not in table.roles and table.kind(name) == "logical"
    ),
    "has_role": lambda table, name, role: table.role(name) == role,
    "starts_with": lambda table, name, text: name.lower().startswith(text.lower()),
    "ends_with": lambda table, name, text: name.lower().endswith(text.lower()),
    "contains": lambda table, name, text: text.lower() in name.lower(),
    "matches": lambda table, name, pattern: re.search(pattern, name, re.IGNORECASE) is not None,
}


@dataclass(frozen=True, repr=False)
class Selector:
    """A choice of columns. Combine selectors with ``&``, ``|``, ``-`` and ``~``.

    As in R, ``-selector`` among a step's arguments removes columns from those chosen before it.
    `kind` is the function's name, "name" for one column, or an operator over `parts`.
    """

    kind: str
    text: str | None = None
    parts: tuple[Selector, ...] = ()

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, [*_TESTS, *_OPERATORS, "name", "not", "minus"])

    def __and__(self, other: Selection) -> Selector:
        return Selector("and", parts=(self, _single(other)))

    def __or__(self, other: Selection) -> Selector:
        return Selector("or", parts=(self, _single(other)))

    def __sub__(self, other: Selection) -> Selector:
        return Selector("without", parts=(self, _single(other)))

    def __invert__(self) -> Selector:
        return Selector("not", parts=(self,))

    def __neg__(self) -> Selector:
        return Selector("minus", parts=(self,))

    def __repr__(self) -> str:
        return self.code(prefix="")

    def code(self, prefix: str = "sv.") -> str:
        # The Python expression. Without a prefix it is for reading, and a name stands bare.
        parts = [part.code(prefix) for part in self.parts]
        if self.kind in _OPERATORS:
            return "(" + f" {_OPERATORS[self.kind]} ".join(parts) + ")"
        if parts:
            return ("~" if self.kind == "not" else "-") + parts[0]
        if self.kind == "name":
            return f"{prefix}all_of({self.text!r})" if prefix else repr(self.text)
        return f"{prefix}{self.kind}({'' if self.text is None else repr(self.text)})"

    def choose(self, table: Table) -> list[str]:
        if self.kind in _TESTS:
            test, text = _TESTS[self.kind], self.text or ""
            return [name for name in table.names if test(table, name, text)]
        if self.kind == "name":
            if self.text not in table:
                raise missing_column(self.text, table.names)
            return [str(self.text)]
        if self.kind == "or":
            return list(dict.fromkeys(name for part in self.parts for name in part.choose(table)))
        last = set(self.parts[-1].choose(table))
        pool = self.parts[0].choose(table) if len(self.parts) == 2 else table.names
        return [name for name in pool if (name in last) == (self.kind == "and")]


Selection: TypeAlias = str | Selector | Iterable[str | Selector]


def as_selectors(selections: Iterable[Selection]) -> tuple[Selector, ...]:
    """Names, selectors and lists of them, as a flat tuple of selectors."""
    flat: list[Selector] = []
    for item in selections:
        if isinstance(item, str | Selector):
            flat.append(Selector("name", str(item)) if isinstance(item, str) else item)
        elif isinstance(item, Iterable):
            flat += as_selectors(item)
        else:
            advice = f"Call it: {item.__name__}()." if callable(item) else "Give column names or selectors."
            if isinstance(item, int):
                advice = f'Positions do not select; if that is a column\'s name, give it as text: "{item}".'
            raise ArgumentError(f"{item!r} does not select columns. {advice}")
    return tuple(flat)


def select(selectors: tuple[Selector, ...], table: Table) -> tuple[str, ...]:
    """The chosen columns, in the order in which the selectors name them."""
    chosen: dict[str, None] = {}
    for position, selector in enumerate(selectors):
        names = selector.choose(table)
        if selector.kind == "minus" and position > 0:
            kept = set(names)
            chosen = {name: None for name in chosen if name in kept}
        else:
            chosen.update(dict.fromkeys(names))
    return tuple(chosen)


def _single(selection: Selection) -> Selector:
    selectors = as_selectors([selection])
    return selectors[0] if len(selectors) == 1 else Selector("or", parts=selectors)


def all_of(*names: str | Iterable[str]) -> Selector:
    """The named columns, as a selector that operators work on: ``-all_of("id")``."""
    return _single(as_selectors(names))


def everything() -> Selector:
    """Every column, the outcome included."""
    return Selector("everything")


def all_predictors() -> Selector:
    """Every predictor."""
    return Selector("all_predictors")


def all_outcomes() -> Selector:
    """The outcome."""
    return Selector("all_outcomes")


def all_numeric() -> Selector:
    """Numeric columns of any role. As in R, booleans are not numeric."""
    return Selector("all_numeric")


def all_nominal() -> Selector:
    """Text and categorical columns of any role."""
    return Selector("all_nominal")


def all_numeric_predictors() -> Selector:
    """Numeric predictors. As in R, booleans are not numeric."""
    return Selector("all_numeric_predictors")


def all_nominal_predictors() -> Selector:
    """Text and categorical predictors."""
    return Selector("all_nominal_predictors")


def all_logical_predictors() -> Selector:
    """Boolean predictors."""
    return Selector("all_logical_predictors")


def has_role(role: str) -> Selector:
    """Columns that have this role."""
    return Selector("has_role", role)


def starts_with(prefix: str) -> Selector:
    """Columns whose names start with the text, in any letter case."""
    return Selector("starts_with", prefix)


def ends_with(suffix: str) -> Selector:
    """Columns whose names end with the text, in any letter case."""
    return Selector("ends_with", suffix)


def contains(text: str) -> Selector:
    """Columns whose names contain the text, in any letter case."""
    return Selector("contains", text)


def matches(pattern: str) -> Selector:
    """Columns whose names match the regular expression, in any letter case."""
    try:
        re.compile(pattern)
    except re.error as error:
        remedy = "Try contains()."
        raise ArgumentError(f"matches({pattern!r}) is not a regular expression: {error}. {remedy}") from None
    return Selector("matches", pattern)
