"""Each topic's volume and share of complaints, overall and for each value of a field. Every call blocks."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from earful.database.connection import Database
from earful.database.index import PERIODS
from earful.database.queues import Filter, field_names
from earful.database.tallies import Counts, Group, tally
from earful.errors import Unusable
from earful.themes.proportions import Comparison, alarms, interval

MAX_GROUPS = 500
_LISTED_FIELDS = 40
# Earful sets these from whether a comment is a complaint, so complaints always gather in some of their values.
_OUTCOMES = ("route", "priority")

Measure = Literal["share", "rate"]


class Example(Struct, gc=False):
    """`number` is the comment's in the database."""

    number: int
    id: str
    text: str


class Theme(Struct, gc=False):
    """One topic in one group. A `group` of None is every comment, and a `topic` of None is any topic or none.

    The `share` is of the comments about the topic that are complaints, and lies between `low` and `high` at 95%. The
    `rate` is of all the group's comments that are complaints about the topic. `flagged_by` names the one that is
    disproportionate, and `p_value` is corrected for the number of comparisons.
    """

    group: str | None
    topic: str | None
    comments: int
    complaints: int
    compliments: int
    share: float
    low: float
    high: float
    rate: float
    share_elsewhere: float | None = None
    rate_elsewhere: float | None = None
    flagged_by: Measure | None = None
    p_value: float | None = None
    examples: list[Example] = field(default_factory=list)

    def finding(self) -> str:
        """Why it is flagged, in words, with the 95% interval."""
        if self.flagged_by == "rate":
            low, high = interval(self.complaints, round(self.complaints / self.rate))
            here = f"{self.rate:.1%} of all its comments ({low:.1%} to {high:.1%}) complain of this"
            return f"{here}, against {self.rate_elsewhere:.1%} elsewhere"
        here = f"{self.share:.0%} of {self.comments:,} comments ({self.low:.0%} to {self.high:.0%}) are complaints"
        return f"{here}, against {self.share_elsewhere:.0%} elsewhere"


class Report(Struct):
    """`overall` and each of `groups` begin with the row for any topic. `left_out` counts values beyond the limit."""

    org: str
    wanted: Filter
    by: str | None
    overall: list[Theme]
    groups: list[list[Theme]]
    left_out: int

    @property
    def over_time(self) -> bool:
        return self.by in PERIODS

    def themes(self) -> list[Theme]:
        return [theme for rows in (self.overall, *self.groups) for theme in rows]

    def hot_spots(self) -> list[Theme]:
        """The flagged themes, the surest first. A named topic says more than "any", and so comes before it."""
        flagged = [theme for theme in self.themes() if theme.flagged_by]
        return sorted(flagged, key=lambda theme: (theme.topic is None, theme.p_value, -theme.complaints))

    def trend(self) -> tuple[list[str], dict[str | None, list[int]]]:
        """For a split by time: the latest periods' first days, empty periods included, and each topic's complaints."""
        first, last = (np.datetime64(self.groups[at][0].group, "M" if self.by == "month" else "D") for at in (0, -1))
        periods = np.arange(first, last + 1, 7 if self.by == "week" else 1)[-MAX_GROUPS:]
        starts = periods.astype("datetime64[D]").astype(str).tolist()
        counts = {(theme.group, theme.topic): theme.complaints for theme in self.themes()}
        return starts, {it.topic: [counts.get((start, it.topic), 0) for start in starts] for it in self.overall}


def report(database: Database, org: str, wanted: Filter, by: str | None = None, limit: int = MAX_GROUPS) -> Report:
    """With `by`, each group is compared with the other groups. Without, each topic is, with the other comments."""
    if (by or wanted.fields) and (known := field_names(database, org)):
        by = by and _field_named(by, [*known, *PERIODS])
        wanted = replace(wanted, fields={_field_named(name, known): value for name, value in wanted.fields.items()})
    counted = tally(database, org, wanted, by, limit)
    whole = counted.overall
    if not whole.total.comments:
        return Report(org, wanted, by, [], [], 0)
    topics = [None, *sorted(whole.topics, key=lambda topic: (-whole.topics[topic].comments, topic))]
    overall = [_theme(None, topic, whole) for topic in topics]
    groups = [[_theme(it.value, topic, it) for topic in topics if _counts(it, topic)] for it in counted.groups]
    if by not in PERIODS:
        groups.sort(key=lambda rows: (-rows[0].comments, rows[0].group))
    if by is None:
        _flag(
            [_beside(theme, "share", theme.comments, overall[0].complaints, overall[0].comments) for theme in overall]
        )
    elif by not in _OUTCOMES:
        # Comments without the field may differ in kind, so they are the comparison only when there is no other.
        _flag(_between(groups, groups if len(groups) > 1 else [overall]))
    return Report(org, wanted, by, overall, groups, counted.distinct - len(groups))


def _field_named(typed: str, known: Sequence[str]) -> str:
    """An organisation's own "route" or "department" column is meant, if it has one, rather than Earful's decision."""
    loosely = {_loose(name): name for name in known}
    for name in (f"fields.{typed}", typed, f"{typed}s", typed.removeprefix("fields.")):
        if found := name if name in known else loosely.get(_loose(name)):
            return found
    raise Unusable(f"no comment has that field. There are: {', '.join(known[:_LISTED_FIELDS])}")


def _loose(name: str) -> str:
    return name.casefold().replace(" ", "_").replace("-", "_")


def _counts(group: Group, topic: str | None) -> Counts | None:
    return group.total if topic is None else group.topics.get(topic)


def _theme(value: str | None, topic: str | None, group: Group) -> Theme:
    counts = _counts(group, topic) or Counts()
    comments, complaints = counts.comments, counts.complaints
    low, high = interval(complaints, comments)
    rate = complaints / group.total.comments
    return Theme(value, topic, comments, complaints, counts.compliments, complaints / comments, low, high, rate)


_Test = tuple[Theme, Measure, Comparison]


def _between(groups: list[list[Theme]], pool: list[list[Theme]]) -> list[_Test]:
    """The share alone would miss a topic that is nearly always a complaint, but comes up far more in one place."""
    sums: dict[str | None, list[int]] = {}
    for theme in (theme for rows in pool for theme in rows):
        its = sums.setdefault(theme.topic, [0, 0])
        its[0] += theme.complaints
        its[1] += theme.comments
    tests = []
    for rows in groups:
        for theme in rows:
            complaints, comments = sums[theme.topic]
            tests.append(_beside(theme, "share", theme.comments, complaints, comments))
            if theme.topic is not None:
                tests.append(_beside(theme, "rate", rows[0].comments, complaints, sums[None][1]))
    return tests


def _beside(theme: Theme, measure: Measure, comments: int, all_complaints: int, all_comments: int) -> _Test:
    others = all_complaints - theme.complaints, all_comments - comments
    setattr(theme, f"{measure}_elsewhere", others[0] / others[1] if others[1] else None)
    return theme, measure, Comparison(theme.complaints, comments, *others)


def _flag(tests: list[_Test]) -> None:
    """Where both measures stand out, the share is given, being the plainer."""
    for place, chance in sorted(alarms([comparison for _, _, comparison in tests]).items()):
        theme, measure, _ = tests[place]
        if theme.flagged_by is None:
            theme.flagged_by, theme.p_value = measure, chance
