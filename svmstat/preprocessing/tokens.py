"""A column of tokens, held as flat integer ids so that each distinct word is handled once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from svmstat.arrays import Integers, Sparse
from svmstat.tables.blocks import OneColumn


@dataclass(frozen=True, eq=False)
class Tokens(OneColumn):
    """Row ``i`` is ``words[ids[offsets[i]:offsets[i + 1]]]``, and is empty where it is `missing`.

    `words` is a sorted Arrow array of distinct strings, and may hold some that no row has.
    """

    kind = "tokens"
    name: str
    ids: Integers
    offsets: Integers
    words: Any
    missing: np.ndarray

    @cached_property
    def counts(self) -> Sparse:
        """How often each row has each word."""
        from scipy import sparse

        offsets = self.offsets.astype(np.int32 if len(self.ids) < 2**31 else np.int64)
        parts: Any = (np.ones(len(self.ids), dtype=np.int32), self.ids.copy(), offsets)
        counts = sparse.csr_array(parts, shape=(len(self.missing), len(self.words)))
        counts.sum_duplicates()
        return counts

    def totals(self) -> Integers:
        """How often each word occurs."""
        return tally(self.ids, len(self.words))

    def only(self, wanted: np.ndarray) -> Tokens:
        """The same rows with only the words that are `wanted`."""
        kept = wanted[self.ids]
        return replace(self, ids=self.ids[kept], offsets=running_total(kept)[self.offsets])

    def take(self, rows: Integers) -> Tokens:
        ids, offsets = gather_runs(self.ids, self.offsets, rows)
        return Tokens(self.name, ids, offsets, self.words, self.missing[rows])

    def column(self, position: int = 0) -> Any:
        offsets, words = self.offsets.astype(np.int64), self.words.take(self.ids)
        lists = pa.LargeListArray.from_arrays(offsets, words, mask=pa.array(self.missing))
        return pd.arrays.ArrowExtensionArray(lists)


def running_total(lengths: np.ndarray) -> Integers:
    """The offsets of runs that have these lengths."""
    offsets: Integers = np.zeros(len(lengths) + 1, dtype=np.int32 if lengths.sum() < 2**31 else np.int64)
    np.cumsum(lengths, out=offsets[1:], dtype=offsets.dtype)
    return offsets


def tally(ids: Integers, size: int) -> Integers:
    """``bincount`` without its 64-bit copy of the ids."""
    counts = np.zeros(size, dtype=np.int64)
    np.add.at(counts, ids, 1)
    return counts


def gather_runs(values: Integers, offsets: Integers, runs: Integers) -> tuple[Integers, Integers]:
    """The chosen runs of a flat array, one after another, with their new offsets."""
    starts = offsets[runs]
    lengths = offsets[runs + 1] - starts
    gathered = running_total(lengths)
    places = np.repeat(starts - gathered[:-1], lengths)
    places += np.arange(len(places), dtype=places.dtype)
    return values[places], gathered


def sorted_distinct(words: Any) -> tuple[Any, Integers]:
    """The distinct strings of an Arrow array in code-point order, and each string's position among them."""
    encoded = pc.dictionary_encode(words)
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    rank = np.empty(len(order), dtype=np.int32)
    rank[order] = np.arange(len(order))
    return encoded.dictionary.take(order), rank[encoded.indices.to_numpy()]


def as_words(words: Any) -> Any:
    return pa.array(words, pa.large_string())
