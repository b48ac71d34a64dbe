import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.errors import Unusable
from earful.events import Comment
from earful.intake.cloud_events import values_of
from earful.intake.coercion import COMMENT_KEYS
from earful.intake.records import comment_from, encode_feedback, parse_article, parse_comments, parse_feedback
from earful.streaming.records import Record

POISON = [
    None, b"", b"private", b'{"text": "private \xff"}', b"null", b'["private"]', b'{"subject": "private"}',
    b'{"text": ["private"]}', b'{"text": "private \\ud800"}', b'{"text": "a", "private": 1e999}',
    b'{"text": "a", "id": {"private": 1}}', b'{"text": "a", "id": "private\\n"}', b'{"text": "a", "org": "Private!"}',
    b'{"text": "private", "org": "global"}', b'{"text": "' + b"private " * 120_000 + b'"}',
    *(b'{"text": "private", "a": ' + b"[" * depth + b"]" * depth + b"}" for depth in (17, 900, 100_000)),
]  # fmt: skip
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["email", "1/2/26", "acme", "UA123 from LHR"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
records = st.dictionaries(st.sampled_from([*sorted(COMMENT_KEYS), "tier", "complaint"]), values, max_size=4)


def parsed(*records):
    return parse_comments([json.dumps(record).encode() for record in records], str)[0]


@pytest.mark.parametrize("poison", POISON, ids=range(len(POISON)))
def test_a_poison_record_is_refused_alone_and_not_quoted(poison):
    comments, refused = parse_comments([b'{"text": "One"}', poison, b'{"text": "Two"}'], str)
    assert [comment.text for comment in comments] == ["One", "Two"]
    assert list(refused) == [1] and "private" not in refused[1].lower()


def test_a_missing_id_comes_from_the_record_s_place():
    first, again = ([comment.id for comment in parsed({"text": "Great"}, {"text": "Great"})] for _ in range(2))
    assert first == again and first[0] != first[1]


def test_unknown_keys_are_kept_and_labels_are_dropped():
    record = {
        "text": "Late",
        "id": "1",
        "tier": "gold",
        "department": "bags",
        "fields": {"tier": "new", "complaint": True},
    }
    assert parsed(record) == [Comment("Late", "1", "default", fields={"tier": "new", "tier_": "gold"})]


def test_near_types_are_coerced_and_nothing_is_lost():
    [one] = parsed(
        {"text": "Late", "id": 7, "mileage_account": 12, "source": "pigeon", "historical": "?", "date": "01/02/2026"}
    )
    assert (one.id, one.mileage_account, one.source, one.historical, one.date) == ("7", "12", "other", True, None)
    assert one.fields == {"source": "pigeon", "historical": "?", "date": "01/02/2026"}


def test_cloud_events_are_read_in_both_modes():
    structured = b'{"specversion": "1.0", "id": "e-1", "source": "/shop", "org": "acme", "data": {"text": "Late"}}'
    headers = [("ce_specversion", b"1.0"), ("ce_id", b"e-1"), ("ce_source", b"/shop"), ("ce_org", b"acme")]
    sent = [(structured, []), (b'{"text": "Late"}', headers), (b"Late", [*headers, ("content-type", b"text/plain")])]
    batch = [Record("comments", 0, 0, 0, None, value, headers) for value, headers in sent]
    assert parse_comments(values_of(batch), str) == ([Comment("Late", "e-1", "acme")] * 3, {})


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(records, max_size=4))
def test_a_comment_is_the_same_alone_in_a_batch_and_the_second_time(batch):
    sent = [json.dumps({"text": "Late", "id": "1"} | record).encode() for record in batch]
    comments, _ = parse_comments(sent, lambda _: "")
    assert comments == [one for value in sent for one in parse_comments([value], lambda _: "")[0]]
    encoded = list(map(msgspec.json.encode, comments))
    assert list(map(msgspec.json.encode, parse_comments(encoded, str)[0])) == encoded


def one_feedback(value, origin, timestamp_ms):
    passed, refused = parse_feedback([value], lambda _: origin, [timestamp_ms])
    if refused:
        raise Unusable(refused[0])
    return passed[0]


def test_bad_feedback_leaves_its_neighbours_in_their_places():
    good = {"text": "Late", "complaint": True}
    rows = [{"id": "a", "complaint": False}, good | {"org": "No"}, good, good | {"complaint": "?!"}, good]
    passed, refused = parse_feedback([b"{", *(json.dumps(row).encode() for row in rows)], str, range(0, 6000, 1000))
    assert (list(passed), sorted(refused)) == ([1, 3, 5], [0, 2, 4])
    assert passed[3].feedback.id != passed[5].feedback.id
    assert passed[5].feedback.at == "1970-01-01T00:00:05Z"


def test_feedback_stands_alone_or_names_a_comment():
    alone = one_feedback(
        b'{"text": "Card 4111111111111111", "topics": [], "at": "2026-12-01T10:30:00+01:00"}', "here", 0
    )
    assert (alone.comment.text, alone.feedback.topics, alone.feedback.at) == (
        "Card [card number]",
        (),
        "2026-12-01T09:30:00Z",
    )
    assert one_feedback(encode_feedback(alone), "elsewhere", 0) == alone
    naming = one_feedback(b'{"id": "c-1", "complaint": "Yes"}', "here", 86_400_000)
    assert (naming.comment, naming.feedback.complaint, naming.feedback.topics, naming.feedback.at) == (
        None,
        True,
        None,
        "1970-01-02T00:00:00Z",
    )


@pytest.mark.parametrize(
    "record",
    [
        {"id": "1"},
        {"complaint": True},
        *(
            {"id": "1", "complaint": True} | wrong
            for wrong in (
                {"complaint": "maybe"},
                {"agreement": 2},
                {"topics": [{}]},
                {"department": ["a"]},
                {"at": "01/02/2026"},
                {"org": "global"},
            )
        ),
    ],
)
def test_unusable_feedback_is_refused(record):
    with pytest.raises(Unusable):
        one_feedback(json.dumps(record).encode(), "here", 0)


def test_an_article_belongs_to_its_key():
    assert parse_article(b"acme/bags/lost", b'{"title": "Lost bags"}').id == "bags/lost"
    for key in (b"rival/1", b"acme/2", b"1", None):
        with pytest.raises(Unusable):
            parse_article(key, b'{"org": "acme", "id": "1", "title": "Lost bags"}')


@pytest.mark.parametrize(
    ("text", "journey"),
    [
        ("Flight XY12 from LHR to JFK was late", ("XY12", "LHR", "JFK")),
        ("UA 1234, ORD-SFO. Again on ua1234's day", ("UA1234", "ORD", "SFO")),
        ("on flight #7 to BOS", ("7", None, "BOS")),
        ("flt no. b6 12", (None, None, None)),
        ("flight B6 123 SFO → EWR", ("B6123", "SFO", "EWR")),
        ("our flight from SEA was fine", (None, "SEA", None)),
        ("flight 12 and flight 34, LHR to JFK to SFO", (None, None, None)),
        ("from LHR to JFK and from JFK to LHR", (None, None, None)),
        ("my flight 45 minutes late, flight 10:30, flight at 11, flight 2 of 3", (None, None, None)),
        ("Model XP200, order BA12345, from CEO to CFO, went to SEA, US 20", (None, None, None)),
    ],
)
def test_a_journey_is_filled_in_only_where_it_is_unmistakable(text, journey):
    comment = comment_from({"text": text}, "")
    assert (comment.flight_number, comment.origin, comment.destination) == journey


def test_the_record_s_own_journey_stands():
    comment = comment_from({"text": "Flight XY12 from LHR to JFK", "flight_number": "ZZ1", "origin": "CDG"}, "")
    assert (comment.flight_number, comment.origin, comment.destination) == ("ZZ1", "CDG", None)
