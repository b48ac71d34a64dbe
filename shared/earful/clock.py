"""Times as they stand in events: UTC, to the second."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache


@lru_cache(maxsize=1024)
def stamp(seconds: int) -> str:
    return _written(datetime.fromtimestamp(seconds, UTC))


@lru_cache(maxsize=4096)
def hours_after(time: str, hours: float) -> str:
    return _written(datetime.fromisoformat(time) + timedelta(hours=hours))


def _written(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
