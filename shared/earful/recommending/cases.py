"""A comment as the recommender reads it."""

import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Ints
from earful.events import Comment
from earful.models.model import Model
from earful.recommending.terms import TERM_BYTES, Terms, packed_terms, terms_of, with_phrasal_verbs
from earful.signatures.batch import Signatures
from earful.signatures.featurizer import featurize

MAX_CASE_CHARACTERS: Final = 20_000
MIN_SUBJECT_TERMS: Final = 2
MIN_SENTENCE_TERMS: Final = 4
MAX_SENTENCES: Final = 24
SURE_DEPARTMENT: Final = 0.5

_SENTENCE_END = re.compile(r"[.!?] |\n")


class Case(NamedTuple):
    """The subject is the comment's own, or else its first sentence."""

    terms: Terms  # in order, the subject's first
    sentences: Ints  # (terms,) the sentence that each is in. The subject is sentence 0
    corrections: dict[int, int]  # what a term that looks misspelt may have meant
    hints: Terms  # the intent and topics that the scorer found

    @property
    def fingerprint(self) -> int:
        return zlib.crc32(self.terms.tobytes())


def hint(department: str, department_score: float, topics: Iterable[str]) -> str:
    return " ".join((department if department_score >= SURE_DEPARTMENT else "", *topics))


def cases_of(comments: Sequence[Comment], hints: Iterable[str] = repeat("")) -> list[Case]:
    shortened = [Comment(_text_of(comment)) for comment in comments]
    corrections = _corrections(featurize(shortened))
    return list(map(_case, shortened, corrections, hints))


def scored_cases(comments: Sequence[Comment], model: Model) -> list[Case]:
    """For comments that have not been through the scorer."""
    scores, bundle = model.score(featurize(list(comments))), model.bundle
    hints = [
        hint(bundle.departments[shares.argmax()], shares.max(), (bundle.topics[at] for at in np.flatnonzero(topics)))
        for shares, topics in zip(scores.departments, scores.topics, strict=True)
    ]
    return cases_of(comments, hints)


def _text_of(comment: Comment) -> str:
    return with_phrasal_verbs(f"{comment.subject or ''}\n{comment.text}".lstrip()[:MAX_CASE_CHARACTERS])


def _case(comment: Comment, corrections: dict[int, int], hints: str) -> Case:
    pieces = list(map(packed_terms, _SENTENCE_END.split(comment.text)))
    terms = np.frombuffer(b"".join(pieces), np.uint32)
    # A greeting or a fragment would match too much by chance, so it joins the sentence after it.
    least, sizes = max(MIN_SENTENCE_TERMS, len(terms) // MAX_SENTENCES), [0]
    for piece in pieces:
        if sizes[-1] >= (least if len(sizes) > 1 else MIN_SUBJECT_TERMS):
            sizes.append(0)
        sizes[-1] += len(piece) // TERM_BYTES
    if len(sizes) > 1 and sizes[-1] < least:
        sizes[-2:] = [sum(sizes[-2:])]
    return Case(terms, np.arange(len(sizes), dtype=np.int32).repeat(sizes), corrections, terms_of(hints))


def _corrections(signatures: Signatures) -> list[dict[int, int]]:
    corrections: list[dict[int, int]] = [{} for _ in signatures.comments]
    tokens = np.flatnonzero(signatures.written != signatures.corrected)
    for token, row in zip(tokens, np.searchsorted(signatures.offsets, tokens, "right") - 1, strict=True):
        written, meant = signatures.words[signatures.written[token]], signatures.words[signatures.corrected[token]]
        if meant.isalpha():
            corrections[row].update(zip(terms_of(written).tolist(), terms_of(meant).tolist(), strict=False))
    return corrections
