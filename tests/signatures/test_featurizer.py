import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from earful.events import Comment
from earful.signatures.featurizer import featurize
from earful.signatures.hashing import word_hashes

seeded = settings(derandomize=True, deadline=None, max_examples=200)
pieces = st.sampled_from(
    ["bagage", "Lost", "www.", "http://", "@", "#", ".", "'", "_", "\n", " ", "é", "12345", "a" * 17]
)
texts = st.lists(pieces | st.text(max_size=6), max_size=25).map("".join)


def written(text, **fields):
    return [word for word, _ in featurize([Comment(text, **fields)]).tokens(0)]


def changes(text):
    return {typed: meant for typed, meant in featurize([Comment(text)]).tokens(0) if typed != meant}


def test_a_signature_keeps_each_word_as_written_beside_its_correction():
    signatures = featurize([Comment("My bagage, my café baggage")])
    assert signatures.tokens(0) == [
        ("my", "my"),
        ("bagage", "baggage"),
        (",", ","),
        ("my", "my"),
        ("café", "café"),
        ("baggage", "baggage"),
    ]
    assert (signatures.sizes[0], signatures.distinct[0]) == (27, 3)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("recieved", "received"),
        ("apointment", "appointment"),
        ("fligth", "flight"),
        ("dissapointed", "disappointed"),
        ("didnt", "didn't"),
        ("youre", "you're"),
    ],
)
def test_slips_are_corrected(typed, meant):
    assert changes(f"it was the {typed} again") == {typed: meant}


def test_a_word_in_capitals_may_be_a_name_so_only_a_plain_slip_is_corrected():
    assert changes("Bagage lost. MY BAGAGE IS AT HILTN") == {"bagage": "baggage"}


@pytest.mark.parametrize(
    "text",
    [
        "We saw Dr. Patell and nurse Marrie today",
        "from LHR to jfk by way of ORD and sfo",
        "they would not reticket or rebook my codeshare after we deplaned",
        "the ibuprofen and the colonoscopy were fine",
        "thanks @bagage and #bagage",
        "mi equipaje llegó tarde y nadie contesta el teléfono",
    ],
)
def test_names_codes_trade_words_and_other_languages_are_left_alone(text):
    assert changes(text) == {}


def test_addresses_and_identifiers_do_not_become_words():
    text = "mail a.b_c@example.com, see https://example.com/x?y=1 or www.example.com ref 12345678 flight XY12"
    corrected = [word for _, word in featurize([Comment(text)]).tokens(0)]
    assert corrected == ["mail", "<email>", ",", "see", "<url>", "or", "<url>", "ref", "<number>", "flight", "xy12"]


def test_the_subject_comes_first_as_a_paragraph_of_its_own():
    assert written("Where is it?", subject="Lost bag") == ["lost", "bag", "\n", "where", "is", "it", "?"]


def test_ways_of_typing_the_same_word_agree():
    assert written("DIDN’T ｌｏｓｔ bag\u00adgage") == written("didn't lost baggage")


def test_empty_input_has_empty_signatures():
    assert len(featurize([])) == 0
    assert written("") == written(" \n\t") == []


def test_a_batch_of_nothing_but_new_words_outgrows_its_first_table():
    words = [f"{a}{b}{c}" for a in "qxzjvw" for b in "abcdefghijklmnopqrstuvwxyz" for c in "0123456789"]
    assert written(" ".join(words)) == words


def test_long_words_that_begin_alike_stay_apart():
    words = ["a" * 16, "a" * 17, "a" * 16 + "b", "a" * 30, "a" * 15]
    assert written(" ".join(words * 2)) == words * 2


@seeded
@given(
    st.lists(st.tuples(st.text("abzABZ", min_size=1, max_size=40), st.sampled_from([" ", ", ", ".", "\t", "-", "["])))
)
def test_plain_text_is_cut_as_a_regular_expression_cuts_it(parts):
    text = "".join(word + after for word, after in parts)
    assert written(text) == re.findall(r"[a-z]+|\S", text.lower())


@seeded
@example(["3 a", "³ Ⓐ"])
@given(st.lists(texts, max_size=6))
def test_a_signature_does_not_depend_on_the_rest_of_its_batch(batch):
    together = featurize([Comment(text) for text in batch])
    words = together.words.strings()
    assert len(set(words)) == len(words)
    assert (together.words.hashes == word_hashes(words)).all()
    for row, text in enumerate(batch):
        alone, taken = featurize([Comment(text)]), together.take(np.array([row])).compacted()
        assert together.tokens(row) == alone.tokens(0) == taken.tokens(0)
        assert together.distinct[row] == alone.distinct[0]
        assert (taken.words.kinds[taken.corrected] == alone.words.kinds[alone.corrected]).all()
