"""A bundle, opened for scoring."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from earful.arrays import Bools, Floats, Ints, Longs
from earful.compiled import kernel
from earful.errors import Unusable
from earful.models import vocabulary
from earful.models.bundle import Bundle
from earful.models.chances import activate, route_confidence
from earful.models.outputs import COMPLAINT, COMPLIMENT
from earful.models.panel import Panel, opened
from earful.models.passages import LONG_TOKENS, greatest_in_spans, passages
from earful.signatures.batch import Signatures

# A long comment whose logit reaches this is a complaint throughout, and its passages need no hearing.
PLAIN_COMPLAINT: Final = 2.0
# Python's own objects, for each model.
_OVERHEAD_BYTES: Final = 32_000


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


class Model:
    """A comment's scores depend on that comment and the bundle alone."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, manifest = bundle, bundle.manifest
        words = bundle.part(vocabulary.KIND)
        if words is None or not manifest.departments or len(manifest.bias) != len(bundle.outputs):
            raise Unusable("the bundle is corrupt: it lacks its vocabulary or some of its outputs")
        self._vocabulary: vocabulary.Scorer = opened(words)
        self._panel = Panel(bundle)
        self._long_panel = Panel(bundle, long=True) if manifest.long_tokens else self._panel
        self._topic_thresholds = np.array(manifest.topic_thresholds, np.float32)
        own_scorers = [opened(part) for part in (words, *bundle.scoring_parts()) if not part.shared]
        own_parts = [part for part in bundle.parts if not part.shared]
        self.nbytes: int = _OVERHEAD_BYTES + sum(held.nbytes for held in (*own_parts, *own_scorers))

    def score(self, signatures: Signatures) -> Scores:
        manifest = self.bundle.manifest
        recognised = self._vocabulary.recognise(signatures)
        logits, why = self._judge(recognised.signatures, recognised.traits)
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
        """(comments, outputs), of each comment read as a whole by every member."""
        return self._panel.read(self._vocabulary.recognise(signatures).signatures)[0]

    def _judge(self, signatures: Signatures, traits: Ints) -> tuple[Floats, list[tuple[str, ...]]]:
        offsets, long_tokens = signatures.offsets, self.bundle.manifest.long_tokens
        if long_tokens is None or not (is_long := offsets[1:] - offsets[:-1] > long_tokens).any():
            return self._hear(self._panel, signatures, traits)
        if is_long.all():
            return self._hear(self._long_panel, signatures, traits)
        short, long = np.flatnonzero(~is_long), np.flatnonzero(is_long)
        logits = np.empty((len(signatures), len(self.bundle.outputs)), np.float32)
        logits[short], why = self._hear(self._panel, signatures.take(short), traits)
        logits[long], long_why = self._hear(self._long_panel, signatures.take(long), traits)
        return logits, list(map((why + long_why).__getitem__, np.argsort(np.append(short, long)).tolist()))

    def _hear(self, panel: Panel, signatures: Signatures, traits: Ints) -> tuple[Floats, list[tuple[str, ...]]]:
        """Where one passage is more of a complaint than the whole, it gives the department and the reasons."""
        logits, readings = panel.read(signatures)
        why = panel.reasons(signatures, traits, logits, readings)
        rows = _long_and_mixed(logits, signatures.offsets)
        if not len(rows):
            return logits, why
        cut, firsts, margins = passages(signatures, rows, panel.complaint_shares(signatures, rows, readings))
        heard, readings = self._panel.read(cut)
        complaints = heard[:, COMPLAINT] - margins
        likeliest = greatest_in_spans(complaints, firsts)
        deciding = complaints[likeliest] >= logits[rows, COMPLAINT].clip(0)
        if deciding.any():
            their_reasons, topics = (
                self._panel.reasons(cut, traits, heard, readings),
                self.bundle.outputs.heads["topics"],
            )
            rows, likeliest = rows[deciding], likeliest[deciding]
            heard = heard[likeliest]
            heard[:, COMPLAINT], heard[:, COMPLIMENT] = complaints[likeliest], logits[rows, COMPLIMENT]
            heard[:, topics] = np.maximum(heard[:, topics], logits[rows, topics])
            logits[rows] = heard
            for row, passage in zip(rows.tolist(), likeliest.tolist(), strict=True):
                why[row] = their_reasons[passage]
        return logits, why


@kernel
def _long_and_mixed(logits: Floats, offsets: Ints) -> Longs:
    rows, count = np.empty(len(logits), np.int64), 0
    for comment in range(len(logits)):
        rows[count] = comment
        count += (offsets[comment + 1] - offsets[comment] > LONG_TOKENS) & (
            logits[comment, COMPLAINT] < PLAIN_COMPLAINT
        )
    return rows[:count]
