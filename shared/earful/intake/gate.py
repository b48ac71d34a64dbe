"""What is done to every comment on its way in: it is checked, masked and completed, a batch at a time."""

from functools import lru_cache
from typing import Any

import msgspec

from earful.errors import Unusable
from earful.events import DEFAULT_ORG, Comment
from earful.intake.coercion import COMMENT_KEYS, FEEDBACK_KEYS, with_custom
from earful.intake.dates import is_iso, iso_date
from earful.intake.limits import MAX_COMMENT_BYTES, MAX_DEPTH, MAX_ID_CHARACTERS
from earful.intake.masking import ALL_PATTERNS, mask_value
from earful.topics import check_org

# An id is left alone: one long number in ten passes for a card, and masked ids would all be the same.
_MASKED_KEYS = COMMENT_KEYS - {"id", "org", "source", "automated", "historical"}
_encoder = msgspec.json.Encoder()


def admit(comments: list[Comment]) -> dict[int, str]:
    """Changes the comments in place, and returns the reason for each that is refused. Ids are left to the caller."""
    # Numba takes a while to import, which a process that admits no comment is spared.
    from earful.intake.hints import hints
    from earful.intake.journeys import fill_journeys

    refused: dict[int, str] = {}
    good_org = DEFAULT_ORG
    for row, comment in enumerate(comments):
        try:
            if comment.org != good_org:
                comment.org = good_org = checked_org(comment.org)
            if len(comment.id) > MAX_ID_CHARACTERS or not comment.id.isprintable():
                check_id(comment.id)
        except Unusable as error:
            refused[row] = str(error)
        if comment.received_at is not None:
            comment.date, comment.received_at = comment.date or comment.received_at, None
        if comment.date is not None and not is_iso(comment.date):
            _read_date(comment, comment.date)
        if comment.fields is not None and not FEEDBACK_KEYS.isdisjoint(comment.fields):
            comment.fields = {key: value for key, value in comment.fields.items() if key not in FEEDBACK_KEYS} or None

    try:
        hinted = hints(_encoder.encode_lines(comments), len(comments))
    except (UnicodeError, RecursionError):
        hinted = [(row, ALL_PATTERNS, True) for row in range(len(comments))]
    for row, patterns, near_limits in hinted:
        try:
            _inspect(comments[row], patterns, near_limits)
        except Unusable as error:
            refused.setdefault(row, str(error))
    fill_journeys([comment for row, comment in enumerate(comments) if row not in refused] if refused else comments)
    return refused


@lru_cache(maxsize=4096)
def checked_org(org: str) -> str:
    return check_org(org or DEFAULT_ORG)


def check_id(id: str) -> str:
    if len(id) > MAX_ID_CHARACTERS or not id.isprintable():
        raise Unusable(f"id must be at most {MAX_ID_CHARACTERS} printable characters")
    return id


def encoded_size(value: Any) -> int:
    try:
        return len(_encoder.encode(value))
    except UnicodeError:
        raise Unusable("the record holds bytes that are not valid text") from None


def _read_date(comment: Comment, written: str) -> None:
    comment.date = iso_date(written)
    if comment.date is None and written.strip():
        with_custom(comment, {"date": written})


def _inspect(comment: Comment, patterns: int, near_limits: bool) -> None:
    if near_limits:
        _check_depth(comment.fields)
        _check_size(comment)
    for key in _MASKED_KEYS if patterns else ():
        if value := getattr(comment, key):
            setattr(comment, key, mask_value(value, patterns))
    if near_limits:
        _check_size(comment)


def _check_size(comment: Comment) -> None:
    # What Earful may fill in is left out, so that a comment that has passed once passes again.
    filled = {key: None for key in ("flight_number", "origin", "destination") if len(getattr(comment, key) or "") < 8}
    size = encoded_size(msgspec.structs.replace(comment, id="", **filled))
    if size > MAX_COMMENT_BYTES:
        raise Unusable(f"the comment has {size:,} bytes, and the limit is {MAX_COMMENT_BYTES:,}")


def _check_depth(value: Any, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise Unusable(f"fields are nested more than {MAX_DEPTH} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)
