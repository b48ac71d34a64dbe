"""A department keeps its own list of cases: python examples/department.py BROKERS ORG ROUTE DATABASE"""

import json
import signal
import sqlite3
import sys

from confluent_kafka import Consumer, KafkaException

# Only a higher revision changes a row. That drops duplicates, and an old revision that arrives late.
KEEP_LATEST = """
    INSERT INTO cases VALUES (:org, :id, :revision, :ours, :priority, :due, :text)
    ON CONFLICT (org, id) DO UPDATE
    SET revision = excluded.revision, ours = excluded.ours, priority = excluded.priority, due = excluded.due
    WHERE excluded.revision > cases.revision
"""

brokers, org, route, path = sys.argv[1:]
database = sqlite3.connect(path)
database.execute("CREATE TABLE IF NOT EXISTS cases (org, id, revision, ours, priority, due, text, UNIQUE (org, id))")

consumer = Consumer(
    {
        "bootstrap.servers": brokers,
        "group.id": f"{org}.{route}",
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
        # The topic is made when its first comment comes.
        "topic.metadata.refresh.interval.ms": 5000,
    }
)
consumer.subscribe([f"earful.routed.{org}.{route}"])
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    while True:
        message = consumer.poll(1)
        if message is None:
            continue
        if error := message.error():
            if error.fatal():
                raise KafkaException(error)
            print(error.str(), file=sys.stderr)
            continue
        event = json.loads(message.value() or "")
        # A comment that feedback moves away comes once more, with its new route.
        ours = event["route"] == route
        with database:
            changed = database.execute(KEEP_LATEST, event | {"ours": ours, "text": event["comment"]["text"]}).rowcount
        if changed:
            print("open" if ours else "handed on", json.dumps(event["id"]), flush=True)
        # Only now may the offset be committed: after a crash the event comes again, and is not lost.
        consumer.store_offsets(message)
except KeyboardInterrupt:
    pass
finally:
    consumer.close()
