"""The order of a model's outputs: complaint, compliment, the departments, the topics."""

from dataclasses import dataclass
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import NDArray

from earful.arrays import Floats, Ints

Head = Literal["complaint", "compliment", "department", "topics"]
HEADS: Final[tuple[Head, ...]] = ("complaint", "compliment", "department", "topics")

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

    def classes(self, head: Head) -> tuple[str, ...]:
        """The names of a head's outputs."""
        return self.departments if head == "department" else self.topics if head == "topics" else (head,)

    def joined(self, other: "Outputs") -> "Outputs":
        """These outputs, and after them the other's that are not among them."""
        departments, topics = (*self.departments, *other.departments), (*self.topics, *other.topics)
        return Outputs(tuple(dict.fromkeys(departments)), tuple(dict.fromkeys(topics)))

    def columns_in(self, other: "Outputs") -> Ints:
        """Where each of these outputs is among the other's, or -1."""
        theirs = {name: column for column, name in enumerate(other._names())}
        return np.array([theirs.get(name, -1) for name in self._names()], np.int32)

    def moved(self, values: NDArray[Any], other: "Outputs") -> NDArray[Any]:
        """Values along the other's outputs, rearranged along these. Those that the other lacks are zero."""
        columns = self.columns_in(other)
        return np.where(columns >= 0, values[..., columns], np.zeros((), values.dtype))

    def _names(self) -> list[tuple[str, str]]:
        labels = [("department", name) for name in self.departments] + [("topics", name) for name in self.topics]
        return [("complaint", ""), ("compliment", ""), *labels]


def probabilities(head: Head, logits: Floats) -> Floats:
    """From one head's logits, which lie along the last axis."""
    if head != "department":
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def log_losses(head: Head, logits: Floats, targets: Floats) -> Floats:
    """Each comment's loss, in nats, summed over one head's outputs, which lie along the last axis."""
    if head != "department":
        return np.asarray((np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - logits * targets).sum(axis=-1))
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(np.log(np.exp(shifted).sum(axis=-1)) - (shifted * targets).sum(axis=-1))
