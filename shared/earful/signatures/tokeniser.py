"""Cuts a batch of texts into tokens, and numbers the batch's distinct words."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Ints
from earful.compiled import inline, lean_kernel
from earful.signatures.batch import BREAK, HANDLE, NUMBER, PLACEHOLDER, STOP, SYMBOL, UNKNOWN
from earful.signatures.characters import DIGIT, IDEOGRAPH, IGNORED, LETTER, SPACE, TABLED_CODE_POINTS
from earful.signatures.eights import CASE_BITS, FIRST_BYTES, count_ones, leading_letters, load_eight, store_eight
from earful.signatures.numbering import Table, next_start, number_word

MAX_WORD_BYTES: Final = 48

# How a token was typed, which tells a name from a slip.
PLAIN: Final = 0
CAPITALISED: Final = 1
CAPITALS: Final = 2
TAGGED: Final = 3

# Every batch starts with these words.
URL: Final = 0
EMAIL: Final = 1
IDENTIFIER: Final = 2
PARAGRAPH: Final = 3
_RESERVED = np.frombuffer(b"<url><email><number>\n", np.uint8)
_RESERVED_OFFSETS = np.array([0, 5, 12, 20, 21])

_NEWLINE, _HASH, _APOSTROPHE, _PLUS, _COMMA, _HYPHEN, _DOT, _SLASH, _COLON, _AT, _UNDERSCORE = b"\n#'+,-./:@_"
_EXCLAMATION, _QUESTION, _W, _SPACE = b"!?w "
# The bytes that end a word whatever comes after them.
_ENDS_WORD = np.isin(np.arange(256), list(b' \t\r\n,!?;"()-/'))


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


@lean_kernel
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
def _plain_words(
    text: Bytes, at: int, end: int, table: Table, written: Ints, shapes: Bytes, token: int
) -> tuple[int, int]:
    """Take ASCII words for as long as single spaces part them, as they mostly do. Gives the new `at` and `token`.

    It leaves `at` just past the last word taken.
    """
    taken_to = at
    while at < end and 2 * table.count[0] + 4 <= len(table.kinds):
        low, high = load_eight(text, at), load_eight(text, at + 8)
        length = leading_letters(low)
        length = min(length + (length >> 3) * leading_letters(high), end - at)
        after = text[np.uint64(at + length)]
        if length == 0 or length == 16:
            break
        if after != _SPACE and not (_ENDS_WORD[after] or (after == _DOT and length != 3) or at + length == end):
            break
        start, kept = next_start(table), np.uint64(length)
        store_eight(table.letters, start, low | CASE_BITS)
        store_eight(table.letters, start + 8, high | CASE_BITS)
        capitals = count_ones(
            (~low & FIRST_BYTES[kept, 0] & CASE_BITS) | (~high & FIRST_BYTES[kept, 1] & CASE_BITS) >> np.uint64(1)
        )
        written[np.uint64(token)] = number_word(table, start, start + length, UNKNOWN)
        shapes[np.uint64(token)] = min(capitals, CAPITALS)
        token, taken_to, at = token + 1, at + length, at + length + 1
        if after != _SPACE:
            break
    return taken_to, token


@lean_kernel
def tokenise(
    text: Bytes, bounds: Ints, classes: Bytes, folds: Ints, table: Table, written: Ints, shapes: Bytes, offsets: Ints
) -> bool:
    """Fill `written`, `shapes` and `offsets`. False if the words would fill over half of the table.

    `text` must end in SLACK_BYTES that belong to no comment.
    """
    letters = table.letters
    for reserved in range(PARAGRAPH + 1):
        start, out = _RESERVED_OFFSETS[reserved], _RESERVED_OFFSETS[reserved + 1]
        for at in range(start, out):
            letters[at] = _RESERVED[at]
        number_word(table, start, out, BREAK if reserved == PARAGRAPH else PLACEHOLDER)
    token = 0
    for comment in range(len(bounds) - 1):
        at, end = int(bounds[comment]), int(bounds[comment + 1])
        offsets[comment] = first = unbroken = token
        newlines, tagged = 0, -1
        while at < end:
            point, after = _decode(text, at)
            group = classes[point]
            if group in (SPACE, IGNORED):
                newlines += point == _NEWLINE
                at, unbroken = after, unbroken if point == _UNDERSCORE else token
                continue
            if 2 * table.count[0] + 2 > len(table.kinds):
                return False
            if newlines > 1 and token > first:
                written[token], shapes[token] = PARAGRAPH, PLAIN
                token = unbroken = token + 1
            newlines, shape, word = 0, PLAIN, -1
            start = out = next_start(table)
            if group <= DIGIT:
                if at != tagged:
                    taken_to, after_run = _plain_words(text, at, end, table, written, shapes, token)
                    if after_run > token:
                        at, unbroken, token = taken_to, after_run - 1 if after_run > token + 1 else unbroken, after_run
                        continue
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
                else:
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
    offsets[len(bounds) - 1] = token
    return True
