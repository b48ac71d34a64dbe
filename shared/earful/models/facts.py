"""What is known of a comment besides its words: its metadata, and the record fields that may be learned from."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import Final

import numpy as np

from earful.arrays import Floats, Ints
from earful.events import Comment
from earful.models.features import OCTAVES, note_metadata
from earful.models.parts import Evidence
from earful.signatures.batch import Signatures

RECORD_FIELDS: Final = ("source", "flight_number", "service_class", "origin", "destination", "received_by")
# These name people, so only whether they are filled in is used.
PERSONAL_FIELDS: Final = ("mileage_account", "employees")

MIN_COMMENTS_A_VALUE: Final = 3
MAX_VALUES_A_FIELD: Final = 500
MAX_VALUE_CHARACTERS: Final = 40
_LARGEST_CATEGORY: Final = 10
_METADATA: Final = 2
_FIRST_VALUE: Final = 2 * OCTAVES + 1


class Facts:
    """Numbers the facts: metadata first, then one number for "missing or unheard of", then each field's values."""

    def __init__(self, values: dict[str, list[str]]) -> None:
        self.values = values
        self.names = [f"size from {4 << octave} bytes" for octave in range(OCTAVES)]
        self.names += [f"distinct words from {1 << octave}" for octave in range(OCTAVES)] + ["missing"]
        self._numbers: dict[str, dict[str, int]] = {}
        for field, its_values in values.items():
            self._numbers[field] = {value: number for number, value in enumerate(its_values, len(self.names))}
            self.names += [f"{field.removeprefix('fields.')}={value}" for value in its_values]

    @classmethod
    def met_in(cls, comments: list[Comment], learn_fields: Sequence[str]) -> "Facts":
        values = {}
        for field in (*RECORD_FIELDS, *PERSONAL_FIELDS, *(f"fields.{name}" for name in learn_fields)):
            counts = Counter(_category(field, value) for value in _column(comments, field) if _filled(value))
            common = counts.most_common(MAX_VALUES_A_FIELD)
            # A value that every comment has is the bias over again, and would mislead where it is missing.
            if kept := [value for value, count in common if MIN_COMMENTS_A_VALUE <= count < len(comments)]:
                values[field] = sorted(kept)
        return cls(values)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def missing(self) -> int:
        return _FIRST_VALUE - 1

    def of(self, signatures: Signatures) -> Ints:
        """(comments, 2 + fields): the number of each comment's facts."""
        facts = np.full((len(signatures), _METADATA + len(self.values)), self.missing, np.int32)
        note_metadata(signatures.sizes, signatures.distinct, facts)
        for slot, (field, numbers) in enumerate(self._numbers.items(), _METADATA):
            values = _column(signatures.comments, field)
            found = {
                value: numbers.get(_category(field, value), self.missing) if _filled(value) else self.missing
                for value in set(values)
            }
            facts[:, slot] = list(map(found.__getitem__, values)) if len(found) > 1 else list(found.values())
        return facts

    def explain(self, facts: Ints, rows: Floats, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        """Name the fields' shares, given each fact's row of logits. Metadata would tell a reader nothing."""
        comments, slots = np.divmod(np.flatnonzero(facts > self.missing), facts.shape[1])
        if len(comments):
            numbers = facts[comments, slots]
            amounts = (rows[numbers[:, None], columns[comments]] * weights[comments]).sum(axis=1)
            evidence.named.append((comments.astype(np.int32), numbers, amounts, self.names))


def _column(comments: list[Comment], field: str) -> list[Hashable]:
    _, custom, name = field.partition(".")
    if custom:
        values = (comment.fields.get(name) if comment.fields else None for comment in comments)
        return [str(value) if _filled(value) else None for value in values]
    return list(map(attrgetter(field), comments))


def _filled(value: object) -> bool:
    return value is not None and value not in ("", (), [])


def _category(field: str, value: object) -> str:
    """The same whether a value came from JSON or from CSV. An amount is rounded down to a power of two."""
    if field in PERSONAL_FIELDS:
        return "given"
    text = " ".join(str(value).lower().split())[:MAX_VALUE_CHARACTERS]
    if field in RECORD_FIELDS or not text.removeprefix("-").replace(".", "", 1).isdecimal():
        return text
    number = float(text)
    if abs(number) <= _LARGEST_CATEGORY:
        return f"{round(number * 2) / 2:g}"
    return f"from {math.copysign(2 ** int(math.log2(abs(number))), number):.0f}"
