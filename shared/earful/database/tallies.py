"""Counting comments, complaints and compliments by topic, split by a field or by time."""

import numpy as np
from msgspec import Struct

from earful.arrays import Longs
from earful.database import index
from earful.database.comments import numbered
from earful.database.connection import Database, Scope
from earful.database.queues import Filter, matching

_FLAGS = 1 << index.FLAG_BITS
_DAY_SECONDS = 86_400
_SIEVE = 0xFFFF


class Counts(Struct, frozen=True):
    comments: int = 0
    complaints: int = 0
    compliments: int = 0


class Group(Struct):
    """The comments that share a value: all of them, and those about each topic that any is about."""

    value: str
    total: Counts
    topics: dict[str, Counts]


class Tally(Struct):
    """`distinct` says how many values there are, of which `groups` has the largest."""

    overall: Group
    groups: list[Group]
    distinct: int


def tally(database: Database, org: str, wanted: Filter, by: str | None = None, limit: int = 200) -> Tally:
    """`by` is a field, or day, week or month: then each value is a period's first date in UTC, and the latest are given
    in order. A comment with no value is in no group, and one with several values is in each."""
    with database.reading(org) as scope:
        numbers, facts = matching(scope, wanted)
        if not len(numbers):
            return Tally(Group("", Counts(), {}), [], 0)
        counter = _Counter(scope, numbers, facts)
        overall = counter.overall()
        if by is None:
            return Tally(overall, [], 0)
        if by in index.PERIODS:
            codes, values, distinct = _periods(facts, by, limit)
        else:
            numbers, hashes = index.read(scope, index.FIELD + by)
            numbers, hashes = counter.chosen(numbers, hashes)
            codes, values, distinct = _values(scope, by, numbers, hashes, limit)
        return Tally(overall, counter.groups(numbers, codes, values), distinct)


class _Counter:
    def __init__(self, scope: Scope, numbers: Longs, facts: Longs) -> None:
        # Tables by number have an empty place at each end, where the numbers of comments not chosen are clipped to.
        self._before = int(numbers.min()) - 1
        self._flags = np.full(int(numbers.max()) - self._before + 2, -1, np.int8)
        self._flags[numbers - self._before] = facts & (_FLAGS - 1)
        self._topics = {}
        for topic in index.sizes(scope, index.TOPIC):
            places = self.chosen(*index.read(scope, index.TOPIC + topic))[0] - self._before
            self._topics[topic] = places, self._flags[places]

    def chosen(self, numbers: Longs, values: Longs) -> tuple[Longs, Longs]:
        kept = self._flags.take(numbers - self._before, mode="clip") >= 0
        return (numbers, values) if kept.all() else (numbers[kept], values[kept])

    def overall(self) -> Group:
        every = [self._flags, *(flags for _, flags in self._topics.values())]
        counts = [[np.count_nonzero(flags == kind) for kind in range(_FLAGS)] for flags in every]
        return self._grouped(np.array(counts), [""])[0]

    def groups(self, numbers: Longs, codes: Longs, values: list[str]) -> list[Group]:
        """Code `c` stands for `values[c]`; the code after the last is for values that are left out."""
        places, codes, size = numbers - self._before, codes * _FLAGS, (len(values) + 1) * _FLAGS
        counts = np.zeros((len(self._topics) + 1, size), np.int64)
        counts[0] = np.bincount(codes + self._flags[places], minlength=size)
        # Each pass takes one of each comment's values.
        while len(places):
            code_of = np.full(len(self._flags), size - _FLAGS, np.int32)
            code_of[places] = codes
            for row, (about, flags) in enumerate(self._topics.values(), 1):
                counts[row] += np.bincount(code_of[about] + flags, minlength=size)
            left = np.flatnonzero(code_of[places] != codes)
            places, codes = places[left], codes[left]
        return self._grouped(counts[:, :-_FLAGS], values)

    def _grouped(self, counts: Longs, values: list[str]) -> list[Group]:
        every = np.arange(_FLAGS)
        kinds = np.stack([every >= 0, every & index.COMPLAINT > 0, every & index.COMPLIMENT > 0], axis=1)
        table = (counts.reshape(len(counts), len(values), _FLAGS) @ kinds).transpose(1, 0, 2).tolist()
        return [
            Group(
                value,
                Counts(*total),
                {topic: Counts(*of) for topic, of in zip(self._topics, rest, strict=True) if of[0]},
            )
            for value, (total, *rest) in zip(values, table, strict=True)
        ]


def _periods(facts: Longs, period: str, limit: int) -> tuple[Longs, list[str], int]:
    days = (facts >> index.FLAG_BITS) // _DAY_SECONDS
    first = int(days.min())
    days -= first
    present = np.flatnonzero(np.bincount(days))
    dates = np.datetime64("0001-01-01") + present + first
    if period == "week":
        # The first day of the year 1 was a Monday.
        dates -= (present + first) % 7
    elif period == "month":
        dates = dates.astype("datetime64[M]").astype("datetime64[D]")
    starts, codes = np.unique(dates, return_inverse=True)
    skipped = max(0, len(starts) - limit)
    code_of = np.zeros(present[-1] + 1, np.int64)
    code_of[present] = np.where(codes < skipped, len(starts) - skipped, codes - skipped)
    return code_of[days], [str(start) for start in starts[skipped:]], len(starts)


def _values(scope: Scope, name: str, numbers: Longs, hashes: Longs, limit: int) -> tuple[Longs, list[str], int]:
    """The index holds only hashes, so each value is read from one comment that has it."""
    if not len(hashes):
        return hashes, [], 0
    ordered = np.sort(hashes)
    starts = _run_starts(ordered)
    sizes = np.diff(starts, append=len(ordered))
    # Only values as common as the last one kept are put in order.
    common = np.flatnonzero(sizes >= np.sort(sizes)[-limit:][0])
    largest = ordered[starts[common[np.argsort(-sizes[common], kind="stable")[:limit]]]]
    codes = _positions(hashes, largest)
    example = np.zeros(len(largest) + 1, np.int64)
    example[codes] = numbers
    texts = {
        index.field_value(scope.keyring, name, text): text.strip()
        for stored in numbered(scope, sorted(set(example[:-1].tolist())))
        for field, text in index.fields_of(stored.routed)
        if field == name
    }
    return codes, [texts.get(value, "") for value in largest.tolist()], len(starts)


def _run_starts(values: Longs) -> Longs:
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def _positions(hashes: Longs, among: Longs) -> Longs:
    """Where each hash stands in `among`, or else its length. Cells come in runs of one value, each looked up once."""
    runs, order = _run_starts(hashes), np.argsort(among)
    heads, sieve = hashes[runs], np.zeros(_SIEVE + 1, np.bool_)
    # Where nearly every comment has a value of its own, the low bits rule most out before any search.
    sieve[among & _SIEVE] = True
    likely = np.flatnonzero(sieve[heads & _SIEVE])
    found = order.take(among[order].searchsorted(heads[likely]), mode="clip")
    positions = np.full(len(heads), len(among))
    positions[likely] = np.where(among[found] == heads[likely], found, len(among))
    return np.repeat(positions, np.diff(runs, append=len(hashes)))
