"""Decides, head by head, between an organisation's own learners and the base model, and mixes the winners."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Final

import numpy as np
from msgspec.structs import replace

from earful.arrays import Bools, Floats
from earful.errors import Unusable
from earful.models import linear
from earful.models.bundle import Bundle, Member
from earful.models.model import Model
from earful.models.outputs import HEADS, Head, Outputs, probabilities
from earful.models.parts import Part
from earful.training.blend import BASE, Blend, Voice, beats, best_blend, has_skill, inherited
from earful.training.examples import Examples, Learned

# Until it has this many labels, an organisation that uses the base's names may yet use the rest of them.
SETTLED_LABELS: Final = 40
# From this many comments, and labels for a head, an organisation may do without the base.
WEANING_COMMENTS: Final = 2_000
WEANING_LABELS: Final = 300
IMITATED_SHARE: Final = 0.002
LEAST_LONG_TOKENS: Final = 150
GENOME: Final = "evolve"


@dataclass
class Mixture:
    """A bundle's scoring half, with a preview of its logits on the examples."""

    outputs: Outputs
    members: list[Member]
    parts: list[Part]
    bias: Floats
    held_out: Floats  # (comments, outputs)
    validated: Bools  # (comments,)
    heads: dict[Head, dict[str, Any]] = field(default_factory=dict)
    long_tokens: int | None = None

    def share(self) -> None:
        """Declares that the parts hold no organisation's data."""
        self.parts = [part.as_shared() for part in self.parts]
        self.members = [replace(it, part=part.digest) for it, part in zip(self.members, self.parts, strict=True)]

    def owns(self, head: Head) -> bool:
        return bool(self.heads[head]["source"] == "own")


def mix(examples: Examples, learned: dict[str, Learned], base: Bundle | None, *, proven_only: bool) -> Mixture:
    """With `proven_only`, a head that has not proved itself is inherited even if the base lacks its labels."""
    outputs = _candidates(examples, base)
    voices = {
        name: Voice(outputs.moved(it.held_out, examples.outputs), outputs.moved(it.speaks, examples.outputs))
        for name, it in learned.items()
    }
    base_logits = Model(base).logits(examples.signatures) if base else None
    if base and base_logits is not None:
        voices[BASE] = Voice(outputs.moved(base_logits, base.outputs), outputs.columns_in(base.outputs) >= 0)
    blends, heads = {}, {}
    for head in HEADS:
        blend, heads[head] = _choose(head, examples, outputs, voices, learned, proven_only)
        if blend:
            blends[head] = blend
        elif base:
            heads[head]["source"] = base.name
        elif head != "topics":
            raise Unusable(f"with no model to start from, the labels must tell at least two kinds of {head} apart")

    fallback = base.outputs if base else Outputs((), ())
    final = Outputs(
        outputs.departments if "department" in blends else fallback.departments,
        outputs.topics if "topics" in blends else fallback.topics,
    )
    weights = {name: np.zeros(len(final), np.float32) for name in (*learned, BASE)}
    bias = np.zeros(len(final), np.float32)
    for head, span in final.heads.items():
        if head in blends:
            bias[span] = blends[head].bias
        for name, its_weights in (blends[head].weights if head in blends else {BASE: 1}).items():
            weights[name][span] = its_weights

    held_out = np.zeros((len(examples), len(final)), np.float32) + bias
    mixture = Mixture(final, [], [], bias, held_out, np.ones(len(examples), np.bool_), heads)
    for name, it in learned.items():
        if weights[name].any():
            columns = np.where(weights[name] != 0, final.columns_in(examples.outputs), 0)
            mixture.members.append(Member(it.part.digest, tuple(columns.tolist()), tuple(weights[name].tolist())))
            mixture.parts.append(it.part)
            mixture.held_out += weights[name] * final.moved(it.held_out, examples.outputs)
            mixture.validated &= it.validated
    own = len(mixture.members)
    if base and base_logits is not None:
        mixture.held_out += weights[BASE] * final.moved(base_logits, base.outputs)
        only_for_topics = "topics" not in blends and not weights[BASE][: final.heads["topics"].start].any()
        if not (only_for_topics and _imitate_topics(mixture, examples, learned)):
            _inherit(mixture, base, weights[BASE])
    _limit_lengths(mixture, examples, own)
    return mixture


def _limit_lengths(mixture: Mixture, examples: Examples, own: int) -> None:
    """On comments far longer than those that validated them, the costly members leave their say to the linear one."""
    members, weights = mixture.members, np.array([member.weights for member in mixture.members[:own]])
    if own < 2 or mixture.parts[0].kind != linear.KIND or (weights.any(axis=0) & (weights[0] == 0)).any():
        return
    usual = np.quantile(np.diff(examples.signatures.offsets), 0.99)
    mixture.long_tokens = max(LEAST_LONG_TOKENS, 2 * int(usual))
    for place, member in enumerate(members[:own]):
        members[place] = replace(member, long_weights=tuple((weights.sum(axis=0) * (place == 0)).tolist()))


def _imitate_topics(mixture: Mixture, examples: Examples, learned: dict[str, Learned]) -> bool:
    """Running the whole base for its topics alone would double every comment's cost, so a member learns to copy them.

    An organisation that chose its topics gets them exactly.
    """
    span = mixture.outputs.heads["topics"]
    widens = {it.part.digest: it.widened for it in learned.values() if it.widened}
    places = [place for place, member in enumerate(mixture.members) if member.part in widens]
    chosen = examples.organisation.described_topics()
    if chosen or not places or not mixture.outputs.topics or len(examples) < WEANING_COMMENTS:
        return False
    member, chances = mixture.members[places[0]], probabilities("topics", mixture.held_out[:, span])
    # Another trade's topics, which none of these comments has, cannot be learned from them and are left behind.
    met = (chances >= 0.5).sum(axis=0) >= len(examples) * IMITATED_SHARE
    mixture.parts[places[0]] = widens[member.part](chances[:, met])
    mixture.outputs = Outputs(mixture.outputs.departments, tuple(compress(mixture.outputs.topics, met)))
    kept = np.append(np.ones(span.start, np.bool_), met)
    mixture.bias, mixture.held_out = mixture.bias[kept], mixture.held_out[:, kept]
    count, first = len(mixture.outputs.topics), len(examples.outputs)
    for place, it in enumerate(mixture.members):
        columns, weight = (range(first, first + count), 1.0) if it is member else ((0,) * count, 0.0)
        columns_, weights = (*it.columns[: span.start], *columns), it.weights[: span.start] + (weight,) * count
        mixture.members[place] = Member(mixture.parts[place].digest, columns_, weights)
    mixture.heads["topics"]["imitated"] = True
    return True


def _inherit(mixture: Mixture, base: Bundle, weights: Floats) -> None:
    members, bias = inherited(base, mixture.outputs)
    mixture.bias = mixture.bias + weights * bias
    for member, part in zip(members, base.scoring_parts(), strict=True):
        if (scaled := weights * member.weights).any():
            mixture.members.append(Member(member.part, member.columns, tuple(scaled.tolist())))
            mixture.parts.append(part)


def _candidates(examples: Examples, base: Bundle | None) -> Outputs:
    """The labels in use, and those of the base that the organisation described or may yet use."""
    if base is None:
        return examples.outputs
    organisation, kept = examples.organisation, []
    described: dict[Head, dict[str, str]] = {
        "department": organisation.departments,
        "topics": organisation.described_topics(),
    }
    for head, names in described.items():
        span, theirs = examples.outputs.heads[head], base.outputs.classes(head)
        uses = dict(zip(examples.outputs.classes(head), examples.targets[:, span].sum(axis=0), strict=True))
        familiar, every = sum(uses.get(name, 0) for name in theirs), sum(uses.values())
        # While some labels have been used only once or twice, others have probably not been used yet.
        unsettled = not names and every < SETTLED_LABELS and 3 * familiar >= every and min(uses.values(), default=0) < 3
        kept.append(tuple(name for name in theirs if unsettled or name in names))
    return examples.outputs.joined(Outputs(*kept))


def _choose(
    head: Head,
    examples: Examples,
    outputs: Outputs,
    voices: dict[str, Voice],
    learned: dict[str, Learned],
    proven_only: bool,
) -> tuple[Blend | None, dict[str, Any]]:
    """The head's own blend, or None if it is to be inherited; and the reason, for the record."""
    span, labelled = outputs.heads[head], examples.known[:, examples.outputs.heads[head]].any(axis=1)
    names = [name for name in learned if voices[name].speaks[span].any()]
    if not names:
        return None, {"source": None, "why": "its labels are all alike" if labelled.any() else "no labels"}
    names = [GENOME] if GENOME in names else names
    rows = labelled & np.all([learned[name].validated for name in names], axis=0)
    targets = outputs.moved(examples.targets[rows], examples.outputs)[:, span]
    heard = {name: Voice(voice.logits[rows, span], voice.speaks[span]) for name, voice in voices.items()}
    base = heard.get(BASE)
    unlabelled = ~outputs.moved(np.ones(len(examples.outputs), np.bool_), examples.outputs)[span]
    if base and base.speaks.any() and (examples.organisation.method == "auto" or unlabelled.any()):
        names.append(BASE)
    if not rows.any():
        return None, {"source": None, "why": "too few labels to validate"}
    weaned = len(examples) >= WEANING_COMMENTS and labelled.sum() >= WEANING_LABELS
    kept = {names[0]} if weaned else {names[0], BASE}
    # The genome's own bias stands: calibration only scales it.
    blend = best_blend(head, {name: heard[name] for name in names}, targets, kept, biased=GENOME not in names)
    skilled = has_skill(head, blend, heard, targets)
    contested = base is not None and (proven_only or base.speaks.all())
    if contested and not skilled:
        return None, {"source": None, "why": "no better than guessing", "skilled": False}
    if contested and not beats(head, blend, heard, targets):
        return None, {"source": None, "why": "no better than the base"}
    if base and head == "topics":
        # Nobody has used these yet, so their absence from the labels says nothing.
        blend.bias[unlabelled] = 0
        blend.weights.get(BASE, blend.bias)[unlabelled] = BASE in blend.weights
    weights = {name: round(float(its.max()), 3) for name, its in blend.weights.items()}
    return blend, {"source": "own", "weights": weights, "skilled": skilled, "validated_on": int(rows.sum())}
