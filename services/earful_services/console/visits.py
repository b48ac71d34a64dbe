"""One request for one organisation's page, by someone who may see it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import parse_qsl, urlencode

from aiohttp import web
from aiohttp.typedefs import Handler
from multidict import MultiDict

from earful.database.connection import Database
from earful.database.queues import Filter, route_sizes
from earful.errors import Unusable
from earful.models.model import Model
from earful.organisations import Organisations
from earful.registry.active import ActiveModels
from earful.streaming.publisher import Publisher
from earful.themes.periods import period
from earful.topics import Topics
from earful.web import body_of
from earful_services.console.pages import render
from earful_services.console.sessions import Session, session_of

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MAX_FORM_FIELDS = 1000


@dataclass(frozen=True)
class Backing:
    """What the pages draw on."""

    database: Database
    publisher: Publisher
    topics: Topics
    organisations: Organisations
    models: ActiveModels[Model]


BACKING = web.AppKey("backing", Backing)


class Visit:
    """Pages reach stored data through `ask`, which supplies the organisation that the token was checked for."""

    def __init__(self, request: web.Request, session: Session) -> None:
        self.org = session.caller.acting_for(request.match_info["org"])
        self.request, self.session, self.backing = request, session, request.app[BACKING]
        self.query = _filled(request.raw_path.partition("?")[2])
        self.organisation = self.backing.organisations[self.org]

    async def ask(
        self,
        question: Callable[Concatenate[Database, str, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        return await asyncio.to_thread(question, self.backing.database, self.org, *arguments, **options)

    async def show(self, template: str, /, **values: Any) -> web.Response:
        if "routes" not in values:
            values["routes"] = await self.ask(route_sizes)
        return render(template, visit=self, **values)

    def link(self, page: str, /, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
        return f"/o/{self.org}/{page}{'?' * bool(given)}{given}"

    def relink(self, page: str, /, **changes: object) -> str:
        """A link that keeps this page's filters, and starts from the first of the results."""
        return self.link(page, **{**self.query, "page": None, **changes})

    def wanted(self) -> Filter:
        """The filter that the address describes."""
        query = self.query
        since, until = period(query.get("since"), query.get("until"))
        fields = {query["field"]: query["value"]} if "field" in query and "value" in query else {}
        complaint = {"complaints": True, "others": False}.get(query.get("only", ""))
        return Filter(
            route=query.get("route"),
            topic=query.get("topic"),
            fields=fields,
            since=since,
            until=until,
            complaint=complaint,
        )


def scoped(page: Callable[[Visit], Awaitable[web.Response]]) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        return await page(Visit(request, signed_in(request)))

    return handler


def signed_in(request: web.Request) -> Session:
    if session := session_of(request):
        return session
    returning = request.method == "GET" and request.path != "/"
    raise web.HTTPSeeOther(f"/sign-in?{urlencode({'next': request.raw_path})}" if returning else "/sign-in")


async def form_of(request: web.Request) -> MultiDict[str]:
    return _filled((await body_of(request)).decode(errors="replace"))


def whole_number(given: Mapping[str, str], name: str, default: int = 0) -> int:
    typed = given.get(name, str(default))
    if not (typed.isascii() and typed.isdecimal() and len(typed) <= 18):
        raise Unusable(f"{name} must be a whole number")
    return int(typed)


def _filled(encoded: str) -> MultiDict[str]:
    """A field left blank is taken as not given."""
    try:
        return MultiDict(parse_qsl(encoded.encode(errors="replace").decode(), max_num_fields=MAX_FORM_FIELDS))
    except ValueError:
        raise Unusable(f"a form may have at most {MAX_FORM_FIELDS:,} fields") from None
