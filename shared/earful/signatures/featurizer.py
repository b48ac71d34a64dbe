"""The one featurizer, shared by training, the stream and the command line."""

from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Bools, Bytes, Hashes, Ints
from earful.compiled import inline, lean_kernel
from earful.events import Comment
from earful.prefetching import prefetch, warm
from earful.signatures.batch import BREAK, HANDLE, KNOWN, NUMBER, PLACEHOLDER, STOP, UNKNOWN, Signatures, Words
from earful.signatures.chunks import CAPITALISED, CAPITALS, PLAIN
from earful.signatures.eights import SLACK_BYTES
from earful.signatures.hashing import hash_all, spell_out
from earful.signatures.lexicon import lexicon
from earful.signatures.numbering import IDENTIFIER, Table, next_start, number_word
from earful.signatures.spelling import MAX_KEYS, Dictionary, bucket_of, is_known, likeliest, likely_keys
from earful.signatures.tokeniser import tokenise

IDENTIFIER_DIGITS: Final = 5
_UNDECIDED: Final = -1
# Unknown words are looked up this many at a time, so that they wait for memory together.
_GROUP: Final = 16


class _Scratch(NamedTuple):
    entries: Ints  # for each word, the dictionary's entry that it stands for, or -1
    corrections: Ints  # that entry as a word of the batch
    certain: Bools  # whether its correction holds even where it may be a name
    last_seen: Ints  # the last comment that had it
    doubts: Ints  # one comment's tokens that may change
    group: Ints  # (_GROUP, 2) a word, and where its keys end
    keys: Hashes
    costs: Ints

    @classmethod
    def empty(cls, words: int, room: int, tokens: int) -> "_Scratch":
        return cls(
            np.full(words, -1, np.int32),
            np.full(words, _UNDECIDED, np.int32),
            np.empty(words, np.bool_),
            np.full(room, -1, np.int32),
            np.empty(tokens + 1, np.int32),
            np.empty((_GROUP, 2), np.int32),
            np.empty(_GROUP * MAX_KEYS, np.uint64),
            np.empty(MAX_KEYS * MAX_KEYS, np.int32),
        )


def featurize(comments: list[Comment]) -> Signatures:
    """A comment's signature depends on that comment alone, whatever else is in the batch."""
    text, bounds = spell_out([f"{c.subject}\n\n{c.text}" if c.subject else c.text for c in comments], SLACK_BYTES)
    classes, folds, dictionary = lexicon()
    table, written, shapes, offsets = tokenise(text, bounds, classes, folds)
    room, distinct = len(table.kinds), np.empty(len(comments), np.int32)
    corrected = written.copy()
    hashes = np.empty(room, np.uint64)
    _correct(
        table,
        dictionary,
        _Scratch.empty(table.used[0], room, len(written)),
        corrected,
        shapes,
        offsets,
        distinct,
        hashes,
    )
    count = table.used[0]
    words = Words(
        table.letters[: table.offsets[count]], table.offsets[: count + 1], hashes[:count], table.kinds[:count]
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


@inline
def _find_entries(table: Table, dictionary: Dictionary, scratch: _Scratch) -> None:
    letters, bounds, group, keys, word = table.letters, table.offsets, scratch.group, scratch.keys, 0
    warm(dictionary.sieve, table.used[0])
    while word < table.used[0]:
        count = filled = 0
        while word < table.used[0] and count < _GROUP:
            if table.kinds[word] == UNKNOWN:
                passed = likely_keys(letters, int(bounds[word]), int(bounds[word + 1]), dictionary, keys[filled:])
                group[count, 0], group[count, 1] = word, filled + passed
                count, filled = count + (passed > 0), filled + passed
            word += 1
        for key in keys[:filled]:
            first = dictionary.buckets[bucket_of(dictionary, key)]
            prefetch(dictionary.postings, first)
            prefetch(dictionary.postings, first + 8)
        for place in range(count):
            its, its_keys = group[place, 0], keys[group[place - 1, 1] if place else 0 : group[place, 1]]
            scratch.entries[its], scratch.certain[its] = likeliest(
                letters, int(bounds[its]), int(bounds[its + 1]), dictionary, its_keys, scratch.costs
            )


@inline
def _as_word(table: Table, dictionary: Dictionary, entry: int) -> int:
    start = end = next_start(table)
    for at in range(dictionary.offsets[entry], dictionary.offsets[entry + 1]):
        table.letters[end] = dictionary.letters[at]
        end += 1
    return number_word(table, start, end, KNOWN)


@lean_kernel
def _correct(
    table: Table,
    dictionary: Dictionary,
    scratch: _Scratch,
    tokens: Ints,
    shapes: Bytes,
    offsets: Ints,
    distinct: Ints,
    hashes: Hashes,
) -> None:
    """Correct `tokens` in place, count each comment's different words, and hash every word."""
    kinds, met = table.kinds, table.used[0]
    entries, corrections, certain, last_seen, doubts = scratch[:5]
    hash_all(table.letters, table.offsets, hashes[:met])
    warm(dictionary.known, met)
    for word in range(met):
        kinds[word] -= (kinds[word] == UNKNOWN) & is_known(dictionary, hashes[word])
    _find_entries(table, dictionary, scratch)
    for comment in range(len(distinct)):
        first, end = offsets[comment], offsets[comment + 1]
        known = unknown = doubtful = different = 0
        for at in range(np.uint64(first), np.uint64(end)):
            kind = kinds[np.uint32(tokens[at])]
            doubts[np.uint64(doubtful)] = at
            known += kind == KNOWN
            doubtful += int(np.uint8(kind - UNKNOWN) <= NUMBER - UNKNOWN)
        for doubt in range(doubtful):
            unknown += kinds[np.uint64(tokens[np.uint64(doubts[doubt])])] == UNKNOWN
        # Another language's words are not misspelt English.
        english = unknown <= known + 2
        for doubt in range(doubtful):
            token = doubts[doubt]
            word, shape = tokens[token], shapes[token]
            if kinds[word] == NUMBER:
                tokens[token] = IDENTIFIER if _is_identifier(table, word) else word
            elif english and entries[word] >= 0:
                opens = shape == CAPITALISED and _opens_sentence(table, tokens, shapes, token, first)
                if shape == PLAIN or (certain[word] and (shape == CAPITALS or opens)):
                    if corrections[word] == _UNDECIDED:
                        corrections[word] = _as_word(table, dictionary, entries[word])
                    tokens[token] = corrections[word]
        for at in range(np.uint64(first), np.uint64(end)):
            seen = np.uint32(tokens[at])
            different += (kinds[seen] <= PLACEHOLDER) & (last_seen[seen] != comment)
            last_seen[seen] = comment
        distinct[comment] = different
    hash_all(table.letters, table.offsets[met:], hashes[met : table.used[0]])
