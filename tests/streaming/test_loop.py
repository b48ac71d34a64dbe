"""What a service promises about the records that it is given."""

import os
import time
from collections import Counter

from tests.servers import eventually

TRACE = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def numbered(count, start=0):
    return [b"%d" % number for number in range(start, start + count)]


def values(messages):
    return [message.value() for message in messages]


def test_records_in_any_compression_come_out_once_with_their_trace(kafka, topics, relay):
    service = relay()
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        headers = [("traceparent", TRACE), ("other", b"x")]
        kafka.produce(topics.comments, [codec.encode() * 50] * 100, headers=headers, **{"compression.type": codec})

    out = kafka.consume(topics.replies("relay"), 500)

    assert Counter(values(out)) == {codec.encode() * 50: 100 for codec in codecs}
    assert all(message.headers() == [("traceparent", TRACE)] for message in out)
    eventually(lambda: kafka.committed(topics.group("relay"), topics.comments) == 500)
    assert service.metric("earful_records_total", service="relay") == 500
    assert (service.status("/livez"), service.status("/nothing")) == (200, 404)
    assert service.stop() == 0
    assert "traceback" not in service.log


def test_poison_becomes_dead_letters_and_its_neighbours_go_on(kafka, topics, relay):
    poison = [b"bug", b"unusable", b"refuse", b"grow"]
    kafka.produce(topics.comments, [b"flaky", *numbered(50), *poison, *numbered(50, 50)], headers=[("own", b"1")])
    service = relay()

    letters = kafka.consume(topics.dead_letters, 4)

    assert values(kafka.consume(topics.replies("relay"))) == [b"flaky", *numbered(100)]
    reasons = {letter.value(): dict(letter.headers())["reason"].decode() for letter in letters}
    assert "too large" in reasons.pop(None)
    assert reasons == {b"bug": "unexpected KeyError", b"unusable": "it makes no sense", b"refuse": "refused"}
    headers = dict(letters[0].headers())
    assert headers["origin"].startswith(f"{topics.comments}:0:51:".encode())
    assert (headers["stage"], headers["own"]) == (b"relay", b"1")
    assert "private words" not in service.log


def test_an_outage_is_waited_out_while_lag_grows_and_liveness_fails(kafka, topics, relay, tmp_path):
    outage = tmp_path / "outage"
    outage.touch()
    service = relay(RELAY_OUTAGE=outage, EARFUL_STALL_SECONDS=3)
    kafka.produce(topics.comments, numbered(10))
    eventually(lambda: service.metric("earful_retries_total"))
    kafka.produce(topics.comments, numbered(20, 10))

    eventually(lambda: service.metric("earful_consumer_lag_records") == 30)
    eventually(lambda: service.status("/livez") == 503)
    assert kafka.committed(topics.group("relay"), topics.comments) == 0
    outage.unlink()

    assert sorted(values(kafka.consume(topics.replies("relay"), 30))) == sorted(numbered(30))
    eventually(lambda: service.status("/livez") == 200 and service.metric("earful_consumer_lag_records") == 0)
    assert not kafka.consume(topics.dead_letters)


def test_a_wrong_setting_ends_the_process_and_skips_nothing(kafka, topics, relay):
    kafka.produce(topics.comments, [b"misconfigured"])

    assert relay(wait=False).process.wait(120) == 1

    assert kafka.committed(topics.group("relay"), topics.comments) == 0
    assert not kafka.consume(topics.dead_letters)


def test_replicas_that_join_and_stop_under_load_make_no_duplicate(kafka, topics, relay):
    kafka.create(topics.comments, partitions=4)
    kafka.produce(topics.comments, numbered(20_000), keys=numbered(20_000))
    slowly = {"RELAY_RECORDS": 10, "RELAY_SECONDS": 0.1}
    first = relay(**slowly)
    second = relay(**slowly)
    eventually(lambda: first.metric("earful_records_total") and second.metric("earful_records_total"))
    assert first.stop() == 0
    done = second.metric("earful_records_total")
    eventually(lambda: second.metric("earful_records_total") > done + 100)
    assert second.stop() == 0
    assert 0 < kafka.committed(topics.group("relay"), topics.comments) < 20_000

    relay()

    eventually(lambda: kafka.committed(topics.group("relay"), topics.comments) == 20_000)
    assert sorted(values(kafka.consume(topics.replies("relay")))) == sorted(numbered(20_000))


def test_new_departments_are_read_from_their_first_record_with_no_duplicate(kafka, topics, relay):
    relay(RELAY_PATTERN=1, RELAY_RECORDS=10, RELAY_SECONDS=0.05)

    for department in range(5):
        kafka.produce(topics.routed("airline", f"d{department}"), numbered(200, 200 * department))
        time.sleep(0.3)

    eventually(lambda: kafka.committed(topics.group("relay"), topics.routed("airline", "d4")) == 200)
    assert sorted(values(kafka.consume(topics.replies("relay"), 1000))) == sorted(numbered(1000))


def test_aborted_transactions_are_not_read(kafka, topics, relay):
    kafka.create(topics.comments)
    producer = kafka.producer(**{"transactional.id": os.urandom(4).hex()})
    producer.init_transactions()
    for value in (b"kept", b"aborted", b"kept too", b"aborted"):
        producer.begin_transaction()
        producer.produce(topics.comments, value)
        producer.flush()
        producer.abort_transaction() if value == b"aborted" else producer.commit_transaction()

    relay()

    eventually(lambda: kafka.committed(topics.group("relay"), topics.comments) == 8)
    assert values(kafka.consume(topics.replies("relay"))) == [b"kept", b"kept too"]


def test_deleted_topics_are_made_again(kafka, topics, relay):
    relay()
    kafka.produce(topics.comments, [b"before"])
    kafka.consume(topics.replies("relay"), 1)

    kafka.delete(topics.replies("relay"))
    kafka.delete(topics.comments)
    eventually(lambda: kafka.topics(topics.comments))
    kafka.produce(topics.comments, [b"after"])

    assert values(kafka.consume(topics.replies("relay"), 1)) == [b"after"]


def test_a_stop_in_an_outage_is_not_held_up_and_skips_nothing(kafka, topics, relay, tmp_path):
    (tmp_path / "outage").touch()
    kafka.produce(topics.comments, numbered(10))
    service = relay(RELAY_OUTAGE=tmp_path / "outage")
    eventually(lambda: service.metric("earful_retries_total") > 3)

    assert service.stop() == 0

    assert kafka.committed(topics.group("relay"), topics.comments) == 0
