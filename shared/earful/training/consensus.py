"""From many labellers' feedback to each comment once, with what they agreed on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np

from earful.arrays import Bools, Floats, Ints
from earful.events import Comment, Labelled
from earful.models.outputs import HEADS, Head, Outputs
from earful.organisations import Organisation
from earful.signatures.featurizer import featurize
from earful.training.examples import FOLDS, Examples

# With fewer examples than folds, a class cannot be both learned and checked.
SMALL_CLASS: Final = FOLDS
NOTHING_LABELLED: Final = "no comment has both text and a label: complaint, compliment, department or topics"

Labels = dict[Head, Any]


@dataclass(slots=True)
class Judged:
    """A comment, each labeller's latest vote on each head (the newest last), and their consensus."""

    comment: Comment
    votes: dict[Head, dict[str | None, Any]] = field(default_factory=dict)
    labels: Labels = field(default_factory=dict)
    agreement: float = 1.0


def wording(comment: Comment) -> str:
    """The same for comments that differ only in case and spacing."""
    return " ".join(comment.text.lower().split())


def majority(head: Head, votes: Sequence[Any]) -> tuple[Any, float]:
    """The label with most votes, and its share of them. The newest vote breaks a tie; topics are voted on singly."""
    if head != "topics":
        label, count = Counter(reversed(votes)).most_common(1)[0] if len(votes) > 1 else (votes[0], 1)
        return label, count / len(votes)
    counts = Counter(topic for vote in votes for topic in vote)
    chosen = frozenset(topic for topic, count in counts.items() if 2 * count + (topic in votes[-1]) > len(votes))
    return chosen, min((max(count, len(votes) - count) / len(votes) for count in counts.values()), default=1.0)


def consensus(labelled: Iterable[Labelled]) -> list[Judged]:
    """The comments that have a label. A row without text is about the comment that has its id."""
    rows = list(labelled)
    judged: dict[tuple[str, str, str], Judged] = {}
    by_id: dict[tuple[str, str], Judged] = {}
    for row in rows:
        if row.comment is not None:
            key = row.feedback.org, row.feedback.id
            by_id[key] = judged.setdefault((*key, row.comment.text), Judged(row.comment))
    # Without its "Z", a time with no fraction of a second sorts before one that has.
    for row in sorted(rows, key=lambda row: (row.feedback.at or "").removesuffix("Z")):
        feedback, key = row.feedback, (row.feedback.org, row.feedback.id)
        about = by_id.get(key) if row.comment is None else judged[*key, row.comment.text]
        if about is None:
            continue
        for head in HEADS:
            if (label := getattr(feedback, head)) is not None:
                votes = about.votes.setdefault(head, {})
                votes.pop(feedback.labeller, None)
                votes[feedback.labeller] = frozenset(label) if head == "topics" else label
        if feedback.agreement is not None:
            about.agreement = feedback.agreement
    for about in judged.values():
        for head, votes in about.votes.items():
            about.labels[head], share = majority(head, list(votes.values()))
            about.agreement = min(about.agreement, share)
    return [about for about in judged.values() if about.labels]


def outputs_of(labels: Sequence[Labels]) -> Outputs:
    """The departments and topics that some comment has."""
    departments = {its["department"] for its in labels if "department" in its}
    topics = {topic for its in labels for topic in its.get("topics", ())}
    return Outputs(tuple(sorted(departments)), tuple(sorted(topics)))


def targets_of(labels: Sequence[Labels], outputs: Outputs) -> tuple[Floats, Bools]:
    """(comments, outputs) twice: what is true, and what is known. `outputs` must hold every label."""
    targets, known = np.zeros((len(labels), len(outputs)), np.float32), np.zeros((len(labels), len(outputs)), np.bool_)
    for head, span in outputs.heads.items():
        columns: dict[Any, int] = {name: column for column, name in enumerate(outputs.classes(head), span.start)}
        rows = [row for row, its in enumerate(labels) if head in its]
        known[rows, span] = True
        if head == "topics":
            for row in rows:
                targets[row, [columns[topic] for topic in labels[row][head]]] = 1
        elif head == "department":
            targets[rows, [columns[labels[row][head]] for row in rows]] = 1
        else:
            targets[rows, span.start] = [labels[row][head] for row in rows]
    return targets, known


def examples_of(judged: Sequence[Judged], organisation: Organisation) -> Examples:
    labels = [about.labels for about in judged]
    outputs = outputs_of(labels)
    targets, known = targets_of(labels, outputs)
    agreement = np.array([about.agreement for about in judged], np.float32)
    signatures = featurize([about.comment for about in judged])
    return Examples(signatures, outputs, targets, known, agreement, _folds(judged), organisation)


def _folds(judged: Sequence[Judged]) -> Ints:
    """Deals each class's wordings round the folds, so that a copy of a comment never validates it."""
    wordings = [wording(about.comment) for about in judged]
    classes = {
        text: (about.labels.get("department", ""), about.labels.get("complaint", False))
        for text, about in zip(wordings, judged, strict=True)
    }
    # Sorted from the end, since neighbours by their openings would be near copies.
    dealt = sorted(classes, key=lambda text: (classes[text], len(text) % 7, text[::-1]))
    fold_of = {text: place % FOLDS for place, text in enumerate(dealt)}
    return np.array([fold_of[text] for text in wordings], np.int32)


def data_quality(rows: int, judged: Sequence[Judged]) -> dict[str, Any]:
    """Counts only: it goes into the bundle's record, which holds no comment's text."""
    alike = defaultdict(list)
    for about in judged:
        alike[wording(about.comment)].append(about)
    copied = [copies for copies in alike.values() if len(copies) > 1]
    classes: dict[Head, Counter[str]] = {head: Counter() for head in HEADS}
    for about in judged:
        for head, label in about.labels.items():
            for name in label if head == "topics" else (label if head == "department" else "yes" if label else "no",):
                classes[head][name] += 1
    return {
        "rows": rows,
        "comments": len(judged),
        "duplicates": len(judged) - len(alike),
        "conflicting_duplicates": sum(
            any(len({about.labels[head] for about in copies if head in about.labels}) > 1 for head in HEADS)
            for copies in copied
        ),
        "conflicts": sum(any(len(set(votes.values())) > 1 for votes in about.votes.values()) for about in judged),
        "classes": {head: dict(sorted(counts.items())) for head, counts in classes.items() if counts},
        "small_classes": sorted(
            f"{head}: {name}" for head, counts in classes.items() for name in counts if counts[name] < SMALL_CLASS
        ),
    }
