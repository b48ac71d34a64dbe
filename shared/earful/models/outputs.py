"""The order of a model's outputs: complaint, compliment, the departments, the topics."""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np

from earful.arrays import Floats, Ints

Head = Literal["complaint", "compliment", "department", "topics"]

COMPLAINT: Final = 0
COMPLIMENT: Final = 1
FIRST_DEPARTMENT: Final = 2


@dataclass(frozen=True)
class Outputs:
    """The departments compete in a softmax. Every other output is a yes or no of its own."""

    departments: tuple[str, ...]
    topics: tuple[str, ...]

    def __len__(self) -> int:
        return FIRST_DEPARTMENT + len(self.departments) + len(self.topics)

    @property
    def heads(self) -> dict[Head, slice]:
        first_topic = FIRST_DEPARTMENT + len(self.departments)
        return {
            "complaint": slice(COMPLAINT, COMPLAINT + 1),
            "compliment": slice(COMPLIMENT, COMPLIMENT + 1),
            "department": slice(FIRST_DEPARTMENT, first_topic),
            "topics": slice(first_topic, len(self)),
        }

    def columns_in(self, other: "Outputs") -> Ints:
        """Where each of these outputs is among the other's, or -1."""
        theirs = {name: column for column, name in enumerate(other._names())}
        return np.array([theirs.get(name, -1) for name in self._names()], np.int32)

    def _names(self) -> list[tuple[str, str]]:
        labels = [("department", name) for name in self.departments] + [("topics", name) for name in self.topics]
        return [("complaint", ""), ("compliment", ""), *labels]


def probabilities(head: Head, logits: Floats) -> Floats:
    """From one head's logits, which lie along the last axis."""
    if head != "department":
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
