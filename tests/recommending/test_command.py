"""`earful recommend`, and the commands that train and evaluate a ranker."""

import json

import msgspec
import pytest
from click.testing import CliRunner

from earful.intake.records import encode_feedback
from earful_services.cli.main import main
from tests.recommending.examples import HELP, MANUALS, run_documented, shop_floor


@pytest.fixture
def written(tmp_path):
    def written(name, rows):
        (tmp_path / name).write_bytes(msgspec.json.Encoder().encode_lines(rows))
        return tmp_path / name

    return written


def earful(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def best(events):
    return [event["articles"][0]["id"] if event["articles"] else None for event in events]


def test_cases_get_their_own_organisations_articles_in_input_order(written, base):
    cases = [
        {"id": "1", "org": "airline", "text": "Can I pick a window seat?"},
        {"id": "2", "org": "works", "text": "Can I pick a window seat?"},
        {"id": "3", "org": "works", "text": "The kiln needs servicing"},
        {"id": "4", "org": "stranger", "text": "The kiln needs servicing"},
        {"id": "5", "org": "airline", "text": "My baggage is lost"},
    ]
    articles = written("articles.jsonl", HELP + MANUALS)
    result, events = earful("recommend", written("cases.jsonl", cases), "--articles", articles, "--top", 1)
    assert (result.exit_code, best(events)) == (0, ["seats", None, "kiln", None, "bags"])
    assert "No article is of the organisation 'stranger'" in result.stderr
    assert events[0] == {
        "id": "1",
        "org": "airline",
        "model": base.name,
        "articles": [{"id": "seats", "title": "Choosing a seat", "url": HELP[2].url, "score": pytest.approx(1, 0.2)}],
    }


def test_a_folder_of_pages_is_the_first_cases_organisations_alone(written, tmp_path):
    (tmp_path / "help").mkdir()
    for article in HELP:
        (tmp_path / "help" / f"{article.id}.md").write_text(f"# {article.title}\n\n{article.body}")
    cases = written("cases.jsonl", [{"org": org, "text": "My baggage is lost"} for org in ("airline", "rival")])
    _, (ours, theirs) = earful("recommend", cases, "--articles", tmp_path / "help")
    assert (ours["articles"][0]["title"], theirs["articles"]) == ("Lost baggage", [])


def test_the_manuals_example_works(tmp_path):
    assert best([run_documented(0, tmp_path)]) == ["bags.md"]


def test_a_bad_case_is_reported_and_the_rest_are_answered(written):
    cases = written("cases.jsonl", [{"org": "airline", "text": "refund"}, {"org": "Not An Org", "text": "refund"}])
    result, events = earful("recommend", cases, "--articles", written("articles.jsonl", HELP))
    assert (result.exit_code, best(events)) == (1, ["refunds"])


def test_no_articles_is_an_error(written, tmp_path):
    (tmp_path / "empty").mkdir()
    result, _ = earful("recommend", written("cases.jsonl", [{"text": "refund"}]), "--articles", tmp_path / "empty")
    assert result.exit_code == 1
    assert "no articles" in result.stderr


def test_a_ranker_is_trained_evaluated_and_used_with_no_broker(written, tmp_path):
    rows = [msgspec.Raw(encode_feedback(row)) for row in shop_floor(80)]
    articles, bundle = ("--articles", written("articles.jsonl", MANUALS)), tmp_path / "works.bundle"
    assert earful("train", written("train.jsonl", rows[:60]), *articles, "--out", bundle)[0].exit_code == 0
    _, (report,) = earful("evaluate", written("test.jsonl", rows[60:]), *articles, "--model", bundle)
    assert report["ranker"]["hit@1"] > 0.9
    cases = written("cases.jsonl", [{"org": "works", "text": "The merfle is making a noise"}])
    _, events = earful("recommend", cases, *articles, "--model", bundle)
    assert best(events) == ["loom"]
    assert events[0]["model"].startswith("works@")


def test_no_ranker_learns_from_or_is_measured_on_another_organisations_articles(written, tmp_path):
    cases = written("cases.jsonl", [msgspec.Raw(encode_feedback(row)) for row in shop_floor(20)])
    theirs = "--articles", written("articles.jsonl", HELP)
    for command in (("train", "--out", tmp_path / "works.bundle"), ("evaluate",)):
        result, _ = earful(*command, cases, *theirs)
        assert result.exit_code == 1
        assert "no article is of the organisation 'works'" in result.stderr.lower()
