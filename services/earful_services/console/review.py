"""One comment at a time: the next in the review queue, or any by its number."""

import asyncio
import re
import time

from aiohttp import web
from msgspec.structs import replace

from earful.database.index import fields_of, moment
from earful.database.queues import Case, case, queue
from earful.events import REVIEW
from earful_services.console.decisions import choices_for, decide
from earful_services.console.marks import marked
from earful_services.console.visits import Visit, form_of, whole_number

MAX_REMEMBERED = 200
UPCOMING = 4
# The archiver usually takes a fraction of this to store a decision.
PATIENCE_SECONDS = 8


async def next_case(visit: Visit) -> web.Response:
    """A decided comment is in the queue until the archiver moves it, so the address remembers those, as `sent`."""
    sent, skipped = _sent(visit), whole_number(visit.query, "skip")
    ahead = await visit.ask(queue, replace(visit.wanted(), route=REVIEW), len(sent) + 1 + UPCOMING, skipped)
    moving = [it.number for it in ahead.comments if it.number in sent]
    waiting = [it for it in ahead.comments if it.number not in sent][: 1 + UPCOMING]
    values = {
        "left": ahead.total - len(moving),
        "skipped": skipped,
        "moving": moving,
        "sent": ",".join(map(str, moving)),
        "last": sent[-1] if sent else None,
        "upcoming": waiting[1:],
    }
    found = await visit.ask(case, waiting[0].number) if waiting else None
    return await (_show(visit, "review", found, **values) if found else visit.show("review", case=None, **values))


async def decide_in_review(visit: Visit) -> web.Response:
    form = await form_of(visit.request)
    found = await _numbered(visit, whole_number(form, "number", -1))
    await decide(visit, found, form)
    raise web.HTTPSeeOther(visit.relink("review", sent=",".join(map(str, [*_sent(visit), found.number]))))


async def case_page(visit: Visit) -> web.Response:
    found = await _numbered(visit, int(visit.request.match_info["number"]))
    sent_at = whole_number(visit.query, "sent") / 1000
    is_stored = any((moment(feedback.at) or 0) >= sent_at for feedback in found.feedback)
    is_late = abs(time.time() - sent_at) > PATIENCE_SECONDS
    progress = None if not sent_at else "stored" if is_stored else "late" if is_late else "sent"
    return await _show(visit, "case", found, progress=progress)


async def decide_on_case(visit: Visit) -> web.Response:
    found = await _numbered(visit, int(visit.request.match_info["number"]))
    sent_at = await decide(visit, found, await form_of(visit.request))
    raise web.HTTPSeeOther(visit.link(f"comments/{found.number}", sent=int(sent_at.timestamp() * 1000)))


async def _numbered(visit: Visit, number: int) -> Case:
    if found := await visit.ask(case, number):
        return found
    raise web.HTTPNotFound


async def _show(visit: Visit, template: str, found: Case, **values: object) -> web.Response:
    choices, [marks] = await choices_for(visit, found), await asyncio.to_thread(marked, [found.routed])
    fields = fields_of(found.routed)
    return await visit.show(
        template, case=found, choices=choices, marks=marks, fields=fields, routes=choices.routes, **values
    )


def _sent(visit: Visit) -> list[int]:
    return list(map(int, re.findall(r"[0-9]{1,18}", visit.query.get("sent", ""))[-MAX_REMEMBERED:]))
