"""A knowledge base as it changes, and the kernels against plain references."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.events import Article, Comment
from earful.recommending.cases import cases_of
from earful.recommending.knowledge import TITLE_REPEATS, Entry, KnowledgeBase, holding
from earful.recommending.matching import LENGTH_SHARE, MATCHES, PASSAGE_TERMS, SATURATION, SENTENCE_TERMS, matches
from earful.recommending.query import query_of
from earful.recommending.terms import ENTITY, terms_of
from tests.recommending.examples import HELP, MANUALS, ids, offered

WORDS = ["bag", "seat", "refund", "crane", "kiln", "E42", "9.2", "zorbo"]
sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
bodies = st.lists(st.sampled_from([*WORDS, "oil " * 5, "oil " * 30]), max_size=40).map(" ".join)


@pytest.mark.parametrize("others", [HELP[1:], HELP[1:] + MANUALS], ids=["given whole", "searched"])
def test_an_article_is_offered_from_when_it_is_added_until_it_is_changed_or_deleted(ranker, others):
    base, case = KnowledgeBase(others), "My baggage is lost"
    assert "bags" not in ids(offered(ranker, base.edition, case))
    base.update({"bags": Entry.of(HELP[0])})
    earlier = base.edition
    assert ids(offered(ranker, earlier, case))[0] == "bags"
    base.update({"bags": Entry.of(Article("airline", "bags", "Skis and surfboards"))})
    assert offered(ranker, base.edition, "Can I take my skis?")[0].title == "Skis and surfboards"
    base.update({"bags": None, "never-there": None})
    assert "bags" not in ids(offered(ranker, base.edition, "Can I take my skis?", top=100))
    assert offered(ranker, earlier, case)[0].title == "Lost baggage"


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.dictionaries(st.sampled_from("pqrx"), st.none() | sentences), max_size=4), sentences)
def test_a_replica_that_saw_every_change_agrees_with_one_that_saw_only_the_result(ranker, rounds, text):
    old, final = KnowledgeBase(), {}
    for changes in rounds:
        articles = {name: title and Article("a", name, title) for name, title in changes.items()}
        old.update({name: article and Entry.of(article) for name, article in articles.items()})
        final |= articles
    new = KnowledgeBase(filter(None, final.values()))
    assert offered(ranker, old.edition, text) == offered(ranker, new.edition, text)
    held = Counter(term for entry in new.edition.entries.values() for term in set(entry.terms.tolist()))
    terms = terms_of(" ".join(WORDS))
    assert holding(old.edition.frequencies, terms).tolist() == [held[term] for term in terms.tolist()]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(sentences, sentences, bodies)
def test_matches_agree_with_a_plain_reference(ranker, text, title, body):
    edition = KnowledgeBase([Article("a", "the", title, body), *HELP]).edition
    entry, frequencies = edition.get("the"), edition.frequencies
    query = query_of(cases_of([Comment(text)])[0], frequencies, ranker.glossary)
    found = dict(
        zip(MATCHES, matches(query, [edition.get("bags"), entry], frequencies, ranker.glossary)[1], strict=True)
    )

    weights = dict(zip(query.terms.tolist(), query.weights.tolist(), strict=True))
    title, body = terms_of(title).tolist(), terms_of(body).tolist()
    uses = Counter(title * TITLE_REPEATS + body)
    length = len(entry.terms) / (frequencies.total_terms / frequencies.articles + 1)
    damping = SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * length)

    def weight_of(terms):
        return sum(weights.get(term, 0) for term in set(terms))

    def best_window(width):
        return max(weight_of(title + body[at : at + width]) for at in range(len(body) + 1))

    expected = {
        "words": sum(weight * uses[term] / (uses[term] + damping) for term, weight in weights.items()),
        "coverage": weight_of(uses),
        "entities": weight_of(term for term in uses if term & ENTITY),
        "title": weight_of(title),
        "sentence": best_window(SENTENCE_TERMS),
        "passage": best_window(PASSAGE_TERMS),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("one", "other"),
    [("Wi-Fi", "wifi"), ("PAY-114", "pay114"), ("v9.2.0.3", "9.2"), ("Refunded", "refunds"), ("café", "cafe"),
     ("CreateQueue", "queue"), (r"WORK\_FORCE", "work_force"), ("can't", "cannot")],
)  # fmt: skip
def test_two_ways_to_write_a_thing_share_a_term(one, other):
    assert np.isin(terms_of(other), terms_of(one)).any()
