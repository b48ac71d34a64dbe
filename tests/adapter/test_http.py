import gzip
import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from tests.servers import eventually, start_kafka

CARD = "4111 1111 1111 1111"


def by_id(events):
    return {event["id"]: event for event in events}


def test_comments_are_in_kafka_by_the_time_of_the_answer(adapter, kafka, topics):
    client = adapter()
    assert client.post(
        "/comments", {"id": "c-1", "text": f"Charged twice on {CARD}", "tier": "gold", "complaint": True}
    ) == (
        202,
        {"accepted": 1, "ids": ["c-1"]},
    )
    [record] = kafka.consume(topics.comments)
    assert record.key() == b"c-1"
    assert json.loads(record.value()) == {
        "id": "c-1",
        "org": "acme",
        "text": "Charged twice on [card number]",
        "fields": {"tier": "gold"},
    }

    trace = f"00-{'a' * 32}-{'b' * 16}-01"
    for sent in (trace, "malformed"):
        assert client.post("/feedback", {"id": "c-1", "complaint": True}, traceparent=sent)[0] == 202
    assert client.post("/comments", {"id": "c-1", "text": "Traced"}, traceparent=trace)[0] == 202
    for topic in (topics.comments, topics.feedback):
        assert [one.headers() for one in kafka.consume(topic) if one.headers()] == [[("traceparent", trace.encode())]]

    twins = [{"text": "Great crew"}] * 2
    ids = [id for _ in range(2) for id in client.post("/comments", twins)[1]["ids"]]
    assert len(set(ids)) == 4
    repeated = [client.post("/comments", twins, Idempotency_Key="k")[1]["ids"] for _ in range(2)]
    assert repeated[0] == repeated[1]
    assert client.served.metric("earful_accepted_comments_total", channel="http") == 10


def test_every_way_of_posting_gives_the_same_comment(adapter, kafka, topics):
    client, text = adapter(), "The café’s tea & cake were cold"
    event = {"specversion": "1.0", "type": "comment", "source": "/shop", "data": {"text": text}}
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'.format
    posts = {
        "form": (urlencode({"ID": "form", "Your message": text, "e-mail": "a@example.com"}).encode(), {}),
        "windows": (urlencode({"id": "windows", "text": text}, encoding="cp1252").encode(), {}),
        "parts": (
            f"{part('id', 'parts')}{part('comment', text)}--b--".encode(),
            {"Content_Type": "multipart/form-data; boundary=b"},
        ),
        "undeclared": (json.dumps({"id": "undeclared", "text": text}).encode(), {}),
        "lines": (json.dumps({"id": "lines", "text": text}).encode() + b"\n", {"Content_Type": "application/x-ndjson"}),
        "gzip": (gzip.compress(json.dumps({"id": "gzip", "text": text}).encode()), {"Content_Encoding": "gzip"}),
        "structured": (event | {"id": "structured"}, {"Content_Type": "application/cloudevents+json"}),
        "batch": ([event | {"id": "batch"}], {"Content_Type": "application/cloudevents-batch+json"}),
        "binary": ({"text": text}, {"ce_specversion": "1.0", "ce_id": "binary", "ce_source": "/shop"}),
    }
    for id, (body, headers) in posts.items():
        assert client.post("/comments", body, **headers) == (202, {"accepted": 1, "ids": [id]})
    for kind, head in {"text/plain": "", "message/rfc822": "From: a@example.com\n\n"}.items():
        assert client.post("/comments", (head + text).encode(), Content_Type=kind)[0] == 202
    comments = by_id(kafka.events(topics.comments))
    assert [(comment["org"], comment["text"]) for comment in comments.values()] == [("acme", text)] * 11
    assert (comments["form"]["source"], comments["form"]["sender"]) == ("web_form", "a@example.com")


def test_a_token_writes_for_its_own_organisation_alone(adapter, kafka, topics, environment):
    client = adapter()
    theirs = {"id": "x", "org": "rival", "text": "Hello", "title": "Hello", "complaint": True}
    for path in ("/comments", "/feedback", "/articles"):
        for token in ("", "wrong", client.token.replace("acme", "rival")):
            assert client.post(path, theirs, token=token)[0] == 401
        assert client.post(path, [theirs | {"org": "acme"}, theirs])[0] == 403
        assert client.post(path, {"specversion": "1.0", "org": "acme", "data": theirs})[0] == 403
        assert client.post(path, urlencode(theirs).encode())[0] == 403
        assert client.post(f"{path}?org=rival", theirs | {"org": None})[0] == 403
    assert client.request("DELETE", "/articles/x?org=rival")[0] == 403
    assert kafka.consume(f"^{topics.prefix}") == []

    operator = environment["EARFUL_TOKEN"]
    assert client.post("/comments", {"org": "global", "text": "Hello"}, token=operator)[0] == 400
    assert client.post("/comments", [theirs, {"id": "y", "text": "Hello"}], token=operator)[0] == 202
    assert {id: one["org"] for id, one in by_id(kafka.events(topics.comments)).items()} == {
        "x": "rival",
        "y": "default",
    }


def test_a_bad_request_is_refused_whole_with_its_reason(adapter, kafka, topics):
    client = adapter(EARFUL_HTTP_MAX_BYTES=2_000_000)
    status, answer = client.post("/comments", [{"text": "Fine"}, {"text": 7}, None])
    assert (status, [fault["index"] for fault in answer["refused"]]) == (400, [1, 2])
    as_json = {"Content_Type": "application/json"}
    for body, headers, expected in [
        (b"", as_json, 400),
        (b'{"text": "private', as_json, 400),
        (b'{"text": "private \xff"}', as_json, 400),
        (b'{"text": "private \\ud800"}', as_json, 400),
        (b"[" * 100_000, as_json, 400),
        (b'{"text": "private", "a": ' + b"[" * 50 + b"]" * 50 + b"}", as_json, 400),
        (b"private", {"Content_Encoding": "gzip"}, 400),
        (b"name=private", {}, 400),
        (b"<private/>", {"Content_Type": "application/xml"}, 415),
        ({"text": "private " * 120_000}, {}, 413),
        ([{"text": "private"}] * 10_001, {}, 413),
        (b" " * 2_000_001, as_json, 413),
        (gzip.compress(b" " * 50_000_000), as_json | {"Content_Encoding": "gzip"}, 413),
    ]:
        status, answer = client.post("/comments", body, **headers)
        assert status == expected, answer
        assert "private" not in answer["error"]
    assert kafka.consume(topics.comments) == []
    assert "private" not in client.served.log
    assert client.served.metric("earful_refused_inputs_total", channel="http", reason="size") == 4


def test_one_organisation_over_its_rate_does_not_slow_another(adapter, environment):
    client = adapter(EARFUL_HTTP_RECORD_RATE=1)
    assert client.post("/comments", [{"text": "Hello"}] * 600)[0] == 202
    assert client.post("/comments", {"text": "Hello"})[0] == 429
    assert 400 < int(client.headers["Retry-After"]) <= 600
    assert client.post("/comments", {"text": "Hello"}, token=environment["EARFUL_TOKEN"])[0] == 202


def test_one_organisation_s_stalled_uploads_leave_room_for_another(adapter, environment):
    client = adapter(EARFUL_HTTP_HELD_BYTES=2000)
    with socket.create_connection(("127.0.0.1", client.served.environment["EARFUL_HTTP_PORT"])) as stalled:
        head = f"POST /comments HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {client.token}\r\nContent-Length: 1000"
        stalled.sendall(f"{head}\r\n\r\n".encode())
        eventually(lambda: client.post("/comments", {"text": "Hello"})[0] == 503)
        assert client.post("/comments", {"text": "Hello"}, token=environment["EARFUL_TOKEN"])[0] == 202
    eventually(lambda: client.post("/comments", {"text": "Hello"})[0] == 202)


def test_feedback_and_articles_reach_their_topics(adapter, kafka, topics):
    client = adapter()
    assert client.post("/feedback", {"id": "c-1", "complaint": "yes", "topics": []})[0] == 202
    assert client.post("/feedback", {"id": "c-1"})[0] == 400
    assert kafka.events(topics.feedback) == [{"org": "acme", "id": "c-1", "complaint": True, "topics": []}]
    assert client.post("/articles", {"id": "bags/lost", "title": "Lost bags", "body": "Call us."})[0] == 202
    assert client.request("DELETE", "/articles/bags/lost")[0] == 202
    added, deleted = kafka.consume(topics.articles)
    assert (added.key(), json.loads(added.value())["title"]) == (b"acme/bags/lost", "Lost bags")
    assert (deleted.key(), deleted.value()) == (b"acme/bags/lost", None)


def test_the_openapi_page_stands_alone_and_its_examples_work(adapter):
    client = adapter()
    status, page = client.request("GET", "/docs", token="")
    assert status == 200 and "POST /comments" in page and "//" not in page and "<script" not in page
    paths = client.request("GET", "/openapi.json", token="")[1]["paths"]
    for path in ("/comments", "/feedback", "/articles"):
        assert client.post(path, paths[path]["post"]["requestBody"]["content"]["application/json"]["example"])[0] == 202


def test_while_kafka_is_away_nothing_is_accepted_or_marked_done(adapter, children, tmp_path):
    broker, address = start_kafka(children, tmp_path / "kafka")
    client = adapter(EARFUL_KAFKA=address, EARFUL_PUBLISH_SECONDS=3, EARFUL_DROP_FOLDER=tmp_path / "drop")
    eventually(lambda: client.post("/comments", {"text": "Hello"})[0] == 202)
    broker.process.send_signal(signal.SIGSTOP)
    letter = tmp_path / "drop" / "letter.txt"
    letter.write_text("My bag was lost.")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: client.post("/comments", {"text": "Hello"}), range(12)))
    assert all(status == 503 and "Kafka" in answer["error"] for status, answer in answers)
    assert client.headers["Retry-After"]
    time.sleep(3)
    assert letter.exists()
    broker.process.send_signal(signal.SIGCONT)
    eventually(lambda: client.post("/comments", {"text": "Hello"})[0] == 202)
    eventually(lambda: not letter.exists())
