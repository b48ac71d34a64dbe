"""The network, from labelled comments to scores."""

import json
import logging
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from earful.events import Comment, Feedback, Labelled
from earful.models import convolution
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.models.vectors import DIMENSIONS, vectors_of
from earful.organisations import Organisation
from earful.signatures.featurizer import featurize
from earful.training.cold_start import cold_start
from earful.training.consensus import consensus, examples_of
from earful.training.examples import silent
from earful.training.network import learn_convolution
from earful.training.pretrained import LOST, VectorSettings, pretrained_vectors, read_encoder
from earful.training.train import train

SUBJECTS = {"food": ("soup", "pasta", "dessert"), "room": ("bedroom", "shower", "mattress"), "parking": ("garage",)}


def hotel_reviews(count=200):
    """Only the order of the words says which are complaints. One review in twenty is about parking."""
    random, reviews = np.random.default_rng(0), []
    for number in range(count):
        topic, complaint = "parking" if number % 20 == 0 else ("food", "room")[number % 2], bool(random.integers(2))
        verdict = "not good , just bad" if complaint else "not bad , just good"
        opening = random.choice(["today", "honestly", "well"])
        text = f"{opening} the {random.choice(SUBJECTS[topic])} was {verdict} {number}"
        feedback = Feedback(org="hotel", id=str(number), complaint=complaint, topics=(topic,))
        reviews.append(Labelled(feedback, Comment(text, str(number), "hotel")))
    return reviews


def scored(bundle, *texts):
    scores = Model(bundle).score(featurize(list(map(Comment, texts))))
    return (scores.complaint >= 0.5).tolist(), [np.compress(its, bundle.topics).tolist() for its in scores.topics]


@pytest.fixture(scope="module")
def base():
    return default_bundle()


@pytest.fixture(scope="module")
def pretrained():
    return pretrained_vectors() or pytest.skip("the pretrained vectors cannot be had")


@pytest.fixture(scope="module")
def hotel(base, pretrained):
    return Bundle.from_bytes(train(hotel_reviews(), "hotel", Organisation(), "cnn", base).to_bytes())


def test_filters_read_words_in_order(hotel):
    texts = "the soup was not good , just bad", "the soup was not bad , just good"
    assert scored(hotel, *texts)[0] == [True, False]


def test_rare_topics_misspelt_words_and_words_never_labelled_all_count(hotel):
    texts = (f"well the {subject} was not good , just bad" for subject in ("garage", "matress", "spaghetti"))
    assert scored(hotel, *texts)[1] == [["parking"], ["room"], ["food"]]


def test_the_same_examples_give_the_same_network_with_an_honest_preview(pretrained):
    reviews = hotel_reviews(60)
    shuffled = [
        Labelled(it.feedback, other.comment) for it, other in zip(reviews, reviews[7:] + reviews[:7], strict=True)
    ]
    examples, told = examples_of(consensus(shuffled), Organisation(method="cnn")), []
    learned = learn_convolution(examples, lambda stage, done: told.append(done))
    assert learned.part.digest == learn_convolution(examples, silent).part.digest
    assert told == sorted(told)
    assert told[-1] == 1
    seen = convolution.Scorer(learned.part).read(examples.signatures).logits
    right = [np.mean((logits[:, 0] > 0) == examples.targets[:, 0]) for logits in (learned.held_out, seen)]
    assert right[0] < right[1] - 0.1


def test_a_comment_longer_than_a_batch_and_an_empty_one_can_be_learned_from(pretrained):
    reviews = hotel_reviews(20)
    reviews[0].comment.text, reviews[1].comment.text = "the garage was bad . " * 1000, "漢"
    learned = learn_convolution(examples_of(consensus(reviews), Organisation(method="cnn")), silent)
    assert np.isfinite(learned.held_out).all()


def test_a_small_organisation_gets_a_small_model_without_loading_jax(base, pretrained):
    code = """
import sys
from earful.models.defaults import default_bundle
from earful.organisations import Organisation
from earful.training.starter import starter_corpus
from earful.training.train import train
bundle = train(starter_corpus()[::40], "small", Organisation(), "auto", default_bundle())
print(*bundle.record["learners"], "jax" in sys.modules)"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["linear", "pooling", "False"]


def test_without_vectors_training_works_and_says_what_was_lost(base, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("EARFUL_VECTORS", str(tmp_path))
    with caplog.at_level(logging.WARNING):
        bundle = train(hotel_reviews(), "hotel", Organisation(), "cnn", base)
    assert "cannot be loaded" in caplog.text
    assert LOST in caplog.text
    assert bundle.record["learners"]["convolution"]["warning"] == LOST
    assert scored(bundle, "today the pasta was not good , just bad") == ([True], [["food"]])
    assert not any(part.shared for part in bundle.parts if part.kind == "vectors" and not part.meta["source"])

    council = Organisation(departments={"waste": "Bins and recycling.", "roads": "Potholes and pavements."})
    cold = cold_start(bundle, "council", council)
    chances = Model(cold).score(featurize([Comment("recycling bins"), Comment("potholes")])).departments
    assert chances.argmax(axis=1).tolist() == [0, 1]


def test_vectors_are_made_from_an_encoder_in_a_folder(tmp_path, monkeypatch):
    letters, width, random = "abcdefghijklmnopqrstuvwxyz", 16, np.random.default_rng(0)
    vocabulary = ["[CLS]", "[SEP]", "bag", "link", *letters, *(f"##{letter}" for letter in letters)]
    shapes = {f"embeddings.{kind}_embeddings.weight": (100, width) for kind in ("word", "position", "token_type")}
    shapes |= {"embeddings.LayerNorm.weight": (width,), "embeddings.LayerNorm.bias": (width,)}
    save_file(
        {name: random.random(shape, np.float32) for name, shape in shapes.items()}, tmp_path / "model.safetensors"
    )
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary))
    config = {"model_type": "bert", "num_hidden_layers": 0, "num_attention_heads": 2}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("EARFUL_VECTORS", str(tmp_path))
    monkeypatch.setenv("EARFUL_CACHE", str(tmp_path / "cache"))
    part = pretrained_vectors()
    assert (part.shared, part.meta["source"]) == (True, tmp_path.name)
    assert {"bag", "<url>", "airfare"} <= set(vectors_of(part).vocabulary())
    assert vectors_of(part).rows.shape[1] == DIMENSIONS


def test_the_encoder_agrees_with_onnx_runtime(pretrained):
    pytest.importorskip("onnxruntime")
    from tests.benchmarks.minilm import embed, pieces_of

    texts = ["My bag was lost", "refund please"]
    numbers = [np.array(pieces_of(text)[1:-1], np.int32) for text in texts]
    ours = read_encoder(VectorSettings().vectors).sentence_vectors(numbers, lambda done: None)
    np.testing.assert_allclose(ours / np.linalg.norm(ours, axis=1, keepdims=True), embed(texts), atol=2e-3)
