"""A dense layer. Unlike BLAS, it adds in the same order whatever the size of the batch."""

from typing import Final

import numpy as np

from earful.arrays import Floats, aligned, aligned_copy
from earful.compiled import lean_kernel
from earful.models.lanes import LANES, add_scaled, no_sums, store_sums
from earful.prefetching import prefetch

_AT_ONCE: Final = 8


class Layer:
    """`weights` is (outputs, features)."""

    def __init__(self, weights: Floats, bias: Floats) -> None:
        # The bias is the weight of one more feature, which is always 1.
        padded = np.pad(np.column_stack([weights, bias]), [(0, -len(bias) % LANES), (0, 0)])
        self._blocks = aligned_copy(padded.reshape(-1, LANES, padded.shape[1]).swapaxes(1, 2))
        self.nbytes = self._blocks.nbytes

    def __call__(self, features: Floats) -> Floats:
        """(comments, outputs), and then zeros up to a whole number of LANES."""
        sums = aligned((len(features) + _AT_ONCE, len(self._blocks) * LANES), np.float32)
        _multiply(features, self._blocks, sums)
        return sums[: len(features)]


@lean_kernel
def _multiply(features: Floats, blocks: Floats, sums: Floats) -> None:
    """Eight comments share each load of the weights, and no addition waits for the one before it."""
    count, last, width = blocks.shape[1] - 1, len(features) - 1, sums.shape[1]
    for first in range(0, len(features), _AT_ONCE):
        s, t, u, v = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        w, x, y, z = min(first + 4, last), min(first + 5, last), min(first + 6, last), min(first + 7, last)
        for block in range(len(blocks)):
            start = block * (count + 1) * LANES
            a = b = c = d = e = f = g = h = add_scaled(blocks, start + count * LANES, np.float32(1), no_sums())
            for feature in range(count):
                at = start + feature * LANES
                prefetch(features, (first + _AT_ONCE) * count + feature * _AT_ONCE)
                a, b = add_scaled(blocks, at, features[s, feature], a), add_scaled(blocks, at, features[t, feature], b)
                c, d = add_scaled(blocks, at, features[u, feature], c), add_scaled(blocks, at, features[v, feature], d)
                e, f = add_scaled(blocks, at, features[w, feature], e), add_scaled(blocks, at, features[x, feature], f)
                g, h = add_scaled(blocks, at, features[y, feature], g), add_scaled(blocks, at, features[z, feature], h)
            for place, total in enumerate((a, b, c, d, e, f, g, h)):
                store_sums(sums, (first + place) * width + block * LANES, total)
