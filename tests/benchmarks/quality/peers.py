"""The main tables: Earful beside its peers, and Earful with no labels."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from earful.organisations import Organisation
from tests.benchmarks.quality.contestants import CONTESTANTS, answers_of, trained
from tests.benchmarks.quality.tasks import DESCRIPTIONS, HEADS, ROUTING_PRECISION, Marked, figure, show

TOPIC_RECALL = 0.75


def measure(splits, options):
    names, marks, costs, reviews = options.contestants, {}, [], []
    for split in splits:
        costs.append([split.corpus])
        for name in names:
            # A process each, so that the peak memory is that contestant's own.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                answers, seconds, megabytes = process.submit(_run, name, split).result()
            costs[-1].append(f"{seconds:.0f} s, {megabytes:,.0f} MB")
            for head in HEADS[split.corpus]:
                marked = Marked(split.test, head, answers[head])
                marks.setdefault(f"{split.corpus} {head}", []).append(marked)
                print(split.corpus, head, name, figure(marked.score()), costs[-1][-1], file=sys.stderr)
            if review := answers.get("review"):
                reviews.append([f"{split.corpus}, {name}", review["coverage"], review["precision"]])

    def table(title, cell, suffix=""):
        show(title, ["", *names], ([task, *map(cell, its)] for task, its in marks.items() if task.endswith(suffix)))

    table("Accuracy, or micro F1 for topics, with 95% bootstrap intervals", Marked.with_interval)
    table(f"Precision at recall {TOPIC_RECALL}", lambda it: figure(it.precision_at(TOPIC_RECALL)), "topics")
    table(f"Share that needs no review at {ROUTING_PRECISION:.0%} precision", lambda it: f"{it.routed_share():.0%}")
    show("Whole routes, at the threshold that Earful set in training", ["", "without review", "right"], reviews)
    show("CPU time and peak memory, to train and answer", ["", *names], costs)
    _without_labels([split._replace(train=[]) for split in splits if split.corpus in DESCRIPTIONS])


def _run(name, split):
    answers = CONTESTANTS[name](split)
    unit = 1 if sys.platform == "darwin" else 1024
    return answers, time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _without_labels(splits):
    rows = []
    for split in splits:
        answers = answers_of(trained(split, Organisation(**DESCRIPTIONS[split.corpus])), split.test)
        for head in HEADS[split.corpus]:
            rows.append([f"{split.corpus} {head}", Marked(split.test, head, answers[head]).with_interval()])
    show("With descriptions and no labels", ["", "earful"], rows)
