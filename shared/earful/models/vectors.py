"""Word vectors, and the cutting of words into the pieces that have one."""

from functools import cached_property
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from earful.arrays import Bytes, Floats, Hashes, Ints
from earful.compiled import inline, kernel
from earful.errors import Unusable
from earful.models.index import index_of, row_of
from earful.models.parts import Part
from earful.prefetching import warm
from earful.signatures.batch import HANDLE, Signatures
from earful.signatures.hashing import BASE, extend, finish, spell_out, word_hashes

Narrow = NDArray[np.int8]
Shorts = NDArray[np.int16]

KIND: Final = "vectors"
DIMENSIONS: Final = 384
CONTINUATION: Final = "##"
MAX_PIECES_A_WORD: Final = 8
# A row's numbers, divided by this, have a spread of about 1.
STEPS: Final = 16

_MAX_PIECE_BYTES: Final = 18
_APOSTROPHE, _HASH = b"'#"
_CONTINUING: Final = np.uint64(_HASH) * BASE + np.uint64(_HASH)


class Pieces(NamedTuple):
    """A batch as pieces of words. Comment `c` has `offsets[c]:offsets[c + 1]`."""

    numbers: Ints  # (pieces,) into the vocabulary
    tokens: Ints  # (pieces,) the token that each is cut from
    offsets: Ints  # (comments + 1,)

    def by_comment(self) -> list[Ints]:
        return np.split(self.numbers, self.offsets[1:-1])


class Vectors:
    """A vocabulary of whole words and pieces of words, with a row for each."""

    def __init__(self, part: Part) -> None:
        self.rows: Narrow = part.arrays["rows"]
        self._letters, self._offsets, self._hashes = (part.arrays[name] for name in ("letters", "offsets", "hashes"))
        if self.rows.shape != (len(self._hashes), DIMENSIONS):
            raise Unusable("the bundle is corrupt: its word vectors do not match their vocabulary")

    def vocabulary(self) -> list[str]:
        letters, offsets = self._letters.tobytes(), self._offsets.tolist()
        return [letters[offsets[piece] : offsets[piece + 1]].decode() for piece in range(len(self.rows))]

    def cut(self, signatures: Signatures) -> Pieces:
        """Each corrected word as the longest pieces that spell it, so a word never seen before still has a meaning."""
        words = signatures.words
        spelling = words.letters, words.offsets, words.hashes, words.kinds
        return Pieces(*_cut(self._index, *spelling, signatures.corrected, signatures.offsets))

    def pooled(self, signatures: Signatures) -> Floats:
        """The direction of each comment's mean vector: of length 1, or 0 if it has no pieces."""
        pieces = self.cut(signatures)
        return directions(self.rows, pieces.numbers, pieces.offsets)[0]

    @cached_property
    def _index(self) -> Hashes:
        return index_of(self._hashes)


_opened: WeakKeyDictionary[Part, Vectors] = WeakKeyDictionary()


def vectors_of(part: Part) -> Vectors:
    if part not in _opened:
        _opened[part] = Vectors(part)
    return _opened[part]


def vectors_part(vocabulary: list[str], rows: Floats, source: str | None) -> Part:
    """`source` names the pretrained model. Without one, the words are an organisation's own and are not shared."""
    letters, offsets = spell_out(vocabulary)
    narrow = np.clip(np.rint(rows * (STEPS / rows.std())), -127, 127).astype(np.int8)
    arrays = {"letters": letters, "offsets": offsets, "hashes": word_hashes(vocabulary), "rows": narrow}
    return Part(KIND, {"source": source}, arrays, shared=source is not None)


@inline
def _spell(index: Hashes, letters: Bytes, start: int, end: int, spelled: Ints, first: int) -> int:
    """Write a word's pieces from `spelled[first]`, and give their number. A byte that starts no piece is skipped."""
    count, opening = 0, True
    while start < end and count < MAX_PIECES_A_WORD:
        partial, longest, after = np.uint64(0) if opening else _CONTINUING, np.uint64(0), start + 1
        for at in range(start, min(end, start + _MAX_PIECE_BYTES)):
            partial = extend(partial, letters[np.uint64(at)])
            row = row_of(index, finish(partial))
            longest, after = row if row else longest, at + 1 if row else after
        opening = letters[start] == _APOSTROPHE
        if longest and not opening:
            spelled[first + count] = np.int32(longest) - 1
            count += 1
        start = after
    return count


@kernel
def _cut(
    index: Hashes, letters: Bytes, bounds: Ints, hashes: Hashes, kinds: Bytes, words: Ints, offsets: Ints
) -> tuple[Ints, Ints, Ints]:
    uses = np.zeros(len(hashes), np.int32)
    for word in words:
        uses[np.uint64(word)] += 1
    # A word that is one piece has that piece's number. Any other has the complement of its place in `spelled`, where
    # a count comes before its pieces.
    codes, spelled = np.empty(len(hashes), np.int32), np.empty(len(hashes) * (MAX_PIECES_A_WORD + 1), np.int32)
    total, filled = len(words), 0
    warm(index, len(words))
    for word in range(len(hashes)):
        codes[word] = np.int32(row_of(index, hashes[word])) - 1 if uses[word] else 0
    for word in range(len(hashes)):
        if codes[word] < 0:
            # A handle's name has no meaning beyond its "@".
            start = int(bounds[word])
            end = start + 1 if kinds[word] == HANDLE else int(bounds[word + 1])
            count = _spell(index, letters, start, end, spelled, filled + 1)
            codes[word], spelled[filled] = ~filled, count
            total, filled = total + (count - 1) * uses[word], filled + count + 1
    pieces, tokens, starts = np.empty(total, np.int32), np.empty(total, np.int32), np.zeros_like(offsets)
    at = 0
    for comment in range(len(offsets) - 1):
        for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            code = codes[np.uint64(words[token])]
            if code >= 0:
                pieces[np.uint64(at)], tokens[np.uint64(at)] = code, token
                at += 1
            else:
                for place in range(~code + 1, ~code + 1 + spelled[~code]):
                    pieces[np.uint64(at)], tokens[np.uint64(at)] = spelled[np.uint64(place)], token
                    at += 1
        starts[comment + 1] = at
    return pieces, tokens, starts


@kernel
def directions(rows: Narrow, pieces: Ints, offsets: Ints) -> tuple[Floats, Floats]:
    """Each comment's sum of rows scaled to length 1, and what it was scaled by."""
    units, scales = np.empty((len(offsets) - 1, DIMENSIONS), np.float32), np.empty(len(offsets) - 1, np.float32)
    sums = np.empty(DIMENSIONS, np.int32)
    for comment in range(len(units)):
        sums[:] = 0
        for at in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            piece = np.uint64(pieces[at])
            for dimension in range(DIMENSIONS):
                sums[dimension] += rows[piece, dimension]
        squares = np.float32(0)
        for dimension in range(DIMENSIONS):
            squares += np.float32(sums[dimension]) * np.float32(sums[dimension])
        scale = scales[comment] = np.float32(1) / max(np.sqrt(squares), np.float32(1))
        for dimension in range(DIMENSIONS):
            units[comment, dimension] = np.float32(sums[dimension]) * scale
    return units, scales
