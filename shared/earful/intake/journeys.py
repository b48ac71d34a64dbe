"""The flight and the airports that a comment names, where there is no mistaking them.

In the kernels a word is its bytes packed into an integer, so that comparing two words is one instruction.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np

from earful.arrays import Bools, Bytes, Longs
from earful.compiled import kernel, lean_kernel
from earful.events import Comment
from earful.intake.airports import UNLISTED, UNMISTAKABLE, airport_table


def _packed(words: str, separator: str = " ") -> tuple[int, ...]:
    return tuple(int.from_bytes(word.encode()) for word in words.split(separator))


# Alone, "UA123" is a flight only under a designator that seldom starts a product's code.
_AIRLINES: Final = _packed("AA AF AY AZ B6 BA CX DL EI EK EY IB JL KL LH LX NH NK NZ QF QR SQ TK TP UA US VS WN WS")
_NOT_AIRLINES: Final = _packed("at to in on is by of or no it my so up nr")
_FLIGHT: Final = _packed("flight flt")
_NUMBER: Final = _packed("number no num nr")
_FLYING: Final = _packed("flight flights flt fly flying flew plane")
_UNITS: Final = _packed(
    "am pm h hr hrs hour hours min mins minute minutes sec secs seconds day days week weeks month months year years "
    "mile miles km time times dollar dollars euro euros pound pounds"
)
_FROM, _TO = _packed("from to")
_LINKS: Final = _packed(" to | - |-| -|- |-> |/|->| -> |>| > |–| – |→| → ", "|")
_NUMBER_SIGNS: Final = tuple(b".,:/-")
_CODE_SIGNS: Final = tuple(b"/-$_@=")
_GAP_SIGNS: Final = tuple(b" .:#")
_STOPS: Final = tuple(b".!?\n\0")
_SPACE, _HASH, _PERCENT, _ZERO, _A = b" #%0A"
_SEVERAL: Final = -1
_FLYING_WITHIN_BYTES: Final = 40
# The kernels look a few bytes to either side, and check no bounds.
_MARGIN = b" " * 16


def fill_journeys(comments: Sequence[Comment]) -> None:
    """Fills empty fields, in place. The comments hold no NUL."""
    texts = [f"{c.subject}\n{c.text}" if c.subject else c.text for c in comments]
    text = np.frombuffer(b"\0".join([_MARGIN, *map(str.encode, texts), _MARGIN]), np.uint8)
    found = np.zeros((len(comments), 3), np.int64)
    _find(text, np.flatnonzero(_starts(text)), airport_table(), found)
    rows = np.flatnonzero((found[:, 0] > 0) | (found[:, 1] > 0) | (found[:, 2] > 0))
    for row, (flight, origin, destination) in zip(rows.tolist(), found[rows].tolist(), strict=True):
        comment = comments[row]
        if flight > 0 and not comment.flight_number:
            comment.flight_number = flight.to_bytes(8).lstrip(b"\0").decode()
        if origin != destination and origin != _SEVERAL != destination:
            _fill_airports(comment, *(code.to_bytes(3).decode() if code else None for code in (origin, destination)))


def _fill_airports(comment: Comment, origin: str | None, destination: str | None) -> None:
    """An airport that goes against the record is another journey's."""
    ends = comment.origin or origin, comment.destination or destination
    if origin in (None, ends[0]) and destination in (None, ends[1]) and ends[0] != ends[1]:
        comment.origin, comment.destination = ends


@lean_kernel
def _is_digit(byte: int) -> bool:
    return bool(np.uint8(byte - _ZERO) < np.uint8(10))


@lean_kernel
def _is_capital(byte: int) -> bool:
    return bool(np.uint8(byte - _A) < np.uint8(26))


@lean_kernel
def _in_word(byte: int) -> bool:
    return _is_digit(byte) or _is_capital(byte & 0xDF)


@kernel
def _starts(text: Bytes) -> Bools:
    """Where a comment, a number or three capitals begin. It has no branch, so it takes many bytes at a step."""
    starts = np.zeros(len(text), np.bool_)
    marks, before, first, second, third = starts[1:], text, text[1:], text[2:], text[3:]
    for at in range(len(third)):
        capitals = _is_capital(first[at]) & _is_capital(second[at]) & _is_capital(third[at])
        number = _is_digit(first[at]) & ~_is_digit(before[at])
        marks[at] = (first[at] == 0) | number | (capitals & ~_is_capital(before[at]))
    return starts


@lean_kernel
def _word(text: Bytes, start: int, end: int, small: int) -> int:
    """With `small` at 0x20, in small letters. A word too long to pack is 0."""
    word = 0
    for at in range(start, end if end - start < 8 else start):
        word = word << 8 | text[at] | small
    return word


@lean_kernel
def _word_before(text: Bytes, end: int) -> tuple[int, int, bool]:
    """The word before a short gap, where it starts, and whether the gap has a #."""
    has_hash = False
    for _ in range(3):
        if text[end - 1] in _GAP_SIGNS:
            end -= 1
            has_hash |= text[end] == _HASH
    start = end
    while end - start < 8 and _in_word(text[start - 1]):
        start -= 1
    return _word(text, start, end, 0x20), start, has_hash


@lean_kernel
def _is_quantity(text: Bytes, end: int) -> bool:
    if _in_word(text[end]) or (text[end] in _NUMBER_SIGNS and _is_digit(text[end + 1])):
        return True
    start = end = end + (text[end] == _SPACE)
    while end - start < 8 and _in_word(text[end]):
        end += 1
    return text[start] == _PERCENT or _word(text, start, end, 0x20) in _UNITS


@lean_kernel
def _flight_at(text: Bytes, at: int) -> int:
    """The flight whose number starts here, or 0."""
    # The 6 of JetBlue's B6 is no part of the number.
    at += _word(text, at - 1, at + 1, 0) == _AIRLINES[4] and _is_digit(text[at + 1])
    end = at
    while end - at < 5 and _is_digit(text[end]):
        end += 1
    digits, spaced = end - at, int(text[at - 1] == _SPACE)
    start = at - spaced - 2
    written = _word(text, start, start + 2, 0)
    has_airline = _in_word(text[start]) and _in_word(text[start + 1]) and not _in_word(text[start - 1])
    letters = 0 if _is_digit(text[start]) or _is_digit(text[start + 1]) else written | 0x2020
    has_airline &= written in _AIRLINES or (
        letters != 0 and letters not in _NOT_AIRLINES and not (spaced and written & 0x2020)
    )
    if digits > 4 or (written == _AIRLINES[4] and not has_airline) or _is_quantity(text, end):
        return 0
    word, before, is_named = _word_before(text, start if has_airline else at)
    if word in _NUMBER:
        word, is_named = _word_before(text, before)[0], True
    if word in _FLIGHT:
        is_flight = has_airline or is_named or digits > 1
    else:
        is_flight = has_airline and written in _AIRLINES and digits > 1 + spaced and text[start - 1] not in _CODE_SIGNS
    airline = (written & 0xDFDF if letters else written) * has_airline
    return (airline << 8 * digits | _word(text, at, end, 0)) * is_flight


@lean_kernel
def _is_code(text: Bytes, at: int) -> bool:
    return (
        _is_capital(text[at]) and _is_capital(text[at + 1]) and _is_capital(text[at + 2]) and not _in_word(text[at + 3])
    )


@lean_kernel
def _next_code(text: Bytes, end: int) -> int:
    """Where the code that is linked to the one before starts, or 0."""
    for start in range(end + 1, end + 6):
        if text[end] and _is_code(text, start) and _word(text, end, start, 0) in _LINKS:
            return start
    return 0


@lean_kernel
def _is_about_flying(text: Bytes, at: int) -> bool:
    for end in range(at, max(at - _FLYING_WITHIN_BYTES, 0), -1):
        if text[end] in _STOPS:
            break
        if text[end] == _SPACE and _word_before(text, end)[0] in _FLYING:
            return True
    return False


@lean_kernel
def _note(found: Longs, row: int, field: int, word: int) -> None:
    found[row, field] = word if found[row, field] in (0, word) else _SEVERAL


@lean_kernel
def _find(text: Bytes, starts: Longs, airports: Bytes, found: Longs) -> None:
    """Each comment's flight, origin and destination. An airport on both sides is a connection or a return."""
    row, read_to = -1, 0
    for at in starts:
        if text[at] == 0:
            row += 1
        elif _is_digit(text[at]):
            flight = _flight_at(text, at)
            if flight:
                _note(found, row, 0, flight)
        elif at >= read_to and _is_code(text, at) and not (_in_word(text[at - 1]) or text[at - 1] in _CODE_SIGNS):
            code, last, count, least, most = at, at, 0, UNMISTAKABLE, UNLISTED
            while code:
                kind = airports[text[code] - _A, text[code + 1] - _A, text[code + 2] - _A]
                code, last, count, least, most = (
                    _next_code(text, code + 3),
                    code,
                    count + 1,
                    min(least, kind),
                    max(most, kind),
                )
            read_to = last + 3
            if count == 1 and most == UNLISTED:
                continue
            word = _word_before(text, at)[0] * (text[at - 1] == _SPACE)
            is_plain = least != UNLISTED and most == UNMISTAKABLE
            if is_plain or ((least != UNLISTED or word == _FROM) and _is_about_flying(text, at)):
                if count > 1 or word == _FROM:
                    _note(found, row, 1, _word(text, at, at + 3, 0) if count < 3 else _SEVERAL)
                if count > 1 or word == _TO:
                    _note(found, row, 2, _word(text, last, last + 3, 0))
