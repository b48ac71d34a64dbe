"""A route's comments, the most urgent first."""

from collections.abc import Sequence

from aiohttp import web

from earful.database.comments import Stored
from earful.database.connection import Database
from earful.database.queues import field_names, queue, topic_names
from earful.database.recommendations import recommendation_of
from earful.events import Recommendation
from earful_services.console.marks import Marked, marked
from earful_services.console.visits import Visit, whole_number

PAGE_COMMENTS = 25
# A row shows its best article, and others this likely to help. The comment's own page has them all.
LIKELY_SCORE = 0.2


async def page(visit: Visit) -> web.Response:
    wanted, number = visit.wanted(), max(1, whole_number(visit.query, "page"))
    found = await visit.ask(queue, wanted, PAGE_COMMENTS, (number - 1) * PAGE_COMMENTS)
    pages = max(1, -(-found.total // PAGE_COMMENTS))
    if number > pages:
        raise web.HTTPSeeOther(visit.relink("queues", page=pages))
    return await visit.show(
        "queues",
        route=wanted.route,
        total=found.total,
        rows=await visit.ask(_rows, found.comments),
        likely_score=LIKELY_SCORE,
        page=number,
        pages=pages,
        topics=await visit.ask(topic_names),
        fields=await visit.ask(field_names),
    )


def _rows(database: Database, org: str, stored: Sequence[Stored]) -> list[tuple[Stored, Marked, Recommendation | None]]:
    with database.reading(org) as scope:
        recommendations = [recommendation_of(scope, it.routed.id) for it in stored]
    return list(zip(stored, marked([it.routed for it in stored], excerpts=True), recommendations, strict=True))
