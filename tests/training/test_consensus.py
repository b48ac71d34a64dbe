import random

from earful.events import Feedback, Labelled
from earful.training.consensus import consensus, data_quality
from earful.training.evaluation import evaluate
from tests.training.shop import examples, row, shop, shop_bundle


def test_the_majority_of_labellers_wins_and_their_disagreement_is_kept():
    votes = {"a": ("bakery", ("price", "wait")), "b": ("bakery", ("price",)), "c": ("tills", ())}
    (about,) = consensus(
        [row("dear cake", labeller=who, department=it, topics=tags) for who, (it, tags) in votes.items()]
    )
    assert about.labels == {"department": "bakery", "topics": {"price"}}
    assert about.agreement == 2 / 3


def test_a_labellers_latest_word_on_each_label_stands_in_any_order_of_arrival():
    rows = [
        row("late", "1", labeller="a", complaint=False, department="tills", at="2026-01-01T09:00:00Z"),
        row("late", "1", labeller="a", complaint=False, at="2026-01-01T09:00:00Z"),
        Labelled(Feedback("shop", "1", complaint=True, labeller="a", at="2026-01-01T09:00:00.500000Z"), None),
        Labelled(Feedback("another", "1", complaint=False, at="2027-01-01T09:00:00Z"), None),
    ]
    for seed in range(8):
        (about,) = consensus(random.Random(seed).sample(rows, len(rows)))
        assert (about.labels, about.agreement) == ({"complaint": True, "department": "tills"}, 1)


def test_an_absent_label_is_unknown_and_an_empty_list_means_none():
    given = examples([row("dear", topics=("price",)), row("fine", topics=()), row("bad", complaint=True), row("hm")])
    assert given.known[:, -1].tolist() == [True, True, False]
    assert given.targets[:, -1].tolist() == [1, 0, 0]


def test_copies_of_a_comment_share_a_fold():
    copies = [row("Stale  BREAD" if it % 2 else "stale bread", str(it), complaint=it > 3) for it in range(7)]
    assert len(set(examples([*copies, *shop(30)]).folds[:7].tolist())) == 1


def test_data_quality_counts_duplicates_conflicts_and_small_classes():
    rows = [*(row(f"till {number}", department="tills") for number in range(5))]
    rows += [row("Stale bread", "1", department="bakery"), row("stale bread", "2", department="tills")]
    rows += [row("till 0", labeller="b", department="garden"), row("till 0", labeller="c", department="tills")]
    assert data_quality(len(rows), consensus(rows)) == {
        "rows": 9,
        "comments": 7,
        "duplicates": 1,
        "conflicting_duplicates": 1,
        "conflicts": 1,
        "classes": {"department": {"bakery": 1, "tills": 6}},
        "small_classes": ["department: bakery"],
    }


def test_each_labeller_is_measured_against_the_others_beside_the_model():
    rows, complaints = [], 0
    for it in shop(100, seed=3):
        complaints += it.feedback.complaint
        said = dict.fromkeys("abc", it.feedback.complaint) | {"gloomy": True}
        rows += [row(it.comment.text, labeller=who, complaint=vote) for who, vote in said.items()]
    labellers = evaluate(shop_bundle(), rows)["labellers"]
    perfect = {"precision": 1, "recall": 1}
    assert labellers["a"]["complaint"] == {"comments": 100, **perfect, "model": perfect}
    assert labellers["gloomy"]["complaint"] == {
        "comments": 100,
        "precision": complaints / 100,
        "recall": 1,
        "model": perfect,
    }
