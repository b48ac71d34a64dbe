"""Organisations with no labels, or only a few."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from earful.events import Comment
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.organisations import Organisation, Organisations, shipped_descriptions
from earful.signatures.featurizer import featurize
from earful.training.cold_start import cold_start
from earful.training.train import train
from tests import corpora
from tests.benchmarks.quality.contestants import answers_of
from tests.benchmarks.quality.tasks import DESCRIPTIONS, HEADS, Marked
from tests.corpora import as_labelled

REVIEWS = tomllib.loads((Path(__file__).parent / "reviews.toml").read_text(encoding="utf-8"))
COUNCIL = Organisation(
    departments={
        "waste": "Bins, rubbish collection and recycling.",
        "roads": "Potholes, pavements, street lights and traffic.",
        "libraries": "Borrowing books, library cards and opening hours.",
        "taxes": "Council tax bills, payments and refunds.",
    },
    topics={"animals": "Dogs, rats, foxes and other animals.", "noise": "Loud music, noisy neighbours or machinery."},
)


@pytest.fixture(scope="module")
def base():
    bundle = default_bundle()
    if not bundle.part("vectors").meta["source"]:
        pytest.skip("the pretrained vectors cannot be had")
    return bundle


def scored(bundle, *texts):
    return Model(bundle).score(featurize(list(map(Comment, texts))))


@pytest.mark.parametrize("category", shipped_descriptions("physician"))
def test_each_physician_category_is_found_with_no_labels(base, category):
    bundle = cold_start(base, "clinic", Organisation(taxonomy="physician"))
    others = [text for name, texts in REVIEWS.items() if name != category for text in texts]
    about, not_about = (
        scored(bundle, *its).topics[:, bundle.topics.index(category)] for its in (REVIEWS[category], others)
    )
    assert about.mean() >= 0.75
    # Each review is filed under one category, though some touch on a second.
    assert not_about.mean() <= 0.2


def test_a_trade_that_the_starter_corpus_lacks_is_routed_by_its_descriptions(base):
    cases = {
        "Nobody has picked up our garbage for two weeks": "waste",
        "There is a huge hole in the highway outside the school": "roads",
        "Can I renew a novel that I borrowed?": "libraries",
        "You charged me twice in March": "taxes",
    }
    bundle = Bundle.from_bytes(cold_start(base, "council", COUNCIL).to_bytes())
    assert [bundle.departments[best] for best in scored(bundle, *cases).departments.argmax(axis=1)] == [*cases.values()]


def test_described_topics_are_tagged_only_where_they_belong(base):
    texts = "A stray dog and two cats roam here", "The music next door is deafening and noisy", "Where do I pay my tax?"
    assert scored(cold_start(base, "council", COUNCIL), *texts).topics.tolist() == [[1, 0], [0, 1], [0, 0]]


def test_what_is_not_described_comes_from_the_global_model(base):
    texts = "My bagage was lost at JFK", "Thanks, lovely crew"
    ours, theirs = (
        scored(cold_start(base, "council", Organisation(topics=COUNCIL.topics)), *texts),
        scored(base, *texts),
    )
    assert (theirs.complaint >= 0.5).tolist() == [True, False]
    assert base.departments[theirs.departments[0].argmax()] == "baggage"
    np.testing.assert_allclose(ours.complaint, theirs.complaint, atol=1e-6)
    np.testing.assert_allclose(ours.departments, theirs.departments, atol=1e-6)


@pytest.mark.parametrize("departments", [{"only": "Everything."}, {"a": "", "b": ""}, {"漢": "漢字", "x": "漢字"}])
def test_descriptions_that_say_nothing_still_give_probabilities(base, departments):
    scores = scored(cold_start(base, "odd", Organisation(departments=departments, topics={"": ""})), "Late again", "")
    np.testing.assert_allclose(scores.departments.sum(axis=1), 1, atol=1e-5)
    assert np.isfinite(scores.topic_scores).all()


def test_a_new_organisation_holds_little_of_its_own(base):
    bundle = cold_start(base, "council", COUNCIL)
    own, shared = bundle.split()
    assert len(own) < 50_000
    assert Model(bundle).nbytes < 100_000
    assert shared.keys() == base.split()[1].keys()


def score(bundle, rows, head):
    return Marked(rows, head, answers_of(bundle, rows)[head]).score()


@corpora.needs_shared
def test_the_airline_is_routed_usefully_with_no_labels(base):
    bundle, rows = (
        cold_start(base, "airline", Organisation(**DESCRIPTIONS["airline"])),
        corpora.records("airline", "test"),
    )
    assert score(bundle, rows, "complaint") >= 0.78
    assert score(bundle, rows, "department") >= 0.52


@corpora.needs_shared
@pytest.mark.parametrize("corpus", ["airline", "patients"])
def test_the_first_labels_improve_on_the_descriptions_and_do_no_harm(base, corpus):
    organisation, rows = Organisation(**DESCRIPTIONS[corpus]), corpora.records(corpus, "train")
    cold, judges = cold_start(base, corpus, organisation), rows[1::2][:1500]
    for head in HEADS[corpus]:
        gains = [
            score(train(as_labelled(rows[::2][draw::19][:count]), corpus, organisation, "auto", cold), judges, head)
            - score(cold, judges, head)
            for draw, count in enumerate((12, 24, 48, 48, 72, 72))
        ]
        assert min(gains) > -0.02
        assert np.mean(gains[2:]) > 0


def test_the_docs_example_and_lists_of_topics_are_true(base, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "topics.md").read_text(encoding="utf-8")
    (path := tmp_path / "organisations.toml").write_text(page.split("```toml")[1].split("```")[0])
    bundle = cold_start(base, "clinic", Organisations(path)["clinic"])
    tagged = scored(bundle, "We needed a Spanish interpreter", "Nowhere to park").topics
    assert tagged[:, [bundle.topics.index("interpreting"), bundle.topics.index("parking")]].tolist() == [[1, 0], [0, 1]]
    for taxonomy in ("airline", "physician"):
        assert ", ".join(f"`{name}`" for name in shipped_descriptions(taxonomy)) in page
        assert set(shipped_descriptions(taxonomy)) <= set(base.topics)


@pytest.mark.parametrize(
    ("text", "is_complaint"),
    [
        ("Thanks for nothing.", True),
        ("My miles never posted to my account.", True),
        ("I will be contacting my lawyer about the way I was treated.", True),
        ("😡😡😡", True),
        ("The flight wasn't late and nothing was lost. Good job.", False),
        ("Not bad at all, I have no complaints.", False),
    ],
)
def test_the_starting_model_hears_indirect_complaints_and_denied_faults(base, text, is_complaint):
    assert (scored(base, text).complaint[0] >= 0.5) == is_complaint
