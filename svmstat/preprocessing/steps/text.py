"""Steps for free text, with the names, defaults and formulas of R's textrecipes."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import Self, get_args

import numpy as np

from svmstat.errors import ArgumentError, DataError, check_choice, check_number, counted
from svmstat.parameters import Range, Tune, value_range
from svmstat.preprocessing.limits import MAX_WORDS, check_terms
from svmstat.preprocessing.steps.base import NOMINAL, Learned, Step, StepAdder, as_tuple
from svmstat.preprocessing.tokens import Tokens, as_words, tally
from svmstat.preprocessing.transforms import Count, FilterWords, JoinWords, Split
from svmstat.preprocessing.transforms.text import Norm, WeightScheme, WordCounts, positions_in
from svmstat.tables.selectors import Selection
from svmstat.tables.table import Table

MAX_NGRAM = 10
_TOKENS = frozenset({"tokens"})


def _english_stop_words() -> tuple[str, ...]:
    """scikit-learn's list. Its tokenizer cuts words at apostrophes, so the contractions are added."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    subjects = "i you he she it we they that there here what who"
    verbs = "is are was were has have had do does did ca wo could would should"
    pronouns = subjects.split()
    contractions = [f"{word}'{ending}" for word in pronouns for ending in ("s", "m", "re", "ve", "d", "ll")]
    return tuple(sorted([*ENGLISH_STOP_WORDS, *contractions, *(f"{verb}n't" for verb in verbs.split())]))


def _check_words(argument: str, words: tuple[str, ...] | None) -> None:
    if words is not None and not (words and all(isinstance(word, str) for word in words)):
        raise ArgumentError(f"{argument}={words[:5]!r} cannot be used. Give a list of one or more words.")


class Tokenize(Step):
    name = "tokenize"
    r_package = "textrecipes"
    accepts = NOMINAL

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        return Learned(Split(columns), {"terms": columns, "value": ("words",) * len(columns)})


class Stopwords(Step):
    name = "stopwords"
    r_package = "textrecipes"
    accepts = _TOKENS
    keep: bool = False
    custom_stopword_source: tuple[str, ...] | None = None

    def check_options(self) -> None:
        _check_words("custom_stopword_source", self.custom_stopword_source)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        custom = self.custom_stopword_source
        words = tuple(map(str.lower, custom)) if custom else _english_stop_words()
        source = "custom" if custom else "scikit-learn"
        count = len(columns)
        statistics = {"terms": columns, "value": (source,) * count, "keep": (self.keep,) * count}
        return Learned(FilterWords(dict.fromkeys(columns, words), self.keep), statistics)


class Ngram(Step):
    name = "ngram"
    r_package = "textrecipes"
    ranges = {"num_tokens": Range("num_tokens", 1, 3, whole=True)}
    accepts = _TOKENS
    num_tokens: int = 3
    min_num_tokens: int = 3
    delim: str = "_"

    def check_options(self) -> None:
        check_number("num_tokens", self.num_tokens, least=1, most=MAX_NGRAM, whole=True)
        check_number("min_num_tokens", self.min_num_tokens, least=1, whole=True)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        fewest = int(min(self.min_num_tokens, self.num_tokens))
        return Learned(JoinWords(columns, fewest, int(self.num_tokens), self.delim), {"terms": columns})


class TokenFilter(Step):
    name = "tokenfilter"
    r_package = "textrecipes"
    ranges = {
        "max_tokens": value_range("max_tokens", 50, 5000, log=True, whole=True),
        "min_times": Range("min_times", 1, 10, whole=True),
    }
    accepts = _TOKENS
    max_times: float | None = None
    min_times: float = 0
    percentage: bool = False
    max_tokens: int | None = 100

    def check_options(self) -> None:
        most = 1 if self.percentage else None
        check_number("min_times", self.min_times, least=0, most=most)
        if self.max_times is not None:
            check_number("max_times", self.max_times, least=self.min_times, most=most)
        if self.max_tokens is not None:
            check_number("max_tokens", self.max_tokens, least=1, whole=True)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        kept, distinct = {}, []
        for name in columns:
            tokens: Tokens = table.block(name)
            totals = tokens.totals()
            times = totals / max(totals.sum(), 1) if self.percentage else totals
            most = inf if self.max_times is None else self.max_times
            allowed = np.flatnonzero((totals > 0) & (times >= self.min_times) & (times <= most))
            if self.max_tokens is not None:
                allowed = allowed[np.argsort(-totals[allowed], kind="stable")[: int(self.max_tokens)]]
            kept[name] = tuple(tokens.words.take(allowed).to_pylist())
            distinct.append(int(np.count_nonzero(totals)))
        return Learned(FilterWords(kept, True), {"terms": columns, "value": tuple(distinct)})


class _Counting(Step):
    accepts = _TOKENS
    vocabulary: tuple[str, ...] | None = None
    keep_original_cols: bool = False

    def check_options(self) -> None:
        _check_words("vocabulary", self.vocabulary)

    def words(self, tokens: Tokens) -> tuple[tuple[str, ...], np.ndarray]:
        """The words that get a column, and the number of rows that have each."""
        if missing := int(tokens.missing.sum()):
            raise DataError(
                f'"{tokens.name}" has {counted(missing, "missing text")}. Drop those rows with step_naomit() '
                "before this step, or fill them with step_unknown() before step_tokenize()."
            )
        rows = tally(tokens.counts.indices, len(tokens.words))
        if self.vocabulary:
            words = tuple(dict.fromkeys(self.vocabulary))
            return words, np.append(rows, 0)[positions_in(as_words(words), tokens.words)]
        used = np.flatnonzero(rows)
        if len(used) == 0:
            remedy = "Loosen the steps that remove them."
            raise DataError(f'"{tokens.name}" has no tokens left to count. {remedy}')
        check_terms(len(used), "Put step_tokenfilter() first.", MAX_WORDS)
        return tuple(tokens.words.take(used).to_pylist()), rows[used]


class Tf(_Counting):
    name = "tf"
    r_package = "textrecipes"
    weight_scheme: WeightScheme = "raw count"
    weight: float = 0.5
    prefix: str = "tf"

    def check_options(self) -> None:
        super().check_options()
        check_choice("weight_scheme", self.weight_scheme, get_args(WeightScheme))
        check_number("weight", self.weight)

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        words = {name: self.words(table.block(name))[0] for name in columns}
        parts = tuple(
            WordCounts(name, self.prefix, words[name], self.weight_scheme, float(self.weight))
            for name in columns
        )
        statistics = {"terms": columns, "value": (self.weight_scheme,) * len(columns)}
        return Learned(Count(parts, self.keep_original_cols), statistics)


class Tfidf(_Counting):
    name = "tfidf"
    r_package = "textrecipes"
    quotes = "token"
    smooth_idf: bool = True
    norm: Norm = "l1"
    sublinear_tf: bool = False
    prefix: str = "tfidf"

    def check_options(self) -> None:
        super().check_options()
        check_choice("norm", self.norm, get_args(Norm))

    def learn(self, table: Table, columns: tuple[str, ...]) -> Learned:
        parts, weights = [], []
        for name in columns:
            words, rows = self.words(table.block(name))
            idf = np.where(rows > 0, np.log(self.smooth_idf + len(table) / np.maximum(rows, 1)), 0.0)
            weights.append(idf)
            sublinear = self.sublinear_tf
            parts.append(WordCounts(name, self.prefix, words, norm=self.norm, sublinear=sublinear, idf=idf))
        statistics = {
            "terms": sum(((part.column,) * len(part.words) for part in parts), ()),
            "token": sum((part.words for part in parts), ()),
            "weight": np.concatenate(weights),
        }
        return Learned(Count(tuple(parts), self.keep_original_cols), statistics)


class TextSteps(StepAdder):
    def step_tokenize(self, *columns: Selection, id: str | None = None) -> Self:
        """Cut text into lower-case words, without punctuation. ``don't`` and ``29.95`` stay whole.

        ``tidy()`` gives ``terms`` and ``value``.
        """
        return self._add(Tokenize, locals())

    def step_stopwords(
        self,
        *columns: Selection,
        keep: bool = False,
        custom_stopword_source: Iterable[str] | None = None,
        id: str | None = None,
    ) -> Self:
        """Remove scikit-learn's English stop words, or those given; with `keep`, remove all others.

        ``tidy()`` gives ``terms``, ``value`` (the source) and ``keep``.
        """
        return self._add(Stopwords, locals(), custom_stopword_source=as_tuple(custom_stopword_source))

    def step_ngram(
        self,
        *columns: Selection,
        num_tokens: int | Tune = 3,
        min_num_tokens: int | Tune = 3,
        delim: str = "_",
        id: str | None = None,
    ) -> Self:
        """Replace tokens by their runs of `min_num_tokens` to `num_tokens`. ``tidy()`` gives ``terms``."""
        return self._add(Ngram, locals())

    def step_tokenfilter(
        self,
        *columns: Selection,
        max_times: float | Tune | None = None,
        min_times: float | Tune = 0,
        percentage: bool = False,
        max_tokens: float | Tune | None = 100,
        id: str | None = None,
    ) -> Self:
        """Keep the `max_tokens` commonest of the tokens that occur `min_times` to `max_times` in training.

        None or infinity is no bound. With `percentage`, the times are shares of all tokens. ``tidy()`` gives
        ``terms`` and ``value``, the number of distinct tokens before filtering.
        """
        max_times, max_tokens = (None if bound == inf else bound for bound in (max_times, max_tokens))
        return self._add(TokenFilter, locals())

    def step_tf(
        self,
        *columns: Selection,
        weight_scheme: WeightScheme | Tune = "raw count",
        weight: float | Tune = 0.5,
        vocabulary: Iterable[str] | None = None,
        prefix: str = "tf",
        keep_original_cols: bool = False,
        id: str | None = None,
    ) -> Self:
        """Count each token in a sparse column ``tf_<column>_<token>``. ``tidy()`` gives ``terms`` and ``value``.

        `weight` is used by "double normalization", which alone is dense.
        """
        return self._add(Tf, locals(), vocabulary=as_tuple(vocabulary))

    def step_tfidf(
        self,
        *columns: Selection,
        vocabulary: Iterable[str] | None = None,
        smooth_idf: bool | Tune = True,
        norm: Norm | Tune = "l1",
        sublinear_tf: bool | Tune = False,
        prefix: str = "tfidf",
        keep_original_cols: bool = False,
        id: str | None = None,
    ) -> Self:
        """Scale each row's counts by `norm`, then multiply by ``log(1 + rows / rows that have the token)``.

        Without `smooth_idf` the 1 is left out. `sublinear_tf` replaces each scaled count by 1 plus its log.
        ``tidy()`` gives ``terms``, ``token`` and ``weight``.
        """
        return self._add(Tfidf, locals(), vocabulary=as_tuple(vocabulary))
