"""Cuts articles and cases into the terms that they are matched on.

Signatures will not do here: they break up versions and error codes, which are what tells sibling articles apart.
"""

import re
import unicodedata
import zlib
from functools import cache
from typing import Final

import numpy as np
import tantivy
from numpy.typing import NDArray

Terms = NDArray[np.uint32]

# A term is a hash. This bit marks an entity: a version, an error code, a model number or an identifier.
ENTITY: Final = 1
# No word has this term. It ends a heading.
GAP: Final = 0
TERM_BYTES: Final = 4

MAX_WORD_CHARACTERS: Final = 200
_REMEMBERED_WORDS: Final = 200_000

_STOP_WORDS: Final = frozenset(
    """a about am an and any anyone are as at be been being but by can could d did do does doing for from get got had
    has have having he hello her here hi him his how i if in into is it its just kindly ll m may me might my of on or
    our please re regards s she should so some such t than thank thanks that the their them then there these they this
    those to us ve very was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_MARKUP = re.compile(r"\]\(.*|https?:.*|</?\w+>?|\b(?:name|href)=\".*|\\|&\w+;")
_NEGATION = re.compile(r"(?i)\b(?:can['’]?t|cannot|won['’]t|\w+n['’]t|(?:do|does|did|is)nt)\b")
_COMPOUND = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+(?:[-._][^\W_{_UNSPACED}]+)*")
_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(?:\.x)?")
_JOINS = re.compile(r"[-_]|(?<!\d)\.|\.(?!\d)")
_HUMPS = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PHRASAL = re.compile(r"(?i)\b(log|sign|check|set|back)(?:s|g?ed|g?ing|ting)? (in|on|out|up)\b")
_DIGIT = re.compile(r"\d")


def packed_terms(text: str) -> bytes:
    """The terms of a text in order, TERM_BYTES each."""
    return b"".join(map(_words.__getitem__, text.split()))


def with_phrasal_verbs(text: str) -> str:
    """So that "logged in" meets "login". It is too slow for articles' bodies."""
    return _PHRASAL.sub(r"\g<0> \1\2", text)


def terms_of(text: str) -> Terms:
    return np.frombuffer(packed_terms(text), np.uint32)


class _Words(dict[str, bytes]):
    """What lies between two spaces is analysed once, so that most of a text costs one look-up a word."""

    def __missing__(self, word: str) -> bytes:
        terms = np.array(_analysed(word), np.uint32).tobytes()
        if len(word) <= MAX_WORD_CHARACTERS:
            if len(self) >= _REMEMBERED_WORDS:
                self.clear()
            self[word] = terms
        return terms


_words = _Words()


def _analysed(word: str) -> list[int]:
    plain = _NEGATION.sub("not", _MARKUP.sub(lambda found: "" if found[0] == "\\" else " ", word))
    terms: list[int] = []
    for compound in _COMPOUND.findall(unicodedata.normalize("NFKC", plain)):
        if _IS_UNSPACED.match(compound):
            terms += [_term(compound[at : at + 2]) for at in range(max(1, len(compound) - 1))]
        elif len(compound) <= MAX_WORD_CHARACTERS:
            pieces = _JOINS.split(compound)
            for piece in pieces:
                terms += _piece_terms(piece)
            if len(pieces) > 1:
                # "Wi-Fi" meets "wifi", and "PAY-114" meets "pay114".
                terms += _piece_terms("".join(pieces).lower())[-1:]
    return terms


def _piece_terms(piece: str) -> list[int]:
    lower = piece.lower()
    if version := _VERSION.fullmatch(lower):
        # 9.2.0.3 is also a kind of 9.2.
        numbers = version[1].split(".")
        return [_term(name) for name in dict.fromkeys((".".join(numbers[:2]), version[1]))]
    if _DIGIT.search(lower):
        return [_term(lower)]
    humps = _HUMPS.split(piece)
    words = [*(hump.lower() for hump in humps), lower] if len(humps) > 1 else [lower]
    return [_term(stem) for word in words if word not in _STOP_WORDS for stem in _stemmer().analyze(word)]


def _term(name: str) -> int:
    is_entity = len(name) > 2 and _DIGIT.search(name) is not None
    return (zlib.crc32(name.encode()) & ~ENTITY or 2) | is_entity


@cache
def _stemmer() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    return builder.filter(tantivy.Filter.ascii_fold()).filter(tantivy.Filter.stemmer("english")).build()
