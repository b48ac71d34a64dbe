"""Makes routed comments from signatures: the one path that the scorer and `earful triage` share."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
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


def orgs_in(signatures: Signatures) -> set[str]:
    return {comment.org for comment in signatures.comments}


class Router:
    """`watch` sees every batch's scores, with the bundle that made them."""

    def __init__(self, organisations: Organisations, watch: Callable[[Bundle, Scores], None] | None = None) -> None:
        self._organisations = organisations
        self._watch = watch
        self._unlisted = Policy(Organisation())
        self._policies: dict[str, Policy] = {}

    def route(self, signatures: Signatures, model: Model) -> list[Routed]:
        """A routed comment for each, in order. The comments must have their `received_at`."""
        return self.route_each(signatures, dict.fromkeys(orgs_in(signatures), model))

    def route_each(
        self, signatures: Signatures, models: Mapping[str, Model], for_review: Container[str] = ()
    ) -> list[Routed]:
        """As `route`, with a model for each organisation. Those `for_review` have a stand-in for their own."""
        groups: dict[tuple[Model, Policy, bool], int] = {}
        group_of = {
            org: groups.setdefault((model, self._policy(org), org in for_review), len(groups))
            for org, model in models.items()
        }
        if len(groups) == 1:
            return self._route(signatures, *next(iter(groups)))
        numbers = np.array([group_of[comment.org] for comment in signatures.comments], np.int64)
        order = np.argsort(numbers, kind="stable")
        routed: list[Routed] = []
        for group, rows in zip(groups, np.split(order, np.bincount(numbers).cumsum()), strict=False):
            routed += self._route(signatures.take(rows).compacted(), *group)
        return list(map(routed.__getitem__, np.argsort(order).tolist()))

    def _route(self, signatures: Signatures, model: Model, policy: Policy, for_review: bool) -> list[Routed]:
        comments, bundle = signatures.comments, model.bundle
        if not comments:
            return []
        scores = model.score(signatures)
        if self._watch:
            self._watch(bundle, scores)
        best = _best_first(scores.departments, min(SUGGESTIONS, len(bundle.departments)))
        department_score = scores.departments[np.arange(len(comments)), best[0]]
        complaint, compliment = scores.complaint >= 0.5, scores.compliment >= 0.5
        sure = scores.sure & scores.familiar & (not for_review)
        verdicts = Verdicts(complaint, compliment, bundle.departments, best[0], sure, department_score >= 0.5)
        decisions = policy.decide(signatures, verdicts)
        return list(
            map(
                Routed,
                [comment.id for comment in comments],
                [comment.org for comment in comments],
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
