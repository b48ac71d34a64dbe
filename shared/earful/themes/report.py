"""Each topic's volume and share of complaints, overall and for each value of a field. Every call blocks."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from earful.database.connection import Database
from earful.database.index import PERIODS
from earful.database.queues import Filter, field_names
from earful.database.tallies import Counts, Group, tally
from earful.errors import Unusable
from earful.themes.proportions import MIN_ODDS_RATIO, Comparison, alarms, interval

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

    def measured(self) -> tuple[float, float, float, float | None]:
        """The rate if that is what stands out, or else the share: its value, its interval, and its value elsewhere."""
        if self.flagged_by == "rate":
            return self.rate, *interval(self.complaints, round(self.complaints / self.rate)), self.rate_elsewhere
        return self.share, self.low, self.high, self.share_elsewhere

    def finding(self) -> str:
        """Why it is flagged, in words."""
        if self.flagged_by == "rate":
            words = "{:.1%} of all its comments ({:.1%} to {:.1%}) complain of this, against {:.1%} elsewhere"
        else:
            words = "{:.0%} of {count:,} comments ({:.0%} to {:.0%}) are complaints, against {:.0%} elsewhere"
        return words.format(*self.measured(), count=self.comments)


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

    def leading(self, count: int) -> list[list[Theme]]:
        """For where not all groups fit: the latest periods, or else the flagged groups and then the largest."""
        if self.over_time:
            return self.groups[-count:]
        return sorted(self.groups, key=lambda rows: not any(theme.flagged_by for theme in rows))[:count]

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


class _Test(NamedTuple):
    """One that `counts` may raise a flag. Every one takes its part of the allowance for false alarms."""

    theme: Theme
    measure: Measure
    comparison: Comparison
    counts: bool


def _between(groups: list[list[Theme]], pool: list[list[Theme]]) -> list[_Test]:
    """The share alone would miss a topic that is nearly always a complaint, but comes up far more in one place."""
    complaints: Counter[str | None] = Counter()
    comments: Counter[str | None] = Counter()
    for theme in (theme for rows in pool for theme in rows):
        complaints[theme.topic] += theme.complaints
        comments[theme.topic] += theme.comments
    tests = []
    for whole, *themes in groups:
        content = whole.comments - whole.complaints
        content_elsewhere = comments[None] - complaints[None] - content
        tests += [
            _beside(it, "share", it.comments, complaints[it.topic], comments[it.topic]) for it in (whole, *themes)
        ]
        for it in themes:
            # A flood of other complaints elsewhere thins this topic's rate there. Beside content customers it cannot.
            counts = (
                it.complaints * content_elsewhere >= MIN_ODDS_RATIO * (complaints[it.topic] - it.complaints) * content
            )
            tests.append(_beside(it, "rate", whole.comments, complaints[it.topic], comments[None], counts))
    return tests


def _beside(theme: Theme, measure: Measure, here: int, complaints: int, comments: int, counts: bool = True) -> _Test:
    """The theme's complaints of `here` comments, beside what is left of all `complaints` and `comments`."""
    others = complaints - theme.complaints, comments - here
    setattr(theme, f"{measure}_elsewhere", others[0] / others[1] if others[1] else None)
    return _Test(theme, measure, Comparison(theme.complaints, here, *others), counts)


def _flag(tests: list[_Test]) -> None:
    """Where both measures stand out, the share is given, being the plainer."""
    for place, chance in sorted(alarms([test.comparison for test in tests]).items()):
        theme, measure, _, counts = tests[place]
        if counts and theme.flagged_by is None:
            theme.flagged_by, theme.p_value = measure, chance
