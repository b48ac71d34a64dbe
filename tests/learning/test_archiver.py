import json

import msgspec

from earful.database import queues
from earful.database.connection import Database
from tests.database.examples import lessons, many, routed, stored
from tests.database.fixtures import only_sqlite
from tests.servers import eventually, running_postgres


def send(kafka, topics, *comments):
    for topic in {topics.routed(it.org, it.route) for it in comments}:
        its = [it for it in comments if topics.routed(it.org, it.route) == topic]
        kafka.produce(topic, [msgspec.json.encode(it) for it in its], keys=[it.id for it in its])


def revisions(kafka, topic, count):
    def revised(messages):
        return [event for message in messages if (event := json.loads(message.value()))["revision"]]

    return revised(kafka.consume(topic, until=lambda messages: len(revised(messages)) >= count))


def test_comments_are_archived_and_feedback_moves_them_whichever_comes_first(database, kafka, topics, serve):
    archiver = serve("archiver")
    early = {"org": "airline", "id": "late", "complaint": True, "department": "Food & Drink", "labeller": "ana"}
    kafka.produce(topics.feedback, [early, early, b"not JSON"])
    eventually(lambda: kafka.committed(topics.group("archiver-feedback"), topics.feedback) == 3)
    late = routed("late", route="review", response="none", comment={"sender": "zoe@example.com"})
    send(kafka, topics, routed("c-1"), routed("c-1"), late, late, routed("c-2"), routed("c-2", "Other words"))
    recommendation = {"id": "c-1", "org": "airline", "model": "global@1", "articles": []}
    kafka.produce(topics.recommendations("airline"), [recommendation])
    eventually(
        lambda: len(stored(database)) == 4 and queues.cases_with_id(database, "airline", "c-1")[0].recommendation
    )
    kafka.produce(topics.feedback, [{"org": "airline", "id": "c-1", "department": "delays"}])

    for id, old, new in (("late", "review", "Food & Drink"), ("c-1", "baggage", "delays")):
        [moved] = revisions(kafka, topics.routed("airline", new), 1)
        assert (moved["id"], moved["route"], moved["previous_route"], moved["revision"]) == (id, new, old, 1)
        assert revisions(kafka, topics.routed("airline", old), 1) == [moved]
    assert [(reply["id"], reply["to"]) for reply in kafka.events(topics.replies("airline"), 1)] == [
        ("late", "zoe@example.com")
    ]
    assert archiver.metric("earful_id_conflicts_total") == 1
    assert archiver.metric("earful_checked_decisions_total", head="department", outcome="corrected") == 2
    assert len(lessons(database)) == 2
    assert "bag was lost" not in archiver.log


@only_sqlite
def test_what_does_not_belong_on_a_routed_topic_is_a_dead_letter(database, kafka, topics, serve):
    intruder = msgspec.json.encode(routed("c-1", org="clinic"))
    kafka.produce(topics.routed("airline", "baggage"), [b"\xff", None, intruder, msgspec.json.encode(routed("c-2"))])
    serve("archiver", EARFUL_RETENTION_DAYS=1)
    assert len(kafka.consume(topics.dead_letters, 3)) == 3
    assert ([it.id for it in stored(database)], stored(database, "clinic")) == (["c-2"], [])


def test_nothing_is_lost_while_the_database_is_stopped(kafka, topics, serve, monkeypatch):
    with running_postgres() as postgres:
        monkeypatch.setenv("EARFUL_DATABASE", postgres.url)
        archiver, database = serve("archiver"), Database.from_settings()
        postgres.stop()
        send(kafka, topics, *many(300))
        kafka.produce(topics.feedback, [{"org": "airline", "id": "c-7", "topics": ["food"]}])
        eventually(lambda: archiver.metric("earful_retries_total") > 3)
        postgres.start()
        eventually(lambda: len(stored(database)) == 300 and len(lessons(database)) == 1)
        assert archiver.metric("earful_dead_letters_total") == 0
        database.close()
