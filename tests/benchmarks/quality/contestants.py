"""Earful and its peers. Each trains on a split with one set of settings and answers for its test comments."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import hstack
from scipy.special import logit

from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.organisations import Organisation
from earful.signatures.featurizer import featurize
from tests.benchmarks.quality.tasks import HEADS, ROUTING_PRECISION, Answer, Marked, classes_of, labels_of, truth_of
from tests.corpora import as_labelled

_EDGE = 1e-7


def trained(split, organisation, method="auto"):
    """As `earful train` does it. With no rows, it is the organisation's starting model."""
    from earful.training.train import train

    base = default_bundle(split.corpus, organisation)
    return train(as_labelled(split.train), split.corpus, organisation, method, base) if split.train else base


def answers_of(bundle, rows):
    scores = Model(bundle).score(featurize([row.comment for row in as_labelled(rows)]))
    thresholds = logit(np.array(bundle.manifest.topic_thresholds))
    return {
        "complaint": Answer(["complaint"], _logits(scores.complaint[:, None])),
        "department": Answer(list(bundle.departments), scores.departments),
        "topics": Answer(list(bundle.topics), _logits(scores.topic_scores) - thresholds),
    }


def earful(split, method="auto"):
    from earful.training.evaluation import evaluate

    bundle = trained(split, Organisation(target_precision=ROUTING_PRECISION), method)
    return answers_of(bundle, split.test) | {"review": evaluate(bundle, as_labelled(split.test))["review"]}


def fasttext(split):
    """A model a head, on words and word pairs."""
    import fasttext

    from tests.benchmarks.speed.peer import normalised

    answers = {}
    for head in HEADS[split.corpus]:
        classes = classes_of(split.train, head)
        with tempfile.TemporaryDirectory() as folder:
            lines = [
                " ".join([*(f"__label__{name}" for name in labels_of(row, head) or ["-"]), normalised(row["text"])])
                for row in split.train
                if head in row
            ]
            np.random.default_rng(0).shuffle(lines)
            (path := Path(folder) / "train.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
            settings = {"wordNgrams": 2, "bucket": 200_000, "dim": 64, "epoch": 40, "lr": 0.5, "thread": 1}
            loss = "ova" if head == "topics" else "softmax"
            model = fasttext.train_supervised(str(path), loss=loss, verbose=0, **settings)
        found = map(dict, map(zip, *model.predict([normalised(row["text"]) for row in split.test], k=-1)))
        chances = np.array([[its.get(f"__label__{name}", 0) for name in classes] for its in found])
        answers[head] = Answer(classes, chances if head == "department" else _logits(chances))
    return answers


def tfidf(split):
    """Words, word pairs and character n-grams, into a linear SVM."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    train, test = ([row["text"] for row in rows] for rows in (split.train, split.test))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    known = hstack([words.fit_transform(train), letters.fit_transform(train)], format="csr")
    return _linear(split, LinearSVC(C=0.3), known, hstack([words.transform(test), letters.transform(test)]))


def minilm(split):
    """Frozen sentence embeddings, into a logistic regression."""
    from sklearn.linear_model import LogisticRegression

    from tests.benchmarks.minilm import embed

    known, new = (embed([row["text"] for row in rows]) for rows in (split.train, split.test))
    return _linear(split, LogisticRegression(C=10, max_iter=1000), known, new)


def _linear(split, classifier, known, new):
    answers = {}
    for head in HEADS[split.corpus]:
        classes, rows = classes_of(split.train, head), np.flatnonzero([head in row for row in split.train])
        truth = truth_of([split.train[row] for row in rows], head, classes)
        targets = [truth.argmax(axis=1)] if head == "department" else truth.T
        scores = [classifier.fit(known[rows], target).decision_function(new) for target in targets]
        answers[head] = Answer(classes, np.column_stack(scores))
    return answers


def _logits(chances):
    return logit(np.clip(chances.astype(float), _EDGE, 1 - _EDGE))


def _with_threshold(peer, split):
    """Like Earful, a peer draws the line for topics where it does best on held-out training comments."""
    answers = peer(split)
    if "topics" in answers:
        held_out, rest = split.train[::4], [row for number, row in enumerate(split.train) if number % 4]
        trial = peer(split._replace(train=rest, test=held_out))["topics"]

        def f1_at(line):
            return Marked(held_out, "topics", trial._replace(scores=trial.scores - line)).score()

        answers["topics"].scores[:] -= max(np.quantile(trial.scores, np.linspace(0.5, 0.99, 200)), key=f1_at)
    return answers


CONTESTANTS = {"earful": earful, "distil": partial(earful, method="distil")}
CONTESTANTS |= {peer.__name__: partial(_with_threshold, peer) for peer in (fasttext, tfidf, minilm)}
