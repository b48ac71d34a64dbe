"""Real trainer processes."""

import json

import psutil
import pytest

from earful import connections
from earful.registry.history import history
from earful_services.trainer.lanes import SMALL_COMMENTS
from tests.database.examples import earful, lessons
from tests.database.fixtures import only_sqlite
from tests.learning.examples import labels, settled
from tests.registry.examples import following
from tests.servers import eventually

pytestmark = only_sqlite


def test_feedback_becomes_a_model_in_use_and_a_wiped_redis_is_refilled(database, kafka, topics, serve, tmp_path):
    trainer = serve("trainer")
    rows = labels("zoo", 90)
    correction = {"org": "zoo", "id": "h-0", "topics": ["smell"]}
    kafka.produce(topics.feedback, [correction, *rows, *rows, b"{", {"org": "zoo", "id": "no-labels"}])
    assert settled(database, "zoo", 90).outcome == "accepted"
    assert len(kafka.consume(topics.dead_letters, 2)) == 2
    assert [row.feedback.id for row in lessons(database, "zoo") if row.feedback.topics] == ["h-0"]
    assert earful("models", "train", "zoo")[0]["outcome"] == "refused"
    assert [row["status"] for row in earful("models", "list")] == ["refused", "active"]
    earful("models", "show", "zoo", "--plot", tmp_path / "zoo.svg")
    assert "<svg" in (tmp_path / "zoo.svg").read_text()
    assert {message.key() for message in kafka.consume(topics.training)} == {b"zoo"}

    with connections.redis_client() as redis:
        redis.delete(*redis.keys(f"{topics.prefix}:*"))
    with following() as scorer:
        eventually(lambda: scorer.name("zoo") == "zoo@1")
    assert trainer.metric("earful_trainings_total") == 2
    assert "parrot" not in trainer.log


def test_a_killed_replicas_jobs_are_redone(database, kafka, topics, serve):
    orgs = [f"zoo-{number}" for number in range(4)]
    first = serve("trainer")
    kafka.produce(topics.feedback, [row for org in orgs for row in labels(org, 90)])
    [worker] = eventually(psutil.Process(first.process.pid).children)
    first.kill()
    serve("trainer")
    assert [settled(database, org, 90).active for org in orgs] == [1] * 4
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_a_large_job_that_hangs_or_dies_holds_up_no_small_one(database, kafka, topics, serve):
    trainer = serve("trainer")
    kafka.produce(topics.feedback, labels("giant", SMALL_COMMENTS + 1))
    [worker] = eventually(psutil.Process(trainer.process.pid).children)
    worker.suspend()
    kafka.produce(topics.feedback, labels("zoo", 90))
    assert settled(database, "zoo", 90).active == 1
    assert history(database, "giant").training
    worker.kill()
    eventually(lambda: history(database, "giant").outcome == "failed")
    assert trainer.status("/livez") == 200


@pytest.mark.parametrize("limit", [{"EARFUL_TRAINING_SECONDS": 0.01}, {"EARFUL_TRAINING_MEGABYTES": 1}])
def test_a_job_past_its_limit_is_stopped_and_says_which(database, kafka, topics, serve, limit):
    trainer = serve("trainer", **limit)
    kafka.produce(topics.feedback, labels("zoo", 90))
    eventually(lambda: history(database, "zoo").outcome == "failed")
    assert next(iter(limit)) in history(database, "zoo").explanation
    assert trainer.metric("earful_trainings_total", outcome="failed") >= 1


def test_the_ranker_learns_through_the_same_path(database, kafka, topics, serve):
    """Nothing in these cases' words points to the article that answers them, so only feedback can."""
    names = {"aviary": "Form 17", "aquarium": "Form 23", "kitchen": "Form 31"}
    articles = [{"org": "zoo", "id": id, "title": title, "body": f"Fill in {title}."} for id, title in names.items()]
    kafka.produce(topics.articles, list(map(json.dumps, articles)), keys=[f"zoo/{id}" for id in names])
    serve("trainer")
    rows = [
        {"org": "zoo", "id": row["id"], "text": row["text"], "articles": [row["department"]]}
        for row in labels("zoo", 90)
    ]
    kafka.produce(topics.feedback, rows)
    past = settled(database, "zoo", 90)
    assert past.outcome == "accepted", past.explanation
    with following() as recommender:
        eventually(lambda: recommender.name("zoo") == "zoo@1")
        assert not recommender.get("zoo").bundle.part("ranker").shared
