import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.events import Comment
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.signatures.featurizer import featurize
from tests.training.shop import BAD, PADDING, chances, fitted, row, scored, shop, shop_bundle

POLITE = (
    "Dear Sir or Madam,\n\nI have flown with you for eleven years and always look forward to it. Last month the crew "
    "were as warm and attentive as ever, and the meal was delicious.\n\nMy daughter loved the colouring book, and the "
    "captain let her see the cockpit. Thank you so much for making her first flight so special.\n\nThe lounge was "
    "calm and spotless, and the lady at the desk could not have been kinder. We landed early, in lovely sunshine.\n\n"
)
GRIEVANCE = "However, my suitcase never arrived. I have phoned four times, nobody answers, and I still have no bag.\n\n"
FAREWELL = "Yours faithfully,\nA. Example"


@pytest.fixture(scope="module")
def model():
    return Model(default_bundle())


def test_a_lost_bag_is_a_complaint_for_baggage_with_its_spelling_mended(model):
    scores = scored(model.bundle, "My bagage was lost at JFK", "Thank you, what a lovely crew!")
    assert (scores.complaint >= 0.5).tolist() == [True, False]
    assert (scores.compliment >= 0.5).tolist() == [False, True]
    assert model.bundle.departments[scores.departments[0].argmax()] == "baggage"
    assert "baggage" in " ".join(scores.reasons[0])


@pytest.mark.parametrize("courtesies", [1, 4, 40])
def test_a_complaint_in_the_last_paragraph_of_a_polite_letter_counts(model, courtesies):
    scores = scored(model.bundle, POLITE * courtesies + GRIEVANCE + FAREWELL, POLITE * courtesies + FAREWELL)
    assert (scores.complaint >= 0.5).tolist() == [True, False]
    assert model.bundle.departments[scores.departments[0].argmax()] == "baggage"
    assert all(reason.split()[0] in GRIEVANCE.lower() for reason in scores.reasons[0])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "???",
        "ok",
        "asdf qwerty",
        "12345 678",
        "xkcdq zzrtp vbnmw",
        "https://example.com/a",
        "Mein Koffer ist verloren gegangen und niemand hilft mir",
        "Mi maleta no ha llegado y nadie me contesta el teléfono",
        "Le vol a été annulé et personne ne nous a donné d'explication",
        "Il mio volo è stato cancellato e nessuno mi aiuta",
        "Mijn koffer is kwijt en niemand helpt mij",
        "我的行李丢了",
        "Мой багаж потерян",
    ],
)
def test_text_without_meaning_or_in_another_language_is_unfamiliar(model, text):
    assert not scored(model.bundle, text).familiar[0]


@pytest.mark.parametrize("text", ["Terrible", "thanks!", "my bagage is stil not hear", "LHR to JFK on BA117 was late"])
def test_short_or_misspelt_english_is_familiar(model, text):
    assert scored(model.bundle, text).familiar[0]


def test_a_language_becomes_familiar_to_an_organisation_that_labels_it(model):
    things, verdicts = ["Koffer", "Rucksack", "Kinderwagen"], {"verloren": True, "angekommen": False}
    rows = [
        row(f"Mein {thing} ist {verdict} worden {number}", complaint=complaint)
        for number in range(10)
        for thing in things
        for verdict, complaint in verdicts.items()
    ]
    scores = scored(fitted(rows, model.bundle), "Mein Rucksack ist verloren")
    assert scores.familiar[0] and scores.complaint[0] > 0.5


def test_a_comment_that_could_be_for_any_department_is_unsure():
    assert scored(shop_bundle(), "it was awful today", "the cake was awful today").sure.tolist() == [False, True]


texts = st.one_of(st.text(max_size=60), st.sampled_from([POLITE, POLITE * 5 + GRIEVANCE, GRIEVANCE, "lost bagg zzqx"]))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(texts, max_size=6))
def test_a_comment_scores_the_same_alone_as_in_any_batch(model, texts):
    signatures = featurize(list(map(Comment, texts)))
    together = model.score(signatures)
    assert len(together.reasons) == len(texts) and np.isfinite(chances(together)).all()
    for place, text in enumerate(texts):
        for alone in model.score(featurize([Comment(text)])), model.score(signatures.take(np.array([place]))):
            assert chances(alone)[0].tolist() == chances(together)[place].tolist()
            assert (alone.reasons[0], alone.familiar[0]) == (together.reasons[place], together.familiar[place])


def test_the_reasons_are_the_words_that_decided():
    (reasons,) = scored(shop_bundle(), "yesterday my aunt said the shovel was quite dirty").reasons
    assert {"shovel", "dirty"} <= set(" ".join(reasons[:2]).split())


def test_a_word_never_seen_counts_by_its_letters():
    scores = scored(shop_bundle(), "the cake was #awfulawful", "the cake was #lovelylovely")
    assert scores.complaint[0] > 0.5 > scores.complaint[1]
    assert scores.unknown_word_share == 0.25


def test_only_the_fields_that_the_organisation_names_are_learned_from():
    chance, rows = random.Random(0), shop(200)
    for it in rows:
        it.feedback.complaint = gold = chance.random() < 0.5
        it.comment.fields = {"tier": "gold" if gold else "blue", "status": "escalated" if gold else "closed"}
        it.comment.sender = "a@example.com" if gold else "b@example.com"
    text = f"the cake was {BAD[0]} {PADDING[0]}"
    comments = [
        Comment(text),
        Comment(text, "0-1", sender="a@example.com", fields={"status": "escalated"}),
        Comment(text, fields={"tier": "Gold"}),
        Comment(text, fields={"tier": "blue"}),
    ]
    assert len(set(scored(fitted(rows), *comments).complaint.tolist())) == 1
    named = scored(fitted(rows, learn_fields=("tier",)), *comments)
    assert named.complaint[0] == named.complaint[1]
    assert named.complaint[2] > 0.5 > named.complaint[3]
    assert "tier=gold" in named.reasons[2]
