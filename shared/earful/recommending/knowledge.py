"""One organisation's articles, searchable while they change."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Final, NamedTuple
from urllib.parse import unquote

import numpy as np
import tantivy

from earful.arrays import Floats, Ints
from earful.compiled import kernel
from earful.events import Article
from earful.recommending.glossary import looked_up, tabulated
from earful.recommending.terms import GAP, TERM_BYTES, Terms, packed_terms, with_phrasal_verbs

MAX_BODY_TERMS: Final = 20_000
MAX_TITLE_TERMS: Final = 40
TITLE_REPEATS: Final = 3
FIELDS: Final = 5
FEW_ARTICLES: Final = 48
# A term that all of a handful of articles hold may still be rare, so they count as this many more.
PRIOR_ARTICLES: Final = 6

# The least that tantivy accepts is 15 MB. It is held only during an update.
_WRITER_BYTES: Final = 64_000_000
_HEADING = re.compile(r"\n#{1,6} +([^\n]{1,200})")
_SITE = re.compile(r"^\w+://[^/]*|\.\w{2,4}$")
_SEPARATORS = re.compile(r"[\W_]+")
_PACKED_GAP: Final = GAP.to_bytes(TERM_BYTES)


class Entry(NamedTuple):
    """An article as it is held: its text is gone.

    `fields` is 32-bit numbers: the lengths of title, folder, name, headings and body, and then the terms of each.
    Folder and name come from its id and address, which often name a product that the text takes for granted.
    """

    id: str
    title: str
    url: str | None
    fields: bytes

    @classmethod
    def of(cls, article: Article) -> "Entry":
        paths = [_SITE.sub("", path).rstrip("/").rpartition("/") for path in (article.id, unquote(article.url or ""))]
        folder, _, name = (_SEPARATORS.sub(" ", " ".join(pieces)) for pieces in zip(*paths, strict=True))
        title = with_phrasal_verbs(article.title)
        fields = (
            *(packed_terms(text)[: MAX_TITLE_TERMS * TERM_BYTES] for text in (title, folder, name)),
            b"".join(packed_terms(heading) + _PACKED_GAP for heading in _HEADING.findall("\n" + article.body)),
            packed_terms(article.body)[: MAX_BODY_TERMS * TERM_BYTES],
        )
        lengths = np.array([len(field) // TERM_BYTES for field in fields], np.uint32)
        return cls(article.id, article.title, article.url, b"".join((lengths.tobytes(), *fields)))

    @property
    def terms(self) -> Terms:
        return np.frombuffer(self.fields, np.uint32)[FIELDS:]

    def searchable(self) -> str:
        title = self.terms[: np.frombuffer(self.fields, np.uint32, 1)[0]]
        return (title.tobytes() * (TITLE_REPEATS - 1) + self.terms.tobytes()).hex(" ", TERM_BYTES)


class Frequencies(NamedTuple):
    """How many articles hold each term. tantivy's own counts include deleted articles, so replicas would differ."""

    slots: Terms  # a hash table of the terms
    counts: Ints  # (slots,)
    inverses: Floats  # (slots,) inverse document frequencies. A term that no article holds counts as held by one
    articles: int
    total_terms: int

    def changed(self, added: list[Entry], removed: list[Entry]) -> "Frequencies":
        held = self.counts > 0
        new, old = (_distinct_in_each(entries) for entries in (added, removed))
        terms, places = np.unique(np.concatenate((self.slots[held], new, old)), return_inverse=True)
        counts = np.bincount(places, np.concatenate((self.counts[held], np.ones(len(new)), -np.ones(len(old)))))
        slots, numbers = tabulated(terms)
        growth = sum(len(entry.terms) for entry in added) - sum(len(entry.terms) for entry in removed)
        articles = self.articles + len(added) - len(removed)
        counted = np.r_[0, counts].astype(np.int32)[numbers]
        inverses = np.log((articles + PRIOR_ARTICLES) / (np.maximum(counted, 1) + 0.5), dtype=np.float32)
        return Frequencies(slots, counted, inverses, articles, self.total_terms + growth)


@kernel
def holding(frequencies: Frequencies, terms: Terms) -> Ints:
    """How many articles hold each term."""
    return looked_up(frequencies.slots, frequencies.counts, terms)


@dataclass(frozen=True, slots=True)
class Edition:
    """A knowledge base at one moment. It never changes, so any thread may read it."""

    entries: Mapping[int, Entry]
    numbers: Mapping[str, int]
    frequencies: Frequencies
    searcher: tantivy.Searcher

    def __len__(self) -> int:
        return len(self.entries)

    def get(self, article_id: str) -> Entry | None:
        return self.entries.get(self.numbers.get(article_id, -1))

    def search(self, terms: Terms, boosts: Floats, limit: int) -> list[Entry]:
        """The best articles by BM25. A small knowledge base is given whole."""
        if len(self) <= max(limit, FEW_ARTICLES):
            return list(self.entries.values())
        schema, query = _schema(), tantivy.Query
        clauses = [
            (tantivy.Occur.Should, query.boost_query(query.term_query(schema, "terms", term, "freq"), boost))
            for term, boost in zip(terms.tobytes().hex(" ", TERM_BYTES).split(), boosts.tolist(), strict=True)
        ]
        hits = self.searcher.search(query.boolean_query(clauses), limit, count=False).hits
        numbers = self.searcher.fast_field_values("number", [address for _, address in hits])
        return [self.entries[int(number or 0)] for number in numbers]


class KnowledgeBase:
    """One thread at a time may `update` it, while any number read `edition`."""

    def __init__(self, articles: Iterable[Article] = ()) -> None:
        self._index = tantivy.Index(_schema())
        self._index.config_reader("manual")
        self._last_number = 0
        nothing = Frequencies(np.zeros(1, np.uint32), np.zeros(1, np.int32), np.zeros(1, np.float32), 0, 0)
        self.edition = Edition({}, {}, nothing, self._index.searcher())
        self.update({article.id: Entry.of(article) for article in articles})

    def update(self, changes: Mapping[str, Entry | None]) -> None:
        """Add or replace articles by id; None deletes. Readers see all of the changes or none."""
        before = self.edition
        changes = {name: entry for name, entry in changes.items() if entry != before.get(name)}
        if not changes:
            return
        entries, numbers = dict(before.entries), dict(before.numbers)
        added, removed = [], []
        writer = self._index.writer(_WRITER_BYTES, 1)
        for name, entry in changes.items():
            if name in numbers:
                writer.delete_documents_by_term("number", numbers[name])
                removed.append(entries.pop(numbers.pop(name)))
            if entry:
                self._last_number += 1
                numbers[name], entries[self._last_number] = self._last_number, entry
                added.append(entry)
                writer.add_document(tantivy.Document(number=self._last_number, terms=entry.searchable()))
        writer.commit()
        # This ends the writer's threads, which thousands of organisations could not each keep.
        writer.wait_merging_threads()
        self._index.reload()
        self.edition = Edition(entries, numbers, before.frequencies.changed(added, removed), self._index.searcher())


def _distinct_in_each(entries: list[Entry]) -> Terms:
    in_order = [np.sort(entry.terms) for entry in entries]
    return np.concatenate([np.empty(0, np.uint32), *(terms[np.diff(terms, prepend=GAP) > 0] for terms in in_order)])


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    return builder.build()
