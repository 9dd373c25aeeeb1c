"""Turn a fit into JSON values, and those into readable text and a checksum."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from svmstat.errors import LimitError, UnsupportedError
from svmstat.export.model_file.records import record_name, records

MAX_DEPTH = 150
NON_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_ARRAY_TYPES = {"f": "floats", "i": "integers", "u": "integers", "b": "booleans"}
_FIELDS_ON_A_LINE = 4


def encode(value: Any) -> Any:
    """JSON values. Every object says what it ``is``, since no field can have that name."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"is": "number", "value": json.dumps(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    record = records().get(name := record_name(type(value)))
    if record is not None and record.cls is type(value):
        return {"is": name, **{field: encode(getattr(value, field)) for field in record.fields}}
    if isinstance(value, np.ndarray):
        return _array(value) if value.dtype.kind in _ARRAY_TYPES else encode(value.tolist())
    if isinstance(value, tuple | list | range):
        return [item if type(item) is str else encode(item) for item in value]
    if isinstance(value, frozenset):
        return encode(sorted(value))
    if isinstance(value, Mapping):  # as two lists, since JSON tools may reorder the keys of an object
        return {"is": "mapping", "keys": encode(list(value)), "values": encode(list(value.values()))}
    if getattr(value, "format", None) == "csr":
        parts = {"row_starts": value.indptr, "columns": value.indices, "values": value.data}
        listed = {key: _listed(part) for key, part in parts.items()}
        return {"is": "sparse", "shape": list(map(int, value.shape)), **listed}
    raise UnsupportedError(
        f"A model file holds only svmstat's own steps and models, and this fit has a {type(value).__name__}. "
        "Use pickle for it."
    )


def _array(array: np.ndarray) -> dict[str, Any]:
    # Sums run in memory order, so the last bit of a prediction depends on the layout.
    layout = {"layout": "columns"} if array.flags.f_contiguous and not array.flags.c_contiguous else {}
    return {
        "is": _ARRAY_TYPES[array.dtype.kind],
        "shape": list(array.shape),
        **layout,
        "values": _listed(array),
    }


def _listed(array: np.ndarray) -> list[Any]:
    finite = np.isfinite(array)
    if finite.all():
        return array.tolist()
    cells = array.astype(object)
    cells[~finite] = [json.dumps(value) for value in array[~finite].tolist()]
    return cells.tolist()


def json_text(value: Any, indent: str = "") -> Iterator[str]:
    """Pieces of JSON with a line for each field, and for each row of a matrix."""
    if _is_flat(value) or _is_short(value):
        yield json.dumps(value, ensure_ascii=False, allow_nan=False)
        return
    is_object, inner = isinstance(value, dict), indent + "  "
    yield "{" if is_object else "["
    for position, key in enumerate(value):
        yield f"{',' if position else ''}\n{inner}" + (f'"{key}": ' if is_object else "")
        yield from json_text(value[key] if is_object else key, inner)
    yield f"\n{indent}{'}' if is_object else ']'}"


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return {list, dict}.isdisjoint(map(type, value))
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
        items = value if isinstance(value, list) else [value]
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
