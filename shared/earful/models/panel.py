"""A bundle's members, opened: their logits added up, and their evidence put into words."""

from importlib import import_module
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from earful.arrays import Floats, Ints, Longs
from earful.compiled import kernel
from earful.errors import Unusable
from earful.models.bundle import Bundle
from earful.models.outputs import COMPLAINT, FIRST_DEPARTMENT
from earful.models.parts import Evidence, Part, Reading, Scorer
from earful.models.reasons import reasons
from earful.signatures.batch import Signatures

_open_parts: WeakValueDictionary[str, Any] = WeakValueDictionary()
# Models that inherit from the global one come and go, and its tables take a while to build.
_kept_open: WeakKeyDictionary[Part, Any] = WeakKeyDictionary()


class _Member(NamedTuple):
    scorer: Scorer
    columns: Ints
    weights: Floats
    explains: bool  # it has a say in the complaint or the department


def opened(part: Part) -> Any:
    """The part's scorer, which is held once however many models use it."""
    scorer = _open_parts.get(part.digest)
    if scorer is None:
        try:
            scorer = import_module(f"earful.models.{part.kind}").Scorer(part)
        except (ModuleNotFoundError, KeyError) as error:
            raise Unusable(f"this Earful cannot read the bundle's {part.kind!r} part") from error
        _open_parts[part.digest] = scorer
    if part.shared:
        _kept_open[part] = scorer
    return scorer


class Panel:
    def __init__(self, bundle: Bundle, *, long: bool = False) -> None:
        self._bias, self._departments = np.array(bundle.manifest.bias, np.float32), len(bundle.departments)
        self._members: list[_Member] = []
        for part, member in zip(bundle.scoring_parts(), bundle.manifest.members, strict=True):
            weights = np.array((member.long_weights if long else None) or member.weights, np.float32)
            if not len(weights) == len(member.columns) == len(self._bias):
                raise Unusable("the bundle is corrupt: a member lacks some of its outputs")
            explains = bool(weights[COMPLAINT] or weights[bundle.outputs.heads["department"]].any())
            if weights.any():
                self._members.append(
                    _Member(opened(part), np.array(member.columns, np.int32).clip(0), weights, explains)
                )

    def read(self, signatures: Signatures) -> tuple[Floats, list[Reading]]:
        logits = np.empty((len(signatures), len(self._bias)), np.float32)
        logits[:] = self._bias
        readings = []
        for member in self._members:
            readings.append(member.scorer.read(signatures))
            _add_member(logits, readings[-1].logits, member.columns, member.weights)
        return logits, readings

    def reasons(
        self, signatures: Signatures, traits: Ints, logits: Floats, readings: list[Reading]
    ) -> list[tuple[str, ...]]:
        """For each comment's complaint decision and department."""
        evidence = Evidence(*np.zeros((2, len(signatures.written)), np.float32))
        for reading, (_, columns, weights, explains) in zip(readings, self._members, strict=True):
            if explains:
                reading.explain(*_decided(logits, self._departments, columns, weights), evidence)
        return reasons(signatures, traits, evidence)

    def complaint_shares(self, signatures: Signatures, rows: Longs, readings: list[Reading]) -> Floats:
        """What each token of these comments adds to a complaint, by the first member that has a say in it."""
        shares = np.zeros(len(signatures.written), np.float32)
        for reading, (_, columns, weights, _) in zip(readings, self._members, strict=True):
            if weights[COMPLAINT]:
                towards = np.zeros((len(signatures), 2), np.float32)
                towards[rows, 0] = 1
                reading.explain(np.full(towards.shape, columns[COMPLAINT]), towards, Evidence(shares, shares))
                break
        return shares


@kernel
def _add_member(logits: Floats, theirs: Floats, columns: Ints, weights: Floats) -> None:
    for output in range(len(columns)):
        column, weight = columns[output], weights[output]
        if weight != 0:
            for comment in range(len(logits)):
                logits[comment, output] += weight * theirs[comment, np.uint64(column)]


@kernel
def _decided(logits: Floats, departments: int, columns: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The two decisions to explain, in a member's own columns and weights."""
    its_columns, its_weights = np.empty((len(logits), 2), np.int32), np.empty((len(logits), 2), np.float32)
    for comment in range(len(logits)):
        department, top = FIRST_DEPARTMENT, logits[comment, FIRST_DEPARTMENT]
        for output in range(FIRST_DEPARTMENT + 1, FIRST_DEPARTMENT + departments):
            department = output if logits[comment, output] > top else department
            top = max(top, logits[comment, output])
        its_columns[comment, 0], its_columns[comment, 1] = columns[COMPLAINT], columns[department]
        towards = 1 if logits[comment, COMPLAINT] >= 0 else -1
        its_weights[comment, 0] = weights[COMPLAINT] * towards
        its_weights[comment, 1] = weights[department]
    return its_columns, its_weights
