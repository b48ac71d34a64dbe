"""Kafka as an outside system sees it: through confluent-kafka, with none of Earful's code."""

import json
import os
import re
import time
from contextlib import closing, suppress

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.servers import PATIENCE_SECONDS, eventually


class Kafka:
    """A name that starts with ^ is a pattern."""

    def __init__(self, address, **config):
        self.address = address
        self.config = {"bootstrap.servers": address, "log_level": 2, **config}
        self.admin = AdminClient(self.config)

    def topics(self, name="^"):
        """The partitions of each topic that matches."""
        topics = eventually(self._metadata).topics
        matches = re.compile(name if name.startswith("^") else rf"{re.escape(name)}\Z").match
        return {topic: list(found.partitions) for topic, found in topics.items() if matches(topic)}

    def create(self, topic, partitions=1, **config):
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        eventually(lambda: self.topics(topic))

    def delete(self, name):
        if topics := list(self.topics(name)):
            for deleted in self.admin.delete_topics(topics).values():
                deleted.exception()

    def producer(self, **config):
        safe = {"enable.idempotence": True, "message.max.bytes": 2**26, "partitioner": "murmur2_random"}
        return Producer(self.config | safe | config)

    def produce(self, topic, values, keys=None, headers=None, **config):
        """Dicts go as JSON, keyed by their id. A missing topic is made, with one partition."""
        if not self.topics(topic):
            self.create(topic)
        producer, failures = self.producer(**config), []
        for row, value in enumerate(values):
            key = keys[row] if keys else value.get("id") if isinstance(value, dict) else None
            encoded = json.dumps(value) if isinstance(value, dict) else value
            while len(producer) > 50_000:
                producer.poll(0.05)
            producer.produce(topic, encoded, key, headers=headers or [], on_delivery=lambda e, _: failures.append(e))
        assert producer.flush(PATIENCE_SECONDS) == 0
        assert not any(failures), next(filter(None, failures))

    def follow(self, name):
        """Lists of messages from the start, for ever. An empty list means that nothing came for a moment."""
        config = {"group.id": os.urandom(8).hex(), "enable.auto.commit": False, "auto.offset.reset": "earliest"}
        assigned, listed_at = set(), 0
        with closing(Consumer(self.config | config | {"fetch.wait.max.ms": 100, "fetch.queue.backoff.ms": 20})) as c:
            while True:
                if time.monotonic() > listed_at + 0.5:
                    listed_at = time.monotonic()
                    new = {(topic, n) for topic, numbers in self.topics(name).items() for n in numbers} - assigned
                    c.incremental_assign([TopicPartition(*partition, OFFSET_BEGINNING) for partition in new])
                    assigned |= new
                yield [message for message in c.consume(10_000, 0.1) if not message.error()]

    def consume(self, name, count=None, seconds=PATIENCE_SECONDS, until=None):
        """Messages from the start: at least `count`, or until `until(messages)`, or else all that are there now."""
        if count is None and until is None:
            return self._present(name)
        messages, deadline = [], time.monotonic() + seconds
        with closing(self.follow(name)) as arriving:
            while not (until(messages) if until else len(messages) >= count):
                assert time.monotonic() < deadline, f"only {len(messages)} records came on {name}"
                messages += next(arriving)
        return messages

    def events(self, name, count=None, seconds=PATIENCE_SECONDS):
        """As `consume`, decoded from JSON."""
        return [json.loads(message.value()) for message in self.consume(name, count, seconds)]

    def committed(self, group, topic):
        """The sum of a group's committed offsets."""
        with closing(Consumer(self.config | {"group.id": group})) as consumer:
            partitions = [TopicPartition(topic, number) for number in self.topics(topic).get(topic, [])]
            return sum(max(0, found.offset) for found in consumer.committed(partitions, PATIENCE_SECONDS))

    def _metadata(self):
        with suppress(KafkaException):
            return self.admin.list_topics(timeout=5)

    def _present(self, name):
        config = {"group.id": os.urandom(8).hex(), "enable.auto.commit": False, "enable.partition.eof": True}
        unread = {(topic, number) for topic, numbers in self.topics(name).items() for number in numbers}
        messages = []
        with closing(Consumer(self.config | config | {"fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 20})) as c:
            c.assign([TopicPartition(*partition, OFFSET_BEGINNING) for partition in unread])
            while unread:
                for message in c.consume(10_000, 0.05):
                    if message.error():
                        unread.discard((message.topic(), message.partition()))
                    else:
                        messages.append(message)
        return messages
