"""Waiting for something that is away."""

import asyncio
import logging
import math
import time

from aiokafka.errors import KafkaError

from earful import logs, metrics
from earful.errors import Unavailable

log = logging.getLogger(__name__)

KAFKA_FAILURES = (KafkaError, OSError, Unavailable)

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1.0
_FORGET_SECONDS = 20
# A new topic has no leader for a moment, which is no news.
_UNLOGGED_SECONDS = 0.5
_LOG_EVERY_SECONDS = 10

_quiet_until: dict[tuple[str, int], float] = {}


class Outage:
    """One run of failed attempts at one thing: each is counted, few are logged, and the pauses grow."""

    def __init__(self, service: str, doing: str) -> None:
        self._service = service
        self._doing = doing
        self._pause_seconds = _FIRST_PAUSE_SECONDS
        self._log_at = self._failed_at = -math.inf

    async def pause(self, error: BaseException) -> None:
        if time.monotonic() > self._failed_at + _FORGET_SECONDS:
            self._pause_seconds, self._log_at = _FIRST_PAUSE_SECONDS, time.monotonic() + _UNLOGGED_SECONDS
        self._failed_at = time.monotonic()
        metrics.RETRIES.labels(self._service).inc()
        if time.monotonic() >= self._log_at:
            self._log_at = time.monotonic() + _LOG_EVERY_SECONDS
            log.warning("Cannot %s; trying again", self._doing, extra={"error": logs.describe(error)})
        await asyncio.sleep(self._pause_seconds)
        self._pause_seconds = min(2 * self._pause_seconds, _LONGEST_PAUSE_SECONDS)


def quieten_kafka_logs() -> None:
    """In an outage aiokafka logs every failed attempt, ten times a second. Each of its messages is let by rarely."""
    for name in ("", ".conn", ".cluster", ".consumer.group_coordinator"):
        logging.getLogger(f"aiokafka{name}").addFilter(_is_due)


def _is_due(record: logging.LogRecord) -> bool:
    place = (record.name, record.lineno)
    if time.monotonic() < _quiet_until.get(place, 0):
        return False
    _quiet_until[place] = time.monotonic() + _LOG_EVERY_SECONDS
    return True
