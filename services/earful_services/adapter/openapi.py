"""The interface's OpenAPI description, and a page that shows it and loads nothing from elsewhere."""

from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
import msgspec
from aiohttp import web

from earful.events import Article, Comment, Feedback
from earful.intake.limits import MAX_COMMENT_BYTES, MAX_DEPTH
from earful.web import json_response
from earful_services.adapter.bodies import MAX_RECORDS

_RESPONSES = {
    "202": "Kafka has every record. The answer gives their ids, in order.",
    "400": f"A record cannot be used, or is nested over {MAX_DEPTH} deep. Nothing was taken; `refused` says which.",
    "401": "The token is missing or wrong.",
    "403": "The token is for another organisation. Nothing was taken.",
    "413": f"The body is too large, as sent or decompressed, has over {MAX_RECORDS:,} records, or has a comment of "
    f"over {MAX_COMMENT_BYTES:,} bytes.",
    "415": "The Content-Type is none of those listed.",
    "429": "The organisation is over its rate. Wait for Retry-After seconds.",
    "503": "Kafka is away. Some records may arrive all the same, so send them again with the same ids.",
}
_PARAMETERS = [
    {"name": "org", "in": "query", "description": "For records that name none. By default, the token's."},
    {"name": "Idempotency-Key", "in": "header", "description": "A repeated request derives the same missing ids."},
]


class Accepted(msgspec.Struct):
    accepted: int
    ids: list[str]


class Refused(msgspec.Struct):
    index: int
    reason: str


class Problem(msgspec.Struct):
    error: str
    refused: list[Refused] = []


async def description(_: web.Request) -> web.Response:
    return json_response(_document())


async def page(_: web.Request) -> web.Response:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__ or "", "."), autoescape=True)
    html = templates.get_template("openapi.html").render(_document())
    policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    return web.Response(text=html, content_type="text/html", headers=policy)


@cache
def _document() -> dict[str, Any]:
    kinds = (Comment, Feedback, Article, Accepted, Problem)
    (comment, feedback, article, accepted, problem), schemas = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    del schemas["Comment"]["properties"]["received_at"]
    schemas["Comment"] |= {"additionalProperties": True, "description": "Unknown keys go into `fields`."}
    schemas["Feedback"]["required"], schemas["Article"]["required"] = [], ["id"]
    responses = {
        status: {
            "description": meaning,
            "content": {"application/json": {"schema": accepted if status == "202" else problem}},
        }
        for status, meaning in _RESPONSES.items()
    }
    parameters = [parameter | {"schema": {"type": "string"}} for parameter in _PARAMETERS]

    def post(summary: str, record: dict[str, Any], example: dict[str, Any], *texts: str) -> dict[str, Any]:
        event = {"type": "object", "required": ["specversion"], "properties": {"data": record}}
        content = {
            "application/json": {"schema": {"anyOf": [record, {"type": "array", "items": record}]}, "example": example},
            "application/x-www-form-urlencoded": {"schema": record},
            "multipart/form-data": {"schema": record},
            "application/cloudevents+json": {"schema": event},
            "application/cloudevents-batch+json": {"schema": {"type": "array", "items": event}},
            **{kind: {"schema": {"type": "string"}} for kind in ("application/x-ndjson", *texts)},
        }
        body = {"required": True, "content": content}
        return {"post": {"summary": summary, "parameters": parameters, "requestBody": body, "responses": responses}}

    id = {"name": "id", "in": "path", "required": True, "description": "The article's.", "schema": {"type": "string"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Earful adapter", "version": version("earful")},
        "security": [{"token": []}],
        "paths": {
            "/comments": post(
                "Publish one comment or a list", comment, {"text": "My bag was lost"}, "message/rfc822", "text/plain"
            ),
            "/feedback": post(
                "Publish labels. With `text` they stand alone", feedback, {"id": "c-1", "complaint": True}
            ),
            "/articles": post(
                "Publish help articles", article, {"id": "bags", "title": "Lost bags", "body": "Call us."}
            ),
            "/articles/{id}": {
                "delete": {
                    "summary": "Delete a help article",
                    "parameters": [id, parameters[0]],
                    "responses": responses,
                }
            },
        },
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
