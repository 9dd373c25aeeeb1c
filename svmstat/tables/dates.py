"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal, TypeAlias

DateOrder: TypeAlias = Literal["ymd", "dmy", "mdy"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",  # 1.2.34 is a version
    rf"\d\d?[- /]?{_MONTH}[- /,]{{0,2}}(?:\d{{4}}|\d\d)",
    rf"{_MONTH}[- ]\d\d?,?[- ]\d{{4}}",
)
_CLOCK = r"(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
_ZONE = r"(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
_DATE = re.compile(rf"(?P<day>{'|'.join(_DAYS)})(?:(?:[T:]|,? +){_CLOCK} ?{_ZONE})?", re.I)

# A year in full or a month in words shows its own place, so these hold in every order.
_CLEAR = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y")
_LAYOUTS: dict[DateOrder, tuple[str, ...]] = {
    "ymd": ("%y %m %d",),
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
}


def as_date(text: str, order: DateOrder) -> datetime | None:
    """The moment that the text names, or None. One with a time zone comes in UTC."""
    if not (match := _DATE.fullmatch(text)) or not (day := _day(match["day"], order)):
        return None
    if not match["hour"]:
        return day
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    zone = "Z" if (match["zone"] or "").isalpha() else match["zone"] or ""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(f"{day.date()}T{hour:02}{match['rest']}{zone}")
        return moment.astimezone(UTC) if zone else moment
    return None


def is_date(text: str) -> bool:
    """Whether the text is a date in any order."""
    return any(as_date(text, order) for order in _LAYOUTS)


@lru_cache(maxsize=2**14)
def _day(text: str, order: DateOrder) -> datetime | None:
    fields = " ".join(field if field.isdigit() else field[:3] for field in re.findall(r"\d+|[^\W\d]+", text))
    for layout in (*_CLEAR, *_LAYOUTS[order]):
        with suppress(ValueError):
            return datetime.strptime(fields, layout)
    return None
