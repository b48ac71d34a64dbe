"""The one featurizer, shared by training, the stream and the command line."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Hashes, Ints
from earful.compiled import inline, kernel
from earful.events import Comment
from earful.signatures.batch import BREAK, HANDLE, KNOWN, NUMBER, PLACEHOLDER, STOP, UNKNOWN, Signatures, Words
from earful.signatures.hashing import hash_span, spell_out
from earful.signatures.lexicon import lexicon
from earful.signatures.spelling import MAX_KEYS, Dictionary, is_known, likeliest
from earful.signatures.tokeniser import (
    CAPITALISED,
    CAPITALS,
    IDENTIFIER,
    MAX_WORD_BYTES,
    PLAIN,
    Table,
    number_word,
    tokenise,
)

IDENTIFIER_DIGITS: Final = 5
_UNDECIDED: Final = -1


def featurize(comments: list[Comment]) -> Signatures:
    """A comment's signature depends on that comment alone, whatever else is in the batch."""
    text, bounds = spell_out([f"{c.subject}\n\n{c.text}" if c.subject else c.text for c in comments])
    classes, folds, dictionary = lexicon()
    written, shapes = np.empty(len(text), np.int32), np.empty(len(text), np.uint8)
    offsets, distinct = np.empty_like(bounds), np.empty(len(comments), np.int32)
    room = 256 + len(text) // 12
    while True:
        # Half of the table is for corrections, which are at most twice as long as what they correct.
        table = Table.empty(room, 3 * len(text) + 2 * MAX_WORD_BYTES)
        if tokenise(text, bounds, classes, folds, table, written, shapes, offsets):
            break
        room *= 4
    written = written[: offsets[-1]]
    corrected = written.copy()
    _correct(table, dictionary, corrected, shapes, offsets, distinct)
    count = table.count[0]
    words = Words(
        table.letters[: table.offsets[count]], table.offsets[: count + 1], table.hashes[:count], table.kinds[:count]
    )
    return Signatures(comments, words, written, corrected, offsets, np.diff(bounds), distinct)


@inline
def _is_identifier(table: Table, word: int) -> bool:
    digits = 0
    for at in range(table.offsets[word], table.offsets[word + 1]):
        digits += 0x30 <= table.letters[at] <= 0x39
    return digits >= IDENTIFIER_DIGITS


@inline
def _opens_sentence(table: Table, tokens: Ints, shapes: Bytes, token: int, first: int) -> bool:
    if token == first or table.kinds[tokens[token - 1]] in (HANDLE, BREAK):
        return True
    if token < first + 2 or table.kinds[tokens[token - 1]] != STOP:
        return False
    # The stop in "Dr. Patell" ends no sentence.
    before = tokens[token - 2]
    return bool(shapes[token - 2] == PLAIN or table.offsets[before + 1] - table.offsets[before] > 4)


@kernel
def _correction(table: Table, word: int, dictionary: Dictionary, keys: Hashes, costs: Ints) -> tuple[int, bool]:
    entry, certain = likeliest(
        table.letters, int(table.offsets[word]), int(table.offsets[word + 1]), dictionary, keys, costs
    )
    if entry < 0:
        return word, False
    start = end = int(table.offsets[table.count[0]])
    for at in range(dictionary.offsets[entry], dictionary.offsets[entry + 1]):
        table.letters[end] = dictionary.letters[at]
        end += 1
    return number_word(table, end, hash_span(table.letters, start, end), KNOWN), certain


@kernel
def _correct(table: Table, dictionary: Dictionary, tokens: Ints, shapes: Bytes, offsets: Ints, distinct: Ints) -> None:
    """Correct `tokens` in place, and count each comment's different words."""
    kinds = table.kinds
    for word in range(table.count[0]):
        if kinds[word] == UNKNOWN and is_known(dictionary, table.hashes[word]):
            kinds[word] = KNOWN
    corrections, certain = np.full(table.count[0], _UNDECIDED, np.int32), np.zeros(table.count[0], np.bool_)
    last_seen = np.full(len(kinds), -1, np.int32)
    keys, costs = np.empty(MAX_KEYS, np.uint64), np.empty(MAX_KEYS * MAX_KEYS, np.int32)
    for comment in range(len(distinct)):
        first, end = offsets[comment], offsets[comment + 1]
        known = unknown = different = 0
        for token in range(first, end):
            known += kinds[tokens[token]] == KNOWN
            unknown += kinds[tokens[token]] == UNKNOWN
        # Another language's words are not misspelt English.
        english = unknown <= known + 2
        for token in range(first, end):
            word, shape = tokens[token], shapes[token]
            if kinds[word] == NUMBER and _is_identifier(table, word):
                word = IDENTIFIER
            elif kinds[word] == UNKNOWN and english:
                opening = shape == CAPITALISED and _opens_sentence(table, tokens, shapes, token, first)
                if shape in (PLAIN, CAPITALS) or opening:
                    if corrections[word] == _UNDECIDED:
                        corrections[word], certain[word] = _correction(table, word, dictionary, keys, costs)
                    if shape == PLAIN or certain[word]:
                        word = corrections[word]
            different += kinds[word] <= PLACEHOLDER and last_seen[word] != comment
            tokens[token], last_seen[word] = word, comment
        distinct[comment] = different
