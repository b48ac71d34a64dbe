"""A bundle, opened for scoring."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Final, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from earful.arrays import Bools, Floats, Ints, Longs
from earful.compiled import kernel
from earful.errors import Unusable
from earful.models import vocabulary
from earful.models.bundle import Bundle
from earful.models.outputs import COMPLAINT, COMPLIMENT, FIRST_DEPARTMENT, Outputs
from earful.models.parts import Evidence, Part, Reading, Scorer
from earful.models.passages import LONG_TOKENS, greatest_in_spans, passages
from earful.models.reasons import reasons
from earful.signatures.batch import Signatures

# Python's own objects, for each model.
_OVERHEAD_BYTES: Final = 32_000
_ANY_LENGTH: Final = 2**30

_open_parts: WeakValueDictionary[str, Any] = WeakValueDictionary()


@dataclass(slots=True)
class Scores:
    """A decision is `complaint >= 0.5`, `compliment >= 0.5`, and the likeliest department."""

    complaint: Floats  # (comments,)
    compliment: Floats  # (comments,)
    departments: Floats  # (comments, departments)
    topic_scores: Floats  # (comments, topics)
    topics: Bools  # (comments, topics)
    confidence: Floats  # (comments,) that the route is right
    sure: Bools  # (comments,) the confidence reaches the review threshold
    familiar: Bools  # (comments,) false for text that is empty of meaning or in an unfamiliar language
    unknown_word_share: float
    reasons: list[tuple[str, ...]]


class _Member(NamedTuple):
    scorer: Scorer
    columns: Ints
    weights: Floats
    longest_explained: int  # tokens


def opened(part: Part) -> Any:
    """The part's scorer, which is held once however many models use it."""
    scorer = _open_parts.get(part.digest)
    if scorer is None:
        try:
            scorer = import_module(f"earful.models.{part.kind}").Scorer(part)
        except (ModuleNotFoundError, KeyError) as error:
            raise Unusable(f"this Earful cannot read the bundle's {part.kind!r} part") from error
        _open_parts[part.digest] = scorer
    return scorer


class Model:
    """A comment's scores depend on that comment and the bundle alone."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, manifest = bundle, bundle.manifest
        words = bundle.part(vocabulary.KIND)
        if (
            words is None
            or not (manifest.departments and manifest.members)
            or len(manifest.bias) != len(bundle.outputs)
        ):
            raise Unusable("the bundle is corrupt: it lacks its vocabulary or some of its outputs")
        self._vocabulary: vocabulary.Scorer = opened(words)
        self._members = _members_of(bundle)
        self._screen = next((it for it in self._members if it.weights[COMPLAINT]), self._members[0])
        self._bias = np.array(manifest.bias, np.float32)
        self._topic_thresholds = np.array(manifest.topic_thresholds, np.float32)
        own_scorers = [opened(part) for part in (words, *bundle.scoring_parts()) if not part.shared]
        own_parts = [part for part in bundle.parts if not part.shared]
        self.nbytes: int = _OVERHEAD_BYTES + sum(held.nbytes for held in (*own_parts, *own_scorers))

    def score(self, signatures: Signatures) -> Scores:
        manifest = self.bundle.manifest
        recognised = self._vocabulary.recognise(signatures)
        logits, why = self._judge(recognised.signatures, recognised.traits)
        unheard = _long_and_content(logits, signatures.offsets)
        if len(unheard):
            self._hear_passages(recognised, unheard, logits, why)
        complaint, compliment, departments, topic_scores = activate(logits, len(manifest.departments))
        confidence = route_confidence(complaint, compliment, departments, manifest.route_questions)
        return Scores(
            complaint,
            compliment,
            departments,
            topic_scores,
            topic_scores >= self._topic_thresholds,
            confidence,
            confidence >= manifest.review_threshold,
            recognised.understood >= self._vocabulary.familiar_share,
            recognised.unknown_word_share,
            why,
        )

    def logits(self, signatures: Signatures) -> Floats:
        """(comments, outputs), of each comment read as a whole."""
        return self._read(self._vocabulary.recognise(signatures).signatures)[0]

    def _read(self, signatures: Signatures) -> tuple[Floats, list[Reading]]:
        logits = np.empty((len(signatures), len(self._bias)), np.float32)
        logits[:] = self._bias
        readings = []
        for member in self._members:
            readings.append(member.scorer.read(signatures))
            _add_member(logits, readings[-1].logits, member.columns, member.weights)
        return logits, readings

    def _judge(self, signatures: Signatures, traits: Ints) -> tuple[Floats, list[tuple[str, ...]]]:
        logits, readings = self._read(signatures)
        best = logits[:, FIRST_DEPARTMENT : FIRST_DEPARTMENT + len(self.bundle.departments)].argmax(axis=1)
        evidence = Evidence(*np.zeros((2, len(signatures.written)), np.float32))
        lengths = signatures.offsets[1:] - signatures.offsets[:-1]
        for reading, member in zip(readings, self._members, strict=True):
            if member.longest_explained:
                explained = lengths <= member.longest_explained
                reading.explain(*_decided(logits, best, explained, member.columns, member.weights), evidence)
        return logits, reasons(signatures, traits, evidence)

    def _hear_passages(
        self, recognised: vocabulary.Recognised, rows: Longs, logits: Floats, why: list[tuple[str, ...]]
    ) -> None:
        """Where one passage of a comment is clearly a complaint, it decides the department and gives the reasons."""
        cut, firsts, margins = passages(recognised.signatures, rows)
        screened = self._screen.scorer.read(cut).logits[:, self._screen.columns[COMPLAINT]]
        likeliest = greatest_in_spans(screened - margins, firsts)
        heard, their_reasons = self._judge(cut.take(likeliest), recognised.traits)
        heard[:, COMPLAINT] -= margins[likeliest]
        heard[:, COMPLIMENT], topics = logits[rows, COMPLIMENT], self.bundle.outputs.heads["topics"]
        heard[:, topics] = np.maximum(heard[:, topics], logits[rows, topics])
        for place in np.flatnonzero(heard[:, COMPLAINT] >= 0).tolist():
            logits[rows[place]], why[rows[place]] = heard[place], their_reasons[place]


def _members_of(bundle: Bundle) -> list[_Member]:
    """Only the first member that has a say in each decision explains a long comment: the others cost far more."""
    members, unexplained = [], np.ones(2, np.bool_)
    for part, member in zip(bundle.scoring_parts(), bundle.manifest.members, strict=True):
        weights = np.array(member.weights, np.float32)
        says = np.array([weights[COMPLAINT] != 0, weights[bundle.outputs.heads["department"]].any()])
        longest = _ANY_LENGTH if (says & unexplained).any() else LONG_TOKENS if says.any() else 0
        members.append(_Member(opened(part), np.array(member.columns, np.int32).clip(0), weights, longest))
        unexplained &= ~says
    return members


def activate(logits: Floats, departments: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The probabilities of a complaint, a compliment, each department and each topic."""
    return _from_odds(np.exp(_exponents(logits, departments)), departments)


def chances_of(logits: Floats, outputs: Outputs) -> Floats:
    """The same, side by side: (comments, outputs)."""
    return np.column_stack(activate(logits, len(outputs.departments)))


@kernel
def _add_member(logits: Floats, theirs: Floats, columns: Ints, weights: Floats) -> None:
    for output in range(len(columns)):
        column, weight = columns[output], weights[output]
        if weight != 0:
            for comment in range(len(logits)):
                logits[comment, output] += weight * theirs[comment, np.uint64(column)]


@kernel
def _decided(logits: Floats, best: Longs, explained: Bools, columns: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The two decisions to explain, in a member's own columns and weights."""
    its_columns, its_weights = np.empty((len(best), 2), np.int32), np.empty((len(best), 2), np.float32)
    for comment in range(len(best)):
        department = FIRST_DEPARTMENT + best[comment]
        its_columns[comment, 0], its_columns[comment, 1] = columns[COMPLAINT], columns[department]
        towards = 1 if logits[comment, COMPLAINT] >= 0 else -1
        its_weights[comment, 0] = weights[COMPLAINT] * towards * explained[comment]
        its_weights[comment, 1] = weights[department] * explained[comment]
    return its_columns, its_weights


@kernel
def _long_and_content(logits: Floats, offsets: Ints) -> Longs:
    rows, count = np.empty(len(logits), np.int64), 0
    for comment in range(len(logits)):
        rows[count] = comment
        count += (offsets[comment + 1] - offsets[comment] > LONG_TOKENS) & (logits[comment, COMPLAINT] < 0)
    return rows[:count]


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
