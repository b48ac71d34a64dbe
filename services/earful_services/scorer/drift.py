"""How far live words and scores have moved from those that a model was trained on."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from earful import metrics
from earful.models.bundle import Bundle
from earful.models.model import Scores

WINDOW_COMMENTS = 2000
MIN_COMMENTS = 200
_BINS = 10


@dataclass(slots=True)
class _Window:
    """Counts that fade as comments come, so that they describe about the last WINDOW_COMMENTS."""

    model: str
    scores: NDArray[np.float64] = field(default_factory=lambda: np.zeros(_BINS))
    unknown: float = 0.0


class Drift:
    def __init__(self) -> None:
        self._windows: dict[str, _Window] = {}

    def __call__(self, bundle: Bundle, scores: Scores) -> None:
        org, count = bundle.org, len(scores.complaint)
        if metrics.org_label(org) != org:
            return
        window = self._windows.get(org)
        if window is None or window.model != bundle.name:
            window = self._windows[org] = _Window(bundle.name)
        kept = (1 - 1 / WINDOW_COMMENTS) ** count
        bins = np.minimum((scores.complaint * _BINS).astype(np.intp), _BINS - 1)
        window.scores = window.scores * kept + np.bincount(bins, minlength=_BINS)
        window.unknown = window.unknown * kept + scores.unknown_word_share * count
        seen, baseline = window.scores.sum(), bundle.baseline
        words = spread = 0.0
        if seen >= MIN_COMMENTS:
            words = window.unknown / seen - baseline.unknown_word_share
            spread = np.abs(window.scores / seen - baseline.complaint_histogram).sum() / 2
        metrics.WORD_DRIFT.labels(org).set(words)
        metrics.SCORE_DRIFT.labels(org).set(spread)
