"""A bundle: everything that one organisation's comments are scored with, as one immutable file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final
from weakref import WeakValueDictionary

import msgspec
import numpy as np
import safetensors.numpy
from msgspec import Struct, field
from msgspec.structs import replace

from earful.errors import Unusable
from earful.files import write_whole
from earful.models.outputs import HEADS, Outputs
from earful.models.parts import Part, digest_of
from earful.signatures.batch import SIGNATURE_VERSION

FORMAT_VERSION: Final = 1
# The registry counts from 1, and never gets this far.
FIRST_CONTENT_VERSION: Final = 10**11
SCORE_BINS: Final = 10

_MANIFEST = "manifest.json"
_CHECKSUM = "manifest.sha256"

_shared_parts: WeakValueDictionary[str, Part] = WeakValueDictionary()


class Member(Struct, frozen=True):
    """A scoring part's say: output `o` gains `weights[o]` times the part's logit `columns[o]`."""

    part: str
    columns: tuple[int, ...]
    weights: tuple[float, ...]
    # In place of `weights` for a comment of more than the manifest's `long_tokens`.
    long_weights: tuple[float, ...] | None = None


class Baseline(Struct, frozen=True):
    """How held-out comments looked at training, to measure drift against. The histogram's shares add up to 1."""

    unknown_word_share: float = 0.0
    complaint_histogram: tuple[float, ...] = (1 / SCORE_BINS,) * SCORE_BINS


class Manifest(Struct, frozen=True, kw_only=True):
    """All of a bundle but its arrays. Calibration is folded into `bias` and the members' weights."""

    format_version: int = FORMAT_VERSION
    signature_version: int = SIGNATURE_VERSION
    org: str
    version: int = 0
    departments: tuple[str, ...]
    topics: tuple[str, ...]
    members: tuple[Member, ...]
    bias: tuple[float, ...]
    topic_thresholds: tuple[float, ...]
    review_threshold: float
    route_questions: bool = False
    long_tokens: int | None = None
    baseline: Baseline = Baseline()
    record: dict[str, Any] = field(default_factory=dict)
    parts: tuple[str, ...] = ()


class _Versions(Struct):
    format_version: int
    signature_version: int


@dataclass(frozen=True, eq=False)
class Bundle:
    manifest: Manifest
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, manifest: Manifest, parts: Iterable[Part]) -> "Bundle":
        """A new bundle of these parts and those that they need. Its version comes from its content."""
        held = {part.digest: part for part in _with_needs(parts)}
        manifest = replace(manifest, version=0, parts=tuple(held))
        version = FIRST_CONTENT_VERSION + int(digest_of(msgspec.json.encode(manifest)), 16) % (
            9 * FIRST_CONTENT_VERSION
        )
        return cls(replace(manifest, version=version), tuple(held.values()))

    @property
    def org(self) -> str:
        return self.manifest.org

    @property
    def version(self) -> int:
        return self.manifest.version

    @property
    def name(self) -> str:
        return f"{self.org}@{self.version}"

    @property
    def signature_version(self) -> int:
        return self.manifest.signature_version

    @property
    def departments(self) -> tuple[str, ...]:
        return self.manifest.departments

    @property
    def topics(self) -> tuple[str, ...]:
        return self.manifest.topics

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.departments, self.topics)

    @property
    def record(self) -> dict[str, Any]:
        return self.manifest.record

    @property
    def baseline(self) -> Baseline:
        return self.manifest.baseline

    def part(self, kind: str) -> Part | None:
        return next((part for part in self.parts if part.kind == kind), None)

    def scoring_parts(self) -> list[Part]:
        """One for each member, in their order."""
        parts = {part.digest: part for part in self.parts}
        return [parts[member.part] for member in self.manifest.members]

    def named(self, org: str, version: int) -> "Bundle":
        return Bundle(replace(self.manifest, org=org, version=version), self.parts)

    def adopted(self, org: str) -> "Bundle":
        """A new bundle for this organisation, in which every head is inherited from this one."""
        heads = {head: {"source": self.name, "why": "no labels"} for head in HEADS}
        return Bundle.of(replace(self.manifest, org=org, record={"heads": heads}), self.parts)

    def with_part(self, part: Part) -> "Bundle":
        """A new bundle in which a part that does not score rides along, in place of any other of its kind."""
        return Bundle.of(self.manifest, [*(held for held in self.parts if held.kind != part.kind), part])

    def with_record(self, **entries: object) -> "Bundle":
        return Bundle.of(replace(self.manifest, record=self.record | entries), self.parts)

    def to_bytes(self) -> bytes:
        return self._pack(self.parts)

    def split(self) -> tuple[bytes, dict[str, bytes]]:
        """The organisation's own bytes, and the shared parts by digest."""
        own = self._pack(part for part in self.parts if not part.shared)
        return own, {part.digest: part.to_bytes() for part in self.parts if part.shared}

    @classmethod
    def join(cls, own: bytes, fetch: Callable[[str], bytes | None]) -> "Bundle":
        """Undoes `split`. It fetches only the shared parts that are not in memory already."""
        manifest, packed = _unpack(own)
        parts: dict[str, Part] = {}
        for digest in manifest.parts:
            part = _shared_parts.get(digest)
            if part is None:
                part = _checked_part(digest, packed.get(digest) or fetch(digest), parts)
            parts[digest] = _shared_parts.setdefault(digest, part) if part.shared else part
        return cls(manifest, tuple(parts.values()))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Bundle":
        return cls.join(content, lambda digest: None)

    def save(self, path: Path | str, beside: "Bundle | None" = None) -> None:
        """The shared parts of `beside` are left out, and that bundle must then be in memory when this one is loaded."""
        left_out = {part.digest for part in beside.parts if part.shared} if beside else set()
        try:
            write_whole(Path(path), self._pack(part for part in self.parts if part.digest not in left_out))
        except OSError as error:
            raise Unusable(f"{path}: {error.strerror}") from None

    @classmethod
    def load(cls, path: Path | str) -> "Bundle":
        try:
            return cls.from_bytes(Path(path).read_bytes())
        except OSError as error:
            raise Unusable(f"{path}: {error.strerror}") from None
        except Unusable as error:
            raise Unusable(f"{path}: {error}") from None

    def _pack(self, parts: Iterable[Part]) -> bytes:
        manifest = msgspec.json.encode(self.manifest)
        entries = {_MANIFEST: manifest, _CHECKSUM: digest_of(manifest).encode()}
        entries |= {part.digest: part.to_bytes() for part in parts}
        return safetensors.numpy.save({name: np.frombuffer(content, np.uint8) for name, content in entries.items()})


def _with_needs(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        yield from _with_needs(part.needs)
        yield part


def _unpack(content: bytes) -> tuple[Manifest, dict[str, bytes]]:
    try:
        entries = {name: entry.tobytes() for name, entry in safetensors.numpy.load(content).items()}
        if digest_of(entries[_MANIFEST]).encode() != entries[_CHECKSUM]:
            raise Unusable("the bundle is corrupt: its manifest fails its checksum")
        made = msgspec.json.decode(entries[_MANIFEST], type=_Versions)
        for what, theirs, ours in (
            ("format", made.format_version, FORMAT_VERSION),
            ("signature", made.signature_version, SIGNATURE_VERSION),
        ):
            if theirs != ours:
                raise Unusable(f"the bundle needs {what} version {theirs}, and this Earful has {ours}: train it again")
        return msgspec.json.decode(entries[_MANIFEST], type=Manifest), entries
    except (safetensors.SafetensorError, KeyError, ValueError):
        raise Unusable("not a bundle, or a corrupt one") from None


def _checked_part(digest: str, content: bytes | None, earlier: dict[str, Part]) -> Part:
    try:
        if content and (part := Part.from_bytes(content, earlier.__getitem__)).digest == digest:
            return part
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError):
        pass
    raise Unusable(f"the bundle is corrupt: part {digest} is missing or fails its checksum")
