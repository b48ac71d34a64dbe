"""The features of a comment's text, as 64-bit keys. Training and scoring both take them from here."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Hashes, Ints
from earful.compiled import inline, kernel, lean_kernel
from earful.signatures.hashing import finish

# On validation folds, this one length did as well as all from 3 to 5 together.
GRAM_BYTES: Final = 4
_GRAM_MASK: Final = np.uint64((1 << 8 * GRAM_BYTES) - 1)
_EDGE: Final = 0x20
_GRAM_SALT: Final = np.uint64(0x9E3779B97F4A7C15)
_PAIR_SALT: Final = np.uint64(0xD6E8FEB86659FD93)
# Stands for the word before a comment's first.
FIRST_WORD: Final = np.uint64(0x2545F4914F6CDD1D)

OCTAVES: Final = 12


@kernel
def distinct_words(tokens: Ints, offsets: Ints, words: int) -> tuple[Ints, Ints]:
    """The words that the comments use, and each token's place among them, from 1.

    A word counts once in a comment: its later tokens there have place 0.
    """
    used, places = np.empty(min(words, len(tokens)) + 1, np.int32), np.empty(len(tokens), np.int32)
    place_of, last_seen = np.zeros(words, np.int32), np.zeros(words, np.int32)
    count = 0
    for comment in range(len(offsets) - 1):
        for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            word = np.uint64(tokens[token])
            used[count] = word
            new = place_of[word] == 0
            count += new
            place_of[word] += new * count
            places[token] = place_of[word] * (last_seen[word] <= comment)
            last_seen[word] = comment + 1
    return used[:count], places


@kernel
def gram_keys(letters: Bytes, bounds: Ints, words: Ints) -> tuple[Hashes, Ints]:
    """The character n-grams of each of `words`, with its edges marked, and the offsets between the words."""
    offsets = np.zeros(len(words) + 1, np.int32)
    for place, word in enumerate(words):
        offsets[place + 1] = offsets[place] + bounds[word + 1] - bounds[word] + 3 - GRAM_BYTES
    keys, count = np.empty(offsets[-1] + 1, np.uint64), np.uint64(0)
    for word in words:
        start, end = np.uint64(bounds[word]), np.uint64(bounds[word + 1])
        window = np.uint64(_EDGE)
        for at in range(start, end):
            window = (window << np.uint64(8) | np.uint64(letters[at])) & _GRAM_MASK
            keys[count] = finish(window ^ _GRAM_SALT)
            count += np.uint64(at - start >= np.uint64(GRAM_BYTES - 2))
        keys[count] = finish((window << np.uint64(8) | np.uint64(_EDGE)) & _GRAM_MASK ^ _GRAM_SALT)
        count += np.uint64(end - start >= np.uint64(GRAM_BYTES - 2))
    return keys[:-1], offsets


@inline
def pair_key(before: np.uint64, word: np.uint64) -> np.uint64:
    """From two words' hashes, whose bits are spread already."""
    return (before << np.uint64(21) | before >> np.uint64(43)) * _PAIR_SALT + word


@kernel
def pair_keys(hashes: Hashes, tokens: Ints, offsets: Ints) -> Hashes:
    """Each token together with the one before it, or with the start of its comment."""
    keys = np.empty(len(tokens), np.uint64)
    for comment in range(len(offsets) - 1):
        before = FIRST_WORD
        for token in range(offsets[comment], offsets[comment + 1]):
            keys[token], before = pair_key(before, hashes[tokens[token]]), hashes[tokens[token]]
    return keys


@inline
def _octave(count: int) -> int:
    octave = 0
    for power in range(1, OCTAVES):
        octave += count >= 1 << power
    return octave


@lean_kernel
def note_metadata(sizes: Ints, distinct: Ints, facts: Ints) -> None:
    """Each comment's first two facts, below `2 * OCTAVES`: the class of its size, and of its count of words."""
    for comment in range(len(sizes)):
        facts[comment, 0], facts[comment, 1] = _octave(sizes[comment] >> 2), OCTAVES + _octave(distinct[comment])
