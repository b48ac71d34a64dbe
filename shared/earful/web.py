"""What Earful's HTTP services share: tokens, limits, errors, metrics and serving."""

import asyncio
import logging
import math
import time
from typing import Annotated, Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct

from earful.errors import Misconfigured, Unavailable, Unusable
from earful.metrics import HTTP_SECONDS
from earful.settings import load
from earful.tokens import Caller, Forbidden, Tokens

log = logging.getLogger(__name__)

BODY_SECONDS = 30
DRAIN_SECONDS = 10
RETRY_SECONDS = 5


class HttpSettings(Struct, frozen=True):
    http_host: str = "127.0.0.1"
    http_port: Annotated[int, Meta(ge=0, le=65535)] = 8080
    http_max_bytes: Annotated[int, Meta(gt=0)] = 16 * 2**20
    http_rate: Annotated[float, Meta(gt=0)] = 5000


class RateLimit:
    """A token bucket for each organisation, which holds one second's worth. One large request may overdraw it."""

    def __init__(self, per_second: float, unit: str) -> None:
        self._per_second = per_second
        self._unit = unit
        self._full_at: dict[str | None, float] = {}

    def spend(self, caller: Caller, amount: int = 1) -> None:
        if (seconds_owed := self._full_at.get(caller.org, 0) - time.monotonic()) >= 1:
            raise web.HTTPTooManyRequests(
                text=f"over the limit of {self._per_second:,g} {self._unit} a second",
                headers={"Retry-After": str(math.ceil(seconds_owed))},
            )
        self.charge(caller, amount)

    def charge(self, caller: Caller, amount: int) -> None:
        """For work that has been done already, and so cannot be refused."""
        self._full_at[caller.org] = max(self._full_at.get(caller.org, 0), time.monotonic()) + amount / self._per_second


_TOKENS = web.AppKey("tokens", Tokens)
_REQUESTS = web.AppKey("requests", RateLimit)


def application(service: str) -> web.Application:
    """An application whose handlers may raise Unusable (400), Forbidden (403) and Unavailable (503)."""

    @web.middleware
    async def answer(request: web.Request, handler: Handler) -> web.StreamResponse:
        started = time.perf_counter()
        response = await _handled(request, handler)
        if not response.prepared:
            response.headers["X-Content-Type-Options"] = "nosniff"
        resource = request.match_info.route.resource
        path = resource.canonical if resource else "other"
        HTTP_SECONDS.labels(service, path, response.status).observe(time.perf_counter() - started)
        return response

    settings = load(HttpSettings)
    app = web.Application(middlewares=[answer], client_max_size=settings.http_max_bytes)
    app[_TOKENS] = Tokens.from_settings()
    app[_REQUESTS] = RateLimit(settings.http_rate, "requests")
    return app


def tokens_of(request: web.Request) -> Tokens:
    return request.app[_TOKENS]


def caller_of(request: web.Request) -> Caller:
    """Checks the bearer token and the rate of requests. Every handler that is not public calls it first."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    caller = tokens_of(request).caller(token.strip()) if scheme.lower() == "bearer" else None
    if caller is None:
        raise web.HTTPUnauthorized(
            text="send a valid token, as `Authorization: Bearer <token>`", headers={"WWW-Authenticate": "Bearer"}
        )
    request.app[_REQUESTS].spend(caller)
    return caller


async def body_of(request: web.Request) -> bytes:
    """The body, decompressed. The limit holds for it both as sent and as decompressed."""
    try:
        if (request.content_length or 0) > request.client_max_size:
            raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
        async with asyncio.timeout(BODY_SECONDS):
            return await request.read()
    except TimeoutError:
        raise web.HTTPRequestTimeout(text=f"the body did not arrive within {BODY_SECONDS} seconds") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise Unusable("the body is cut short, or does not match its Content-Encoding") from None


def json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


async def serve(app: web.Application, listening: asyncio.Event | None = None) -> None:
    """Serves on EARFUL_HTTP_HOST and EARFUL_HTTP_PORT until cancelled, then finishes the requests in hand."""
    settings = load(HttpSettings)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=DRAIN_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.http_host, settings.http_port, backlog=1024).start()
        except OSError as error:
            raise Misconfigured(f"EARFUL_HTTP_HOST and EARFUL_HTTP_PORT: {error}") from None
        if listening:
            listening.set()
        await asyncio.Future()
    finally:
        await runner.cleanup()


async def _handled(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as error:
        is_problem = error.status >= 400 and error.content_type == "text/plain"
        response = web.Response(status=error.status, body=error.body, headers=error.headers)
        response.cookies.update(error.cookies)
        if is_problem:
            response.body = msgspec.json.encode({"error": error.text})
            response.content_type = "application/json"
        return response
    except Unusable as error:
        return json_response({"error": str(error)}, 400)
    except Forbidden as error:
        return json_response({"error": str(error)}, 403)
    except Unavailable as error:
        response = json_response({"error": str(error)}, 503)
        response.headers["Retry-After"] = str(RETRY_SECONDS)
        return response
    except Exception:
        log.exception("a request failed")
        return json_response({"error": "the request failed; the service's log has the cause"}, 500)
