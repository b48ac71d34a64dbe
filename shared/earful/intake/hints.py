"""One compiled pass over a batch, which finds the few comments that are worth a regular expression.

A hint is a short run of characters without which a pattern cannot match. All are sought at once by Shift-And: each
character of each hint owns a bit, which is set while the text has matched the hint that far.
"""

import re
from functools import cache
from typing import Final

import numpy as np

from earful.arrays import Bytes, Hashes
from earful.compiled import kernel
from earful.intake import journeys, masking
from earful.intake.limits import MAX_COMMENT_BYTES, MAX_DEPTH

MASK: Final = 1
FLIGHT: Final = 2
AIRPORT: Final = 4
LIMITS: Final = 8

_NEWLINE: Final = ord("\n")
_CARD_DIGITS: Final = masking.MIN_CARD_DIGITS


def hints(lines: bytes, count: int) -> list[tuple[int, int]]:
    """The place and flags of each hinted one among `count` comments, given as JSON Lines."""
    flags = np.zeros(count, np.uint8)
    _scan(np.frombuffer(lines, np.uint8), *_tables(), flags)
    rows = np.flatnonzero(flags)
    return list(zip(rows.tolist(), flags[rows].tolist(), strict=True))


@cache
def _tables() -> tuple[Hashes, Hashes]:
    table = np.zeros((256, 4), np.uint64)
    marks = [*_bits(table[:, 0], masking.HINTS), *_bits(table[:, 1], journeys.FLIGHT_HINTS, journeys.AIRPORT_HINTS)]
    # The last bytes of other scripts' digits count as digits. Digits run on across anything but a letter, a quote or a
    # colon; n, r and t may end a JSON escape.
    table[_bytes_of(r"[0-9\x90-\xb9]"), 2] = 1
    table[_bytes_of(r"[\[{]"), 2] = 1 << 32
    table[:, 3] = 2**64 - 1
    table[_bytes_of(r'(?![nrt])[A-Za-z":]'), 3] = 2**64 - 2**32
    return table, np.array(marks, np.uint64)


def _bits(column: Hashes, *groups: tuple[str, ...]) -> list[int]:
    """Gives the hints their bits in `column`. Returns those that begin any hint, then those that end each group's."""
    bit, marks = 1, [0] * (1 + len(groups))
    for number, group in enumerate(groups, 1):
        for hint in group:
            marks[0] |= bit
            for characters in re.findall(r"\[[^]]+]|\\?.", hint.removeprefix("(?i)")):
                column[_bytes_of("(?i)" * hint.startswith("(?i)") + characters)] |= np.uint64(bit)
                bit <<= 1
            marks[number] |= bit >> 1
    return marks


def _bytes_of(characters: str) -> list[int]:
    return [found[0] for found in re.findall(characters.encode(), bytes(range(256)))]


@kernel
def _scan(lines: Bytes, table: Hashes, marks: Hashes, flags: Bytes) -> None:
    secret_starts, secret_ends, journey_starts, flight_ends, airport_ends = marks[:5]
    zero, one, half = np.uint64(0), np.uint64(1), np.uint64(32)
    at = zero
    for row in range(len(flags)):
        start = at
        secret = journey = secrets = journeys = zero
        # `counts` holds the run of digits in its low half, and the opening brackets in its high half.
        counts = zero
        digits = np.uint32(0)
        while lines[at] != _NEWLINE:
            byte = lines[at]
            secret = (secret << one | secret_starts) & table[byte, 0]
            journey = (journey << one | journey_starts) & table[byte, 1]
            counts = (counts + table[byte, 2]) & table[byte, 3]
            secrets |= secret
            journeys |= journey
            digits = max(digits, np.uint32(counts))
            at += one
        flags[row] = (
            MASK * ((secrets & secret_ends) != 0 or digits >= _CARD_DIGITS)
            + FLIGHT * ((journeys & flight_ends) != 0)
            + AIRPORT * ((journeys & airport_ends) != 0)
            + LIMITS * (at - start > MAX_COMMENT_BYTES // 4 or counts >> half > MAX_DEPTH)
        )
        at += one
