"""An upstream system sends a comment: python examples/producer.py BROKERS ORG ID TEXT"""

import json
import sys

from confluent_kafka import KafkaError, Producer

brokers, org, id, text = sys.argv[1:]
# An id of your own lets Earful and its consumers know a comment that you send twice.
comment = {"id": id, "org": org, "text": text, "source": "web_form"}

producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True, "message.timeout.ms": 30_000})
errors: list[KafkaError | None] = []
producer.produce("earful.comments", json.dumps(comment), key=id, on_delivery=lambda error, _: errors.append(error))
producer.flush()
if errors != [None]:
    sys.exit(f"Kafka did not take the comment: {errors}")
