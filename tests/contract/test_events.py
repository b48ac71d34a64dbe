"""docs/events.md and examples/, against the running stack."""

import json
import re
import shlex
import sqlite3
import sys
from collections import defaultdict

import yaml
from jsonschema import Draft7Validator

from tests.deploy.manifests import ROOT, posted, run
from tests.servers import eventually

PAGE = (ROOT / "docs/events.md").read_text()
CHANNELS = yaml.safe_load((ROOT / "contract/asyncapi.yaml").read_text())["channels"]
TRACE = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def examples():
    """The JSON under each of the page's headings."""
    found = defaultdict(list)
    for section in PAGE.split("\n## ")[1:]:
        for block in re.findall(r"```json\n(.*?)```", section, re.DOTALL):
            found[section.partition("\n")[0].lower()].append(json.loads(block))
    return found


def topic(channel, org=""):
    """The pattern of an organisation's topics on a channel."""
    return "^" + CHANNELS[channel]["address"].replace(".", r"\.").format(org=org, route="[^.]+") + r"\Z"


def recommended(stack, comment):
    url = f"{stack.settings['EARFUL_RECOMMENDER']}/recommend"
    return json.loads(posted(url, comment, stack.settings["EARFUL_TOKEN"]))


def test_the_pages_examples_are_valid_and_its_topics_are_the_contracts(validators):
    assert examples().keys() == validators.keys()
    for kind, its in examples().items():
        for example in its:
            validators[kind].validate(example)
    addresses = {channel["address"].replace("{", "<").replace("}", ">") for channel in CHANNELS.values()}
    assert set(re.findall(r"^\| `(earful\.\S+)`", PAGE, re.MULTILINE)) == addresses


def test_the_pages_inputs_give_valid_events_of_every_kind(stack, validators):
    org, kafka = "contract", stack.kafka
    sent = {kind: [example | {"org": org} for example in its] for kind, its in examples().items()}
    kafka.produce(CHANNELS["article"]["address"], sent["article"], keys=[f"{org}/lost-bag"])
    eventually(lambda: recommended(stack, sent["comment"][0])["articles"])
    keys = [str(comment["id"]) for comment in sent["comment"]]
    kafka.produce(CHANNELS["comment"]["address"], sent["comment"], keys, headers=[("traceparent", TRACE)])
    first = kafka.consume(topic("routed", org), len(keys))
    kafka.produce(CHANNELS["feedback"]["address"], sent["feedback"])

    received = {
        "routed": kafka.consume(topic("routed", org), len(keys) + 2),
        "reply": kafka.consume(topic("reply", org), 1),
        "recommendation": kafka.consume(topic("recommendation", org), len(keys)),
    }
    for kind, messages in received.items():
        declared = validators[kind].schema["properties"]
        for message in messages:
            validators[kind].validate(event := json.loads(message.value()))
            assert event.keys() <= declared.keys()
            assert message.key().decode() == event["id"]
    assert all(dict(message.headers())["traceparent"] == TRACE for message in first + received["recommendation"])
    routed = {(event["id"], event["revision"]): event for event in (json.loads(m.value()) for m in received["routed"])}
    assert routed["1042", 0]["comment"]["fields"] == {"booking": "QX7"}
    assert routed["1042", 0]["comment"]["source"] == "telephone"
    assert (routed["c-1", 1]["route"], routed["c-1", 1]["decided_by"]) == ("refunds", "desk-4")
    assert any(json.loads(message.value())["articles"] for message in received["recommendation"])


def test_a_dead_letter_has_the_contracts_headers(stack):
    stack.kafka.produce(CHANNELS["comment"]["address"], [b"<comment/>"], keys=["xml"])
    letters = stack.kafka.consume(topic("deadLetter"), until=lambda seen: any(it.key() == b"xml" for it in seen))
    letter = next(it for it in letters if it.key() == b"xml")
    headers = {name: value.decode() for name, value in letter.headers()}
    Draft7Validator(CHANNELS["deadLetter"]["messages"]["deadLetter"]["headers"]).validate(headers)
    assert (letter.value(), headers["stage"]) == (b"<comment/>", "featurizer")


def test_the_example_department_sees_a_case_once_and_lets_it_go_when_it_is_moved(stack, children, tmp_path):
    org, kafka = "examples", stack.kafka
    words = {
        "python": sys.executable,
        "$EARFUL_KAFKA": kafka.address,
        "airline": org,
        "cases.db": tmp_path / "cases.db",
    }
    producer, department = (
        [words.get(word, ROOT / word if word.endswith(".py") else word) for word in shlex.split(line)]
        for line in re.findall(r"^python examples/.*", PAGE, re.MULTILINE)
    )
    consumer = children.start("department", department)

    def said():
        assert consumer.running, consumer.last_words()
        return re.findall(r'^(open|handed on) "(.*)"$', consumer.log.read_text(), re.MULTILINE)

    for _ in range(2):
        run(*producer)
    routed = kafka.events(topic("routed", org), 2)
    assert [event["route"] for event in routed] == ["baggage", "baggage"]
    kafka.produce("earful.feedback", [{"org": org, "id": "c-2", "department": "refunds"}])
    eventually(lambda: len(said()) > 1)
    # The first revision is delivered once more, late, and then a new case.
    kafka.produce(f"earful.routed.{org}.baggage", [routed[0], routed[0] | {"id": "c-3"}])
    eventually(lambda: ("open", "c-3") in said())

    assert said() == [("open", "c-2"), ("handed on", "c-2"), ("open", "c-3")]
    consumer.process.terminate()
    assert consumer.process.wait(60) == 0
    cases = sqlite3.connect(tmp_path / "cases.db").execute("SELECT id, revision, ours FROM cases ORDER BY id")
    assert cases.fetchall() == [("c-2", 1, 0), ("c-3", 0, 1)]
    assert kafka.committed(f"{org}.baggage", f"earful.routed.{org}.baggage") == 5
