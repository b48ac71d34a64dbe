"""A small help centre, and a larger one whose customers have words of their own."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

from earful.events import Article, Comment, Feedback, Labelled
from earful.recommending.knowledge import KnowledgeBase

HELP = [
    Article("airline", "bags", "Lost baggage", "If your bag did not arrive, report it at the desk and keep your tag."),
    Article("airline", "refunds", "Refunds", "Ask for a refund of a cancelled flight online. It takes seven days."),
    Article("airline", "seats", "Choosing a seat", "Pick a window or aisle seat during check-in.", "https://a.test/s"),
    Article("airline", "pets", "Travelling with pets", "Cats and small dogs may ride in the cabin in a carrier."),
    Article("airline", "password", "Reset your password", "Use the forgotten password link on the sign-in page."),
]

# What each machine is called on the shop floor. No article uses these names.
NICKNAMES = {"press": "zorbo", "lathe": "quillix", "kiln": "vantrop", "loom": "merfle", "crane": "dostrak"}
MANUALS = [Article("works", name, f"Servicing the {name}", f"Isolate the {name}, then oil it.") for name in NICKNAMES]
MANUALS += [Article("works", f"form-{number}", f"Form F{number:03}", "Sign it and file it.") for number in range(60)]

_TROUBLES = ["rattles", "has stopped", "is smoking", "leaks", "runs slowly", "keeps tripping", "smells odd", "jams"]
_TIMES = ["today", "again", "since Monday", "on the night shift", "after lunch", "every hour", "when cold", "at times"]


def labelled(text, id=None, org="works", **labels):
    id = id or text
    return Labelled(Feedback(org, id, **labels), Comment(text, id, org))


def shop_floor(count, seed=0):
    """Different cases, each labelled with the manual that helped."""
    every = [(name, trouble, time) for name in NICKNAMES for trouble in _TROUBLES for time in _TIMES]
    chosen = random.Random(seed).sample(every, count)
    return [labelled(f"The {NICKNAMES[name]} {trouble} {time}", articles=(name,)) for name, trouble, time in chosen]


def offered(ranker, articles, text, top=3, **fields):
    """The recommended articles, from a list of them or an edition."""
    edition = KnowledgeBase(articles).edition if isinstance(articles, list) else articles
    comment = Comment(text, "c-1", "airline", **fields)
    return ranker.recommend(comment, *ranker.cases([comment]), edition, top).articles


def ids(articles):
    return [article.id for article in articles]


def run_documented(block, folder, **settings):
    """The event that one of the manual's shell examples prints."""
    script = re.findall(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/recommender.md").read_text(), re.S)[
        block
    ]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "*"} | settings
    return json.loads(subprocess.check_output(["sh", "-ec", script], cwd=folder, env=environment))
