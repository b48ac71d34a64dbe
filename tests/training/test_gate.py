import pytest

from earful.events import Comment
from earful.models.defaults import default_bundle
from earful.organisations import Organisation
from earful.training.gate import challenge, is_held_out
from tests.training.shop import shop, shuffled


def challenged(rows, champion=None, method="auto"):
    return challenge(rows, "shop", Organisation(), method, default_bundle(), champion or default_bundle())


@pytest.fixture(scope="module")
def champion():
    verdict = challenged(shop(200))
    assert verdict.accepted
    return verdict.challenger


def test_the_challenger_is_judged_on_comments_that_it_did_not_train_on(champion):
    held_out = sum(is_held_out(it.comment) for it in shop(200))
    assert champion.record["gate"]["comments"] == held_out > 20
    assert champion.record["data"]["comments"] == 200 - held_out
    department = champion.record["gate"]["heads"]["department"]
    assert department["challenger"]["accuracy"] > department["champion"]["accuracy"]


def test_copies_of_a_comment_are_on_one_side():
    assert all(is_held_out(it.comment) == is_held_out(Comment(f" {it.comment.text.upper()}", "x")) for it in shop(50))


@pytest.mark.parametrize("count", [40, 150, 400])
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_are_refused_against_the_global_model_and_against_a_champion(champion, count, seed):
    rows = shuffled(shop(count), seed)
    for verdict in challenged(rows), challenged(rows, champion):
        assert not verdict.accepted and "guessing" in verdict.reason


def test_the_same_model_again_does_not_replace_the_champion(champion):
    assert not challenged(shop(200), champion).accepted


def test_a_model_of_fewer_labels_does_not_replace_the_champion(champion):
    assert not challenged(shop(60), champion).accepted


def test_an_organisation_gets_the_heads_that_it_has_earned_and_no_others():
    rows = shop(150)
    for it, other in zip(rows, shop(150, seed=9), strict=True):
        it.feedback.complaint = other.feedback.complaint
    verdict = challenged(rows, method="fit")
    heads = verdict.challenger.record["heads"]
    assert verdict.accepted
    assert (heads["department"]["source"], heads["complaint"]["source"]) == ("own", default_bundle().name)


def test_a_champions_head_is_not_lost_to_labels_that_have_turned_to_noise(champion):
    rows = shop(400)
    for it, other in zip(rows, shop(400, seed=9), strict=True):
        it.feedback.department = other.feedback.department
    assert not challenged(rows, champion).accepted
