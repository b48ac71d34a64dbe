"""The learners that stand on word vectors: the convolutional network, and a small layer for those with few labels."""

import logging
from itertools import count
from typing import TYPE_CHECKING, Final

import numpy as np
from scipy.sparse import csr_array

from earful.arrays import Bools, Floats
from earful.models.convolution import WIDTH, Network, convolution_part
from earful.models.outputs import FIRST_DEPARTMENT
from earful.models.parts import Part
from earful.models.pooling import pooling_part
from earful.models.vectors import DIMENSIONS, vectors_of
from earful.models.windows import FILTERS
from earful.training.blend import Voice, best_blend
from earful.training.examples import FOLDS, Examples, Learned, Learner, Progress
from earful.training.fit import Setting, regression
from earful.training.pretrained import LOST, pretrained_vectors, spelled_vectors

if TYPE_CHECKING:
    from earful.training.lessons import Lessons

log = logging.getLogger(__name__)

# A network takes 9 MB in every scorer and seconds to train, which fewer comments than this do not repay.
LEAST_NETWORK_COMMENTS: Final = 500
MOST_POOLING_COMMENTS: Final = 1_500
POOLING_STRENGTH: Final = 10.0
# It takes this many labels to tell how far the starter corpus's complaints agree with an organisation's.
LEAST_AGREEING_COMMENTS: Final = 200
# Training time goes with the places for pieces in all the batches. These bound one fit, and the validating fits.
MOST_FIT_PLACES: Final = 4e6
MOST_VALIDATION_PLACES: Final = 6e6

_STAGE: Final = "Convolutional network"


def learn_convolution(examples: Examples, progress: Progress, /) -> Learned | None:
    speaks = _speaks(examples)
    if not speaks.any() or (len(examples) < LEAST_NETWORK_COMMENTS and examples.organisation.method != "cnn"):
        return None
    # JAX takes longer to import than a small organisation takes to train.
    from earful.training.convolution import Recipe, Trainer

    part, notes = _vectors(examples, progress)
    vectors, every, lessons = vectors_of(part), np.arange(len(examples)), lessons_of(examples, part)
    trainer = Trainer(lessons, vectors.rows, Recipe())
    steps = trainer.steps(lessons.mixed(every), MOST_FIT_PLACES)
    fold_steps = steps * (FOLDS - 1) // FOLDS
    folds = int(np.clip(MOST_VALIDATION_PLACES // (fold_steps * trainer.places), 1, FOLDS))
    done = count(1)

    def stepped() -> None:
        progress(_STAGE, next(done) / (steps + folds * fold_steps))

    held_out, validated = np.zeros((len(examples), lessons.targets.shape[1]), np.float32), examples.folds < folds
    for fold in range(folds):
        unseen, seen = every[examples.folds == fold], every[examples.folds != fold]
        if len(unseen) and len(seen):
            held_out[unseen] = trainer.logits(trainer.fit(lessons.mixed(seen), fold_steps, stepped), unseen)
    weights = trainer.fit(lessons.mixed(every), steps, stepped)
    kept = kept_outputs(examples, held_out, validated)
    progress(_STAGE, 1)
    notes |= {"filters": FILTERS, "width": WIDTH, "steps": steps, "folds": folds}
    return Learned(network_part(weights, kept, part), speaks, held_out @ kept, validated, notes)


def lessons_of(examples: Examples, part: Part) -> "Lessons":
    # The starter corpus is read by a module that trains, and so imports this one.
    from earful.training.lessons import Lessons

    lessons = Lessons.of(examples, vectors_of(part))
    if part.meta["source"] and examples.known[:, :FIRST_DEPARTMENT].sum(axis=0).max() >= LEAST_AGREEING_COMMENTS:
        return lessons.with_starter(examples, vectors_of(part))
    return lessons


def network_part(weights: dict[str, Floats], kept: Floats, vectors: Part) -> Part:
    outputs = {name: weights[name] @ kept for name in ("layer", "upper", "bias")}
    return convolution_part(Network(**weights | outputs), vectors)


def kept_outputs(examples: Examples, held_out: Floats, validated: Bools) -> Floats:
    """(the network's outputs, the organisation's): its own, plus the starter corpus's as far as they prove to agree."""
    own = len(examples.outputs)
    kept = np.eye(held_out.shape[1], own, dtype=np.float32)
    for head in ("complaint", "compliment") if len(kept) > own else ():
        column = examples.outputs.heads[head].start
        rows, columns = validated & examples.known[:, column], [column, own + column]
        if rows.sum() >= LEAST_AGREEING_COMMENTS:
            voices = {str(at): Voice(held_out[rows, at, None], np.ones(1, np.bool_)) for at in columns}
            blend = best_blend(head, voices, examples.targets[rows, column, None], set(voices), biased=True)
            kept[columns, column] = [blend.weights[name][0] for name in voices]
    return kept


def learn_pooling(examples: Examples, progress: Progress, /) -> Learned | None:
    if len(examples) > MOST_POOLING_COMMENTS or examples.organisation.method == "cnn":
        return None
    part = pretrained_vectors(progress)
    if part is None:
        log.warning(LOST)
        return None
    features = np.pad(vectors_of(part).pooled(examples.signatures), [(0, 0), (0, 1)], constant_values=1)
    weights, held_out = np.zeros((DIMENSIONS + 1, len(examples.outputs)), np.float32), np.zeros_like(examples.targets)
    matrix, speaks = csr_array(features), _speaks(examples)
    for head, span in examples.outputs.heads.items():
        if problem := regression(examples, head, matrix):
            weights[:, span], without_fold = problem.fitted(Setting(POOLING_STRENGTH, 0))
            for fold, its_weights in enumerate(without_fold):
                held_out[examples.folds == fold, span] = features[examples.folds == fold] @ its_weights
    if not speaks.any():
        return None
    layer = pooling_part(weights[:-1].T, weights[-1], part)
    return Learned(layer, speaks, held_out, np.ones(len(examples), np.bool_), {"vectors": part.meta["source"]})


def _speaks(examples: Examples) -> Bools:
    """The outputs of the heads whose labels differ."""
    speaks = np.zeros(len(examples.outputs), np.bool_)
    for span in examples.outputs.heads.values():
        targets = examples.targets[examples.known[:, span].any(axis=1), span]
        speaks[span] = len(targets) and np.ptp(targets, axis=0).any()
    return speaks


def _vectors(examples: Examples, progress: Progress) -> tuple[Part, dict[str, object]]:
    if part := pretrained_vectors(progress):
        return part, {"vectors": part.meta["source"]}
    if len(examples) > MOST_POOLING_COMMENTS or examples.organisation.method == "cnn":
        log.warning(LOST)
    return spelled_vectors(examples.signatures), {"vectors": None, "warning": LOST}


LEARNERS: Final[dict[str, Learner]] = {"pooling": learn_pooling, "convolution": learn_convolution}
