"""Cut texts into words by Unicode's rules for word boundaries, as R's tokenizers package does."""

import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmstat.arrays import Integers
from svmstat.preprocessing.tokens import Tokens, as_words, gather_runs, running_total, sorted_distinct
from svmstat.tables.blocks import Nominal
from svmstat.tables.levels import label_text
from svmstat.threads import slices

_TEXTS_AT_ONCE = 10_000
_PIECES_AT_ONCE = 20_000
# Han and Hiragana are written without spaces, so each character is a token.
_UNSPACED = "\u3040-\u309f\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_JOINERS = "\u200c\u200d"


def tokenize(column: Nominal) -> Tokens:
    """Arrow cuts the texts at spaces; only the distinct pieces then meet the slower rules for words."""
    used = np.flatnonzero(column.counts)
    texts = [label_text(column.labels[code]) for code in used.tolist()]
    texts.append("")  # stands for every missing text
    chunks, bounds = [], []
    for run in slices(len(texts), _TEXTS_AT_ONCE):
        lists = pc.ascii_split_whitespace(as_words(texts[run]))
        chunks.append(pc.dictionary_encode(lists.values))
        bounds.append(lists.offsets.to_numpy())
    pieces = pc.dictionary_encode(pa.concat_arrays([chunk.dictionary for chunk in chunks]))
    words, piece_ids, piece_offsets = _words_in(pieces.dictionary)

    ids, lengths, first = [], [], 0
    for chunk, own in zip(chunks, bounds, strict=True):
        runs = pieces.indices.to_numpy()[first:][chunk.indices.to_numpy()]
        found, offsets = gather_runs(piece_ids, piece_offsets, runs)
        ids.append(found)
        lengths.append(np.diff(offsets[own]))
        first += len(chunk.dictionary)
    if len(chunks) > 1:
        del chunks, bounds, pieces, lists, chunk
        pa.default_memory_pool().release_unused()  # numpy, which needs it next, cannot draw on Arrow's pool
    missing = np.arange(len(texts)) == len(used)
    row_offsets = running_total(np.concatenate(lengths))
    distinct = Tokens(column.name, np.concatenate(ids), row_offsets, words, missing)
    place = np.full(len(column.labels) + 1, len(used))
    place[used] = np.arange(len(used))
    return distinct.take(place[column.codes])


def _words_in(pieces: Any) -> tuple[Any, Integers, Integers]:
    """The distinct words, and the ids and offsets of those in each piece."""
    parts = []
    for run in slices(len(pieces), _PIECES_AT_ONCE):
        text = "\n".join([*pieces[run].to_pylist(), ""]).lower()
        if not text.isascii():
            text = unicodedata.normalize("NFC", text.replace("’", "'").replace("\xad", ""))
        parts.append(as_words(_pattern(text).findall(text)))
    found = pa.concat_arrays(parts or [as_words([])])
    is_end = pc.equal(found, "\n").to_numpy(zero_copy_only=False)
    ends = np.flatnonzero(is_end)
    words, ids = sorted_distinct(found.filter(~is_end))
    return words, ids, np.concatenate([[0], ends - np.arange(len(ends))]).astype(np.int32)


def _pattern(text: str) -> re.Pattern[str]:
    """A word or a line end. An apostrophe or point joins letters to letters, and digits to digits."""
    inner = r"\w"
    if not text.isascii():
        # Python does not count combining marks as letters, which would cut up Hindi, Thai and others.
        kinds = {character: unicodedata.category(character) for character in sorted(set(text))}
        marks = "".join(character for character, kind in kinds.items() if kind[0] == "M")
        signs = "".join(character for character, kind in kinds.items() if kind == "No")  # such as ² and ½
        first = rf"[^\W{_UNSPACED}{signs}]"
        inner = rf"(?:{first}|[{_JOINERS}{marks}])"
    joint = r"(?:(?<![\d_])['.](?=[^\W\d_])|(?<=\d)['.,;](?=\d))"
    word = rf"{inner}*(?:{joint}{inner}+)*"
    word = rf"\w{word}" if text.isascii() else rf"{first}{word}|[^\W{signs}]"
    return re.compile(rf"\n|(?!_\b)(?:{word})")  # a lone underscore is punctuation
