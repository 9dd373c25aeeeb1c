"""Steps for categories: indicator columns, and levels for rare, missing and unseen values."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from typing import Self

import numpy as np

from svmstat.errors import DataError, LimitError, check_number, quoted
from svmstat.parameters import Range, Tune
from svmstat.preprocessing.limits import check_terms
from svmstat.preprocessing.orthogonal import orthonormal_basis
from svmstat.preprocessing.steps.base import NOMINAL, Learned, Step, StepAdder
from svmstat.preprocessing.transforms.levels import Coding, Encode, LevelRule, Relevel
from svmstat.tables.blocks import Nominal
from svmstat.tables.ids import is_text_id
from svmstat.tables.levels import label_text
from svmstat.tables.names import numbered
from svmstat.tables.schema import not_numeric, stray_text
from svmstat.tables.selectors import Selection, select
from svmstat.tables.table import Table

_MOST_ORDERED_LEVELS = 95  # R's own limit for polynomial contrasts
_RESERVED_IN_R = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(_(integer|real|character|complex)_)?"
)


def level_counts(column: Nominal) -> dict[str, int]:
    """The text of each level, in order, with its number of rows."""
    count = dict(zip(column.labels, column.counts.tolist(), strict=True))
    return {label_text(level): count[level] for level in column.levels()}


def _is_letter(character: str) -> bool:
    """As the C library has it: vowel signs and other scripts' digits count, and accents do not."""
    if character.isalpha() or character.isascii():
        return character.isalpha()
    is_sign = unicodedata.category(character) in ("Mc", "Mn", "Nd", "Nl")
    return is_sign and not unicodedata.combining(character)


def syntactic(level: str) -> str:
    """R's ``make.names``."""
    starts_well = level and (_is_letter(level[0]) or re.match(r"\.(?![0-9])", level))
    kept = (part if _is_letter(part) or part in "0123456789_" else "." for part in level)
    name = ("" if starts_well else "X") + "".join(kept)
    return name + "." if _RESERVED_IN_R.fullmatch(name) else name


def check_category(column: Nominal) -> None:
    """Refuse text that would become useless indicators unasked: mistyped numbers, ids or free text."""
    if stray_text(column):
        raise not_numeric(column.name, column)
    if not column.declared and is_text_id(column.counts):
        alone, rows = int((column.counts == 1).sum()), int(column.counts.sum())
        raise DataError(
            f'"{column.name}" has a value of its own in {alone:,} of {rows:,} rows, so most new rows would get no '
            "prediction. Leave an id out of the formula. For free text use a recipe with step_tokenize() and "
            "step_tfidf(), and for rare categories one with step_other() and step_dummy()."
        )


def _codings(blocks: list[Nominal], every_level: list[bool]) -> tuple[Coding, ...]:
    sizes = [len(block.labels) if block.declared else int(np.count_nonzero(block.counts)) for block in blocks]
    if blocks:
        check_terms(
            sum(sizes) - every_level.count(False),
            f'"{blocks[int(np.argmax(sizes))].name}" has {max(sizes):,} levels. Pool them with step_other(), use '
            "step_tokenize() for free text, or leave the column out.",
        )
    return tuple(map(_coding, blocks, every_level))


def _coding(column: Nominal, every_level: bool) -> Coding:
    levels = tuple(level_counts(column))
    coded = levels if every_level else levels[1:]
    if not coded:
        has = f"the one level {quoted(levels)}" if levels else "only missing values"
        raise DataError(f'"{column.name}" has {has}. Leave it out, or put step_zv() first.')
    if not column.ordered:
        texts = [syntactic(level) for level in coded]
        uses = Counter(texts)  # R stops where two levels, such as A+ and A-, get one name
        texts = [text if uses[text] == 1 else level for text, level in zip(texts, coded, strict=True)]
        return Coding(column=column.name, levels=levels, columns=tuple(f"{column.name}_{t}" for t in texts))
    contrasts = None
    if not every_level:
        if len(levels) > _MOST_ORDERED_LEVELS:
            raise LimitError(
                f'The ordered column "{column.name}" has {len(levels):,} levels; the limit for polynomial '
                f"contrasts is {_MOST_ORDERED_LEVELS}. Use step_dummy() with one_hot=True."
            )
        contrasts = orthonormal_basis(np.arange(float(len(levels))), len(coded)).values
    names = numbered(f"{column.name}_", len(coded))
    return Coding(column=column.name, levels=levels, columns=names, contrasts=contrasts)


def false_column(logical: str) -> str:
    return f"{logical}_FALSE"


def _coded_levels(parts: tuple[Coding, ...]) -> dict[str, tuple[str, ...]]:
    levels = tuple(level for part in parts for level in part.levels[-len(part.columns) :])
    return {"terms": tuple(part.column for part in parts for _ in part.columns), "columns": levels}


class Dummy(Step):
    name = "dummy"
    r_package = "recipes"
    sandwich_allows, quotes = True, "columns"
    accepts = NOMINAL
    one_hot: bool = False
    keep_original_cols: bool = False

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        parts = _codings([table.nominal(name) for name in columns], [self.one_hot] * len(columns))
        return Learned(Encode(parts, self.keep_original_cols), _coded_levels(parts))


class ModelMatrix(Step):
    """What kernlab does with the factors that reach it: R's ``model.matrix`` with no intercept.

    The first keeps every level, the others are coded as by `Dummy`, and a logical column counts as a factor.
    A workflow adds this step itself.
    """

    name = "model_matrix"
    r_package = "kernlab"
    sandwich_allows, quotes = True, "columns"
    accepts = frozenset({"nominal", "logical"})

    def choose(self, table: Table) -> tuple[str, ...]:
        return tuple(name for name in select(self.selectors, table) if table.kind(name) in self.accepts)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        first, blocks = columns[0], [table.nominal(name) for name in columns if table.kind(name) == "nominal"]
        for block in blocks:
            check_category(block)
        parts = _codings(blocks, [block.name == first for block in blocks])
        complement = (first, false_column(first)) if table.kind(first) == "logical" else None
        return Learned(Encode(parts, complement=complement), _coded_levels(parts))


def _with_level(column: Nominal, levels: tuple[str, ...], new: str, argument: str) -> tuple[str, ...]:
    if new in levels:
        raise DataError(f'"{column.name}" already has the level "{new}". Give {argument}= another name.')
    return (*levels, new)


class Novel(Step):
    name = "novel"
    r_package = "recipes"
    sandwich_allows = True
    accepts = NOMINAL
    new_level: str = "new"

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        rules = []
        for column in map(table.nominal, columns):
            levels = _with_level(column, tuple(level_counts(column)), self.new_level, "new_level")
            rules.append(self._rule(column, levels))
        return Learned(Relevel(tuple(rules)), {"terms": columns, "value": (self.new_level,) * len(columns)})

    def _rule(self, column: Nominal, levels: tuple[str, ...]) -> LevelRule:
        return LevelRule(column.name, levels, column.ordered, unseen=self.new_level)


class Unknown(Novel):
    name = "unknown"
    r_package = "recipes"
    new_level: str = "unknown"

    def _rule(self, column: Nominal, levels: tuple[str, ...]) -> LevelRule:
        return LevelRule(column.name, levels, column.ordered, missing=self.new_level)


class Other(Step):
    name = "other"
    r_package = "recipes"
    ranges = {"threshold": Range("threshold", 0, 0.1)}
    quotes = "retained"
    accepts = NOMINAL
    threshold: float = 0.05
    other: str = "other"

    def check_options(self) -> None:
        check_number("threshold", self.threshold, least=0)
        check_number("threshold", self.threshold, whole=self.threshold >= 1)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        rules, terms = [], []
        retained: list[str] = []
        for column in map(table.nominal, columns):
            counts = level_counts(column)
            total = max(sum(counts.values()), 1) if self.threshold < 1 else 1
            kept = tuple(level for level, count in counts.items() if count / total >= self.threshold)
            if len(kept) < len(counts):
                kept = kept or (max(counts, key=counts.__getitem__),)
                levels = _with_level(column, kept, self.other, "other")
                rules.append(LevelRule(column.name, levels, unseen=self.other))
            terms += [column.name] * len(kept)
            retained += kept
        return Learned(Relevel(tuple(rules)), {"terms": tuple(terms), "retained": tuple(retained)})


class CategorySteps(StepAdder):
    def step_dummy(
        self,
        *columns: Selection,
        one_hot: bool | Tune = False,
        keep_original_cols: bool = False,
        id: str | None = None,
    ) -> Self:
        """Turn categories into indicator columns named ``column_level``, leaving out the first level.

        `one_hot` keeps every level. An ordered category gets polynomial contrasts, as in R. A missing or
        unseen level gives missing values. ``tidy()`` gives ``terms`` and ``columns`` (the levels).
        """
        return self._add(Dummy, locals())

    def step_novel(self, *columns: Selection, new_level: str = "new", id: str | None = None) -> Self:
        """Give values that training did not see the level `new_level`. ``tidy()`` gives ``terms`` and ``value``."""
        return self._add(Novel, locals())

    def step_unknown(self, *columns: Selection, new_level: str = "unknown", id: str | None = None) -> Self:
        """Give missing values the level `new_level`. ``tidy()`` gives ``terms`` and ``value``."""
        return self._add(Unknown, locals())

    def step_other(
        self, *columns: Selection, threshold: float | Tune = 0.05, other: str = "other", id: str | None = None
    ) -> Self:
        """Pool the levels that have less than `threshold` of the rows: a share, or from 1 a count.

        If any are pooled, unseen levels join them. ``tidy()`` gives ``terms`` and ``retained``.
        """
        return self._add(Other, locals())
