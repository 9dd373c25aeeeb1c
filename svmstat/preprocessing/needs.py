"""Work out which columns, levels and words can change a recipe's wanted outputs.

`needed` lists the needed columns after each transform. None in place of a set means that all are needed.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from svmstat.errors import collect_warnings
from svmstat.preprocessing.transforms import Transform
from svmstat.preprocessing.transforms.levels import Coding, Encode, LevelRule, Relevel
from svmstat.preprocessing.transforms.text import Count, FilterWords, JoinWords, Split
from svmstat.tables.blocks import Nominal


def needed_columns(transforms: Sequence[Transform], wanted: set[str]) -> list[set[str]]:
    needed = [wanted]
    for transform in reversed(transforms[1:]):
        before: set[str] = set()
        for name in needed[0]:
            origin = transform.origin(name)
            before.update(origin.inputs if origin else (name,))
        needed.insert(0, before)
    return needed


def needed_words(
    transforms: Sequence[Transform], needed: Sequence[set[str]], column: str
) -> list[set[str] | None]:
    """For each transform, the words of a column that it must go on keeping or counting."""
    words: set[str] | None = None if column in needed[-1] else set()
    found = []
    for transform, after in zip(reversed(transforms), reversed(needed), strict=True):
        own = words
        if isinstance(transform, Count):
            for part in (part for part in transform.parts if part.column == column):
                own = {word for word, name in zip(part.words, part.names, strict=True) if name in after}
                if own and part.weighs_by_row:
                    own = set(part.words)
                words = None if words is None else words | own
        elif isinstance(transform, JoinWords) and column in transform.columns and words:
            words = None  # any word stands between its neighbours
        elif isinstance(transform, FilterWords) and transform.keep and column in transform.words:
            words = own = set(transform.words[column]) if words is None else words
        found.append(own)
    return found[::-1]


def needed_levels(
    transforms: Sequence[Transform], needed: Sequence[set[str]], column: str
) -> set[str] | None:
    """The levels of a column that are not baked just as an unseen level would be."""
    if column in needed[-1] and not is_text(transforms, column):
        return None
    kept: set[str] = set()
    for place, (transform, after) in enumerate(zip(transforms, needed, strict=True)):
        if isinstance(transform, Split) and column in transform.columns and column in after:
            kept |= _levels_of_text(rules_of(transforms[:place], column))
        for part in transform.parts if isinstance(transform, Encode) else ():
            if part.column == column and not after.isdisjoint(part.names):
                kept |= _levels_of_coding(rules_of(transforms[:place], column), part, after)
    return kept


def is_text(transforms: Sequence[Transform], column: str) -> bool:
    return any(isinstance(one, Split) and column in one.columns for one in transforms)


def rules_of(transforms: Sequence[Transform], column: str) -> list[LevelRule]:
    return [
        rule for one in transforms if isinstance(one, Relevel) for rule in one.rules if rule.column == column
    ]


def _levels_of_text(rules: Sequence[LevelRule]) -> set[str]:
    known, targets = [level for rule in rules for level in rule.levels], _targets(rules)
    fates = zip(known, _fates(known, rules), _fates(known, rules, targets), strict=True)
    return targets | {level for level, own, if_forgotten in fates if own != if_forgotten}


def _levels_of_coding(rules: Sequence[LevelRule], coding: Coding, after: set[str]) -> set[str]:
    coded = coding.levels[len(coding.levels) - len(coding.columns) :]
    used = {level for level, name in zip(coded, coding.columns, strict=True) if name in after}
    if coding.contrasts is not None:
        used = set(coding.levels)
    levels, certain = set(coding.levels), used | _targets(rules)

    def baked(level: str | None, listed: Collection[str]) -> str | int | None:
        """A level that has a needed column, zeros for any other that is listed, or else missing values."""
        return None if level not in listed else level if level in used else 0

    known = list(levels.union(*(rule.levels for rule in rules)))
    fates = zip(known, _fates(known, rules), _fates(known, rules, certain), strict=True)
    still_listed = levels & certain
    kept = certain | {
        level for level, own, if_forgotten in fates if baked(own, levels) != baked(if_forgotten, still_listed)
    }
    # The reference level says what the others are measured from, so it stays while they all do.
    return kept | levels if kept.issuperset(coded) else kept


def _targets(rules: Sequence[LevelRule]) -> set[str]:
    return {level for rule in rules for level in (rule.missing, rule.unseen) if level is not None}


def _fates(
    levels: Sequence[str], rules: Sequence[LevelRule], only: set[str] | None = None
) -> list[str | None]:
    """What the rules make of each level, or would if they knew `only` some."""
    distinct = {level: code for code, level in enumerate(dict.fromkeys(levels))}
    column = Nominal("", np.array([distinct[level] for level in levels], dtype=np.intp), tuple(distinct))
    with collect_warnings():
        for rule in rules:
            known = rule.levels if only is None else tuple(level for level in rule.levels if level in only)
            column = replace(rule, levels=known).apply(column)
    labels = (*column.labels, None)
    return [labels[code] for code in column.codes.tolist()]
