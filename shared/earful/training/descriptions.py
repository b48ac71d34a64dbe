"""Turns descriptions of labels into directions among the word vectors, with the help of the starter corpus.

The corpus shows which directions say little about a comment's subject, since comments on one subject differ along
them. Where one of its own labels means nearly what a description does, it also lends that label's wording.
"""

from typing import Final

import numpy as np
from scipy.special import softmax

from earful.arrays import Floats
from earful.events import Comment
from earful.models.outputs import FIRST_DEPARTMENT
from earful.models.vectors import Vectors
from earful.signatures.batch import Signatures
from earful.signatures.featurizer import featurize
from earful.training.examples import Examples

# Chosen on the training splits of five corpora at once.
NAME_SHARE: Final = 0.5
SHRINKAGE: Final = 2.0
BORROWING: Final = 5.0
LIKENESS_TEMPERATURE: Final = 0.06


class Subjects:
    """A space in which the cosine of two texts, their likeness, says how close their subjects are."""

    def __init__(self, vectors: Vectors, starter: Examples) -> None:
        self._vectors, pooled = vectors, vectors.pooled(starter.signatures)
        self._centre, labels = pooled.mean(axis=0), starter.targets[:, FIRST_DEPARTMENT:]
        centred = pooled - self._centre
        explained = labels @ np.linalg.solve(labels.T @ labels + 5 * np.eye(labels.shape[1]), labels.T @ centred)
        spreads, axes = np.linalg.eigh(np.cov(centred - explained, rowvar=False))
        self._whitening = (axes / np.sqrt(spreads + SHRINKAGE * spreads.mean())) @ axes.T
        whitened = centred @ self._whitening
        self._whitening /= np.linalg.norm(whitened, axis=1).mean()
        self._starter_labels = _units(labels.T @ _units(whitened))

    def likenesses(self, descriptions: dict[str, str]) -> Floats:
        """(descriptions, the starter corpus's departments and topics)."""
        return np.asarray(self._directions(descriptions) @ self._starter_labels.T)

    def layer(self, descriptions: dict[str, str], *, competing: bool) -> tuple[Floats, Floats]:
        """The weights and the bias that give a comment's likeness to each description, from its pooled vector."""
        likenesses = self.likenesses(descriptions)
        borrowed = softmax(likenesses / LIKENESS_TEMPERATURE, axis=1) * np.maximum(likenesses, 0)
        if competing:
            # A starter label goes to the departments that it is most like, and not to all that are near it.
            borrowed *= np.minimum(1, 2 * softmax(likenesses / LIKENESS_TEMPERATURE, axis=0))
        weights = _units(self._directions(descriptions) + BORROWING * borrowed @ self._starter_labels) @ self._whitening
        return weights, -weights @ self._centre

    def _directions(self, descriptions: dict[str, str]) -> Floats:
        texts, names = map(self._vectors.pooled, worded(descriptions))
        return _units((texts + NAME_SHARE * names) @ self._whitening)


def worded(descriptions: dict[str, str]) -> tuple[Signatures, Signatures]:
    """The descriptions, and the labels' names."""
    names = [Comment(name.replace("_", " ")) for name in descriptions]
    return featurize(list(map(Comment, descriptions.values()))), featurize(names)


def _units(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))
