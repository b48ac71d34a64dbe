"""The signatures of a batch of comments, as arrays."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from earful.arrays import Bytes, Hashes, Ints, Longs
from earful.events import Comment

SIGNATURE_VERSION: Final = 1

# The kinds of word. Those up to UNKNOWN are made of letters.
KNOWN: Final = 0  # in the English dictionary
UNKNOWN: Final = 1  # a name, a slip, a trade's own word or another language's
NUMBER: Final = 2  # holds a digit: "45", "xy12", "3rd"
HANDLE: Final = 3  # "@someone"
PLACEHOLDER: Final = 4  # "<url>", "<email>", or "<number>" as the correction of an identifier
SYMBOL: Final = 5  # an emoji, a currency sign, a comma
STOP: Final = 6  # ".", "!" or "?"
BREAK: Final = 7  # "\n": between paragraphs, and after the subject


@dataclass(frozen=True, slots=True)
class Words:
    """The distinct words of one batch, in lower case. Word `w` is `letters[offsets[w]:offsets[w + 1]]`, in UTF-8.

    A word's number holds within the batch only. Its hash, never 0, is the same everywhere.
    """

    letters: Bytes
    offsets: Ints  # (words + 1,)
    hashes: Hashes  # (words,)
    kinds: Bytes  # (words,)

    def __len__(self) -> int:
        return len(self.hashes)

    def __getitem__(self, word: int) -> str:
        return self.letters[self.offsets[word] : self.offsets[word + 1]].tobytes().decode()

    def strings(self) -> list[str]:
        letters, offsets = self.letters.tobytes(), self.offsets.tolist()
        return [letters[offsets[word] : offsets[word + 1]].decode() for word in range(len(self))]


@dataclass(frozen=True, slots=True)
class Signatures:
    """Comment `c` has the tokens `offsets[c]:offsets[c + 1]`: its subject's, then its text's.

    Each token is a word as `written` and as `corrected`, which are the same unless the spelling was wrong. The
    record fields are those of `comments`.
    """

    comments: list[Comment]
    words: Words
    written: Ints  # (tokens,)
    corrected: Ints  # (tokens,)
    offsets: Ints  # (comments + 1,)
    sizes: Ints  # (comments,) bytes of subject and text
    distinct: Ints  # (comments,) different words, not counting symbols

    def __len__(self) -> int:
        return len(self.comments)

    def tokens(self, row: int) -> list[tuple[str, str]]:
        """One comment's words in order, each as written and as corrected."""
        span = range(self.offsets[row], self.offsets[row + 1])
        return [(self.words[self.written[token]], self.words[self.corrected[token]]) for token in span]

    def take(self, rows: Ints | Longs) -> "Signatures":
        """Some of the comments. They share this batch's words, of which they may use only a few."""
        tokens, offsets = _spans(self.offsets, rows)
        return Signatures(
            [self.comments[row] for row in rows.tolist()],
            self.words,
            self.written[tokens],
            self.corrected[tokens],
            offsets,
            self.sizes[rows],
            self.distinct[rows],
        )

    def compacted(self) -> "Signatures":
        """The same comments with only the words that they use, since scoring does some work for every word."""
        if len(self.written) > len(self.words):
            return self
        used, numbers = np.unique(np.concatenate([self.written, self.corrected]), return_inverse=True)
        letters, offsets = _spans(self.words.offsets, used)
        words = Words(self.words.letters[letters], offsets, self.words.hashes[used], self.words.kinds[used])
        written, corrected = numbers.astype(np.int32).reshape(2, -1)
        return replace(self, words=words, written=written, corrected=corrected)


def _spans(offsets: Ints, rows: Ints | Longs) -> tuple[Longs, Ints]:
    """The places that these rows cover, end to end, and the offsets between the rows there."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    new_offsets = np.zeros(len(rows) + 1, np.int32)
    np.cumsum(lengths, out=new_offsets[1:])
    return np.repeat(starts - new_offsets[:-1], lengths) + np.arange(new_offsets[-1]), new_offsets
