"""Numbers the distinct words of a batch in the order that they are met."""

import secrets
from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Bytes, Hashes, Ints
from earful.compiled import inline, lean_kernel
from earful.signatures.batch import BREAK, PLACEHOLDER, STOP, SYMBOL
from earful.signatures.eights import FIRST_BYTES, SLACK_BYTES, load_eight
from earful.signatures.hashing import hash_span

# Every batch starts with these words, and then the marks.
URL: Final = 0
EMAIL: Final = 1
IDENTIFIER: Final = 2
PARAGRAPH: Final = 3
MARKS: Final = b".!?,"
_RESERVED = np.frombuffer(b"<url><email><number>\n" + MARKS, np.uint8)
_RESERVED_OFFSETS = np.array([0, 5, 12, 20, 21, 22, 23, 24, 25])
_RESERVED_KINDS = np.array([PLACEHOLDER, PLACEHOLDER, PLACEHOLDER, BREAK, STOP, STOP, STOP, SYMBOL])

# Nobody can write words that crowd one slot without knowing these.
_SCATTER = np.array([secrets.randbits(64) | 1 for _ in range(2)], np.uint64)


class Table(NamedTuple):
    """The words met so far. `slots` holds their numbers, and -1 where empty; `used[0]` is how many there are."""

    slots: Ints
    scatter: Hashes
    heads: Hashes  # (words, 2) the first sixteen bytes
    letters: Bytes
    offsets: Ints
    kinds: Bytes
    used: Ints

    @classmethod
    def empty(cls, words: int, letters: int) -> "Table":
        return cls(
            np.full(1 << words.bit_length(), -1, np.int32),
            _SCATTER,
            np.empty((words, 2), np.uint64),
            np.empty(letters + SLACK_BYTES, np.uint8),
            np.zeros(words + 1, np.int32),
            np.empty(words, np.uint8),
            np.zeros(1, np.int32),
        )


@inline
def next_start(table: Table) -> int:
    """Where in `letters` the next word is to be spelled out."""
    return int(table.offsets[np.uint64(table.used[0])])


@inline
def is_crowded(table: Table) -> bool:
    """Half of the table is kept for corrections."""
    return bool(2 * table.used[0] + 4 > len(table.kinds))


@inline
def number_word(table: Table, start: int, end: int, kind: int) -> int:
    """The number of the word just spelled out from `next_start`. It is added if it is new."""
    kept = np.uint64(min(end - start, 16))
    low = load_eight(table.letters, start) & FIRST_BYTES[kept, 0]
    high = load_eight(table.letters, start + 8) & FIRST_BYTES[kept, 1]
    rest = hash_span(table.letters, start + 16, end) if end - start > 16 else np.uint64(0)
    mixed = low * table.scatter[0] + (high ^ rest) * table.scatter[1]
    slot, mask = (mixed ^ mixed >> np.uint64(32)) * table.scatter[0] >> np.uint64(32), np.uint64(len(table.slots) - 1)
    while table.slots[slot & mask] >= 0:
        word = np.uint64(table.slots[slot & mask])
        differences = table.heads[word, 0] ^ low | table.heads[word, 1] ^ high
        if kept == 16 and differences == 0:
            its_start = table.offsets[word]
            differences = np.uint64(table.offsets[np.int64(word) + 1] - its_start != end - start)
            for at in range(16, end - start):
                differences |= np.uint64(table.letters[its_start + at] ^ table.letters[start + at])
        if differences == 0:
            return int(np.int64(word))
        slot += np.uint64(1)
    word = np.uint64(table.used[0])
    table.slots[slot & mask], table.kinds[word], table.offsets[word + np.uint64(1)] = word, kind, end
    table.heads[word, 0], table.heads[word, 1] = low, high
    table.used[0] += 1
    return int(np.int64(word))


@lean_kernel
def reserve_words(table: Table) -> None:
    for at in range(len(_RESERVED)):
        table.letters[at] = _RESERVED[at]
    for word in range(len(_RESERVED_KINDS)):
        number_word(table, _RESERVED_OFFSETS[word], _RESERVED_OFFSETS[word + 1], _RESERVED_KINDS[word])
