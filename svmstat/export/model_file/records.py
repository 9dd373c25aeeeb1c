"""The closed list of types that a model file may hold, and their names in it."""

from __future__ import annotations

import dataclasses
import pkgutil
import re
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, get_args, get_type_hints

from svmstat.preprocessing import steps, transforms
from svmstat.preprocessing.steps.base import Step
from svmstat.workflows.fitted import FittedWorkflow


class Record(NamedTuple):
    """A dataclass or named tuple: the annotation of each saved field, and the fields that have no default."""

    cls: type
    fields: dict[str, Any]
    required: frozenset[str]


def record_name(cls: type) -> str:
    """The name in a file. It does not depend on the module, so that modules can move."""
    if issubclass(cls, Step) and hasattr(cls, "name"):
        return f"step_{cls.name}"
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()


@cache
def records() -> dict[str, Record]:
    """Every svmstat type that the annotations of a `FittedWorkflow` lead to, by name."""
    for package in (steps, transforms):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    found: dict[type, Record] = {}
    pending: list[Any] = [FittedWorkflow]
    while pending:
        annotation = pending.pop()
        pending += get_args(annotation)
        if is_record(annotation) and annotation not in found:
            found[annotation] = _describe(annotation)
            pending += [*found[annotation].fields.values(), *annotation.__subclasses__()]
    concrete = [one for cls, one in found.items() if not _is_shared_base(cls)]
    named = {record_name(one.cls): one for one in concrete}
    assert len(named) == len(concrete), "two saved types share a name"
    return named


def is_record(annotation: Any) -> bool:
    return (
        isinstance(annotation, type)
        and annotation.__module__.startswith("svmstat.")
        and (dataclasses.is_dataclass(annotation) or hasattr(annotation, "_fields"))
    )


def _is_shared_base(cls: type) -> bool:
    """A base of several steps has no name of its own, and one of several transforms declares no fields."""
    own = vars(cls).keys()
    return "name" not in own if issubclass(cls, Step) else own.isdisjoint({"__dataclass_fields__", "_fields"})


def _describe(cls: Any) -> Record:
    if dataclasses.is_dataclass(cls):
        saved = [item for item in dataclasses.fields(cls) if item.init and item.metadata.get("saved", True)]
        names = [item.name for item in saved]
        required = {
            item.name for item in saved if item.default is item.default_factory is dataclasses.MISSING
        }
    else:
        names, required = cls._fields, set(cls._fields) - set(cls._field_defaults)
    hints = get_type_hints(cls)
    return Record(cls, {name: hints[name] for name in names}, frozenset(required))
