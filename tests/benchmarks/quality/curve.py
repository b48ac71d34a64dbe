"""The learning curve of an organisation that has described its departments or topics."""

import numpy as np

from earful.organisations import Organisation
from tests.benchmarks.quality.contestants import answers_of, trained
from tests.benchmarks.quality.tasks import DESCRIPTIONS, HEADS, Marked, figure, show

# Labelled comments, and how many random samples of that size are drawn.
DRAWS = {0: 1, 12: 5, 25: 5, 50: 5, 100: 5, 250: 3, 500: 1, 1000: 1}


def measure(splits, options):
    rows = {}
    for split in (split for split in splits if split.corpus in DESCRIPTIONS):
        organisation = Organisation(**DESCRIPTIONS[split.corpus])
        for size, draws in DRAWS.items():
            scores = []
            for draw in range(draws):
                chosen = np.random.default_rng(draw).permutation(len(split.train))[:size]
                bundle = trained(split._replace(train=[split.train[row] for row in chosen]), organisation)
                answers = answers_of(bundle, split.test)
                scores.append([Marked(split.test, head, answers[head]).score() for head in HEADS[split.corpus]])
            for head, its in zip(HEADS[split.corpus], np.transpose(scores), strict=True):
                worst = f" ({figure(its.min())})" if draws > 1 else ""
                rows.setdefault(f"{split.corpus} {head}", []).append(figure(its.mean()) + worst)
    title = "By the number of labelled comments: the mean of the draws, and the worst"
    show(title, ["", *map(str, DRAWS)], ([task, *cells] for task, cells in rows.items()))
