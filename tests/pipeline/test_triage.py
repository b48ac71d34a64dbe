import json
import select
import subprocess

from tests import corpora
from tests.processes import EARFUL, FIRST_START_SECONDS, without_settings

LOST = "My bagage was lost at JFK and my suitcase is still missing"
THANKS = "Thank you to the wonderful crew, it was a lovely flight"


def decisions(events):
    return [event | {"due": None, "comment": event["comment"] | {"received_at": None}} for event in events]


def test_the_starting_model_routes_from_the_first_minute(triage):
    texts = [LOST, THANKS, "???", "Der Koffer ist leider nicht angekommen und niemand hilft mir", "我的行李丢了"]
    lost, thanks, *unclear = triage([{"text": text} for text in texts])
    assert (lost["org"], lost["route"], lost["response"]) == ("default", "baggage", "acknowledge")
    assert lost["model"].startswith("global@")
    assert any("baggage" in reason or "lost" in reason for reason in lost["reasons"])
    assert (thanks["route"], thanks["response"]) == ("compliments", "thank_you")
    assert [event["route"] for event in unclear] == ["review"] * 3


def test_each_organisation_gets_its_own_rules_and_the_input_keeps_its_order(triage, tmp_path):
    (tmp_path / "rules.toml").write_text("[[strict.priorities]]\npriority = 'urgent'\nwords = ['jfk']")
    settings = {"EARFUL_ORGANISATIONS": str(tmp_path / "rules.toml")}
    orgs = ["a", "strict", "b", "strict", "a", "strict"]
    rows = [{"id": str(n), "org": org, "text": THANKS if n == 3 else LOST} for n, org in enumerate(orgs)]
    events = triage(rows, **settings)
    assert [(event["id"], event["org"]) for event in events] == [(row["id"], row["org"]) for row in rows]
    assert [event["priority"] for event in events] == ["normal", "urgent", "normal", "low", "normal", "urgent"]
    assert decisions(events[1:2]) == decisions(triage(rows[1:2], **settings))


def test_a_bad_row_is_reported_while_the_rest_go_through():
    lines = '{"text": "first"}\n{"text": \n{"text": "third"}\n'
    ended = subprocess.run(
        [*EARFUL, "triage", "-"], input=lines, env=without_settings(), capture_output=True, text=True
    )
    assert ended.returncode == 1
    assert len(ended.stdout.splitlines()) == 2
    assert "standard input:2" in ended.stderr


def test_a_piped_comment_is_answered_before_the_next_comes_and_a_closed_output_ends_it_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*EARFUL, "triage", "-"], env=without_settings(), bufsize=0, **pipes) as process:
        for text, route in ((LOST, "baggage"), (THANKS, "compliments")):
            process.stdin.write(json.dumps({"text": text}).encode() + b"\n")
            assert select.select([process.stdout], [], [], FIRST_START_SECONDS)[0]
            assert json.loads(process.stdout.readline())["route"] == route
        process.stdout.close()
        process.stdin.write(b'{"text": "nobody is listening"}\n')
        process.stdin.close()
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 1


@corpora.needs_shared
def test_a_fitted_model_meets_the_airline_targets_and_never_reads_labels(triage, tmp_path):
    bundle = tmp_path / "airline.bundle"
    command = [*EARFUL, "train", corpora.path("airline", "train"), "--method", "fit", "--out", bundle]
    subprocess.run(command, env=without_settings(), check=True, capture_output=True)
    rows, events = corpora.records("airline", "test"), triage(corpora.path("airline", "test"), "--model", bundle)
    for label, target in (("complaint", 0.85), ("department", 0.67)):
        right = [row[label] == event[label] for row, event in zip(rows, events, strict=True) if label in row]
        assert sum(right) / len(right) >= target
    assert sum(event["route"] == "review" for event in events) <= 0.3 * len(events)
    stripped = [{key: row[key] for key in ("id", "org", "text", "date")} for row in rows]
    assert decisions(triage(stripped, "--model", bundle)) == decisions(events)
