"""Elastic-net logistic regression for many folds and settings at once, by stochastic dual coordinate ascent.

Each fit minimises scikit-learn's objective, `sum(cost * loss) + (1 - l1_ratio) * |w|²/2 + l1_ratio * |w|₁`, where
`cost` is C times a comment's weight. The fits lie side by side in memory, so one pass over the comments serves all.
"""

from typing import Any, Final

import numpy as np

from earful.arrays import Floats, Ints
from earful.compiled import inline, kernel

EPOCHS: Final = 8
_NEWTON_STEPS: Final = 12
_SETTLED: Final = 0.02
_LONGEST_STEP: Final = 2.0
_LANES: Final = 8


def solve(
    matrix: Any, targets: Floats, costs: Floats, l1_ratios: Floats, competing: bool, epochs: int = EPOCHS,
    emphasis: Floats | None = None,
) -> Floats:  # fmt: skip
    """(features, fits, outputs) weights. `costs` is (comments, fits), and zero where a fit must not see a comment.

    `competing` outputs share a softmax. Otherwise each is a yes or no of its own. A weight is penalised as if divided
    by its `emphasis`, which broadcasts to the weights' shape and is the same for outputs that compete.
    """
    fits, outputs = costs.shape[1], targets.shape[1]
    used, width = fits * outputs, -(-fits * outputs // _LANES) * _LANES
    shrinkage, scales = np.zeros(width, np.float32), np.ones((matrix.shape[1], width), np.float32)
    shrinkage[:used] = np.repeat(l1_ratios / (1 - l1_ratios), outputs)
    if emphasis is not None:
        scales[:, :used] = np.broadcast_to(emphasis, (len(scales), fits, outputs)).reshape(-1, used)
    sums, errors = np.zeros_like(scales), np.zeros((len(targets), width), np.float32)
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
    problem = np.ascontiguousarray(targets), np.ascontiguousarray(costs / (1 - l1_ratios), np.float32), shrinkage
    seen, random = np.flatnonzero(costs.any(axis=1)).astype(np.int32), np.random.default_rng(0)
    for _ in range(epochs):
        _ascend(*rows, *problem, scales, competing, random.permutation(seen), sums, errors)
    sums -= sums.clip(-shrinkage, shrinkage)
    sums *= scales
    return sums[:, :used].reshape(-1, fits, outputs)


@inline
def _settle_one(logit: float, pull: float, before: float) -> float:
    """The probability p at which `logit(p) = logit - pull * (p - before)`."""
    goal, at = logit + pull * before, logit
    chance = before
    for _ in range(_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-at))
        slope = chance * (1 - chance)
        step = min(max((goal - at - pull * chance) / (1 + pull * slope), -_LONGEST_STEP), _LONGEST_STEP)
        if abs(step) < _SETTLED:
            return float(chance + slope * step)
        # Newton's method can cycle across the bend at 0, and converges from it.
        at = 0 if at * (at + step) < 0 else at + step
    return chance


@inline
def _settle_competing(logits: Floats, pull: float, chances: Floats, work: Floats) -> None:
    """The same for a softmax, in place. Its Hessian is a diagonal less one outer product."""
    goals, steps = work[0], work[1]
    for output in range(len(logits)):
        goals[output] = logits[output] + pull * chances[output]
    for attempt in range(_NEWTON_STEPS):
        top, total, along, room = logits.max(), np.float32(0), np.float32(0), np.float32(0)
        for output in range(len(logits)):
            chances[output] = np.exp(logits[output] - top)
            total += chances[output]
        for output in range(len(logits)):
            chances[output] /= total
            damping = np.float32(1) / (np.float32(1) + pull * chances[output])
            steps[output] = goals[output] - logits[output] - pull * chances[output]
            along += chances[output] * steps[output] * damping
            room += chances[output] * damping
        longest = np.float32(0)
        for output in range(len(logits)):
            steps[output] = (steps[output] + pull * chances[output] * along / room) / (1 + pull * chances[output])
            longest = max(longest, abs(steps[output]))
        if longest < _SETTLED * 5:
            for output in range(len(logits)):
                chances[output] *= 1 + steps[output] - along / room
            return
        share = min(1, _LONGEST_STEP / (1 + attempt / 4) / longest)
        for output in range(len(logits)):
            logits[output] += share * steps[output]


@kernel
def _ascend(
    bounds: Any, columns: Ints, values: Floats, targets: Floats, costs: Floats, shrinkage: Floats, scales: Floats,
    competing: bool, order: Ints, sums: Floats, errors: Floats,
) -> None:  # fmt: skip
    """One pass. `errors` are the dual variables, and the weights are `sums` shrunk towards zero."""
    width, outputs = sums.shape[1], targets.shape[1]
    logits, squares, changes = np.empty(width, np.float32), np.empty(width, np.float32), np.zeros(width, np.float32)
    chances, work = np.empty(outputs, np.float32), np.empty((2, outputs), np.float32)
    for row in order:
        logits[:], squares[:] = 0, 0
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            feature, value = np.uint64(columns[at]), values[at]
            for lane in range(width):
                held, bound, scaled = sums[feature, lane], shrinkage[lane], value * scales[feature, lane]
                low = held if held < bound else bound
                logits[lane] += scaled * (held - (low if low > -bound else -bound))
                squares[lane] += scaled * scaled
        for fit in range(costs.shape[1]):
            cost, first = costs[row, fit], fit * outputs
            for output in range(outputs):
                chances[output] = targets[row, output] - errors[row, first + output]
                if cost and not competing:
                    pull = cost * squares[first + output]
                    chances[output] = _settle_one(logits[first + output], pull, chances[output])
            if cost and competing:
                _settle_competing(logits[first : first + outputs], cost * squares[first], chances, work)
            for output in range(outputs):
                error = targets[row, output] - chances[output]
                changes[first + output] = cost * (error - errors[row, first + output])
                errors[row, first + output] = error
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            feature, value = np.uint64(columns[at]), values[at]
            for lane in range(width):
                sums[feature, lane] += value * scales[feature, lane] * changes[lane]
