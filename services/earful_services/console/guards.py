"""What every request passes through: the check on its origin, the browser's rules, and pages for failures."""

import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from earful import logs
from earful.errors import EarfulError, Unusable
from earful.tokens import Forbidden
from earful.web import RETRY_SECONDS
from earful_services.console.pages import render

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}
_TITLES = {
    400: "That cannot be done",
    403: "That is not yours to open",
    404: "There is no such page",
    500: "Something went wrong",
}


class KafkaAway(EarfulError):
    """Told apart from other outages, which are the database's."""


@web.middleware
async def refuse_other_sites(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A page on another port or subdomain gets the cookie sent for it, so the browser's word on the origin decides."""
    if request.method not in ("GET", "HEAD"):
        site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
        if site != "same-origin" if site else origin is not None and origin.partition("://")[2] != request.host:
            raise Forbidden("a change can be asked for only from the console's own pages")
    return await handler(request)


@web.middleware
async def explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        response = _failure(error.status, _TITLES.get(error.status, error.reason), "")
        response.headers.update(pair for pair in error.headers.items() if pair[0] in ("Allow", "Retry-After"))
        return response
    except web.HTTPException:
        raise
    except (Unusable, Forbidden) as error:
        status, reason = 403 if isinstance(error, Forbidden) else 400, str(error)
        return _failure(status, _TITLES[status], f"{reason[:1].upper()}{reason[1:].rstrip('.')}.")
    except EarfulError as error:
        # The cause can name hosts and users, which are the operator's business alone.
        log.warning("A page could not be served", extra={"error": logs.describe(error)})
        if isinstance(error, KafkaAway):
            title, advice = "Kafka is not answering", "Your decision may not have been recorded. It is safe to repeat."
        else:
            title, advice = "The database is not answering", "Comments are still routed, and will be here afterwards."
        response = _failure(503, title, advice)
        response.headers["Retry-After"] = str(RETRY_SECONDS)
        return response
    except Exception:
        log.exception("A page failed")
        return _failure(500, _TITLES[500], "The console's log has the cause.")


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    is_asset = request.path.startswith("/static/") and response.status < 400
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "max-age=31536000, immutable" if is_asset else "no-store"


def _failure(status: int, title: str, advice: str) -> web.Response:
    return render("failure", status, title=title, advice=advice, code=status)
