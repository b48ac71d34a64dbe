"""A record as it was sent, as a comment. Nothing that was sent is lost: what fits nowhere else goes into `fields`."""

import base64
import re
from functools import cache
from typing import Any, get_args

import msgspec

from earful.errors import Unusable
from earful.events import Comment, Feedback, Source
from earful.intake.limits import MAX_RECORD_BYTES

Record = dict[str, Any]

COMMENT_KEYS = frozenset(Comment.__struct_fields__)
FEEDBACK_KEYS = frozenset(Feedback.__struct_fields__) - COMMENT_KEYS

_STRING_KEYS = COMMENT_KEYS - {"text", "id", "org", "source", "employees", "automated", "historical", "fields"}
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "on", "x", "✓", "wahr", "ja", "vrai", "oui", "sí"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "off", "falsch", "nein", "faux", "non"), False),
}
_SOURCES: dict[str, Source] = {
    **{source.replace("_", ""): source for source in get_args(Source)},
    **dict.fromkeys(("card", "commentcards", "feedbackcard"), "comment_card"),
    **dict.fromkeys(("web", "form", "website", "online", "portal", "webwidget", "contactform"), "web_form"),
    **dict.fromkeys(("phone", "call", "phonecall", "voice", "voicemail", "calllog"), "telephone"),
    **dict.fromkeys(("letters", "fax"), "letter"),
}
_decoder = cache(msgspec.json.Decoder)


def decoded(value: bytes | None, shape: Any = Any, limit_bytes: int = MAX_RECORD_BYTES) -> Any:
    """A JSON value. The reasons quote none of it."""
    if value is None:
        raise Unusable("the record has no value")
    if len(value) > limit_bytes:
        raise Unusable(f"the record is over the limit of {limit_bytes:,} bytes")
    try:
        return _decoder(shape).decode(value.removeprefix(b"\xef\xbb\xbf"))
    except msgspec.ValidationError:
        raise Unusable("the record is not a JSON object, or has a number that is out of range") from None
    except UnicodeError:
        raise Unusable("the record is not UTF-8") from None
    except RecursionError:
        raise Unusable("the record is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise Unusable(f"the record is not valid JSON: {str(error).partition(' - at ')[0]}") from None


def unwrapped(record: Any) -> Record:
    """The record itself, out of the CloudEvent or the routed event that it may have come in."""
    if not isinstance(record, dict):
        raise Unusable("the record is not a JSON object")
    if "text" in record:
        return record
    if "specversion" in record:
        data = record.get("data")
        if isinstance(encoded := record.get("data_base64"), str):
            try:
                data = base64.b64decode(encoded).decode()
            except ValueError:
                raise Unusable("data_base64 is not Base64 of UTF-8") from None
        if isinstance(data, str):
            is_json = "json" in str(record.get("datacontenttype", "json")) and (encoded or data.startswith("{"))
            data = decoded(data.encode(errors="surrogatepass")) if is_json else {"text": data}
        if not isinstance(data, dict):
            raise Unusable("the CloudEvent's data is not a JSON object")
        envelope = {"id": record.get("id"), "org": record.get("org"), "date": record.get("time")}
        return {key: value for key, value in envelope.items() if value is not None} | data
    if "route" in record and isinstance(comment := record.get("comment"), dict):
        return {key: record[key] for key in ("id", "org") if key in record} | comment | {"received_at": None}
    return record


def as_comment(record: Record) -> Comment:
    """The comment in a record that is already unwrapped. It has yet to pass the gate."""
    known = dict(record)
    custom = take_custom(known)
    try:
        comment = msgspec.convert(known, Comment)
    except (msgspec.ValidationError, UnicodeError):
        comment = _coerced(known, custom)
    return with_custom(comment, custom)


def take_custom(record: Record) -> Record:
    """Leaves only a comment's keys in the record. Gives the others, but for labels."""
    custom = {}
    for key in list(record):
        if key not in COMMENT_KEYS:
            value = record.pop(key)
            if key not in FEEDBACK_KEYS:
                custom[key] = value
    return custom


def with_custom(comment: Comment, custom: Record) -> Comment:
    """Adds custom fields, each beside any other of its name."""
    if not comment.fields:
        comment.fields = custom or comment.fields
    elif custom:
        comment.fields = fields = dict(comment.fields)
        for key, value in custom.items():
            while fields.setdefault(key, value) is not value:
                key += "_"
    return comment


def as_string(value: Any) -> str | None:
    """A string or a number as a string, and None for anything else."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if type(value) in (str, int, float) else None


def as_truth(value: Any) -> bool | None:
    return value if isinstance(value, bool) else _TRUTHS.get((as_string(value) or "").strip().lower())


def as_source(value: str) -> Source | None:
    return _SOURCES.get(re.sub(r"[\s_-]", "", value.lower()))


def as_list(value: Any, separators: str = ";|,\n") -> tuple[str, ...] | None:
    """A list of strings, which a spreadsheet's cell holds as `a; b`, or as JSON or Python wrote it."""
    if isinstance(value, list | tuple):
        items = [as_string(item) for item in value]
        return None if None in items else tuple(filter(None, items))
    if (written := as_string(value)) is None:
        return None
    if (written := written.strip())[:1] + written[-1:] == "[]":
        quoted = re.findall(r""""([^"]*)"|'([^']*)'""", written)
        return tuple(map("".join, quoted)) or as_list(written[1:-1].strip("[] "), separators)
    separator = next((separator for separator in separators if separator in written), "\n")
    return tuple(filter(None, map(str.strip, written.split(separator))))


def name_in(record: Record, key: str) -> str:
    """A record's `id` or `org`, or "" if it has none."""
    name = "" if record.get(key) is None else as_string(record[key])
    if name is None:
        raise Unusable(f"{key} must be a string or a number")
    return name


def _coerced(known: Record, custom: Record) -> Comment:
    if "text" not in known:
        raise Unusable("the record has no text")
    text = "" if known["text"] is None and known.get("subject") else known["text"]
    if not isinstance(text, str):
        raise Unusable("text must be a string")
    comment = Comment(text, name_in(known, "id"), name_in(known, "org"))
    for key, value in known.items():
        if value is None or key in ("text", "id", "org"):
            continue
        read: Any
        if key in _STRING_KEYS:
            read = as_string(value)
        elif value == "":
            continue
        elif key == "source":
            read = as_source(value) if isinstance(value, str) else None
        elif key == "employees":
            read = as_list(value, ";|\n")
        elif key == "fields":
            read = value if isinstance(value, dict) else None
        else:
            read = as_truth(value)
        if read is None:
            custom[key] = value
            # If it is unclear whether a comment is history, nobody is written to.
            read = {"source": "other", "historical": True}.get(key)
        if read is not None:
            setattr(comment, key, read)
    return comment
