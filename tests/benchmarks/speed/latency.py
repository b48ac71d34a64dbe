"""From an outside producer's call to an outside consumer's receipt; and how soon a restarted scorer is ready."""

import gc
import time
from contextlib import closing

import numpy as np
from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from tests.benchmarks.speed.bench import table
from tests.benchmarks.speed.pipeline import Pipeline, encoded

SECONDS = 30
WARM_UP_SECONDS = 10
RATES = (5, 5000)
RESTARTS = 3


def measure(bench):
    lines = []
    with Pipeline(bench, "Earful") as pipeline:
        # The broker's compiler needs some seconds of small requests.
        _delays(bench, pipeline, max(RATES), max(RATES) * WARM_UP_SECONDS)
        for rate in RATES:
            delays, cores = _delays(bench, pipeline, rate, bench.sized(rate * SECONDS))
            lines.append((f"{rate:,}", *(f"{ms:.1f}" for ms in np.percentile(delays, [50, 99, 100])), f"{cores:.2f}"))
        restarts = [_restart_seconds(pipeline.services[-1]) for _ in range(RESTARTS)]
    table("Produce to routed", ["Comments a second", "p50 ms", "p99 ms", "Longest ms", "Cores, both stages"], lines)
    table("A restarted scorer", ["Seconds until ready, slowest of 3"], [[f"{max(restarts):.1f}"]])


def _delays(bench, pipeline, rate, count):
    """Each comment counts from when it was due to be sent, so a stalled sender hides nothing."""
    keys, values = encoded(bench.workload.make("short", count))
    rows, delays = {key.encode(): row for row, key in enumerate(keys)}, []
    producer = bench.kafka.producer(**{"linger.ms": 2})
    config = {"group.id": "latency", "enable.auto.commit": False, "fetch.queue.backoff.ms": 1}
    gc.freeze()
    with closing(Consumer(bench.kafka.config | config)) as consumer:
        topics = bench.kafka.topics(pipeline.routed)
        consumer.assign([TopicPartition(topic, n, OFFSET_END) for topic, numbers in topics.items() for n in numbers])
        producer.list_topics(pipeline.comments)
        consumer.consume(1, 2)
        sent, cpu, started = 0, sum(pipeline.cpu_seconds()[:2]), time.monotonic()
        while len(delays) < count:
            now = time.monotonic() - started
            assert now < count / rate + 60, f"{count - len(delays)} comments did not come"
            while sent < min(count, now * rate):
                producer.produce(pipeline.comments, values[sent], keys[sent])
                sent += 1
            producer.poll(0)
            arrived = consumer.consume(10_000, 0.002)
            now = time.monotonic() - started
            delays += [(now - rows[message.key()] / rate) * 1000 for message in arrived if message.key() in rows]
    pipeline.sent += count
    return delays, (sum(pipeline.cpu_seconds()[:2]) - cpu) / now


def _restart_seconds(service):
    service.stop()
    started = time.monotonic()
    service.child.start()
    service.until_ready()
    return time.monotonic() - started
