"""Routed comments and feedback to fill a database with, and ways to look at what it then holds."""

import itertools
import json
import random
import time

from click.testing import CliRunner

from earful.clock import stamp
from earful.database import archive, moves, queues
from earful.database.labels import labelled_comments
from earful.events import Comment, Feedback, Labelled, Routed
from earful.organisations import Organisation
from earful_services.cli.main import main

DEPARTMENTS = ("baggage", "delays", "booking", "crew", "refunds", "airport")
TOPICS = ("bags", "food", "seats", "staff", "waiting", "price", "website", "comfort")
AIRPORTS = ("LHR", "JFK", "CDG", "AMS", "SFO", "DXB", "SIN", "NRT", "MAD", "FRA")
WORDS = "my bag was lost late flight crew rude seat broken refund waited hours gate nobody helped again never".split()  # noqa: SIM905
NEW_YEAR_2026 = 1_767_225_600

_offsets = itertools.count()


def routed(id, text="My bag was lost", *, org="airline", route="baggage", comment=None, **decisions):
    about = {"received_at": stamp(int(time.time()))} | (comment or {})
    usual = {
        "complaint": True, "complaint_score": 0.9, "compliment": False, "department": "baggage",
        "department_score": 0.9, "suggestions": ("baggage", "delays"), "topics": ("bags",), "priority": "normal",
        "due": "2026-01-02T00:00:00Z", "response": "acknowledge", "reasons": ("lost",), "model": "global@1",
        "revision": 0,
    }  # fmt: skip
    return Routed(id=id, org=org, comment=Comment(text, id, org, **about), route=route, **(usual | decisions))


def many(count, *, org="airline", first=0, seed=0):
    """Varied comments, thirty seconds apart from the start of 2026."""
    chance = random.Random(seed + first)
    for number in range(first, first + count):
        complaint, department = chance.random() < 0.6, chance.choice(DEPARTMENTS)
        seconds = NEW_YEAR_2026 + 30 * number
        comment = {
            "received_at": stamp(seconds), "source": "email", "origin": chance.choice(AIRPORTS),
            "flight_number": f"XY{chance.randrange(300)}", "mileage_account": str(chance.randrange(10**6)),
            "employees": tuple(f"Agent {n}" for n in chance.sample(range(40), chance.randrange(3))),
            "fields": {"tier": chance.choice(("gold", "silver", "blue"))},
        }  # fmt: skip
        yield routed(
            f"c-{number}", " ".join(chance.choices(WORDS, k=22)), org=org, comment=comment, complaint=complaint,
            compliment=not complaint and chance.random() < 0.5, department=department,
            route=department if complaint else "general", topics=tuple(chance.sample(TOPICS, chance.randrange(3))),
            priority=chance.choice(("urgent", "high", "normal", "low")), due=stamp(seconds + chance.randrange(86_400)),
        )  # fmt: skip


def feedback(id, *, org="airline", text=None, comment=None, sent=None, **labels):
    """As it arrives from Kafka, at the time `sent`."""
    about = Comment(text, id, org, **(comment or {})) if text else None
    return archive.Arrival(
        Labelled(Feedback(org, id, **labels), about), int(1000 * (sent or time.time())), next(_offsets)
    )


def store(database, *events):
    """Comments, or feedback, of one organisation in one transaction."""
    is_comment = isinstance(events[0], Routed)
    with database.writing(events[0].org if is_comment else events[0].labelled.feedback.org) as scope:
        return (archive.store_comments if is_comment else archive.store_feedback)(scope, events, Organisation())


def stored(database, org="airline", **conditions):
    return [found.routed for found in queues.queue(database, org, queues.Filter(**conditions), 10_000).comments]


def owed(database):
    return [move for its in moves.claim_moves(database).values() for _, move in its]


def lessons(database, org="airline"):
    with database.reading(org) as scope:
        return list(labelled_comments(scope, 10_000))


def earful(*arguments, status=0, **options):
    """A command's results or, if it is to fail, its message."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result.stderr if status else [json.loads(line) for line in result.stdout.splitlines()]
