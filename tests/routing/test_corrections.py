import msgspec

from earful.events import Comment, Feedback, Routed
from earful.organisations import Organisation, ReplyTexts
from earful.routing.corrections import corrected
from earful.routing.replies import replies


def routed(route="baggage", complaint=True, response="acknowledge", **fields):
    comment = Comment("It went badly", "c-1", "airline", received_at="2026-12-01T09:30:00Z", **fields)
    scores = (complaint, 0.9 if complaint else 0.1, False, "baggage", 0.8, ("baggage", "food", "delays"), ())
    return Routed("c-1", "airline", comment, *scores, route, "normal", "", response, (), "airline@1", 0)


def after(event, **labels):
    return corrected(event, Feedback("airline", "c-1", **labels), Organisation())


def test_a_new_department_makes_the_next_revision():
    moved = after(routed(), department="food", labeller="desk-4")
    assert (moved.route, moved.previous_route, moved.revision, moved.decided_by) == ("food", "baggage", 1, "desk-4")
    assert moved.suggestions == ("food", "baggage", "delays")


def test_feedback_that_agrees_moves_nothing():
    assert after(routed(), department="baggage", complaint=True) is None
    assert after(routed(), topics=("seats",)) is None


def test_any_verdict_takes_a_comment_out_of_review():
    assert after(routed("review"), complaint=True).route == "baggage"
    assert after(routed("review"), complaint=False).route == "general"
    assert after(routed("review", complaint=False), department="food").route == "food"
    thanked = after(routed("review"), compliment=True)
    assert (thanked.route, thanked.complaint, thanked.response) == ("compliments", False, "thank_you")


def test_history_never_moves_and_a_machine_is_never_answered():
    assert after(routed(historical=True), department="food") is None
    moved = after(routed("automated", automated=True), complaint=True)
    assert (moved.route, moved.response) == ("baggage", "none")


def test_a_reply_uses_the_organisations_text_and_cannot_gain_a_header():
    organisation = Organisation(replies=ReplyTexts(acknowledge="Sorry {0}."))
    event = routed(subject="Bag\r\nBcc: b@example.com", sender="a@example.com\n", source="email")
    assert [msgspec.to_builtins(reply) for reply in replies([event, routed(response="none")], organisation)] == [
        {
            "id": "c-1",
            "org": "airline",
            "kind": "acknowledge",
            "source": "email",
            "to": "a@example.com",
            "subject": "Re: Bag Bcc: b@example.com",
            "text": "Sorry {0}.",
        }
    ]
