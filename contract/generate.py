"""Writes the JSON Schemas and the AsyncAPI document beside this file, from the event types that the services use."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import yaml

from earful.events import DEFAULT_ORG, GLOBAL_ORG, Article, Comment, Feedback, Recommendation, Reply, Routed
from earful.intake.labels import LABELS
from earful.intake.limits import MAX_ID_CHARACTERS
from earful.settings import Settings
from earful.streaming.records import TRACE_HEADER
from earful.topics import Topics

Json = dict[str, Any]

_DIALECT = "http://json-schema.org/draft-07/schema#"
_SCALARS = ["string", "number", "null"]
_ID = {"type": _SCALARS, "maxLength": MAX_ID_CHARACTERS}
_ORG = {"type": _SCALARS, "pattern": "^[a-z0-9-]{0,64}$", "not": {"const": GLOBAL_ORG}}
_TEXT = {"type": "string"}
_TRACED = {"type": "object", "properties": {TRACE_HEADER: _TEXT | {"description": "W3C trace context. Optional."}}}
_DEAD_LETTER_HEADERS = {
    "letter": "An id, the same for every copy of one failure.",
    "origin": "Where the record first stood, as topic:partition:offset:timestamp.",
    "stage": "The step that refused it.",
    "reason": "Why.",
}
_PARAMETERS = {
    "org": "The organisation.",
    "route": "compliments, general, review, automated, or a department. A label that is unsafe here gets a digest.",
}


def schema_of(event: type) -> Json:
    """In one piece, and open to keys that later versions add."""
    _, named = msgspec.json.schema_components([event], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        whole = named.get(node.get("$ref", ""), {}) | node
        return {key: inlined(value) for key, value in whole.items() if key not in ("$ref", "additionalProperties")}

    return {"$schema": _DIALECT, **inlined(named[event.__name__])}


def _lenient(declared: Json, others: Json) -> Json:
    """An input's key: first the form that a producer should write, then what else is taken."""
    notes = {key: declared[key] for key in ("description",) if key in declared}
    form = {key: value for key, value in declared.items() if key not in ("description", "default")}
    return notes | {"anyOf": [form.get("anyOf", [form])[0], others]}


def _comment() -> Json:
    schema = schema_of(Comment)
    others = {"description": "Any other value is converted if it can be, and kept in `fields` if not."}
    properties = {key: _lenient(declared, others) for key, declared in schema["properties"].items()}
    del properties["received_at"]
    properties |= {
        "text": {"type": ["string", "null"], "description": "Null only beside a subject."},
        "id": _ID | {"description": "Derived from the record's place in Kafka if it is missing."},
        "org": _ORG | {"default": DEFAULT_ORG},
    }
    described = f"{schema['description']} Unknown keys go into `fields`, but for feedback's, which are dropped."
    has_words = [{"properties": {"text": _TEXT}}, {"required": ["subject"]}]
    return schema | {"description": described, "properties": properties, "anyOf": has_words}


def _feedback() -> Json:
    schema = schema_of(Feedback)
    others = {"type": _SCALARS, "description": "As people type it, such as `yes`, `80%` or `a; b`. Null is unknown."}
    properties = {key: _lenient(declared, others) for key, declared in schema["properties"].items()}
    for key in ("topics", "articles", "dismissed"):
        properties[key]["anyOf"].append({"type": "array", "items": {"type": ["string", "number"]}})
    properties |= {
        "org": _ORG | {"default": DEFAULT_ORG},
        "id": _ID | {"description": "The comment's."},
        "text": {"type": ["string", "null"], "description": "With it, and any of a comment's keys, it stands alone."},
    }
    needs = [{"anyOf": [{"required": [key]} for key in keys]} for keys in (("id", "text"), LABELS)]
    del schema["required"]
    return schema | {"properties": properties, "allOf": needs}


def _article() -> Json:
    schema = schema_of(Article)
    keyed = {"description": "The record's key gives it. If it is here too, the two must agree."}
    properties = {key: {"type": _SCALARS} for key in schema["properties"]} | {"org": _ORG | keyed, "id": _ID | keyed}
    del schema["required"]
    return schema | {"properties": properties, "anyOf": [{"required": ["title"]}, {"required": ["body"]}]}


def schemas() -> dict[str, Json]:
    outputs = {event.__name__.lower(): schema_of(event) for event in (Routed, Reply, Recommendation)}
    return {"comment": _comment(), "feedback": _feedback(), "article": _article(), **outputs}


def _message(name: str, key: str, traced: bool = True) -> Json:
    return {
        "payload": {
            "schemaFormat": "application/schema+json;version=draft-07",
            "schema": {"$ref": f"./schemas/{name}.json"},
        },
        **({"headers": _TRACED} if traced else {}),
        "bindings": {"kafka": {"key": _TEXT | {"description": key}}},
    }


def asyncapi() -> Json:
    topics, by_id = Topics(Settings().prefix), "The comment's id."
    headers = {name: _TEXT | {"description": meaning} for name, meaning in _DEAD_LETTER_HEADERS.items()}
    dead_letter = {
        "description": "The record's own key, bytes and headers, unmasked. For operators only.",
        "contentType": "application/octet-stream",
        "headers": {"type": "object", "properties": headers, "required": list(headers)},
    }
    article = _message("article", "<org>/<id>", traced=False) | {"description": "A record with no value deletes."}
    flows = {
        "comment": ("receive", topics.comments, _message("comment", by_id)),
        "feedback": ("receive", topics.feedback, _message("feedback", "Any.", traced=False)),
        "article": ("receive", topics.articles, article),
        "routed": (
            "send",
            topics.routed("{org}", "route").removesuffix("route") + "{route}",
            _message("routed", by_id),
        ),
        "reply": ("send", topics.replies("{org}"), _message("reply", by_id)),
        "recommendation": ("send", topics.recommendations("{org}"), _message("recommendation", by_id)),
        "deadLetter": ("send", topics.dead_letters, dead_letter),
    }
    channels, operations = {}, {}
    for name, (action, address, message) in flows.items():
        parameters = {key: {"description": meaning} for key, meaning in _PARAMETERS.items() if f"{{{key}}}" in address}
        channels[name] = {"address": address, **({"parameters": parameters} if parameters else {})}
        channels[name]["messages"] = {name: message}
        operations[f"{action}{name[0].upper()}{name[1:]}"] = {
            "action": action,
            "channel": {"$ref": f"#/channels/{name}"},
        }
    channels["article"]["bindings"] = {"kafka": {"topicConfiguration": {"cleanup.policy": ["compact"]}}}
    about = "Earful's public topics, with the default EARFUL_PREFIX. Every event is delivered at least once."
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Earful", "version": version("earful"), "description": about},
        "defaultContentType": "application/json",
        "servers": {
            "local": {"host": "127.0.0.1:9092", "protocol": "kafka", "description": "`earful up`'s usual one."}
        },
        "channels": channels,
        "operations": operations,
    }


def documents() -> dict[str, str]:
    # Through JSON, so that YAML finds no object twice and writes no aliases.
    described = yaml.safe_dump(json.loads(json.dumps(asyncapi())), sort_keys=False, width=120)
    written = {f"schemas/{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas().items()}
    return written | {"asyncapi.yaml": f"# Written by `python -m contract.generate`.\n{described}"}


if __name__ == "__main__":
    for path, content in documents().items():
        (Path(__file__).parent / path).write_text(content, encoding="utf-8")
