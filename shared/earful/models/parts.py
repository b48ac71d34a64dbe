"""The parts that bundles are made of, and what a part that scores must do."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray

from earful.arrays import Floats, Ints, aligned_copy
from earful.signatures.batch import Signatures

_HEADER = "part.json"


@dataclass(frozen=True, eq=False)
class Part:
    """Named arrays and JSON. Nobody changes them once the part is made.

    A `shared` part holds no organisation's data, so it is stored and loaded once for all of them. `needs` are the
    parts that this one reads, as a network reads its word vectors.
    """

    kind: str
    meta: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]
    shared: bool = False
    needs: tuple["Part", ...] = ()

    @cached_property
    def digest(self) -> str:
        return digest_of(self.to_bytes())

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def as_shared(self) -> "Part":
        return self if self.shared else replace(self, shared=True, needs=tuple(part.as_shared() for part in self.needs))

    def to_bytes(self) -> bytes:
        header = {"kind": self.kind, "meta": self.meta, "shared": self.shared, "needs": [p.digest for p in self.needs]}
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        arrays[_HEADER] = np.frombuffer(orjson.dumps(header, option=orjson.OPT_SORT_KEYS), np.uint8)
        return safetensors.numpy.save(arrays)

    @classmethod
    def from_bytes(cls, content: bytes, part_with: Callable[[str], "Part"]) -> "Part":
        arrays = safetensors.numpy.load(content)
        header = orjson.loads(arrays.pop(_HEADER).tobytes())
        arrays = {name: aligned_copy(arrays.pop(name)) for name in list(arrays)}
        part = cls(header["kind"], header["meta"], arrays, header["shared"], tuple(map(part_with, header["needs"])))
        part.__dict__["digest"] = digest_of(content)
        return part


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass(slots=True)
class Evidence:
    """What each piece of a batch added to its comment's decisions. Every scoring part adds its share."""

    tokens: Floats  # (tokens,)
    pairs: Floats  # (tokens,) a token together with the one before it
    # Anything else, such as a record field: the comments, a number into the names, the amounts, the names.
    named: list[tuple[Ints, Ints, Floats, list[str]]] = field(default_factory=list)


class Reading(Protocol):
    """What a part made of one batch."""

    @property
    def logits(self) -> Floats:
        """(comments, at least up to the last output that the part learned), contiguous."""

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        """Add each token's share of `sum(weights[c, k] * logits[c, columns[c, k]] for k in (0, 1))` to `evidence`.

        Both arrays are (comments, 2): the complaint decision, then the department's. A weight may be zero or negative.
        """


class Scorer(Protocol):
    """A part of kind `k` is opened as `earful.models.k.Scorer(part)`, once for all the models that hold it."""

    @property
    def nbytes(self) -> int:
        """The most memory that it will ever hold beyond its part's arrays."""

    def read(self, signatures: Signatures) -> Reading:
        """A comment's logits depend on that comment alone: not on its batch, nor on what was read before.

        A comment may have no tokens. `signatures.words` may be far more than the comments use. The reading stays good
        while other batches are read.
        """
