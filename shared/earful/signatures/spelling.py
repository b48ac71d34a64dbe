"""Finds the word that a misspelling stands for.

Candidates are the dictionary's words that share a key with it: the word less one letter, or its skeleton of
consonants. The likeliest wins, by how common it is and how easily the slip is made, and only if it wins clearly.
"""

from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Bytes, Floats, Hashes, Ints, Longs
from earful.compiled import inline, lean_kernel
from earful.prefetching import prefetch
from earful.signatures.eights import count_ones
from earful.signatures.hashing import BASE, extend, finish, hash_span
from earful.signatures.sieves import may_hold

MIN_LETTERS: Final = 4
MAX_LETTERS: Final = 20
MAX_KEYS: Final = MAX_LETTERS + 2
# A posting holds all that is needed to turn most candidates away. From the top: its key's top bits, the entry, its
# rarity rounded down, and its alphabet.
_FINGERPRINT_SHIFT: Final = 49
_ENTRY_SHIFT: Final = 33
_RARITY_SHIFT: Final = 27
_ALPHABET_MASK: Final = (1 << _RARITY_SHIFT) - 1

# What slips cost, in the unit of `Dictionary.commonness`: natural logarithms of probability.
_APOSTROPHE_COST: Final = 2
_DOUBLING_COST: Final = 3
_SWAP_COST: Final = 5
_VOWEL_COST: Final = 6
_OMISSION_COST: Final = 7
_OTHER_COST: Final = 9
_FIRST_LETTER_COST: Final = 3
_MARGIN: Final = 0.7

_APOSTROPHE, _S = b"'s"
_VOWEL: Final = 1
_SOUNDS = np.arange(256, dtype=np.uint8)
_SOUNDS[list(b"aeiouy'")] = _VOWEL
_SOUNDS[list(b"ckqzx")] = _S
_SOUNDS[ord("m")] = ord("n")
_PREFIXES = np.array([list(prefix.ljust(5, b"\0")) for prefix in (b"re", b"un", b"de", b"pre", b"non", b"over")])


class Dictionary(NamedTuple):
    known: Hashes  # a sieve of every English word, which takes about one other in 2,000 for one
    letters: Bytes  # the entries: words common enough to be offered as corrections
    offsets: Ints
    commonness: Floats
    sieve: Hashes  # of the keys; it turns most away before they miss the cache
    buckets: Ints  # the postings of key `k` lie in bucket `k % (len(buckets) - 1)`
    postings: Longs


@inline
def is_known(dictionary: Dictionary, key: np.uint64) -> bool:
    return may_hold(dictionary.known, key)


@inline
def posting_of(key: np.uint64, entry: int, commonness: float, alphabet: int) -> int:
    top = np.int64(key) >> _FINGERPRINT_SHIFT << _FINGERPRINT_SHIFT
    return int(top | entry << _ENTRY_SHIFT | int(-commonness) << _RARITY_SHIFT | alphabet)


@inline
def alphabet_of(letters: Bytes, start: int, end: int) -> int:
    """Which letters a word has, a bit for each."""
    bits = 0
    for at in range(np.uint64(start), np.uint64(end)):
        bits |= int(letters[at] != _APOSTROPHE) << int(letters[at] & 31)
    return bits & _ALPHABET_MASK


@inline
def fill_keys(letters: Bytes, start: int, end: int, keys: Hashes) -> int:
    """Put a word's keys in `keys`, and say how many there are."""
    whole, skeleton, last = np.uint64(0), np.uint64(_VOWEL), 0
    for at in range(start, end):
        keys[np.uint64(at - start + 2)] = whole
        whole, sound = extend(whole, letters[np.uint64(at)]), _SOUNDS[letters[np.uint64(at)]]
        heard = (sound != last) & ((sound != _VOWEL) | (at == start))
        skeleton, last = extend(skeleton, sound) if heard else skeleton, sound if heard else last
    tail, power = np.uint64(0), np.uint64(1)
    for at in range(end - 1, start - 1, -1):
        keys[np.uint64(at - start + 2)] = finish(keys[np.uint64(at - start + 2)] * power + tail)
        tail, power = tail + power * np.uint64(letters[np.uint64(at)]), power * BASE
    # Short words share their skeleton with too many others.
    keys[0], keys[1] = finish(whole), finish(skeleton if end - start > 6 else ~whole)
    return end - start + 2


@inline
def _gap_cost(letters: Bytes, at: int, start: int, otherwise: int) -> int:
    """The cost of a letter that only one of the two words has."""
    if letters[at] == _APOSTROPHE:
        return _APOSTROPHE_COST
    if at > start and letters[at] == letters[at - 1]:
        return _DOUBLING_COST
    return _VOWEL_COST if _SOUNDS[letters[at]] == _VOWEL else otherwise


@lean_kernel
def _slip_cost(typed: Bytes, start: int, end: int, meant: Bytes, begin: int, finish_at: int, costs: Ints) -> int:
    """The cheapest way to type one word when meaning the other: a weighted Damerau-Levenshtein distance."""
    same = 0
    while start + same < end and begin + same < finish_at and typed[start + same] == meant[begin + same]:
        same += 1
    while end > start + same and finish_at > begin + same and typed[end - 1] == meant[finish_at - 1]:
        end, finish_at = end - 1, finish_at - 1
    rows, width = end - start - same + 1, finish_at - begin - same + 1
    costs[0] = 0 if same else _FIRST_LETTER_COST
    for column in range(1, width):
        costs[column] = costs[column - 1] + _gap_cost(meant, begin + same + column - 1, begin, _OMISSION_COST)
    for row in range(1, rows):
        t = start + same + row - 1
        extra = _gap_cost(typed, t, start, _OTHER_COST)
        costs[row * width] = costs[(row - 1) * width] + extra
        for column in range(1, width):
            m, cell = begin + same + column - 1, row * width + column
            change = (
                0 if typed[t] == meant[m] else _VOWEL_COST if _SOUNDS[typed[t]] == _SOUNDS[meant[m]] else _OTHER_COST
            )
            omitted = costs[cell - 1] + _gap_cost(meant, m, begin, _OMISSION_COST)
            costs[cell] = min(costs[cell - width - 1] + change, costs[cell - width] + extra, omitted)
            if row > 1 and column > 1 and typed[t] == meant[m - 1] and typed[t - 1] == meant[m]:
                costs[cell] = min(costs[cell], costs[cell - 2 * width - 2] + _SWAP_COST)
    return int(costs[rows * width - 1])


@inline
def _is_derived(letters: Bytes, start: int, end: int, dictionary: Dictionary) -> bool:
    """Whether it is an English word with a prefix ("reticket"), a plural or a possessive, as trade words often are."""
    if letters[end - 1] == _S and letters[end - 2] != _S:
        stem_end = end - 2 if letters[end - 2] == _APOSTROPHE else end - 1
        if stem_end < end - 1 or is_known(dictionary, hash_span(letters, start, stem_end)):
            return True
    for prefix in range(len(_PREFIXES)):
        length = 0
        while _PREFIXES[prefix, length] == letters[start + length] and start + length + MIN_LETTERS < end:
            length += 1
        if _PREFIXES[prefix, length] == 0 and is_known(dictionary, hash_span(letters, start + length, end)):
            return True
    return False


@inline
def likely_keys(letters: Bytes, start: int, end: int, dictionary: Dictionary, keys: Hashes) -> int:
    """Put in `keys` those of a word's keys that an entry may share, say how many, and send for their buckets."""
    passed = 0
    for index in range(fill_keys(letters, start, end, keys) if MIN_LETTERS <= end - start <= MAX_LETTERS else 0):
        key = keys[np.uint64(passed)] = keys[np.uint64(index)]
        passed += may_hold(dictionary.sieve, key)
    prefetch(dictionary.buckets, bucket_of(dictionary, keys[0]))
    return passed


@inline
def bucket_of(dictionary: Dictionary, key: np.uint64) -> int:
    return int(np.int64(key & np.uint64(len(dictionary.buckets) - 2)))


@inline
def likeliest(
    letters: Bytes, start: int, end: int, dictionary: Dictionary, keys: Hashes, costs: Ints
) -> tuple[int, bool]:
    """The entry that an unknown word stands for, or -1; and whether that holds even if it may be a name.

    `keys` are its likely ones, and `costs` (MAX_KEYS squared) is scratch space.
    """
    length = end - start
    for at in range(start, end):
        if letters[at] >= 0x80:
            return -1, False
    # The longer the word, the less likely that it lies near an entry by chance.
    least_score, alphabet = -1.5 * length - 7.5, alphabet_of(letters, start, end)
    best, best_score, best_cost, second_score = -1, least_score - _MARGIN, 0, -99.0
    for index in range(len(keys)):
        bucket = bucket_of(dictionary, keys[index])
        for at in range(np.uint32(dictionary.buckets[bucket]), np.uint32(dictionary.buckets[bucket + 1])):
            posting = dictionary.postings[at]
            theirs, entry = posting & _ALPHABET_MASK, posting >> _ENTRY_SHIFT & 0xFFFF
            unshared = max(count_ones(alphabet & ~theirs), count_ones(theirs & ~alphabet))
            least_loss = (posting >> _RARITY_SHIFT & 63) + max(_APOSTROPHE_COST, unshared * _VOWEL_COST)
            is_other_key = (posting ^ np.int64(keys[index])) >> _FINGERPRINT_SHIFT != 0
            if is_other_key | (entry == best) | (-least_loss < best_score - _MARGIN):
                continue
            begin, finish_at = dictionary.offsets[entry], dictionary.offsets[entry + 1]
            cost = _slip_cost(letters, start, end, dictionary.letters, begin, finish_at, costs)
            score = dictionary.commonness[entry] - cost
            second_score = max(second_score, min(score, best_score))
            if score > best_score:
                best, best_score, best_cost = entry, score, cost
    if best_score < least_score or best_cost > 2 * length - 3 or best_score - second_score < _MARGIN:
        return -1, False
    if best_cost > _SWAP_COST and _is_derived(letters, start, end, dictionary):
        return -1, False
    plain_slip = best_cost == _APOSTROPHE_COST or (length > 5 and best_cost <= length - 2)
    return best, plain_slip and dictionary.commonness[best] > -12.5
