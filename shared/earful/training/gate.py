"""A challenger replaces the champion only if it does better on comments that neither trained on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from earful.events import Comment, Labelled
from earful.models.bundle import Bundle
from earful.models.outputs import HEADS, Head
from earful.organisations import Method, Organisation
from earful.training.consensus import Judged, consensus, wording
from earful.training.evaluation import Trial
from earful.training.examples import Progress, silent
from earful.training.train import train_on

HELD_OUT_ONE_IN: Final = 6
MIN_HELD_OUT_COMMENTS: Final = 3
# A head that is worse by this many standard errors is not excused by the others' gains.
WORSE_STANDARD_ERRORS: Final = 2.0
# Less than this is rounding.
_LEAST_GAIN: Final = 1e-6


@dataclass(frozen=True)
class Verdict:
    challenger: Bundle
    accepted: bool
    reason: str


def is_held_out(comment: Comment) -> bool:
    """It depends on the words alone, so a comment and its copies stay on one side for every version."""
    return int.from_bytes(hashlib.sha256(wording(comment).encode()).digest()[:4]) % HELD_OUT_ONE_IN == 0


def challenge(
    labelled: Sequence[Labelled],
    org: str,
    organisation: Organisation,
    method: Method,
    base: Bundle,
    champion: Bundle,
    progress: Progress = silent,
) -> Verdict:
    """Trains a challenger and judges it. The held-out figures are in its record, under "gate"."""
    sides: dict[bool, list[Judged]] = {True: [], False: []}
    for about in consensus(labelled):
        sides[is_held_out(about.comment)].append(about)
    challenger = train_on(sides[False], len(labelled), org, organisation, method, base, progress, proven_only=True)
    heads = _compared(challenger, champion, sides[True]) if len(sides[True]) >= MIN_HELD_OUT_COMMENTS else {}
    objection = _objection(challenger, champion, heads)
    reason = objection or f"better than {champion.name} on {len(sides[True]):,} held-out comments"
    gate = {"champion": champion.name, "comments": len(sides[True]), "accepted": not objection, "reason": reason}
    return Verdict(challenger.with_record(gate=gate | {"heads": heads}), not objection, reason)


def _compared(challenger: Bundle, champion: Bundle, held_out: list[Judged]) -> dict[Head, dict[str, Any]]:
    trials = {"challenger": Trial.of(challenger, held_out), "champion": Trial.of(champion, held_out)}
    accuracies = {name: trial.accuracies() for name, trial in trials.items()}
    heads = {}
    for head in HEADS:
        errors = {name: trial.squared_errors(head) for name, trial in trials.items()}
        gains = errors["champion"] - errors["challenger"]
        if len(gains):
            heads[head] = {
                "comments": len(gains),
                "gain": round(float(gains.mean()), 6),
                "standard_error": round(float(gains.std() / np.sqrt(len(gains) - 1)), 6) if len(gains) > 1 else 1.0,
                **{
                    name: {"accuracy": accuracies[name][head], "brier": round(float(errors[name].mean()), 4)}
                    for name in trials
                },
            }
    return heads


def _objection(challenger: Bundle, champion: Bundle, heads: dict[Head, dict[str, Any]]) -> str | None:
    new, old = challenger.record["heads"], champion.record.get("heads", {}) if champion.org == challenger.org else {}
    # Meaningless labels are held out too, and on those a model that only guesses can beat a good one.
    guessed = [head for head in HEADS if new[head].get("skilled") is False]
    if lost := [head for head in guessed if old.get(head, {}).get("source") == "own"]:
        return f"its labels for {', '.join(lost)} predict no better than guessing"
    if not any(new[head]["source"] == "own" for head in HEADS):
        return "its labels predict no better than guessing" if guessed else "no head is yet better than the base's"
    if not heads:
        return f"fewer than {MIN_HELD_OUT_COMMENTS} comments are held out to judge it by"
    for head, it in heads.items():
        if it["gain"] < -WORSE_STANDARD_ERRORS * it["standard_error"] - _LEAST_GAIN:
            return f"worse than {champion.name} at {head} on held-out comments"
    if sum(it["gain"] * it["comments"] for it in heads.values()) <= _LEAST_GAIN:
        return f"no better than {champion.name} on held-out comments"
    return None
