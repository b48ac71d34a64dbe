"""The pooling part: a linear layer on the direction of a comment's mean word vector.

It holds 3 kB an output and no table of its own, which makes it the model of small and new organisations.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np

from earful.arrays import Floats, Ints
from earful.compiled import kernel
from earful.errors import Unusable
from earful.models.layers import Layer
from earful.models.parts import Evidence, Part
from earful.models.vectors import DIMENSIONS, Narrow, Pieces, directions, vectors_of
from earful.signatures.batch import Signatures

KIND: Final = "pooling"
# Explanations are worked out in 16-bit numbers, whose products with a row must add up within 32 bits.
_LARGEST_STEP: Final = 16_000


def pooling_part(weights: Floats, bias: Floats, vectors: Part) -> Part:
    """`weights` is (outputs, DIMENSIONS)."""
    arrays = {"weights": np.ascontiguousarray(weights, np.float32), "bias": bias.astype(np.float32)}
    return Part(KIND, {}, arrays, needs=(vectors,))


class Scorer:
    def __init__(self, part: Part) -> None:
        self.vectors, self.weights, bias = vectors_of(part.needs[0]), part.arrays["weights"], part.arrays["bias"]
        if self.weights.shape != (len(bias), DIMENSIONS):
            raise Unusable("the bundle is corrupt: its pooling part's tables do not match")
        self.largest, self._layer = np.abs(self.weights).max(axis=1), Layer(self.weights, bias)
        self.nbytes = self._layer.nbytes

    def read(self, signatures: Signatures) -> "_Reading":
        pieces = self.vectors.cut(signatures)
        units, scales = directions(self.vectors.rows, pieces.numbers, pieces.offsets)
        return _Reading(self._layer(units), self, pieces, scales)


@dataclass(slots=True)
class _Reading:
    logits: Floats
    scorer: Scorer
    pieces: Pieces
    scales: Floats

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        scorer, scaled = self.scorer, weights * self.scales[:, None]
        _explain(scorer.vectors.rows, scorer.weights, scorer.largest, *self.pieces, columns, scaled, evidence.tokens)


@kernel
def _explain(
    rows: Narrow, layer: Floats, largest: Floats, pieces: Ints, tokens: Ints, offsets: Ints, columns: Ints,
    weights: Floats, shares: Floats,
) -> None:  # fmt: skip
    steps = np.empty(DIMENSIONS, np.int16)
    for comment in range(len(columns)):
        first, second = np.uint64(columns[comment, 0]), np.uint64(columns[comment, 1])
        bound = abs(weights[comment, 0]) * largest[first] + abs(weights[comment, 1]) * largest[second]
        if bound == 0:
            continue
        step = bound / np.float32(_LARGEST_STEP)
        one, other = weights[comment, 0] / step, weights[comment, 1] / step
        for dimension in range(DIMENSIONS):
            steps[dimension] = np.int32(one * layer[first, dimension] + other * layer[second, dimension])
        for at in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            piece, total = np.uint64(pieces[at]), np.int32(0)
            for dimension in range(DIMENSIONS):
                total = np.int32(total + np.int32(rows[piece, dimension]) * np.int32(steps[dimension]))
            shares[np.uint64(tokens[at])] += np.float32(total) * step
