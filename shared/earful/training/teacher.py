"""The pretrained encoder, fine-tuned on an organisation's labels. It teaches the network, and is then thrown away."""

from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from earful.arrays import Floats, Ints, Longs
from earful.training.convolution import ends, losses
from earful.training.encoder import BATCH_PIECES, MOST_PIECES, Encoder, Weights, by_length, encode
from earful.training.lessons import Lessons
from earful.training.pretrained import in_encoders_numbers

EPOCHS: Final = 3
# Fine-tuning time goes with the places for pieces in all the batches.
MOST_PLACES: Final = 6e5
ENCODER_RATE: Final = 1e-4
LAYER_RATE: Final = 3e-3
_WARM_UP_SHARE: Final = 0.08
_OPTIMISER: Final = optax.scale_by_adam()


class _Shape(NamedTuple):
    layers: int
    heads: int
    departments: tuple[int, int]


class Teacher:
    """Reads texts as the network does: as pieces of `vocabulary`."""

    def __init__(self, encoder: Encoder, vocabulary: list[str], lessons: Lessons) -> None:
        self._encoder, self._lessons = encoder, lessons
        self._numbers = [numbers.tolist() for numbers in in_encoders_numbers(encoder, vocabulary)]
        self._shape = _Shape(encoder.layers, encoder.heads, (lessons.departments.start, lessons.departments.stop))
        # The embeddings stay as they are, so that a word that no label has met keeps its place among the rest.
        self._frozen = {name: array for name, array in encoder.weights.items() if name.startswith("embeddings.")}
        self._weights = {name: array for name, array in encoder.weights.items() if name.startswith("encoder.")}

    def learn(self, rows: Longs, progress: Callable[[float], None]) -> None:
        targets, heeded, random = self._lessons.targets[rows], self._lessons.weights[rows], np.random.default_rng(0)
        texts = self._translated([self._lessons.texts[row] for row in rows.tolist()])
        batches = [batch for _ in range(EPOCHS) for batch in by_length(texts, random.permutation(len(texts)))]
        del batches[int(MOST_PLACES // BATCH_PIECES) :]
        shares = ((targets * heeded).sum(axis=0) + 1) / (heeded.sum(axis=0) + 2)
        layer = jnp.zeros((self._encoder.embeddings().shape[1], len(shares)))
        weights = jax.tree.map(jnp.array, self._weights | {"layer": layer, "bias": np.log(shares / (1 - shares))})
        state = _OPTIMISER.init(weights)
        for step, place in enumerate(random.permutation(len(batches)).tolist()):
            its, length = batches[place]
            done = (step + 0.5) / len(batches)
            pace = min(done / _WARM_UP_SHARE, (1 + float(np.cos(np.pi * done))) / 2)
            lesson = self._encoder.framed([texts[row] for row in its], length), targets[its], heeded[its]
            weights, state = _step(weights, state, self._frozen, lesson, pace, self._shape)
            weights["bias"].block_until_ready()
            progress(done)
        self._weights = weights

    def logits(self, texts: list[Ints], progress: Callable[[float], None]) -> Floats:
        tuned = Encoder(self._frozen | self._weights, self._encoder.vocabulary, *self._shape[:2])
        vectors = tuned.sentence_vectors(self._translated(texts), progress)
        return np.asarray(vectors @ self._weights["layer"] + self._weights["bias"])

    def _translated(self, texts: list[Ints]) -> list[Ints]:
        spelled = ([number for piece in text.tolist() for number in self._numbers[piece]] for text in texts)
        return [ends(np.array(numbers, np.int32), MOST_PIECES) for numbers in spelled]


@partial(jax.jit, static_argnames="shape", donate_argnames=("weights", "state"))
def _step(
    weights: Weights, state: optax.OptState, frozen: Weights, lesson: tuple[Ints, Floats, Floats], pace: float,
    shape: _Shape,
) -> tuple[Weights, optax.OptState]:  # fmt: skip
    texts, targets, heeded = lesson

    def loss(weights: Weights) -> jax.Array:
        logits = encode(frozen | weights, texts, shape.layers, shape.heads) @ weights["layer"] + weights["bias"]
        return jnp.sum(losses(logits, targets, slice(*shape.departments)) * heeded)

    updates, state = _OPTIMISER.update(jax.grad(loss)(weights), state)
    rates = {name: pace * (ENCODER_RATE if name.startswith("encoder.") else LAYER_RATE) for name in weights}
    return {name: weight - rates[name] * updates[name] for name, weight in weights.items()}, state
