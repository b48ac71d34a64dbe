"""Cuts long comments into passages, so that a complaint is not drowned by the courtesies around it."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Floats, Ints, Longs
from earful.compiled import inline, kernel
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
# A passage is heard unless a rough guess at its logit falls this far short of its margin.
ROUGH_ERROR: Final = 2.5


def passages(signatures: Signatures, rows: Longs, shares: Floats) -> tuple[Signatures, Ints, Floats]:
    """These comments' closing passages and other likely complaints, as if each were a comment with the same record.

    `shares` are the tokens' in their whole comment's complaint logit. Also gives the offsets between the comments'
    passages, and the margin by which each must be a complaint to count.
    """
    tokens, offsets, firsts, margins = _cut(
        signatures.corrected, signatures.offsets, signatures.words.kinds, signatures.distinct, rows, shares
    )
    lengths, owners = np.diff(offsets), np.repeat(rows, np.diff(firsts))
    sizes = (signatures.sizes[owners] * (lengths / np.diff(signatures.offsets)[owners])).astype(np.int32)
    distinct = np.minimum(signatures.distinct[owners], lengths * 3 // 4)
    comments = list(map(signatures.comments.__getitem__, owners.tolist()))
    written, corrected = signatures.written[tokens], signatures.corrected[tokens]
    return Signatures(comments, signatures.words, written, corrected, offsets, sizes, distinct), firsts, margins


@kernel
def greatest_in_spans(values: Floats, offsets: Ints) -> Ints:
    places = offsets[:-1].copy()
    for span in range(len(places)):
        for at in range(offsets[span], offsets[span + 1]):
            places[span] = at if values[at] > values[places[span]] else places[span]
    return places


@inline
def _ends(tokens: Ints, kinds: Bytes, first: int, end: int, ends: Ints) -> int:
    """Write where the comment's passages end, after where the first starts, and give their number."""
    ends[0], count, token = first, 0, first + PARAGRAPH_TOKENS
    while token < end - PARAGRAPH_TOKENS:
        kind, length = kinds[np.uint32(tokens[np.uint64(token - 1)])], token - ends[count]
        if kind == BREAK or (kind == STOP and length >= SENTENCES_TOKENS) or length >= MOST_TOKENS:
            ends[count + 1], count, token = token, count + 1, token + PARAGRAPH_TOKENS - 1
        token += 1
    ends[count + 1] = end
    return count + 1


@kernel
def _cut(
    tokens: Ints, bounds: Ints, kinds: Bytes, distinct: Ints, rows: Longs, shares: Floats
) -> tuple[Longs, Ints, Ints, Floats]:
    most = len(tokens) // PARAGRAPH_TOKENS + len(bounds) + 1
    ends, offsets, margins = np.empty(most, np.int32), np.zeros(most, np.int32), np.empty(most, np.float32)
    kept, firsts, count = np.empty(len(tokens), np.int64), np.zeros(len(rows) + 1, np.int32), 0
    for place, row in enumerate(rows):
        its = _ends(tokens, kinds, int(bounds[row]), int(bounds[row + 1]), ends)
        elsewhere = CLOSING_MARGIN + MARGIN_A_DOUBLING * np.log2(its)
        for passage in range(its):
            start, end = ends[passage], ends[passage + 1]
            closing = bounds[row + 1] - end < CLOSING_TOKENS
            rough = shares[start:end].sum() * np.sqrt(distinct[row] / (end - start))
            if closing or rough + ROUGH_ERROR >= elsewhere:
                for token in range(start, end):
                    kept[offsets[count] + token - start] = token
                margins[count] = CLOSING_MARGIN if closing else elsewhere
                offsets[count + 1], count = offsets[count] + end - start, count + 1
        firsts[place + 1] = count
    return kept[: offsets[count]], offsets[: count + 1], firsts, margins[:count]
