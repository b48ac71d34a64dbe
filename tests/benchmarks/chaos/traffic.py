"""Numbered comments going in and coming out, as clients that share no code with Earful see them."""

import http.client
import json
import threading
import time
import urllib.request
from collections import Counter
from contextlib import closing
from importlib.resources import files

ORG = "chaos"
CHUNK = 500
LABELLED_EVERY = 50
TRICKLE_RATE = 1000

_TEXTS = [json.loads(line)["text"] for line in (files("earful") / "starter/airline.jsonl").read_bytes().splitlines()]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def comment(name, number=0):
    return {"id": name, "org": ORG, "text": f"{_TEXTS[number % len(_TEXTS)]} ({name})"}


def label(name):
    return {"id": name, "org": ORG, "complaint": True, "department": "baggage"}


class Background(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.stopping, self.failure = False, None

    def run(self):
        try:
            self.work()
        except Exception as error:
            self.failure = error

    def finish(self):
        self.stopping = True
        self.join()
        if self.failure:
            raise self.failure


class Upstream(Background):
    """Sends chunks by turns through the adapter and straight to Kafka. Each is sent until it is accepted.

    Past `count` it slows to a trickle, so that a fault which lasts longer still happens under load.
    """

    def __init__(self, kafka, topics, url, token, count, rate):
        super().__init__()
        self.comments, self.labels = set(), set()
        self.abandoned, self._rate = False, rate
        self._topics, self._url, self._token, self._count = topics, url, token, count
        self._producer = kafka.producer()

    def work(self):
        start = 0
        while not self.abandoned and (start < self._count or not self.stopping):
            due = time.monotonic() + CHUNK / (self._rate if start < self._count else TRICKLE_RATE)
            comments = [comment(f"c{number}", number) for number in range(start, start + CHUNK)]
            self.send(comments, comments[::LABELLED_EVERY], by_http=start // CHUNK % 2)
            start += CHUNK
            time.sleep(max(0, due - time.monotonic()))

    def send(self, comments, labelled, by_http):
        labels = [label(one["id"]) for one in labelled]
        for kind, events, accepted in (("comments", comments, self.comments), ("feedback", labels, self.labels)):
            (self._post if by_http else self._produce)(kind, events)
            accepted.update([event["id"] for event in events])

    def _produce(self, kind, events):
        reports = []
        for event in events:
            self._producer.produce(
                getattr(self._topics, kind), json.dumps(event), event["id"], on_delivery=lambda e, _: reports.append(e)
            )
        while len(reports) < len(events) and not self.abandoned:
            self._producer.flush(0.1)
        assert not any(reports), reports

    def _post(self, kind, events):
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self._url}/{kind}", json.dumps(events).encode(), headers)
        while not self.abandoned:
            try:
                with _direct.open(request, timeout=60) as answer:
                    assert json.load(answer)["accepted"] == len(events)
                    return
            except (OSError, http.client.HTTPException) as error:
                assert getattr(error, "code", 503) in (429, 503), error
                time.sleep(0.2)


class Downstream(Background):
    """Counts by key what reaches the routed topics (as revision 0), the recommendations and the dead letters."""

    def __init__(self, kafka, topics):
        super().__init__()
        self.routed, self.dead, self.recommended = Counter(), Counter(), set()
        self.probes = {}
        self._kafka, self._topics = kafka, topics

    def work(self):
        pattern = rf"^{self._topics.prefix}\.(routed\.|recommendations\.|dead-letters)"
        with closing(self._kafka.follow(pattern)) as arriving:
            while not self.stopping:
                for message in next(arriving):
                    self._count(message.topic(), (message.key() or b"").decode(), message.value())

    def _count(self, topic, key, value):
        if topic == self._topics.dead_letters:
            self.dead[key] += 1
        elif topic == self._topics.recommendations(ORG):
            self.recommended.add(key)
        elif b'"revision":0' in value:
            if key.startswith("probe"):
                self.probes[key] = json.loads(value)
            self.routed[key] += 1
