"""Small labelled corpora whose right answers are known, and tiny real models trained on them."""

import random
from functools import cache

import numpy as np

from earful.events import Comment, Feedback, Labelled
from earful.models.model import Model
from earful.organisations import Organisation
from earful.signatures.featurizer import featurize
from earful.training.consensus import consensus, examples_of
from earful.training.train import train

THINGS = {"bakery": "bread cake pastry", "garden": "shovel seeds fence", "tills": "receipt coins voucher"}
BAD, GOOD = ["broken", "awful", "late", "dirty"], ["lovely", "perfect", "superb", "charming"]
PADDING = [
    "today",
    "yesterday",
    "morning",
    "window",
    "street",
    "friend",
    "shelf",
    "basket",
    "corner",
    "aunt",
    "bicycle",
]
PADDING += ["again", "really", "quite"]


def row(text, id=None, org="shop", record=None, **labels):
    id = id or text
    return Labelled(Feedback(org, id, **labels), Comment(text, id, org, **(record or {})))


def shop(count, seed=0, heads=("complaint", "compliment", "department", "topics")):
    chance, rows = random.Random(seed), []
    for number in range(count):
        department, complaint, dear = chance.choice(list(THINGS)), chance.random() < 0.55, chance.random() < 0.3
        thing, verdict = chance.choice(THINGS[department].split()), chance.choice(BAD if complaint else GOOD)
        text = f"the {thing} was {verdict} {'and expensive ' * dear}{' '.join(chance.sample(PADDING, 4))}"
        labels = {"complaint": complaint, "compliment": not complaint, "department": department}
        labels["topics"] = ("price",) * dear
        rows.append(row(text, f"{seed}-{number}", **{head: labels[head] for head in heads}))
    return rows


def shuffled(rows, seed=0):
    texts = random.Random(seed).sample([it.comment.text for it in rows], len(rows))
    return [Labelled(it.feedback, Comment(text, it.feedback.id, "shop")) for it, text in zip(rows, texts, strict=True)]


def examples(rows, **settings):
    return examples_of(consensus(rows), Organisation(**settings))


def fitted(rows, base=None, method="fit", **settings):
    return train(rows, "shop", Organisation(**settings), method, base)


@cache
def shop_bundle():
    return fitted(shop(300))


def scored(bundle, *comments):
    return Model(bundle).score(featurize([Comment(it) if isinstance(it, str) else it for it in comments]))


def chances(scores):
    return np.column_stack([scores.complaint, scores.compliment, scores.departments, scores.topic_scores])
