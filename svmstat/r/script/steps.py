"""Write one step as R calls. Most are their own fields; a few need another form to give svmstat's result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, assert_never

import numpy as np

from svmstat.errors import UnsupportedError
from svmstat.preprocessing import transforms
from svmstat.preprocessing.prepared import PreparedStep
from svmstat.preprocessing.steps.base import Step
from svmstat.preprocessing.steps.categories import ModelMatrix, syntactic
from svmstat.preprocessing.steps.features import Interact
from svmstat.preprocessing.steps.powers import BoxCox, EstimatedPower, Log, Sqrt, YeoJohnson
from svmstat.preprocessing.steps.scaling import Center, MinMax, Normalize, Scale
from svmstat.r.script.syntax import Code, assignments, call, is_plain, literal, named_vector, symbol
from svmstat.tables.table import Table

_MUTATE_OPTIONS = (".pkgs", "role", "trained", "inputs", "skip", "id")
_TINY_SPREAD = 1e-15  # R's threshold is 2.2e-16, and step_scale() may have doubled the spread


_UNPOWER = (
    "unpower <- function(y, lambda) if (abs(lambda) < 0.001) exp(y) else pmax(1 + lambda * y, 0)^(1 / lambda)"
)


class Call(NamedTuple):
    """An R step. If it is not the real one, it has no statistics, and `stands_for` lists the terms that it does."""

    code: Code
    stands_for: tuple[str, ...] | None = None


def column(name: str) -> Code:
    """A column, where tidyselect expects one."""
    return Code(name) if is_plain(name) else literal(name)


def step_call(step: Step, selection: Sequence[Any], **options: Any) -> Call:
    given = step.changed_options()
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
    step, transform = prepared.step, prepared.transform
    if isinstance(step, ModelMatrix):
        return list(_model_matrix(transform)) if isinstance(transform, transforms.Encode) else []
    if isinstance(step, Interact):
        return list(_interact(prepared, step, columns))
    is_plain_call = not columns or (as_typed and not isinstance(transform, transforms.Encode))
    calls = [] if is_plain_call else list(_other_form(prepared, columns, source))
    return calls or [step_call(step, selection)]


def _other_form(prepared: PreparedStep, columns: Sequence[str], source: Table) -> Iterable[Call]:
    """No calls, where R's step of the same name and options gives the same result."""
    step, transform = prepared.step, prepared.transform
    if isinstance(transform, transforms.OfText | transforms.Custom):
        raise UnsupportedError(f"step_{step.name} has no counterpart in R's recipes.")
    match transform:
        case transforms.Rescale():
            if isinstance(step, MinMax):
                return _range(prepared, step, columns)
            return _standardize(step, transform, columns)
        case transforms.Relevel():
            return _impute_mode(prepared, columns, source) if step.imputes else ()
        case transforms.Encode():
            return _dummy(step, transform)
        case transforms.Project():
            return _pca(step, transform, columns)
        case transforms.Elementwise() | transforms.Identity():
            return _power(prepared, columns) if isinstance(step, EstimatedPower) else ()
        case transforms.Drop() | transforms.Fill() | transforms.Polynomial() | transforms.Product():
            return ()
    assert_never(transform)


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


def _range(prepared: PreparedStep, step: MinMax, columns: Sequence[str]) -> Iterator[Call]:
    """R turns a constant column into NaN."""
    learned, values = prepared.statistics, {}
    for name, low, high in zip(learned["terms"], learned["min"], learned["max"], strict=True):
        if low == high:
            least, most, width = map(literal, (step.min, step.max, step.max - step.min))
            value = f"{least} + ({symbol(name)} - {literal(low)}) * {width}"
            values[name] = f"pmin(pmax({value}, {least}), {most})" if step.clipping else value
    return _with_stand_ins(step, columns, values)


def _standardize(step: Step, transform: transforms.Rescale, columns: Sequence[str]) -> Iterator[Call]:
    """R takes a column in very small units for a constant, so the script first gives it larger ones."""
    spreads = dict(zip(transform.columns, transform.scale, strict=True))
    tiny = [name for name in columns if spreads[name] < _TINY_SPREAD]
    if tiny:
        enlarged = {name: f"{symbol(name)} * 2^{-int(np.log2(spreads[name]))}" for name in tiny}
        yield from _with_stand_ins(step, columns, enlarged)
        yield step_call(step, list(map(column, tiny)))._replace(stands_for=())


def _impute_mode(prepared: PreparedStep, columns: Sequence[str], source: Table) -> Iterator[Call]:
    """R picks among equally common levels at random."""
    values = {}
    for name, mode in zip(prepared.statistics["terms"], prepared.statistics["value"], strict=True):
        counts = source.nominal(name).counts
        if (counts == counts.max()).sum() > 1:
            values[name] = f"replace({symbol(name)}, is.na({symbol(name)}), {literal(mode)})"
    return _with_stand_ins(prepared.step, columns, values)


def _dummy(step: Step, transform: transforms.Encode) -> Iterator[Call]:
    """R stops where two levels get one name, and its names for other letters depend on the locale."""
    levels = [part.levels for part in transform.parts]
    if any(not "".join(own).isascii() or len(set(map(syntactic, own))) < len(own) for own in levels):
        for part in transform.parts:
            yield step_call(step, [column(part.column)], naming=Code(rf"\(...) {literal(part.columns)}"))


def _model_matrix(transform: transforms.Encode) -> Iterator[Call]:
    """kernlab's coding as steps, for where kernlab is not there to do it."""
    if transform.complement:
        logical, false = transform.complement
        yield mutate({false: f"1 - {symbol(logical)}"}, ())
    for part in transform.parts:
        naming, every_level = Code(rf"\(...) {literal(part.columns)}"), len(part.columns) == len(part.levels)
        yield Call(call("step_dummy", column(part.column), one_hot=every_level, naming=naming), ())


def _interact(prepared: PreparedStep, step: Interact, columns: Sequence[str]) -> Iterator[Call]:
    """R's names for products keep any backticks, and follow the order in which the formula has the columns."""
    factors = prepared.transform.factors if isinstance(prepared.transform, transforms.Product) else ()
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


def _power(prepared: PreparedStep, columns: Sequence[str]) -> Iterator[Call]:
    """svmstat leaves a column alone if its power would round the values away, and R does not."""
    changed = [name for name in columns if name in prepared.statistics["terms"]]
    if len(changed) < len(columns):
        yield step_call(prepared.step, list(map(column, changed)))


def _pca(step: Step, transform: transforms.Project, columns: Sequence[str]) -> Iterator[Call]:
    """Rounding can turn a component round, so the script sets each one's sign."""
    yield step_call(step, list(map(column, columns)))
    rotation = transform.rotation
    largest = np.abs(rotation).argmax(axis=0)
    signs = [(columns[row], np.sign(rotation[row, at])) for at, row in enumerate(largest)]
    yield Call(call("turn_components", named_vector(signs)), ())


def inverse(step: Step, tidy: str) -> str:
    """R code that turns the outcome ``y`` back. `tidy` is the R expression for what the step learned."""
    match step:
        case _ if step.imputes:
            return "# Imputing left the units as they were."
        case Center():
            return f"y <- y + {tidy}$value"
        case Scale():
            return f"y <- y * {tidy}$value"
        case Normalize():
            return f"y <- y * {tidy}$value[2] + {tidy}$value[1]"
        case MinMax(min=low, max=high):
            return f"y <- with({tidy}, min + (max - min) * (y - {literal(low)}) / {literal(high - low)})"
        case Log(signed=True):
            return f"y <- sign(y) * {literal(step.base)}^abs(y)"
        case Log():
            return f"y <- {literal(step.base)}^y - {literal(step.offset)}"
        case Sqrt():
            return "y <- pmax(y, 0)^2"
        case BoxCox() | YeoJohnson():
            either_sign = "ifelse(y >= 0, unpower(y, lambda) - 1, 1 - unpower(-y, 2 - lambda))"
            value = "unpower(y, lambda)" if isinstance(step, BoxCox) else either_sign
            return f"{_UNPOWER}\nfor (lambda in {tidy}$value) {{\n  y <- {value}\n}}"
    raise UnsupportedError(f"R cannot undo step_{step.name} on the outcome. Change the outcome in the data.")
