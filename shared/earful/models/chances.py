"""From a batch's logits to its probabilities, and the confidence in each route."""

import numpy as np

from earful.arrays import Floats
from earful.compiled import kernel
from earful.models.outputs import COMPLAINT, COMPLIMENT, FIRST_DEPARTMENT, Outputs


def activate(logits: Floats, departments: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The probabilities of a complaint, a compliment, each department and each topic."""
    return _from_odds(np.exp(_exponents(logits, departments)), departments)


def chances_of(logits: Floats, outputs: Outputs) -> Floats:
    """The same, side by side: (comments, outputs)."""
    return np.column_stack(activate(logits, len(outputs.departments)))


@kernel
def _exponents(logits: Floats, departments: int) -> Floats:
    """What to exponentiate, all in one array because NumPy does that several times faster than a kernel can."""
    exponents = np.empty_like(logits)
    for comment in range(len(logits)):
        top = logits[comment, FIRST_DEPARTMENT]
        for output in range(FIRST_DEPARTMENT, FIRST_DEPARTMENT + departments):
            top = max(top, logits[comment, output])
        for output in range(logits.shape[1]):
            competes = FIRST_DEPARTMENT <= output < FIRST_DEPARTMENT + departments
            exponent = logits[comment, output] - top if competes else -logits[comment, output]
            exponents[comment, output] = min(max(exponent, np.float32(-60)), np.float32(60))
    return exponents


@kernel
def _from_odds(odds: Floats, count: int) -> tuple[Floats, Floats, Floats, Floats]:
    one, first_topic = np.float32(1), FIRST_DEPARTMENT + count
    complaint, compliment = np.empty(len(odds), np.float32), np.empty(len(odds), np.float32)
    departments = np.empty((len(odds), count), np.float32)
    topics = np.empty((len(odds), odds.shape[1] - first_topic), np.float32)
    for comment in range(len(odds)):
        complaint[comment] = one / (one + odds[comment, COMPLAINT])
        compliment[comment] = one / (one + odds[comment, COMPLIMENT])
        total = np.float32(0)
        for department in range(count):
            total += odds[comment, FIRST_DEPARTMENT + department]
        for department in range(count):
            departments[comment, department] = min(odds[comment, FIRST_DEPARTMENT + department] / total, one)
        for topic in range(topics.shape[1]):
            topics[comment, topic] = one / (one + odds[comment, first_topic + topic])
    return complaint, compliment, departments, topics


@kernel
def route_confidence(complaint: Floats, compliment: Floats, departments: Floats, route_questions: bool) -> Floats:
    """The chance that a comment which goes to a department belongs there, or that any other is no complaint."""
    confidence = np.empty(len(complaint), np.float32)
    for comment in range(len(complaint)):
        best = np.float32(0)
        for department in range(departments.shape[1]):
            best = max(best, departments[comment, department])
        if route_questions and (complaint[comment] >= 0.5 or compliment[comment] < 0.5):
            confidence[comment] = best
        elif complaint[comment] >= 0.5:
            confidence[comment] = complaint[comment] * best
        else:
            confidence[comment] = 1 - complaint[comment]
    return confidence
