"""The words that an organisation's own comments use: what they shield from correction, and what they make familiar."""

from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from earful.arrays import Bytes, Floats, Hashes, Ints
from earful.compiled import inline, kernel
from earful.models.common_words import VERY_COMMON, common_index
from earful.models.index import index_of, row_of
from earful.models.parts import Part
from earful.prefetching import warm
from earful.signatures.batch import KNOWN, NUMBER, SYMBOL, UNKNOWN, Signatures

KIND: Final = "vocabulary"

# A word's traits, as bits. Above them are its letters that are understood, and above those all its letters.
SEEN: Final = 1  # a word of letters that training met
NEW: Final = 2  # a word of letters that it did not
OWN: Final = 4  # stays as written
MEANING: Final = 8  # understood, and more than a filler
LEGIBLE: Final = 16  # can be shown in a reason
TELLING: Final = 32  # can be a reason by itself
_UNDERSTOOD_SHIFT: Final = 8
_LETTERS_SHIFT: Final = 16

_VERY_COMMON_ROWS: Final = len(VERY_COMMON)
# Long words must not outvote the rest: "#neverflyingagain" is one word.
_MOST_LETTERS: Final = 6
# English dictionaries list "de", "el" and "und", so a short word proves little by being in one.
_SHORT_LETTERS: Final = 3


@dataclass(slots=True)
class Recognised:
    signatures: Signatures  # with the organisation's own words left as written
    traits: Ints  # (words,) of the words in use
    understood: Floats  # (comments,) share of letters; 0 if none has meaning
    unknown_word_share: float


class Scorer:
    """The part's `keys` are commonest first. The first `repeated` stay as written, and `trusted` are understood."""

    def __init__(self, part: Part) -> None:
        self._index = index_of(part.arrays["keys"])
        self._repeated, self._trusted = int(part.meta["repeated"]), int(part.meta["trusted"])
        self.familiar_share = np.float32(part.meta["familiar_share"])

    @property
    def nbytes(self) -> int:
        return self._index.nbytes

    def recognise(self, signatures: Signatures) -> Recognised:
        words, written, offsets = signatures.words, signatures.written, signatures.offsets
        traits = _traits(
            self._index, self._repeated, self._trusted, common_index(), words.hashes, words.kinds, words.offsets,
            written, signatures.corrected,
        )  # fmt: skip
        corrected, understood, unknown_share = _read(traits, written, signatures.corrected, offsets)
        own = Signatures(signatures.comments, words, written, corrected, offsets, signatures.sizes, signatures.distinct)
        return Recognised(own, traits, understood, unknown_share)


@inline
def _traits_of(kind: int, size: int, row: Any, common: Any, repeated: int, trusted: int) -> int:
    if kind > UNKNOWN:
        # Symbols of several bytes are emoji and currency signs, not punctuation.
        return LEGIBLE | TELLING if kind == NUMBER or (kind == SYMBOL and size > 3) else 0
    very_common = 0 < common <= _VERY_COMMON_ROWS
    understood = kind == KNOWN or 0 < row <= trusted
    letters = min(size, _MOST_LETTERS)
    if very_common and size > 1:
        letters = _MOST_LETTERS
    elif kind == KNOWN and size <= _SHORT_LETTERS and not 0 < row <= trusted:
        letters = 0 if size == 1 else 1
    traits = LEGIBLE | (SEEN if row else NEW) | OWN * (0 < row <= repeated) | TELLING * (size > 1 and not very_common)
    traits |= MEANING * (understood and common == 0 and size > 1)
    return int(traits | (letters * understood) << _UNDERSTOOD_SHIFT | letters << _LETTERS_SHIFT)


@kernel
def _traits(
    index: Hashes, repeated: int, trusted: int, common: Hashes, hashes: Hashes, kinds: Bytes, bounds: Ints,
    written: Ints, corrected: Ints,
) -> Ints:  # fmt: skip
    traits = np.zeros(len(hashes), np.int32)
    # One organisation's few comments may share their words with a large batch.
    every = len(hashes) <= 2 * len(written)
    warm(index, 2 * min(len(hashes), len(written)))
    for at in range(len(hashes) if every else 2 * len(written)):
        word = at if every else written[at >> 1] if at & 1 else corrected[at >> 1]
        row, common_row = np.int64(row_of(index, hashes[word])), np.int64(row_of(common, hashes[word]))
        traits[word] = _traits_of(kinds[word], bounds[word + 1] - bounds[word], row, common_row, repeated, trusted)
    return traits


@kernel
def _read(traits: Ints, written: Ints, corrected: Ints, offsets: Ints) -> tuple[Ints, Floats, float]:
    tokens, shares = np.empty(len(written), np.int32), np.empty(len(offsets) - 1, np.float32)
    seen = new = 0
    for comment in range(len(shares)):
        any_traits = understood = letters = 0
        for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            as_written = traits[np.uint32(written[token])]
            word, as_read = written[token], as_written
            # Corrections are rare, so the processor predicts this branch, as it cannot the one within.
            if word != corrected[token] and not as_written & OWN:
                word = corrected[token]
                as_read = traits[np.uint32(word)]
            tokens[token] = word
            any_traits |= as_read
            seen, new = seen + (as_read & SEEN), new + (as_read & NEW)
            # A corrected word is half understood: another language's words are often near an English one.
            understood += (as_written >> _UNDERSTOOD_SHIFT & 0xFF) + (as_read >> _UNDERSTOOD_SHIFT & 0xFF)
            letters += (as_written >> _LETTERS_SHIFT) + (as_read >> _LETTERS_SHIFT)
        shares[comment] = understood / max(letters, 1) if any_traits & MEANING else 0
    return tokens, shares, new / NEW / max(seen / SEEN + new / NEW, 1)
