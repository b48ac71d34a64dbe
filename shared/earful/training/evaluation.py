"""Scores a bundle on labelled comments, exactly as the scorer would, and measures it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from earful.arrays import Bools, Floats
from earful.errors import Unusable
from earful.events import Labelled
from earful.models.bundle import Bundle
from earful.models.model import Model
from earful.models.outputs import Head, Outputs
from earful.quality import metrics
from earful.signatures.featurizer import featurize
from earful.training.consensus import NOTHING_LABELLED, Judged, consensus, data_quality, outputs_of, targets_of
from earful.training.labellers import labeller_quality

BATCH_COMMENTS: Final = 4096


@dataclass(frozen=True)
class Trial:
    """A bundle's scores beside the labels. The outputs are the bundle's, then the labels that it lacks."""

    outputs: Outputs
    chances: Floats
    said: Bools
    truth: Bools
    known: Bools
    routed: Bools  # (comments,) not sent to review

    @classmethod
    def of(cls, bundle: Bundle, judged: Sequence[Judged]) -> "Trial":
        model, labels = Model(bundle), [about.labels for about in judged]
        batches = [
            model.score(featurize([about.comment for about in judged[first : first + BATCH_COMMENTS]]))
            for first in range(0, len(judged), BATCH_COMMENTS)
        ]
        chances = np.vstack(
            [np.column_stack([s.complaint, s.compliment, s.departments, s.topic_scores]) for s in batches]
        )
        said = metrics.decisions(bundle.outputs, chances, np.array(bundle.manifest.topic_thresholds, np.float32))
        every = bundle.outputs.joined(outputs_of(labels))
        targets, known = targets_of(labels, every)
        routed = np.concatenate([scores.sure & scores.familiar for scores in batches])
        return cls(
            every, every.moved(chances, bundle.outputs), every.moved(said, bundle.outputs), targets > 0, known, routed
        )

    def squared_errors(self, head: Head) -> Floats:
        """The Brier score of each comment that has the head's label. A label that the bundle lacks costs it 1."""
        span = self.outputs.heads[head]
        rows = self.known[:, span].any(axis=1)
        return np.asarray(np.square(self.chances[rows, span] - self.truth[rows, span]).sum(axis=1))

    def accuracies(self) -> dict[Head, float | None]:
        """The share of labelled comments on which each head is wholly right."""
        right = self.said == self.truth
        return {
            head: metrics.mean(right[self.known[:, span].any(axis=1), span].all(axis=1))
            for head, span in self.outputs.heads.items()
        }


def evaluate(bundle: Bundle, labelled: Sequence[Labelled]) -> dict[str, Any]:
    """A report with the same keys as the bundle's own record."""
    judged = consensus(labelled)
    if not judged:
        raise Unusable(NOTHING_LABELLED)
    trial, manifest = Trial.of(bundle, judged), bundle.manifest
    confidence, right, rows = metrics.routes(
        trial.outputs, trial.chances, trial.truth, trial.known, manifest.route_questions
    )
    review = metrics.coverage(confidence[rows], right[rows], trial.routed[rows])
    return {
        "model": bundle.name,
        "metrics": metrics.head_metrics(trial.outputs, trial.chances, trial.said, trial.truth, trial.known),
        "review": {"threshold": round(manifest.review_threshold, 4), **review},
        "data": data_quality(len(labelled), judged),
        "labellers": labeller_quality(judged, trial.outputs, trial.said, np.ones(len(judged), np.bool_)),
    }
