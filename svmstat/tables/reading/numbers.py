"""Numbers as people write them: decimal commas, grouped thousands and units."""

from __future__ import annotations

import re
from collections.abc import Iterable

import pandas as pd

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_INFINITY = "[-+]?(?:[Ii]nf|INF|[Ii]nfinity)"
_CURRENCY = "[$€£¥₹]"
# A unit that touches its number must be a known one, or labels such as 1A and 2A would be numbers.
KNOWN_UNIT = f"(?:%|°[CF]?|[kcmµμn]?m|[kmµμ]?g|m?[lL]|m?s|min|lbs?|oz|ft|in|yrs?|{_CURRENCY})"
_UNIT = f"(?: ?{KNOWN_UNIT}| [A-Za-zµμ][A-Za-z/²³]{{0,11}})"
_DIGITS = f"[-+]?(?:[0-9](?:[0-9.,' ]*[0-9])?\\.?|[.,][0-9]+){_EXPONENT}"
_PLAIN_CHARACTERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(  # full-width
    "\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '"
)


def _spelling(decimal: str, grouping: str) -> str:
    groups = "|".join(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in grouping)
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if "," in grouping else ""
    digits = f"(?:[0-9]+|{groups}{indian})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"(?:[-+]?(?:{digits}){_EXPONENT}|{_INFINITY})"


SPELLINGS = {".": _spelling(".", ", '"), ",": _spelling(",", ". '")}
"""The pattern of a number under each decimal mark. Both Python and Arrow can run them."""

CODE = "(?:0[0-9]+|[0-9]{16,})"
"""Digits that would not survive as a number: a leading zero, or more of them than a float holds."""

_ANY_NUMBER = f"(?:-?{_CURRENCY} ?)?(?:{SPELLINGS['.']}|{SPELLINGS[',']}){_UNIT}?"


def looks_like_number(cell: str) -> bool:
    return bool(re.fullmatch(_ANY_NUMBER, cell if cell.isascii() else cell.translate(_PLAIN_CHARACTERS)))


def is_word(cell: str) -> bool:
    """Whether pandas is sure to take the cell for text."""
    return not (looks_like_number(cell) or cell.lower() in ("true", "false"))


def are_plain_numbers(cells: Iterable[str], decimal: str | None) -> bool:
    """Whether pandas can be left to parse such cells. With no decimal mark, only whole numbers qualify."""
    digits = f"(?:[0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+){_EXPONENT}" if decimal else "[0-9]+"
    return all(map(re.compile(f"(?!{CODE}$)(?=.{{,400}}$)[-+]?{digits}").fullmatch, cells))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves: 12,5 and 1.234.567 prove a decimal comma, but 1,234 proves nothing."""
    point, comma = (re.compile(SPELLINGS[mark]).fullmatch for mark in ".,")
    texts = (cell.translate(_PLAIN_CHARACTERS) for cell in cells if "." in cell or "," in cell)
    readings = {(bool(point(text)), bool(comma(text))) for text in texts}
    return {"." if by_point else "," for by_point, by_comma in readings if by_point != by_comma}


def split_units(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The digits and the unit of each text. Both are empty where the text is no number."""
    if texts.str.contains("[^ -~]").any():
        texts = texts.str.translate(_PLAIN_CHARACTERS)
    texts = texts.where(texts.str.fullmatch(_ANY_NUMBER), "")
    texts = texts.str.replace(f"^-({_CURRENCY} ?)", r"\1-", regex=True)
    units = texts.str.replace(f"{_DIGITS}|^{_INFINITY}", "", regex=True).str.strip()
    return texts.str.replace(f"^{_CURRENCY} ?|{_UNIT}$", "", regex=True), units


def to_numbers(digits: pd.Series, decimal: str) -> pd.Series:
    """Floats from texts that all match the spelling for this decimal mark."""
    bare = digits.str.replace("[, ']" if decimal == "." else "[. ']", "", regex=True)
    return bare.str.replace(",", ".", regex=False).astype("float64")
