"""Cuts a batch of texts into tokens.

Most chunks are one word, perhaps with a mark behind it, that the batch has had before. Those are recognised by their
bytes as typed, with no loop over letters.
"""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Hashes, Ints
from earful.compiled import inline, lean_kernel
from earful.signatures.batch import UNKNOWN
from earful.signatures.chunks import CAPITALS, MAX_WORD_BYTES, PLAIN, cut_chunk
from earful.signatures.eights import (
    CASE_BITS,
    FIRST_BYTES,
    count_ones,
    load_eight,
    non_letters,
    store_eight,
    trailing_zeros,
    until,
)
from earful.signatures.numbering import MARKS, PARAGRAPH, Table, is_crowded, next_start, number_word, reserve_words

# A recent chunk takes sixteen bytes: twelve as typed, then its word and its shape.
_RECENT_BYTES: Final = 12
_MAX_RECENT_CHUNKS: Final = 1 << 13
_SEEN_AT_ONCE: Final = 56
_NEWLINE, _SPACE = b"\n "
_MARK_WORDS = np.zeros(256, np.uint8)
_MARK_WORDS[list(MARKS)] = PARAGRAPH + 1 + np.arange(len(MARKS))
_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])


def tokenise(text: Bytes, bounds: Ints, classes: Bytes, folds: Ints) -> tuple[Table, Ints, Bytes, Ints]:
    """The batch's words, each token's word and shape, and the offsets between comments. `text` ends in SLACK_BYTES."""
    spaces = np.append(np.packbits(text <= _SPACE, bitorder="little"), np.full(8, 0xFF, np.uint8))
    written, shapes, offsets = np.empty(len(text), np.int32), np.empty(len(text), np.uint8), np.empty_like(bounds)
    room = 256 + len(text) // 13
    while True:
        # Corrections are at most twice as long as what they correct.
        table = Table.empty(room, 3 * len(text) + 2 * MAX_WORD_BYTES)
        recent = np.zeros((min(len(table.slots), _MAX_RECENT_CHUNKS), 2), np.uint64)
        if _tokenise(text, spaces, bounds, classes, folds, table, recent, written, shapes, offsets):
            return table, written[: offsets[-1]], shapes, offsets
        room *= 4


@inline
def _plain_word(low: np.uint64, high: np.uint64, length: int, table: Table) -> tuple[int, int]:
    """The word and the shape of a chunk of ASCII letters, from its bytes."""
    start = next_start(table)
    store_eight(table.letters, start, low | CASE_BITS)
    store_eight(table.letters, start + 8, high | CASE_BITS)
    small = count_ones(low & CASE_BITS) + count_ones(high & CASE_BITS)
    return number_word(table, start, start + length, UNKNOWN), min(length - small, CAPITALS)


@lean_kernel
def _tokenise(
    text: Bytes, spaces: Bytes, bounds: Ints, classes: Bytes, folds: Ints, table: Table, recent: Hashes, written: Ints,
    shapes: Bytes, offsets: Ints,
) -> bool:  # fmt: skip
    """Fill `written`, `shapes` and `offsets`. False if the table is too small. `spaces` has a bit for each byte."""
    reserve_words(table)
    token, half, mask = 0, np.uint64(32), np.uint64(len(recent) - 1)
    for comment in range(len(bounds) - 1):
        at, end, newlines = int(bounds[comment]), int(bounds[comment + 1]), 0
        offsets[comment] = first = token
        while at < end:
            stop = min(at + trailing_zeros(load_eight(spaces, at >> 3) >> np.uint64(at & 7)), end)
            if stop == at:
                newlines += text[np.uint64(at)] == _NEWLINE
                at += 1
                continue
            if newlines:
                if newlines > 1 and token > first and written[token - 1] != PARAGRAPH:
                    written[token], shapes[token], token = PARAGRAPH, PLAIN, token + 1
                newlines = 0
            if stop - at > _SEEN_AT_ONCE:
                stop = at
                while stop < end and text[np.uint64(stop)] > _SPACE:
                    stop += 1
            mark = _MARK_WORDS[text[np.uint64(stop - 1)]]
            marked = (mark > 0) & _ALPHANUMERIC[text[np.uint64(max(stop - 2, at))]]
            length = stop - at - marked
            kept = np.uint64(min(length, 16))
            low, high = load_eight(text, at) & FIRST_BYTES[kept, 0], load_eight(text, at + 8) & FIRST_BYTES[kept, 1]
            slot = (low + high) * table.scatter[0] >> np.uint64(44) & mask
            held = recent[slot, 1]
            if (recent[slot, 0] ^ low) | (held & np.uint64(0xFFFFFFFF) ^ high) == 0:
                written[np.uint64(token)], shapes[np.uint64(token)] = held >> np.uint64(34), held >> half & np.uint64(3)
                token += 1
            else:
                if is_crowded(table):
                    return False
                if until(non_letters(low), non_letters(high)) == length:
                    written[np.uint64(token)], shapes[np.uint64(token)] = _plain_word(low, high, length, table)
                    after = token + 1
                else:
                    after = cut_chunk(text, at, at + length, classes, folds, table, written, shapes, token)
                    if after < 0:
                        return False
                if after == token + 1 and length <= _RECENT_BYTES:
                    found = np.uint64(written[np.uint64(token)]) << np.uint64(2) | np.uint64(shapes[np.uint64(token)])
                    recent[slot, 0], recent[slot, 1] = low, high | found << half
                token = after
            written[np.uint64(token)], shapes[np.uint64(token)] = mark, PLAIN
            token += marked
            newlines, at = int(text[np.uint64(stop)] == _NEWLINE), stop + 1
    offsets[len(bounds) - 1] = token
    return True
