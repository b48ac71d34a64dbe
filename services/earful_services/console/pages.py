"""Templates, and the forms in which they show values. Everything put in a page is escaped."""

import hashlib
import re
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from earful.database.index import moment
from earful.events import FIXED_ROUTES, Routed
from earful.terminal import shown

STATIC = Path(__file__).parent / "static"

_SPANS = (("d", 86_400, 2), ("h", 3600, 1), ("min", 60, 1))


def render(template: str, status: int = 200, /, **values: Any) -> web.Response:
    page = load_templates().get_template(f"{template}.html").render(values)
    return web.Response(body=page.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8")


@cache
def load_templates() -> Environment:
    """All are compiled at once, so that no visitor waits for one."""
    templates = Environment(
        loader=PackageLoader("earful_services.console"),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    assets = b"".join(path.read_bytes() for path in sorted(STATIC.iterdir()))
    templates.globals |= {"assets": hashlib.sha256(assets).hexdigest()[:10], "FIXED_ROUTES": FIXED_ROUTES}
    templates.filters |= {
        "label": _label,
        "number": "{:,}".format,
        "percent": _percent,
        "ago": _ago,
        "when": _when,
        "dated": _dated,
        "shown": shown,
        "counted": _counted,
    }
    templates.tests |= {"web_address": _is_web_address, "past": lambda at: (moment(at) or 0) < time.time()}
    for name in templates.list_templates():
        templates.get_template(name)
    return templates


def _label(name: str) -> str:
    """A label such as `wait_time` as words. One with capitals of its own is left as its owner wrote it."""
    return name.replace("_", " ").capitalize() if name.islower() else name


def _percent(share: float | None, places: int = 0) -> str:
    return "–" if share is None else f"{share:.{places}%}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _dated(routed: Routed) -> str:
    return routed.comment.date or routed.comment.received_at or routed.due


def _ago(at: str) -> str:
    seconds = time.time() - (moment(at) or 0)
    if abs(seconds) > 30 * 86_400:
        return at[:10]
    for unit, size, least in _SPANS:
        if abs(seconds) >= least * size:
            return ("{} ago" if seconds > 0 else "in {}").format(f"{round(abs(seconds) / size)} {unit}")
    return "just now"


def _when(at: str) -> str:
    try:
        return f"{datetime.fromtimestamp(moment(at) or 0, UTC):%d %b %Y, %H:%M} UTC".lstrip("0")
    except (ValueError, OverflowError):
        return at


def _is_web_address(url: str | None) -> bool:
    """An article's address is its author's text, and `javascript:` would be one."""
    return bool(re.match(r"(?i)https?://", url or ""))
