"""Numbers as people write them: decimal commas, grouped thousands and units."""

import re
from collections.abc import Iterable
from math import isinf

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmstat.tables.reading.text import has

CODE = "0[0-9]+|-?[0-9]{16,}|[0-9]{2,}[eE][0-9]+|[0-9][eE][0-9]{3,}"
"""What would not survive as a number: a leading zero, more digits than a float holds, or 47E590."""
# A unit that touches its number must be a known one, or labels such as 1A and 2A would be numbers.
KNOWN_UNIT = "(?:%|°[CF]?|[kcmµμn]?m|[kmµμ]?g|m?[lL]|m?s|min|lbs?|oz|ft|in|yrs?|[$€£¥₹])"
_PLAIN_CHARACTERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(  # full-width
    "\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '"
)


def _spelling(decimal: str, grouping: str) -> str:
    groups = "|".join(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in grouping)
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if "," in grouping else ""
    digits = f"(?:(?:[0-9]+|{groups}{indian})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"(?:[-+]?(?:{digits}|[Ii]nf(?:inity)?|INF))"


SPELLINGS = {".": _spelling(".", ", '"), ",": _spelling(",", ". '")}
_UNIT = f" ?{KNOWN_UNIT}| [A-Za-zµμ][A-Za-z/²³]{{0,11}}"
_WITH_UNIT = {mark: re.compile(f"(?:(-?)([$€£¥₹]) ?)?({bare})({_UNIT})?") for mark, bare in SPELLINGS.items()}
_BARE = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def as_number(text: str, decimal: str) -> tuple[float, str] | None:
    """The value and the unit, if the text is a number under this decimal mark."""
    plain = text if text.isascii() else text.translate(_PLAIN_CHARACTERS)
    if not (match := _WITH_UNIT[decimal].fullmatch(plain)):
        return None
    sign, currency, digits, unit = match.groups("")
    value = float(digits.translate(_BARE[decimal])) * (-1 if sign else 1)
    return None if isinf(value) and digits[-1].isdigit() else (value, currency + unit.strip())


def any_number(text: str) -> tuple[float, str] | None:
    return as_number(text, ".") or as_number(text, ",")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves: 12,5 and 1.234.567 prove a decimal comma, but 1,234 proves nothing."""
    readings = {(bool(as_number(one, ".")), bool(as_number(one, ","))) for one in map(str.strip, cells)}
    return {"." if by_point else "," for by_point, by_comma in readings if by_point != by_comma}


def are_plain(cells: list[str]) -> bool:
    """Whether a column that starts so is surely of bare numbers. Digits of one length may be codes."""
    is_even = len(set(map(len, cells))) == 1 and len(cells[0]) > 3 and cells[0].isdigit()
    return not is_even and bool(re.fullmatch(f"(?:(?!(?:{CODE}) )[-+.,0-9eE]+ )+", " ".join(cells) + " "))


def plain_numbers(text: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    """The column as numbers if Arrow's parser leaves no doubt of any cell. With no mark, they must be whole."""
    if decimal != "." and has(text, "."):
        return None
    text = pc.replace_substring(text, ",", ".") if decimal == "," else text
    try:
        text[:50].cast(pa.float64())  # Arrow is slow to fail on a whole column of words
        values = np.concatenate(text.cast(pa.float64()).chunks or [[]])
    except pa.ArrowInvalid:
        return None
    if np.count_nonzero(np.isfinite(values)) + text.null_count < len(values):
        return None
    if has(text, "."):
        return values
    has_exponent = has(text, "e") or has(text, "E")
    if not (has_exponent or (abs(values) >= 1e15).any()):
        text = text.filter(pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1)))
    has_code = pc.any(pc.match_substring_regex(text, f"^({CODE})$")).as_py()
    return None if has_code else values if has_exponent else whole_as_integers(values)


def whole_as_integers(values: np.ndarray) -> np.ndarray:
    return values.astype("int64") if ((abs(values) < 2**53) & (values == values.round())).all() else values
