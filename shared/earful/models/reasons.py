"""Puts a comment's largest contributions into words."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Floats, Ints, Longs
from earful.compiled import inline, kernel
from earful.models.parts import Evidence
from earful.models.vocabulary import LEGIBLE, TELLING
from earful.signatures.batch import Signatures

REASONS: Final = 3
# Neighbours are shown as a phrase when their being together adds this much of what the first found adds alone.
PHRASE_SHARE: Final = 0.5
_PLACES: Final = 1024
_SPACE, _NEWLINE = b" \n"


def reasons(signatures: Signatures, traits: Ints, evidence: Evidence) -> list[tuple[str, ...]]:
    """Up to three for each comment, largest first. Only what pushed towards the decisions is given."""
    words, tokens = signatures.words, signatures.corrected
    spans, amounts = _strongest(tokens, signatures.offsets, traits, evidence.tokens, evidence.pairs)
    lines, places, short = _spell(words.letters, words.offsets, tokens, spans)
    texts = np.array(str(lines.data, "utf-8").split("\n"), object)
    found: list[tuple[str, ...]] = list(zip(*texts[places].tolist(), strict=True))
    for comment in short.tolist():
        first, second, _ = found[comment]
        found[comment] = (first, second) if second else (first,) if first else ()
    for comments, numbers, its_amounts, names in evidence.named:
        for at in np.flatnonzero(its_amounts > amounts[comments, -1]).tolist():
            comment, amount = comments[at], its_amounts[at]
            ranked = amounts[comment].tolist()
            place = sum(other >= amount for other in ranked)
            found[comment] = (*found[comment][:place], names[numbers[at]], *found[comment][place:])[:REASONS]
            amounts[comment] = [*ranked[:place], amount, *ranked[place:]][:REASONS]
    return found


@inline
def _with_neighbour(token: int, first: int, end: int, alone: float, pairs: Floats) -> tuple[int, int]:
    before = pairs[token] if token > first else np.float32(0)
    after = pairs[token + 1] if token + 1 < end else np.float32(0)
    if max(before, after) <= max(PHRASE_SHARE * alone, 0):
        return token, token + 1
    return (token - 1, token + 1) if before > after else (token, token + 2)


@kernel
def _strongest(tokens: Ints, offsets: Ints, traits: Ints, shares: Floats, pairs: Floats) -> tuple[Ints, Floats]:
    """Each reason's span of tokens, (comments, REASONS, 2), and what it added. Uses up `pairs`."""
    spans = np.zeros((len(offsets) - 1, REASONS, 2), np.int32)
    amounts, worth = np.zeros((len(spans), REASONS), np.float32), np.zeros(len(tokens), np.float32)
    # Positive floats order as their bits do. With a token's place in the lowest bits, one maximum finds it too.
    bits = worth.view(np.int32)
    for comment in range(len(spans)):
        first, end = int(offsets[comment]), int(offsets[comment + 1])
        if first == end:
            continue
        its = traits[np.uint32(tokens[first])]
        pairs[first] = 0
        for token in range(np.uint64(first), np.uint64(end)):
            following = token + np.uint64(1)
            theirs, after = 0, np.float32(0)
            if following < np.uint64(end):
                theirs = traits[np.uint32(tokens[following])]
                shown = (its & theirs & LEGIBLE != 0) & ((its | theirs) & TELLING != 0)
                after = pairs[following] = pairs[following] * np.float32(shown)
            with_pair = shares[token] + max(pairs[token], after, np.float32(0))
            worth[token], its = np.float32(its & TELLING != 0) * with_pair, theirs
        one = other = np.int32(-1)
        for place in range(REASONS):
            top, best = 0, first
            for block in range(first, end, _PLACES):
                greatest = np.int32(0)
                for token in range(np.uint64(block), np.uint64(min(block + _PLACES, end))):
                    left = np.int32(bits[token] & -np.int32((tokens[token] != one) & (tokens[token] != other)))
                    bits[token] = left
                    greatest = max(greatest, np.int32(left & -_PLACES | np.int32(token - np.uint64(block))))
                if greatest & -_PLACES > top:
                    top, best = int(greatest & -_PLACES), block + int(greatest % _PLACES)
            if top == 0:
                break
            start, stop = _with_neighbour(best, first, end, shares[best], pairs)
            spans[comment, place, 0], spans[comment, place, 1], amounts[comment, place] = start, stop, worth[best]
            one, other = tokens[start], tokens[stop - 1]
            pairs[start] = 0
            if stop < end:
                pairs[stop] = 0
    return spans, amounts


@kernel
def _spell(letters: Bytes, bounds: Ints, tokens: Ints, spans: Ints) -> tuple[Bytes, Longs, Ints]:
    """An empty line, and then a line for each phrase and each different word among the reasons.

    Also gives each reason's line, (REASONS, comments), and the comments that have fewer reasons than all.
    """
    numbers, short = np.zeros((REASONS, len(spans)), np.int64), np.empty(len(spans), np.int32)
    line_of, firsts = np.zeros(len(bounds), np.int32), np.empty((len(spans) * REASONS + 2, 2), np.int32)
    count = shorts = 0
    for comment in range(len(spans)):
        for place in range(REASONS):
            start, stop = spans[comment, place, 0], spans[comment, place, 1]
            if stop:
                word, alone = np.uint32(tokens[np.uint32(start)]), stop - start == 1
                known = line_of[word] * alone
                firsts[np.uint64(count), 0], firsts[np.uint64(count), 1] = start, stop
                count += known == 0
                numbers[place, comment] = line = known + count * (known == 0)
                line_of[word] = line if alone else line_of[word]
        short[shorts] = comment
        shorts += spans[comment, REASONS - 1, 1] == 0
    size = 0
    for line in range(count):
        for token in range(firsts[line, 0], firsts[line, 1]):
            size += bounds[tokens[token] + 1] - bounds[tokens[token]] + 1
    lines, out = np.empty(size, np.uint8), 0
    for line in range(count):
        for token in range(firsts[line, 0], firsts[line, 1]):
            lines[out] = _NEWLINE if token == firsts[line, 0] else _SPACE
            out += 1
            for at in range(np.uint64(bounds[tokens[token]]), np.uint64(bounds[tokens[token] + 1])):
                lines[np.uint64(out)] = letters[at]
                out += 1
    return lines, numbers, short[:shorts]
