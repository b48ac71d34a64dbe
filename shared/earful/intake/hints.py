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
from earful.intake.limits import MAX_COMMENT_BYTES, MAX_DEPTH
from earful.intake.masking import ALL_PATTERNS, CARD_PATTERN, HINTS, MIN_CARD_DIGITS

_NEWLINE: Final = ord("\n")
_LIMITS: Final = ALL_PATTERNS + 1


def hints(lines: bytes, count: int) -> list[tuple[int, int, bool]]:
    """For each hinted one among `count` comments in JSON Lines: its place, a bit for each pattern that may match, and
    whether it may be past a limit."""
    flags = np.zeros(count, np.uint8)
    _scan(np.frombuffer(lines, np.uint8), *_tables(), flags)
    rows = np.flatnonzero(flags)
    return [
        (row, flag & ALL_PATTERNS, flag >= _LIMITS)
        for row, flag in zip(rows.tolist(), flags[rows].tolist(), strict=True)
    ]


@cache
def _tables() -> tuple[Hashes, Hashes]:
    """For each byte: its hints' bits, what it adds to the counts, and what it leaves of them. Then the bits that begin
    any hint, and those that end each pattern's."""
    table = np.zeros((256, 4), np.uint64)
    bit, marks = 1, [0] * (1 + len(HINTS))
    for number, group in enumerate(HINTS, 1):
        for hint in group:
            marks[0] |= bit
            for characters in re.findall(r"\[[^]]+]|\\?.", hint.removeprefix("(?i)")):
                table[_bytes_of("(?i)" * hint.startswith("(?i)") + characters), 0] |= np.uint64(bit)
                bit <<= 1
            marks[number] |= bit >> 1
    # One byte of each other script's digits counts as a digit. Digits run on across anything but a letter, a quote or
    # a colon; n, r and t may end a JSON escape.
    table[_bytes_of(r"[0-9\xd9\xdb\xa5\xbc]"), 1] = 1
    table[_bytes_of(r"[\[{]"), 1] = 1 << 32
    table[:, 2] = 2**64 - 1
    table[_bytes_of(r'(?![nrt])[A-Za-z":]'), 2] = 2**64 - 2**32
    return table, np.array(marks, np.uint64)


def _bytes_of(characters: str) -> list[int]:
    return [found[0] for found in re.findall(characters.encode(), bytes(range(256)))]


@kernel
def _scan(lines: Bytes, table: Hashes, marks: Hashes, flags: Bytes) -> None:
    starts, zero, one, half = marks[0], np.uint64(0), np.uint64(1), np.uint64(32)
    at = zero
    for row in range(len(flags)):
        start = at
        # `counts` holds the run of digits in its low half, and the opening brackets in its high half.
        matching = matched = counts = zero
        digits = np.uint32(0)
        while lines[at] != _NEWLINE:
            byte = lines[at]
            matching = (matching << one | starts) & table[byte, 0]
            counts = (counts + table[byte, 1]) & table[byte, 2]
            matched |= matching
            digits = max(digits, np.uint32(counts))
            at += one
        flag = CARD_PATTERN * int(digits >= MIN_CARD_DIGITS) | _LIMITS * int(
            at - start > MAX_COMMENT_BYTES // 4 or counts >> half > MAX_DEPTH
        )
        for pattern in range(len(marks) - 1):
            flag |= int(matched & marks[pattern + 1] != 0) << pattern
        flags[row] = flag
        at += one
