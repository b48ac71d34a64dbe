"""Each labeller's precision and recall against the others' consensus, beside the model's on the same comments."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from earful.arrays import Bools
from earful.models.outputs import Head, Outputs
from earful.quality.metrics import rates
from earful.training.consensus import Judged, Labels, majority, outputs_of, targets_of

MAX_LABELLERS: Final = 200


def labeller_quality(judged: Sequence[Judged], outputs: Outputs, said: Bools, fair: Bools) -> dict[str, Any]:
    """`said` is the model's decisions along `outputs`, and `fair` marks the comments that it did not train on.

    Comments on which the others are split are left out.
    """
    cases: dict[tuple[str, Head], list[tuple[int, Labels, Labels]]] = defaultdict(list)
    for row, about in enumerate(judged):
        for head, votes in about.votes.items():
            for labeller, vote in votes.items() if len(votes) > 1 else ():
                theirs, share = majority(head, [other for who, other in votes.items() if who != labeller])
                if labeller is not None and share > 0.5:
                    cases[labeller, head].append((row, {head: vote}, {head: theirs}))
    report: dict[str, dict[Head, Any]] = {}
    for (labeller, head), its in sorted(cases.items(), key=lambda case: (-len(case[1]), case[0])):
        if labeller not in report and len(report) == MAX_LABELLERS:
            continue
        rows, own, others = map(list, zip(*its, strict=True))
        every = outputs.joined(outputs_of(own + others))
        votes_, truth = (targets_of(labels, every)[0][:, every.heads[head]] > 0 for labels in (own, others))
        model = every.moved(said[rows], outputs)[:, every.heads[head]]
        report.setdefault(labeller, {})[head] = {
            "comments": len(rows),
            **_precision_and_recall(head, votes_, truth),
            "model": _precision_and_recall(head, model[fair[rows]], truth[fair[rows]]),
        }
    return report


def _precision_and_recall(head: Head, said: Bools, truth: Bools) -> dict[str, float | None]:
    """Pooled over departments the two would be one number, so there they are means over the classes."""
    groups = np.flatnonzero(truth.any(axis=0)).tolist() if head == "department" else [slice(None)]
    measured = [rates(said[:, group], truth[:, group]) for group in groups]
    found = {rate: [its[rate] for its in measured if its[rate] is not None] for rate in ("precision", "recall")}
    return {rate: round(float(np.mean(values)), 4) if values else None for rate, values in found.items()}
