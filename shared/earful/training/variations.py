"""Made-up comments, near an organisation's own, on which a teacher shows the network what it knows."""

from typing import Final

import numpy as np

from earful.arrays import Ints
from earful.models.vectors import Narrow

MOST_PIECES: Final = 60
SPLICED_SHARE: Final = 0.3
CROPPED_SHARE: Final = 0.3
# Swapping a piece for one of like meaning is how the network meets words that no labelled comment has.
LIKENED_SHARE: Final = 0.25
SCRAMBLED_SHARE: Final = 0.05
NEIGHBOURS: Final = 10

_LEAST_CROPPED_PIECES: Final = 3
_COMPARED_AT_ONCE: Final = 512


def variations(texts: list[Ints], rows: Narrow, total_pieces: float) -> list[Ints]:
    """About `total_pieces` of them in all. `rows` holds each piece's vector, and some text must have a piece."""
    random, texts = np.random.default_rng(0), [text for text in texts if len(text)]
    made, size = [], 0
    while size < total_pieces:
        made.append(_reshaped(texts[random.integers(len(texts))], texts[random.integers(len(texts))], random))
        size += len(made[-1])
    pieces = np.concatenate(made)
    met, places = np.unique(pieces, return_inverse=True)
    draws, neighbours = random.random(size), _neighbours(met, rows)
    likened = neighbours[places, random.integers(neighbours.shape[1], size=size)]
    changed = np.select(
        [draws < LIKENED_SHARE, draws > 1 - SCRAMBLED_SHARE], [likened, random.permutation(pieces)], pieces
    )
    return np.split(changed.astype(np.int32), np.cumsum([len(text) for text in made[:-1]], dtype=np.int64))


def _reshaped(text: Ints, other: Ints, random: np.random.Generator) -> Ints:
    """The text whole, or a stretch of it, or its start joined to the other's end."""
    draw, length = random.random(), len(text)
    if draw < SPLICED_SHARE:
        text = np.concatenate([text[: random.integers(length) + 1], other[random.integers(len(other) + 1) :]])
        length = len(text)
    elif draw < SPLICED_SHARE + CROPPED_SHARE and length > _LEAST_CROPPED_PIECES:
        length = int(random.integers(_LEAST_CROPPED_PIECES, length))
    length = min(length, MOST_PIECES)
    start = random.integers(len(text) - length + 1)
    return text[start : start + length]


def _neighbours(pieces: Ints, rows: Narrow) -> Ints:
    """(pieces, NEIGHBOURS): the pieces whose vectors point most nearly the same way, each itself among them."""
    units = rows.astype(np.float32)
    units /= np.maximum(np.linalg.norm(units, axis=1, keepdims=True), 1)
    count = min(NEIGHBOURS, len(rows))
    groups = np.split(pieces, range(_COMPARED_AT_ONCE, len(pieces), _COMPARED_AT_ONCE))
    return np.vstack([np.argpartition(units[its] @ units.T, -count)[:, -count:].astype(np.int32) for its in groups])
