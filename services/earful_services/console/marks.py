"""Finding a decision's reasons in the comment as the customer wrote it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from earful.events import Comment, Routed
from earful.signatures.featurizer import featurize
from earful.signatures.lexicon import lexicon

EXCERPT_CHARACTERS = 320
# For an excerpt, a long comment is searched only this far.
SEARCHED_CHARACTERS = 10_000
MAX_MARKS = 200
_LEAD_CHARACTERS = 80
_FIRST_IDEOGRAPH = "\u3040"


class Piece(NamedTuple):
    """A stretch of text. One that drove the decision has the `reason` that the model read there."""

    text: str
    reason: str | None = None


class Marked(NamedTuple):
    subject: list[Piece]
    text: list[Piece]


def marked(events: Sequence[Routed], *, excerpts: bool = False) -> list[Marked]:
    """Reasons are in lower case and spelt as corrected, so each comment is featurized again to find what was typed."""
    end = SEARCHED_CHARACTERS if excerpts else None
    comments = [Comment(it.comment.text[:end], subject=(it.comment.subject or "")[:end]) for it in events]
    signatures, found = featurize(comments), []
    for row, (routed, comment) in enumerate(zip(events, comments, strict=True)):
        span = slice(*signatures.offsets[row : row + 2])
        written, corrected = signatures.written[span], signatures.corrected[span]
        slips: dict[str, set[str]] = defaultdict(set)
        for typed, meant in set(zip(written[written != corrected], corrected[written != corrected], strict=True)):
            slips[signatures.words[meant]].add(signatures.words[typed])
        phrases = sorted({phrase for reason in routed.reasons for phrase in reason.split(" & ") if phrase.strip()})
        phrases.sort(key=len, reverse=True)
        pattern = re.compile("|".join(f"({_pattern(phrase, slips)})" for phrase in phrases) or "(?!)")
        subject, text = (_pieces(part or "", pattern, phrases) for part in (comment.subject, comment.text))
        found.append(Marked(_excerpt(subject), _excerpt(text)) if excerpts else Marked(subject, text))
    return found


def _pattern(phrase: str, slips: dict[str, set[str]]) -> str:
    words = phrase.split()
    spellings = (f"(?:{'|'.join(map(re.escape, [word, *slips.get(word, ())]))})" for word in words)
    before = r"(?<![^\W_])(?<![^\W_]')" * _needs_space(words[0][0])
    after = r"(?!'?[^\W_])" * _needs_space(words[-1][-1])
    return before + r"[\s_#]{0,20}".join(spellings) + after


def _needs_space(character: str) -> bool:
    return (character.isalnum() and character < _FIRST_IDEOGRAPH) or character in "<>"


def _pieces(text: str, pattern: re.Pattern[str], phrases: list[str]) -> list[Piece]:
    pieces, at = [], 0
    for _, match in zip(range(MAX_MARKS), pattern.finditer(_folded(text)), strict=False):
        reason = phrases[(match.lastindex or 1) - 1]
        pieces += [Piece(text[at : match.start()]), Piece(text[slice(*match.span())], reason)]
        at = match.end()
    return [piece for piece in (*pieces, Piece(text[at:])) if piece.text]


def _folded(text: str) -> str:
    """As the tokeniser folds it, which is character for character, so that places in it are places in the text."""
    folds, points = lexicon().folds, np.frombuffer(text.encode("utf-32-le"), "<i4")
    return np.where(points < len(folds), folds.take(points, mode="clip"), points).tobytes().decode("utf-32-le")


def _excerpt(pieces: list[Piece]) -> list[Piece]:
    """The start of the text, or else the stretch around its first mark."""
    if len(pieces) > 1 and not pieces[0].reason and len(pieces[0].text) > EXCERPT_CHARACTERS - _LEAD_CHARACTERS:
        lead = pieces[0].text[-_LEAD_CHARACTERS:]
        pieces = [Piece(f"…{lead.partition(' ')[2] or lead}"), *pieces[1:]]
    return list(_cut(pieces, EXCERPT_CHARACTERS))


def _cut(pieces: list[Piece], room: int) -> Iterable[Piece]:
    for piece in pieces:
        if len(piece.text) > room and not piece.reason:
            start = piece.text[: max(room, 0)]
            yield Piece(f"{start.rpartition(' ')[0] or start}…")
            return
        yield piece
        room -= len(piece.text)
