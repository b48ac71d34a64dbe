"""Peer: Quix Streams, at least once.

Usage: quix.py featurizer|scorer BROKER PREFIX MODEL
"""

import sys

from quixstreams import Application

from tests.benchmarks.speed.peer import Peer, normalised, reply


def main(stage, broker, prefix, model):
    app = Application(
        broker_address=broker,
        consumer_group=f"{prefix}.{stage}",
        auto_offset_reset="earliest",
        commit_interval=1,
        loglevel="WARNING",
        producer_extra_config={"linger.ms": 100},
        consumer_extra_config={"fetch.queue.backoff.ms": 20},
    )
    signatures = app.topic(f"{prefix}.signatures")
    if stage == "featurizer":
        stream = app.dataframe(app.topic(f"{prefix}.comments"))
        stream.apply(lambda comment: [comment, normalised(comment["text"])]).to_topic(signatures)
    else:
        peer, topics = Peer(model), {}

        def topic(name):
            if name not in topics:
                topics[name] = app.topic(name)
            return topics[name]

        routed = app.dataframe(signatures).apply(lambda pair: peer.routed(pair[:1], pair[1:])[0])
        routed.to_topic(lambda event, *_: topic(f"{prefix}.routed.{event['org']}.{event['route']}"))
        replies = routed.filter(lambda event: event["response"] != "none").apply(reply)
        replies.to_topic(lambda answer, *_: topic(f"{prefix}.replies.{answer['org']}"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
