"""An organisation's own ranker, its gate and its figures."""

import numpy as np
import pytest

from earful.errors import Unusable
from earful.events import Article, Feedback, Labelled
from earful.models.bundle import Bundle
from earful.recommending.evaluation import evaluate_ranker
from earful.recommending.features import FEATURES
from earful.recommending.knowledge import KnowledgeBase
from earful.recommending.lessons import lessons_of
from earful.recommending.ranker import Ranker
from earful.training.ranker import challenge_ranker, keep_ranker, teaches_ranker, with_ranker
from tests.recommending.examples import HELP, MANUALS, ids, labelled, offered, shop_floor


@pytest.fixture(scope="module")
def learnt(base):
    return Bundle.from_bytes(with_ranker(base, shop_floor(60), MANUALS, base).to_bytes())


def test_feedback_teaches_words_that_no_article_uses(ranker, learnt):
    text = "Somebody should look at the vantrop"
    assert "kiln" not in ids(offered(ranker, MANUALS, text))
    assert ids(offered(Ranker(learnt), MANUALS, text))[0] == "kiln"
    assert learnt.record["ranker"]["hit@1"] > 0.9


def test_an_article_that_once_helped_is_not_offered_after_it_is_deleted(learnt):
    rest = [article for article in MANUALS if article.id != "kiln"]
    assert "kiln" not in ids(offered(Ranker(learnt), rest, "The vantrop rattles today", top=100))


def test_an_article_added_after_training_is_offered(learnt):
    assert ids(offered(Ranker(learnt), MANUALS + HELP, "How do I reset my password?"))[0] == "password"


def test_a_ranker_that_only_ever_saw_answered_cases_still_offers_nothing_for_a_stray_one(learnt):
    assert offered(Ranker(learnt), MANUALS, "What is the capital of France?") == []


def test_the_bundle_holds_no_text_and_shares_no_feedback(learnt):
    own, shared = learnt.split()
    assert learnt.part("ranker").digest not in shared
    assert b"vantrop" not in own


@pytest.mark.parametrize("copies", [1, 2])
def test_a_case_never_meets_its_own_label(base, copies):
    """Nothing but its own label ties any of these cases to its article."""
    words = [f"zq{number}x" for number in range(50)]
    rows = [
        labelled(word, f"{word}-{copy}", articles=(article.id,))
        for word, article in zip(words, MANUALS[5:45], strict=False)
        for copy in range(copies)
    ]
    bundle = with_ranker(base, rows, MANUALS[5:45], base)
    assert bundle.record["ranker"]["hit@1"] < 0.1
    assert evaluate_ranker(bundle, rows, MANUALS[5:45])["hit@1"] < 0.1
    solved = FEATURES.index("solved_words")
    assert Ranker(bundle).weights.features[solved] == Ranker(base).weights.features[solved]


def test_dismissals_alone_move_an_article_down(base, ranker):
    articles = [*HELP, Article("airline", "claims", "Claims", "Claim for a bag that is lost, late or damaged.")]
    texts = [f"My baggage is lost {place}" for place in ("in Rome", "in Oslo", "at JFK", "again", "since Monday")]
    assert ids(offered(ranker, articles, "My baggage is lost"))[0] == "bags"
    bundle = with_ranker(base, [labelled(text, dismissed=("bags",)) for text in texts], articles, base)
    edition = KnowledgeBase(articles).edition
    (case,) = ranker.cases([labelled("My baggage is lost").comment])
    assert ids(Ranker(bundle).rank(case, edition).entries)[0] == "claims"


def test_one_label_does_not_undo_the_global_ranker(base):
    bundle = with_ranker(base, [labelled("Where is my suitcase?", articles=("bags",))], HELP, base)
    assert ids(offered(Ranker(bundle), HELP, "I forgot my password"))[0] == "password"


def test_the_gate_admits_a_better_ranker_and_refuses_an_equal_or_a_worse_one(base):
    rows = shop_floor(80)
    learn, held_out = rows[:60], rows[60:]
    champion = challenge_ranker(base, base, learn, held_out, MANUALS, base)
    gate = champion.record["ranker_gate"]
    assert gate["challenger"]["hit@1"] > 0.9 > gate["champion"]["hit@1"]
    assert challenge_ranker(champion, champion, learn, held_out, MANUALS, base) is None
    chance = np.random.default_rng(0)
    spoilt = [labelled(row.comment.text, articles=(MANUALS[chance.integers(5)].id,)) for row in learn]
    assert challenge_ranker(champion, champion, spoilt, held_out, MANUALS, base) is None
    assert challenge_ranker(base, base, learn, [], MANUALS, base) is None
    kept = keep_ranker(base, champion)
    assert (kept.part("ranker"), kept.record["ranker"]) == (champion.part("ranker"), champion.record["ranker"])


def test_labellers_are_merged_and_each_ones_latest_word_counts():
    def said(labeller, at, **labels):
        return Labelled(Feedback("works", "c", labeller=labeller, at=at, **labels), None)

    rows = [
        labelled("My bag", "c"),
        said("ann", "2026-02", articles=("bags", "pets")),
        said("ann", "2026-01", articles=("seats",)),
        said("bob", "2026-01", articles=("bags",), dismissed=("pets", "refunds")),
        labelled("Its article is gone", articles=("gone",)),
        labelled("Nothing helped", articles=()),
    ]
    lessons = {lesson.comment.text: lesson[1:] for lesson in lessons_of(rows, KnowledgeBase(HELP).edition)}
    assert lessons == {"My bag": ({"bags"}, {"refunds"}, True), "Nothing helped": (set(), set(), False)}


def test_labels_that_name_no_known_article_are_refused_clearly(base):
    rows = [labelled("My bag", articles=("gone",))]
    assert teaches_ranker(rows)
    assert not teaches_ranker([labelled("My bag", complaint=True)])
    with pytest.raises(Unusable, match="name the articles"):
        with_ranker(base, rows, HELP, base)
    with pytest.raises(Unusable, match="name the articles"):
        evaluate_ranker(base, rows, HELP)


def test_the_figures_count_hits_misses_and_silences(base):
    rows = [
        labelled("I forgot my password", articles=("password",)),
        labelled("My baggage is lost", articles=("bags",)),
        labelled("I want a refund for my cancelled flight, and my baggage", articles=("bags",)),
        labelled("recipe for banana bread", articles=("pets",)),
        labelled("What is the capital of France?", articles=()),
    ]
    figures = evaluate_ranker(base, rows, HELP)
    assert 0.5 < figures.pop("roc_auc") < 1
    assert 0.5 < figures.pop("pr_auc") < 1
    assert figures == pytest.approx(
        {"cases": 5, "answerable": 4, "hit@1": 0.5, "hit@3": 0.75, "hit@5": 0.75, "mrr": 0.625, "candidate_recall": 1}
        | {"precision": 2 / 3, "recall": 0.5, "f1": 4 / 7, "rightly_silent": 1, "wrongly_silent": 0.25},
        abs=1e-3,
    )
