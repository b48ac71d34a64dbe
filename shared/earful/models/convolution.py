"""The convolution part: filters over neighbouring word pieces, pooled over the comment, then two layers.

The word vectors are frozen, so what a piece adds to a filter depends on the piece and its place in the window alone.
Those amounts are tabled in 8 bits when the part is opened, and a convolution is then a sum of rows. A word never seen
before is cut into known pieces, so the table never grows.
"""

from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from earful.arrays import CACHE_LINE_BYTES, Floats, Ints, aligned
from earful.compiled import kernel, lean_kernel
from earful.errors import Unusable
from earful.models.lanes import LANES, add_scaled, no_sums, store_sums
from earful.models.layers import Layer
from earful.models.parts import Evidence, Part
from earful.models.vectors import DIMENSIONS, STEPS, Narrow, Pieces, Shorts, vectors_of
from earful.models.windows import FILTERS, LARGEST_AMOUNT, RUN_PIECES, pool_run
from earful.prefetching import prefetch
from earful.signatures.batch import Signatures

KIND: Final = "convolution"
# A window is a piece and the one before it.
WIDTH: Final = 2
# Hidden units let distant words change each other's meaning, as in "thanks for the three hours on the tarmac".
HIDDEN: Final = 32

_TABLED_AT_ONCE: Final = 2048


class Network(NamedTuple):
    """Its logits are `pools @ layer + relu(pools @ hidden) @ upper + bias`.

    The pools are each filter's greatest activation, and then each one's mean.
    """

    filters: Floats  # (WIDTH * DIMENSIONS, FILTERS) over vectors of spread 1
    offsets: Floats  # (FILTERS,) their biases
    layer: Floats  # (2 * FILTERS, outputs)
    hidden: Floats  # (2 * FILTERS, HIDDEN) with no bias, so that the words' shares add up to the logits
    upper: Floats  # (HIDDEN, outputs)
    bias: Floats  # (outputs,)


def convolution_part(network: Network, vectors: Part) -> Part:
    filters, offsets, layer, hidden, upper, bias = network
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
        "layer": np.hstack([hidden, layer]).T * np.tile(steps, 2),
        "upper": upper.T,
        "bias": bias,
    }
    typed = {name: np.ascontiguousarray(a, np.int8 if name == "filters" else np.float32) for name, a in arrays.items()}
    return Part(KIND, {}, typed, needs=(vectors,))


class Scorer:
    def __init__(self, part: Part) -> None:
        self._vectors, self._layer, self._bias = vectors_of(part.needs[0]), part.arrays["layer"], part.arrays["bias"]
        filters, scales, offsets, upper = (part.arrays[name] for name in ("filters", "scales", "offsets", "upper"))
        row, outputs, self._upper = (WIDTH * FILTERS,), len(self._bias), upper
        expected = (DIMENSIONS, *row), row, row, (HIDDEN + outputs, 2 * FILTERS), (outputs, HIDDEN)
        if (filters.shape, scales.shape, offsets.shape, self._layer.shape, upper.shape) != expected:
            raise Unusable("the bundle is corrupt: its convolution part's tables do not match")
        self._first = Layer(self._layer, np.pad(self._bias, (HIDDEN, 0)))
        self._second = Layer(upper, np.zeros_like(self._bias))
        self._table = _table(self._vectors.rows, filters.astype(np.float32), scales, offsets)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + self._first.nbytes + self._second.nbytes

    def read(self, signatures: Signatures) -> "_Reading":
        pieces, count = self._vectors.cut(signatures), len(signatures)
        pools, peaks = aligned((count, 2 * FILTERS), np.float32), aligned((count, FILTERS), np.int32)
        _pool(self._table, pieces.numbers, pieces.offsets, np.empty(3 * FILTERS, np.int16), pools, peaks)
        sums = self._first(pools)
        logits = self._second(np.maximum(sums[:, :HIDDEN], 0))
        logits += sums[:, HIDDEN:]
        return _Reading(logits, self._layer, self._upper, pieces, pools, peaks, sums)


@dataclass(slots=True)
class _Reading:
    logits: Floats
    layer: Floats
    upper: Floats
    pieces: Pieces
    pools: Floats
    peaks: Ints
    sums: Floats  # (comments, HIDDEN + outputs) of the pools, by each row of the layer

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        _, tokens, offsets = self.pieces
        shares = evidence.tokens
        _explain(self.layer, self.upper, self.pools, self.peaks, self.sums, tokens, offsets, columns, weights, shares)


def _table(rows: Narrow, filters: Floats, scales: Floats, offsets: Floats) -> Narrow:
    """A row a piece: what it adds to each filter as a window's earlier piece, then as its later. Last is no piece."""
    table = aligned((len(rows) + 1, WIDTH * FILTERS), np.int8)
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
        for ahead in range(np.uint64(end), np.uint64(offsets[min(comment + 2, len(pools))])):
            for line in range(0, WIDTH * FILTERS, CACHE_LINE_BYTES):
                prefetch(table, pieces[ahead] * WIDTH * FILTERS + line)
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
    layer: Floats, upper: Floats, pools: Floats, peaks: Ints, sums: Floats, tokens: Ints, offsets: Ints, columns: Ints,
    weights: Floats, shares: Floats,
) -> None:  # fmt: skip
    """All of a filter's part in the logits, through the hidden units too, goes to the token on which it fired most."""
    slopes, amounts = np.empty(2 * FILTERS, np.float32), np.empty(FILTERS, np.float32)
    rows, factors = np.empty(HIDDEN + 2, np.int64), np.empty(HIDDEN + 2, np.float32)
    for comment in range(len(columns)):
        first, second = np.uint32(columns[comment, 0]), np.uint32(columns[comment, 1])
        a, b = weights[comment, 0], weights[comment, 1]
        if offsets[comment] == offsets[comment + 1] or a == b == 0:
            continue
        for line in range(0, FILTERS, LANES):
            prefetch(pools, 2 * ((comment + 2) * FILTERS + line))
            prefetch(pools, 2 * ((comment + 2) * FILTERS + line) + LANES)
            prefetch(peaks, (comment + 2) * FILTERS + line)
        rows[0], rows[1], factors[0], factors[1], count = HIDDEN + first, HIDDEN + second, a, b, 2
        for unit in range(HIDDEN):
            rows[np.uint64(count)] = unit
            factors[np.uint64(count)] = a * upper[first, unit] + b * upper[second, unit]
            count += sums[comment, unit] > 0
        for lane in range(0, 2 * FILTERS, 8 * LANES):
            s = t = u = v = w = x = y = z = no_sums()
            for at in range(np.uint64(count)):
                row, by = rows[at] * 2 * FILTERS + lane, factors[at]
                s, t = add_scaled(layer, row, by, s), add_scaled(layer, row + LANES, by, t)
                u, v = add_scaled(layer, row + 2 * LANES, by, u), add_scaled(layer, row + 3 * LANES, by, v)
                w, x = add_scaled(layer, row + 4 * LANES, by, w), add_scaled(layer, row + 5 * LANES, by, x)
                y, z = add_scaled(layer, row + 6 * LANES, by, y), add_scaled(layer, row + 7 * LANES, by, z)
            for place, total in enumerate((s, t, u, v, w, x, y, z)):
                store_sums(slopes, lane + place * LANES, total)
        for one in range(FILTERS):
            amounts[one] = slopes[one] * pools[comment, one] + slopes[FILTERS + one] * pools[comment, FILTERS + one]
        for one in range(FILTERS):
            shares[np.uint32(tokens[np.uint32(peaks[comment, one])])] += amounts[one]
