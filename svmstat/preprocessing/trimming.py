"""Cut trained steps down to what some of their output columns need, before they are saved or pickled.

Steps learn levels and words from the training rows, and name new columns after them. Those that cannot change a
wanted column are forgotten, with every mention of them in later steps.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from svmstat.errors import collect_warnings
from svmstat.preprocessing.needs import is_text, needed_columns, needed_levels, needed_words, rules_of
from svmstat.preprocessing.tokenizer import tokenize
from svmstat.preprocessing.transforms import Transform
from svmstat.preprocessing.transforms.levels import Encode, LevelRule, Relevel
from svmstat.preprocessing.transforms.products import Product
from svmstat.preprocessing.transforms.project import Project
from svmstat.preprocessing.transforms.select import Drop
from svmstat.preprocessing.transforms.text import Count, FilterWords
from svmstat.tables.blocks import Nominal
from svmstat.tables.schema import Schema
from svmstat.tables.table import Table

if TYPE_CHECKING:
    from svmstat.preprocessing.prepared import PreparedStep

_ANY_WORD = "xxxx"


def can_trim(steps: Sequence[PreparedStep]) -> bool:
    """Whether any level or word may be needless. What a user's own step needs is unknown."""
    transforms = [step.transform for step in steps]
    return all(step.step.is_built_in for step in steps) and any(
        isinstance(one, Relevel | FilterWords) or (isinstance(one, Drop) and one.columns)
        for one in transforms
    )


def trimmed_steps(
    steps: tuple[PreparedStep, ...], schema: Schema, unwanted: Collection[str]
) -> tuple[PreparedStep, ...]:
    """Steps that bake any rows to the same columns, with the same values in all but the `unwanted` ones."""
    if not can_trim(steps):
        return steps
    transforms = [step.transform for step in steps]
    outputs = _blank_stages(transforms, schema)[-1].names
    needed = needed_columns(transforms, set(outputs).difference(unwanted))
    nominal = [name for name, kind in schema.kinds.items() if kind == "nominal"]
    words = {name: needed_words(transforms, needed, name) for name in nominal}
    for name in nominal:
        transforms = _with_plain_fill(transforms, schema, name, words[name])
    levels = {name: needed_levels(transforms, needed, name) for name in nominal}

    gone: set[str] = set()
    result = []
    for place, (step, whole) in enumerate(zip(steps, transforms, strict=True)):
        of_words = isinstance(whole, FilterWords | Count)
        kept = {name: words[name][place] if of_words else levels[name] for name in nominal}
        values = {name: own for name, own in kept.items() if own is not None}
        transform = (whole.without(gone) if gone else whole).keeping(values)
        columns = tuple(name for name in step.columns if name not in gone)
        means = step.means[_are_in(whole.nonlinear_outputs, set(transform.nonlinear_outputs))]
        statistics = _statistics(step, gone, values)
        result.append(replace(step, columns=columns, transform=transform, statistics=statistics, means=means))
        gone = (gone | _made(whole)) - _made(transform)
    return _ending_in(outputs, result, schema)


def _made(transform: Transform) -> set[str]:
    return set(transform.names if isinstance(transform, Project) else transform.nonlinear_outputs)


def _are_in(items: Sequence[Any], pool: Collection[Any]) -> np.ndarray:
    return np.array([item in pool for item in items], dtype=bool)


def _statistics(step: PreparedStep, gone: set[str], values: dict[str, set[str]]) -> dict[str, Any]:
    terms = step.statistics.get("terms", ())
    kept = ~_are_in(terms, gone)
    if isinstance(step.transform, Product):  # its terms are written a:b
        lost = {":".join(own) for own in step.transform.factors if not gone.isdisjoint(own)}
        kept &= ~_are_in(terms, lost)
    if (key := step.step.quotes or "") in step.statistics:
        pairs = zip(terms, step.statistics[key], strict=True)
        kept &= np.array([term not in values or value in values[term] for term, value in pairs], dtype=bool)
    if kept.all():
        return step.statistics
    return {
        name: column[kept] if isinstance(column, np.ndarray) else tuple(compress(column, kept))
        for name, column in step.statistics.items()
    }


def _ending_in(outputs: Sequence[str], steps: list[PreparedStep], schema: Schema) -> tuple[PreparedStep, ...]:
    """A column that was used up in making forgotten ones is still there. The step that removed those removes it."""
    baked = _blank_stages([step.transform for step in steps], schema)[-1]
    surplus = baked.drop(outputs).names
    for place in reversed(range(len(steps))):
        if surplus and isinstance(drop := steps[place].transform, Drop):
            steps[place] = replace(steps[place], transform=Drop((*drop.columns, *surplus)))
            break
    return tuple(steps)


def _blank_stages(transforms: Sequence[Transform], schema: Schema) -> list[Table]:
    """A row of missing values before any transform, and after each."""
    stages = [schema.blank_table(1)]
    with collect_warnings(), np.errstate(all="ignore"):
        for transform in transforms:
            stages.append(transform.apply(stages[-1]))
    return stages


def _with_plain_fill(
    transforms: list[Transform], schema: Schema, column: str, words: Sequence[set[str] | None]
) -> list[Transform]:
    """`step_impute_mode` fills a missing text with a training text. Keep of it only the words that count."""
    rules = rules_of(transforms, column)
    fills = [rule for rule in rules if rule.missing is not None]
    is_open = not any(rule.closed for rule in rules)
    if not (is_text(transforms, column) and fills and is_open) or words[-1] is None:
        return transforms
    expected = _made_of_missing(transforms, schema, column)
    for text in _plainer_texts(str(fills[0].missing), transforms, column, words):
        plainer = [_filling_with(text, fills, one) for one in transforms]
        if np.array_equal(_made_of_missing(plainer, schema, column), expected, equal_nan=True):
            return plainer
    return transforms


def _filling_with(text: str, fills: Sequence[LevelRule], transform: Transform) -> Transform:
    if not isinstance(transform, Relevel):
        return transform
    own_rules = transform.rules
    rules = (replace(rule, levels=(text,), missing=text) if rule in fills else rule for rule in own_rules)
    return Relevel(tuple(rules))


def _plainer_texts(
    text: str, transforms: Sequence[Transform], column: str, words: Sequence[set[str] | None]
) -> Iterator[str]:
    """The counted words alone; then, for n-grams, the text with a stand-in for each word that no step knows."""
    tokens = tokenize(Nominal(column, np.zeros(1, dtype=np.intp), (text,)))
    own: list[str] = tokens.words.take(tokens.ids).to_pylist()
    stages = list(zip(transforms, words, strict=True))
    counted = {word for one, kept in stages if isinstance(one, Count) for word in kept or ()}
    yield " ".join(sorted(word for word in own if word in counted))
    listed = {
        word
        for one, kept in stages
        if isinstance(one, FilterWords)
        for word in (kept if one.keep and kept is not None else one.words.get(column, ()))
    }
    known = " ".join(counted)
    yield " ".join(word if word in listed or word in known else _ANY_WORD for word in own)


def _made_of_missing(transforms: Sequence[Transform], schema: Schema, column: str) -> list[float]:
    """The counts and indicators that a missing value of the column gets."""
    return [
        value
        for transform, table in zip(transforms, _blank_stages(transforms, schema)[1:], strict=True)
        if isinstance(transform, Count | Encode)
        for part in transform.parts
        if part.column == column
        for value in table.dense(part.names)[0].tolist()
    ]
