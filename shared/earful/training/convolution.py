"""Trains the convolutional network, with JAX and Optax, on frozen word vectors.

Comments are packed end to end into batches of one fixed shape, so nothing is spent on padding and one compiled step
serves every batch and fold.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Final, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from earful.arrays import Bools, Floats, Ints, Longs
from earful.models.convolution import HIDDEN, WIDTH
from earful.models.vectors import DIMENSIONS, STEPS, Narrow
from earful.models.windows import FILTERS
from earful.training.lessons import Lessons

Weights = dict[str, jax.Array]

# A comment takes whole chunks, with at least one empty place after it. Pooling within chunks first is much faster.
CHUNK_PIECES: Final = 4
LEAST_BATCH_PIECES: Final = 768
MOST_BATCH_PIECES: Final = 4096
MOST_BATCH_COMMENTS: Final = 96
MOST_EPOCHS: Final = 40
FEWEST_STEPS: Final = 60
_EMPTY: Final = -1
_WARM_UP_SHARE: Final = 0.1


class Batch(NamedTuple):
    pieces: Ints  # (places,) _EMPTY where there is none, or where dropout took it
    present: Floats  # (places, 1)
    owners: Ints  # (chunks,) the comment that each belongs to; unused ones belong to one past the last


class Filters:
    """The layers before the output: filters over windows of pieces, and their greatest and mean activations."""

    @staticmethod
    def initial(random: np.random.Generator) -> dict[str, Floats]:
        return {"filters": normal(random, WIDTH * DIMENSIONS, FILTERS, 0.5), "offsets": np.zeros(FILTERS, np.float32)}

    @staticmethod
    def activations(weights: Weights, vectors: jax.Array, batch: Batch) -> jax.Array:
        windows = jnp.concatenate([jnp.roll(vectors, back, axis=0) for back in reversed(range(WIDTH))], axis=1)
        return jax.nn.relu(windows @ weights["filters"] + weights["offsets"])


@dataclass(frozen=True)
class Recipe:
    """One for every organisation, chosen on validation parts of the benchmark's training splits."""

    layers: type[Filters] = Filters
    # How loud the hidden units are beside the direct layer. At 0 they are silent.
    hidden_gain: float = 2.0
    epochs: int = 8
    least_steps: int = 600
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.4
    word_dropout: float = 0.15
    pool_dropout: float = 0.2
    # A rare topic's examples weigh its odds against, to this power.
    balance: float = 0.5


class Trainer:
    """Fits networks to any rows of one set of lessons."""

    def __init__(self, lessons: Lessons, rows: Narrow, recipe: Recipe) -> None:
        self._lessons, self._recipe, texts = lessons, recipe, lessons.texts
        self._vectors = jnp.asarray(np.vstack([rows, np.zeros_like(rows[:1])]))
        usual = np.mean([min(len(text), 256) for text in texts[: len(texts) - lessons.borrowed]])
        # Room for about 32 comments, in steps that keep the compiled shapes few.
        self.places = int(np.clip(256 * round(usual / 8), LEAST_BATCH_PIECES, MOST_BATCH_PIECES))
        self._texts = [ends(text, self.places - 1) for text in texts]
        self._sizes = [(len(text) // CHUNK_PIECES + 1) * CHUNK_PIECES for text in self._texts]

    def steps(self, rows: Longs, most_places: float) -> int:
        """How long to train on these rows. Past `most_places` the epochs shrink, down to two."""
        epoch = sum(self._sizes[row] for row in rows.tolist()) / self.places
        least = min(self._recipe.least_steps * LEAST_BATCH_PIECES / self.places, MOST_EPOCHS * epoch)
        wanted = max(self._recipe.epochs * epoch, least, FEWEST_STEPS)
        return round(max(min(wanted, most_places / self.places), 2 * epoch))

    def fit(self, rows: Longs, steps: int, stepped: Callable[[], None]) -> dict[str, Floats]:
        lessons, recipe, random = self._lessons, self._recipe, np.random.default_rng(0)
        positives = (lessons.targets[rows] * lessons.weights[rows]).sum(axis=0) + 1
        prior = np.log(positives / (lessons.weights[rows].sum(axis=0) + 2 - positives)).astype(np.float32)
        boosts = np.zeros_like(prior)
        boosts[lessons.topics] = np.maximum(-recipe.balance * prior[lessons.topics], 0)
        start = recipe.layers.initial(random)
        start |= {"layer": normal(random, 2 * FILTERS, len(prior), 0.1), "bias": prior}
        start |= {"hidden": normal(random, 2 * FILTERS, HIDDEN, 1), "upper": normal(random, HIDDEN, len(prior), 0.1)}
        weights = jax.tree.map(jnp.asarray, start)
        state, batches = _optimiser(recipe).init(weights), self._shuffled(rows, random)
        departments = lessons.departments.start, lessons.departments.stop
        for step, (batch, its_rows) in zip(range(steps), batches, strict=False):
            dropped = random.random(self.places, np.float32) < recipe.word_dropout
            kept = random.random((MOST_BATCH_COMMENTS, len(start["layer"])), np.float32) >= recipe.pool_dropout
            padded = np.resize(its_rows, MOST_BATCH_COMMENTS)
            heeded = lessons.weights[padded] * (np.arange(MOST_BATCH_COMMENTS) < len(its_rows))[:, None]
            rate = (
                recipe.learning_rate * min((step + 1) / _WARM_UP_SHARE, (steps - step) / (1 - _WARM_UP_SHARE)) / steps
            )
            labels = _Labels(lessons.targets[padded], heeded, boosts, kept)
            batch = batch._replace(pieces=np.where(dropped, _EMPTY, batch.pieces))
            weights, state = _step(weights, state, self._vectors, batch, labels, rate, recipe, departments)
            stepped()
        return {name: np.asarray(array) for name, array in _amplified(weights, recipe).items()}

    def logits(self, weights: dict[str, Floats], rows: Longs) -> Floats:
        pools = [
            np.asarray(_pools(weights, self._vectors, batch, self._recipe.layers))[: len(its_rows)]
            for batch, its_rows in self._packed(rows)
        ]
        return np.asarray(_logits(weights, np.concatenate(pools)))

    def _shuffled(self, rows: Longs, random: np.random.Generator) -> Iterator[tuple[Batch, Longs]]:
        while True:
            yield from self._packed(random.permutation(rows))

    def _packed(self, rows: Longs) -> Iterator[tuple[Batch, Longs]]:
        first, listed = 0, rows.tolist()
        while first < len(rows):
            pieces = np.full(self.places, _EMPTY, np.int32)
            owners = np.full(self.places // CHUNK_PIECES, MOST_BATCH_COMMENTS, np.int32)
            count = at = 0
            for row in listed[first : first + MOST_BATCH_COMMENTS]:
                end = at + self._sizes[row]
                if end > self.places:
                    break
                pieces[at : at + len(self._texts[row])] = self._texts[row]
                owners[at // CHUNK_PIECES : end // CHUNK_PIECES] = count
                count, at = count + 1, end
            yield Batch(pieces, (pieces != _EMPTY).astype(np.float32)[:, None], owners), rows[first : first + count]
            first += count


def normal(random: np.random.Generator, inputs: int, outputs: int, gain: float) -> Floats:
    return random.standard_normal((inputs, outputs), np.float32) * np.float32(gain / np.sqrt(inputs))


def losses(logits: jax.Array, targets: Floats, departments: slice, boosts: Floats | float = 0) -> jax.Array:
    """For each comment and output. The departments compete, and every other output is a yes or a no."""
    # Adding the boost to the logit undoes what the weighting does to the odds, so that scores stay calibrated.
    boosted = logits + boosts
    each = jnp.exp(boosts) * targets * jax.nn.softplus(-boosted) + (1 - targets) * jax.nn.softplus(boosted)
    if departments.start == departments.stop:
        return each
    return each.at[:, departments].set(-jax.nn.log_softmax(logits[:, departments]) * targets[:, departments])


def ends(text: Ints, most: int) -> Ints:
    """Training reads both ends of a text that is too long for it. Scoring reads all of it."""
    return text if len(text) <= most else np.concatenate([text[: most // 2], text[-(most // 2) :]])


class _Labels(NamedTuple):
    targets: Floats  # (comments, outputs)
    heeded: Floats  # (comments, outputs)
    boosts: Floats  # (outputs,) the logarithm of a positive example's weight
    kept: Bools  # (comments, pools) by dropout


def _amplified(weights: Weights, recipe: Recipe) -> Weights:
    return weights | {"upper": recipe.hidden_gain * weights["upper"]}


def _logits(weights: Mapping[str, Floats | jax.Array], pools: Floats | jax.Array) -> jax.Array:
    return jax.nn.relu(pools @ weights["hidden"]) @ weights["upper"] + pools @ weights["layer"] + weights["bias"]


def _optimiser(recipe: Recipe) -> optax.GradientTransformation:
    return optax.adamw(1.0, weight_decay=recipe.weight_decay)


@partial(jax.jit, static_argnames="layers")
def _pools(weights: Weights, vectors: jax.Array, batch: Batch, layers: type[Filters]) -> jax.Array:
    comments = MOST_BATCH_COMMENTS
    activations = layers.activations(weights, vectors[batch.pieces] * jnp.float32(1 / STEPS), batch) * batch.present
    chunks = activations.reshape(len(batch.owners), CHUNK_PIECES, -1)
    counts = jax.ops.segment_sum(batch.present.reshape(-1, CHUNK_PIECES).sum(axis=1), batch.owners, comments, True)
    greatest = jax.ops.segment_max(chunks.max(axis=1), batch.owners, comments, True)
    sums = jax.ops.segment_sum(chunks.sum(axis=1), batch.owners, comments, True)
    return jnp.concatenate([jnp.maximum(greatest, 0), sums / jnp.maximum(counts, 1)[:, None]], axis=1)


@partial(jax.jit, static_argnames=("recipe", "departments"), donate_argnames=("weights", "state"))
def _step(
    weights: Weights, state: optax.OptState, vectors: jax.Array, batch: Batch, labels: _Labels, rate: float,
    recipe: Recipe, departments: tuple[int, int],
) -> tuple[Weights, optax.OptState]:  # fmt: skip
    targets, heeded, boosts, kept = labels

    def loss(weights: Weights) -> jax.Array:
        pools = _pools(weights, vectors, batch, recipe.layers) * kept / (1 - recipe.pool_dropout)
        logits = _logits(_amplified(weights, recipe), pools)
        return jnp.sum(losses(logits, targets, slice(*departments), boosts) * heeded) / len(kept)

    updates, state = _optimiser(recipe).update(jax.grad(loss)(weights), state, weights)
    return jax.tree.map(lambda weight, update: weight + rate * update, weights, updates), state
