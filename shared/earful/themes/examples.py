"""The newest complaints behind each theme."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache

import numpy as np
from msgspec.structs import replace

from earful.arrays import Bools, Longs
from earful.database import index
from earful.database.comments import numbered
from earful.database.connection import Database
from earful.database.queues import Filter, matching
from earful.themes.report import Example, Report, Theme

EXAMPLE_CHARACTERS = 300


def behind(report: Report, theme: Theme) -> Filter:
    """The filter that finds a theme's complaints."""
    wanted = replace(report.wanted, topic=theme.topic or report.wanted.topic, complaint=True)
    if theme.group is None or report.by is None:
        return wanted
    if not report.over_time:
        return replace(wanted, fields=wanted.fields | {report.by: theme.group})
    start = datetime.fromisoformat(theme.group).replace(tzinfo=UTC)
    length = timedelta({"day": 1, "week": 7, "month": 31}[report.by])
    end = start + min(length, datetime.max.replace(tzinfo=UTC) - start)
    end = end.replace(day=1) if report.by == "month" else end
    return replace(wanted, since=max(start, wanted.since or start), until=min(end, wanted.until or end))


def add_examples(database: Database, report: Report, themes: Sequence[Theme], count: int) -> None:
    """Each column of the index is read once, where a search for each theme would read them all again."""
    themes = [theme for theme in themes if theme.complaints]
    if not themes or not count:
        return
    with database.reading(report.org) as scope:
        complaints, facts = matching(scope, replace(report.wanted, complaint=True))
        times = np.full(scope.state.next_number, -1, np.int64)
        times[complaints] = facts >> index.FLAG_BITS

        @cache
        def is_about(topic: str) -> Bools:
            about = np.zeros(len(times), np.bool_)
            about[index.read(scope, index.TOPIC + topic)[0]] = True
            return about

        @cache
        def with_field(name: str) -> tuple[Longs, Longs]:
            numbers, values = index.read(scope, index.FIELD + name)
            kept = np.flatnonzero(times[numbers] >= 0)
            return numbers[kept], values[kept]

        @lru_cache(maxsize=1)
        def in_group(group: str | None) -> Longs:
            if group is None or report.by is None:
                return complaints
            if report.over_time:
                period = behind(report, next(theme for theme in themes if theme.group == group))
                start, end = (index.seconds(at.timestamp()) for at in (period.since, period.until) if at)
                return np.flatnonzero((times >= start) & (times < end))
            numbers, values = with_field(report.by)
            return numbers[np.flatnonzero(values == index.field_value(scope.keyring, report.by, group))]

        for theme in themes:
            numbers = in_group(theme.group)
            numbers = numbers if theme.topic is None else numbers[is_about(theme.topic)[numbers]]
            if len(numbers) > count:
                numbers = numbers[np.argpartition(-times[numbers], count)[:count]]
            theme.examples = [
                Example(it.number, it.routed.id, _shortened(it.routed.comment.text or it.routed.comment.subject or ""))
                for it in numbered(scope, numbers[np.lexsort((numbers, -times[numbers]))].tolist())
            ]


def _shortened(text: str) -> str:
    return text if len(text) <= EXAMPLE_CHARACTERS else f"{text[:EXAMPLE_CHARACTERS]}…"
