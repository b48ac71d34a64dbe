"""Finding stored comments: a route's queue, the newest that match, or one with all that is known of it."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from msgspec import Struct, field

from earful.arrays import Longs
from earful.database import index
from earful.database.comments import Stored, numbered
from earful.database.connection import Database, Scope
from earful.database.labels import labels_of
from earful.database.recommendations import recommendation_of
from earful.database.schema import comments
from earful.events import Feedback, Recommendation, Routed

_MAX_NUMBER = (1 << 63) - 1


class Filter(Struct, frozen=True, kw_only=True):
    """Comments that meet every condition given. The period, `since` up to but not including `until`, applies to a
    comment's `date`, or else to when it was received. Both need a time zone."""

    route: str | None = None
    topic: str | None = None
    fields: dict[str, str] = field(default_factory=dict)
    since: datetime | None = None
    until: datetime | None = None
    complaint: bool | None = None


class Page(Struct):
    total: int
    comments: list[Stored]


class Case(Struct):
    """A comment at its latest revision, the articles recommended for it, and each labeller's current labels."""

    number: int
    routed: Routed
    recommendation: Recommendation | None
    feedback: list[Feedback]


def route_sizes(database: Database, org: str) -> dict[str, int]:
    """How many comments are on each route, the fullest first."""
    with database.reading(org) as scope:
        return index.sizes(scope, index.ROUTE)


def topic_names(database: Database, org: str) -> list[str]:
    with database.reading(org) as scope:
        return list(index.sizes(scope, index.TOPIC))


def field_names(database: Database, org: str) -> list[str]:
    """The fields that the organisation's comments can be filtered and split by, the commonest first."""
    with database.reading(org) as scope:
        return list(index.sizes(scope, index.FIELD))


def queue(database: Database, org: str, wanted: Filter, limit: int = 50, offset: int = 0) -> Page:
    """The comments on `wanted.route` by priority, then by when they are due. With no route, the newest come first."""
    if wanted.route is None:
        return newest(database, org, wanted, limit, offset)
    with database.reading(org) as scope:
        numbers, urgency = index.read(scope, index.ROUTE + wanted.route)
        others = _named(scope, wanted)
        if wanted.since or wanted.until or wanted.complaint is not None:
            others.append(_facts(scope, wanted)[0])
        return _page(scope, *_within(numbers, urgency, others), limit, offset)


def newest(database: Database, org: str, wanted: Filter, limit: int = 50, offset: int = 0) -> Page:
    with database.reading(org) as scope:
        numbers, facts = matching(scope, wanted)
        return _page(scope, numbers, -(facts >> index.FLAG_BITS), limit, offset)


def case(database: Database, org: str, number: int) -> Case | None:
    with database.reading(org) as scope:
        return next(iter(_cases(scope, [number] if 0 <= number <= _MAX_NUMBER else [])), None)


def cases_with_id(database: Database, org: str, comment_id: str) -> list[Case]:
    """In the order they were stored. There are several only if the id came with different texts."""
    with database.reading(org) as scope:
        found = scope.find(comments, "key", [scope.keyring.index(b"id", comment_id)], "number")
        return _cases(scope, sorted(number for (number,) in found))


def matching(scope: Scope, wanted: Filter) -> tuple[Longs, Longs]:
    """The numbers of the comments that match, and their values in the `facts` column."""
    others = _named(scope, wanted)
    if wanted.route is not None:
        others.append(index.read(scope, index.ROUTE + wanted.route)[0])
    return _within(*_facts(scope, wanted), others)


def _facts(scope: Scope, wanted: Filter) -> tuple[Longs, Longs]:
    since = index.seconds(wanted.since.timestamp()) if wanted.since else 0
    until = index.seconds(wanted.until.timestamp()) if wanted.until else 1 << 40
    numbers, facts = index.read(scope, index.FACTS, since << index.FLAG_BITS, (until << index.FLAG_BITS) - 1)
    if wanted.complaint is None:
        return numbers, facts
    kept = np.flatnonzero(facts & index.COMPLAINT == wanted.complaint)
    return numbers[kept], facts[kept]


def _named(scope: Scope, wanted: Filter) -> list[Longs]:
    found = [index.read(scope, index.TOPIC + wanted.topic)[0]] if wanted.topic is not None else []
    for name, text in wanted.fields.items():
        value = index.field_value(scope.keyring, name, text)
        found.append(index.read(scope, index.FIELD + name, value, value)[0])
    return found


def _within(numbers: Longs, values: Longs, others: list[Longs]) -> tuple[Longs, Longs]:
    for other in sorted(others, key=len):
        kept = np.flatnonzero(np.isin(numbers, other, kind="table"))
        numbers, values = numbers[kept], values[kept]
    return numbers, values


def _page(scope: Scope, numbers: Longs, order: Longs, limit: int, offset: int) -> Page:
    total, end = len(numbers), offset + limit
    if 0 < end < total:
        first = np.flatnonzero(order <= np.partition(order, end - 1)[end - 1])
        numbers, order = numbers[first], order[first]
    return Page(total, numbered(scope, numbers[np.lexsort((numbers, order))[offset:end]].tolist()))


def _cases(scope: Scope, numbers: Sequence[int]) -> list[Case]:
    return [
        Case(at.number, at.routed, recommendation_of(scope, at.routed.id), labels_of(scope, at.routed.comment))
        for at in numbered(scope, numbers)
    ]
