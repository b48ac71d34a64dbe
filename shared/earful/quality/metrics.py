"""Measures scores against labels, as JSON for a bundle's record and for `earful evaluate`."""

from typing import Any, Final

import numpy as np

from earful.arrays import Bools, Floats
from earful.models.chances import route_confidence
from earful.models.outputs import COMPLAINT, COMPLIMENT, Head, Outputs

CURVE_POINTS: Final = 40
_RATES: Final = ("precision", "recall", "f1", "roc_auc", "pr_auc")


def decisions(outputs: Outputs, chances: Floats, topic_thresholds: Floats) -> Bools:
    """(comments, outputs): what a model with these probabilities says."""
    said, heads = chances >= 0.5, outputs.heads
    best = chances[:, heads["department"]].argmax(axis=1)
    said[:, heads["department"]] = best[:, None] == np.arange(len(outputs.departments))
    said[:, heads["topics"]] = chances[:, heads["topics"]] >= topic_thresholds
    return said


def head_metrics(outputs: Outputs, chances: Floats, said: Bools, truth: Bools, known: Bools) -> dict[Head, Any]:
    """For each head that has labels. Departments' rates are means over the classes; topics' are pooled (micro)."""
    found = {}
    for head, span in outputs.heads.items():
        rows = known[:, span].any(axis=1)
        if not rows.any():
            continue
        its: tuple[Any, Any, Any] = chances[rows, span], said[rows, span], truth[rows, span]
        names = outputs.classes(head)
        classes = {
            name: _measured(*(values[:, column] for values in its))[0]
            for column, name in enumerate(names)
            if its[1][:, column].any() or its[2][:, column].any() or len(names) == 1
        }
        whole, curves = _measured(*(values.ravel() for values in its))
        if head == "department":
            whole = {rate: mean([c[rate] for c in classes.values() if c["comments"]]) for rate in _RATES}
        whole |= {"accuracy": mean((its[1] == its[2]).all(axis=1)), "comments": int(rows.sum())}
        found[head] = whole | {"classes": classes, "curves": curves}
    return found


def rates(said: Bools, truth: Bools) -> dict[str, Any]:
    hits, claimed, there = int((said & truth).sum()), int(said.sum()), int(truth.sum())
    return {
        "accuracy": _share(int((said == truth).sum()), truth.size),
        "precision": _share(hits, claimed),
        "recall": _share(hits, there),
        "f1": _share(2 * hits, claimed + there),
    }


def routes(
    outputs: Outputs, chances: Floats, truth: Bools, known: Bools, questions: bool
) -> tuple[Floats, Bools, Bools]:
    """Each comment's confidence; whether no label contradicts its route; and whether any label bears on it."""
    span = outputs.heads["department"]
    complaint, compliment, departments = (chances[:, at].copy() for at in (COMPLAINT, COMPLIMENT, span))
    placed = (complaint >= 0.5) | (questions & (compliment < 0.5))
    by_department = placed & known[:, span].any(axis=1)
    by_complaint = known[:, COMPLAINT] & ~(questions & by_department)
    wrong = by_department & ~truth[np.arange(len(truth)), span.start + departments.argmax(axis=1)]
    wrong |= by_complaint & (truth[:, COMPLAINT] != (complaint >= 0.5))
    return route_confidence(complaint, compliment, departments, questions), ~wrong, by_department | by_complaint


def coverage(confidence: Floats, right: Bools, routed: Bools) -> dict[str, Any]:
    """The share routed without review and how often that is right, then the same at other thresholds."""
    counts = np.arange(1, len(right) + 1)
    precision = np.cumsum(right[np.argsort(-confidence, kind="stable")]) / counts
    return {
        "comments": len(right),
        "coverage": mean(routed),
        "precision": mean(right[routed]),
        "coverage_at_90": _share(int(counts[precision >= 0.9].max(initial=0)), len(right)),
        "curve": _thinned(counts / max(len(right), 1), precision),
    }


def _measured(chances: Floats, said: Bools, truth: Bools) -> tuple[dict[str, Any], dict[str, Any]]:
    found = rates(said, truth) | {"roc_auc": None, "pr_auc": None, "comments": int(truth.sum())}
    if truth.all() or not truth.any():
        return found, {}
    order = np.argsort(-chances)
    ends = np.append(np.flatnonzero(np.diff(chances[order])), len(order) - 1)
    hits = np.cumsum(truth[order])[ends]
    recall, alarms = np.append(0, hits / hits[-1]), np.append(0, (ends + 1 - hits) / (len(order) - hits[-1]))
    precision = hits / (ends + 1)
    found["roc_auc"] = round(float(np.trapezoid(recall, alarms)), 4)
    found["pr_auc"] = round(float(np.diff(recall) @ precision), 4)
    return found, {"roc": _thinned(alarms, recall), "pr": _thinned(recall[1:], precision)}


def _thinned(across: Any, up: Any) -> list[list[float]]:
    """A curve's two coordinates, at points spread evenly along it."""
    if not len(across):
        return [[], []]
    length = np.cumsum(np.abs(np.diff(across, prepend=0)) + np.abs(np.diff(up, prepend=up[0])) / 2)
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS)).clip(0, len(length) - 1))
    return [across[kept].round(3).tolist(), up[kept].round(3).tolist()]


def _share(part: float, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def mean(values: Any) -> float | None:
    """A rate that is undefined, as the precision of a class never predicted, counts as zero."""
    return _share(float(np.nansum(np.asarray(values, np.float64))), len(values))
