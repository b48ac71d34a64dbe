"""Topics made on demand, each with the configuration that its contents need, under stated limits."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Collection
from typing import Annotated

from aiokafka import errors
from aiokafka.admin import NewTopic
from msgspec import Meta, Struct

from earful import connections, metrics
from earful.errors import Unavailable
from earful.settings import load
from earful.streaming.cluster import Cluster
from earful.streaming.records import MAX_RECORD_BYTES
from earful.topics import Topics

MAX_INPUT_BYTES = 2 * 2**20
REFUSAL_SECONDS = 10

_HEADROOM_BYTES = 64 * 2**10
_DAY_MS = 86_400_000
_MAX_TOPICS_A_REQUEST = 200
_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
_DENIALS = (errors.TopicAuthorizationFailedError, errors.PolicyViolationError, errors.InvalidTopicError)

Positive = Annotated[int, Meta(ge=1)]


class TopicSettings(Struct, frozen=True):
    partitions: Positive = 6
    org_partitions: Positive = 1
    replication: Positive | None = None
    max_topics: Positive = 5000
    max_topics_per_org: Positive = 250
    topic_retention_days: Positive = 7
    dead_letter_retention_days: Positive = 14


def replays_topic(topics: Topics) -> str:
    """Holds the ids of the dead letters that have been replayed."""
    return f"{topics.prefix}.replays"


def shared_topics(topics: Topics) -> list[str]:
    inputs = [topics.comments, topics.feedback, topics.articles]
    return [*inputs, topics.signatures, topics.training, topics.dead_letters, replays_topic(topics)]


class Provisioner:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._settings = load(TopicSettings)
        self._topics = Topics.from_settings()
        self._of_org = re.compile(rf"{self._topics.prefix}\.(?:routed|replies|recommendations)\.([^.]+)")
        self._refused: dict[str, str] = {}
        self._refusals_expire_at = 0.0
        self._lock = asyncio.Lock()

    def org_of(self, topic: str) -> str | None:
        owned = self._of_org.match(topic)
        return owned[1] if owned else None

    async def provide(self, topics: Collection[str]) -> dict[str, str]:
        """Create what is missing. Gives the reason for each topic that may not be made.

        Kafka's own denial is final only for an organisation's topic, so that one cannot hold up the others.
        """
        if all(map(self._cluster.partition_counts.get, topics)):
            return {}
        async with self._lock:
            if time.monotonic() > self._refusals_expire_at:
                self._refused, self._refusals_expire_at = {}, time.monotonic() + REFUSAL_SECONDS
            if self._missing(topics):
                await self._cluster.refresh()
            if allowed := self._within_limits(self._missing(topics)):
                await self._create(allowed)
                await self._until_visible(allowed)
            return {name: self._refused[name] for name in topics if name in self._refused}

    def _missing(self, topics: Collection[str]) -> list[str]:
        known = self._cluster.partition_counts
        return [name for name in dict.fromkeys(topics) if name not in known and name not in self._refused]

    async def _create(self, names: list[str]) -> None:
        replicas = self._settings.replication or min(3, self._cluster.broker_count)
        for start in range(0, len(names), _MAX_TOPICS_A_REQUEST):
            wanted = [self._new_topic(name, replicas) for name in names[start : start + _MAX_TOPICS_A_REQUEST]]
            admin = connections.kafka_admin()
            try:
                await admin.start()
                answer = await admin.create_topics(wanted)
            finally:
                await admin.close()
            for name, code, *_ in answer.topic_errors:
                error = errors.for_code(code)
                if error is errors.NoError:
                    metrics.TOPICS_CREATED.inc()
                elif error in _DENIALS and self.org_of(name):
                    self._refused[name] = f"Kafka will not create {name} ({error.__name__})"
                elif error is not errors.TopicAlreadyExistsError:
                    raise Unavailable(f"Kafka will not create {name} ({error.__name__})")

    async def _until_visible(self, names: list[str]) -> None:
        for pause_seconds in (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1):
            await asyncio.sleep(pause_seconds)
            await self._cluster.refresh()
            if not self._missing(names):
                return
        raise Unavailable(f"Kafka does not yet list {self._missing(names)[0]}")

    def _within_limits(self, names: list[str]) -> list[str]:
        if not names:
            return []
        counts = Counter(filter(None, map(self.org_of, self._cluster.partition_counts)))
        total, limits = counts.total(), self._settings
        for name in names:
            org = self.org_of(name)
            if not _NAME.fullmatch(name):
                self._refused[name] = "not a valid name for a topic"
            elif org and counts[org] >= limits.max_topics_per_org:
                self._refused[name] = f"{org} has reached EARFUL_MAX_TOPICS_PER_ORG ({limits.max_topics_per_org})"
            elif org and total >= limits.max_topics:
                self._refused[name] = f"the organisations' topics have reached EARFUL_MAX_TOPICS ({limits.max_topics})"
            elif org:
                counts[org] += 1
                total += 1
        return [name for name in names if name not in self._refused]

    def _new_topic(self, name: str, replicas: int) -> NewTopic:
        topics, settings = self._topics, self._settings
        days = {
            topics.dead_letters: settings.dead_letter_retention_days,
            replays_topic(topics): 2 * settings.dead_letter_retention_days + 1,
        }.get(name, settings.topic_retention_days)
        is_input = name in (topics.comments, topics.feedback, topics.articles)
        config: dict[str, object] = {
            "max.message.bytes": MAX_INPUT_BYTES if is_input else MAX_RECORD_BYTES + _HEADROOM_BYTES,
            "min.insync.replicas": max(1, replicas - 1),
            # Kafka deletes and compacts only closed segments.
            "segment.ms": _DAY_MS,
        }
        if name == topics.articles:
            config |= {"cleanup.policy": "compact", "max.compaction.lag.ms": days * _DAY_MS}
        else:
            config |= {"cleanup.policy": "delete", "retention.ms": days * _DAY_MS}
        if self.org_of(name):
            partitions = settings.org_partitions
        else:
            is_read_whole = name in (topics.articles, topics.dead_letters, replays_topic(topics))
            partitions = 1 if is_read_whole else settings.partitions
        return NewTopic(name, partitions, replicas, topic_configs={key: str(value) for key, value in config.items()})
