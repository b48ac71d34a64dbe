"""Finds the row that a 64-bit key names, in two reads and with no branch to mispredict."""

from typing import Final

import numpy as np

from earful.arrays import Hashes, Ints
from earful.compiled import inline, kernel
from earful.errors import Unusable
from earful.prefetching import warm

# A slot holds a row in its low bits, and the rest of the row's key above them.
_ROW_BITS: Final = 24
_ROW_MASK: Final = np.uint64((1 << _ROW_BITS) - 1)
_MAX_EVICTIONS: Final = 200


def index_of(keys: Hashes) -> Hashes:
    """A cuckoo table that gives `keys[k]` the row `k + 1`. Row 0 means "none of them"."""
    smallest = (5 * len(keys) // 2 + 8).bit_length()
    for bits in range(smallest, min(smallest + 6, _ROW_BITS + 1)):
        slots = np.zeros(1 << bits, np.uint64)
        if _fill(slots, keys):
            return slots
    raise Unusable(f"a model cannot index these {len(keys):,} features")


@inline
def _places(slots: Hashes, key: np.uint64) -> tuple[np.uint64, np.uint64]:
    mask = np.uint64(len(slots) - 1)
    return key & mask, (key >> np.uint64(_ROW_BITS)) & mask


@inline
def row_of(slots: Hashes, key: np.uint64) -> np.uint64:
    first, second = _places(slots, key)
    high = key & ~_ROW_MASK
    row = min(slots[first] ^ high, slots[second] ^ high)
    return row if row <= _ROW_MASK else np.uint64(0)


@kernel
def rows_of(slots: Hashes, keys: Hashes) -> Ints:
    rows = np.empty(len(keys), np.int32)
    warm(slots, 2 * len(keys))
    for at in range(len(keys)):
        rows[at] = row_of(slots, keys[at])
    return rows


@kernel
def _fill(slots: Hashes, keys: Hashes) -> bool:
    for at in range(len(keys)):
        entry = keys[at] & ~_ROW_MASK | np.uint64(at + 1)
        place = _places(slots, keys[at])[0]
        for _ in range(_MAX_EVICTIONS):
            entry, slots[place] = slots[place], entry
            if entry == 0:
                break
            first, second = _places(slots, keys[(entry & _ROW_MASK) - np.uint64(1)])
            place = second if place == first else first
        if entry != 0:
            return False
    return True
