"""Finds the words and phrases of priority rules in a batch of signatures."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from earful.arrays import Bools, Hashes, Ints
from earful.compiled import lean_kernel
from earful.events import Comment
from earful.signatures.batch import Signatures
from earful.signatures.featurizer import featurize

_ANCHOR_BITS: Final = 0x3FFF


class Phrases:
    """Groups of phrases. A phrase is found in any case, as written or as corrected, and in the plural."""

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        forms = [(group, form) for group, phrases in enumerate(groups) for phrase in phrases for form in _forms(phrase)]
        signatures = featurize([Comment(form) for _, form in forms])
        self._count = len(groups)
        self._groups = np.array([group for group, _ in forms], np.int32)
        self._hashes, self._offsets = signatures.words.hashes[signatures.written], signatures.offsets
        # A phrase's anchor is its longest word, which is likely to be its rarest.
        self._anchors, lengths = np.zeros(len(forms), np.int32), np.diff(signatures.words.offsets)[signatures.written]
        # Phrases are chained by the low bits of their anchor's hash. A chain ends in 0, so numbers start at 1.
        self._firsts, self._nexts = np.zeros(_ANCHOR_BITS + 1, np.int32), np.zeros(len(forms) + 1, np.int32)
        for phrase in np.flatnonzero(np.diff(self._offsets)):
            start, end = self._offsets[phrase : phrase + 2]
            self._anchors[phrase] = lengths[start:end].argmax()
            bits = int(self._hashes[start + self._anchors[phrase]]) & _ANCHOR_BITS
            self._nexts[phrase + 1], self._firsts[bits] = self._firsts[bits], phrase + 1

    def found_in(self, signatures: Signatures) -> Bools:
        """Shape (groups, comments): whether the comment holds any of the group's phrases."""
        found = np.zeros((self._count, len(signatures)), np.bool_)
        firsts = self._firsts[(signatures.words.hashes & np.uint64(_ANCHOR_BITS)).view(np.int64)]
        tokens = (signatures.words.hashes, signatures.written, signatures.corrected, signatures.offsets)
        _find(*tokens, firsts, self._nexts, self._hashes, self._offsets, self._anchors, self._groups, found)
        return found


def _forms(phrase: str) -> set[str]:
    phrase = phrase.strip().lower()
    if not phrase:
        return set()
    if phrase.endswith("y"):
        return {phrase, f"{phrase}s", f"{phrase[:-1]}ies"}
    return {phrase, f"{phrase}es" if phrase.endswith(("s", "x", "ch", "sh")) else f"{phrase}s"}


@lean_kernel
def _find(
    hashes: Hashes,
    written: Ints,
    corrected: Ints,
    offsets: Ints,
    firsts: Ints,
    nexts: Ints,
    phrase_hashes: Hashes,
    phrase_offsets: Ints,
    anchors: Ints,
    groups: Ints,
    found: Bools,
) -> None:
    for comment in range(len(offsets) - 1):
        end = offsets[comment + 1]
        for token in range(np.uint64(offsets[comment]), np.uint64(end)):
            as_written, as_corrected = firsts[np.uint32(written[token])], firsts[np.uint32(corrected[token])]
            if as_written | as_corrected == 0:
                continue
            for link in (as_written, as_corrected):
                while link:
                    at, wanted, last = (
                        np.int64(token) - anchors[link - 1],
                        phrase_offsets[link - 1],
                        phrase_offsets[link],
                    )
                    while offsets[comment] <= at < end and wanted < last:
                        if phrase_hashes[wanted] not in (hashes[written[at]], hashes[corrected[at]]):
                            break
                        at, wanted = at + 1, wanted + 1
                    found[groups[link - 1], comment] |= wanted == last
                    link = nexts[link]
