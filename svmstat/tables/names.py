"""Turn any column names into distinct snake_case ones, by the rules of R's janitor."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from svmstat.tables.frames import FrameLike, any_frame

_SPELLED_OUT = str.maketrans({"'": "", '"': "", "%": "_percent_", "#": "_number_"})
_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Where ICU, which janitor uses, spells a character otherwise than anyascii.
_ICU_SPELLING = dict(zip("βηυжхцчшщюяєґйъь", "beyzhccssuaegj__", strict=True))
_ICU_SPELLING |= {"φ": "ph", "χ": "ch", "©": "(C)", "®": "(R)", "Æ": "AE", "Œ": "OE", "Þ": "TH"}


def clean_names(data: FrameLike) -> pd.DataFrame:
    """Give a table distinct, lower-case ASCII column names, like ``janitor::clean_names()``.

    Parameters
    ----------
    data : DataFrame
        Any table, even one with repeated names. It is not changed.

    Returns
    -------
    DataFrame
        The same rows and columns under the new names.

    Examples
    --------
    >>> import pandas as pd
    >>> list(clean_names(pd.DataFrame(columns=["Sepal.Length", "% done", "userID", "2nd try"])))
    ['sepal_length', 'percent_done', 'user_id', 'x2nd_try']
    """
    frame = any_frame(data)
    return frame.set_axis(make_clean_names(frame.columns), axis="columns")


def make_clean_names(names: Iterable[object]) -> list[str]:
    """The names that `clean_names` would give."""
    return number_repeats([clean_name(str(name)) for name in names])


def clean_name(name: str) -> str:
    """One name in snake case."""
    text = name.translate(_SPELLED_OUT)
    if not text.isascii():
        text = "".join(map(_to_ascii, unicodedata.normalize("NFKC", text)))
    cleaned = "_".join(word for word in _WORD_BREAK.split(text) if word).lower()
    return cleaned if cleaned[:1].isalpha() else f"x{cleaned}"


def number_repeats(names: list[str]) -> list[str]:
    """Add _2, _3 and so on to repeated names, until all are distinct."""
    while len(set(names)) < len(names):
        seen: Counter[str] = Counter()
        numbered = []
        for name in names:
            seen[name] += 1
            numbered.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
        names = numbered
    return names


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """``PC1`` to ``PC9``, or ``PC01`` to ``PC10``, as R names columns and folds."""
    return tuple(f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1))


class NameMatcher:
    """Finds a column by its own name, its clean name, or one that differs only in case and spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    @cached_property
    def _by_letters(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._names:
            found.setdefault(_letters(name), []).append(name)
        return found

    def find(self, wanted: str) -> str | None:
        """The one column that is meant, or None if there are none or several."""
        if wanted in self._names:
            return wanted
        alike = self._by_letters.get(_letters(wanted), [])
        if len(alike) > 1:
            alike = [name for name in alike if clean_name(name) == clean_name(wanted)]
        return alike[0] if len(alike) == 1 else None


def _letters(name: str) -> str:
    return re.sub("(?<![0-9])_|_(?![0-9])", "", clean_name(str(name)))  # x1_1 is not x11


def _to_ascii(character: str) -> str:
    from anyascii import anyascii

    for form in (character, unicodedata.normalize("NFD", character)[0]):
        if form in _ICU_SPELLING:
            return _ICU_SPELLING[form]
        if form.lower() in _ICU_SPELLING:
            return _ICU_SPELLING[form.lower()].capitalize()
    is_symbol = unicodedata.category(character)[0] not in "LMN"
    return character if is_symbol else anyascii(character)
