"""The `distil` method's network: it learns from the labels, and from a fine-tuned transformer's view of many more."""

import logging
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Final

import numpy as np

from earful.arrays import Bools, Floats, Ints, Longs
from earful.models.chances import chances_of
from earful.models.parts import Part
from earful.models.vectors import vectors_of
from earful.settings import load
from earful.training.blend import Voice, best_blend
from earful.training.convolution import Recipe, Trainer
from earful.training.examples import Examples, Learned, Progress
from earful.training.lessons import Lessons
from earful.training.network import kept_outputs, learn_convolution, lessons_of, network_part
from earful.training.pretrained import VectorSettings, read_encoder
from earful.training.teacher import Teacher
from earful.training.variations import variations

log = logging.getLogger(__name__)

# One fold validates, and with fewer comments than this it is too small to set thresholds on.
LEAST_COMMENTS: Final = 1_000
MADE_UP_PIECES: Final = 7e5
STUDENT_PLACES: Final = 4e6
LABEL_REPEATS: Final = 2


def learn_distilled(examples: Examples, progress: Progress, /) -> Learned | None:
    """The teacher never sees fold 0. If it does not help the network there, the untaught network is given."""
    untaught = learn_convolution(examples, progress)
    if untaught is None or not untaught.notes["vectors"] or len(examples) < LEAST_COMMENTS:
        log.warning("no teacher is used: that takes %d labelled comments and pretrained vectors", LEAST_COMMENTS)
        return untaught
    [part], every, validated = untaught.part.needs, np.arange(len(examples)), examples.folds == 0
    lessons, seen = lessons_of(examples, part), every[~validated]
    made_up, chances = _teachings(examples, part, seen, progress)
    trainer = Trainer(lessons.with_made_up(made_up, chances), vectors_of(part).rows, Recipe())
    steps, done = round(STUDENT_PLACES / trainer.places), count(1)

    def taught(rows: Longs) -> dict[str, Floats]:
        mixed = np.append(np.tile(lessons.mixed(rows), LABEL_REPEATS), len(lessons.texts) + np.arange(len(made_up)))
        return trainer.fit(mixed, steps, lambda: progress("Teaching the network", next(done) / (2 * steps)))

    held_out = np.zeros((len(examples), lessons.targets.shape[1]), np.float32)
    held_out[validated] = trainer.logits(taught(seen), every[validated])
    kept = kept_outputs(examples, held_out, validated)
    before, after = (_loss(examples, logits, validated) for logits in (untaught.held_out, held_out @ kept))
    notes = untaught.notes | {"teacher": {"made_up": len(made_up), "loss_before": before, "loss_after": after}}
    if after >= before:
        log.warning("the teacher did not help on held-out comments, so the network is left untaught")
        return replace(untaught, notes=notes)
    network = network_part(taught(every), kept, part)
    return Learned(network, untaught.speaks, held_out @ kept, validated, notes | {"steps": steps, "folds": 1})


def _teachings(examples: Examples, part: Part, rows: Longs, progress: Progress) -> tuple[list[Ints], Floats]:
    """Comments made up from these rows, and the chances that a teacher who has learned from them gives each."""
    vectors = vectors_of(part)
    lessons = Lessons.of(examples, vectors)
    teacher = Teacher(read_encoder(load(VectorSettings).vectors), vectors.vocabulary(), lessons)
    teacher.learn(rows, partial(progress, "Fine-tuning the teacher"))
    made_up = variations([lessons.texts[row] for row in rows.tolist()], vectors.rows, MADE_UP_PIECES)
    return made_up, chances_of(teacher.logits(made_up, partial(progress, "Asking the teacher")), examples.outputs)


def _loss(examples: Examples, logits: Floats, validated: Bools) -> float:
    """In nats a comment, over all the heads, once the logits are calibrated."""
    total = 0.0
    for head, span in examples.outputs.heads.items():
        if (rows := validated & examples.known[:, span].any(axis=1)).any():
            voices = {"network": Voice(logits[rows, span], np.ones(span.stop - span.start, np.bool_))}
            total += best_blend(head, voices, examples.targets[rows, span], set(voices), biased=True).loss
    return round(total / int(validated.sum()), 4)
