"""The errors and warnings that svmstat raises, and the wording they share."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from math import isfinite
from numbers import Real
from typing import Any


class SvmstatError(Exception):
    """The root of every error that svmstat raises on purpose."""


class ArgumentError(SvmstatError, ValueError):
    """An argument has a value that cannot be used."""


class DataError(SvmstatError, ValueError):
    """The data cannot be used as they are."""


class ColumnError(DataError, KeyError):
    """A named column is absent."""

    __str__ = Exception.__str__  # KeyError would wrap the message in quotes


class FileError(SvmstatError, ValueError):
    """A file is absent, ambiguous, damaged or of the wrong kind."""


class LimitError(SvmstatError, ValueError):
    """The request is past a stated limit."""


class UnsupportedError(SvmstatError, ValueError):
    """The operation does not exist for this step, model or engine."""


class RError(SvmstatError, RuntimeError):
    """R reported an error, crashed or did not answer in time."""


class RNotFoundError(RError):
    """No usable R is installed."""


class SvmstatWarning(UserWarning):
    """The root of every warning that svmstat gives."""


class DataWarning(SvmstatWarning):
    """Something in the data changes what the result means."""


class ConvergenceWarning(SvmstatWarning):
    """A solver stopped before it reached the optimum."""


_collected: ContextVar[list[SvmstatWarning] | None] = ContextVar("collected", default=None)


def warn(message: str, category: type[SvmstatWarning] = DataWarning) -> None:
    """Warn at the caller's own line, or add to the enclosing `collect_warnings`."""
    collected = _collected.get()
    if collected is not None:
        collected.append(category(message))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("svmstat."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collect_warnings() -> Iterator[list[SvmstatWarning]]:
    """Gather svmstat's warnings in a list. Unlike `warnings.catch_warnings`, this is safe in threads."""
    collected: list[SvmstatWarning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def warn_again(warnings: Iterable[SvmstatWarning]) -> None:
    """Give warnings that were collected, each text once."""
    for warning in {str(warning): warning for warning in warnings}.values():
        warn(str(warning), type(warning))


@contextmanager
def prefixing_errors(place: str) -> Iterator[None]:
    """Start the message of any svmstat error with where it happened."""
    try:
        yield
    except SvmstatError as error:
        error.args = (f"{place}{error}",)
        raise


def quoted(values: Iterable[object], most: int = 5) -> str:
    """List values for a message: ``"a", "b" and 3 more``."""
    items = list(values)
    texts = (str(item) for item in islice(items, most))
    shown = ", ".join(f'"{text[:77]}..."' if len(text) > 80 else f'"{text}"' for text in texts)
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """``1 row``, ``2 rows``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    from difflib import get_close_matches

    names = [str(item) for item in known]
    folded = {item.casefold(): item for item in names}
    nearest = get_close_matches(str(name).casefold()[:200], folded, n=1)
    return f'Did you mean "{folded[nearest[0]]}"?' if nearest else f"Choose from {quoted(names, 10)}."


def missing_column(name: object, known: Iterable[object], where: str = "The data") -> ColumnError:
    """The error for an absent column."""
    return ColumnError(f'{where} has no column "{name}". {suggestion(name, known)}')


def check_choice(argument: str, value: object, choices: Sequence[object]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in choices:
        raise ArgumentError(f"{argument}={value!r} is not known. Choose from {quoted(choices, 20)}.")


def check_type(argument: str, value: object, kind: Any, remedy: str) -> None:
    """Refuse a value of another type."""
    if not isinstance(value, kind):
        raise ArgumentError(f"{argument} is a {type(value).__name__}. {remedy}")


def check_number(
    argument: str,
    value: object,
    *,
    above: float | None = None,
    least: float | None = None,
    most: float | None = None,
    whole: bool = False,
) -> None:
    """Refuse anything but a finite number within the bounds."""

    if isinstance(value, Real) and not isinstance(value, bool) and isfinite(number := float(value)):
        high_enough = (above is None or number > above) and (least is None or number >= least)
        inside = high_enough and (most is None or number <= most)
        if inside and (not whole or number.is_integer()):
            return
    bounds = (("greater than", above), ("at least", least), ("at most", most))
    wanted = " and ".join(f"{word} {bound:,.15g}" for word, bound in bounds if bound is not None)
    kind = "whole" if whole else "finite"
    raise ArgumentError(f"{argument}={value!r} cannot be used. Give a {kind} number {wanted}".rstrip() + ".")
