"""The features of a comment's text, as 64-bit keys. Training and scoring both take them from here."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Hashes, Ints
from earful.compiled import inline, kernel
from earful.signatures.hashing import finish

SHORTEST_GRAM_BYTES: Final = 3
LONGEST_GRAM_BYTES: Final = 5
_GRAMS_A_BYTE: Final = LONGEST_GRAM_BYTES - SHORTEST_GRAM_BYTES + 1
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
    size = 0
    for word in words:
        size += bounds[word + 1] - bounds[word]
    keys, offsets = np.empty(size * _GRAMS_A_BYTE + 1, np.uint64), np.zeros(len(words) + 1, np.int32)
    count = 0
    for place, word in enumerate(words):
        start, end = bounds[word], bounds[word + 1]
        window = np.uint64(_EDGE << 8 | letters[start])
        for at in range(start + 1, end + 1):
            window = window << np.uint64(8) | np.uint64(letters[np.uint64(at)] if at < end else _EDGE)
            for length in range(SHORTEST_GRAM_BYTES, LONGEST_GRAM_BYTES + 1):
                keys[np.uint64(count)] = finish((window & np.uint64((1 << 8 * length) - 1)) ^ _GRAM_SALT)
                count += length <= at - start + 2
        offsets[place + 1] = count
    return keys[:count], offsets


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


@kernel
def metadata(sizes: Ints, distinct: Ints) -> Ints:
    """(comments, 2) of numbers below `2 * OCTAVES`: the class of a comment's size, and of its count of words."""
    classes = np.empty((len(sizes), 2), np.int32)
    for comment in range(len(sizes)):
        classes[comment, 0], classes[comment, 1] = _octave(sizes[comment] >> 2), OCTAVES + _octave(distinct[comment])
    return classes
