"""Bloom filters of hashes. One fits in the processor's cache, and answers with one load and no branch."""

import hashlib

import numpy as np

from earful.arrays import Hashes
from earful.compiled import inline, kernel

SIEVE_WORDS = 1 << 16
# A key sets one of these patterns, of six bits, turned by some places.
_PATTERNS = np.array(
    [sum({1 << byte % 64 for byte in hashlib.sha256(b"%d" % n).digest()[:6]}) for n in range(1024)], np.uint64
)


@inline
def _bits(key: np.uint64) -> np.uint64:
    pattern, turn = _PATTERNS[key >> np.uint64(54)], key >> np.uint64(40) & np.uint64(63)
    return np.uint64(pattern << turn | pattern >> (np.uint64(64) - turn & np.uint64(63)))


@kernel
def sieve_of(keys: Hashes) -> Hashes:
    sieve = np.zeros(SIEVE_WORDS, np.uint64)
    for key in keys:
        sieve[key & np.uint64(SIEVE_WORDS - 1)] |= _bits(key)
    return sieve


@inline
def may_hold(sieve: Hashes, key: np.uint64) -> bool:
    return bool(~sieve[key & np.uint64(SIEVE_WORDS - 1)] & _bits(key) == 0)
