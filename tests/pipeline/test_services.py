import json
from operator import itemgetter

from earful_services.stack.servers import free_port
from tests import corpora
from tests.pipeline.test_triage import LOST, THANKS, decisions
from tests.servers import eventually

TRACE = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def started(serve, **settings):
    services = [serve(name, wait=False, **settings) for name in ("featurizer", "scorer")]
    return [service.until_ready() for service in services]


def test_comments_are_routed_and_answered_around_those_that_cannot_be(serve, kafka, topics):
    _, scorer = started(serve)
    lost = {"id": "c-1", "org": "air", "text": f"{LOST}. Card 4111 1111 1111 1111", "sender": "a@example.com"}
    kafka.produce(topics.comments, [lost], headers=[("traceparent", TRACE)])
    kafka.produce(topics.comments, [b"not JSON", {"text": THANKS}, {"text": THANKS}])
    kafka.produce(topics.signatures, [b"not signatures"])

    [message] = kafka.consume(topics.routed("air", "baggage"), 1)
    [reply] = kafka.consume(topics.replies("air"), 1)
    assert (message.key(), message.headers()) == (reply.key(), reply.headers()) == (b"c-1", [("traceparent", TRACE)])
    assert itemgetter("kind", "to")(json.loads(reply.value())) == ("acknowledge", "a@example.com")
    assert not any(b"4111 1111" in record.value() for record in [message, *kafka.consume(topics.signatures)])

    assert len({event["id"] for event in kafka.events(topics.routed("default", "compliments"), 2)}) == 2
    assert {letter.value() for letter in kafka.consume(topics.dead_letters, 2)} == {b"not JSON", b"not signatures"}
    assert scorer.metric("earful_routed_comments_total", org="default", route="compliments") == 2


def test_the_largest_and_densest_comments_still_fit(serve, kafka, topics):
    started(serve)
    kafka.produce(topics.comments, [{"id": str(n), "text": "a.b," * 220_000} for n in range(4)])
    assert len(kafka.events(topics.routed_pattern, 4)) == 4
    assert kafka.consume(topics.dead_letters) == []


def test_words_unlike_trainings_show_as_drift(serve, kafka, topics):
    _, scorer = started(serve)
    kafka.produce(topics.comments, [{"text": f"Der Koffer {n} ist leider nicht angekommen"} for n in range(300)])
    kafka.consume(topics.routed("default", "review"), 300)
    assert scorer.metric("earful_word_drift_ratio", org="global") > 0.3
    assert scorer.metric("earful_score_drift_ratio", org="global") > 0.3


def test_a_scorer_that_has_never_heard_from_redis_sends_comments_to_review(serve, kafka, topics):
    _, scorer = started(serve, EARFUL_REDIS=f"redis://127.0.0.1:{free_port()}/0")
    kafka.produce(topics.comments, [{"org": "air", "text": LOST}])
    assert kafka.events(topics.routed("air", "review"), 1)[0]["response"] == "acknowledge"
    eventually(lambda: scorer.metric("earful_comments_without_model_total") == 1)
    assert scorer.status("/livez") == 200


@corpora.needs_shared
def test_the_stack_decides_as_triage_does(stack, triage):
    path = corpora.path("airline", "test")
    expected = sorted(triage(path, "--org", "as-triage"), key=itemgetter("id"))
    assert stack.run("send", path, "--org", "as-triage").returncode == 0
    events = sorted(stack.kafka.events(r"^earful\.routed\.as-triage\.", len(expected)), key=itemgetter("id"))
    assert [event["id"] for event in events] == sorted(row["id"] for row in corpora.records("airline", "test"))
    assert decisions(events) == decisions(expected)
