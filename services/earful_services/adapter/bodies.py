"""A request's body as records, whichever way it was sent."""

from typing import Any, Final, cast
from urllib.parse import parse_qsl

from aiohttp import web

from earful.errors import Unusable
from earful.intake.cloud_events import structured
from earful.intake.coercion import Record
from earful.intake.limits import MAX_RECORD_BYTES
from earful.readers.json_files import items_in
from earful.readers.mail.headers import decoded_header, message_in, parameter, text_of
from earful.readers.mail.messages import mail_record
from earful.readers.names import matched

MAX_RECORDS: Final = 10_000
MAX_FORM_FIELDS: Final = 500

_JSON_LINES = ("application/x-ndjson", "application/jsonl", "application/jsonlines", "application/x-jsonlines")
_FORM = "application/x-www-form-urlencoded"
# These are what curl and the like declare when they are told nothing.
_UNDECLARED = (_FORM, "text/plain", "application/octet-stream")


def records_in(request: web.Request, body: bytes) -> list[Any]:
    """Each is a record, or JSON that has yet to be parsed."""
    kind = request.content_type
    if not body.strip():
        raise Unusable("the request has no body")
    if "ce-specversion" in request.headers:
        return [structured(body, ((name.decode("latin-1"), value) for name, value in request.raw_headers))]
    if kind in _JSON_LINES:
        return _bounded([line for line in body.split(b"\n", 2 * MAX_RECORDS) if line.strip()])
    if kind.endswith("json") or (kind in _UNDECLARED and body.lstrip()[:1] in b"{["):
        return [bytes(item) for item in _bounded(items_in(body))]
    if kind == "message/rfc822":
        return [mail_record(body)]
    if len(body) > MAX_RECORD_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_RECORD_BYTES, len(body))
    if kind == "text/plain":
        return [{"text": text_of(body, request.charset)}]
    if kind == _FORM:
        if body.count(b"&") >= MAX_FORM_FIELDS:
            raise Unusable(f"a form may have at most {MAX_FORM_FIELDS} fields")
        pairs = parse_qsl(body.decode("latin-1"), encoding="latin-1")
        return [_form([[text_of(part.encode("latin-1"), request.charset) for part in pair] for pair in pairs])]
    if kind == "multipart/form-data":
        return [_form(_parts(request.headers["Content-Type"], body, request.charset))]
    raise web.HTTPUnsupportedMediaType(text="send JSON, JSON Lines, a form, a CloudEvent, a mail or plain text")


def _bounded(records: list[Any]) -> list[Any]:
    if len(records) > MAX_RECORDS:
        raise web.HTTPRequestEntityTooLarge(0, 0, text=f"a request may hold at most {MAX_RECORDS:,} records")
    return records


def _parts(content_type: str, body: bytes, charset: str | None) -> list[list[str]]:
    """The fields of a multipart form. Uploaded files are not read."""
    if body.lower().count(b"content-disposition:") > MAX_FORM_FIELDS:
        raise Unusable(f"a form may have at most {MAX_FORM_FIELDS} fields")
    try:
        form = message_in(f"Content-Type: {content_type}\n\n".encode(errors="surrogateescape") + body)
        return [
            [decoded_header(name), text_of(cast(bytes, part.get_payload(decode=True) or b""), charset)]
            for part in form.walk()
            if (name := parameter(part, "name")) and "filename" not in str(part["content-disposition"])
        ]
    except (RecursionError, ValueError, TypeError):
        raise Unusable("the form's parts cannot be told apart") from None


def _form(pairs: list[list[str]]) -> Record:
    """Fields go by their usual names, as a table's columns do. One that is repeated, as boxes are, is a list."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name.removesuffix("[]"), []).append(value)
    names = list(values)
    try:
        fields = {names[place]: field for field, place in matched(names, "comments", {}).items()}
    except Unusable:
        raise Unusable("more than one field could hold the comment; name it `text`") from None
    record: Record = {fields.get(name, name): sent if len(sent) > 1 else sent[0] for name, sent in values.items()}
    return {"source": "web_form"} | record
