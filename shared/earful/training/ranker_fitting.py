"""Learns a ranker's weights from cases whose candidates and features are already known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from earful.arrays import Bools
from earful.recommending.features import Candidates
from earful.recommending.lessons import Lesson
from earful.recommending.ranker import Ranking, Weights, ranking_of, shares_and_signs

Numbers = NDArray[np.float64]

FOLDS: Final = 5
# How hard the weights are pulled towards those that they start from. The firmest is first, and wins a tie.
FIRMNESSES: Final = (3.0, 0.3, 0.03)
SIGN_FIRMNESS: Final = 0.5
# People mark the article that helped far more readily than they say that none did. Where unanswered cases are a smaller
# share than this, answered ones with their answer taken away make it up, or the ranker would never offer nothing.
UNANSWERED_SHARE: Final = 0.15


@dataclass(frozen=True)
class Exercise:
    lesson: Lesson
    candidates: Candidates
    fold: int

    @cached_property
    def helped(self) -> Bools:
        return np.array([entry.id in self.lesson.helped for entry in self.candidates.entries], bool)


class _Choices(NamedTuple):
    """The exercises that prefer some candidates to others, end to end.

    A case with nothing but dismissals is not among them. People dismiss what was ranked first, so it would teach that
    a good match is a bad sign. It counts as a precedent against those articles.
    """

    features: Numbers
    helped: Bools
    owners: NDArray[np.intp]
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, exercises: Sequence[Exercise], width: int) -> "_Choices":
        telling = [one for one in exercises if one.helped.any() and not one.helped.all()]
        sizes = np.array([len(one.helped) for one in telling], np.intp)
        return cls(
            np.concatenate([np.empty((0, width)), *(one.candidates.features for one in telling)]),
            np.concatenate([np.empty(0, bool), *(one.helped for one in telling)]),
            np.repeat(np.arange(len(sizes)), sizes),
            np.cumsum(sizes) - sizes,
        )

    def loss(self, weights: Numbers) -> tuple[float, Numbers]:
        """The surprise that the answer is among those that helped, and its gradient."""
        scores = self.features @ weights
        odds = np.exp(np.maximum(scores - np.maximum.reduceat(scores, self.starts)[self.owners], -200))
        every, helped = np.add.reduceat(odds, self.starts), np.add.reduceat(odds * self.helped, self.starts)
        slopes = odds / every[self.owners] - odds * self.helped / helped[self.owners]
        return float(np.log(every / helped).sum()), slopes @ self.features


def cross_validated(exercises: Sequence[Exercise], start: Weights, threshold: float) -> tuple[Weights, list[Ranking]]:
    """The weights learnt from all, and each exercise as ranked by weights that were learnt without its fold."""
    width = len(start.features)
    folds = [[one for one in exercises if one.fold == fold] for fold in range(FOLDS)]
    rests = [[one for one in exercises if one.fold != fold] for fold in range(FOLDS)]
    choices = [(_Choices.of(fold, width), _Choices.of(rest, width)) for fold, rest in zip(folds, rests, strict=True)]

    def held_out_loss(firmness: float) -> float:
        return sum(fold.loss(_nearest(rest.loss, start.features, firmness))[0] for fold, rest in choices)

    firmness = min(FIRMNESSES, key=held_out_loss)
    without = [fitted(rest, start, firmness) for rest in rests]
    rankings = [ranking_of(one.candidates, without[one.fold], threshold) for one in exercises]
    return fitted(exercises, start, firmness), rankings


def fitted(exercises: Sequence[Exercise], start: Weights, firmness: float) -> Weights:
    features = _nearest(_Choices.of(exercises, len(start.features)).loss, start.features, firmness).tolist()
    judged = [one for one in exercises if one.lesson.answered is not None and one.candidates.entries]
    answered = [bool(one.helped.any()) for one in judged]
    lacking = (UNANSWERED_SHARE * len(judged) - answered.count(False)) / (1 - UNANSWERED_SHARE)
    robbed = [_without_answer(one) for one in judged if lacking > 0 and one.lesson.answered and not one.helped.all()]
    every = [*(one.candidates for one in judged), *robbed]
    signs = np.array([shares_and_signs(one, features)[1] for one in every]).reshape(-1, len(start.signs))
    truths = np.array(answered + [False] * len(robbed))
    counts = np.array([1.0] * len(judged) + [lacking / len(robbed) for _ in robbed])

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        logits = signs @ weights
        return float(counts @ (np.logaddexp(0, logits) - truths * logits)), (counts * (expit(logits) - truths)) @ signs

    return Weights(tuple(features), tuple(_nearest(loss, start.signs, SIGN_FIRMNESS, has_bias=True).tolist()))


def _without_answer(exercise: Exercise) -> Candidates:
    every, rest = exercise.candidates, ~exercise.helped
    entries = list(compress(every.entries, rest))
    return every._replace(entries=entries, features=every.features[rest], covered=every.covered[rest])


def _nearest(
    loss: Callable[[Numbers], tuple[float, Numbers]], start: Sequence[float], firmness: float, *, has_bias: bool = False
) -> Numbers:
    """The weights with the least loss, counting their distance from `start`.

    None but a leading bias falls below zero: a better match never lowers an article, whatever a small sample suggests.
    """

    def pulled(weights: Numbers) -> tuple[float, Numbers]:
        amount, gradient = loss(weights)
        away = weights - start
        return amount + firmness / 2 * float(away @ away), gradient + firmness * away

    bounds = [(None if has_bias and place == 0 else 0, None) for place in range(len(start))]
    return np.asarray(minimize(pulled, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x)
