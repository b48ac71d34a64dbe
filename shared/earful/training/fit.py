"""The `fit` method: elastic-net logistic regression, tuned for each head by cross-validation over a grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

import numpy as np

from earful.arrays import Floats, Ints
from earful.models.outputs import Head, log_losses
from earful.models.parts import Part
from earful.training.design import Design
from earful.training.emphasis import emphases
from earful.training.examples import FOLDS, Examples, Learned, Progress
from earful.training.logistic import solve

STRENGTHS: Final = (1.0, 3.0, 9.0)
L1_RATIOS: Final = (0.01, 0.2)
IMITATING_STRENGTH: Final = 50.0
# Comments with less agreement than this are the ambiguous ones, which "dropped" leaves out.
AMBIGUOUS_AGREEMENT: Final = 0.67
# The grid is tried on as many folds as fit in this many multiplications a pass, and on one at least.
SEARCH_WORK: Final = 1.5e9
# Fits solved side by side have this many outputs between them, which keeps their weights near the processor.
_OUTPUTS_AT_ONCE: Final = 96
_TEMPERATURES: Final = (0.6, 0.8, 1.0, 1.25, 1.6, 2.0)
_NO_FOLD: Final = -1


class Setting(NamedTuple):
    c: float
    l1_ratio: float
    emphasised: bool = False
    ambiguous: str = "kept"


@dataclass(frozen=True)
class Regression:
    """One head's problem: the comments that have its label."""

    head: Head
    matrix: Any
    targets: Floats
    agreement: Floats
    folds: Ints
    _emphases: dict[int, Floats] = field(default_factory=dict)

    def tuned(self) -> tuple[Setting, int]:
        """The best setting, and the number of folds that chose it."""
        grid = [Setting(c, l1_ratio, emphasised=True) for c in STRENGTHS for l1_ratio in L1_RATIOS]
        work = self.matrix.nnz * self.targets.shape[1] * len(grid)
        folds = int(np.clip(SEARCH_WORK // max(work, 1), 1, FOLDS))
        losses = self._losses(grid, folds)
        if np.ptp(self.agreement) > 0:
            best = min(losses, key=losses.__getitem__)
            losses |= self._losses([best._replace(ambiguous=way) for way in ("down-weighted", "dropped")], folds)
        return min(losses, key=losses.__getitem__), folds

    def fitted(self, setting: Setting) -> tuple[Floats, list[Floats]]:
        """The weights from every comment, and those from all but each fold."""
        weights, *without_fold = self._solved([(setting, fold) for fold in (_NO_FOLD, *range(FOLDS))])
        return weights, without_fold

    def comment_weights(self, setting: Setting) -> Floats:
        weights: Any = {
            "kept": np.ones_like(self.agreement),
            "down-weighted": self.agreement**2,
            "dropped": self.agreement >= AMBIGUOUS_AGREEMENT,
        }[setting.ambiguous]
        return np.asarray(weights / max(weights.mean(), 1e-3), np.float32)

    def _losses(self, settings: Sequence[Setting], folds: int) -> dict[Setting, float]:
        """Each setting's held-out loss at its best temperature, since scores are calibrated afterwards."""
        fits = [(setting, fold) for fold in range(folds) for setting in settings]
        held = [(self.matrix[self.folds == fold], self.targets[self.folds == fold]) for fold in range(folds)]
        temperatures = np.array(_TEMPERATURES, np.float32)[:, None, None]
        losses = {setting: np.zeros(len(temperatures)) for setting in settings}
        for (setting, fold), weights in zip(fits, self._solved(fits), strict=True):
            matrix, targets = held[fold]
            losses[setting] += log_losses(self.head, temperatures * (matrix @ weights), targets).sum(axis=1)
        return {setting: float(loss.min()) for setting, loss in losses.items()}

    def _solved(self, fits: Sequence[tuple[Setting, int]]) -> Iterator[Floats]:
        at_once = max(1, _OUTPUTS_AT_ONCE // self.targets.shape[1])
        for first in range(0, len(fits), at_once):
            some = fits[first : first + at_once]
            costs = np.column_stack([it.c * self.comment_weights(it) * (self.folds != fold) for it, fold in some])
            l1_ratios = np.array([setting.l1_ratio for setting, _ in some], np.float32)
            emphasis = np.stack([self._emphasis(fold) for _, fold in some], 1) if some[0][0].emphasised else None
            solved = solve(self.matrix, self.targets, costs, l1_ratios, self.head == "department", emphasis=emphasis)
            yield from solved.swapaxes(0, 1)

    def _emphasis(self, fold: int) -> Floats:
        if fold not in self._emphases:
            self._emphases[fold] = emphases(self.matrix, self.targets, self.folds != fold, self.head == "department")
        return self._emphases[fold]


def regression(examples: Examples, head: Head, matrix: Any) -> Regression | None:
    """None if the labels give nothing to tell apart."""
    span = examples.outputs.heads[head]
    rows = np.flatnonzero(examples.known[:, span].any(axis=1))
    targets = examples.targets[rows, span]
    if not len(rows) or not np.ptp(targets, axis=0).any():
        return None
    return Regression(head, matrix[rows], targets, examples.agreement[rows], examples.folds[rows])


def learn(examples: Examples, progress: Progress, /) -> Learned | None:
    progress("Linear model", 0)
    design, outputs = Design(examples), examples.outputs
    weights = np.zeros((design.matrix.shape[1], len(outputs)), np.float32)
    held_out, speaks = np.zeros_like(examples.targets), np.zeros(len(outputs), np.bool_)
    notes: dict[str, object] = {}
    for head, span in outputs.heads.items():
        if problem := regression(examples, head, design.matrix):
            setting, folds = problem.tuned()
            progress("Linear model", (span.start + span.stop) / 2 / len(outputs))
            weights[:, span], without_fold = problem.fitted(setting)
            for fold, its_weights in enumerate(without_fold):
                held_out[examples.folds == fold, span] = design.matrix[examples.folds == fold] @ its_weights
            speaks[span], notes[head] = True, setting._asdict() | {"folds": folds}
        progress("Linear model", span.stop / len(outputs))
    if not speaks.any():
        return None

    def widened(chances: Floats) -> Part:
        costs = np.full((len(examples), 1), IMITATING_STRENGTH, np.float32)
        imitating = solve(design.matrix, chances, costs, np.zeros(1, np.float32), competing=False)
        return design.part(np.hstack([weights, imitating[:, 0]]))

    return Learned(design.part(weights), speaks, held_out, np.ones(len(examples), np.bool_), notes, widened)
