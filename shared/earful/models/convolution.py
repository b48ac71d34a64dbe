"""The convolution part: filters over neighbouring word pieces, pooled over the comment, then a linear layer.

The word vectors are frozen, so what a piece adds to a filter depends on the piece and its place in the window alone.
Those amounts are tabled in 8 bits when the part is opened, and a convolution is then a sum of rows. A word never seen
before is cut into known pieces, so the table never grows.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np

from earful.arrays import Floats, Ints
from earful.compiled import inline, kernel
from earful.errors import Unusable
from earful.models.parts import Evidence, Part
from earful.models.vectors import DIMENSIONS, STEPS, Narrow, Pieces, dense, vectors_of
from earful.signatures.batch import Signatures

KIND: Final = "convolution"
FILTERS: Final = 128
# A window is a piece and the one before it.
WIDTH: Final = 2

_TABLED_AT_ONCE: Final = 2048
# Explanations are worked out in 16-bit numbers, whose products with a row must add up within 32 bits.
_LARGEST_STEP: Final = 16_000
_CACHE_LINE_BYTES: Final = 64


def convolution_part(filters: Floats, offsets: Floats, layer: Floats, bias: Floats, vectors: Part) -> Part:
    """From a trained network.

    `filters` is (WIDTH * DIMENSIONS, FILTERS), over vectors of spread 1, and `offsets` their biases. `layer` is
    (2 * FILTERS, outputs), over each filter's greatest activation and then its mean one.
    """
    by_place = np.hstack(np.split(filters / STEPS, WIDTH))
    shared_offsets = np.tile(offsets / WIDTH, WIDTH)
    amounts = np.abs(vectors_of(vectors).rows.astype(np.float32) @ by_place + shared_offsets)
    steps = np.maximum(amounts.reshape(-1, FILTERS).max(axis=0), np.abs(offsets) + 1e-6) / 127
    both_steps = np.tile(steps, WIDTH)
    arrays = {
        # Whole numbers, so that the table's sums are exact and every machine builds the same one.
        "filters": np.clip(np.rint(by_place / (scale := np.abs(by_place).max(axis=0) / 127 + 1e-12)), -127, 127),
        "scales": scale / both_steps,
        "offsets": shared_offsets / both_steps,
        "layer": layer.T * np.tile(steps, 2),
        "bias": bias,
    }
    typed = {name: np.ascontiguousarray(a, np.int8 if name == "filters" else np.float32) for name, a in arrays.items()}
    return Part(KIND, {}, typed, needs=(vectors,))


class Scorer:
    def __init__(self, part: Part) -> None:
        self._vectors, self.layer, self._bias = vectors_of(part.needs[0]), part.arrays["layer"], part.arrays["bias"]
        filters, scales, offsets = (part.arrays[name] for name in ("filters", "scales", "offsets"))
        row = (WIDTH * FILTERS,)
        expected = (DIMENSIONS, *row), row, row, (len(self._bias), 2 * FILTERS)
        if (filters.shape, scales.shape, offsets.shape, self.layer.shape) != expected:
            raise Unusable("the bundle is corrupt: its convolution part's tables do not match")
        self.table = _table(self._vectors.rows, filters.astype(np.float32), scales, offsets)
        self.largest = np.abs(self.layer).max(axis=1)

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def read(self, signatures: Signatures) -> "_Reading":
        pieces = self._vectors.cut(signatures)
        pools = _pool(self.table, pieces.numbers, pieces.offsets)
        return _Reading(dense(pools, self.layer, self._bias), self, pieces, pools)


@dataclass(slots=True)
class _Reading:
    logits: Floats
    scorer: Scorer
    pieces: Pieces
    pools: Floats

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        its = self.scorer
        _explain(its.table, its.layer, its.largest, self.pools, *self.pieces, columns, weights, evidence.tokens)


def _table(rows: Narrow, filters: Floats, scales: Floats, offsets: Floats) -> Narrow:
    """A row a piece: what it adds to each filter as the earlier of a window, then as the later. The last is no piece."""
    size = (len(rows) + 1) * WIDTH * FILTERS
    room = np.empty(size + _CACHE_LINE_BYTES, np.int8)
    table = room[-room.ctypes.data % _CACHE_LINE_BYTES :][:size].reshape(-1, WIDTH * FILTERS)
    for start in range(0, len(rows), _TABLED_AT_ONCE):
        _narrow(rows[start : start + _TABLED_AT_ONCE].astype(np.float32) @ filters, scales, offsets, table[start:])
    _narrow(np.zeros((1, WIDTH * FILTERS), np.float32), scales, offsets, table[-1:])
    return table


@kernel
def _narrow(sums: Floats, scales: Floats, offsets: Floats, table: Narrow) -> None:
    for piece in range(len(sums)):
        for column in range(WIDTH * FILTERS):
            amount = np.rint(sums[piece, column] * scales[column] + offsets[column])
            table[piece, column] = np.int32(min(max(amount, np.float32(-127)), np.float32(127)))


@inline
def _activation(table: Narrow, earlier: np.uint64, later: np.uint64, one: int) -> np.int16:
    return max(np.int16(table[earlier, one] + table[later, FILTERS + one]), np.int16(0))


@kernel
def _pool(table: Narrow, pieces: Ints, offsets: Ints) -> Floats:
    """(comments, 2 * FILTERS): each filter's greatest activation, then its mean one."""
    pools = np.empty((len(offsets) - 1, 2 * FILTERS), np.float32)
    greatest, sums = np.empty(FILTERS, np.int16), np.empty(FILTERS, np.int32)
    for comment in range(len(pools)):
        greatest[:], sums[:], earlier = 0, 0, np.uint64(len(table) - 1)
        for at in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            later = np.uint64(pieces[at])
            for one in range(FILTERS):
                activation = _activation(table, earlier, later, one)
                greatest[one] = max(greatest[one], activation)
                sums[one] += activation
            earlier = later
        share = np.float32(1) / np.float32(max(offsets[comment + 1] - offsets[comment], 1))
        for one in range(FILTERS):
            pools[comment, one], pools[comment, FILTERS + one] = greatest[one], np.float32(sums[one]) * share
    return pools


@kernel
def _explain(
    table: Narrow, layer: Floats, largest: Floats, pools: Floats, pieces: Ints, tokens: Ints, offsets: Ints,
    columns: Ints, weights: Floats, shares: Floats,
) -> None:  # fmt: skip
    """Each active filter's part in the logits goes to the two pieces of its window, by what each added to it."""
    unclaimed, for_greatest, for_mean = (
        np.empty(FILTERS, np.int16),
        np.empty(FILTERS, np.int16),
        np.empty(FILTERS, np.int16),
    )
    for comment in range(len(columns)):
        first, second = np.uint64(columns[comment, 0]), np.uint64(columns[comment, 1])
        start, end = np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])
        bound = abs(weights[comment, 0]) * largest[first] + abs(weights[comment, 1]) * largest[second]
        if bound == 0 or start == end:
            continue
        step, share = bound / np.float32(_LARGEST_STEP), np.float32(1) / np.float32(end - start)
        a, b = weights[comment, 0] / step, weights[comment, 1] / step
        for one in range(FILTERS):
            unclaimed[one] = np.int32(pools[comment, one])
            for_greatest[one] = np.int32(a * layer[first, one] + b * layer[second, one])
            for_mean[one] = np.int32((a * layer[first, FILTERS + one] + b * layer[second, FILTERS + one]) * share)
        earlier, its_token = np.uint64(len(table) - 1), np.uint64(tokens[start])
        for at in range(start, end):
            later, token, before, here = np.uint64(pieces[at]), np.uint64(tokens[at]), np.int32(0), np.int32(0)
            for one in range(FILTERS):
                activation, left = _activation(table, earlier, later, one), unclaimed[one]
                claims = np.int16(-(activation == left))
                unclaimed[one] = left | claims
                weight = np.int16(np.int16(for_mean[one] + (for_greatest[one] & claims)) & np.int16(-(activation > 0)))
                before = np.int32(before + np.int32(weight) * np.int32(table[earlier, one]))
                here = np.int32(here + np.int32(weight) * np.int32(table[later, FILTERS + one]))
            shares[its_token] += np.float32(before) * step
            shares[token] += np.float32(here) * step
            earlier, its_token = later, token
