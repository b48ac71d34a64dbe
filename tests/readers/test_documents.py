import json
import os
import pty
import subprocess
import sys

import msgspec
import pytest

from earful.events import Comment, Routed
from tests.corpora import SHARED, needs_shared

RECORDS = [{"id": "1", "text": "Café\u2028closed", "email": "a@b.c"}, {"id": "2", "text": "Fine"}]
READER = """import click
from earful_services.cli.inputs import input_options
@click.command()
@input_options
def command(inputs):
    print([comment.text for batch in inputs.comments() for comment in batch][:3])
    inputs.exit_if_refused()
command()"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"comments": RECORDS}),
        '{"results": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "\n]}",
    ],
)
def test_json_in_any_layout_follows_the_topic_s_contract(read, content, encoding):
    result = read("comments.json", content.encode(encoding))
    assert [(one.text, one.fields) for one in result.items] == [
        ("Café\u2028closed", {"email": "a@b.c"}),
        ("Fine", None),
    ]


def test_bad_json_costs_one_line_or_one_item(read):
    result = read("a.jsonl", b'{"text": "One"}\n{"text": \n\n{"text": "\xff"}\nnull\n{"id": 1}\n{"text": "Two"}')
    assert result.texts == ["One", "Two"]
    assert [line.split(":")[1] for line in result.said.splitlines()[:-1]] == ["2", "4", "5", "6"]
    result = read("a.json", json.dumps([{"text": "One"}, {"text": 2}, {"text": "Two"}], indent=1))
    assert result.texts == ["One", "Two"] and "a.json:5: text must be" in result.said


def test_routed_events_keep_their_decisions_or_give_back_their_comments(read):
    event = Routed(
        "1", "acme", Comment("Late"), True, 1, False, "bags", 1, (), (), "bags", "low", "", "none", (), "", 0
    )
    result = read("a.jsonl", msgspec.json.encode(event) + b'\n{"text": "Cold"}', "routed_or_labelled", org="other")
    assert result.items == [event] and "a.jsonl:2: the record is not a routed event" in result.said
    assert read("a.jsonl").items[0] == Comment("Late", "1", "acme")
    assert read("a.csv", "text,complaint\nLate,yes", "routed_or_labelled").items[0].feedback.complaint


def test_nested_json_is_mapped_by_its_path(read):
    assert read("a.jsonl", '{"text": "x", "answer": {"why": "Late"}}', mapping={"text": "answer.why"}).texts == ["Late"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "zendesk.json",
            '{"tickets": [{"id": 7, "description": "Late", "requester_id": 1, "via": {"channel": "voice"}}]}',
        ),
        ("freshdesk.json", '[{"id": 7, "description": "<div>Late</div>", "responder_id": null, "source": 3}]'),
        ("zendesk.csv", "Id,Requester,Assignee,Subject,Via\n7,Ann,Bo,Late,Phone call\n"),
        ("freshdesk.csv", "Ticket ID,Description,Status,Source\n7,Late,Open,Phone\n"),
        ("salesforce.csv", "Id,CaseNumber,Origin,Description\n7,0001,Phone,Late\n"),
        ("other.csv", "id,comment,status,source\n7,Late,Closed,phone\n"),
    ],
)
def test_exported_tickets_need_no_mapping_and_are_never_answered(read, name, content):
    [one] = read(name, content).items
    assert (one.id, one.text, one.source, one.origin, one.historical) == ("7", "Late", "telephone", None, True)
    assert not read(name, historical=False).items[0].historical


@needs_shared
def test_every_sample_export_gives_its_comments_or_the_cause(read):
    counts = {
        "all_tickets": 1, "search_tickets": 2, "ticket_1": 1, "Case": 40, "search_ticket": 1, "ticket": 1, "tickets": 2,
        "ticket_comments": 2, "ticket_comment_data": 20, "ticket_data": 10,
    }  # fmt: skip
    causes = {"conversations": "private notes", "ticket_audits": "private notes", "solution_articles": "help articles"}
    paths = [path for path in (SHARED / "samples" / "exports").glob("*/*") if path.suffix in (".json", ".csv")]
    assert len(paths) == len(counts | causes)
    for path in paths:
        result = read(path)
        assert len(result.items) == counts.get(path.stem, 0) and causes.get(path.stem, "") in result.said, path
        assert all(one.historical and one.date and "<div>" not in one.text for one in result.items)


def test_a_folder_of_help_pages_becomes_articles(read):
    read("help/bags/lost.md", "# Lost bags\n\n## First\nCall us.")
    read("help/fees.md", "---\ntitle: 'Fees'\nurl: /fees\n---\nNone.")
    read("help/logo.png", b"\x89PNG\0\0\0")
    read("help/seats.html", "<title>Seats</title><nav>Home</nav><h2>Legroom</h2><p>Some &amp; more<script>x</script>")
    result = read("help", kind="articles", org="acme")
    assert sorted((one.id, one.title, one.body, one.url) for one in result.items) == [
        ("bags/lost.md", "Lost bags", "## First\nCall us.", None),
        ("fees.md", "Fees", "None.", "/fees"),
        ("seats.html", "Seats", "# Legroom\n\nSome & more", None),
    ]
    assert not result.refused


def test_articles_come_from_tables_and_help_desks_without_their_drafts(read):
    [article] = read("faq.csv", "Question,Answer\nLost bags,Call us.\n", "articles").items
    assert (article.id, article.title, article.body) == ("Lost bags", "Lost bags", "Call us.")
    pages = [{"id": id, "title": "Bags", "body": "<p>Call us.</p>", "section_id": 1, "draft": id == 2} for id in (1, 2)]
    assert [(one.id, one.body) for one in read("z.json", json.dumps({"articles": pages}), "articles").items] == [
        ("1", "Call us.")
    ]


def test_a_text_file_is_one_letter(read):
    letter = "Dear Sir,\n\nComment, please: my bag was lost.\nDate: Monday"
    assert read("new/letter.txt", letter.replace("\n", "\r\n").encode("utf-16")).texts == [letter]
    assert read("sheet.txt", "id\ttext\n1\tLate\n".encode("utf-16")).texts == ["Late"]


@pytest.mark.parametrize(
    ("piped", "options"),
    [
        ("Late, again\n\nFine\n", []),
        ('{"text": "Late, again"}\n{"text": "Fine"}\n', ["-"]),
        ('seat,comment\n1A,"Late, again"\n2B,Fine\n', ["-"]),
        ("Why;Seat\nLate, again;1A\nFine;2B\n", ["--map", "text=Why", "--encoding", "latin-1"]),
    ],
)
def test_standard_input_is_told_by_its_content(piped, options):
    run = subprocess.run([sys.executable, "-c", READER, *options], input=piped, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "['Late, again', 'Fine']\n"), run.stderr


def test_a_terminal_is_shown_progress(tmp_path):
    (path := tmp_path / "cards.csv").write_text("text\n" + "Late\n" * 1000)
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", READER, path], stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 2**16)
    assert b"1,000 comments" in shown
    os.close(ours)
    os.close(theirs)
