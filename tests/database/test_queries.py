"""The column index, against plain Python over the same comments."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earful.database import erasure, queues
from earful.database.index import fields_of
from earful.database.queues import Filter
from earful.database.tallies import tally
from tests.database.examples import AIRPORTS, DEPARTMENTS, TOPICS, many, routed, store

URGENCY = ["urgent", "high", "normal", "low"]
START = datetime(2026, 1, 1, tzinfo=UTC)

times = st.none() | st.integers(0, 160_000).map(lambda seconds: START + timedelta(seconds=seconds))
filters = st.builds(
    Filter,
    route=st.sampled_from([None, "general", "nowhere", *DEPARTMENTS]),
    topic=st.none() | st.sampled_from(TOPICS),
    fields=st.fixed_dictionaries({}, optional={"origin": st.sampled_from(AIRPORTS), "tier": st.just("gold")}),
    since=times,
    until=times,
    complaint=st.none() | st.booleans(),
)


@pytest.fixture
def comments(database):
    every = list(many(5000))
    for start in range(0, len(every), 700):
        store(database, *every[start : start + 700])
    erasure.erase_comments(database, "airline", [it.id for it in every[::50]])
    return [it for number, it in enumerate(every) if number % 50]


def meets(it, wanted):
    time = datetime.fromisoformat(it.comment.received_at)
    return (
        wanted.route in (None, it.route)
        and wanted.topic in (None, *it.topics)
        and wanted.complaint in (None, it.complaint)
        and set(wanted.fields.items()) <= set(fields_of(it))
        and (wanted.since or time) <= time
        and (wanted.until is None or time < wanted.until)
    )


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(filters, st.sampled_from([0, 7]), st.sampled_from(["origin", "employees", "day"]))
def test_queues_and_tallies_match_a_plain_search(database, comments, wanted, offset, by):
    expected = [it for it in comments if meets(it, wanted)]
    ordered = sorted(expected, key=lambda it: (URGENCY.index(it.priority), it.due)) if wanted.route else expected[::-1]
    page = queues.queue(database, "airline", wanted, 20, offset)
    assert page.total == len(expected)
    assert [found.routed for found in page.comments] == ordered[offset : offset + 20]

    complaints, totals = Counter(), Counter()
    for it in expected:
        for value in [it.comment.received_at[:10]] if by == "day" else [v for name, v in fields_of(it) if name == by]:
            totals[value] += 1
            complaints.update((value, topic) for topic in it.topics if it.complaint)
    found = tally(database, "airline", wanted, by)
    assert found.overall.total.compliments == sum(it.compliment for it in expected)
    assert {group.value: group.total.comments for group in found.groups} == totals
    counted = {(group.value, topic): of.complaints for group in found.groups for topic, of in group.topics.items()}
    assert +Counter(counted) == complaints


def test_only_the_largest_groups_are_given(database, comments):
    found = tally(database, "airline", Filter(), "flight_number", limit=3)
    flights = Counter(it.comment.flight_number for it in comments)
    assert found.distinct == len(flights)
    assert [group.total.comments for group in found.groups] == [count for _, count in flights.most_common(3)]


def test_a_comments_own_date_places_it_in_utc(database):
    store(database, routed("old", comment={"date": "2015-02-28T21:05:08-08:00"}))
    starts = [tally(database, "airline", Filter(), period).groups[0].value for period in ("day", "week", "month")]
    assert starts == ["2015-03-01", "2015-02-23", "2015-03-01"]


def test_field_values_match_in_any_case(database):
    store(database, routed("c-1", comment={"fields": {"doctor": " Dr Osei", "route": "LHR-JFK"}}))
    assert queues.queue(database, "airline", Filter(fields={"doctor": "dr osei"})).total == 1
    assert {"doctor", "fields.route", "route"} <= set(queues.field_names(database, "airline"))
