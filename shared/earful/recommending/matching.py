"""How well a query matches each of some articles: in words, in phrases, in entities and in meaning."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Floats, Ints
from earful.compiled import kernel
from earful.recommending.glossary import Glossary, Vectors, cosine, pool, slot_of
from earful.recommending.knowledge import TITLE_REPEATS, Entry, Frequencies
from earful.recommending.query import Query, holding, importances
from earful.recommending.terms import ENTITY, GAP, Terms

# Every one rises with the match. `_match` fills them in this order.
MATCHES: Final = (
    "words",
    "subject_words",
    "words_or_relatives",
    "coverage",
    "entities",
    "title",
    "subject_in_title",
    "place",
    "heading",
    "sentence",
    "passage",
    "phrases",
    "title_phrases",
    "quotation",
    "title_covered",
    "no_other_entity",
    "title_meaning",
    "subject_meaning",
    "meaning",
    "near_title",
    "title_near",
)
SENTENCE_TERMS: Final = 12
PASSAGE_TERMS: Final = 60
LEAD_TERMS: Final = 64
NEAR_TERMS: Final = 16
NEAR_COSINE: Final = 0.25
# BM25's k1 and b.
SATURATION: Final = 1.2
LENGTH_SHARE: Final = 0.75

_COLUMNS: Final = len(MATCHES)


class _Hits(NamedTuple):
    """Where a stretch of an article has a term of the query, and which."""

    positions: Ints
    terms: Ints


def matches(query: Query, entries: Sequence[Entry], frequencies: Frequencies, glossary: Glossary) -> Floats:
    """Shape (entries, MATCHES)."""
    fields = np.frombuffer(b"".join([entry.fields for entry in entries]), np.uint32)
    return _match(query, fields, len(entries), frequencies, glossary)


@kernel
def _match(query: Query, fields: Terms, count: int, frequencies: Frequencies, glossary: Glossary) -> Floats:
    found, start = np.zeros((count, _COLUMNS), np.float32), 0
    room = _Hits(np.empty(len(fields), np.int32), np.empty(len(fields), np.int32))
    mean_length = frequencies.total_terms / frequencies.articles + 1
    for row in range(count):
        title_end = start + 4 + np.int64(fields[start])
        place_end = title_end + np.int64(fields[start + 1])
        headings_end = place_end + np.int64(fields[start + 2])
        end = headings_end + np.int64(fields[start + 3])
        title, body = fields[start + 4 : title_end], fields[headings_end:end]
        uses, related = np.zeros(len(query.terms), np.float32), np.zeros(len(query.terms), np.float32)

        hits = _scan(query, title, TITLE_REPEATS, uses, related, room)
        in_title, title_phrases = np.minimum(uses, np.float32(1)), _phrases(query, hits)[0]
        _scan(query, fields[title_end:place_end], 1, uses, related, room)
        context = np.minimum(uses, np.float32(1))
        heading = _best_heading(query, fields[place_end:headings_end], context)
        hits = _scan(query, body, 1, uses, related, room)
        phrases, quotation = _phrases(query, hits)

        damping = SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * (end - start) / mean_length)
        out = found[row]
        for term in range(len(uses)):
            weight, saturated = query.weights[term], uses[term] / (uses[term] + damping)
            out[0] += weight * saturated
            out[1] += query.subject_weights[term] * saturated
            out[2] += weight * (uses[term] + related[term]) / (uses[term] + related[term] + damping)
            out[3] += weight * (uses[term] > 0)
            out[4] += weight * (uses[term] > 0) * (query.terms[term] & ENTITY)
            out[5] += weight * in_title[term]
            out[6] += query.subject_weights[term] * in_title[term]
            out[7] += weight * context[term]
        out[8] = heading
        out[9] = _best_window(query.weights, hits, SENTENCE_TERMS, context)
        out[10] = _best_window(query.weights, hits, PASSAGE_TERMS, context)
        out[11], out[12], out[13] = np.sqrt(phrases), np.sqrt(title_phrases), quotation
        _match_title(query, title, body[:LEAD_TERMS], frequencies, glossary, out[14:])
        start = end
    return found


@kernel
def _scan(query: Query, terms: Terms, repeats: int, uses: Floats, related: Floats, room: _Hits) -> _Hits:
    """Count the uses of each term and of its relatives. The hits last until the next scan."""
    slots, places, own, count = query.slots, query.places, len(query.terms), 0
    for position in range(len(terms)):
        place = places[slot_of(slots, terms[position])] - 1
        if place >= own:
            related[query.owners[place]] += repeats * query.kinships[place] ** 2
        elif place >= 0:
            uses[place] += repeats
            room.positions[count], room.terms[count] = position, place
            count += 1
    return _Hits(room.positions[:count], room.terms[:count])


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
    return phrases, min(np.sqrt(quotation), 1.0)


@kernel
def _best_window(weights: Floats, hits: _Hits, width: int, context: Floats) -> float:
    """The most weight that lies within `width` terms, where the title and the place are taken as said."""
    inside, first = context.astype(np.int32), 0
    best = weight = float((weights * context).sum())
    for at in range(len(hits.terms)):
        while hits.positions[at] - hits.positions[first] >= width:
            inside[hits.terms[first]] -= 1
            weight -= weights[hits.terms[first]] * (inside[hits.terms[first]] == 0)
            first += 1
        weight += weights[hits.terms[at]] * (inside[hits.terms[at]] == 0)
        inside[hits.terms[at]] += 1
        best = max(best, weight)
    return best


@kernel
def _best_heading(query: Query, headings: Terms, context: Floats) -> float:
    """The most weight in one heading, with the title and the place taken as said."""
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
    query: Query, title: Terms, lead: Terms, frequencies: Frequencies, glossary: Glossary, out: Floats
) -> None:
    """What depends on the title's own terms, and on the meaning of the article's opening."""
    vectors, rows = glossary.vectors, np.empty(len(title) + len(lead), np.int32)
    for at in range(len(rows)):
        rows[at] = glossary.rows[slot_of(glossary.slots, title[at] if at < len(title) else lead[at - len(title)])]
    rarities = glossary.rarities[rows]
    weights = importances(frequencies, holding(frequencies, title), rarities[: len(title)])
    total, has_entity = weights.sum() + 1e-6, (query.terms & ENTITY).any()
    nearest = np.zeros(len(query.terms), np.float32)
    for at in range(len(title)):
        place, near = query.places[slot_of(query.slots, title[at])] - 1, 0.0
        if 0 <= place < len(nearest):
            out[0] += weights[at] / total
            nearest[place] = near = 1.0
        else:
            out[1] -= weights[at] / total * (title[at] & ENTITY) * has_entity
            for term in range(min(len(nearest), NEAR_TERMS)):
                kinship = (cosine(vectors, rows[at], vectors, query.rows[term]) - NEAR_COSINE) / (1 - NEAR_COSINE)
                nearest[term], near = max(nearest[term], kinship), max(near, kinship)
        out[6] += near * weights[at] / total
    out[5] = (nearest * query.weights).sum()

    meanings: Vectors = np.empty((2, vectors.shape[1]), np.int8)
    pool(vectors, rows[: len(title)], weights, meanings, 0)
    rarities[: len(title)] *= TITLE_REPEATS
    pool(vectors, rows, rarities, meanings, 1)
    out[2] = cosine(query.meanings, 0, meanings, 0)
    out[3] = cosine(query.meanings, 1, meanings, 0)
    out[4] = cosine(query.meanings, 0, meanings, 1)
