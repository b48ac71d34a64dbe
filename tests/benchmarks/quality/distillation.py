"""Whether the network gains from a teacher: MiniLM, fine-tuned on the same labels, scoring made-up comments for it."""

import time
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from earful.events import Comment
from earful.models.outputs import probabilities
from earful.models.vectors import vectors_of
from earful.organisations import Organisation
from earful.signatures.featurizer import featurize
from earful.training.consensus import consensus, examples_of
from earful.training.convolution import Recipe, Trainer
from earful.training.encoder import by_length, encode
from earful.training.lessons import Lessons
from earful.training.network import MOST_FIT_PLACES
from earful.training.pretrained import VectorSettings, pretrained_vectors, read_encoder
from tests.benchmarks.minilm import pieces_of
from tests.benchmarks.quality.tasks import HEADS, Answer, Marked, show
from tests.corpora import as_labelled

EPOCHS = 3
LEARNING_RATES = {"encoder": 1e-4, "layer": 3e-3, "bias": 3e-3}
MADE_UP_A_COMMENT = 3
DROPPED_SHARE = 0.2


class Teacher:
    def __init__(self, texts, examples):
        self._encoder = encoder = read_encoder(VectorSettings().vectors)
        self._heads, numbers, random = examples.outputs.heads, self._numbers(texts), np.random.default_rng(0)
        batches = [it for _ in range(EPOCHS) for it in by_length(numbers, random.permutation(len(texts)))]
        shares = (examples.targets.sum(axis=0) + 1) / (examples.known.sum(axis=0) + 2)
        self._weights = {
            "encoder": {name: array for name, array in encoder.weights.items() if name.startswith("encoder.")},
            "layer": jnp.zeros((encoder.embeddings().shape[1], len(shares))),
            "bias": jnp.log(shares / (1 - shares)),
        }
        schedule = partial(optax.warmup_cosine_decay_schedule, 0, warmup_steps=20, decay_steps=len(batches))
        optimisers = {name: optax.adam(schedule(peak_value=rate)) for name, rate in LEARNING_RATES.items()}
        optimiser = optax.multi_transform(optimisers, {name: name for name in optimisers})

        @jax.jit
        def step(weights, state, frozen, framed, targets, known):
            def loss(weights):
                logits, span = self._logits(weights, frozen, framed), self._heads["department"]
                losses = optax.sigmoid_binary_cross_entropy(logits, targets)
                if span.start < span.stop:
                    losses = losses.at[:, span].set(-jax.nn.log_softmax(logits[:, span]) * targets[:, span])
                return jnp.sum(losses * known)

            updates, state = optimiser.update(jax.grad(loss)(weights), state, weights)
            return optax.apply_updates(weights, updates), state

        state = optimiser.init(self._weights)
        for place in random.permutation(len(batches)):
            rows, length = batches[place]
            lesson = (
                encoder.framed([numbers[row] for row in rows], length),
                examples.targets[rows],
                examples.known[rows],
            )
            self._weights, state = step(self._weights, state, encoder.weights, *lesson)

    def logits(self, texts):
        numbers, logits = self._numbers(texts), np.empty((len(texts), len(self._weights["bias"])), np.float32)
        for rows, length in by_length(numbers, np.arange(len(texts))):
            framed = self._encoder.framed([numbers[row] for row in rows], length)
            logits[rows] = self._logits(self._weights, self._encoder.weights, framed)
        return logits

    def chances(self, texts):
        logits = self.logits(texts)
        return np.hstack([probabilities(head, logits[:, at]) for head, at in self._heads.items() if at.start < at.stop])

    def _logits(self, weights, frozen, framed):
        vectors = encode(frozen | weights["encoder"], framed, self._encoder.layers, self._encoder.heads)
        return vectors @ weights["layer"] + weights["bias"]

    @staticmethod
    def _numbers(texts):
        return [np.array(pieces_of(text)[1:-1], np.int32) for text in texts]


def measure(splits, options):
    rows = []
    for split in splits:
        judged, tests = consensus(as_labelled(split.train)), [row.comment for row in as_labelled(split.test)]
        examples, texts = examples_of(judged, Organisation()), [about.comment.text for about in judged]
        start = time.process_time()
        teacher, made_up = Teacher(texts, examples), _made_up(texts)
        taught = _student(examples, made_up, teacher.chances(made_up), tests)
        seconds = time.process_time() - start
        alone = _student(examples, [], examples.targets[:0], tests)
        for head in HEADS[split.corpus]:
            span, classes = examples.outputs.heads[head], list(examples.outputs.classes(head))
            answers = (
                Answer(classes, it[:, span]) for it in (alone, taught, teacher.logits([it.text for it in tests]))
            )
            cells = [Marked(split.test, head, answer).with_interval() for answer in answers]
            rows.append([f"{split.corpus} {head}", *cells, f"{seconds:.0f} s"])
    show("Accuracy, or micro F1 at 0.5", ["", "the CNN alone", "the CNN, taught", "the teacher", "CPU"], rows)


def _made_up(texts):
    """Comments with some words dropped, and half of them cut short or spliced onto the end of another."""
    random, made_up = np.random.default_rng(0), []
    for text in texts * MADE_UP_A_COMMENT:
        words, other = text.split(), texts[random.integers(len(texts))].split()
        if random.random() < 0.5:
            words = words[: random.integers(len(words)) + 1] + other[random.integers(len(other) + 1) :]
        made_up.append(" ".join(word for word in words if random.random() > DROPPED_SHARE) or text)
    return made_up


def _student(examples, made_up, chances, tests):
    """The network's logits on `tests`, once it has learned from the labels and the teacher's chances."""
    vectors, count = vectors_of(pretrained_vectors()), len(examples) + len(made_up)
    own, others = Lessons.of(examples, vectors), featurize([*map(Comment, made_up), *tests])
    texts = own.texts + vectors.cut(others).by_comment()
    heeded = np.vstack([own.weights, np.tile(own.weights.max(axis=0), (len(made_up), 1))])
    lessons = replace(own, texts=texts, targets=np.vstack([own.targets, chances]), weights=heeded)
    trainer, rows = Trainer(lessons, vectors.rows, Recipe()), np.arange(count)
    weights = trainer.fit(rows, trainer.steps(rows, MOST_FIT_PLACES), lambda: None)
    return trainer.logits(weights, np.arange(count, len(texts)))
