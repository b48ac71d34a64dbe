"""Turns the features of a case's candidates into the probability that each answers it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Final, NamedTuple

import msgspec
import numpy as np

from earful.arrays import Floats
from earful.errors import Unusable
from earful.events import Comment, Recommendation, Recommended, Score
from earful.models.bundle import Bundle
from earful.models.model import Model
from earful.models.parts import Part
from earful.recommending.cases import Case, scored_cases
from earful.recommending.features import FEATURES, FEATURES_VERSION, Candidates, candidates_for
from earful.recommending.glossary import Glossary
from earful.recommending.knowledge import Edition, Entry
from earful.recommending.precedents import Precedents
from earful.settings import load

KIND: Final = "ranker"
SIGNS: Final = (
    "bias",
    "score",
    "share",
    "covered",
    "known",
    "passage_meaning",
    "focus_words",
    "focus_meaning",
    "solved_meaning",
)
# Texts that share no word come this near in meaning by chance.
CHANCE_COSINE: Final = 0.25

_EVIDENCE: Final = list(map(FEATURES.index, ("words_or_relatives", "solved_words", "focus_meaning")))
_FEATURES_AS_SIGNS: Final = [FEATURES.index(sign) for sign in SIGNS if sign in FEATURES]


class RankerSettings(msgspec.Struct, frozen=True):
    """Nothing is offered when the probability that any article answers the case is below the threshold."""

    recommend_threshold: Score = 0.35


class Weights(msgspec.Struct, frozen=True):
    """`features` share a case out among its candidates. `signs` give the probability that any of them answers it."""

    features: tuple[float, ...]
    signs: tuple[float, ...]
    version: int = FEATURES_VERSION


class Ranking(NamedTuple):
    """Every candidate, best first."""

    entries: list[Entry]
    probabilities: Floats
    offered: bool


def shares_and_signs(candidates: Candidates, weights: Sequence[float]) -> tuple[Floats, list[float]]:
    """Each candidate's share of the case, and the SIGNS that the best one is an answer at all."""
    scores = candidates.features @ np.asarray(weights, np.float32)
    best = int(scores.argmax())
    shares = np.exp(scores - scores[best])
    shares /= shares.sum()
    signs = (1, scores[best] / 10, shares[best], candidates.covered[best], candidates.known)
    return shares, [*map(float, signs), *candidates.features[best, _FEATURES_AS_SIGNS].tolist()]


def ranking_of(candidates: Candidates, weights: Weights, threshold: float) -> Ranking:
    if not candidates.entries:
        return Ranking([], np.empty(0, np.float32), False)
    shares, signs = shares_and_signs(candidates, weights.features)
    answered = (1 + math.tanh(float(np.dot(signs, weights.signs)) / 2)) / 2
    order = np.argsort(-shares, kind="stable")
    entries = [candidates.entries[row] for row in order.tolist()]
    words, solved, meaning = candidates.features[order[0], _EVIDENCE].tolist()
    matches_at_all = words > 0 or solved > 0 or meaning > CHANCE_COSINE
    return Ranking(entries, shares[order] * answered, matches_at_all and answered >= threshold)


def ranker_part(weights: Weights, precedents: Precedents, glossary: Part, *, shared: bool = False) -> Part:
    meta = {"weights": msgspec.to_builtins(weights), "articles": precedents.articles}
    return Part(KIND, meta, precedents.arrays._asdict(), shared, (glossary,))


def has_ranker(bundle: Bundle) -> bool:
    """False too if it was learnt on other features than this Earful's."""
    part = bundle.part(KIND)
    return part is not None and part.meta["weights"]["version"] == FEATURES_VERSION


class Ranker:
    """A bundle's ranker, ready to serve. Any number of threads may use it."""

    def __init__(self, bundle: Bundle) -> None:
        part = bundle.part(KIND)
        if part is None or not has_ranker(bundle):
            raise Unusable(f"the bundle {bundle.name} has no ranker that this Earful can use: train it again")
        self.bundle = bundle
        self.part = part
        self.weights = msgspec.convert(part.meta["weights"], Weights)
        self.threshold = load(RankerSettings).recommend_threshold
        self.glossary = Glossary.of(part.needs[0])
        self.precedents = Precedents(part.meta["articles"], part.arrays)

    @property
    def nbytes(self) -> int:
        return self._model.nbytes

    def cases(self, comments: Sequence[Comment]) -> list[Case]:
        """Scores the comments, for those callers that have no routed event to take the intent and topics from."""
        return scored_cases(comments, self._model)

    def rank(self, case: Case, edition: Edition, *, labelled: bool = False, least: int = 0) -> Ranking:
        candidates = candidates_for(case, edition, self.glossary, self.precedents, labelled=labelled, least=least)
        return ranking_of(candidates, self.weights, self.threshold)

    def recommend(self, comment: Comment, case: Case, edition: Edition, top: int) -> Recommendation:
        """`edition` must be the knowledge base of the comment's organisation."""
        entries, probabilities, offered = self.rank(case, edition, least=top)
        best = zip(entries, probabilities[: top if offered else 0].tolist(), strict=False)
        articles = [Recommended(entry.id, entry.title, entry.url, round(score, 4)) for entry, score in best]
        return Recommendation(comment.id, comment.org, self.bundle.name, articles)

    @cached_property
    def _model(self) -> Model:
        return Model(self.bundle)
