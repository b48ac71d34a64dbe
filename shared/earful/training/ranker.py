"""Learning rankers: the global one from the project's own help centres, and an organisation's from its feedback."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from earful.errors import Unusable
from earful.events import Article, Labelled
from earful.models.bundle import Bundle
from earful.recommending.cases import cases_of
from earful.recommending.evaluation import NO_LESSONS, figures_of, place_of, rankings_of
from earful.recommending.features import FEATURES, candidates_for
from earful.recommending.glossary import Glossary
from earful.recommending.knowledge import Edition, KnowledgeBase
from earful.recommending.lessons import Lesson, lessons_of
from earful.recommending.precedents import Precedent, Precedents
from earful.recommending.query import query_of
from earful.recommending.ranker import KIND, SIGNS, Ranker, Ranking, Weights, has_ranker, ranker_part
from earful.training.pretrained import pretrained_vectors
from earful.training.ranker_corpus import Centre, centres, reshaped
from earful.training.ranker_fitting import FOLDS, Exercise, cross_validated, fitted
from earful.training.ranker_glossary import glossary_part

# The latest cases teach the weights. Earlier ones can still be precedents.
MAX_EXERCISES: Final = 4000
# The project's help centres are model-written and each case is seen in several shapes, so they move the weights little.
GLOBAL_FIRMNESS: Final = 20.0

# Where the global weights start. The help centres have no history, so those of LIKENESSES stay as they are here.
_START: Final = (
    dict.fromkeys(FEATURES, 0.5)
    | dict.fromkeys(("entities", "phrases", "title_covered", "no_other_entity", "subject_meaning"), 1.0)
    | {"words": 2.0, "words_or_relatives": 2.0, "sentence": 1.5, "passage": 3.0, "title_near": 2.0}
    | {"opening_meaning": 3.0, "passage_meaning": 2.0, "focus_words": 1.0, "focus_meaning": 2.0}
    | {"long_page_sentence": 3.0, "long_page_passage": 2.5, "long_page_proximity": 3.0}
    | {"long_page_phrases": 1.5, "long_page_quotation": 1.5, "folder": 2.0}
    | {"solved_words": 6.0, "solved_meaning": 6.0, "solved_terms": 3.0, "not_dismissed": 20.0}
)


def with_global_ranker(bundle: Bundle) -> Bundle:
    glossary = glossary_part(pretrained_vectors())
    weights = global_weights(centres(), Glossary.of(glossary))
    return bundle.with_part(ranker_part(weights, Precedents.of([]), glossary, shared=True))


def global_weights(written: list[Centre], glossary: Glossary) -> Weights:
    exercises = [
        exercise
        for articles, lessons in reshaped(written)
        for exercise in exercises_of(lessons, KnowledgeBase(articles).edition, glossary, Precedents.of([]))
    ]
    return fitted(exercises, Weights(tuple(_START.values()), (0.0,) * len(SIGNS)), GLOBAL_FIRMNESS)


def teaches_ranker(labelled: Sequence[Labelled]) -> bool:
    return any(row.comment and (row.feedback.articles is not None or row.feedback.dismissed) for row in labelled)


def with_ranker(bundle: Bundle, labelled: Sequence[Labelled], articles: Sequence[Article], base: Bundle) -> Bundle:
    """`bundle` with a ranker learnt from one organisation's feedback, starting from that of `base`."""
    edition = KnowledgeBase(articles).edition
    lessons = lessons_of(labelled, edition)
    return _with_learnt(bundle, lessons, lessons, edition, Ranker(base))


def challenge_ranker(
    champion: Bundle,
    bundle: Bundle,
    learn: Sequence[Labelled],
    held_out: Sequence[Labelled],
    articles: Sequence[Article],
    base: Bundle,
) -> Bundle | None:
    """`bundle` with a ranker learnt from `learn`, if that beats the champion's on `held_out`.

    The held-out cases teach no weight. They do become precedents, so that no feedback is wasted, and each is judged
    without its own.
    """
    edition = KnowledgeBase(articles).edition
    lessons, tests = lessons_of(learn, edition), lessons_of(held_out, edition)
    if not lessons or not tests:
        return None
    challenger = _with_learnt(bundle, lessons, lessons + tests, edition, Ranker(base))
    theirs, ours = (
        rankings_of(Ranker(one if has_ranker(one) else base), tests, edition) for one in (champion, challenger)
    )
    if _merit(tests, ours) < _merit(tests, theirs) or _surprise(tests, ours) >= _surprise(tests, theirs):
        return None
    gate = {"champion": figures_of(tests, theirs), "challenger": figures_of(tests, ours)}
    return challenger.with_record(ranker_gate=gate)


def keep_ranker(bundle: Bundle, champion: Bundle) -> Bundle:
    part = champion.part(KIND)
    records = {name: champion.record[name] for name in ("ranker", "ranker_gate") if name in champion.record}
    return bundle.with_part(part).with_record(**records) if part and has_ranker(champion) else bundle


def exercises_of(lessons: list[Lesson], edition: Edition, glossary: Glossary, precedents: Precedents) -> list[Exercise]:
    """The scorer's intent and topics are left out: it may have been trained on these very cases' labels."""
    return [
        Exercise(lesson, candidates_for(case, edition, glossary, precedents, labelled=True), case.fingerprint % FOLDS)
        for lesson, case in zip(lessons, cases_of([lesson.comment for lesson in lessons]), strict=True)
    ]


def _with_learnt(
    bundle: Bundle, lessons: list[Lesson], history: list[Lesson], edition: Edition, base: Ranker
) -> Bundle:
    if not lessons or not len(edition):
        raise Unusable(NO_LESSONS)
    lessons = lessons[-MAX_EXERCISES:]
    exercises = exercises_of(lessons, edition, base.glossary, _precedents(lessons, edition, base.glossary))
    weights, rankings = cross_validated(exercises, base.weights, base.threshold)
    part = ranker_part(weights, _precedents(history, edition, base.glossary), base.part.needs[0])
    return bundle.with_part(part).with_record(ranker=figures_of(lessons, rankings))


def _precedents(lessons: list[Lesson], edition: Edition, glossary: Glossary) -> Precedents:
    precedents = []
    for lesson, case in zip(lessons, cases_of([lesson.comment for lesson in lessons]), strict=True):
        if len(case.terms):
            query = query_of(case, edition.frequencies, glossary)
            names = sorted(lesson.helped | lesson.dismissed)
            precedents += [Precedent(query, case.fingerprint, name, name in lesson.helped) for name in names]
    return Precedents.of(precedents)


def _merit(lessons: list[Lesson], rankings: list[Ranking]) -> float:
    """The reciprocal rank of what helped, and a point for each case rightly offered nothing."""
    return sum(
        ranking.offered / place_of(lesson, ranking) + (lesson.answered is False and not ranking.offered)
        for lesson, ranking in zip(lessons, rankings, strict=True)
    )


def _surprise(lessons: list[Lesson], rankings: list[Ranking]) -> float:
    """The log loss of the match probabilities."""
    likelihoods = []
    for lesson, ranking in zip(lessons, rankings, strict=True):
        names = lesson.helped or (lesson.dismissed if lesson.answered is None else None)
        given = float(ranking.probabilities[[names is None or entry.id in names for entry in ranking.entries]].sum())
        likelihoods.append(given if lesson.answered else 1 - given)
    return float(-np.log(np.maximum(likelihoods, 1e-3)).sum())
