"""Where to draw the lines: the confidence below which a person decides, and the score at which a topic is tagged."""

from typing import Final

import numpy as np

from earful.arrays import Bools, Floats

# A route that is this unlikely to be right goes to review, whatever the target allows.
LEAST_CONFIDENCE: Final = 0.25
# Beside the held-out outcomes, the calibrated scores count as this many comments. It steadies a small sample.
PRIOR_COMMENTS: Final = 50
PRIOR_POSITIVES: Final = 100
# For calibrated scores, the threshold that gives the best F1 is about half of that F1.
USUAL_TOPIC_THRESHOLD: Final = 0.33
_TOPIC_THRESHOLDS: Final = np.linspace(0.15, 0.6, 19)


def review_threshold(confidence: Floats, right: Bools, target_precision: float) -> float:
    """The lowest confidence at which the comments routed without review are right as often as the target."""
    order = np.argsort(-confidence, kind="stable")
    trust = len(order) / (len(order) + PRIOR_COMMENTS)
    outcomes = trust * right[order] + (1 - trust) * confidence[order]
    enough = np.flatnonzero(np.cumsum(outcomes) >= target_precision * np.arange(1, len(order) + 1))
    if not len(enough):
        return target_precision
    return float(np.clip(confidence[order[enough[-1]]], min(LEAST_CONFIDENCE, target_precision), 0.99))


def topic_thresholds(scores: Floats, truth: Bools) -> Floats:
    """Each topic's best threshold by F1. Few examples draw it towards the best for all, and that towards the usual."""
    tagged = scores >= _TOPIC_THRESHOLDS[:, None, None]
    hits, sizes = (tagged & truth).sum(axis=1), tagged.sum(axis=1) + truth.sum(axis=0)
    overall = _centre(2 * hits.sum(axis=1, keepdims=True) / np.maximum(sizes.sum(axis=1, keepdims=True), 1))
    overall = USUAL_TOPIC_THRESHOLD + (overall - USUAL_TOPIC_THRESHOLD) * truth.sum() / (truth.sum() + PRIOR_POSITIVES)
    trust = truth.sum(axis=0) / (truth.sum(axis=0) + PRIOR_POSITIVES)
    return np.asarray(trust * _centre(2 * hits / np.maximum(sizes, 1)) + (1 - trust) * overall, np.float32)


def _centre(f1: Floats) -> Floats:
    """The middle of the thresholds that are nearly the best, since the very best owes much to chance."""
    nearness = np.exp((f1 - f1.max(axis=0)) / 0.005)
    return np.asarray(_TOPIC_THRESHOLDS @ nearness / nearness.sum(axis=0))
