import json
import re
import shlex
import subprocess
from pathlib import Path

from earful.tokens import Tokens
from earful_services.stack.servers import free_port
from tests.processes import EARFUL


def earful(*arguments, stdin=""):
    return subprocess.run([*EARFUL, *map(str, arguments)], input=stdin, capture_output=True, text=True)


def test_send_publishes_the_good_rows_and_names_the_bad(kafka, topics, tmp_path):
    cards = tmp_path / "cards.csv"
    cards.write_text("Remarks,Seat\nCold food,1A\nLate, rude,2B\nCold food,1A\n")
    for _ in range(2):
        sent = earful("send", cards, "--org", "acme", "--refused", tmp_path / "refused")
        assert sent.returncode == 1 and f"{cards}:3: " in sent.stderr
        assert json.loads(sent.stdout) == {"topic": topics.comments, "published": 2, "refused": 1}
    records = kafka.consume(topics.comments)
    assert len(records) == 4 and len({record.key() for record in records}) == 2
    assert all(json.loads(record.value())["id"] == record.key().decode() for record in records)


def test_send_says_so_when_kafka_is_away(environment, monkeypatch):
    monkeypatch.setenv("EARFUL_KAFKA", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("EARFUL_PUBLISH_SECONDS", "0.5")
    sent = earful("send", "-", stdin="My bag was lost\n")
    assert sent.returncode == 1 and "It has the first 0" in sent.stderr and "Traceback" not in sent.stderr


def test_feedback_is_published_with_or_without_text(kafka, topics):
    assert (
        earful("feedback", "-", stdin="id;text;Complaint;Topics\n1;;Yes;bags|fees\n2;Lovely;FALSE;\n").returncode == 0
    )
    assert sorted(kafka.events(topics.feedback), key=lambda event: event["id"]) == [
        {"org": "default", "id": "1", "complaint": True, "topics": ["bags", "fees"]},
        {"org": "default", "id": "2", "complaint": False, "text": "Lovely"},
    ]


def test_articles_are_published_and_deleted(kafka, topics, tmp_path):
    (help := tmp_path / "help").mkdir()
    (help / "bags.md").write_text("# Lost bags\nCall us.")
    for arguments in ([help], ["--delete", "bags.md"], [help, "--withdraw"]):
        assert earful("articles", *arguments, "--org", "acme").returncode == 0
    records = kafka.consume(topics.articles)
    assert [(one.key(), one.value() is None) for one in records] == [
        (b"acme/bags.md", gone) for gone in (False, True, True)
    ]


def test_a_token_can_be_revoked_and_replaced(environment, monkeypatch):
    first, second = (earful("token", "acme", "--serial", serial).stdout.strip() for serial in (1, 2))
    assert Tokens.from_settings().caller(first).org == "acme"
    monkeypatch.setenv("EARFUL_REVOKED_TOKENS", "acme.1")
    monkeypatch.setenv("EARFUL_TOKEN_SECRET", f"{'n' * 32},{environment['EARFUL_TOKEN_SECRET']}")
    assert Tokens.from_settings().caller(first) is None
    assert Tokens.from_settings().caller(second).org == "acme"
    assert earful("token", "global").returncode == 1


def test_the_commands_in_the_docs_work(adapter, kafka, topics, tmp_path, monkeypatch):
    monkeypatch.setenv("EARFUL_HTTP", adapter().served.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    script = f'earful() {{ {shlex.join(EARFUL)} "$@"; }}\n'
    for page in ("inputs.md", "adapter.md"):
        text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
        script += "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    assert {(event["org"], event["text"]) for event in kafka.events(topics.comments)} == {
        ("airline", text) for text in ("The tea was cold", "My bag was lost at JFK", "Lovely crew")
    }
    assert (len(kafka.consume(topics.feedback)), len(kafka.consume(topics.articles))) == (1, 2)
