import csv
import json
import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from tests.database.examples import earful, store
from tests.database.fixtures import database, database_url, only_sqlite  # noqa: F401
from tests.processes import EARFUL, without_settings
from tests.themes.reviews import reviews, usual_clinics

EVENTS = usual_clinics("East", "South") + reviews("North", "waiting", 45, 15, date="2026-04-10")
FORMULA = '=HYPERLINK("https://example.com")'


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EARFUL_DATABASE", raising=False)
    write(EVENTS)


def write(events):
    Path("routed.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))


def test_a_file_and_the_database_give_the_same_report(database):  # noqa: F811
    store(database, *EVENTS)
    stored = earful("themes", "--by", "clinic", "--examples", 0)
    assert stored == earful("themes", "routed.jsonl", "--by", "clinic", "--examples", 0)
    assert {(row["group"], row["topic"]) for row in stored if row["flagged"]} == {("North", "waiting"), ("North", None)}


@only_sqlite
def test_the_database_is_read_for_one_named_organisation(database):  # noqa: F811
    store(database, *EVENTS)
    store(database, *reviews("Elsewhere", "staff", 2, org="other"))
    assert "health, other" in earful("themes", status=1)
    assert "health, other" in earful("themes", "--org", "mistyped", status=1)
    assert {(row["org"], row["comments"]) for row in earful("themes", "--org", "other")} == {("other", 2)}


def test_organisations_in_one_file_are_counted_apart():
    write(EVENTS + reviews("North", "staff", 2, org="other"))
    wholes = {row["org"]: row["comments"] for row in earful("themes", "routed.jsonl") if row["topic"] is None}
    assert wholes == {"health": 460, "other": 2}


def test_a_period_and_a_field_narrow_the_count():
    assert earful("themes", "routed.jsonl", "--since", "2026-04-01", "--until", "2026-04-10")[0]["comments"] == 60
    whole = earful("themes", "routed.jsonl", "--where", "clinic=east")[0]
    assert (whole["comments"], whole["complaints"], len(whole["examples"])) == (200, 30, 2)
    assert earful("themes", "routed.jsonl", "--since", "2031-01-01") == []


def test_raw_comments_are_routed_as_triage_routes_them():
    Path("raw.csv").write_text("comment,clinic\n" + "I waited two hours and the nurse was rude,North\n" * 3)
    triaged = subprocess.run([*EARFUL, "triage", "raw.csv"], capture_output=True, check=True).stdout
    piped = subprocess.run([*EARFUL, "themes", "--by", "clinic"], input=triaged, capture_output=True, check=True)
    direct = earful("themes", "raw.csv", "--by", "clinic")
    assert direct == list(map(json.loads, piped.stdout.splitlines()))
    assert (direct[0]["comments"], direct[0]["complaints"]) == (3, 3)


def test_a_files_own_labels_overrule_the_model():
    Path("labelled.jsonl").write_text('{"text": "Wonderful, thank you!", "complaint": true, "topics": ["sarcasm"]}\n')
    assert [(row["topic"], row["complaints"]) for row in earful("themes", "labelled.jsonl")] == [
        (None, 1),
        ("sarcasm", 1),
    ]


def test_a_broken_line_is_reported_and_the_rest_are_counted():
    with Path("routed.jsonl").open("a") as file:
        file.write('{"id": "cut short\n')
    done = subprocess.run([*EARFUL, "themes", "routed.jsonl"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "461" in done.stderr
    assert json.loads(done.stdout.splitlines()[0])["comments"] == 460


def test_a_formula_stays_text_in_the_spreadsheet_and_the_chart():
    write(reviews(FORMULA, r"$\bad{$", 9, text=f"\t{FORMULA}") + reviews("@East", "+staff", 1, 30, text="-1"))
    earful("themes", "routed.jsonl", "--by", "clinic", "--csv", "themes.csv", "--chart", "themes.png")
    rows = list(csv.DictReader(Path("themes.csv").read_text("utf-8-sig").splitlines()))
    assert FORMULA in {row["group"].lstrip(" '") for row in rows}
    assert not [cell for row in rows for cell in row.values() if cell.lstrip().startswith(tuple("=+-@"))]
    assert Path("themes.png").read_bytes().startswith(b"\x89PNG")


def test_a_terminal_gets_a_table_and_the_findings_with_nothing_that_it_would_act_on():
    write(usual_clinics("East") + reviews("North", "waiting", 45, 15, text="Late \x1b]0;title\x07[bold]again"))
    ours, theirs = pty.openpty()
    command, shown = [*EARFUL, "themes", "routed.jsonl", "--by", "clinic"], b""
    with subprocess.Popen(command, stdout=theirs, env=without_settings() | {"COLUMNS": "100"}), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 65536):
            shown += more
    os.close(ours)
    assert "75% (63%–84%) ▲" in shown.decode()
    assert "▲ North, waiting: 75% of 60 comments" in shown.decode()
    assert b"[bold]again" in shown
    assert b"\x1b]" not in shown


@only_sqlite
def test_the_manuals_commands_run(database):  # noqa: F811
    recent = reviews("North", "staff", 3, date=None, employees=("A. Example",))
    store(database, *EVENTS, *recent)
    Path("reviews.csv").write_text("comment,clinic\nThe nurse was rude,North\n")
    manual = (Path(__file__).parents[2] / "docs" / "themes.md").read_text()
    commands = re.findall(r"(?m)^earful (themes .*)$", manual)
    assert len(commands) >= 4
    for command in commands:
        assert earful(*shlex.split(command, comments=True))
    assert Path("themes.svg").stat().st_size
