"""Feedback's labels, as programs send them and as people type them."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from earful.errors import Unusable
from earful.events import Feedback, Labelled
from earful.intake.coercion import Record, as_list, as_string, as_truth
from earful.intake.dates import in_utc, iso_date
from earful.intake.gate import encoded_size
from earful.intake.limits import MAX_ID_CHARACTERS, MAX_LABEL_CHARACTERS, MAX_LABELS
from earful.intake.masking import mask

LABELS = ("complaint", "compliment", "department", "topics", "articles", "dismissed")

_masked = lru_cache(maxsize=4096)(mask)
_UNKNOWN = (None, "", "n/a", "na", "#n/a", "null", "nan", "-", "?")


def feedback_in(record: Record, org: str, id: str) -> Feedback:
    feedback = Feedback(org, id)
    for key, read in _READERS.items():
        value = record.get(key)
        if (value.strip().lower() if isinstance(value, str) else value) not in _UNKNOWN:
            setattr(feedback, key, read(key, value))
    encoded_size(feedback)
    return feedback


def require_labels(labelled: Labelled) -> Labelled:
    if all(getattr(labelled.feedback, label) is None for label in LABELS):
        raise Unusable(f"feedback needs one of {', '.join(LABELS)}")
    return labelled


def _truth(key: str, value: Any) -> bool:
    if (truth := as_truth(value)) is None:
        raise Unusable(f"{key} must be true or false (or yes or no, or 1 or 0)")
    return truth


def _name(key: str, value: Any) -> str:
    name = as_string(value)
    if name is None or len(name) > MAX_LABEL_CHARACTERS:
        raise Unusable(f"{key} must be a string of at most {MAX_LABEL_CHARACTERS} characters")
    return _masked(name).strip()


def _items(key: str, value: Any) -> tuple[str, ...]:
    items = as_list(value)
    if items is None or len(items) > MAX_LABELS or any(len(item) > MAX_ID_CHARACTERS or "\0" in item for item in items):
        raise Unusable(f"{key} must be a list of at most {MAX_LABELS} short strings")
    return tuple(dict.fromkeys(items))


def _names(key: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (_name(key, item) for item in _items(key, value)))))


def _share(key: str, value: Any) -> float:
    written = (as_string(value) or "").strip().replace(",", ".")
    try:
        share = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise Unusable(f"{key} must be a number from 0 to 1")
    return share


def _time(key: str, value: Any) -> str:
    if (time := iso_date(as_string(value) or "")) is None:
        raise Unusable(f"{key} must be a time such as 2026-12-01T09:30:00Z")
    return in_utc(datetime.fromisoformat(time))


_READERS = {
    "complaint": _truth,
    "compliment": _truth,
    "department": _name,
    "topics": _names,
    "articles": _items,
    "dismissed": _items,
    "labeller": _name,
    "agreement": _share,
    "at": _time,
}
