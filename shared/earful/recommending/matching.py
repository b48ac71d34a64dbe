"""How well a query matches each of some articles: in words, in phrases, in entities and in meaning."""

from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earful.arrays import Floats, Ints
from earful.compiled import kernel
from earful.recommending.glossary import Glossary, Vectors, cosine, pool, rows_of, slot_of
from earful.recommending.knowledge import FIELDS, TITLE_REPEATS, Entry, Frequencies
from earful.recommending.query import Query, importances
from earful.recommending.terms import ENTITY, GAP, Terms

# Sums of the query's weights, which grow with its length.
SUMS: Final = (
    "words",
    "words_or_relatives",
    "coverage",
    "entities",
    "title",
    "heading",
    "sentence",
    "passage",
    "phrases",
    "title_phrases",
    "quotation",
    "near_title",
)
# Every one rises with the match.
MATCHES: Final = (
    *SUMS,
    "title_covered",
    "title_near",
    "no_other_entity",
    "subject_meaning",
    "opening_meaning",
    "passage_meaning",
    "subject_words",
    "subject_in_title",
    "folder",
    "focus_words",
    "focus_meaning",
    "proximity",
)
SENTENCE_TERMS: Final = 12
PASSAGE_TERMS: Final = 60
# So many of the heaviest terms are compared in meaning with each of a title's.
NEAR_TERMS: Final = 16
NEAR_COSINE: Final = 0.25
# BM25's k1 and b.
SATURATION: Final = 1.2
LENGTH_SHARE: Final = 0.75
PROXIMITY_SATURATION: Final = 0.4

_ROW: Final = np.dtype([(name, np.float32) for name in MATCHES])


class _Hits(NamedTuple):
    """Where a stretch of an article has a term of the query, and which."""

    positions: Ints
    terms: Ints


def matches(query: Query, entries: Sequence[Entry], frequencies: Frequencies, glossary: Glossary) -> Floats:
    """Shape (entries, MATCHES)."""
    fields = np.frombuffer(b"".join([entry.fields for entry in entries]), np.uint32)
    found = np.zeros((len(entries), len(MATCHES)), np.float32)
    _match(query, fields, frequencies, glossary, found.view(_ROW).ravel())
    return found


@kernel
def _match(query: Query, fields: Terms, frequencies: Frequencies, glossary: Glossary, found: NDArray[Any]) -> None:
    room = _Hits(np.empty(len(fields), np.int32), np.empty(len(fields), np.int32))
    mean_length = frequencies.total_terms / frequencies.articles + 1
    end = 0
    for row in range(len(found)):
        start = end + FIELDS
        ends = start + np.cumsum(fields[end:start].astype(np.int64))
        title, folder, name = fields[start : ends[0]], fields[ends[0] : ends[1]], fields[ends[1] : ends[2]]
        headings, body, end = fields[ends[2] : ends[3]], fields[ends[3] : ends[4]], ends[4]
        uses, related = np.zeros(len(query.terms), np.float32), np.zeros(len(query.terms), np.float32)
        out = found[row]

        _scan(query, folder, 1, uses, related, room)
        out.folder = (query.weights * (uses > 0)).sum()
        before = uses.copy()
        out.title_phrases = _phrases(query, _scan(query, title, TITLE_REPEATS, uses, related, room))[0]
        in_title = uses > before
        _scan(query, name, 1, uses, related, room)
        context = np.minimum(uses, np.float32(1))
        hits = _scan(query, body, 1, uses, related, room)

        damping = SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * (end - start) / mean_length)
        for term in range(len(uses)):
            weight, saturated = query.weights[term], uses[term] / (uses[term] + damping)
            out.words += weight * saturated
            related[term] = (uses[term] + related[term]) / (uses[term] + related[term] + damping)
            out.words_or_relatives += weight * related[term]
            out.coverage += weight * (uses[term] > 0)
            out.entities += weight * (uses[term] > 0) * (query.terms[term] & ENTITY)
            out.title += weight * in_title[term]
            out.subject_words += query.sentence_weights[0, term] * saturated
            out.subject_in_title += query.sentence_weights[0, term] * in_title[term]
        out.heading = _best_heading(query, headings, context)
        out.sentence = _best_window(query.weights, hits, SENTENCE_TERMS, context)[0]
        out.passage, middle = _best_window(query.weights, hits, PASSAGE_TERMS, context)
        out.phrases, out.quotation = _phrases(query, hits)
        out.near_title, out.title_covered, out.title_near, out.no_other_entity = _match_title(
            query, title, frequencies, glossary
        )
        first = max(0, min(middle - PASSAGE_TERMS // 2, len(body) - PASSAGE_TERMS))
        out.subject_meaning = cosine(query.meanings, 1, _meaning(title, body[:0], frequencies, glossary), 0)
        meaning = _meaning(title, body[:PASSAGE_TERMS], frequencies, glossary)
        out.opening_meaning = cosine(query.meanings, 0, meaning, 0)
        if first:
            meaning = _meaning(title, body[first : first + PASSAGE_TERMS], frequencies, glossary)
        out.passage_meaning = cosine(query.meanings, 0, meaning, 0)
        out.focus_words, out.focus_meaning = _focus(query, related, meaning)
        out.proximity = _proximity(query.weights, hits, damping)


@kernel
def _scan(query: Query, terms: Terms, repeats: int, uses: Floats, related: Floats, room: _Hits) -> _Hits:
    """Count the uses of each term and of its relatives. The hits last until the next scan."""
    slots, places, own, (positions, found) = query.slots, query.places, len(query.terms), room
    # Most terms fall on an empty slot. Sieving those out takes no branch, and so none is guessed wrong.
    mask, sieved, count = np.uint32(len(slots) - 1), np.uint64(0), 0
    for position in range(len(terms)):
        positions[sieved] = position
        sieved += np.uint64(slots[np.uint32(terms[position] >> 1) & mask] != GAP)
    for at in range(sieved):
        position = positions[at]
        place = places[slot_of(slots, terms[position])] - 1
        if place >= own:
            related[query.owners[place]] += repeats * query.kinships[place] ** 2
        elif place >= 0:
            uses[place] += repeats
            positions[count], found[count] = position, place
            count += 1
    return _Hits(positions[:count], found[:count])


@kernel
def _phrases(query: Query, hits: _Hits) -> tuple[float, float]:
    """The weight of the case's pairs of terms that the article has too, and of the heaviest longer run of them."""
    counted = np.zeros(len(query.terms), np.bool_)
    phrases = quotation = run = 0.0
    length = 0
    for at in range(1, len(hits.terms)):
        first, second = hits.terms[at - 1], hits.terms[at]
        if hits.positions[at] == hits.positions[at - 1] + 1 and query.follows[first, second]:
            weight = query.weights[first] * query.weights[second]
            phrases += 0.0 if counted[second] else weight
            counted[second] = True
            run, length = run + weight * (length > 0), length + 1
            quotation = max(quotation, run)
        else:
            run, length = 0.0, 0
    return np.sqrt(phrases), min(np.sqrt(quotation), 1.0)


@kernel
def _best_window(weights: Floats, hits: _Hits, width: int, context: Floats) -> tuple[float, int]:
    """The most weight that lies within `width` terms, and where. The terms in `context` are taken as said."""
    inside, (positions, terms), first, middle = context.astype(np.int32), hits, np.uint32(0), 0
    best = weight = float((weights * context).sum())
    for at in range(len(terms)):
        while positions[at] - positions[first] >= width:
            leaving = np.uint32(terms[first])
            inside[leaving] -= 1
            weight -= weights[leaving] * (inside[leaving] == 0)
            first = np.uint32(first + 1)
        entering = np.uint32(terms[at])
        weight += weights[entering] * (inside[entering] == 0)
        inside[entering] += 1
        if weight > best + 1e-5:
            best, middle = weight, (positions[first] + positions[at]) // 2
    return best, middle


@kernel
def _proximity(weights: Floats, hits: _Hits, damping: float) -> float:
    """As BM25, but a use of a term counts by how near it lies to another term of the query, in either order."""
    nearness, (positions, terms) = np.zeros(len(weights), np.float32), hits
    for at in range(1, len(terms)):
        first, second = np.uint32(terms[at - 1]), np.uint32(terms[at])
        closeness = np.float32(first != second) / np.float32(positions[at] - positions[at - 1]) ** 2
        nearness[first] += closeness * weights[second]
        nearness[second] += closeness * weights[first]
    return float((weights * nearness / (nearness + PROXIMITY_SATURATION * damping)).sum())


@kernel
def _best_heading(query: Query, headings: Terms, context: Floats) -> float:
    """The most weight in one heading. The terms in `context` are taken as said."""
    last_in, heading, weight, best = np.zeros(len(context), np.int32), 1, 0.0, 0.0
    for term in headings:
        place = query.places[slot_of(query.slots, term)] - 1
        if term == GAP:
            heading, weight = heading + 1, 0.0
        elif 0 <= place < len(context) and not context[place] and last_in[place] != heading:
            last_in[place], weight = heading, weight + query.weights[place]
            best = max(best, weight)
    return float(best + (query.weights * context).sum())


@kernel
def _match_title(
    query: Query, title: Terms, frequencies: Frequencies, glossary: Glossary
) -> tuple[float, float, float, float]:
    """`near_title`, `title_covered`, `title_near` and `no_other_entity`."""
    vectors, rows = glossary.vectors, rows_of(glossary, title)
    weights = importances(frequencies, glossary, title, rows)
    total, has_entity = weights.sum() + 1e-6, (query.terms & ENTITY).any()
    nearest = np.zeros(len(query.terms), np.float32)
    covered = approached = clashing = 0.0
    for at in range(len(title)):
        place, near = query.places[slot_of(query.slots, title[at])] - 1, 0.0
        if 0 <= place < len(nearest):
            covered += weights[at]
            nearest[place] = near = 1.0
        else:
            clashing += weights[at] * (title[at] & ENTITY) * has_entity
            for term in range(min(len(nearest), NEAR_TERMS)):
                kinship = (cosine(vectors, rows[at], vectors, query.rows[term]) - NEAR_COSINE) / (1 - NEAR_COSINE)
                nearest[term], near = max(nearest[term], kinship), max(near, kinship)
        approached += near * weights[at]
    return float((nearest * query.weights).sum()), covered / total, approached / total, -clashing / total


@kernel
def _meaning(title: Terms, text: Terms, frequencies: Frequencies, glossary: Glossary) -> Vectors:
    terms = np.concatenate((title, text))
    rows, meaning = rows_of(glossary, terms), np.empty((1, glossary.vectors.shape[1]), np.int8)
    weights = importances(frequencies, glossary, terms, rows)
    weights[: len(title)] *= TITLE_REPEATS
    pool(glossary.vectors, rows, weights, meaning, 0)
    return meaning


@kernel
def _focus(query: Query, matched: Floats, meaning: Vectors) -> tuple[float, float]:
    """How the case's best sentence matches, in words and in meaning. The rest of a case may be all rambling."""
    best_words = best_meaning = -1.0
    for sentence in range(len(query.sentence_weights)):
        words, likeness = 0.0, cosine(query.meanings, 1 + sentence, meaning, 0)
        for term in range(len(matched)):
            words += query.sentence_weights[sentence, term] * matched[term]
        if words + likeness > best_words + best_meaning:
            best_words, best_meaning = words, likeness
    return best_words, best_meaning
