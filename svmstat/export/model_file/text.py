"""JSON values as readable text, and their checksum."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmstat.errors import LimitError

MAX_DEPTH = 150
_FIELDS_ON_A_LINE = 4


def json_text(value: Any, indent: str = "") -> Iterator[str]:
    """Pieces of JSON with a line for each field, and for each row of a matrix."""
    if _is_flat(value) or _is_short(value):
        yield json.dumps(value, ensure_ascii=False, allow_nan=False)
        return
    is_object, inner = isinstance(value, dict), indent + "  "
    yield "{" if is_object else "["
    for position, key in enumerate(value):
        label = f"{json.dumps(key, ensure_ascii=False)}: " if is_object else ""
        yield f"{',' if position else ''}\n{inner}" + label
        yield from json_text(value[key] if is_object else key, inner)
    yield f"\n{indent}{'}' if is_object else ']'}"


def _is_flat(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return {list, tuple, dict}.isdisjoint(map(type, value))
    return not isinstance(value, dict)


def _is_short(value: Any) -> bool:
    parts = list(value.values()) if isinstance(value, dict) else None
    return parts is not None and len(parts) <= _FIELDS_ON_A_LINE and all(map(_is_flat, parts))


def checksum(value: Any) -> str:
    """SHA-256 of the values. Spacing, the order of keys and the spelling of numbers do not count."""
    digest = hashlib.sha256()

    def add(value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise LimitError(
                f"The model nests more than {MAX_DEPTH} levels deep, which is the limit for a model file. "
                "List columns as arguments, or with all_of(), in place of a long chain of selectors."
            )
        if isinstance(value, dict):
            value = ["object", *(part for key in sorted(value) for part in (key, value[key]))]
        items = value if isinstance(value, list | tuple) else [value]
        kinds = set(map(type, items))
        digest.update(f"{len(items) if items is value else ''}:".encode())
        if kinds <= {int, float}:
            digest.update((np.array(items, dtype="<f8") + 0.0).tobytes())  # adding zero makes -0 into 0
        elif kinds <= {str, bool, type(None)}:
            digest.update(json.dumps(items).encode())
        else:
            for item in items:
                add(item, depth + 1)

    add(value, 0)
    return digest.hexdigest()
