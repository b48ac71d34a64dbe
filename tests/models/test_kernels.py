"""The compiled paths against plain references."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.events import Comment
from earful.models.chances import chances_of
from earful.models.features import gram_keys
from earful.models.index import index_of, rows_of
from earful.models.outputs import Outputs, probabilities
from earful.models.panel import opened
from earful.models.passages import MOST_TOKENS, PARAGRAPH_TOKENS, passages
from earful.signatures.featurizer import featurize
from earful.training.design import Design
from earful.training.variables import chosen_variables, indicators
from tests.training.shop import examples, shop

quick = settings(max_examples=40, deadline=None, derandomize=True)


@quick
@given(st.integers(0, 3000))
def test_an_index_finds_its_keys_and_no_others(count):
    keys = np.random.default_rng(count).integers(1, 2**64, 2 * count, np.uint64)
    assert rows_of(index_of(keys[:count]), keys).tolist() == [*range(1, count + 1), *[0] * count]


@quick
@given(st.lists(st.text("abé", min_size=1, max_size=9), min_size=1, max_size=5))
def test_two_n_grams_share_a_key_only_if_they_are_the_same(texts):
    words = featurize([Comment(" ".join(texts))]).words
    keys, _ = gram_keys(words.letters, words.offsets, np.arange(4, len(words), dtype=np.int32))
    edged = [f" {word} ".encode() for word in words.strings()[4:]]
    grams = [it[start : start + 4] for it in edged for start in range(len(it) - 3)]
    assert len(set(zip(grams, keys.tolist(), strict=True))) == len(set(grams)) == len(set(keys.tolist()))


def test_the_linear_part_gives_the_design_matrix_times_the_weights():
    rows = shop(200)
    for number, it in enumerate(rows):
        it.comment.origin, it.comment.fields = "abc"[number % 3], {"tier": number % 2}
    given = examples(rows, learn_fields=("tier",))
    design = Design(given)
    for outputs in 1, 15, 16, 40:
        weights = np.random.default_rng(outputs).normal(size=(design.matrix.shape[1], outputs)).astype(np.float32)
        logits = opened(design.part(weights)).read(given.signatures).logits
        np.testing.assert_allclose(logits[:, :outputs], design.matrix @ weights, atol=2e-3)


def test_a_genome_weighs_exactly_the_words_and_interactions_that_a_comment_has():
    given = examples(shop(300))
    variables, signatures = chosen_variables(given), given.signatures
    matrix = indicators(variables, signatures).toarray()
    spelled = dict(zip(signatures.words.hashes.tolist(), signatures.words.strings(), strict=True))
    names = [spelled[key] for key in variables.word_keys.tolist()] + variables.names
    assert len(variables.names) > 10
    assert matrix[:, : len(names)].tolist() == [
        [set(name.split(" & ")) <= set(comment.text.split()) for name in names] for comment in signatures.comments
    ]
    genome = np.random.default_rng(0).normal(size=matrix.shape[1]).astype(np.float32)
    np.testing.assert_allclose(opened(variables.part(genome)).read(signatures).logits[:, 0], matrix @ genome, atol=1e-4)


@quick
@given(st.integers(1, 5), st.integers(0, 3), st.sampled_from([1, 10, 1000]))
def test_probabilities_are_sigmoids_and_a_softmax(departments, topics, spread):
    outputs = Outputs(tuple("abcde"[:departments]), tuple("xyz"[:topics]))
    logits = np.random.default_rng(0).normal(0, spread, (20, len(outputs))).astype(np.float32)
    expected = np.hstack([probabilities(head, logits[:, span]) for head, span in outputs.heads.items()])
    np.testing.assert_allclose(chances_of(logits, outputs), expected, atol=1e-5)


@quick
@given(st.lists(st.lists(st.sampled_from(["bag ", "lost ", "lost. ", "so\n\n"]), min_size=1, max_size=300), min_size=1))
def test_passages_that_all_look_like_complaints_cover_each_comment_exactly_once(texts):
    signatures = featurize([Comment("".join(words)) for words in texts])
    cut, firsts, _ = passages(signatures, np.arange(len(texts)), np.full(len(signatures.written), 99, np.float32))
    assert cut.offsets[firsts].tolist() == signatures.offsets.tolist()
    assert 0 < np.diff(cut.offsets).min() <= np.diff(cut.offsets).max() <= MOST_TOKENS + PARAGRAPH_TOKENS
