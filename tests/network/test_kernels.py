"""The look-up kernels beside plain references, on small random networks."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.errors import Unusable
from earful.events import Comment
from earful.models import convolution, pooling
from earful.models.layers import Layer
from earful.models.parts import Evidence, Part
from earful.models.vectors import DIMENSIONS, MAX_PIECES_A_WORD, STEPS, vectors_of, vectors_part
from earful.models.windows import FILTERS, LARGEST_AMOUNT, RUN_PIECES
from earful.signatures.featurizer import featurize

VOCABULARY = ["bag", "lost", "my", "late", "don", "t", "@", "!", "zq", "##x", "##xk", "##k", "é", "##é"]
OUTPUTS = 7
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


VECTORS = vectors_part(VOCABULARY, normal(len(VOCABULARY), DIMENSIONS), "test")
ROWS = vectors_of(VECTORS).rows.astype(float)
NETWORK = {
    "filters": normal(2 * DIMENSIONS, FILTERS) / 28,
    "offsets": normal(FILTERS) / 4,
    "layer": normal(2 * FILTERS, OUTPUTS) / 16,
    "bias": normal(OUTPUTS),
    "hidden": normal(2 * FILTERS, convolution.HIDDEN) / 16,
    "upper": normal(convolution.HIDDEN, OUTPUTS) / 8,
}
LAYER = normal(OUTPUTS, DIMENSIONS)
CONVOLUTION = convolution.convolution_part(convolution.Network(**NETWORK), VECTORS)
POOLING = pooling.pooling_part(LAYER, NETWORK["bias"], VECTORS)

words = st.sampled_from(["bag", "lost", "my", "late", "don't", "@someone", "!", "zqxkx", "éé", "漢"])
texts = st.lists(words, max_size=12).map(" ".join)
long_texts = st.tuples(texts, st.integers(RUN_PIECES - 3, 2 * RUN_PIECES + 3), texts).map(
    lambda parts: f"{parts[0]} {'my ' * parts[1]}{parts[2]}"
)
batches = st.lists(texts | long_texts, min_size=1, max_size=5).map(lambda its: featurize(list(map(Comment, its))))
seeded = settings(max_examples=40, deadline=None, derandomize=True)
both = pytest.mark.parametrize("scorer", [lambda: convolution.Scorer(CONVOLUTION), lambda: pooling.Scorer(POOLING)])


def pieces_of(text):
    return [VOCABULARY[number] for number in vectors_of(VECTORS).cut(featurize([Comment(text)])).numbers]


def plain_pools(pieces, table):
    """`table` is (pieces + 1, 2, FILTERS), and its last row is for no piece."""
    earlier = np.append(-1, pieces[:-1]).astype(int)[: len(pieces)]
    activations = np.maximum(table[earlier, 0] + table[pieces, 1], 0)
    return np.append(activations.max(axis=0, initial=0), activations.sum(axis=0) / max(len(pieces), 1))


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("My bag!", ["my", "bag", "!"]),
        ("zqxkx", ["zq", "##xk", "##x"]),
        ("don't", ["don", "t"]),
        ("@late", ["@"]),
        ("漢", []),
        ("", []),
    ],
)
def test_a_word_is_cut_into_the_longest_pieces_that_spell_it(text, pieces):
    assert pieces_of(text) == pieces


def test_an_endless_word_gives_a_bounded_number_of_pieces():
    assert len(pieces_of("zq" + "xkk" * 10)) == MAX_PIECES_A_WORD


@seeded
@given(batches)
def test_the_table_gives_what_the_trained_network_does(batch):
    padded = np.vstack([ROWS, np.zeros(DIMENSIONS)]) / STEPS
    table = np.stack([padded @ half + NETWORK["offsets"] / 2 for half in np.split(NETWORK["filters"], 2)], axis=1)
    pools = [plain_pools(pieces, table) for pieces in vectors_of(VECTORS).cut(batch).by_comment()]
    expected = pools @ NETWORK["layer"] + np.maximum(pools @ NETWORK["hidden"], 0) @ NETWORK["upper"] + NETWORK["bias"]
    np.testing.assert_allclose(convolution.Scorer(CONVOLUTION).read(batch).logits[:, :OUTPUTS], expected, atol=0.06)


@seeded
@given(batches, st.integers(0, 3))
def test_pooling_in_8_bits_is_exact_even_at_the_table_s_limits(batch, seed):
    amounts = [-LARGEST_AMOUNT, -1, 0, LARGEST_AMOUNT, LARGEST_AMOUNT]
    table = np.random.default_rng(seed).choice(amounts, (len(VOCABULARY) + 1, 2, FILTERS))
    scorer = convolution.Scorer(CONVOLUTION)
    scorer._table[:] = table.reshape(len(table), -1)
    expected = [plain_pools(pieces, table) for pieces in vectors_of(VECTORS).cut(batch).by_comment()]
    np.testing.assert_allclose(scorer.read(batch).pools, expected, rtol=1e-5)


@seeded
@given(batches)
def test_the_pooling_part_is_a_layer_on_the_mean_direction(batch):
    sums = np.array([ROWS[pieces].sum(axis=0) for pieces in vectors_of(VECTORS).cut(batch).by_comment()])
    expected = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1) @ LAYER.T + NETWORK["bias"]
    np.testing.assert_allclose(pooling.Scorer(POOLING).read(batch).logits[:, :OUTPUTS], expected, atol=1e-4)


@both
@seeded
@given(batch=batches)
def test_a_comment_scores_the_same_to_the_bit_in_any_batch(scorer, batch):
    alone = [scorer().read(featurize([comment])).logits[0] for comment in batch.comments]
    np.testing.assert_array_equal(scorer().read(batch).logits, alone)


@both
@seeded
@given(batch=batches)
def test_the_tokens_shares_add_up_to_the_logits(scorer, batch):
    reading, evidence = scorer().read(batch), Evidence(*np.zeros((2, len(batch.written)), np.float32))
    reading.explain(np.tile(np.int32([0, 5]), (len(batch), 1)), np.tile(np.float32([-1, 2]), (len(batch), 1)), evidence)
    shares = [its.sum() for its in np.split(evidence.tokens, batch.offsets[1:-1])]
    np.testing.assert_allclose(shares, (reading.logits[:, :OUTPUTS] - NETWORK["bias"])[:, [0, 5]] @ [-1, 2], atol=0.02)


@pytest.mark.parametrize("before", [0, 1, RUN_PIECES - 1, RUN_PIECES, 1000])
@pytest.mark.parametrize("place_in_window", [0, 1])
def test_the_word_that_fires_a_filter_gets_the_credit_wherever_it_is(before, place_in_window):
    filters = np.zeros((2, DIMENSIONS, FILTERS), np.float32)
    filters[place_in_window] = np.linalg.pinv(ROWS / STEPS)[:, [VOCABULARY.index("lost")]]
    layer, zeros = np.ones((2 * FILTERS, 1), np.float32), np.zeros(FILTERS, np.float32)
    silent = np.zeros_like(NETWORK["hidden"]), np.zeros((convolution.HIDDEN, 1))
    network = convolution.Network(filters.reshape(-1, FILTERS), zeros, layer, *silent, zeros[:1])
    part = convolution.convolution_part(network, VECTORS)
    batch = featurize([Comment("late"), Comment("my " * before + "lost bag")])
    evidence = Evidence(*np.zeros((2, len(batch.written)), np.float32))
    convolution.Scorer(part).read(batch).explain(np.zeros((2, 2), np.int32), np.ones((2, 2), np.float32), evidence)
    assert np.flatnonzero(evidence.tokens > 1).tolist() == [1 + before]


@pytest.mark.parametrize(("module", "part"), [(convolution, CONVOLUTION), (pooling, POOLING)])
def test_a_part_whose_tables_do_not_match_is_refused(module, part):
    with pytest.raises(Unusable, match="corrupt"):
        module.Scorer(Part(part.kind, {}, {**part.arrays, "bias": part.arrays["bias"][:-1]}, needs=part.needs))


def test_serving_imports_no_training_library():
    code = "import sys, earful.models.convolution, earful.models.pooling; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "earful.models.windows" in imported
    assert not {"jax", "optax", "sklearn", "huggingface_hub", "earful.training"} & set(imported)


@seeded
@given(st.integers(0, 20), st.integers(1, 40), st.integers(1, 40))
def test_a_layer_of_any_shape_is_a_matrix_product(comments, features, outputs):
    rows, weights, bias = normal(comments, features), normal(outputs, features), normal(outputs)
    sums = Layer(weights, bias)(rows)
    np.testing.assert_allclose(sums[:, :outputs], rows @ weights.T + bias, atol=1e-4)
    assert not sums[:, outputs:].any()
