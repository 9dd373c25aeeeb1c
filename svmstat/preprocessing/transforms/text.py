"""The transforms that take text to tokens, and tokens to sparse counts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from svmstat.arrays import Floats, Integers, Matrix, Sparse, densify
from svmstat.preprocessing.limits import MAX_WORDS, check_terms
from svmstat.preprocessing.tokenizer import tokenize
from svmstat.preprocessing.tokens import Tokens, as_words, gather_runs, running_total, sorted_distinct
from svmstat.preprocessing.transforms.base import BaseTransform
from svmstat.preprocessing.transforms.expansion import Expand, Expansion
from svmstat.tables.table import Table
from svmstat.threads import slices

WeightScheme = Literal["binary", "raw count", "term frequency", "log normalization", "double normalization"]
Norm = Literal["l1", "l2", "none"]

_ROWS_AT_ONCE = 10_000

_MANY_TEXTS = 20_000


def positions_in(words: Any, known: Any) -> Integers:
    """Each word's position among the known words, or -1."""
    return pc.index_in(words, value_set=known).fill_null(-1).to_numpy()


@dataclass(frozen=True, eq=False)
class Split(BaseTransform):
    """Cut text columns into lower-case words."""

    columns: tuple[str, ...]

    def apply(self, table: Table) -> Table:
        table = table.replace(*(tokenize(table.nominal(name)) for name in self.columns))
        if len(table) >= _MANY_TEXTS:  # numpy, which does the rest, cannot use what Arrow's pool holds on to
            pa.default_memory_pool().release_unused()
        return table


@dataclass(frozen=True, eq=False)
class FilterWords(BaseTransform):
    """For each column, `keep` only its `words`, or else remove them."""

    words: dict[str, tuple[str, ...]]
    keep: bool

    def apply(self, table: Table) -> Table:
        blocks = []
        for name, words in self.words.items():
            tokens = table.block(name)
            blocks.append(tokens.only((positions_in(tokens.words, as_words(words)) >= 0) == self.keep))
        return table.replace(*blocks)

    def keeping(self, values: Mapping[str, Collection[str]]) -> Self:
        if not self.keep:  # stop words are not learned from the data
            return self
        words = {
            name: tuple(word for word in own if name not in values or word in values[name])
            for name, own in self.words.items()
        }
        return replace(self, words=words)


@dataclass(frozen=True, eq=False)
class JoinWords(BaseTransform):
    """Replace tokens by every run of `fewest` to `most` of them, the shortest runs first."""

    columns: tuple[str, ...]
    fewest: int
    most: int
    delimiter: str

    def apply(self, table: Table) -> Table:
        return table.replace(*(self._joined(table.block(name)) for name in self.columns))

    def _joined(self, tokens: Tokens) -> Tokens:
        lengths, size = np.diff(tokens.offsets), max(len(tokens.words), 1)
        starts = np.arange(len(tokens.ids), dtype=tokens.offsets.dtype)
        room = np.repeat(tokens.offsets[1:], lengths) - starts
        ids, words, delimiter = tokens.ids, tokens.words, as_words([self.delimiter])[0]
        all_ids, all_words, all_lengths, known = [], [], [], 0
        for length in range(1, self.most + 1):
            if length > 1:  # a run is a shorter run and one more word
                fits = room >= length
                starts, room = starts[fits], room[fits]
                ids, pairs = pd.factorize(ids[fits].astype(np.int64) * size + tokens.ids[starts + length - 1])
                remedy = "Lower num_tokens, or put step_tokenfilter() first."
                check_terms(known + len(pairs), remedy, MAX_WORDS)
                heads, tails = words.take(pairs // size), tokens.words.take(pairs % size)
                words = pc.binary_join_element_wise(heads, tails, delimiter)
            if length >= self.fewest:
                all_ids.append(ids.astype(np.int32) + np.int32(known))
                all_words.append(words)
                all_lengths.append(np.maximum(lengths - (length - 1), 0))
                known += len(words)
        words, rank = sorted_distinct(pa.concat_arrays(all_words))
        kinds = len(all_lengths)
        by_row = np.arange(kinds * len(lengths)).reshape(kinds, len(lengths)).T.ravel()
        bounds = running_total(np.concatenate(all_lengths))
        flat, offsets = gather_runs(np.concatenate(all_ids), bounds, by_row)
        return Tokens(tokens.name, rank[flat], offsets[::kinds], words, tokens.missing)


@dataclass(frozen=True, eq=False)
class WordCounts(Expansion):
    """A column for each of `words`: its count, weighted by `scheme`, then by `norm`, `sublinear` and `idf`."""

    prefix: str
    words: tuple[str, ...]
    scheme: WeightScheme = "raw count"
    weight: float = 0.5
    norm: Norm = "none"
    sublinear: bool = False
    idf: Floats | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        start = f"{self.prefix}_{self.column}_"
        return tuple([start + word for word in self.words])

    @cached_property
    def _known(self) -> Any:
        return as_words(self.words)

    @property
    def weighs_by_row(self) -> bool:
        """Whether a word's value depends on the counts of the other words in its row."""
        return self.norm != "none" or self.scheme in ("term frequency", "double normalization")

    def keeping(self, values: Collection[str]) -> Self:
        places = [at for at, word in enumerate(self.words) if word in values]
        words, idf = tuple(self.words[at] for at in places), None if self.idf is None else self.idf[places]
        return replace(self, words=words, idf=idf, witness=self.witness_among(places))

    def _counts(self, tokens: Tokens) -> Sparse:
        counts = tokens.counts
        values: Any = counts.data
        offsets: Integers = counts.indptr
        positions = positions_in(tokens.words, self._known)
        same_words = np.array_equal(positions, np.arange(len(positions)))  # as in training
        columns: Any = counts.indices if same_words else positions[counts.indices]
        if not (known := columns >= 0).all():
            values, columns, offsets = values[known], columns[known], running_total(known)[offsets]
        parts: Any = (values.astype(float), columns, offsets)
        result = type(counts)(parts, shape=(counts.shape[0], len(self.words)))
        result.sort_indices()
        return result

    def values(self, table: Table) -> Matrix:
        tokens = table.block(self.column)
        matrix = self._counts(tokens)
        if self.scheme == "double normalization":
            dense = densify(matrix, 'weight_scheme="term frequency" keeps the counts sparse.')
            dense *= self.weight / np.maximum(dense.max(axis=1, keepdims=True), 1)
            dense += np.where(tokens.missing, np.nan, self.weight)[:, None]
            return dense
        if self.scheme == "binary":
            matrix.data[:] = 1
        elif self.scheme == "log normalization":
            np.log1p(matrix.data, out=matrix.data)
        for rows in slices(matrix.shape[0], _ROWS_AT_ONCE):
            offsets = matrix.indptr[rows.start : rows.stop + 1]
            stored = slice(offsets[0], offsets[-1])
            self._weigh(matrix.data[stored], matrix.indices[stored], offsets - offsets[0])
        return self.with_missing_rows(matrix, tokens.missing)

    def _weigh(self, values: Floats, columns: Integers, offsets: Integers) -> None:
        """Scale some rows' counts in place."""
        norm = "l1" if self.scheme == "term frequency" else self.norm
        if norm != "none":  # scikit-learn's normalize() would cost more to import than this does to run
            lengths = np.diff(offsets)
            sizes = np.add.reduceat(values**2 if norm == "l2" else values, offsets[:-1][lengths > 0])
            values /= np.repeat(np.sqrt(sizes) if norm == "l2" else sizes, lengths[lengths > 0])
        if self.sublinear:
            values[:] = 1 + np.log(values)
        if self.idf is not None:
            values *= self.idf[columns]


@dataclass(frozen=True, eq=False)
class Count(Expand):
    """Turn tokens into a sparse column for each word."""

    parts: tuple[WordCounts, ...]
    keep_original_cols: bool = False
