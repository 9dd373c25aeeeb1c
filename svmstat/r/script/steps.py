"""Write one step as R calls. Most are their own fields; a few need another form to give svmstat's result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from svmstat.preprocessing.prepared import PreparedStep
from svmstat.preprocessing.steps.base import Step
from svmstat.preprocessing.steps.categories import ModelMatrix, syntactic
from svmstat.r.script.syntax import Code, assignments, call, is_plain, literal, named_vector, symbol
from svmstat.tables.table import Table

_MUTATE_OPTIONS = (".pkgs", "role", "trained", "inputs", "skip", "id")
_TINY_SPREAD = 1e-15  # R's threshold is 2.2e-16, and step_scale() may have doubled the spread


class Call(NamedTuple):
    """An R step. If it is not the real one, it has no statistics, and `stands_for` lists the terms that it does."""

    code: Code
    stands_for: tuple[str, ...] | None = None


def column(name: str) -> Code:
    """A column, where tidyselect expects one."""
    return Code(name) if is_plain(name) else literal(name)


def step_call(step: Step, selection: Sequence[Any], **options: Any) -> Call:
    defaults = {item.name: item.default for item in fields(step)}
    given = {name: value for name, value in step.options().items() if value != defaults[name]}
    if given.pop("raw", False):
        given["options"] = call("list", raw=True)
    return Call(call(f"step_{step.name}", *selection, **given | options))


def step_calls(
    prepared: PreparedStep,
    selection: Sequence[Code],
    columns: Sequence[str],
    source: Table,
    *,
    as_typed: bool,
) -> list[Call]:
    """The R steps that do this step's work on `columns`, which `selection` picks.

    `as_typed` leaves R's behaviour as it is, and changes a step's form only so that its columns get our names.
    """
    if isinstance(prepared.step, ModelMatrix):
        return list(_model_matrix(prepared.transform)) if columns else []
    special = _SPECIAL.get(prepared.step.name) if columns or prepared.step.name == "interact" else None
    if as_typed and special not in (_dummy, _interact):
        special = None
    return (list(special(prepared, columns, source)) if special else []) or [
        step_call(prepared.step, selection)
    ]


def mutate(values: dict[str, str], stands_for: Sequence[str]) -> Call:
    arguments = assignments((name, Code(value)) for name, value in values.items())
    if any(name in _MUTATE_OPTIONS or "recipe".startswith(name) for name in values):
        arguments = [call("tibble", *arguments)]
    return Call(call("step_mutate", *arguments), tuple(stands_for))


def _with_stand_ins(step: Step, columns: Sequence[str], values: dict[str, str]) -> Iterator[Call]:
    if values:
        if others := [name for name in columns if name not in values]:
            yield step_call(step, list(map(column, others)))
        yield mutate(values, list(values))


def _range(prepared: Any, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """R turns a constant column into NaN."""
    step, learned, values = prepared.step, prepared.statistics, {}
    for name, low, high in zip(learned["terms"], learned["min"], learned["max"], strict=True):
        if low == high:
            value = (
                f"{literal(step.min)} + ({symbol(name)} - {literal(low)}) * {literal(step.max - step.min)}"
            )
            values[name] = (
                f"pmin(pmax({value}, {literal(step.min)}), {literal(step.max)})" if step.clipping else value
            )
    return _with_stand_ins(step, columns, values)


def _standardize(prepared: Any, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """R takes a column in very small units for a constant, so the script first gives it larger ones."""
    spreads = dict(zip(prepared.transform.columns, prepared.transform.scale, strict=True))
    tiny = [name for name in columns if spreads[name] < _TINY_SPREAD]
    if tiny:
        enlarged = {name: f"{symbol(name)} * 2^{-int(np.log2(spreads[name]))}" for name in tiny}
        yield from _with_stand_ins(prepared.step, columns, enlarged)
        yield step_call(prepared.step, list(map(column, tiny)))._replace(stands_for=())


def _impute_mode(prepared: Any, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """R picks among equally common levels at random."""
    values = {}
    for name, mode in zip(prepared.statistics["terms"], prepared.statistics["value"], strict=True):
        counts = source.nominal(name).counts
        if (counts == counts.max()).sum() > 1:
            values[name] = f"replace({symbol(name)}, is.na({symbol(name)}), {literal(mode)})"
    return _with_stand_ins(prepared.step, columns, values)


def _dummy(prepared: Any, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """R stops where two levels get one name, and its names for other letters depend on the locale."""
    parts = prepared.transform.parts
    if all(
        "".join(part.levels).isascii() and len(set(map(syntactic, part.levels))) == len(part.levels)
        for part in parts
    ):
        return
    for part in parts:
        yield step_call(prepared.step, [column(part.column)], naming=Code(rf"\(...) {literal(part.columns)}"))


def _model_matrix(transform: Any) -> Iterator[Call]:
    """kernlab's coding as steps, for where kernlab is not there to do it."""
    if transform.complement:
        logical, false = transform.complement
        yield mutate({false: f"1 - {symbol(logical)}"}, ())
    for part in transform.parts:
        naming, every_level = Code(rf"\(...) {literal(part.columns)}"), len(part.columns) == len(part.levels)
        yield Call(call("step_dummy", column(part.column), one_hot=every_level, naming=naming), ())


def _interact(prepared: Any, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """R's names for products keep any backticks, and follow the order in which the formula has the columns."""
    step, transform = prepared.step, prepared.transform
    factors = getattr(transform, "factors", ())
    used = list(dict.fromkeys(name for product in factors for name in product))
    if factors and all(map(is_plain, used)):
        ordered = [name for name in columns if name in used]
        terms = [*(ordered if ordered != used else ()), *map(":".join, factors)]
        yield step_call(step, [], terms=Code("~ " + " + ".join(terms)))
        return
    values = {step.sep.join(product): " * ".join(map(symbol, product)) for product in factors}
    yield mutate(values, prepared.statistics["terms"])
    if factors and not step.keep_original_cols:
        yield Call(call("step_rm", *map(column, used)), ())


def _power(prepared: Any, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """svmstat leaves a column alone if its power would round the values away, and R does not."""
    changed = [name for name in columns if name in prepared.statistics["terms"]]
    if len(changed) < len(columns):
        yield step_call(prepared.step, list(map(column, changed)))


def _pca(prepared: Any, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """Rounding can turn a component round, so the script sets each one's sign."""
    if not prepared.step.num_comp:
        return
    yield step_call(prepared.step, list(map(column, columns)))
    rotation = prepared.transform.rotation
    largest = np.abs(rotation).argmax(axis=0)
    signs = [(columns[row], np.sign(rotation[row, at])) for at, row in enumerate(largest)]
    yield Call(call("turn_components", named_vector(signs)), ())


_SPECIAL: dict[str, Callable[[Any, Sequence[str], Table], Iterator[Call]]] = {
    "normalize": _standardize,
    "scale": _standardize,
    "range": _range,
    "impute_mode": _impute_mode,
    "dummy": _dummy,
    "pca": _pca,
    "BoxCox": _power,
    "YeoJohnson": _power,
    "interact": _interact,
}
