"""Signing in and out, and the operator's choice of organisation."""

import asyncio
import re

from aiohttp import web

from earful.events import GLOBAL_ORG
from earful.terminal import printable
from earful.topics import check_org
from earful.web import tokens_of
from earful_services.console import sessions
from earful_services.console.pages import render
from earful_services.console.visits import BACKING, form_of, signed_in

MAX_NAME_CHARACTERS = 60


async def home(request: web.Request) -> web.Response:
    session, backing = signed_in(request), request.app[BACKING]
    if org := session.caller.org or request.query.get("org"):
        raise web.HTTPSeeOther(f"/o/{check_org(org)}/queues")
    rows = await asyncio.to_thread(backing.database.organisations)
    stored = {row.name: row for row in rows if row.name != GLOBAL_ORG}
    return render("organisations", stored=stored, names=sorted({*stored, *backing.organisations.listed()}))


async def sign_in_page(request: web.Request) -> web.Response:
    """A link carries its token after `#`, which no server or proxy is sent. The page's script posts it from there."""
    return render("sign_in", next=_own_page(request.query.get("next")), refused=False)


async def sign_in(request: web.Request) -> web.Response:
    form = await form_of(request)
    token, page = form.get("token", "").strip(), _own_page(form.get("next"))
    if not tokens_of(request).caller(token):
        return render("sign_in", 401, next=page, refused=True)
    return _entered(request, page, token, form.get("name", ""))


async def give_name(request: web.Request) -> web.Response:
    session, form = signed_in(request), await form_of(request)
    return _entered(request, _own_page(form.get("next")), session.token, form.get("name", ""))


async def sign_out(request: web.Request) -> web.Response:
    response = web.Response(status=303, headers={"Location": "/sign-in"})
    response.del_cookie(sessions.COOKIE)
    return response


def _entered(request: web.Request, page: str, token: str, name: str) -> web.Response:
    response = web.Response(status=303, headers={"Location": page})
    sessions.begin(request, response, token, printable(name[:MAX_NAME_CHARACTERS]))
    return response


def _own_page(address: str | None) -> str:
    """Where to go after signing in: never to another site."""
    return address if address and re.fullmatch(r"/o/[a-z0-9-]+/[a-z][!-~]{0,4000}", address) else "/"
