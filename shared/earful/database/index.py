"""The index of an organisation's comments, stored by column so that a million can be filtered and counted at once.

Comments are numbered as they are stored. A column holds, for each page of 2,048 numbers, one row of sorted 64-bit
cells: a value above the comment's place in the page. A batch of comments therefore writes a few rows, where ordinary
indexes would each take a row a comment.

| Column | Has a cell for | Value |
|---|---|---|
| `facts` | every comment | its time, then whether it is a complaint, and a compliment |
| `route:NAME` | each comment on that route | its priority, then when it is due |
| `topic:NAME` | each comment about that topic | 0 |
| `field:NAME` | each value of that field | the value's keyed hash |
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import get_args

import numpy as np
import sqlalchemy as sa

from earful.arrays import Longs
from earful.database.connection import Scope
from earful.database.schema import index_pages
from earful.encryption import Keyring
from earful.events import Priority, Routed

FACTS = "facts"
ROUTE = "route:"
TOPIC = "topic:"
FIELD = "field:"

COMPLAINT = 1
COMPLIMENT = 2
FLAG_BITS = 2

MAX_CUSTOM_FIELDS = 32
MAX_VALUES_A_FIELD = 16
MAX_NAME_CHARACTERS = 500
PERIODS = ("day", "week", "month")

_PAGE_BITS = 11
_PLACE = (1 << _PAGE_BITS) - 1
_VALUE_BITS = 52
_CELL = np.dtype("<i8")
_YEAR_ONE = datetime.min.replace(tzinfo=UTC).timestamp()
_URGENCY = {priority: rank << 40 for rank, priority in enumerate(get_args(Priority))}
_RECORD_FIELDS = (
    "source", "sender", "flight_number", "service_class", "origin", "destination", "mileage_account", "received_by"
)  # fmt: skip
_TAKEN_NAMES = {*_RECORD_FIELDS, *PERIODS, "employees", "journey", "department", "priority", "route"}


def moment(text: str | None) -> float | None:
    """An ISO 8601 time as seconds since 1970. One without a zone is in UTC."""
    try:
        time = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def seconds(since_1970: float) -> int:
    """Times are counted from the year 1, so that none is negative."""
    return max(0, int(since_1970 - _YEAR_ONE))


def fields_of(routed: Routed) -> list[tuple[str, str]]:
    """What a comment can be filtered and split by: its fields, its journey, and three decisions."""
    comment = routed.comment
    found = [("department", routed.department), ("priority", routed.priority), ("route", routed.route)]
    found += [(name, value) for name in _RECORD_FIELDS if (value := getattr(comment, name))]
    if comment.origin and comment.destination:
        found.append(("journey", f"{comment.origin}-{comment.destination}"))
    if comment.employees:
        found += [("employees", employee) for employee in comment.employees[:MAX_VALUES_A_FIELD]]
    if comment.fields:
        for name, held in islice(comment.fields.items(), MAX_CUSTOM_FIELDS):
            for value in held[:MAX_VALUES_A_FIELD] if isinstance(held, list) else (held,):
                if isinstance(value, str | int | float) and value != "":
                    text = str(value).lower() if isinstance(value, bool) else str(value)
                    found.append((f"fields.{name}" if name in _TAKEN_NAMES else name, text))
    return found


def plain(value: str) -> str:
    """Values match whatever their case, and whatever space surrounds them."""
    return value.strip().casefold()


def field_value(keyring: Keyring, name: str, value: str) -> int:
    return int.from_bytes(keyring.index(b"field", f"{name}\0{plain(value)}")[:8]) >> (64 - _VALUE_BITS)


def change(scope: Scope, removed: Collection[int], added: Iterable[tuple[int, Routed]]) -> None:
    """Drop the cells of the comments numbered `removed`, then index `added`."""
    new = _cells(scope.keyring, added)
    dropped: dict[int, list[int]] = defaultdict(list)
    for number in removed:
        dropped[number >> _PAGE_BITS].append(number & _PLACE)
    stale, fresh = [], []
    for page in new.keys() | dropped.keys():
        old = dict(scope.find(index_pages, "page", [page], "name", "cells"))
        adding = new.get(page, {})
        kept = np.ones(_PLACE + 1, np.bool_)
        kept[dropped.get(page, [])] = False
        for name in old.keys() | adding.keys() if page in dropped else adding:
            cells = np.frombuffer(old.get(name, b""), _CELL)
            cells = np.sort(np.concatenate([cells[kept[cells & _PLACE]], np.array(adding.get(name, ()), _CELL)]))
            packed = cells[np.diff(cells, prepend=-1) != 0].tobytes()
            if packed != old.get(name):
                if name in old:
                    stale.append((name, page))
                if packed:
                    lowest, highest = int(cells[0]) >> _PAGE_BITS, int(cells[-1]) >> _PAGE_BITS
                    fresh.append((scope.org, name, page, lowest, highest, packed))
    scope.remove(index_pages, ("name", "page"), stale)
    scope.insert(index_pages, fresh)


def _cells(keyring: Keyring, comments: Iterable[tuple[int, Routed]]) -> dict[int, dict[bytes, list[int]]]:
    pages: dict[int, list[tuple[int, Routed]]] = defaultdict(list)
    for number, routed in comments:
        pages[number >> _PAGE_BITS].append((number & _PLACE, routed))
    return {page: _page_cells(keyring, placed) for page, placed in pages.items()}


def _page_cells(keyring: Keyring, placed: list[tuple[int, Routed]]) -> dict[bytes, list[int]]:
    facts = []
    routes: dict[str, list[int]] = defaultdict(list)
    topics: dict[str, list[int]] = defaultdict(list)
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, routed in placed:
        due = moment(routed.due) or 0
        time = moment(routed.comment.date or routed.comment.received_at)
        flags = routed.complaint * COMPLAINT | routed.compliment * COMPLIMENT
        facts.append((seconds(due if time is None else time) << FLAG_BITS | flags) << _PAGE_BITS | place)
        routes[routed.route].append((_URGENCY[routed.priority] | seconds(due)) << _PAGE_BITS | place)
        for topic in routed.topics:
            topics[topic].append(place)
        for field in fields_of(routed):
            places[field].append(place)
    columns: dict[bytes, list[int]] = defaultdict(list, {_name(FACTS): facts})
    for kind, named in ((ROUTE, routes), (TOPIC, topics)):
        for name, cells in named.items():
            columns[_name(kind + name)] += cells
    for (name, value), holding in places.items():
        high = field_value(keyring, name, value) << _PAGE_BITS
        columns[_name(FIELD + name)] += [high | place for place in holding]
    return columns


def _name(column: str) -> bytes:
    """Names are stored as bytes, since PostgreSQL's text cannot hold NUL, and cut to what its indexes take."""
    return column[:MAX_NAME_CHARACTERS].encode()


def read(scope: Scope, column: str, lowest: int = 0, highest: int = (1 << _VALUE_BITS) - 1) -> tuple[Longs, Longs]:
    """The numbers and values of a column's cells whose values lie in a range, both ends included."""
    pages = scope.fetch(
        "SELECT page, cells, lowest, highest FROM index_pages"
        " WHERE org = ? AND name = ? AND highest >= ? AND lowest <= ?",
        (scope.org, _name(column), lowest, highest),
    )
    runs = [row[1] for row in pages]
    for at, (_, packed, least, most) in enumerate(pages):
        if least < lowest or most > highest:
            start = bisect_left(whole := memoryview(packed).cast("q"), lowest << _PAGE_BITS)
            runs[at] = whole[start : bisect_right(whole, highest << _PAGE_BITS | _PLACE, start)].cast("B")
    cells = np.frombuffer(bytearray().join(runs), _CELL)
    lengths = np.array(list(map(len, runs)), np.int64) // _CELL.itemsize
    numbers = np.repeat(np.array([row[0] for row in pages], np.int64) << _PAGE_BITS, lengths)
    numbers |= cells & _PLACE
    cells >>= _PAGE_BITS
    return numbers, cells


def sizes(scope: Scope, kind: str) -> dict[str, int]:
    """How many cells each column of a kind (ROUTE, TOPIC or FIELD) has, the largest first."""
    name, prefix = index_pages.c.name, _name(kind)
    query = (
        scope.select(index_pages, "name")
        .add_columns(sa.func.sum(sa.func.length(index_pages.c.cells)))
        .where(name >= prefix, name < prefix + b"\xff")
        .group_by(name)
    )
    found = sorted(scope.rows(query), key=lambda row: (-row[1], row[0]))
    return {column.removeprefix(prefix).decode(): size // _CELL.itemsize for column, size in found}
