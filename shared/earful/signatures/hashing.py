"""The hash that names a word everywhere."""

from collections.abc import Sequence

import numpy as np

from earful.arrays import Bytes, Hashes, Ints
from earful.compiled import inline, kernel

# With this base, no two words of up to seven bytes share a hash.
BASE = np.uint64(257)


@inline
def extend(partial: np.uint64, byte: int) -> np.uint64:
    return partial * BASE + np.uint64(byte)


@inline
def finish(partial: np.uint64) -> np.uint64:
    """Spread the bits, one to one. 0 is kept for empty slots."""
    mixed = (partial ^ (partial >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return max(mixed ^ (mixed >> np.uint64(32)), np.uint64(1))


@inline
def hash_span(letters: Bytes, start: int, end: int) -> np.uint64:
    partial = np.uint64(0)
    for at in range(start, end):
        partial = extend(partial, letters[np.uint64(at)])
    return finish(partial)


@kernel
def hash_all(letters: Bytes, offsets: Ints, hashes: Hashes) -> None:
    for word in range(len(hashes)):
        hashes[word] = hash_span(letters, offsets[word], offsets[word + 1])


def spell_out(strings: Sequence[str], slack: int = 0) -> tuple[Bytes, Ints]:
    """Strings end to end in UTF-8, then `slack` zeros; and the offsets between the strings."""
    encoded = list(map(str.encode, strings))
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    return np.frombuffer(bytearray().join([*encoded, bytes(slack)]), np.uint8), offsets


def word_hashes(words: Sequence[str]) -> Hashes:
    hashes = np.empty(len(words), np.uint64)
    hash_all(*spell_out(words), hashes)
    return hashes


def word_hash(word: str) -> int:
    return int(word_hashes([word])[0])
