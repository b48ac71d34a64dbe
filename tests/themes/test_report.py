from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from earful.database.queues import Filter, newest
from earful.errors import Unusable
from earful.themes.examples import add_examples, behind
from earful.themes.periods import period
from earful.themes.report import report
from earful.themes.scratch import holding
from tests.themes.reviews import flagged, report_of, reviews, usual_clinics


def test_a_clinic_where_waiting_goes_badly_stands_out_and_the_others_do_not():
    north = reviews("North", "waiting", 45, 15) + reviews("North", "staff", 10, 200)
    found = report_of(usual_clinics("East", "South", "West") + north)
    assert flagged(found) == {("North", "waiting"): "share"}
    assert found.hot_spots()[0].finding() == "75% of 60 comments (63% to 84%) are complaints, against 20% elsewhere"


def test_a_topic_that_is_always_a_complaint_stands_out_where_it_comes_up_far_more():
    parking = reviews("North", "parking", 30) + reviews("East", "parking", 2) + reviews("South", "parking", 3)
    assert flagged(report_of(usual_clinics("North", "East", "South") + parking))[("North", "parking")] == "rate"


def test_a_flood_of_complaints_at_one_clinic_casts_no_suspicion_on_the_other():
    found = report_of(usual_clinics("North", "East") + reviews("North", "parking", 2000))
    assert {group for group, _ in flagged(found)} == {"North"}


def test_three_bad_reviews_raise_no_alarm_even_where_nobody_else_complains():
    assert not flagged(report_of(reviews("North", "waiting", 3) + reviews("East", "waiting", 0, 2000)))


def test_comments_that_name_no_clinic_are_not_what_clinics_are_compared_with():
    found = report_of(usual_clinics("North", "East") + reviews(None, "waiting", 0, 2000))
    assert found.overall[0].comments == 2400
    assert not flagged(found)


def test_without_a_split_a_topic_is_compared_with_the_other_comments():
    assert flagged(report_of(usual_clinics("North") + reviews("North", "billing", 40, 10), None)) == {
        (None, "billing"): "share"
    }


def test_earfuls_own_routes_are_never_flagged_and_an_organisations_own_come_first():
    assert not flagged(report_of(usual_clinics("North"), "route"))
    found = report_of(reviews(None, "waiting", 2, fields={"route": "LHR-JFK"}), "route")
    assert [rows[0].group for rows in found.groups] == ["LHR-JFK"]


def test_a_review_counts_for_each_employee_that_it_names():
    both = reviews("North", "staff", 2, employees=("Ann", "Bo")) + reviews("North", "staff", 0, 1, employees=("ann ",))
    found = report_of(both, "Employee")
    assert {rows[0].group.lower(): rows[0].comments for rows in found.groups} == {"ann": 3, "bo": 2}


def test_a_mistyped_field_is_refused_with_the_ones_there_are():
    with pytest.raises(Unusable, match="clinic"):
        report_of(usual_clinics("North"), "clinik")


def test_a_comment_that_was_moved_counts_once_as_it_was_left():
    [first] = reviews("North", "staff", 1)
    whole = report_of([replace(first, revision=1, complaint=False), first, first]).overall[0]
    assert (whole.comments, whole.complaints) == (1, 0)


def test_a_trend_shows_the_weeks_in_which_nobody_wrote():
    found = report_of(reviews("North", "staff", 2) + reviews("North", "staff", 1, date="2026-03-22"), "week")
    assert found.trend() == (["2026-03-02", "2026-03-09", "2026-03-16"], {None: [2, 0, 1], "staff": [2, 0, 1]})


def test_a_periods_last_day_is_included_and_nonsense_is_refused():
    assert period("2026-03-01", "2026-03-01") == (datetime(2026, 3, 1, tzinfo=UTC), datetime(2026, 3, 2, tzinfo=UTC))
    assert period(None, "2026-03-01T10:00+02:00")[1] == datetime(2026, 3, 1, 8, tzinfo=UTC)
    assert abs(datetime.now(UTC) - period("30d", None)[0] - timedelta(30)) < timedelta(minutes=5)
    for ends in ("2026-03-02", "2026-03-01"), ("last tuesday", None), ("999999w", None), (None, "9999-12-31"):
        with pytest.raises(Unusable):
            period(*ends)


_review = st.tuples(st.sampled_from(["North", "East", None]), st.sampled_from("abc"), st.booleans(), st.integers(0, 70))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(_review, min_size=1, max_size=30), st.sampled_from(["clinic", "day", "week", "month", None]))
def test_every_row_agrees_with_a_search_for_its_complaints(drawn, by):
    start = datetime(2026, 1, 20, tzinfo=UTC)
    events = reviews("North", "a", 1)
    for hour, (clinic, topic, bad, day) in enumerate(drawn):
        events += reviews(clinic, topic, bad, not bad, date=(start + timedelta(day, minutes=hour)).isoformat())
    with holding([events]) as database:
        found = report(database, "health", Filter(since=start + timedelta(3)), by)
        add_examples(database, found, found.themes(), 2)
        assert found.themes()
        for theme in found.themes():
            searched = newest(database, "health", behind(found, theme), 2)
            assert theme.complaints == searched.total
            assert [example.id for example in theme.examples] == [it.routed.id for it in searched.comments]
            assert theme.low <= theme.share <= theme.high
