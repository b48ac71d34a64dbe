"""A BERT sentence encoder in JAX. It runs at training time only, to make word vectors and to teach."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import load_file

from earful.arrays import Floats, Ints, Longs

Weights = dict[str, jax.Array]

FILES = ("config.json", "vocab.txt", "model.safetensors")
WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"
PADDING = -1

_LENGTHS = (3, 4, 6, 12, 20, 32, 48, 96)
MOST_PIECES = _LENGTHS[-1] - 2
BATCH_PIECES = 672


@dataclass(frozen=True)
class Encoder:
    weights: Weights
    vocabulary: list[str]
    layers: int
    heads: int

    @classmethod
    def read(cls, folder: Path) -> "Encoder":
        config = json.loads((folder / "config.json").read_bytes())
        if config["model_type"] != "bert":
            raise ValueError(f"it is a {config['model_type']} model, and only BERT models can be read")
        weights = {
            name.removeprefix("bert."): jnp.asarray(array.T if _is_dense(name) else array, jnp.float32)
            for name, array in load_file(folder / "model.safetensors").items()
        }
        vocabulary = (folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
        return cls(weights, vocabulary, config["num_hidden_layers"], config["num_attention_heads"])

    def embeddings(self) -> Floats:
        return np.asarray(self.weights[WORD_EMBEDDINGS])

    def sentence_vectors(self, texts: list[Ints], progress: Callable[[float], None]) -> Floats:
        vectors = np.empty((len(texts), self.weights[WORD_EMBEDDINGS].shape[1]), np.float32)
        done = 0
        for rows, length in by_length(texts, np.arange(len(texts))):
            vectors[rows] = encode(self.weights, self.framed([texts[r] for r in rows], length), self.layers, self.heads)
            done += len(rows)
            progress(min(1, done / len(texts)))
        return vectors

    def framed(self, texts: list[Ints], length: int) -> Ints:
        """Texts, given as numbers in the vocabulary, between the encoder's markers and padded to `length`."""
        start, end = self.vocabulary.index("[CLS]"), self.vocabulary.index("[SEP]")
        rows = np.full((len(texts), length), PADDING, np.int32)
        for row, text in zip(rows, texts, strict=True):
            kept = min(len(text), length - 2)
            row[0], row[1 : kept + 1], row[kept + 1] = start, text[:kept], end
        return rows


def by_length(texts: list[Ints], rows: Longs) -> Iterator[tuple[Longs, int]]:
    """Batches of rows with a length to pad them to. Their shapes are few, since each is compiled: so rows repeat."""
    sizes = np.searchsorted(_LENGTHS[:-1], [len(texts[row]) + 2 for row in rows])
    for size, length in enumerate(_LENGTHS):
        alike, count = rows[sizes == size], BATCH_PIECES // length
        for start in range(0, len(alike), count):
            yield np.resize(alike[start : start + count], count), length


@partial(jax.jit, static_argnames=("layers", "heads"))
def encode(weights: Weights, texts: Ints, layers: int, heads: int) -> jax.Array:
    """The mean output vector of each framed text."""
    count, length = texts.shape
    present = jnp.asarray(texts != PADDING)

    def dense(values: jax.Array, name: str) -> jax.Array:
        return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def normalised(values: jax.Array, name: str) -> jax.Array:
        scaled = jax.nn.standardize(values, epsilon=1e-12)
        return scaled * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    states = weights[WORD_EMBEDDINGS][jnp.maximum(texts, 0)] + weights["embeddings.token_type_embeddings.weight"][0]
    states += weights["embeddings.position_embeddings.weight"][:length]
    states = normalised(states.reshape(count * length, -1), "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        query, key, value = (
            dense(states, f"{layer}.attention.self.{role}").reshape(count, length, heads, -1)
            for role in ("query", "key", "value")
        )
        seen = jax.nn.dot_product_attention(query, key, value, mask=present[:, None, None, :]).reshape(states.shape)
        states = normalised(states + dense(seen, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = jax.nn.gelu(dense(states, f"{layer}.intermediate.dense"))
        states = normalised(states + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
    return states.reshape(count, length, -1).mean(axis=1, where=present[:, :, None])


def _is_dense(name: str) -> bool:
    return "encoder.layer." in name and name.endswith(".weight")
