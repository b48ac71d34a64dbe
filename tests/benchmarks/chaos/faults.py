"""Each fault, as what it does to a trial."""

import json
import signal
import subprocess
import time
from functools import partial

from redis import Redis

from earful.intake.limits import MAX_COMMENT_BYTES
from earful.models.defaults import default_bundle
from earful.streaming.provisioning import MAX_INPUT_BYTES
from tests.benchmarks.chaos.traffic import ORG, comment
from tests.clients import Kafka
from tests.processes import EARFUL
from tests.servers import eventually, start_kafka_cluster

OUTAGE_SECONDS = 5
FROZEN_SECONDS = 15


def _kill_mid_batch(service):
    """Work piles up while it is stopped, so that it is in the middle of some when it dies."""
    service.process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    service.process.send_signal(signal.SIGCONT)
    time.sleep(0.03)
    service.kill()


def _add_article(trial):
    article = {"org": ORG, "id": "bags", "title": "Lost bags", "body": "Report a lost bag at the desk."}
    trial.kafka.produce(trial.topics.articles, [article], keys=[f"{ORG}/bags"])
    eventually(lambda: trial.services["recommender"].metric("earful_indexed_articles"))


def kill(name, trial):
    trial.begin(name, before_load=_add_article if name == "recommender" else None)
    service, labels = trial.services[name], len(trial.upstream.labels)
    _kill_mid_batch(service)
    service.child.start()

    def has_resumed():
        is_past = name != "trainer" or trial.kafka.committed(trial.topics.group(name), trial.topics.feedback) > labels
        return is_past and service.status("/readyz") == 200

    trial.recover(has_resumed)


def first_batch(trial, *scorer_sabotage):
    """The featurizer's step raises on its first batch, and the scorer dies holding its first."""
    trial.begin(sabotaged={"featurizer": ["fail_first_batch"], "scorer": [*scorer_sabotage, "die_before_delivering"]})
    assert trial.services["scorer"].process.wait(60) == -signal.SIGKILL
    trial.services["scorer"] = trial.start("scorer")
    trial.recover()


def replicas(trial):
    trial.begin()
    joined = {name: trial.start(name) for name in ("featurizer", "scorer", "archiver")}
    for service in joined.values():
        eventually(partial(service.until_ready().metric, "earful_records_total"))
    left = [trial.services[name] for name in joined]
    trial.services |= joined
    for service in left:
        service.process.terminate()
    trial.recover()
    assert [service.process.wait(60) for service in left] == [0] * len(left)


def frozen(trial):
    """A featurizer and a scorer stop past their session's end. Other replicas take over, and then they wake."""

    def add_replicas(trial):
        added = {f"second {name}": trial.start(name) for name in ("featurizer", "scorer")}
        trial.services |= {name: service.until_ready() for name, service in added.items()}

    trial.begin(before_load=add_replicas)
    sleepers = [trial.services[name] for name in ("featurizer", "scorer")]
    wake_at = time.monotonic() + FROZEN_SECONDS
    for sleeper in sleepers:
        sleeper.process.send_signal(signal.SIGSTOP)
    trial.recover()
    time.sleep(max(0, wake_at - time.monotonic()))
    for sleeper in sleepers:
        sleeper.process.send_signal(signal.SIGCONT)
    time.sleep(2)
    done = [sleeper.metric("earful_records_total") for sleeper in sleepers]
    trial.recover(lambda: all(one.metric("earful_records_total") > n for one, n in zip(sleepers, done, strict=True)))


def broker_restart(trial):
    trial.begin()
    trial.grounds.broker.process.kill()
    time.sleep(OUTAGE_SECONDS)
    trial.grounds.broker.start()
    trial.recover()


def leader_killed(trial):
    nodes, addresses = start_kafka_cluster(trial.children, trial.folder / "cluster")
    trial.kafka = Kafka(addresses, log_level=0)
    eventually(lambda: len(trial.kafka.admin.list_topics(timeout=60).brokers) == len(nodes))
    trial.begin()
    first = trial.kafka.admin.list_topics(timeout=60).topics[trial.topics.comments].partitions[0]
    assert len(first.replicas) == len(nodes)
    nodes[first.leader].process.kill()
    trial.recover()


def _install_own_model(trial):
    default_bundle().adopted(ORG).save(path := trial.folder / "own.bundle")
    subprocess.run([*EARFUL, "models", "install", path], env=trial.environment, check=True, capture_output=True)
    eventually(lambda: trial.services["scorer"].metric("earful_active_model_version", org=ORG) == 1)


def _routing_carries_on(trial, model):
    time.sleep(OUTAGE_SECONDS)
    events = trial.probe().values()
    assert all(event["model"].startswith(model) for event in events)
    assert any(event["route"] != "review" for event in events)


def redis_fault(how, trial):
    """The trainer, which mends Redis, is held back until routing has been seen to carry on."""
    trial.begin("trainer", before_load=_install_own_model)
    redis, prefix, trainer = Redis.from_url(trial.grounds.redis_url), trial.topics.prefix, trial.services["trainer"]
    pointer, bundle_key = json.loads(redis.hget(f"{prefix}:active", ORG)), f"{prefix}:bundle:{ORG}"
    if how == "stopped":
        trial.grounds.redis.process.kill()
    else:
        trainer.process.send_signal(signal.SIGSTOP)
    if how == "wiped":
        redis.flushall()
    if how == "corrupt":
        newer = json.dumps(pointer | {"version": 2, "token": "corrupt"})
        redis.pipeline().set(bundle_key, b"\0" * 9).hset(f"{prefix}:active", ORG, newer).set(
            f"{prefix}:stamp", 1
        ).execute()
        eventually(lambda: trial.services["scorer"].metric("earful_model_swaps_total", outcome="failed"))
    try:
        _routing_carries_on(trial, f"{ORG}@1")
    finally:
        trainer.process.send_signal(signal.SIGCONT)
        if how == "stopped":
            trial.grounds.redis.start()
    trial.recover(lambda: redis.strlen(bundle_key) > 9)


def database_stopped(trial):
    trial.begin("trainer")
    trial.grounds.postgres.stop()
    try:
        _routing_carries_on(trial, "global@")
    finally:
        trial.grounds.postgres.start()
    trial.recover()


def poison(trial):
    trial.begin("trainer")

    def with_text(name, text):
        return b'{"id":"%s","org":"%s","text":%s}' % (name.encode(), ORG.encode(), text)

    texts = {
        "not-utf-8": b'"caf\xe9 \xff"',
        "null-text": b"null",
        "wrong-type": b'{"a":[1]}',
        "lone-surrogate": b'"bag \\ud800 lost"',
        "deep": b'"a","fields":{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        "at-comment-limit": b'"%s"' % (b"a " * (MAX_COMMENT_BYTES // 2 - 100)),
        "at-topic-limit": b'"%s"' % (b"a " * (MAX_INPUT_BYTES // 2 - 200)),
    }
    records = {name: with_text(name, text) for name, text in texts.items()}
    records |= {"not-json": b"my bag", "null": b"null", "tombstone": None, "empty": b"", "list": b"[1]"}
    trial.poison |= records.keys()
    trial.kafka.produce(trial.topics.comments, list(records.values()), keys=list(records))
    labels = {"label-not-json": b"\xff", "label-tombstone": None, "label-wrong-type": b'{"id":"c1","topics":{"a":1}}'}
    trial.poison |= labels.keys()
    trial.kafka.produce(trial.topics.feedback, list(labels.values()), keys=list(labels))
    trial.recover()


def aborted(trial):
    trial.begin()
    producer = trial.kafka.producer(**{"transactional.id": trial.topics.prefix})
    producer.init_transactions()
    for turn in range(10):
        names = [f"transaction{turn}-{number}" for number in range(200)]
        producer.begin_transaction()
        for name in names:
            producer.produce(trial.topics.comments, json.dumps(comment(name)), name)
        producer.flush()
        (producer.abort_transaction if turn % 2 else producer.commit_transaction)()
        (trial.forbidden if turn % 2 else trial.upstream.comments).update(names)
    trial.recover()


def compressed(trial):
    trial.begin()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        comments = [comment(f"{codec}{number}", number) for number in range(5000)]
        trial.kafka.produce(trial.topics.comments, comments, **{"compression.type": codec})
        trial.upstream.comments.update([one["id"] for one in comments])
    trial.recover()


KILLED = ("adapter", "featurizer", "scorer", "archiver", "trainer", "recommender", "console")
FAULTS = {
    **{f"kill-{name}": partial(kill, name) for name in KILLED},
    "first-batch": first_batch,
    "replicas": replicas,
    "frozen": frozen,
    "broker-restart": broker_restart,
    "leader-killed": leader_killed,
    **{f"redis-{how}": partial(redis_fault, how) for how in ("stopped", "wiped", "corrupt")},
    "database-stopped": database_stopped,
    "poison": poison,
    "aborted": aborted,
    "compressed": compressed,
    "commit-first": lambda trial: first_batch(trial, "commit_first"),
}
WITHOUT_DUPLICATES = ("replicas", "database-stopped", "poison", "aborted", "compressed")
MUST_LOSE = "commit-first"
