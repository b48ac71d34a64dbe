"""What the global ranker offers, with no labels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.errors import Unusable
from earful.events import Article, Comment
from earful.models.bundle import Bundle
from earful.recommending.cases import cases_of, hint
from earful.recommending.features import FEATURES, candidates_for
from earful.recommending.knowledge import KnowledgeBase
from earful.recommending.ranker import Ranker
from earful.training import ranker as training
from tests.recommending.examples import HELP, MANUALS, ids, offered

CLEAR_CASES = {
    "My bag never arrived in Denver": "bags",
    "my bagage was lost at JFK": "bags",
    "refund": "refunds",
    "Can I have a window seat?": "seats",
    "I forgot my password": "password",
}


@pytest.mark.parametrize(("text", "answer"), CLEAR_CASES.items())
def test_a_one_line_case_gets_its_article_from_a_help_centre_of_five(ranker, text, answer):
    articles = offered(ranker, HELP, text)
    assert articles[0].id == answer
    assert articles[0].score > 0.5


@pytest.mark.parametrize(("text", "answer"), [("my suitcase is missing", "bags"), ("can I bring my puppy", "pets")])
@pytest.mark.parametrize("articles", [HELP, HELP + MANUALS], ids=["given whole", "searched"])
def test_a_case_that_shares_no_word_with_its_article_gets_it(ranker, needs_vectors, articles, text, answer):
    assert ids(offered(ranker, articles, text))[0] == answer


@pytest.mark.parametrize("text", ["What is the capital of France?", "recipe for banana bread", "hello", "", "😀 !!"])
@pytest.mark.parametrize("articles", [HELP[:1], HELP, HELP + MANUALS], ids=len)
def test_a_case_that_no_article_answers_gets_nothing(ranker, articles, text):
    assert offered(ranker, articles, text) == []


def test_a_knowledge_base_of_one_article_offers_it_and_an_empty_one_nothing(ranker):
    assert ids(offered(ranker, HELP[:1], "You lost my baggage")) == ["bags"]
    assert offered(ranker, [], "You lost my baggage") == []


def test_the_subject_counts(ranker):
    assert ids(offered(ranker, HELP, "Please sort this out.", subject="Lost baggage"))[0] == "bags"


def test_a_rambling_case_gets_the_article_with_its_error_code(ranker):
    body = "Symptom: the installer stops and the log shows {}. Resolution: see the steps below."
    codes = [f"LLI{number:04}E" for number in range(100)]
    articles = [
        Article("a", f"{at}", f"Installation fails with {code}", body.format(code)) for at, code in enumerate(codes)
    ]
    text = (
        "Hello all,\n\nWe have been trying all day to set up a test machine for the auditors, who come next week. "
        "My colleague did the last one but has left. It gets part of the way and quits:\n"
        "[09:14:02] ERROR lli0042e: giving up\nWe rebooted twice. Any ideas? Thanks in advance!"
    )
    assert ids(offered(ranker, articles, text))[0] == "42"


@pytest.mark.parametrize(("text", "answer"), CLEAR_CASES.items())
def test_one_sentence_in_a_long_letter_finds_its_article(ranker, text, answer):
    letter = (
        "Dear Sir or Madam,\n\nLast month we went to our niece's wedding in Lisbon, which was beautiful, though the "
        "hotel was noisy. On the way home we changed in Madrid, where the coffee was dreadful and my knee was playing "
        f"up. {text}. I have telephoned four times and listened to the same music for hours. My daughter says that I "
        "should go to the newspapers.\n\nYours faithfully,\nMargaret Example"
    )
    assert ids(offered(ranker, HELP, letter))[0] == answer


def test_an_answer_deep_in_a_long_page_beats_a_page_that_only_sounds_alike(ranker):
    filler = "Open the console, choose a region and review each option before you continue. " * 120
    articles = [
        Article("a", "sounds", "Sending large messages", f"Queues carry messages of any kind. {filler}"),
        Article("a", "answers", "Appendix", f"{filler} The maximum message size of a queue is 512 KB. {filler}"),
        *(Article("a", f"{number}", f"Chapter {number}", filler) for number in range(5)),
    ]
    assert ids(offered(ranker, articles, "What is the maximum message size of a queue?"))[0] == "answers"


def test_a_help_centre_in_another_language_is_matched_on_its_words(ranker):
    articles = [
        Article("a", "bags", "Verlorenes Gepäck", "Wenn Ihr Koffer nicht angekommen ist, melden Sie es am Schalter."),
        Article("a", "password", "Passwort zurücksetzen", "Klicken Sie hier, wenn Sie Ihr Passwort vergessen haben."),
    ]
    assert ids(offered(ranker, articles, "Mein Koffer ist nicht angekommen, was soll ich tun?"))[0] == "bags"


def test_a_version_tells_sibling_articles_apart(ranker):
    articles = [Article("a", it, f"Upgrading to Ledgerline {it}", "Back up first.") for it in ("8.5", "9.1", "9.2")]
    assert ids(offered(ranker, articles, "How do I upgrade Ledgerline to v9.1.0.3?"))[0] == "9.1"


def test_a_product_named_only_in_the_address_tells_sibling_articles_apart(ranker):
    body = "An account can have twenty in each region."
    articles = [
        Article("a", f"{at}", "Limits", body, f"https://a.test/{it}/1") for at, it in enumerate(("falcon", "heron"))
    ]
    assert ids(offered(ranker, articles, "What are the account limits in Heron?"))[0] == "1"


def test_text_without_spaces_is_matched(ranker):
    articles = [Article("a", "password", "パスワードの再設定"), Article("a", "refund", "返金の手続き")]
    assert ids(offered(ranker, articles, "パスワードを忘れました"))[0] == "password"


def test_the_scorers_topics_bring_in_candidates_and_change_no_feature(ranker):
    edition, comment = KnowledgeBase(HELP + MANUALS).edition, Comment("The crane again")
    found = []
    for hints in (hint("refunds", 0.2, []), hint("refunds", 0.9, ["password"])):
        candidates = candidates_for(*cases_of([comment], [hints]), edition, ranker.glossary, ranker.precedents)
        found.append(dict(zip(ids(candidates.entries), candidates.features.tolist(), strict=True)))
    assert found[1].keys() - found[0].keys() == {"refunds", "password"}
    assert found[0]["crane"] == found[1]["crane"]


def test_top_is_not_bounded_by_the_usual_number_of_candidates(ranker):
    assert len(offered(ranker, MANUALS, "How do I sign and file form F007?", top=55)) == 55


def test_the_threshold_is_a_setting(base, ranker, monkeypatch):
    monkeypatch.setenv("EARFUL_RECOMMEND_THRESHOLD", "0.99")
    assert offered(ranker, HELP, "My bag never arrived in Denver")
    assert not offered(Ranker(base), HELP, "My bag never arrived in Denver")


def test_without_pretrained_vectors_words_still_match(base, monkeypatch):
    monkeypatch.setenv("EARFUL_VECTORS", "none")
    ranker = Ranker(Bundle.from_bytes(training.with_global_ranker(base).to_bytes()))
    assert not ranker.glossary.relatives.size
    assert {text: ids(offered(ranker, HELP, text))[0] for text in CLEAR_CASES} == CLEAR_CASES
    assert offered(ranker, HELP, "What is the capital of France?") == []


def test_a_bundle_without_a_ranker_is_refused_clearly(base):
    with pytest.raises(Unusable, match="no ranker"):
        Ranker(Bundle.of(base.manifest, [part for part in base.parts if part.kind != "ranker"]))


texts = st.one_of(st.text(max_size=60), st.lists(st.sampled_from(["bag", "lost", "9.2", "\n# ", "E42"])).map(" ".join))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(texts, st.lists(st.tuples(texts, texts), max_size=4))
def test_any_text_gives_finite_features_and_probabilities_in_order(ranker, text, pages):
    edition = KnowledgeBase([Article("a", f"{at}/{page[0]}", *page) for at, page in enumerate(pages)]).edition
    (case,) = ranker.cases([Comment(text)])
    features = candidates_for(case, edition, ranker.glossary, ranker.precedents).features
    assert features.shape[1] == len(FEATURES)
    assert np.isfinite(features).all()
    probabilities = ranker.rank(case, edition).probabilities.tolist()
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0 <= sum(probabilities) <= 1 + 1e-5
