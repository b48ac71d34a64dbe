import msgspec
import numpy as np
import pytest

from earful.events import Comment
from earful.organisations import Organisation
from earful.routing.phrases import Phrases
from earful.routing.policy import Policy, Verdicts
from earful.signatures.featurizer import featurize


def decide(text="It went badly", settings=None, kind="complaint", department="baggage", sure=True, **fields):
    """Route, priority, due time and response."""
    signatures = featurize([Comment(text, received_at="2026-12-01T09:30:00Z", **fields)])
    complaint, compliment, certain = np.array([[kind == "complaint"], [kind == "compliment"], [sure]])
    verdicts = Verdicts(complaint, compliment, [department], np.zeros(1, np.int64), certain, certain)
    decisions = Policy(msgspec.convert(settings or {}, Organisation)).decide(signatures, verdicts)
    return tuple(column[0] for column in decisions[1:])


def test_a_complaint_goes_to_its_department_and_is_acknowledged():
    assert decide() == ("baggage", "normal", "2026-12-02T09:30:00Z", "acknowledge")


def test_a_compliment_is_thanked_whatever_words_it_holds():
    assert decide("Lovely help with my wheelchair", kind="compliment") == (
        *("compliments", "low"),
        *("2026-12-04T09:30:00Z", "thank_you"),
    )


def test_a_question_goes_to_general_unless_the_organisation_routes_questions():
    assert decide(kind="question")[0::3] == ("general", "none")
    assert decide(kind="question", settings={"route_questions": True})[0] == "baggage"


def test_an_unsure_complaint_is_acknowledged_but_an_unsure_compliment_waits_for_a_person():
    assert decide(sure=False)[0::3] == ("review", "acknowledge")
    assert decide(kind="compliment", sure=False)[0::3] == ("review", "none")


def test_automated_and_historical_comments_get_no_reply():
    assert decide("Injured, out of office", automated=True)[:2] == ("automated", "low")
    assert decide(automated=True)[3] == decide(historical=True)[3] == "none"
    assert decide(historical=True)[0] == "baggage"


def test_a_department_cannot_pass_for_a_fixed_route():
    assert decide(department="review")[0] == "review department"


@pytest.mark.parametrize(
    ("text", "fields", "priority", "due"),
    [
        ("My son was INJURED by the cart", {}, "urgent", "2026-12-01T10:30:00Z"),
        ("I was burned by the coffee", {}, "urgent", "2026-12-01T10:30:00Z"),
        ("Two injuries on one flight", {}, "urgent", "2026-12-01T10:30:00Z"),
        ("Nobody brought the wheelchiar", {}, "high", "2026-12-01T13:30:00Z"),
        ("It went badly", {"subject": "Guide dog"}, "high", "2026-12-01T13:30:00Z"),
        ("It went badly", {"service_class": " Business"}, "high", "2026-12-01T13:30:00Z"),
    ],
)
def test_default_rules_raise_the_priority_and_promise_a_follow_up(text, fields, priority, due):
    assert decide(text, **fields) == ("baggage", priority, due, "follow_up")


def test_an_organisations_rule_needs_all_of_its_conditions():
    rule = {"priority": "urgent", "department": "Baggage", "words": ["cello case"], "fields": {"tier": ["gold", 7]}}
    settings = {"priorities": [rule], "due_hours": {"urgent": 0.5}}
    assert decide("My cello case", settings, fields={"Tier": "GOLD"})[1:3] == ("urgent", "2026-12-01T10:00:00Z")
    assert decide("My cello case", settings, fields={"tier": 7})[1] == "urgent"
    assert decide("My cello case", settings, fields={"tier": "blue"})[1] == "normal"
    assert decide("My cello case", settings)[1] == "normal"
    assert decide("My case, my cello", settings, fields={"tier": "gold"})[1] == "normal"
    assert decide("My cello case", settings, department="food", fields={"tier": "gold"})[1] == "normal"


def test_a_rule_may_lower_a_priority_but_not_an_injurys():
    settings = {"priorities": [{"priority": "low", "department": "baggage"}]}
    assert decide(settings=settings)[1] == "low"
    assert decide("I was injured", settings)[1] == "urgent"
    assert decide("I was injured", settings | {"default_priorities": False})[1] == "low"


def test_a_phrase_is_not_made_of_two_comments():
    texts = "burned", "so I was", "burned again", "I was burned", "could not"
    found = Phrases([["i was burned"], ["could not breathe"]]).found_in(featurize(list(map(Comment, texts))))
    assert found.tolist() == [[False, False, False, True, False], [False] * 5]
