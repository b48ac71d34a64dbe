"""The convolution part: filters over neighbouring word pieces, pooled over the comment, then a linear layer.

The word vectors are frozen, so what a piece adds to a filter depends on the piece and its place in the window alone.
Those amounts are tabled in 8 bits when the part is opened, and a convolution is then a sum of rows. A word never seen
before is cut into known pieces, so the table never grows.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np

from earful.arrays import Floats, Ints
from earful.compiled import kernel, lean_kernel
from earful.errors import Unusable
from earful.models.parts import Evidence, Part
from earful.models.vectors import DIMENSIONS, STEPS, Narrow, Pieces, Shorts, dense, vectors_of
from earful.models.windows import FILTERS, LARGEST_AMOUNT, RUN_PIECES, pool_run
from earful.signatures.batch import Signatures

KIND: Final = "convolution"
# A window is a piece and the one before it.
WIDTH: Final = 2

_TABLED_AT_ONCE: Final = 2048
_CACHE_LINE_BYTES: Final = 64


def convolution_part(filters: Floats, offsets: Floats, layer: Floats, bias: Floats, vectors: Part) -> Part:
    """From a trained network.

    `filters` is (WIDTH * DIMENSIONS, FILTERS), over vectors of spread 1, and `offsets` their biases. `layer` is
    (2 * FILTERS, outputs), over each filter's greatest activation and then its mean one.
    """
    by_place = np.hstack(np.split(filters / STEPS, WIDTH))
    shared_offsets = np.tile(offsets / WIDTH, WIDTH)
    amounts = np.abs(vectors_of(vectors).rows.astype(np.float32) @ by_place + shared_offsets)
    steps = np.maximum(amounts.reshape(-1, FILTERS).max(axis=0), np.abs(offsets) + 1e-6) / LARGEST_AMOUNT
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
        self._vectors, self._layer, self._bias = vectors_of(part.needs[0]), part.arrays["layer"], part.arrays["bias"]
        filters, scales, offsets = (part.arrays[name] for name in ("filters", "scales", "offsets"))
        row = (WIDTH * FILTERS,)
        expected = (DIMENSIONS, *row), row, row, (len(self._bias), 2 * FILTERS)
        if (filters.shape, scales.shape, offsets.shape, self._layer.shape) != expected:
            raise Unusable("the bundle is corrupt: its convolution part's tables do not match")
        self._table = _table(self._vectors.rows, filters.astype(np.float32), scales, offsets)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def read(self, signatures: Signatures) -> "_Reading":
        pieces, count = self._vectors.cut(signatures), len(signatures)
        pools, peaks = np.empty((count, 2 * FILTERS), np.float32), np.empty((count, FILTERS), np.int32)
        _pool(self._table, pieces.numbers, pieces.offsets, np.empty(3 * FILTERS, np.int16), pools, peaks)
        return _Reading(dense(pools, self._layer, self._bias), self._layer, pieces, pools, peaks)


@dataclass(slots=True)
class _Reading:
    logits: Floats
    layer: Floats
    pieces: Pieces
    pools: Floats
    peaks: Ints

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        _, tokens, offsets = self.pieces
        _explain(self.layer, self.pools, self.peaks, tokens, offsets, columns, weights, evidence.tokens)


def _table(rows: Narrow, filters: Floats, scales: Floats, offsets: Floats) -> Narrow:
    """A row a piece: what it adds to each filter as a window's earlier piece, then as its later. Last is no piece."""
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
            table[piece, column] = np.int32(min(max(amount, np.float32(-LARGEST_AMOUNT)), np.float32(LARGEST_AMOUNT)))


@lean_kernel
def _pool(table: Narrow, pieces: Ints, offsets: Ints, run: Shorts, pools: Floats, peaks: Ints) -> None:
    """Fill `pools` with each filter's greatest activation and its mean one, and `peaks` with where the first was."""
    for comment in range(len(pools)):
        start, end = offsets[comment], offsets[comment + 1]
        share = np.float32(1) / np.float32(max(end - start, 1))
        pool_run(table, pieces, start, min(start + RUN_PIECES, end), len(table) - 1, run)
        for one in range(FILTERS):
            pools[comment, one], pools[comment, FILTERS + one] = run[one], np.float32(run[FILTERS + one]) * share
        for one in range(FILTERS):
            peaks[comment, one] = start + max(run[2 * FILTERS + one], np.int16(0))
        for first in range(start + RUN_PIECES, end, RUN_PIECES):
            pool_run(table, pieces, first, min(first + RUN_PIECES, end), pieces[first - 1], run)
            for one in range(FILTERS):
                greatest, so_far, peak = np.float32(run[one]), pools[comment, one], peaks[comment, one]
                peaks[comment, one] = np.int32(first + run[2 * FILTERS + one]) if greatest > so_far else peak
                pools[comment, one] = max(greatest, so_far)
                pools[comment, FILTERS + one] += np.float32(run[FILTERS + one]) * share


@kernel
def _explain(
    layer: Floats, pools: Floats, peaks: Ints, tokens: Ints, offsets: Ints, columns: Ints, weights: Floats,
    shares: Floats,
) -> None:  # fmt: skip
    """All of a filter's part in the logits goes to the token on which it fired most."""
    amounts = np.empty(FILTERS, np.float32)
    for comment in range(len(columns)):
        first, second = np.uint64(columns[comment, 0]), np.uint64(columns[comment, 1])
        a, b = weights[comment, 0], weights[comment, 1]
        if offsets[comment] == offsets[comment + 1] or a == b == 0:
            continue
        for one in range(FILTERS):
            mean = FILTERS + one
            amounts[one] = (a * layer[first, one] + b * layer[second, one]) * pools[comment, one]
            amounts[one] += (a * layer[first, mean] + b * layer[second, mean]) * pools[comment, mean]
        for one in range(FILTERS):
            shares[np.uint64(tokens[np.uint64(peaks[comment, one])])] += amounts[one]
