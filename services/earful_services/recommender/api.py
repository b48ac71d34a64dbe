"""POST /recommend: a comment in, its recommendation out. Nothing is published or stored."""

import asyncio
import os

import msgspec
from aiohttp.web import Application, Request, Response

from earful import web
from earful.errors import Unavailable, Unusable
from earful.events import Recommendation
from earful.intake.coercion import decoded, name_in, unwrapped
from earful.intake.records import comment_from
from earful.recommending.limits import MAX_TOP, Top
from earful.recommending.ranker import Ranker
from earful.registry.active import ActiveModels
from earful_services.recommender.library import Library
from earful_services.recommender.step import count, ranker_for


def application(library: Library, rankers: ActiveModels[Ranker], default_top: int) -> Application:
    async def recommend(request: Request) -> Response:
        caller = web.caller_of(request)
        record = unwrapped(decoded(await web.body_of(request)))
        top = _checked_top(record.pop("top", request.query.get("top", default_top)))
        org = caller.acting_for(name_in(record, "org") or request.query.get("org"))
        comment = comment_from(record | {"org": org}, os.urandom(16).hex())
        if not library.caught_up or not rankers.ready:
            raise Unavailable("this replica is still loading its articles and rankers")
        ranker = await ranker_for(rankers, org)
        if (edition := library.edition(org)) is None:
            recommendation = Recommendation(comment.id, org, ranker.bundle.name, [])
        else:
            (case,) = ranker.cases([comment])
            recommendation = await asyncio.to_thread(ranker.recommend, comment, case, edition, top)
        count(recommendation)
        return web.json_response(recommendation)

    app = web.application("recommender")
    app.router.add_post("/recommend", recommend)
    return app


def _checked_top(top: object) -> int:
    try:
        checked: int = msgspec.convert(top, Top, strict=False)
    except msgspec.ValidationError:
        raise Unusable(f"top must be a whole number from 1 to {MAX_TOP}") from None
    return checked
