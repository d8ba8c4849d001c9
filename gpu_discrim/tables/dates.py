"""Dates written as text: recognised, and counted in days."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

from ..errors import InputError
from .cells import quoted

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""( \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.](\d\d|\d{{4}})
         | \d\d?[-/. ]+{_MONTH}[-/, ]+\d{{2,4}} | {_MONTH}[ ]\d\d?,?[ ]\d{{4}} )
        ([T, ]+\d\d?:\d\d.*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_DAY_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
)
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def days_since_1970(texts: Sequence[str], name: str) -> list[float]:
    """All the dates must be in one format, and no other format may fit them all."""
    with suppress(ValueError):
        return [_days(datetime.fromisoformat(text)) for text in texts]
    spaced = [re.sub(r"[-/., ]+", " ", text) for text in texts]
    readings = set()
    for day, time in product(_DAY_FORMATS, _TIME_FORMATS):
        with suppress(ValueError):
            readings.add(tuple(_days(datetime.strptime(text, day + time)) for text in spaced))
    if len(readings) != 1:
        cause = "may have the day or the month first" if readings else "are not all in one format"
        raise InputError(
            f"The dates in column {name!r}, such as {quoted(texts[0])}, {cause}. Write them as "
            "2024-01-31."
        )
    return list(readings.pop())


def _days(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400
