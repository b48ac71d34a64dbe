"""The recommender's process, against real Kafka and Redis."""

import json
import os

import httpx
import msgspec
import pytest

from earful.events import Article, Comment, Routed
from earful.intake.records import encode_feedback
from earful.tokens import Tokens
from tests.recommending.examples import HELP, MANUALS, run_documented, shop_floor
from tests.servers import eventually

TRACE = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def publish(kafka, topic, articles):
    keys = [f"{article.org}/{article.id}" for article in articles]
    kafka.produce(topic, list(map(msgspec.json.encode, articles)), keys)


def routed(id, org, text, revision=0):
    decisions = True, 0.9, False, "baggage", 0.9, (), (), "baggage", "normal", "", "none", (), "global@1", revision
    return msgspec.json.encode(Routed(id, org, Comment(text), *decisions))


def post(url, token, body, **query):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.post(f"{url}/recommend", json=body, params=query, headers=headers, trust_env=False, timeout=60)


def ids(event):
    return [article["id"] for article in event["articles"]]


def best(url, token, org, text):
    return ids(post(url, token, {"org": org, "text": text}).json())[:1]


def test_routed_comments_get_their_own_organisations_articles(kafka, topics, serve):
    publish(kafka, topics.articles, HELP + MANUALS)
    kafka.produce(topics.articles, [b"not json"], ["airline/broken"])
    text = "My baggage is lost"
    kafka.produce(topics.routed("stranger", "baggage"), [routed("s", "stranger", text)])
    kafka.produce(topics.routed("works", "baggage"), [routed("w", "works", text), routed("x", "airline", text), b"{"])
    cases = [routed("moved", "airline", text, revision=1), routed("a", "airline", text)]
    kafka.produce(topics.routed("airline", "baggage"), cases, headers=[("traceparent", TRACE)])

    recommender = serve("recommender", EARFUL_RECOMMENDATIONS=2)

    (message,) = kafka.consume(topics.recommendations("airline"), 1)
    event = json.loads(message.value())
    assert (message.key(), event["id"], event["org"], ids(event)[0], len(ids(event))) == (
        b"a",
        "a",
        "airline",
        "bags",
        2,
    )
    assert message.headers() == [("traceparent", TRACE)]
    assert [(it["id"], it["articles"]) for it in kafka.events(topics.recommendations("works"), 1)] == [("w", [])]
    letters = kafka.consume(topics.dead_letters, 3)
    assert {letter.value() for letter in letters} == {b"not json", b"{", routed("x", "airline", text)}
    assert not kafka.topics(topics.recommendations("stranger"))
    assert recommender.metric("earful_indexed_articles") == len(HELP + MANUALS)
    assert recommender.metric("earful_recommendations_total", outcome="none") == 1
    assert text not in recommender.log
    assert recommender.stop() == 0


def test_a_token_is_answered_from_its_own_organisations_articles_as_they_change(kafka, topics, serve, tmp_path):
    publish(kafka, topics.articles, HELP)
    url, tokens, case = serve("recommender").url, Tokens.from_settings(), {"text": "My baggage is lost"}
    airline, rival = tokens.issue("airline"), tokens.issue("rival")

    answer = post(url, airline, case | {"id": "c-1"}, top=1).json()
    assert (answer["id"], answer["org"], ids(answer)) == ("c-1", "airline", ["bags"])
    assert len(ids(post(url, tokens.token, case | {"org": "airline", "top": 4}).json())) == 4
    assert ids(run_documented(1, tmp_path, EARFUL_RECOMMENDER=url)) == ["bags"]
    assert ids(post(url, rival, case).json()) == []
    assert post(url, rival, case | {"org": "airline"}).status_code == 403
    assert post(url, rival, case, org="airline").status_code == 403
    assert post(url, "wrong", case).status_code == 401
    for bad in ({}, [], {"text": "x" * 1_000_000}, case | {"top": 0}, case | {"top": "many"}):
        assert post(url, airline, bad).status_code == 400

    publish(kafka, topics.articles, [Article("airline", "pets", "Skis and surfboards")])
    eventually(lambda: best(url, airline, "airline", "Can I take my skis?") == ["pets"])
    # A record that claims another organisation's article is bad, and a bad record withdraws what its key names.
    kafka.produce(topics.articles, [msgspec.json.encode(HELP[0]), b"{"], ["rival/bags", "airline/pets"])
    eventually(lambda: best(url, airline, "airline", "Can I take my skis?") != ["pets"])
    assert ids(post(url, rival, case).json()) == []


def test_a_new_replica_answers_only_once_it_has_caught_up(kafka, topics, serve):
    filler = [Article("airline", f"{number}", f"Notice {number}", f"Gate G{number}") for number in range(30_000)]
    publish(kafka, topics.articles, [Article("airline", "old", "Lost baggage"), *filler, HELP[0]])
    kafka.produce(topics.articles, [None], ["airline/old"])
    url = serve("recommender", wait=False).url

    def answer():
        try:
            response = post(url, os.environ["EARFUL_TOKEN"], {"org": "airline", "text": "My baggage is lost"})
        except httpx.ConnectError:
            return None
        assert response.status_code in (200, 503)
        return response.status_code == 200 and response.json()

    first = ids(eventually(answer))
    assert first[0] == "bags"
    assert "old" not in first


@pytest.mark.timeout(1500)
def test_on_the_stack_an_article_is_offered_until_it_is_deleted(stack):
    kafka, url, token = stack.kafka, stack.settings["EARFUL_RECOMMENDER"], stack.settings["EARFUL_TOKEN"]
    text = "My baggage was lost at JFK and nobody has called me"

    def recommended_for(id, count):
        kafka.produce("earful.comments", [{"id": id, "org": "help-desk", "text": text}])
        return {event["id"]: ids(event) for event in kafka.events("earful.recommendations.help-desk", count)}[id]

    publish(kafka, "earful.articles", [msgspec.structs.replace(article, org="help-desk") for article in HELP])
    eventually(lambda: best(url, token, "help-desk", text) == ["bags"])
    assert recommended_for("before", 1)[0] == "bags"
    kafka.produce("earful.articles", [None], ["help-desk/bags"])
    eventually(lambda: best(url, token, "help-desk", text) != ["bags"])
    assert "bags" not in recommended_for("after", 2)


@pytest.mark.timeout(1500)
def test_on_the_stack_feedback_trains_a_ranker_that_can_be_rolled_back(stack):
    kafka, url, token = stack.kafka, stack.settings["EARFUL_RECOMMENDER"], stack.settings["EARFUL_TOKEN"]
    text = "Somebody should look at the vantrop"
    publish(kafka, "earful.articles", MANUALS)
    eventually(lambda: best(url, token, "works", "Servicing the kiln") == ["kiln"])
    assert best(url, token, "works", text) != ["kiln"]
    kafka.produce("earful.feedback", list(map(encode_feedback, shop_floor(150))))
    eventually(lambda: best(url, token, "works", text) == ["kiln"], 300)
    assert post(url, token, {"org": "works", "text": text}).json()["model"].startswith("works@")
    assert stack.run("models", "rollback", "--org", "works").returncode == 0
    eventually(lambda: post(url, token, {"org": "works", "text": text}).json()["model"].startswith("global@"))
