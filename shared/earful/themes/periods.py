"""The ends of a period, as people type them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from earful.errors import Unusable

_AGO = re.compile(r"([0-9]{1,6})([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 168}


def period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    """Each end is a date, an ISO 8601 time (in UTC unless it says), or a time ago. A last day is included whole."""
    start, end = _moment(since, 0) if since else None, _moment(until, 1) if until else None
    if start and end and start >= end:
        raise Unusable("the period ends before it begins")
    return start, end


def _moment(typed: str, days_added: int) -> datetime:
    with suppress(ValueError, OverflowError):
        if ago := _AGO.fullmatch(typed):
            return datetime.now(UTC) - timedelta(hours=int(ago[1]) * _HOURS[ago[2]])
        with suppress(ValueError):
            return datetime.combine(date.fromisoformat(typed), time(), UTC) + timedelta(days_added)
        moment = datetime.fromisoformat(typed)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise Unusable("write a date as 2026-12-01, a time as 2026-12-01T09:30Z, or a time ago as 12h, 30d or 8w")
