"""The `distil` method, with a real teacher and a small budget."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.events import Comment, Feedback, Labelled
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.models.vectors import vectors_of
from earful.organisations import Organisation
from earful.signatures.featurizer import featurize
from earful.training import distillation, variations
from earful.training.consensus import consensus, examples_of
from earful.training.convolution import losses
from earful.training.examples import silent
from earful.training.lessons import Lessons
from earful.training.network import learn_convolution
from earful.training.pretrained import VectorSettings, in_encoders_numbers, pretrained_vectors, read_encoder
from earful.training.teacher import Teacher
from earful.training.train import train

VERDICTS = {True: ("dirty", "cold", "awful", "broken"), False: ("lovely", "great", "perfect", "clean")}
THINGS = ("soup", "bedroom", "shower", "garden", "lobby")


def reviews(count=160):
    random, made = np.random.default_rng(0), []
    for number in range(count):
        complaint = number % 2 == 0
        text = f"the {random.choice(THINGS)} was {random.choice(VERDICTS[complaint])} on day {number}"
        made.append(Labelled(Feedback("hotel", str(number), complaint=complaint), Comment(text, str(number), "hotel")))
    return made


@pytest.fixture(scope="module")
def vectors():
    return vectors_of(pretrained_vectors() or pytest.skip("the pretrained vectors cannot be had"))


@pytest.fixture(scope="module")
def encoder(vectors):
    return read_encoder(VectorSettings().vectors)


@pytest.fixture
def small_budget(vectors, monkeypatch):
    for name, value in {"LEAST_COMMENTS": 100, "MADE_UP_PIECES": 4000, "STUDENT_PLACES": 2e5}.items():
        monkeypatch.setattr(distillation, name, value)


def test_the_teacher_reads_the_networks_pieces_in_the_encoders_own(vectors, encoder):
    numbers = dict(zip(vectors.vocabulary(), in_encoders_numbers(encoder, vectors.vocabulary()), strict=True))
    read = {piece: [encoder.vocabulary[number] for number in numbers[piece]] for piece in ("bag", "refund", "<url>")}
    assert read == {"bag": ["bag"], "refund": ["ref", "##und"], "<url>": ["link"]}


def test_the_teacher_judges_words_that_no_label_has_and_texts_of_any_length(vectors, encoder):
    examples = examples_of(consensus(reviews(400)), Organisation())
    teacher = Teacher(encoder, vectors.vocabulary(), Lessons.of(examples, vectors))
    teacher.learn(np.arange(len(examples)), lambda done: None)
    texts = "the pasta was disgusting", "the pasta was wonderful", "the bedroom was awful . " * 500, ""
    logits = teacher.logits(vectors.cut(featurize(list(map(Comment, texts)))).by_comment(), lambda done: None)
    assert (logits[:3, 0] > 0).tolist() == [True, False, True]
    assert np.isfinite(logits).all()


def test_a_distilled_bundle_holds_no_transformer_and_says_what_the_teacher_did(small_budget):
    told = []
    bundle = train(reviews(600), "hotel", Organisation(), "distil", default_bundle(), lambda at, _: told.append(at))
    bundle = Bundle.from_bytes(bundle.to_bytes())
    assert {"Fine-tuning the teacher", "Asking the teacher", "Teaching the network"} <= set(told)
    assert bundle.record["learners"]["convolution"]["teacher"]["made_up"] > 300
    assert sum(part.nbytes for part in bundle.parts if not part.shared) < 1e6
    scores = Model(bundle).score(featurize([Comment("the garden was broken"), Comment("the soup was great")]))
    assert (scores.complaint >= 0.5).tolist() == [True, False]


def test_the_teacher_never_sees_the_validating_fold_and_a_bad_one_is_ignored(small_budget, monkeypatch):
    learn, logits, seen = Teacher.learn, Teacher.logits, []
    monkeypatch.setattr(Teacher, "learn", lambda self, rows, told: (seen.extend(rows), learn(self, rows, told)))
    monkeypatch.setattr(Teacher, "logits", lambda *arguments: -logits(*arguments))
    examples = examples_of(consensus(reviews()), Organisation(method="cnn"))
    learned = distillation.learn_distilled(examples, silent)
    assert seen == np.flatnonzero(examples.folds != 0).tolist()
    assert learned.notes["teacher"]["loss_after"] > learned.notes["teacher"]["loss_before"]
    assert learned.part.digest == learn_convolution(examples, silent).part.digest


def test_a_small_organisation_is_told_that_it_gets_no_teacher(vectors, caplog):
    bundle = train(reviews(40), "hotel", Organisation(), "distil", default_bundle())
    assert "no teacher is used" in caplog.text
    assert list(bundle.record["learners"]) == ["linear", "pooling"]


@pytest.mark.parametrize("boost", [0, 1.5])
def test_a_teachers_chance_of_a_rare_topic_is_learned_as_that_chance(boost):
    logits = np.linspace(-4, 4, 801, dtype=np.float32)[:, None]
    each = losses(logits, np.full_like(logits, 0.2), slice(0, 0), boost)
    assert 1 / (1 + np.exp(-logits[each.argmin(), 0])) == pytest.approx(0.2, abs=0.005)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 29), max_size=150), min_size=1, max_size=8).filter(any), st.integers(1, 500))
def test_made_up_comments_are_short_never_empty_and_fill_the_budget(texts, budget):
    rows = np.random.default_rng(0).integers(-50, 50, (30, 8), np.int8)
    made = variations.variations([np.array(text, np.int32) for text in texts], rows, budget)
    assert budget <= sum(map(len, made)) < budget + variations.MOST_PIECES
    assert all(0 < len(text) <= variations.MOST_PIECES and 0 <= text.min() <= text.max() < 30 for text in made)
