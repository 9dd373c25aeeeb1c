"""Rebuild a fit from JSON values, checking each against the annotation of its field."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from svmstat.arrays import Floats, Integers
from svmstat.errors import SvmstatError, counted, quoted
from svmstat.export.model_file.records import is_record, records
from svmstat.export.model_file.text import NON_FINITE

_CELLS: dict[str, tuple[type, set[type]]] = {
    "floats": (np.float64, {int, float, str}),
    "integers": (np.intp, {int}),
    "booleans": (np.bool_, {bool}),
}
_PLAIN_OBJECTS = (*_CELLS, "sparse", "mapping", "number")


class Damage(Exception):
    """What is wrong with a saved fit, as a sentence that starts with the place."""


def decode(value: Any, annotation: Any, place: str) -> Any:
    """The Python value of the given type that a JSON value stands for."""
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    damage = None
    for option in options:
        if _suits(value, option):
            try:
                return _build(value, option, place)
            except Damage as error:
                damage = error
    shown = f'an object that is "{str(value.get("is"))[:60]}"' if isinstance(value, dict) else None
    shown = "a list" if isinstance(value, list) else shown or json.dumps(value)[:60]
    raise damage or Damage(f"{place} cannot be {shown}")


def _suits(value: Any, annotation: Any) -> bool:
    """Whether the outermost layer of the value is of this type."""
    tag = str(value.get("is")) if isinstance(value, dict) else None
    origin = get_origin(annotation) or annotation
    if annotation is Any:
        return tag is None or tag in _PLAIN_OBJECTS
    if annotation in (Floats, Integers):
        return tag == ("floats" if annotation == Floats else "integers")
    if origin is np.ndarray:
        return tag in _CELLS
    if is_record(annotation):
        return tag in records() and issubclass(records()[str(tag)].cls, annotation)
    if origin is Literal:
        return value in get_args(annotation)
    if origin in (dict, Mapping):
        return tag == "mapping"
    if origin in (tuple, list, frozenset):
        return isinstance(value, list)
    if annotation is float:
        return tag == "number" or type(value) in (int, float)
    if annotation is int and type(value) is float:  # a grid gives degree=2.0
        return value.is_integer()
    return type(value) is annotation


def _build(value: Any, annotation: Any, place: str) -> Any:
    if isinstance(value, list):
        return _sequence(value, annotation, place)
    if not isinstance(value, dict):
        return int(value) if annotation is int else value
    tag = value["is"]
    try:
        if tag == "number":
            return NON_FINITE[value["value"]]
        if tag == "mapping":
            return _mapping(value, *(get_args(annotation) or (Any, Any)), place=place)
        if tag == "sparse":
            return _sparse(value, place)
        return _array(value, place) if tag in _CELLS else _record(value, place)
    except KeyError as error:
        raise Damage(f"{place} lacks or misspells {quoted(error.args)}") from None
    except (SvmstatError, TypeError, ValueError, OverflowError) as error:
        raise Damage(f"{place} is not valid ({str(error).rstrip('.')})") from None


def _sequence(items: list[Any], annotation: Any, place: str) -> Any:
    container, kinds = get_origin(annotation) or tuple, get_args(annotation) or (Any, ...)
    if container is not tuple or kinds[-1] is ...:
        if kinds[0] in (str, Any) and set(map(type, items)) <= {str}:
            return container(items)
        kinds = (kinds[0],) * len(items)
    if len(kinds) != len(items):
        raise Damage(f"{place} has {counted(len(items), 'item')} where {len(kinds)} belong")
    return container([decode(item, kinds[at], f"{place}[{at}]") for at, item in enumerate(items)])


def _mapping(value: dict[str, Any], key: Any, item: Any, *, place: str) -> dict[Any, Any]:
    keys = decode(value["keys"], tuple[key, ...], f"{place}.keys")
    values = decode(value["values"], tuple[item, ...], f"{place}.values")
    if not len(set(keys)) == len(keys) == len(values):
        raise Damage(f"{place} does not have one value for each of its keys")
    return dict(zip(keys, values, strict=True))


def _record(value: dict[str, Any], place: str) -> Any:
    record = records()[value["is"]]
    given = value.keys() - {"is"}
    if unknown := given - record.fields.keys():
        raise Damage(f"{place} has the unknown field {quoted(sorted(unknown))}")
    if absent := record.required - given:
        raise Damage(f"{place} lacks the field {quoted(sorted(absent))}")
    fields = record.fields.items()
    return record.cls(
        **{name: decode(value[name], kind, f"{place}.{name}") for name, kind in fields if name in given}
    )


def _array(value: dict[str, Any], place: str) -> np.ndarray:
    shape = decode(value["shape"], tuple[int, ...], f"{place}.shape")
    array = _cells(value["values"], value["is"], place)
    if array.shape != shape and not (array.size == 0 and math.prod(shape) == 0):
        raise Damage(f"{place} has values of shape {list(array.shape)} but states {list(shape)}")
    return np.asarray(array.reshape(shape), order="F" if value.get("layout") == "columns" else "C")


def _cells(values: Any, tag: str, place: str) -> np.ndarray:
    dtype, allowed = _CELLS[tag]
    cells = np.array(values, dtype=object)
    kinds = set(map(type, cells.flat))
    if not kinds <= allowed or (
        str in kinds and {c for c in cells.flat if type(c) is str} - NON_FINITE.keys()
    ):
        raise Damage(f"{place} is not a rectangle of {tag}")
    return cells.astype(dtype)


def _sparse(value: dict[str, Any], place: str) -> Any:
    from scipy import sparse

    shape = decode(value["shape"], tuple[int, int], f"{place}.shape")
    columns, starts = (_cells(value[key], "integers", f"{place}.{key}") for key in ("columns", "row_starts"))
    matrix = sparse.csr_array((_cells(value["values"], "floats", place), columns, starts), shape=shape)
    matrix.check_format(full_check=True)  # SciPy's compiled loops trust these positions
    return matrix
