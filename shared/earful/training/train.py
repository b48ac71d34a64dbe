"""From labelled comments to a bundle: the one path that `earful train`, the trainer and the global model share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Final

import msgspec
import numpy as np

from earful.arrays import Floats
from earful.errors import Unusable
from earful.events import GLOBAL_ORG, Labelled
from earful.models.bundle import SCORE_BINS, Baseline, Bundle, Manifest
from earful.models.chances import chances_of
from earful.models.outputs import COMPLAINT
from earful.models.panel import opened
from earful.organisations import Method, Organisation
from earful.quality import metrics
from earful.training import evolve, fit, network
from earful.training.consensus import NOTHING_LABELLED, Judged, consensus, data_quality, examples_of
from earful.training.examples import Examples, Learned, Learner, Progress, silent
from earful.training.familiarity import vocabulary_part
from earful.training.heads import GENOME, Mixture, mix
from earful.training.labellers import labeller_quality
from earful.training.thresholds import USUAL_TOPIC_THRESHOLD, review_threshold, topic_thresholds

MAX_LABELS_A_HEAD: Final = 1_000
# With fewer held-out comments than this, the base's review threshold is the better guess.
MIN_THRESHOLD_COMMENTS: Final = 20


def train(
    labelled: Sequence[Labelled],
    org: str,
    organisation: Organisation,
    method: Method,
    base: Bundle | None,
    progress: Progress | None = None,
) -> Bundle:
    """The heads on which it does not beat `base` are inherited from it. The same input gives the same bundle."""
    return train_on(consensus(labelled), len(labelled), org, organisation, method, base, progress or silent)


def train_on(
    judged: list[Judged], rows: int, org: str, organisation: Organisation, method: Method, base: Bundle | None,
    progress: Progress, *, proven_only: bool = False,
) -> Bundle:  # fmt: skip
    """The same, from the consensus of this many `rows` of feedback."""
    if not judged:
        raise Unusable(NOTHING_LABELLED)
    examples = examples_of(judged, msgspec.structs.replace(organisation, method=method))
    for head in ("department", "topics"):
        if (count := len(examples.outputs.classes(head))) > MAX_LABELS_A_HEAD:
            raise Unusable(f"{head} has {count:,} different labels, and a model holds at most {MAX_LABELS_A_HEAD:,}")
    words = vocabulary_part(examples.signatures)
    examples = replace(examples, signatures=opened(words).recognise(examples.signatures).signatures)
    learned = _learned(examples, progress)
    mixture = mix(examples, learned, base, proven_only=proven_only)
    if org == GLOBAL_ORG:
        words = words.as_shared()
        mixture.share()
    manifest = _manifest(org, examples, judged, mixture, base)
    record = {"method": method, "heads": mixture.heads, "data": data_quality(rows, judged)}
    record |= {"learners": {name: it.notes for name, it in learned.items()}, **manifest.record}
    riders = [part for part in base.parts if part.kind == "ranker"] if base else []
    return Bundle.of(msgspec.structs.replace(manifest, record=record), [words, *mixture.parts, *riders])


def _learned(examples: Examples, progress: Progress) -> dict[str, Learned]:
    method = examples.organisation.method
    learners: dict[str, Learner] = {} if method == "cnn" else {"linear": fit.learn}
    if method in ("auto", "cnn", "distil"):
        learners |= network.LEARNERS
    if method == "distil":
        # It imports JAX, which takes longer than a small organisation takes to train.
        from earful.training.distillation import learn_distilled

        learners["convolution"] = learn_distilled
    if method == "evolve":
        learners[GENOME] = evolve.learn
    return {name: it for name, learner in learners.items() if (it := learner(examples, progress))}


def _manifest(org: str, examples: Examples, judged: list[Judged], mixture: Mixture, base: Bundle | None) -> Manifest:
    """Sets the thresholds on the held-out logits, and records how those did."""
    outputs, organisation, fair = mixture.outputs, examples.organisation, mixture.validated
    every = outputs.joined(examples.outputs)
    own_chances = chances_of(mixture.held_out, outputs)
    chances, truth = every.moved(own_chances, outputs), every.moved(examples.targets, examples.outputs) > 0
    known = np.zeros_like(truth)
    for head, span in every.heads.items():
        known[:, span] = (fair & examples.known[:, examples.outputs.heads[head]].any(axis=1))[:, None]

    thresholds = _topic_thresholds(examples, mixture, own_chances, base)
    said = metrics.decisions(outputs, own_chances, thresholds)

    confidence, right, rows = metrics.routes(every, chances, truth, known, organisation.route_questions)
    confidence, right = confidence[rows], right[rows]
    threshold = review_threshold(confidence, right, organisation.target_precision)
    if base and len(right) < MIN_THRESHOLD_COMMENTS:
        threshold = base.manifest.review_threshold
    review: dict[str, Any] = {"target_precision": organisation.target_precision, "threshold": round(threshold, 4)}
    return Manifest(
        org=org,
        departments=outputs.departments,
        topics=outputs.topics,
        members=tuple(mixture.members),
        bias=tuple(mixture.bias.tolist()),
        topic_thresholds=tuple(thresholds.tolist()),
        review_threshold=threshold,
        route_questions=organisation.route_questions,
        long_tokens=mixture.long_tokens,
        baseline=_baseline(examples, chances[fair, COMPLAINT]),
        record={
            "metrics": metrics.head_metrics(every, chances, every.moved(said, outputs), truth, known),
            "review": review | metrics.coverage(confidence, right, confidence >= threshold),
            "labellers": labeller_quality(judged, outputs, said, fair),
        },
    )


def _topic_thresholds(examples: Examples, mixture: Mixture, chances: Floats, base: Bundle | None) -> Floats:
    """The base's, but for the topics that the organisation has labelled, which come first."""
    theirs = dict(zip(base.topics, base.manifest.topic_thresholds, strict=True)) if base else {}
    thresholds = np.array([theirs.get(name, USUAL_TOPIC_THRESHOLD) for name in mixture.outputs.topics], np.float32)
    if mixture.owns("topics"):
        span, count = examples.outputs.heads["topics"], len(examples.outputs.topics)
        rows = mixture.validated & examples.known[:, span.start]
        scores = chances[rows, mixture.outputs.heads["topics"]][:, :count]
        thresholds[:count] = topic_thresholds(scores, examples.targets[rows, span] > 0)
    return thresholds


def _baseline(examples: Examples, complaint: Floats) -> Baseline:
    held_out, rest = (examples.signatures.take(np.flatnonzero((examples.folds == 0) == it)) for it in (True, False))
    counts = np.histogram(complaint, SCORE_BINS, (0, 1))[0] + 0.5
    unknown = opened(vocabulary_part(rest)).recognise(held_out).unknown_word_share
    return Baseline(round(unknown, 4), tuple((counts / counts.sum()).tolist()))
