"""Finds the words and phrases of priority rules in a batch of signatures."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from earful.arrays import Bools, Hashes, Ints
from earful.compiled import kernel
from earful.events import Comment
from earful.signatures.batch import Signatures
from earful.signatures.featurizer import featurize

_OPENING_BITS: Final = 0xFFF


class Phrases:
    """Groups of phrases. A phrase is found in any case, as written or as corrected, and in the plural."""

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        forms = [(group, form) for group, phrases in enumerate(groups) for phrase in phrases for form in _forms(phrase)]
        signatures = featurize([Comment(form) for _, form in forms])
        self._count = len(groups)
        self._groups = np.array([group for group, _ in forms], np.int32)
        self._hashes, self._offsets = signatures.words.hashes[signatures.written], signatures.offsets
        self._openings = np.zeros(_OPENING_BITS + 1, np.bool_)
        self._openings[self._hashes[self._offsets[:-1][np.diff(self._offsets) > 0]] & np.uint64(_OPENING_BITS)] = True

    def found_in(self, signatures: Signatures) -> Bools:
        """Shape (groups, comments): whether the comment holds any of the group's phrases."""
        found = np.zeros((self._count, len(signatures)), np.bool_)
        tokens = (signatures.words.hashes, signatures.written, signatures.corrected, signatures.offsets)
        _find(*tokens, self._openings, self._hashes, self._offsets, self._groups, found)
        return found


def _forms(phrase: str) -> set[str]:
    phrase = phrase.strip().lower()
    if not phrase:
        return set()
    if phrase.endswith("y"):
        return {phrase, f"{phrase}s", f"{phrase[:-1]}ies"}
    return {phrase, f"{phrase}es" if phrase.endswith(("s", "x", "ch", "sh")) else f"{phrase}s"}


@kernel
def _find(
    hashes: Hashes,
    written: Ints,
    corrected: Ints,
    offsets: Ints,
    openings: Bools,
    phrase_hashes: Hashes,
    phrase_offsets: Ints,
    groups: Ints,
    found: Bools,
) -> None:
    bits = np.uint64(_OPENING_BITS)
    for comment in range(len(offsets) - 1):
        end = offsets[comment + 1]
        for token in range(offsets[comment], end):
            if not (openings[hashes[written[token]] & bits] or openings[hashes[corrected[token]] & bits]):
                continue
            for phrase in range(len(groups)):
                at, wanted, last = token, phrase_offsets[phrase], phrase_offsets[phrase + 1]
                while at < end and wanted < last:
                    if hashes[written[at]] != phrase_hashes[wanted] and hashes[corrected[at]] != phrase_hashes[wanted]:
                        break
                    at, wanted = at + 1, wanted + 1
                if wanted == last and at > token:
                    found[groups[phrase], comment] = True
