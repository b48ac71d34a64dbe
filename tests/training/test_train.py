import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.errors import Unusable
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.organisations import Organisation
from earful.training.consensus import consensus
from earful.training.evaluation import Trial, evaluate
from earful.training.gate import challenge
from earful.training.thresholds import review_threshold, topic_thresholds
from tests import corpora
from tests.training.shop import chances, fitted, row, scored, shop, shop_bundle


def sources(bundle):
    return {head: it["source"] for head, it in bundle.record["heads"].items()}


def test_heads_without_labels_are_inherited_exactly():
    base = default_bundle()
    bundle = fitted(shop(100, heads=["department"]), base)
    assert sources(bundle) == dict.fromkeys(["complaint", "compliment", "topics"], base.name) | {"department": "own"}
    assert bundle.departments == ("bakery", "garden", "tills")
    ours, theirs = (scored(it, "The receptionist was rude and I waited an hour") for it in (bundle, base))
    np.testing.assert_allclose(ours.complaint, theirs.complaint, atol=1e-6)
    np.testing.assert_allclose(ours.topic_scores, theirs.topic_scores, atol=1e-6)
    assert ours.topics.tolist() == theirs.topics.tolist()


def test_a_large_organisation_keeps_the_bases_topics_without_running_the_base():
    base = fitted(shop(150, seed=5, heads=["topics"]), default_bundle())
    bundle = fitted(shop(2000, heads=["complaint", "compliment", "department"]), base)
    assert len(bundle.manifest.members) == 1
    assert scored(bundle, "the cake was awful and expensive", "the cake was awful").topics.tolist() == [[True], [False]]


def test_a_head_that_the_base_does_better_stays_the_bases():
    assert sources(fitted(shop(25, seed=2), shop_bundle()))["complaint"] == shop_bundle().name


def test_a_described_topic_that_nobody_has_used_yet_is_still_found():
    base, text = default_bundle(), "Nowhere to park, the car park was full and the parking charges are high"
    bundle = fitted(shop(120), base, taxonomy="physician")
    assert {"price", "parking"} <= set(bundle.topics)
    assert scored(bundle, text).topics[0, bundle.topics.index("parking")]


def test_ambiguous_comments_count_for_less_where_validation_shows_that_it_helps():
    chance, rows = random.Random(0), shop(300)
    for it in rows[::3]:
        it.feedback.complaint, it.feedback.agreement = chance.random() < 0.5, 0.35
    assert fitted(rows).record["learners"]["linear"]["complaint"]["ambiguous"] != "kept"
    assert shop_bundle().record["learners"]["linear"]["complaint"]["ambiguous"] == "kept"


def test_scores_are_calibrated_on_noisy_labels():
    chance, rows = random.Random(0), shop(1000)
    for it in rows:
        it.feedback.complaint ^= chance.random() < 0.2
    complaint = scored(fitted(rows), *(it.comment for it in shop(300, seed=1))).complaint
    assert np.maximum(complaint, 1 - complaint).mean() == pytest.approx(0.8, abs=0.04)


def test_the_review_threshold_gives_the_target_precision_on_new_comments():
    random = np.random.default_rng(0)
    confidence = random.uniform(0.2, 1, (2, 5000))
    right = random.random(confidence.shape) < confidence**2
    threshold = review_threshold(confidence[0], right[0], 0.8)
    assert right[1, confidence[1] >= threshold].mean() == pytest.approx(0.8, abs=0.02)


def test_each_topic_gets_its_own_threshold():
    scores = np.random.default_rng(0).random((5000, 2))
    np.testing.assert_allclose(topic_thresholds(scores, scores > [0.25, 0.5]), [0.25, 0.5], atol=0.03)


@pytest.mark.parametrize("rows", [[], [row("no labels")], [row(f"c {it}", department=str(it)) for it in range(1001)]])
def test_nothing_to_learn_or_too_many_departments_is_refused(rows):
    with pytest.raises(Unusable):
        fitted(rows, shop_bundle())


odd_rows = st.builds(
    row,
    st.sampled_from(["", "!", "awful cake", "lovely", "🙂", "broken fence " * 90]),
    st.text("abc", min_size=1, max_size=2),
    complaint=st.sampled_from([None, True, False]),
    compliment=st.booleans(),
    department=st.sampled_from([None, "bakery", "review", "Ü/x"]),
    topics=st.sampled_from([None, (), ("price",), ("a", "b")]),
    agreement=st.sampled_from([None, 0.0, 0.5]),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(odd_rows, min_size=1, max_size=12), st.sampled_from(["fit"] * 4 + ["auto"] * 4 + ["evolve"]))
def test_any_handful_of_labels_gives_a_working_bundle(rows, method):
    bundle = Bundle.from_bytes(fitted(rows, shop_bundle(), method).to_bytes())
    assert np.isfinite(chances(scored(bundle, "the cake was awful", ""))).all()
    assert evaluate(bundle, rows)["metrics"]["compliment"]["comments"] == bundle.record["data"]["comments"]


@corpora.needs_shared
def test_a_model_fitted_on_airline_comments_is_accurate_and_leaves_little_for_review():
    bundle = fitted(corpora.labelled("airline", "train"), default_bundle())
    found = evaluate(bundle, corpora.labelled("airline", "test"))
    assert found["metrics"]["complaint"]["accuracy"] >= 0.85
    assert found["metrics"]["department"]["accuracy"] >= 0.67
    assert found["review"]["coverage"] >= 0.7


@corpora.needs_shared
def test_the_first_few_dozen_labels_do_not_make_the_start_worse():
    base, rows = default_bundle(), corpora.labelled("airline", "train")
    unseen = consensus(rows[-1000:])
    before = Trial.of(base, unseen).accuracies()
    for first, count in enumerate([12, 24, 36, 48, 60]):
        verdict = challenge(rows[100 * first :][:count], "airline", Organisation(), "auto", base, base)
        after = Trial.of(verdict.challenger, unseen).accuracies()
        assert all(after[head] >= before[head] - 0.015 for head in ("complaint", "compliment", "department"))
    assert after["department"] > before["department"]
