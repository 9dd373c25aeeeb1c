"""Class and factor levels: their text, their order in R, and which one is the event."""

import unicodedata
from collections.abc import Container, Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from svmstat.errors import ArgumentError, suggestion

Label: TypeAlias = str | bool | int | float


_PUNCTUATION_ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_PUNCTUATION_RANK = {character: rank for rank, character in enumerate(_PUNCTUATION_ORDER)}
_ACCENT_ORDER = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335"
_ACCENT_RANK = {accent: rank for rank, accent in enumerate(_ACCENT_ORDER, start=1)}
# Letters that Unicode does not decompose, but that collate as a base letter and an accent.
_UNDECOMPOSED = str.maketrans(
    {"ø": "o\u0338", "ł": "l\u0335", "đ": "d\u0335", "æ": "a\u036fe", "œ": "o\u036fe"}
)
_EVENT_PAIRS = {("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y")}


def plain(value: Any) -> Label:
    """A label as a built-in value. Whole floats become integers, since a missing value makes them floats."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):  # as database drivers give numbers
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, bytes):  # as ARFF, SAS and HDF5 readers give text
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value if isinstance(value, str | bool | int | float) else str(value)


def label_text(value: Any) -> str:
    """The text by which a label is matched and named: 1, 1.0 and "1" are one level."""
    return value if type(value) is str else str(plain(value))


def free_name(name: str, taken: Container[object]) -> str:
    """The name, with as many underscores after it as set it apart from those taken."""
    while name in taken:
        name += "_"
    return name


def collation_key(text: str) -> tuple[Any, ...]:
    """Sort text as R does in an English locale: letters first, then accents, then lower case first."""
    letters: list[tuple[int, int]] = []
    accents: list[int] = []
    capitals: list[bool] = []
    for original in unicodedata.normalize("NFKD", text):
        for character in original.casefold().translate(_UNDECOMPOSED):
            if unicodedata.combining(character) and accents:
                accents[-1] = accents[-1] * 1024 + _ACCENT_RANK.get(character, ord(character))
                continue
            if character in _PUNCTUATION_RANK:
                letters.append((0, _PUNCTUATION_RANK[character]))
            else:
                letters.append(
                    (3 if character.isalpha() else 2 if character.isdigit() else 1, ord(character))
                )
            accents.append(0)
            capitals.append(original.isupper())
    return letters, accents, capitals, text


def sort_levels(labels: Iterable[Label]) -> list[Label]:
    """The order of R's ``factor()``: numbers by value, anything else by its text."""
    values = list(labels)
    if any(isinstance(value, str) for value in values):
        return sorted(values, key=lambda value: collation_key(label_text(value)))
    return sorted(values)


def event_index(classes: Sequence[Label], event: Label | None = None) -> int:
    """The position of the event class: the one asked for, else 1, true or yes in such a pair, else the first."""
    texts = [label_text(label) for label in classes]
    if event is not None:
        if label_text(event) in texts:
            return texts.index(label_text(event))
        if event in classes:  # True for 1
            return classes.index(event)
        raise ArgumentError(f"event={event!r} is not a class of the outcome. {suggestion(event, texts)}")
    return int(tuple(text.casefold() for text in texts) in _EVENT_PAIRS)
