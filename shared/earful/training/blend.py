"""Weighs the learners, and the base model, by how they did on held-out comments. This is also the calibration."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.optimize import minimize

from earful.arrays import Bools, Floats
from earful.models.bundle import Bundle, Member
from earful.models.outputs import Head, Outputs, log_losses, probabilities

# How far a weight and a bias are expected to lie from where they start. Few labels move them little.
WEIGHT_SPREAD: Final = 0.5
BIAS_SPREAD: Final = 0.4
UNHEARD_BIAS_SPREAD: Final = 1.0
# A voice costs time on every comment scored, so it must take this share off the loss.
WORTHWHILE_GAIN: Final = 0.005
# The base is a whole second model.
BASE_WORTHWHILE_GAIN: Final = 0.04
# A learner's weight starts here where the base has a say.
NUDGE: Final = 0.3
# Cross-validation widens what chance can do, so the bar for skill rises as soon as there are labels enough to clear it.
SKILL_STANDARD_ERRORS: Final = (2.5, 6.0)
SKILL_COMMENTS: Final = (10, 200)
LEAST_COMMENTS_GAINED: Final = 2
MAX_COMMENTS: Final = 20_000

BASE: Final = "base"


@dataclass(frozen=True)
class Voice:
    """What one model says about one head, on comments that it did not train on."""

    logits: Floats  # (comments, the head's outputs)
    speaks: Bools  # (the head's outputs,)


@dataclass(frozen=True)
class Blend:
    weights: dict[str, Floats]  # for each voice that was kept, (the head's outputs,)
    bias: Floats
    loss: float  # in nats, with the cost of moving away from the start

    def logits(self, voices: dict[str, Voice]) -> Floats:
        """Without the bias."""
        return np.asarray(np.sum([weights * voices[name].logits for name, weights in self.weights.items()], axis=0))


def inherited(base: Bundle, outputs: Outputs) -> tuple[list[Member], Floats]:
    """The members and the bias that give the base's logits along these outputs, and zero for those that it lacks."""
    members = [
        Member(
            member.part,
            tuple(outputs.moved(np.array(member.columns), base.outputs).tolist()),
            tuple(outputs.moved(np.array(member.weights), base.outputs).tolist()),
        )
        for member in base.manifest.members
    ]
    return members, outputs.moved(np.array(base.manifest.bias, np.float32), base.outputs)


def best_blend(head: Head, voices: dict[str, Voice], targets: Floats, kept: set[str], *, biased: bool) -> Blend:
    """The blend of the voices that are to be `kept`, and of those others that earn their place."""
    targets = targets[:MAX_COMMENTS]
    voices = {name: Voice(voice.logits[:MAX_COMMENTS], voice.speaks) for name, voice in voices.items()}
    best = _blend(head, voices, targets, biased)
    for name in sorted(voices.keys() - kept, key=lambda name: (name != BASE, best.weights[name].max(), name)):
        rest = {other: voice for other, voice in voices.items() if other != name}
        tolerated = best.loss * (1 + (BASE_WORTHWHILE_GAIN if name == BASE else WORTHWHILE_GAIN))
        # A voice that is all that knows some label stays.
        if (_spoken(rest) == _spoken(voices)).all() and (
            trial := _blend(head, rest, targets, biased)
        ).loss <= tolerated:
            best, voices = trial, rest
    return best


def has_skill(head: Head, blend: Blend, voices: dict[str, Voice], targets: Floats) -> bool:
    """Whether the blend's scores go with the labels far more than they would if the labels were shuffled."""
    logits = blend.logits(voices)
    if head == "department":
        logits -= logits.mean(axis=1, keepdims=True)
    scores, labels = logits - logits.mean(axis=0, dtype=float), targets - targets.mean(axis=0, dtype=float)
    variance_if_shuffled = ((scores.T @ scores) * (labels.T @ labels)).sum() / max(len(labels) - 1, 1)
    bar = np.interp(len(labels), SKILL_COMMENTS, SKILL_STANDARD_ERRORS)
    return bool((scores * labels).sum() > bar * np.sqrt(variance_if_shuffled + 1e-9))


def beats(head: Head, blend: Blend, voices: dict[str, Voice], targets: Floats) -> bool:
    """Whether the blend does better than the base. One that lacks some labels is compared by the comments it places."""
    base = voices[BASE]
    if base.speaks.all():
        return blend.loss < float(log_losses(head, base.logits, targets)[:MAX_COMMENTS].sum())
    if head != "department" or not base.speaks.any():
        return True
    ours, theirs = blend.logits(voices) + blend.bias, np.where(base.speaks, base.logits, -np.inf)
    gains = (ours.argmax(axis=1) == targets.argmax(axis=1)) * 1 - (theirs.argmax(axis=1) == targets.argmax(axis=1))
    return bool(gains.sum() >= LEAST_COMMENTS_GAINED)


def _spoken(voices: dict[str, Voice]) -> Bools:
    return np.asarray(np.any([voice.speaks for voice in voices.values()], axis=0))


def _blend(head: Head, voices: dict[str, Voice], targets: Floats, biased: bool) -> Blend:
    """A weight for each voice and a bias for each output. It starts as the base and a nudge, where there is a base."""
    heard = voices[BASE].speaks if BASE in voices else np.zeros(targets.shape[1], np.bool_)
    learners = max(len(voices) - (BASE in voices), 1)
    terms = [
        (name, voice.speaks & group, 1.0 if name == BASE else start)
        for name, voice in voices.items()
        for group, start in ((heard, NUDGE / learners), (~heard, 1 / learners))
        if (voice.speaks & group).any()
    ]
    features = np.stack([(voices[name].logits * mask).ravel() for name, mask, _ in terms]).astype(np.float64)
    starts = np.concatenate([[start for *_, start in terms], np.zeros(len(heard))])
    spreads = np.concatenate([np.full(len(terms), WEIGHT_SPREAD), np.where(heard, BIAS_SPREAD, UNHEARD_BIAS_SPREAD)])
    # The search runs in units that make every direction about as steep.
    units = 1 / np.sqrt(spreads**-2 + 0.1 * np.concatenate([features.var(axis=1), targets.mean(axis=0)]) * len(targets))

    def loss_and_slope(scaled: Floats) -> tuple[float, Floats]:
        values = scaled * units
        logits = (values[: len(terms)] @ features).reshape(targets.shape) + values[len(terms) :]
        errors, moved = probabilities(head, logits) - targets, (values - starts) / spreads
        slope = np.concatenate([features @ errors.ravel(), errors.sum(axis=0)]) + moved / spreads
        return float(log_losses(head, logits, targets).sum() + moved @ moved / 2), slope * units

    bounds = [(0, None)] * len(terms) + [(None, None) if biased else (0, 0)] * len(heard)
    found = minimize(loss_and_slope, starts / units, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    values = (found.x * units).astype(np.float32)
    weights = {name: np.zeros(len(heard), np.float32) for name in voices}
    for (name, mask, _), weight in zip(terms, values, strict=False):
        weights[name] += weight * mask
    return Blend(weights, values[len(terms) :], float(found.fun))
