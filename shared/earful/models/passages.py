"""Cuts long comments into passages, so that a complaint is not drowned by the courtesies around it."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Floats, Ints, Longs
from earful.compiled import kernel
from earful.signatures.batch import BREAK, STOP, Signatures

LONG_TOKENS: Final = 60
# A passage ends at the first paragraph break, sentence end or word that finds it this long.
PARAGRAPH_TOKENS: Final = 8
SENTENCES_TOKENS: Final = 24
MOST_TOKENS: Final = 64
# The likeliest of several passages looks more like a complaint than it is, and the more so the more there are. People
# save a complaint for the end, so a passage with little but a farewell after it needs only this margin, in logits.
CLOSING_MARGIN: Final = 1.0
CLOSING_TOKENS: Final = 16
# Any other needs this much more for each doubling of the passages.
MARGIN_A_DOUBLING: Final = 1.0


def passages(signatures: Signatures, rows: Longs) -> tuple[Signatures, Ints, Floats]:
    """The passages of these comments, as if each were a comment with the same record.

    Also the offsets between the comments' passages, and the margin by which each must be a complaint to count.
    """
    whole = signatures.take(rows)
    offsets, owners = _cut(whole.corrected, whole.offsets, whole.words.kinds)
    lengths, counts = np.diff(offsets), np.bincount(owners)
    sizes = (whole.sizes[owners] * (lengths / np.diff(whole.offsets)[owners])).astype(np.int32)
    distinct = np.minimum(whole.distinct[owners], lengths * 3 // 4)
    comments = list(map(whole.comments.__getitem__, owners.tolist()))
    cut = Signatures(comments, whole.words, whole.written, whole.corrected, offsets, sizes, distinct)
    closing = whole.offsets[owners + 1] - offsets[1:] < CLOSING_TOKENS
    margins = (CLOSING_MARGIN + ~closing * MARGIN_A_DOUBLING * np.log2(counts)[owners]).astype(np.float32)
    return cut, np.append(0, np.cumsum(counts)).astype(np.int32), margins


@kernel
def greatest_in_spans(values: Floats, offsets: Ints) -> Ints:
    places = offsets[:-1].copy()
    for span in range(len(places)):
        for at in range(offsets[span], offsets[span + 1]):
            places[span] = at if values[at] > values[places[span]] else places[span]
    return places


@kernel
def _cut(tokens: Ints, bounds: Ints, kinds: Bytes) -> tuple[Ints, Ints]:
    most = len(tokens) // PARAGRAPH_TOKENS + len(bounds)
    offsets, owners, count = np.zeros(most + 1, np.int32), np.empty(most, np.int32), 0
    for comment in range(len(bounds) - 1):
        end = bounds[comment + 1]
        for token in range(bounds[comment], end):
            kind, length = kinds[tokens[token]], token + 1 - offsets[count]
            enough = PARAGRAPH_TOKENS if kind == BREAK else SENTENCES_TOKENS if kind == STOP else MOST_TOKENS
            if token + 1 == end or (length >= enough and end - token > PARAGRAPH_TOKENS):
                offsets[count + 1], owners[count] = token + 1, comment
                count += 1
    return offsets[: count + 1], owners[:count]
