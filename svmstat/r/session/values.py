"""Turn Python values into the worker's description of R values, and back."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from svmstat.errors import ArgumentError
from svmstat.tables.columns import as_objects
from svmstat.tables.frames import factor_of
from svmstat.tables.levels import label_text

Wire: TypeAlias = tuple[str, Any, dict[str, Any]] | None

_NA_INTEGER = np.iinfo(np.int32).min
_NA_REAL = np.uint64(0x7FF00000000007A2)  # the one NaN that R calls NA


def encode(value: Any) -> Wire:
    """Mappings become named lists, sequences of scalars vectors, categoricals factors, and NaN becomes NA."""
    if value is None:
        return None
    if isinstance(value, pd.DataFrame):
        # R's compact form of the row names 1..n.
        row_names: Wire = ("integer", np.array([_NA_INTEGER, -len(value)], np.int32).tobytes(), {})
        attributes = {"names": _text(value.columns), "class": _text(["data.frame"]), "row.names": row_names}
        return "list", [_vector(column) for _, column in value.items()], attributes
    if isinstance(value, Mapping):
        return "list", [encode(item) for item in value.values()], {"names": _text(value)}
    if isinstance(value, np.ndarray) and value.ndim != 1:
        kind, content, _ = _vector(pd.Series(value.ravel(order="F")))
        return kind, content, {"dim": encode(value.shape)} if value.ndim else {}
    if pd.api.types.is_scalar(value):
        return _vector(pd.Series([value]))
    if isinstance(value, list | tuple) and not (value and all(map(pd.api.types.is_scalar, value))):
        return "list", [encode(item) for item in value], {}
    if pd.api.types.is_list_like(value):
        return _vector(pd.Series(value))
    remedy = "Give numbers, text, arrays or tables."
    raise ArgumentError(f"A {type(value).__name__} cannot be sent to R. {remedy}")


def _text(items: Any) -> tuple[str, Any, dict[str, Any]]:
    texts = [None if item is None else label_text(item) for item in items]
    if "\0" in "".join(filter(None, texts)):
        raise ArgumentError("R cannot hold text with a NUL character (\\0). Remove it from the data.")
    return "character", texts, {}


def _vector(column: pd.Series) -> tuple[str, Any, dict[str, Any]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.int32)
        classes = ["ordered", "factor"] if column.cat.ordered else ["factor"]
        attributes = {"levels": _text(column.cat.categories), "class": _text(classes)}
        return "integer", np.where(codes < 0, _NA_INTEGER, codes + 1).astype(np.int32).tobytes(), attributes
    if column.dtype == object:
        column = column.convert_dtypes()
    kind = column.dtype.kind
    if kind == "b" or (kind in "iu" and (column.dropna().astype(float).abs() < 2**31).all()):
        numbers = column.astype("Int32").to_numpy(np.int32, na_value=_NA_INTEGER)
        return "logical" if kind == "b" else "integer", numbers.tobytes(), {}
    if kind in "iuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return "double", np.where(np.isnan(numbers), _NA_REAL, numbers.view(np.uint64)).tobytes(), {}
    return _text(as_objects(column))


def decode(value: Wire, *, scalars: bool = True) -> Any:
    """The Python value. A vector of length one is a scalar, unless R wrapped it in ``I()``."""
    if value is None:
        return None
    kind, content, attributes = value
    names, classes, levels = (attributes.get(key, ("", None))[1] for key in ("names", "class", "levels"))
    classes = classes or []
    if kind == "list":
        items = [decode(item, scalars="data.frame" not in classes) for item in content]
        if "data.frame" in classes:
            return pd.DataFrame(dict(enumerate(items))).set_axis(names or [], axis=1)
        return items if names is None else dict(zip(names, items, strict=True))
    if "factor" in classes:
        codes = np.maximum(np.frombuffer(content, np.int32), 0) - 1
        return factor_of(codes, levels or [], "ordered" in classes)
    vector = content if kind == "character" else _numbers(kind, content)
    if "dim" in attributes:
        return np.asarray(vector).reshape(decode(attributes["dim"], scalars=False), order="F")
    if not scalars:
        return vector
    if names is not None:
        return pd.Series(vector, index=names)
    if len(vector) == 1 and "AsIs" not in classes:
        return vector[0].item() if isinstance(vector[0], np.generic) else vector[0]
    return vector


def _numbers(kind: str, content: bytes) -> np.ndarray:
    numbers = np.frombuffer(content, np.float64 if kind == "double" else np.int32)
    if kind == "double":  # R's NA is a signalling NaN, on which numpy's arithmetic warns
        return np.where(np.isnan(numbers), np.nan, numbers)
    missing = numbers == _NA_INTEGER
    if kind == "logical":
        return np.where(missing, np.array(None), numbers != 0) if missing.any() else numbers != 0
    return np.where(missing, np.nan, numbers) if missing.any() else numbers.astype(np.int64)
