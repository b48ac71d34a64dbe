"""Peer: confluent-kafka batched by hand, with Earful's guarantees. It too packs its internal topic.

Usage: by_hand.py featurizer|scorer BROKER PREFIX MODEL
"""

import gc
import sys

import orjson
from confluent_kafka import Consumer, Producer

from tests.benchmarks.speed.peer import Peer, normalised, reply

PACK_COMMENTS = 200


def featurizer(prefix, _):
    def step(values, produce):
        comments = [orjson.loads(value) for value in values]
        for start in range(0, len(comments), PACK_COMMENTS):
            pack = comments[start : start + PACK_COMMENTS]
            produce(f"{prefix}.signatures", orjson.dumps([pack, [normalised(comment["text"]) for comment in pack]]))

    return f"{prefix}.comments", 5000, step


def scorer(prefix, model):
    peer = Peer(model)

    def step(values, produce):
        for value in values:
            for event in peer.routed(*orjson.loads(value)):
                produce(f"{prefix}.routed.{event['org']}.{event['route']}", orjson.dumps(event), event["id"])
                if event["response"] != "none":
                    produce(f"{prefix}.replies.{event['org']}", orjson.dumps(reply(event)), event["id"])

    return f"{prefix}.signatures", 25, step


def main(stage, broker, prefix, model):
    topic, batch, step = {"featurizer": featurizer, "scorer": scorer}[stage](prefix, model)
    shared, failures = {"bootstrap.servers": broker, "message.max.bytes": 2**23}, []
    reading = {"group.id": f"{prefix}.{stage}", "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    consumer = Consumer(shared | reading | {"fetch.queue.backoff.ms": 20})
    errors_only = {"delivery.report.only.error": True, "on_delivery": lambda error, _: failures.append(error)}
    producer = Producer(shared | errors_only | {"enable.idempotence": True, "linger.ms": 100})
    consumer.subscribe([topic])
    gc.freeze()
    gc.set_threshold(100_000)
    while not failures:
        if messages := consumer.consume(batch, 0.1):
            step([message.value() for message in messages if not message.error()], producer.produce)
            producer.flush()
            if not failures:
                consumer.commit()
    sys.exit(str(failures[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
