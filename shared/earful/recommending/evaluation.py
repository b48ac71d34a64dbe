"""How well a ranker does on labelled cases."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from earful.arrays import Bools, Floats
from earful.errors import Unusable
from earful.events import Article, Labelled
from earful.models.bundle import Bundle
from earful.quality.metrics import _measured
from earful.recommending.knowledge import Edition, KnowledgeBase
from earful.recommending.lessons import Lesson, lessons_of
from earful.recommending.ranker import Ranker, Ranking

Figures = dict[str, float | int | None]

HITS: Final = (1, 3, 5)
NO_LESSONS: Final = "no case has `articles` or `dismissed` labels that name the articles given"


def evaluate_ranker(bundle: Bundle, labelled: Sequence[Labelled], articles: Sequence[Article]) -> Figures:
    edition = KnowledgeBase(articles).edition
    if not (lessons := lessons_of(labelled, edition)):
        raise Unusable(NO_LESSONS)
    return figures_of(lessons, rankings_of(Ranker(bundle), lessons, edition))


def rankings_of(ranker: Ranker, lessons: Sequence[Lesson], edition: Edition) -> list[Ranking]:
    cases = ranker.cases([lesson.comment for lesson in lessons])
    return [ranker.rank(case, edition, labelled=True) for case in cases]


def place_of(lesson: Lesson, ranking: Ranking) -> float:
    """Of the first article that helped, from 1. Infinite if no candidate did."""
    return next((place for place, entry in enumerate(ranking.entries, 1) if entry.id in lesson.helped), np.inf)


def figures_of(lessons: Sequence[Lesson], rankings: Sequence[Ranking]) -> Figures:
    """Hits and MRR are over the answerable cases, where offering nothing is a miss.

    Precision, recall, F1 and the areas are over pairs of case and candidate, where a match is a probability of a half
    or more. An article that helped and was no candidate counts as a pair with a probability of zero.
    """
    pairs = list(zip(lessons, rankings, strict=True))
    places = np.array([place_of(lesson, ranking) for lesson, ranking in pairs if lesson.answered])
    offered = np.array([ranking.offered for lesson, ranking in pairs if lesson.answered], bool)
    shown = np.where(offered, places, np.inf)
    truths: list[bool] = []
    scores: list[float] = []
    for lesson, ranking in pairs:
        given = dict(zip((entry.id for entry in ranking.entries), ranking.probabilities.tolist(), strict=True))
        judged = lesson.dismissed if lesson.answered is None else lesson.helped | given.keys()
        truths += [name in lesson.helped for name in judged]
        scores += [given.get(name, 0.0) for name in judged]
    return {
        "cases": len(lessons),
        "answerable": len(places),
        **{f"hit@{top}": _share(shown <= top) for top in HITS},
        "mrr": _share(1 / shown),
        "candidate_recall": _share(places < np.inf),
        **_pair_figures(np.array(truths, bool), np.array(scores, np.float32)),
        "rightly_silent": _share([not ranking.offered for lesson, ranking in pairs if lesson.answered is False]),
        "wrongly_silent": _share(~offered),
    }


def _share(values: Sequence[bool] | NDArray[Any]) -> float | None:
    return round(float(np.mean(values)), 4) if len(values) else None


def _pair_figures(truths: Bools, scores: Floats) -> Figures:
    figures, _ = _measured(scores, scores >= 0.5, truths)
    return {name: figures[name] for name in ("precision", "recall", "f1", "roc_auc", "pr_auc")}
