"""Any text, routed as the scorer would route it now. Nothing is published or stored."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web

from earful.clock import stamp
from earful.database.queues import route_sizes
from earful.errors import Unavailable
from earful.events import DEFAULT_ORG, Routed
from earful.intake.records import comment_from
from earful.models.bundle import Bundle
from earful.models.model import Model, Scores
from earful.organisations import Organisations
from earful.routing.router import Router
from earful.signatures.featurizer import featurize
from earful_services.console.marks import Marked, marked
from earful_services.console.visits import Visit, form_of

SHOWN_LABELS = 4

# A model keeps caches, and so scores in one thread at a time.
_scoring = ThreadPoolExecutor(1)


class Trial(NamedTuple):
    """Each list has labels with their probabilities."""

    routed: Routed
    marks: Marked
    familiar: bool
    kinds: list[tuple[str, float]]
    departments: list[tuple[str, float]]
    topics: list[tuple[str, float]]


async def page(visit: Visit) -> web.Response:
    text, trial, is_stand_in = (await form_of(visit.request)).get("text", ""), None, False
    if text.strip():
        try:
            model = await visit.backing.models.get(visit.org)
        except Unavailable:
            model, is_stand_in = visit.backing.models.fallback, True
        trial = await asyncio.wrap_future(_scoring.submit(_tried, text, visit.org, model, visit.backing.organisations))
    routes = {}
    # Routing needs no database, and so neither does this page.
    with suppress(Unavailable):
        routes = await visit.ask(route_sizes)
    return await visit.show("try", text=text, trial=trial, is_stand_in=is_stand_in, routes=routes)


def warmed(bundle: Bundle) -> Model:
    """A model that has been tried once, so that no visitor waits for its kernels."""
    model = Model(bundle)
    _scoring.submit(_tried, "My bagage was lost.", DEFAULT_ORG, model, Organisations(None)).result()
    return model


def _tried(text: str, org: str, model: Model, organisations: Organisations) -> Trial:
    comment = comment_from({"text": text, "org": org}, "trial")
    comment.received_at = stamp(int(time.time()))
    seen: list[Scores] = []
    [routed] = Router(organisations, lambda _, scores: seen.append(scores)).route(featurize([comment]), model)
    scores, bundle = seen[0], model.bundle
    return Trial(
        routed,
        marked([routed])[0],
        bool(scores.familiar[0]),
        [("complaint", float(scores.complaint[0])), ("compliment", float(scores.compliment[0]))],
        _likeliest(bundle.departments, scores.departments[0].tolist()),
        _likeliest(bundle.topics, scores.topic_scores[0].tolist()),
    )


def _likeliest(labels: tuple[str, ...], chances: list[float]) -> list[tuple[str, float]]:
    return sorted(zip(labels, chances, strict=True), key=lambda pair: -pair[1])[:SHOWN_LABELS]
