"""Makes routed comments from signatures: the one path that the scorer and `earful triage` share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, repeat

import numpy as np

from earful.arrays import Bools, Floats, Longs
from earful.compiled import kernel
from earful.events import Routed
from earful.models.bundle import Bundle
from earful.models.model import Model, Scores
from earful.organisations import Organisation, Organisations
from earful.routing.policy import Policy, Verdicts
from earful.signatures.batch import Signatures

SUGGESTIONS = 3


def by_organisation(signatures: Signatures) -> Iterator[tuple[str, Sequence[int], Signatures]]:
    """Each organisation in a batch, with its rows and their signatures."""
    orgs = [comment.org for comment in signatures.comments]
    if orgs and orgs.count(orgs[0]) == len(orgs):
        yield orgs[0], range(len(orgs)), signatures
        return
    rows: dict[str, list[int]] = defaultdict(list)
    for row, org in enumerate(orgs):
        rows[org].append(row)
    for org, its_rows in rows.items():
        yield org, its_rows, signatures.take(np.array(its_rows))


class Router:
    def __init__(self, organisations: Organisations) -> None:
        self._organisations = organisations
        self._unlisted = Policy(Organisation())
        self._policies: dict[str, Policy] = {}

    def route(self, signatures: Signatures, model: Model) -> list[Routed]:
        """The comments must be one organisation's, and have their `received_at`."""
        return self.decide(signatures, model.score(signatures), model.bundle)

    def decide(self, signatures: Signatures, scores: Scores, bundle: Bundle, *, unsure: bool = False) -> list[Routed]:
        """`unsure` sends every comment to review, as when the bundle stands in for one that cannot be had."""
        comments = signatures.comments
        if not comments:
            return []
        best = _best_first(scores.departments, min(SUGGESTIONS, len(bundle.departments)))
        department_score = scores.departments[np.arange(len(comments)), best[0]]
        complaint, compliment = scores.complaint >= 0.5, scores.compliment >= 0.5
        sure = scores.sure & scores.familiar & (not unsure)
        verdicts = Verdicts(complaint, compliment, bundle.departments, best[0], sure, department_score >= 0.5)
        decisions = self._policy(comments[0].org).decide(signatures, verdicts)
        return list(
            map(
                Routed,
                [comment.id for comment in comments],
                repeat(comments[0].org),
                comments,
                complaint.tolist(),
                _shortened(scores.complaint),
                compliment.tolist(),
                decisions.departments,
                _shortened(department_score),
                zip(*np.array(bundle.departments, object)[best].tolist(), strict=True),
                _labels_of(scores.topics, bundle.topics),
                decisions.routes,
                decisions.priorities,
                decisions.dues,
                decisions.responses,
                scores.reasons,
                repeat(bundle.name),
                repeat(0),
            )
        )

    def _policy(self, org: str) -> Policy:
        organisation = self._organisations.listed().get(org)
        if organisation is None:
            return self._unlisted
        if org not in self._policies or self._policies[org].organisation is not organisation:
            self._policies[org] = Policy(organisation)
        return self._policies[org]


def _shortened(scores: Floats) -> list[float]:
    """To four places, and downwards, so that a score under a half never shows as 0.5."""
    shortened: list[float] = (np.floor(scores.astype(np.float64) * 10_000) / 10_000).tolist()
    return shortened


def _labels_of(chosen: Bools, labels: Sequence[str]) -> Iterator[tuple[str, ...]]:
    if not labels:
        return repeat(())
    rows = np.ascontiguousarray(chosen).view(f"S{len(labels)}").ravel().tolist()
    return map({row: tuple(compress(labels, row)) for row in set(rows)}.__getitem__, rows)


@kernel
def _best_first(scores: Floats, count: int) -> Longs:
    """Shape (count, rows): the columns of each row's highest scores."""
    best, row_scores = np.zeros((count, len(scores)), np.int64), np.empty(scores.shape[1], np.float32)
    for row in range(len(scores)):
        for column in range(len(row_scores)):
            row_scores[column] = scores[row, column]
        for place in range(count):
            top, top_score = 0, np.float32(-1)
            for column in range(len(row_scores)):
                top = column if row_scores[column] > top_score else top
                top_score = max(top_score, row_scores[column])
            best[place, row], row_scores[top] = top, -1
    return best
