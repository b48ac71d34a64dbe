"""Text to scores, in process, batched."""

import gc
import time

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from earful.events import Comment
from earful.models.bundle import Bundle
from earful.models.model import Model
from earful.signatures.featurizer import featurize
from tests.benchmarks.speed.bench import KINDS, lead, shares, table
from tests.benchmarks.speed.peer import Peer, normalised
from tests.benchmarks.speed.workloads import accuracy

# About a megabyte each.
BATCH = {"short": 5000, "letters": 480}
TURNS = 8
BATCHES_A_TURN = 5


def earful(bench):
    model = Model(Bundle.load(bench.bundle))

    def decisions(_, scores):
        return scores.complaint >= 0.5, [model.bundle.departments[best] for best in scores.departments.argmax(1)]

    return lambda texts: model.score(featurize(list(map(Comment, texts)))), decisions


def fasttext(bench):
    peer = Peer(bench.fasttext)

    def decisions(texts, _):
        events = peer.routed([{"id": "", "org": ""} for _ in texts], list(map(normalised, texts)))
        return [event["complaint"] for event in events], [event["department"] for event in events]

    return lambda texts: peer.scores(list(map(normalised, texts))), decisions


def tf_idf(bench):
    vectoriser = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
    )
    rows, heads = bench.train_rows, []
    matrix = vectoriser.fit_transform([row["text"] for row in rows])
    for head in ("complaint", "compliment", "department"):
        known = [number for number, row in enumerate(rows) if row.get(head) is not None]
        heads.append(LinearSVC(C=0.3).fit(matrix[known], [rows[number][head] for number in known]))

    def scores(texts):
        matrix = vectoriser.transform(texts)
        return [head.decision_function(matrix) for head in heads]

    return scores, lambda _, scored: (scored[0] > 0, heads[2].classes_[scored[2].argmax(1)])


def measure(bench):
    """The systems take turns, so that they meet the same machine. None sees a batch twice."""
    systems = {"Earful": earful(bench), "fastText": fasttext(bench), "scikit-learn TF-IDF": tf_idf(bench)}
    lines = []
    for kind in KINDS:
        costs, judged = {name: [] for name in systems}, {name: [] for name in systems}
        for turn in range(1 + TURNS):
            batches = [bench.workload.make(kind, bench.sized(BATCH[kind])) for _ in range(BATCHES_A_TURN)]
            gc.freeze()
            for name, system in systems.items():
                timed = [_timed(batch, *system) for batch in (batches[:1] if name.startswith("scikit") else batches)]
                for cost, decided in timed if turn else ():
                    costs[name].append(cost)
                    judged[name] += decided()
        means = {name: np.mean(its) for name, its in costs.items()}
        for name, cost in means.items():
            right = accuracy(*zip(*judged[name], strict=True))
            lines.append((kind, name, f"{cost:.1f}", lead(cost, means["Earful"]), shares(right)))
    table("Text to scores", ["Load", "System", "CPU µs a comment", "Earful's lead", "Complaint / department"], lines)


def _timed(batch, score, decisions):
    """Microseconds a comment, and a function that pairs labels with decisions."""
    texts = [comment["text"].encode().decode() for comment, _ in batch]
    started = time.process_time()
    scores = score(texts)
    cost = (time.process_time() - started) / len(texts) * 1e6
    return cost, lambda: zip([row for _, row in batch], *decisions(texts, scores), strict=True)
