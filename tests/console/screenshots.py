"""Every page, wide and narrow, light and dark: `python -m tests.console.screenshots FOLDER`.

The comments are the starter corpus's, routed by the starting model. Their dates and fields are drawn by lot.
"""

import random
import sys
import tempfile
import time
import tomllib
from importlib.resources import files
from pathlib import Path

import msgspec

from earful.clock import stamp
from earful.database.recommendations import store_recommendations
from earful.events import Article, Comment
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.organisations import Organisation, Organisations
from earful.recommending.knowledge import KnowledgeBase
from earful.recommending.ranker import Ranker
from earful.registry.history import install
from earful.routing.router import Router
from earful.signatures.featurizer import featurize
from earful.training.starter import starter_corpus
from earful.training.train import train
from tests.console.site import chromium, running
from tests.database.examples import store

ORG = "airline"
STARTER = files("earful") / "starter"
PAGES = {
    "all": "queues", "queue": "queues?route=cancellations", "review": "review", "comment": "comments/0", "try": "try",
    "themes": "themes", "themes-by-origin": "themes?by=origin", "models": "models", "missing": "comments/99999",
}  # fmt: skip
SCREENS = {"wide": (1280, 800, "light"), "narrow": (390, 844, "light"), "dark": (1280, 800, "dark")}


def comments():
    chance, now = random.Random(0), int(time.time())
    for number, line in enumerate((STARTER / "airline.jsonl").read_bytes().splitlines()):
        row = msgspec.json.decode(line)
        origins = ["LHR", "JFK", "AMS", "SFO", "MAD", "DEN"] + ["DEN"] * 5 * (row.get("department") == "baggage")
        yield Comment(
            row["text"], f"c-{number}", ORG, source=chance.choice(["email", "web_form", "review"]),
            flight_number=f"XY{chance.randrange(10, 99)}", origin=chance.choice(origins),
            service_class=chance.choices(["economy", "business"], [19, 1])[0],
            date=stamp(now - chance.randrange(28 * 86_400)), received_at=stamp(now - chance.randrange(3 * 3600)),
        )  # fmt: skip


def fill(database):
    bundle, every = default_bundle(), list(comments())
    store(database, *Router(Organisations(None)).route(featurize(every), Model(bundle)))
    guides = tomllib.loads((STARTER / "help" / "airline.toml").read_text())
    articles = [
        Article(ORG, f"{guide}-{name}", it["title"], it["body"], f"https://help.example/{name}")
        for guide, its in guides.items() if isinstance(its, dict) for name, it in its.items()
    ]  # fmt: skip
    ranker, edition = Ranker(default_bundle()), KnowledgeBase(articles).edition
    cases = zip(every, ranker.cases(every), strict=True)
    with database.writing(ORG) as scope:
        store_recommendations(scope, [ranker.recommend(comment, case, edition, 3) for comment, case in cases])
    for method, count in ("fit", 200), ("evolve", 500):
        install(database, ORG, train(starter_corpus()[:count], ORG, Organisation(), method, default_bundle()))


def photograph(site, browser, folder):
    for screen, (width, height, scheme) in SCREENS.items():
        page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
        page.goto(f"{site.url}/sign-in")
        page.screenshot(path=folder / f"{screen}-sign-in.png")
        page.goto(f"{site.url}/sign-in#token={site.token(None)}")
        page.get_by_text("Choose an organisation").wait_for()
        page.screenshot(path=folder / f"{screen}-organisations.png")
        page.goto(f"{site.url}/o/newcomer/queues")
        page.screenshot(path=folder / f"{screen}-empty.png")
        for name, address in PAGES.items():
            page.goto(f"{site.url}/o/{ORG}/{address}")
            if name == "try":
                page.fill("textarea", "My bagage was lost at JFK and nobody answers the phone.")
                page.locator("#verdict mark").first.wait_for()
            page.screenshot(path=folder / f"{screen}-{name}.png", full_page=not address.startswith("queues"))
        page.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch)) as site, chromium() as browser:
        fill(site.database)
        photograph(site, browser, Path(sys.argv[1]))
