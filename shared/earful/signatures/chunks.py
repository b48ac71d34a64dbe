"""Cuts one chunk, a run of text between ASCII spaces, into tokens. What stands around a chunk has no bearing on it."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Ints
from earful.compiled import inline
from earful.signatures.batch import HANDLE, NUMBER, STOP, SYMBOL, UNKNOWN
from earful.signatures.characters import DIGIT, IDEOGRAPH, IGNORED, LETTER, SPACE, TABLED_CODE_POINTS
from earful.signatures.numbering import EMAIL, URL, Table, is_crowded, next_start, number_word

MAX_WORD_BYTES: Final = 48

# How a token was typed, which tells a name from a slip.
PLAIN: Final = 0
CAPITALISED: Final = 1
CAPITALS: Final = 2
TAGGED: Final = 3

_HASH, _APOSTROPHE, _PLUS, _COMMA, _HYPHEN, _DOT, _SLASH, _COLON, _AT, _UNDERSCORE = b"#'+,-./:@_"
_EXCLAMATION, _QUESTION, _W = b"!?w"


@inline
def _decode(text: Bytes, at: int) -> tuple[int, int]:
    """The code point at `at`, and where the next begins."""
    point = int(text[at])
    if point < 0x80:
        return point, at + 1
    length = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
    point &= 0x7F >> length
    for following in range(at + 1, at + length):
        point = point << 6 | text[following] & 0x3F
    return point if point < TABLED_CODE_POINTS else 0xFFFD, at + length


@inline
def _encode(point: int, letters: Bytes, at: int) -> int:
    if point < 0x80:
        letters[at] = point
        return at + 1
    following = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    letters[at] = (0xF80 >> following) & 0xFF | point >> 6 * following
    for place in range(1, following + 1):
        letters[at + place] = 0x80 | point >> 6 * (following - place) & 0x3F
    return at + following + 1


@inline
def _class_at(text: Bytes, at: int, end: int, classes: Bytes) -> int:
    return int(classes[_decode(text, at)[0]]) if at < end else SPACE


@inline
def _spell_word(
    text: Bytes, at: int, end: int, classes: Bytes, folds: Ints, letters: Bytes, start: int, out: int, kind: int
) -> tuple[int, int, int]:
    """Carry on a word through any script, digits ("3:45") and apostrophes. Gives the new `at`, `out` and `kind`."""
    previous = LETTER
    while at < end and out - start < MAX_WORD_BYTES - 3:
        point, after = _decode(text, at)
        group, point = classes[point], folds[point]
        if group > DIGIT and group != IGNORED:
            following = _class_at(text, after, end, classes)
            within_number = previous == DIGIT and following == DIGIT and point in (_DOT, _COMMA, _COLON)
            within_word = (point == _APOSTROPHE and following == LETTER) or (point == _UNDERSCORE and kind == HANDLE)
            if not (within_number or within_word):
                break
        if group != IGNORED:
            out = _encode(point, letters, out)
        if group == DIGIT and kind == UNKNOWN:
            kind = NUMBER
        at, previous = after, group
    return at, out, kind


@inline
def _end_of_domain(text: Bytes, at: int, end: int, classes: Bytes) -> int:
    """Where the domain name that starts at `at` ends, or 0 if there is none."""
    dotted = False
    while at < end and text[at] < 0x80:
        if text[at] == _DOT and _class_at(text, at + 1, end, classes) <= DIGIT:
            dotted = True
        elif classes[text[at]] > DIGIT and text[at] != _HYPHEN:
            break
        at += 1
    return at if dotted else 0


@inline
def cut_chunk(
    text: Bytes, at: int, end: int, classes: Bytes, folds: Ints, table: Table, written: Ints, shapes: Bytes, token: int
) -> int:
    """Write the chunk's tokens from `token` on. Gives the next token, or -1 if the table is too small."""
    letters, first, unbroken, tagged = table.letters, token, token, -1
    while at < end:
        point, after = _decode(text, at)
        group = classes[point]
        if group in (SPACE, IGNORED):
            at, unbroken = after, unbroken if point == _UNDERSCORE else token
            continue
        if is_crowded(table):
            return -1
        shape, word = PLAIN, -1
        start = out = next_start(table)
        if group <= DIGIT:
            kind, capitals, began = UNKNOWN, 0, at
            while at < min(end, began + MAX_WORD_BYTES) and np.uint8((text[at] | 0x20) - 0x61) < 26:
                capitals += text[at] < 0x61
                letters[out] = text[at] | 0x20
                at, out = at + 1, out + 1
            web = out - start == 3 and letters[start] == letters[start + 1] == letters[start + 2] == _W
            scheme = at + 2 < end and text[at] == _COLON and text[at + 1] == text[at + 2] == _SLASH
            if out > start and (scheme or (web and at < end and text[at] == _DOT)):
                while at < end and 0x20 < text[at] < 0x80:
                    at += 1
                word = URL
            elif at < end:
                at, out, kind = _spell_word(text, at, end, classes, folds, letters, start, out, kind)
            shape = TAGGED if began == tagged else min(capitals, CAPITALS)
        else:
            point, at = folds[point], after
            opens_word = _class_at(text, at, end, classes) <= DIGIT
            if point == _HASH and opens_word:
                tagged = at
                continue
            out = _encode(point, letters, out)
            kind = UNKNOWN if group == IDEOGRAPH else STOP if point in (_DOT, _EXCLAMATION, _QUESTION) else SYMBOL
            if point == _AT and opens_word:
                domain = _end_of_domain(text, at, end, classes) if token > unbroken else 0
                if domain:
                    token, at, word = unbroken, domain, EMAIL
                else:
                    at, out, kind = _spell_word(text, at, end, classes, folds, letters, start, out, HANDLE)
            if word < 0 and point not in (_DOT, _HYPHEN, _PLUS):
                unbroken = token + 1
        if word < 0:
            word = number_word(table, start, out, kind)
        # A row of marks says no more than two of them do.
        if kind < SYMBOL or token < first + 2 or not written[token - 1] == written[token - 2] == word:
            written[token], shapes[token] = word, shape
            token += 1
        unbroken = min(unbroken, token)
    return token
