"""The committed contract, against the code's types, AsyncAPI's own parser, and what intake really takes."""

import json
import os

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from contract.generate import documents
from earful.errors import Unusable
from earful.events import Article, Comment, Feedback
from earful.intake.records import comment_from, labelled_from, parse_article
from earful.settings import cache_folder
from tests.deploy.manifests import ROOT, run, tool

PARSER_VERSION = "3.6.3"
PARSE = """
const {Parser, fromFile} = require("@asyncapi/parser");
fromFile(new Parser(), process.argv[1]).parse().then(({document, diagnostics}) => console.log(JSON.stringify({
    problems: diagnostics.filter(found => found.severity <= 1).map(found => found.message),
    payloads: document?.messages().all().map(message => message.payload()?.title()),
})));
"""
INTAKE = {
    "comment": lambda record: comment_from(record, "origin"),
    "feedback": lambda record: labelled_from(record, "origin"),
    "article": lambda record: parse_article(b"acme/7", json.dumps(record).encode()),
}


def test_the_committed_documents_are_up_to_date():
    committed = [ROOT / "contract/asyncapi.yaml", *ROOT.glob("contract/schemas/*")]
    found = {str(path.relative_to(ROOT / "contract")): path.read_text() for path in committed}
    assert found == documents(), "run `python -m contract.generate`"


def test_asyncapis_own_parser_takes_the_document_and_finds_its_schemas(tmp_path):
    folder, npm = cache_folder(f"asyncapi-parser-{PARSER_VERSION}"), tool("npm", "nodejs")
    environment = os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"}
    if not (folder / "package-lock.json").exists():
        run(
            npm,
            "install",
            "--ignore-scripts",
            "--prefix",
            folder,
            f"@asyncapi/parser@{PARSER_VERSION}",
            env=environment,
        )

    def parsed(path):
        return json.loads(run("node", "-e", PARSE, path, cwd=folder, env=environment))

    titles = ["Comment", "Feedback", "Article", "Routed", "Reply", "Recommendation", None]
    assert parsed(ROOT / "contract/asyncapi.yaml") == {"problems": [], "payloads": titles}

    (tmp_path / "schemas").symlink_to(ROOT / "contract/schemas")
    (tmp_path / "wrong.yaml").write_text(documents()["asyncapi.yaml"].replace("action: send", "action: publish"))
    assert parsed(tmp_path / "wrong.yaml")["problems"]


scalars = st.sampled_from(
    [None, True, False, 0, 1, 7, 0.5, "", "acme", "7", "yes", "80%", "a; b", "phone", "2026-12-01"]
)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.just("tier"), scalars)
GOOD = {
    "comment": ({"text": "My bag is lost"}, [*Comment.__struct_fields__, "complaint", "booking"]),
    "feedback": ({"id": "c-1", "complaint": True}, [*Feedback.__struct_fields__, "text", "subject", "booking"]),
    "article": ({"title": "Lost bags"}, [*Article.__struct_fields__, "section"]),
}


@pytest.mark.parametrize("kind", GOOD)
@settings(derandomize=True, deadline=None, max_examples=250)
@given(data=st.data())
def test_whatever_intake_takes_is_valid(validators, kind, data):
    good, keys = GOOD[kind]
    record = good | data.draw(st.dictionaries(st.sampled_from(keys), values, max_size=2))
    try:
        INTAKE[kind](record)
    except Unusable:
        assume(False)
    validators[kind].validate(record)


@pytest.mark.parametrize(
    ("kind", "record"),
    [
        ("comment", {"subject": "No text"}),
        ("comment", {"text": None}),
        ("comment", {"text": ["Lost"]}),
        ("comment", {"text": "Lost", "org": "Acme Air"}),
        ("comment", {"text": "Lost", "org": "global"}),
        ("comment", {"text": "Lost", "id": "x" * 256}),
        ("feedback", {"id": "c-1"}),
        ("feedback", {"complaint": True}),
        ("feedback", {"id": "c-1", "department": ["baggage"]}),
        ("feedback", {"id": "c-1", "topics": [{"name": "bags"}]}),
        ("article", {"url": "https://example.com/"}),
        ("article", {"title": {"en": "Lost bags"}}),
    ],
)
def test_a_producers_usual_mistakes_fail_the_schema_as_they_fail_intake(validators, kind, record):
    with pytest.raises(Unusable):
        INTAKE[kind](record)
    assert not validators[kind].is_valid(record)
