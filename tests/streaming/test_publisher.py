"""Publishing, topics made on demand, and reading whole topics."""

import asyncio
import os
from contextlib import aclosing

import pytest
from confluent_kafka.admin import ConfigResource

from earful.errors import Unavailable, Unusable
from earful.streaming.provisioning import shared_topics
from earful.streaming.publisher import Publisher
from earful.streaming.reader import Reader
from earful.streaming.records import MAX_RECORD_BYTES, Output
from earful_services.stack.servers import LOOPBACK, free_port


@pytest.fixture
async def publisher(environment):
    async with Publisher() as publisher:
        yield publisher


def one(topic, value=b"{}"):
    return Output(topic, [None], [value])


async def test_concurrent_callers_keep_each_keys_order_on_the_partition_other_clients_use(kafka, topics, publisher):
    keys = [b"key-%d" % (number % 7) for number in range(3000)]
    values = [b"%04d" % number + b"x" * 1000 for number in range(3000)]
    await publisher.ensure([topics.comments])

    parts = [slice(start, start + 100) for start in range(0, 3000, 100)]
    await asyncio.gather(*(publisher.publish([Output(topics.comments, keys[at], values[at])]) for at in parts))
    kafka.produce(topics.comments, [b"last"] * 7, keys=keys[:7])

    messages = kafka.consume(topics.comments)
    for number in range(7):
        its = [message for message in messages if message.key() == keys[number]]
        assert [message.value() for message in its] == [*values[number::7], b"last"]
        assert len({message.partition() for message in its}) == 1


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
async def test_a_record_too_large_is_refused_and_its_neighbours_are_sent_once(kafka, topics, monkeypatch, codec):
    monkeypatch.setenv("EARFUL_KAFKA_COMPRESSION", codec)
    kafka.create(topics.comments, max_message_bytes=5000)
    values = [os.urandom(9000 if number in (0, 17) else 900) for number in range(30)]

    async with Publisher() as publisher:
        refusals = await publisher.deliver([Output(topics.comments, [None] * 30, values)])
        with pytest.raises(Unusable, match="too large"):
            await publisher.publish([one(topics.comments, values[0])])

    assert [refusal.value for refusal in refusals] == [values[0], values[17]]
    assert [message.value() for message in kafka.consume(topics.comments)] == values[1:17] + values[18:]


async def test_signatures_dead_letters_and_outputs_take_8_mib(topics, publisher):
    value = os.urandom(MAX_RECORD_BYTES)
    for topic in (topics.signatures, topics.dead_letters, topics.routed("airline", "baggage")):
        await publisher.publish([one(topic, value)])

        assert [record.value async for records in Reader(publisher, topic).read() for record in records] == [value]


async def test_unmasked_text_is_kept_for_a_bounded_time_and_articles_are_compacted(kafka, topics, publisher):
    await publisher.ensure(shared_topics(topics))

    def setting(topic, name):
        [described] = kafka.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return described.result()[name].value

    days = [
        int(setting(t, "retention.ms")) / 86_400_000 for t in (topics.comments, topics.feedback, topics.dead_letters)
    ]
    assert days == [7, 7, 14]
    assert setting(topics.articles, "cleanup.policy") == "compact"
    with pytest.raises(Unusable, match="invalid"):
        await publisher.publish([one(topics.articles)])


async def test_one_organisation_at_its_limit_of_topics_does_not_hold_up_another(kafka, topics, monkeypatch):
    monkeypatch.setenv("EARFUL_MAX_TOPICS_PER_ORG", "2")
    monkeypatch.setenv("EARFUL_MAX_TOPICS", "3")
    places = [("a", "one"), ("a", "two"), ("a", "three"), ("b", "one"), ("b", "two")]

    async with Publisher() as publisher:
        refusals = await publisher.deliver([one(topics.routed(*place)) for place in places])
        await publisher.publish([one(topics.comments)])

    assert [refusal.topic for refusal in refusals] == [topics.routed("a", "three"), topics.routed("b", "two")]
    assert "EARFUL_MAX_TOPICS_PER_ORG (2)" in refusals[0].reason
    assert "EARFUL_MAX_TOPICS (3)" in refusals[1].reason
    assert len(kafka.consume(topics.routed_pattern)) == 3


async def test_a_topic_made_again_with_fewer_partitions_still_gets_every_record(kafka, topics, publisher):
    keys = [b"%d" % number for number in range(20)]
    await publisher.publish([Output(topics.comments, keys, keys)])
    kafka.delete(topics.comments)
    kafka.create(topics.comments, partitions=1)

    await publisher.publish([Output(topics.comments, keys, keys)])

    assert sorted(message.value() for message in kafka.consume(topics.comments)) == sorted(keys)


async def test_a_broker_that_is_away_is_named_in_the_error(topics, monkeypatch):
    address = f"{LOOPBACK}:{free_port()}"
    monkeypatch.setenv("EARFUL_KAFKA", address)
    monkeypatch.setenv("EARFUL_PUBLISH_SECONDS", "0.3")

    async with Publisher() as publisher:
        with pytest.raises(Unavailable, match=address):
            await publisher.publish([one(topics.comments)])
        with pytest.raises(Unavailable, match=address):
            await anext(Reader(publisher, topics.comments).read())


async def test_a_reader_has_caught_up_only_once_everything_old_is_dealt_with(topics, publisher):
    assert [records async for records in Reader(publisher, topics.articles).read()] == []
    await publisher.publish([Output(topics.articles, [b"a/1", b"a/1"], [b"old", None])])
    reader = Reader(publisher, topics.articles)

    async with aclosing(reader.follow()) as arriving:
        assert [record.value for record in await anext(arriving)] == [b"old", None]
        assert not reader.caught_up
        await publisher.publish([Output(topics.articles, [b"a/2"], [b"new"])])
        assert [record.value for record in await anext(arriving)] == [b"new"]
        assert reader.caught_up


async def test_a_reader_from_the_end_takes_a_new_topic_from_its_start(topics, publisher):
    await publisher.publish([one(topics.routed("a", "old"), b"before")])
    reader = Reader(publisher, pattern=topics.routed_pattern, from_start=False)

    async with aclosing(reader.follow()) as arriving:
        first = asyncio.ensure_future(anext(arriving))
        while not reader.caught_up:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await publisher.publish([one(topics.routed("a", "new"), b"after")])

        assert [record.value for record in await first] == [b"after"]
