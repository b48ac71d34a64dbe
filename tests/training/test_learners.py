"""The checks that every learner passes."""

from functools import cache

import numpy as np
import pytest

from earful.events import Comment
from earful.models.panel import opened
from earful.models.parts import Evidence
from earful.signatures.featurizer import featurize
from earful.training import evolve, fit, network
from earful.training.examples import silent
from earful.training.pretrained import pretrained_vectors
from tests.training.shop import examples, row, shop, shuffled

LEARNERS = {"linear": fit.learn, "evolve": evolve.learn, **network.LEARNERS}


@pytest.fixture(params=LEARNERS)
def learner(request):
    if request.param == "pooling" and pretrained_vectors() is None:
        pytest.skip("the pretrained vectors cannot be had")
    return request.param


def learn(name, rows):
    given = examples(rows, method="cnn" if name == "convolution" else "auto")
    return given, LEARNERS[name](given, silent)


@cache
def on_shop(name):
    return learn(name, shop(240))


def held_out_accuracy(given, learned):
    return ((learned.held_out[:, 0] > 0) == given.targets[:, 0])[learned.validated].mean()


def test_it_learns_what_can_be_learned_and_previews_how_well(learner):
    given, learned = on_shop(learner)
    unseen = examples(shop(100, seed=1))
    assert ((opened(learned.part).read(unseen.signatures).logits[:, 0] > 0) == unseen.targets[:, 0]).mean() > 0.9
    assert learned.validated[given.folds == 0].all()
    assert held_out_accuracy(given, learned) > 0.9


def test_its_preview_does_not_peek_at_the_labels(learner):
    assert held_out_accuracy(*learn(learner, shuffled(shop(240)))) < 0.68


def test_the_same_examples_give_the_same_part(learner):
    assert learn(learner, shop(240))[1].part.digest == on_shop(learner)[1].part.digest


def test_it_gives_nothing_when_every_label_is_the_same(learner):
    assert learn(learner, [row(f"awful number {number}", complaint=True) for number in range(20)])[1] is None


def test_it_reads_a_comment_the_same_in_any_company(learner):
    scorer, texts = opened(on_shop(learner)[1].part), ["", "the cake was awful", "zzqx 🙂", "lovely " * 300]
    together = scorer.read(featurize(list(map(Comment, texts)))).logits
    assert together.tolist() == [scorer.read(featurize([Comment(text)])).logits[0].tolist() for text in texts]


def test_its_evidence_points_at_the_word_that_made_the_complaint(learner):
    signatures = featurize([Comment("street awful basket friend")])
    evidence = Evidence(np.zeros(4, np.float32), np.zeros(4, np.float32))
    reading = opened(on_shop(learner)[1].part).read(signatures)
    reading.explain(np.zeros((1, 2), np.int32), np.array([[1, 0]], np.float32), evidence)
    assert evidence.tokens.argmax() == 1
