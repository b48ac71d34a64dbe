"""Dates as people and programs write them, as ISO 8601. Day and month are never guessed."""

import re
import warnings
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from operator import itemgetter

_NUMERIC = re.compile(
    r"(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?:[ ,T]{1,2}(\d\d?):(\d\d)(?::(\d\d))?(?:\s?([AaPp])[Mm])?)?", re.ASCII
)
_EPOCH = re.compile(r"1\d{9}(?:\d{3}|\.\d+)?", re.ASCII)
_SPREADSHEET_DAYS = re.compile(r"[3-5]\d{4}(?:\.\d+)?", re.ASCII)
_US_ZONES = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
}


def is_iso(written: str) -> bool:
    try:
        datetime.fromisoformat(written)
    except ValueError:
        return False
    return written[4] == "-" and "19" < written < "22"


def all_iso(column: Sequence[str]) -> bool:
    try:
        deque(map(datetime.fromisoformat, column), maxlen=0)
    except ValueError:
        return False
    return (
        set(map(itemgetter(4), column)) <= {"-"} and min(column, default="2") > "19" and max(column, default="") < "22"
    )


def iso_date(written: str, day_first: bool | None = None) -> str | None:
    """None if it is no date, or if day and month could be either way round and `day_first` does not say."""
    written = written.strip()
    if is_iso(written):
        return written
    if len(written) > 64:
        return None
    if day_first is not None:
        return _read(written, day_first)
    readings = {_read(written, True), _read(written, False)} - {None}
    return readings.pop() if len(readings) == 1 else None


def day_comes_first(column: Iterable[str]) -> bool | None:
    """What a column's dates show: 25/12/2026 settles the order for 01/02/2026 too."""
    found = [date for written in column if (date := _NUMERIC.match(written.strip()))]
    first, second = (any(int(date[place]) > 12 for date in found) for place in (1, 2))
    return first if first != second else None


def in_utc(moment: datetime) -> str:
    """A time without a zone is taken to be in UTC."""
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment.isoformat().replace("+00:00", "Z")


@lru_cache(maxsize=4096)
def _read(written: str, day_first: bool) -> str | None:
    try:
        moment = _moment(written, day_first)
    except (ValueError, OverflowError, ArithmeticError):
        return None
    if not 1900 <= moment.year < 2200:
        return None
    text = moment.isoformat().replace("+00:00", "Z")
    return text if ":" in written else text.removesuffix("T00:00:00")


def _moment(written: str, day_first: bool) -> datetime:
    # dateutil takes 50 µs a date, and swaps day and month when the order that it was given does not fit.
    if date := _NUMERIC.fullmatch(written):
        first, second, year, hour, minute, seconds = (int(part or 0) for part in date.groups()[:6])
        if date[7]:
            hour = hour % 12 + 12 * (date[7] in "Pp")
        day, month = (first, second) if day_first else (second, first)
        return datetime(year + (2000 if year < 70 else 1900) * (year < 100), month, day, hour, minute, seconds)
    if _EPOCH.fullmatch(written):
        return datetime.fromtimestamp(float(written) / (1000 if float(written) > 1e11 else 1), UTC)
    if _SPREADSHEET_DAYS.fullmatch(written):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(written) * 86400))

    from dateutil import parser

    day_first = day_first and not written[:4].isdigit()
    zones = {name: hours * 3600 for name, hours in _US_ZONES.items()}
    with warnings.catch_warnings(action="ignore"):
        one, other = (
            parser.parse(written, default=default, dayfirst=day_first, tzinfos=zones)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    if one != other:
        raise ValueError("the day, month or year is missing")
    if (date := _NUMERIC.match(written)) and one.day != int(date[1 if day_first else 2]):
        raise ValueError("the day and month do not fit this order")
    return one
