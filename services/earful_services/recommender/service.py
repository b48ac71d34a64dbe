"""The recommender's wiring."""

import asyncio
import logging
import os
from functools import partial

from msgspec import Struct

from earful import web
from earful.events import DEFAULT_ORG, Article, Comment
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.recommending.knowledge import KnowledgeBase
from earful.recommending.limits import DEFAULT_TOP, Top
from earful.recommending.ranker import Ranker, has_ranker
from earful.registry.active import ActiveModels
from earful.settings import load
from earful.streaming.reader import Reader
from earful.streaming.service import Service
from earful.topics import Topics
from earful_services.recommender.api import application
from earful_services.recommender.library import Library, refuse_bad_articles
from earful_services.recommender.step import Recommending

log = logging.getLogger(__name__)

BATCH_RECORDS = 1000
# On a host that it shares with the scorer, routing has first call on the processor.
NICENESS = 5


class RecommenderSettings(Struct, frozen=True):
    recommendations: Top = DEFAULT_TOP


def main() -> None:
    os.nice(NICENESS)
    service, topics, top = Service("recommender"), Topics.from_settings(), load(RecommenderSettings).recommendations
    library = Library(Reader(service.publisher, topics.articles))
    rankers = ActiveModels(_warmed, service.name)
    listening = asyncio.Event()
    service.background(library.follow)
    service.background(rankers.run)
    service.background(partial(web.serve, application(library, rankers, top), listening))
    service.ready_when(lambda: library.caught_up and rankers.ready and listening.is_set())
    recommending = Recommending(topics, library, rankers, top)
    service.consume(recommending, pattern=topics.routed_pattern, max_records=BATCH_RECORDS)
    service.consume(refuse_bad_articles, topics=[topics.articles], name="recommender-articles")
    service.run()


def _warmed(bundle: Bundle) -> Ranker:
    """A ranker that has answered once, so that its kernels are loaded before a case waits for them."""
    if not has_ranker(bundle):
        log.warning("The bundle %s has no ranker that this Earful can use, so the global one serves", bundle.name)
        bundle = default_bundle()
    ranker = Ranker(bundle)
    sample = KnowledgeBase([Article(DEFAULT_ORG, "sample", "Lost bags")])
    ranker.rank(ranker.cases([Comment("My bag was lost.")])[0], sample.edition)
    return ranker
