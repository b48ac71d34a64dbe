"""Comments, feedback and articles as they stand on their topics. Functions for one record raise `Unusable`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from earful.errors import Unusable
from earful.events import Article, Comment, Labelled, Routed
from earful.intake.coercion import Record, as_comment, as_string, decoded, name_in, take_custom, unwrapped, with_custom
from earful.intake.dates import in_utc
from earful.intake.gate import admit, check_id, checked_org, encoded_size
from earful.intake.labels import feedback_in, require_labels
from earful.intake.limits import MAX_ARTICLE_BYTES
from earful.intake.limits import MAX_COMMENT_BYTES as MAX_COMMENT_BYTES
from earful.intake.masking import mask

# Records that need coercing come in runs, and one spoils the quick ways for its run alone.
RUN_RECORDS = 128

_decode_record: Callable[[Any], Record] = msgspec.json.Decoder(dict).decode
_decode_comment: Callable[[Any], Comment] = msgspec.json.Decoder(Comment).decode
_encode = msgspec.json.Encoder().encode
_NOT_WELL_TYPED = (msgspec.DecodeError, msgspec.ValidationError, UnicodeError, RecursionError, TypeError)


def parse_comments(
    values: Sequence[bytes | None], origin: Callable[[int], str]
) -> tuple[list[Comment], dict[int, str]]:
    """The comments that pass, in order, and the reason for each place in `values` that does not.

    `origin(place)` names where a value came from; a missing id derives from it.
    """
    comments, refused = decode_comments(values)
    refused = admit(comments) | refused
    for row, comment in enumerate(comments):
        if not comment.id:
            comment.id = derived_id(origin(row))
    if refused:
        comments = [comment for row, comment in enumerate(comments) if row not in refused]
    return comments, refused


def decode_comments(values: Sequence[bytes | None]) -> tuple[list[Comment], dict[int, str]]:
    """A comment for every value, yet to pass the gate. An empty one holds the place of each that is refused."""
    comments: list[Comment] = []
    refused = {}
    for first in range(0, len(values), RUN_RECORDS):
        run = values[first : first + RUN_RECORDS]
        for read in (_plain_comments, _comments_with_other_keys):
            with suppress(*_NOT_WELL_TYPED):
                comments += read(run)
                break
        else:
            for value in run:
                try:
                    comments.append(as_comment(unwrapped(decoded(value))))
                except Unusable as error:
                    refused[len(comments)] = str(error)
                    comments.append(Comment(""))
    return comments, refused


def _plain_comments(values: Sequence[bytes | None]) -> list[Comment]:
    return list(map(_decode_comment, values))


def _comments_with_other_keys(values: Sequence[bytes | None]) -> list[Comment]:
    records = list(map(_decode_record, values))
    customs = list(map(take_custom, records))
    return list(map(with_custom, msgspec.convert(records, list[Comment]), customs))


def comment_from(record: Record, origin: str) -> Comment:
    comment = as_comment(unwrapped(record))
    if refused := admit([comment]):
        raise Unusable(refused[0])
    comment.id = comment.id or derived_id(origin)
    return comment


def derived_id(origin: str) -> str:
    return xxh3_128_hexdigest(origin.encode(errors="surrogatepass"))


def parse_feedback(
    values: Sequence[bytes | None], origin: Callable[[int], str], timestamps_ms: Sequence[int]
) -> tuple[dict[int, Labelled], dict[int, str]]:
    """By place in `values`, the feedback that passes and the reasons for the rest.

    `at` comes back in UTC, and is the record's time if the feedback gave none.
    """
    records, comments, passed, refused = {}, {}, {}, {}
    for row, value in enumerate(values):
        try:
            records[row] = unwrapped(decoded(value))
            if records[row].get("text") is not None:
                comments[row] = as_comment(records[row])
        except Unusable as error:
            refused[row] = str(error)
    rows = list(comments)
    refused |= {rows[place]: reason for place, reason in admit(list(comments.values())).items()}
    for row, comment in comments.items():
        comment.id = comment.id or derived_id(origin(row))
    for row in sorted(records.keys() - refused.keys()):
        try:
            passed[row] = require_labels(with_labels(comments.get(row), records[row]))
        except Unusable as error:
            refused[row] = str(error)
        else:
            passed[row].feedback.at = passed[row].feedback.at or _time_of(timestamps_ms[row])
    return passed, refused


@lru_cache(maxsize=16)
def _time_of(timestamp_ms: int) -> str:
    seconds = timestamp_ms / 1000
    return in_utc(datetime.fromtimestamp(seconds if 0 <= seconds < 2**32 else 0, UTC))


def labelled_from(record: Record, origin: str) -> Labelled:
    record = unwrapped(record)
    comment = comment_from(record, origin) if record.get("text") is not None else None
    return require_labels(with_labels(comment, record))


def with_labels(comment: Comment | None, record: Record) -> Labelled:
    """A record's feedback, beside its comment if that has any words. The comment has passed the gate."""
    org = comment.org if comment else checked_org(name_in(record, "org"))
    if comment and (comment.text.strip() or comment.subject):
        return Labelled(feedback_in(record, org, comment.id), comment)
    if not (id := check_id(name_in(record, "id"))):
        raise Unusable("feedback needs the id of a comment, or its text")
    return Labelled(feedback_in(record, org, id), None)


def encode_feedback(labelled: Labelled) -> bytes:
    if labelled.comment is None:
        return _encode(labelled.feedback)
    comment = msgspec.structs.replace(labelled.comment, id="", org="")
    return _encode(labelled.feedback)[:-1] + b"," + _encode(comment)[1:]


def routed_from(value: bytes | None) -> Routed:
    """An event that Earful made. Its comment has passed the gate already."""
    try:
        routed = msgspec.convert(decoded(value), Routed)
    except msgspec.ValidationError:
        raise Unusable("the record is not a routed event") from None
    routed.org = checked_org(routed.org)
    return routed


def article_key(org: str, id: str) -> bytes:
    return f"{org}/{id}".encode()


def parse_article_key(key: bytes | None) -> tuple[str, str]:
    """The organisation and the id, which is all that a tombstone has."""
    org, _, id = (key or b"").decode(errors="surrogateescape").partition("/")
    if not org or not id:
        raise Unusable("an article's key must be <org>/<id>")
    return checked_org(org), check_id(id)


def parse_article(key: bytes | None, value: bytes | None) -> Article:
    """The key decides whose article it is, since it alone decides what a later record replaces or deletes."""
    org, id = parse_article_key(key)
    record = unwrapped(decoded(value))
    if name_in(record, "org") not in ("", org) or name_in(record, "id") not in ("", id):
        raise Unusable("an article's org and id must be those of its key, <org>/<id>")
    return article_from(record | {"org": org, "id": id})


def article_from(record: Record) -> Article:
    """Articles are often written from real cases, so they are masked too."""
    parts = [as_string("" if record.get(key) is None else record[key]) for key in ("title", "body", "url")]
    title, body, url = parts
    if title is None or body is None or url is None:
        raise Unusable("an article's title, body and url must be strings")
    if not (title.strip() or body.strip()):
        raise Unusable("an article needs a title or a body")
    if not (id := check_id(name_in(record, "id"))):
        raise Unusable("an article needs an id")
    article = Article(checked_org(name_in(record, "org")), id, mask(title), mask(body), url or None)
    if encoded_size(article) > MAX_ARTICLE_BYTES:
        raise Unusable(f"the article is over the limit of {MAX_ARTICLE_BYTES:,} bytes")
    return article
