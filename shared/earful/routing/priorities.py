"""An organisation's priority rules, applied to a batch."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import get_args

import numpy as np

from earful.arrays import Bools, Longs
from earful.events import Comment, Priority
from earful.organisations import Organisation, PriorityRule
from earful.routing.phrases import Phrases
from earful.signatures.batch import Signatures

PRIORITIES: tuple[Priority, ...] = get_args(Priority)
URGENT, HIGH, NORMAL, LOW, _UNRULED = range(5)

DEFAULT_RULES = (
    PriorityRule(
        "urgent",
        words=(
            *("injury", "injured", "bleeding", "unconscious", "ambulance", "scalded", "electric shock", "overdose"),
            *("allergic reaction", "anaphylaxis", "anaphylactic", "chest pain", "food poisoning", "gas leak"),
            *("assault", "assaulted", "suicide", "suicidal", "self-harm", "unaccompanied minor", "medical emergency"),
            *("wrong medication", "wrong dose", "insulin", "caught fire", "concussion", "fractured", "broken bone"),
            *("i was burned", "i was burnt", "i got burned", "i got burnt", "electrocuted"),
            *("choked", "seizure", "heart attack", "could not breathe", "couldn't breathe", "can't breathe"),
        ),
    ),
    PriorityRule(
        "high",
        words=(
            *("wheelchair", "wheel chair", "disability", "guide dog", "service dog", "mobility scooter", "pregnant"),
            *("stranded", "unsafe", "funeral", "fraud", "fraudulent", "stolen", "data breach", "harassment"),
            *("discrimination", "discriminated", "racist", "lawyer", "solicitor", "attorney", "lawsuit"),
            *("legal action", "ombudsman"),
        ),
    ),
    PriorityRule("high", words=("disabled", "medication", "allergy", "allergic", "police"), complaints_only=True),
    PriorityRule("high", service_class=("first", "first class", "business", "business class"), complaints_only=True),
)


class Priorities:
    """The most urgent rule that a comment meets decides."""

    def __init__(self, organisation: Organisation) -> None:
        self._rules = organisation.priorities + (DEFAULT_RULES if organisation.default_priorities else ())
        self._phrases = _phrases(tuple(rule.words for rule in self._rules))

    def ranks(self, signatures: Signatures, departments: Sequence[str], complaints: Bools, exempt: Bools) -> Longs:
        """Indexes into PRIORITIES. With no rule met, `complaints` are normal and the rest low. `exempt` are low."""
        ranks = np.full(len(signatures), _UNRULED)
        for rule, found in zip(self._rules, self._phrases.found_in(signatures), strict=True):
            meets = found & ~exempt if rule.words else ~exempt
            if rule.complaints_only:
                meets &= complaints
            if rule.department:
                meets &= _among(departments, rule.department)
            if rule.service_class:
                meets &= _among([comment.service_class for comment in signatures.comments], rule.service_class)
            for name, wanted in rule.fields.items():
                meets &= _among([_field(comment, name) for comment in signatures.comments], wanted)
            np.minimum(ranks, PRIORITIES.index(rule.priority), out=ranks, where=meets)
        return np.where(ranks == _UNRULED, np.where(complaints & ~exempt, NORMAL, LOW), ranks)


# Most organisations keep the default rules, and share these.
_phrases = cache(Phrases)


def _field(comment: Comment, name: str) -> str | None:
    if name in Comment.__struct_fields__:
        value = getattr(comment, name)
    else:
        value = next((value for key, value in (comment.fields or {}).items() if _plain(key) == _plain(name)), None)
    return None if value is None else str(value)


def _among(values: Sequence[str | None], wanted: str | int | Iterable[str | int]) -> Bools:
    plain = {_plain(str(value)) for value in ([wanted] if isinstance(wanted, str | int) else wanted)}
    met = {value for value in set(values) if value is not None and _plain(value) in plain}
    if not met:
        return np.zeros(len(values), np.bool_)
    return np.fromiter(map(met.__contains__, values), np.bool_, len(values))


def _plain(value: str) -> str:
    return value.strip().casefold().replace("_", " ")
