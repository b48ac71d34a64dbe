"""Listing and replaying dead letters, and following routed comments, from the command line."""

import json
import subprocess

from earful.streaming.records import ORIGIN_HEADER
from tests.clients import Kafka
from tests.processes import EARFUL
from tests.servers import eventually, start_kafka


def earful(*arguments, status=0):
    done = subprocess.run([*EARFUL, *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()] if status == 0 else done.stderr


def test_a_replay_keeps_the_origin_that_ids_derive_from_and_happens_once(kafka, topics, relay):
    broken = relay(RELAY_REFUSE="")
    kafka.produce(
        topics.comments, [b"origin", b"caf\xe9", b"refuse"], keys=["a", "b", "c"], headers=[("reason", b"own")]
    )
    copy = kafka.consume(topics.dead_letters, 3)[0]
    kafka.produce(topics.dead_letters, [copy.value()], keys=[copy.key()], headers=copy.headers())
    broken.stop()
    relay()

    letters = earful("dead-letters", "list")
    assert [(one["key"], one["value"], one["stage"], one["reason"]) for one in letters] == [
        (key, value, "relay", "refused") for key, value in (("a", "origin"), ("b", "caf\\xe9"), ("c", "refuse"))
    ]
    assert len(earful("dead-letters", "replay", letters[0]["letter"])) == 1
    assert len(earful("dead-letters", "replay", "--stage", "relay")) == 2
    assert "already replayed" in earful("dead-letters", "replay", letters[0]["letter"], status=1)

    kafka.consume(topics.dead_letters, 5)
    [refused_again] = earful("dead-letters", "list")
    assert refused_again["origin"] == letters[2]["origin"]
    delivered = [message.value() for message in kafka.consume(topics.replies("relay"), 2)]
    assert sorted(delivered) == sorted([letters[0]["origin"].encode(), b"caf\xe9"])
    replays = [message for message in kafka.consume(topics.comments) if len(message.headers()) > 1]
    assert [[name for name, _ in message.headers()] for message in replays] == [["reason", ORIGIN_HEADER]] * 3


def test_a_batch_that_rots_on_the_brokers_disk_becomes_dead_letters(topics, relay, children, tmp_path):
    kafka = Kafka(start_kafka(children, tmp_path / "kafka")[1])
    for value in (b"before", b"rotten", b"after"):
        kafka.produce(topics.comments, [value])
    [segment] = (tmp_path / "kafka" / "data" / f"{topics.comments}-0").glob("*.log")
    with segment.open("r+b") as file:
        file.seek(segment.read_bytes().index(b"rotten"))
        file.write(b"g")

    relay(EARFUL_KAFKA=kafka.address)

    eventually(lambda: kafka.committed(topics.group("relay"), topics.comments) == 3)
    assert [message.value() for message in kafka.consume(topics.replies("relay"))] == [b"before", b"after"]
    [letter] = kafka.consume(topics.dead_letters)
    assert letter.value() == b"gotten"
    assert b"checksum" in dict(letter.headers())["reason"]


def test_tail_shows_only_the_organisation_and_route_asked_for(kafka, topics):
    for org, route in (("air", "Lost & Found"), ("air", "review"), ("air-2", "Lost & Found")):
        kafka.produce(topics.routed(org, route), [{"org": org, "route": route}] * 2)

    chosen = earful("tail", "--from-start", "--org", "air", "--route", "Lost & Found", "-n", "2")

    assert chosen == [{"org": "air", "route": "Lost & Found"}] * 2
    assert len(earful("tail", "--from-start", "-n", "5")) == 5
