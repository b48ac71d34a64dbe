import json

import msgspec
import pytest
from click.testing import CliRunner

from earful.models.bundle import Bundle
from earful_services.cli.main import main
from tests.training.shop import shop


def written(path, rows, *lines):
    records = [msgspec.to_builtins(it.feedback) | {"text": it.comment.text} for it in rows]
    path.write_text("\n".join([*map(json.dumps, records), *lines]))
    return path


def earful(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "shop.bundle"


@pytest.mark.parametrize("method", ["auto", "fit", "evolve"])
def test_train_then_evaluate(tmp_path, out, method):
    trained = earful("train", written(tmp_path / "train.jsonl", shop(150)), "--out", out, "--method", method)
    assert trained.exit_code == 0
    assert json.loads(trained.stdout)["method"] == method
    test = written(tmp_path / "test.jsonl", shop(50, seed=1))
    found = json.loads(earful("evaluate", test, "--model", out, "--plot", tmp_path / "curves.png").stdout)
    assert found["model"] == Bundle.load(out).name and found["model"].startswith("shop@")
    assert found["metrics"]["department"]["classes"]["bakery"]["f1"] > 0.9
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("line", ["{broken", '{"org": "shop", "id": "unheard-of", "complaint": true}'])
def test_a_bad_row_fails_the_command_but_the_rest_are_learned_from(tmp_path, out, line):
    assert earful("train", written(tmp_path / "train.jsonl", shop(60), line), "--out", out).exit_code == 1
    assert Bundle.load(out).record["data"]["comments"] == 60


def test_two_organisations_are_not_mixed_unless_the_operator_says_so(tmp_path, out):
    file = written(tmp_path / "train.jsonl", shop(60), '{"org": "rival", "text": "stale bun", "complaint": true}')
    refused = earful("train", file, "--out", out)
    assert refused.exit_code == 1 and "rival" in refused.stderr and not out.exists()
    assert earful("train", file, "--out", out, "--global").exit_code == 0
    assert Bundle.load(out).org == "global" and all(part.shared for part in Bundle.load(out).parts)


def test_a_bundle_that_could_not_be_written_is_refused_before_training(tmp_path):
    refused = earful("train", written(tmp_path / "train.jsonl", shop(5)), "--out", tmp_path / "no" / "shop.bundle")
    assert refused.exit_code == 2 and "no folder" in refused.stderr


def test_article_labels_alone_train_and_evaluate_the_ranker(tmp_path, out):
    names = ["bakery", "garden", "tills"]
    bodies = ["Stale bread, cake or pastry.", "A faulty shovel, seeds or fence.", "Your receipt, coins or voucher."]
    articles = [json.dumps({"id": name, "title": name, "body": body}) for name, body in zip(names, bodies, strict=True)]
    rows = shop(40, heads=["department"])
    for it in rows:
        it.feedback.articles, it.feedback.department = (it.feedback.department,), None
    files = written(tmp_path / "cases.jsonl", rows), "--articles", written(tmp_path / "articles.jsonl", [], *articles)
    assert earful("train", *files, "--out", out).exit_code == 0
    assert not Bundle.load(out).part("ranker").shared
    assert json.loads(earful("evaluate", *files, "--model", out).stdout)["ranker"]["hit@1"] > 0.9
