"""Cuts a batch of texts into tokens, and numbers the batch's distinct words."""

from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Bytes, Hashes, Ints
from earful.compiled import inline, kernel
from earful.signatures.batch import BREAK, HANDLE, NUMBER, PLACEHOLDER, STOP, SYMBOL, UNKNOWN
from earful.signatures.characters import DIGIT, IDEOGRAPH, IGNORED, LOWER, SPACE, TABLED_CODE_POINTS, UPPER
from earful.signatures.hashing import EXACT_BYTES, extend, finish, hash_span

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
_EXCLAMATION, _QUESTION, _W = b"!?w"


class Table(NamedTuple):
    """The words met so far. `slots` holds word numbers by hash, and -1 where empty; `count[0]` is how many."""

    slots: Ints
    letters: Bytes
    offsets: Ints
    hashes: Hashes
    kinds: Bytes
    count: Ints

    @classmethod
    def empty(cls, words: int, letters: int) -> "Table":
        return cls(
            np.full(1 << (2 * words).bit_length(), -1, np.int32),
            np.empty(letters, np.uint8),
            np.zeros(words + 1, np.int32),
            np.empty(words, np.uint64),
            np.empty(words, np.uint8),
            np.zeros(1, np.int32),
        )


@inline
def number_word(table: Table, end: int, key: np.uint64, kind: int) -> int:
    """The number of the word just spelled out after the table's last, up to `end`. It is added if it is new."""
    start = table.offsets[table.count[0]]
    mask = np.uint64(len(table.slots) - 1)
    slot = key & mask
    while table.slots[slot] >= 0:
        word: int = table.slots[slot]
        if table.hashes[word] == key and table.offsets[word + 1] - table.offsets[word] == end - start:
            # Organisations share a batch, so a collision must not put one's word in another's comment.
            differences = 0
            if end - start > EXACT_BYTES:
                for at in range(end - start):
                    differences |= table.letters[table.offsets[word] + at] ^ table.letters[start + at]
            if differences == 0:
                return word
        slot = (slot + np.uint64(1)) & mask
    word = table.count[0]
    table.slots[slot], table.hashes[word], table.kinds[word], table.offsets[word + 1] = word, key, kind, end
    table.count[0] += 1
    return word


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


@kernel
def _spell_word(
    text: Bytes, at: int, end: int, classes: Bytes, folds: Ints, letters: Bytes, start: int, out: int, kind: int
) -> tuple[int, int, int]:
    """Carry on a word through any script, digits ("3:45") and apostrophes. Gives the new `at`, `out` and `kind`."""
    previous = LOWER
    while at < end and out - start < MAX_WORD_BYTES - 3:
        point, after = _decode(text, at)
        group, point = classes[point], folds[point]
        if group > DIGIT and group != IGNORED:
            following = _class_at(text, after, end, classes)
            within_number = previous == DIGIT and following == DIGIT and point in (_DOT, _COMMA, _COLON)
            within_word = (point == _APOSTROPHE and following <= UPPER) or (point == _UNDERSCORE and kind == HANDLE)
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


@kernel
def tokenise(
    text: Bytes, bounds: Ints, classes: Bytes, folds: Ints, table: Table, written: Ints, shapes: Bytes, offsets: Ints
) -> bool:
    """Fill `written`, `shapes` and `offsets`. False if the words would fill over half of the table."""
    letters = table.letters
    for reserved in range(PARAGRAPH + 1):
        start, out = _RESERVED_OFFSETS[reserved], _RESERVED_OFFSETS[reserved + 1]
        for at in range(start, out):
            letters[at] = _RESERVED[at]
        number_word(table, out, hash_span(letters, start, out), BREAK if reserved == PARAGRAPH else PLACEHOLDER)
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
            if 2 * table.count[0] + 2 > len(table.hashes):
                return False
            if newlines > 1 and token > first:
                written[token], shapes[token] = PARAGRAPH, PLAIN
                token = unbroken = token + 1
            newlines, shape, word = 0, PLAIN, -1
            start = out = int(table.offsets[table.count[0]])
            if group <= DIGIT:
                kind, capitals, partial, began = UNKNOWN, 0, np.uint64(0), at
                # Most words are a run of ASCII letters with a space behind it.
                limit = min(end, at + MAX_WORD_BYTES)
                while at < limit and np.uint8((text[np.uint64(at)] | 0x20) - 0x61) < 26:
                    byte = text[np.uint64(at)]
                    capitals += byte < 0x61
                    letters[np.uint64(out)] = byte | 0x20
                    partial = extend(partial, byte | 0x20)
                    at, out = at + 1, out + 1
                key = finish(partial)
                if at < end and text[at] != 0x20:
                    web = out - start == 3 and letters[start] == letters[start + 1] == letters[start + 2] == _W
                    scheme = at + 2 < end and text[at] == _COLON and text[at + 1] == text[at + 2] == _SLASH
                    if out > start and (scheme or (web and text[at] == _DOT)):
                        while at < end and 0x20 < text[at] < 0x80:
                            at += 1
                        word = URL
                    else:
                        at, out, kind = _spell_word(text, at, end, classes, folds, letters, start, out, kind)
                        key = hash_span(letters, start, out)
                shape = TAGGED if began == tagged else CAPITALS if capitals > 1 else min(capitals, CAPITALISED)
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
                key = hash_span(letters, start, out)
            if word < 0:
                word = number_word(table, out, key, kind)
            # A row of marks says no more than two of them do.
            if kind < SYMBOL or token < first + 2 or not written[token - 1] == written[token - 2] == word:
                written[token], shapes[token] = word, shape
                token += 1
            unbroken = min(unbroken, token)
    offsets[len(bounds) - 1] = token
    return True
