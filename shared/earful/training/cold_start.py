"""A model from no labels: the global one, with the departments and topics that an organisation describes."""

import logging
from typing import Final

import numpy as np
from msgspec.structs import replace

from earful.arrays import Floats, Ints
from earful.models import vectors
from earful.models.bundle import Bundle, Member
from earful.models.model import Model
from earful.models.outputs import FIRST_DEPARTMENT, Outputs
from earful.models.parts import Part
from earful.models.pooling import pooling_part
from earful.organisations import Organisation, shipped_descriptions
from earful.training.consensus import consensus, examples_of
from earful.training.descriptions import Subjects, worded
from earful.training.examples import Examples
from earful.training.pretrained import LOST, pretrained_vectors, spelled_vectors
from earful.training.starter import starter_corpus

log = logging.getLogger(__name__)

# Chosen on the training splits of five corpora at once.
LOGITS_A_LIKENESS: Final = 16.0
TOPIC_LIKENESS: Final = 0.22
# Between these likenesses to one of the base's outputs, a topic heeds that output more and more.
HEEDED_LIKENESSES: Final = (0.3, 0.5)
MOST_HEED: Final = 0.64


def cold_start(base: Bundle, org: str, organisation: Organisation) -> Bundle:
    """Complaints, compliments, a shipped taxonomy's topics and any head that is not described come from `base`."""
    departments, topics = organisation.departments, organisation.described_topics()
    shipped = shipped_descriptions(organisation.taxonomy) if organisation.taxonomy else {}
    own_topics = {name: text for name, text in topics.items() if name not in base.topics or shipped.get(name) != text}
    outputs = Outputs(tuple(departments or base.departments), tuple(topics or base.topics))
    places = Outputs(tuple(departments), tuple(own_topics)).columns_in(outputs)[FIRST_DEPARTMENT:]

    # Each output heeds one of the base's: its namesake in full, unless it is described afresh.
    sources, heed = outputs.columns_in(base.outputs), np.ones(len(outputs), np.float32)
    bias, heed[places] = np.zeros_like(heed), 0
    members, parts, heads = [], [], base.adopted(org).record["heads"]
    if len(places):
        starter = examples_of(consensus(starter_corpus()), Organisation())
        words = _word_vectors(base, starter, departments, own_topics)
        layers = []
        if departments:
            layers.append(Subjects(vectors.vectors_of(words), starter).layer(departments, competing=True))
            heads["department"] = {"source": "descriptions", "why": "no labels"}
        if own_topics:
            tagged = starter.take(np.flatnonzero(starter.known[:, starter.outputs.heads["topics"].start]))
            subjects = Subjects(vectors.vectors_of(words), tagged)
            layers.append(subjects.layer(own_topics, competing=False))
            its = places[len(departments) :]
            sources[its], heed[its], usual = _kin(subjects.likenesses(own_topics), tagged, base)
            bias[its] = -heed[its] * usual - LOGITS_A_LIKENESS * TOPIC_LIKENESS
            heads["topics"] = {"source": "descriptions", "why": "no labels"}
        weights, offsets = (LOGITS_A_LIKENESS * np.concatenate(arrays) for arrays in zip(*layers, strict=True))
        parts.append(pooling_part(weights, offsets, words))
        columns, says = np.zeros_like(sources), np.zeros_like(heed)
        columns[places], says[places] = np.arange(len(places)), 1
        members.append(Member(parts[0].digest, tuple(columns.tolist()), tuple(says.tolist())))

    theirs = [
        Member(
            it.part, tuple(np.take(it.columns, sources).tolist()), tuple((heed * np.take(it.weights, sources)).tolist())
        )
        for it in base.manifest.members
    ]
    thresholds = dict(zip(base.topics, base.manifest.topic_thresholds, strict=True)) | dict.fromkeys(own_topics, 0.5)
    manifest = replace(
        base.manifest,
        org=org,
        departments=outputs.departments,
        topics=outputs.topics,
        members=(*theirs, *members),
        bias=tuple((bias + heed * np.take(base.manifest.bias, sources)).tolist()),
        topic_thresholds=tuple(thresholds[name] for name in outputs.topics),
        # With no labels to count, take the confidences above it as honest and evenly spread.
        review_threshold=max(2 * organisation.target_precision - 1, 0.0),
        route_questions=organisation.route_questions,
        long_tokens=None,
        record={"method": "descriptions", "heads": heads},
    )
    return Bundle.of(manifest, [*base.parts, *parts])


def _kin(likenesses: Floats, starter: Examples, base: Bundle) -> tuple[Ints, Floats, Floats]:
    """For each topic: the base's output that is most like it, how far to heed that, and its usual logit."""
    columns = starter.outputs.columns_in(base.outputs)[FIRST_DEPARTMENT:]
    likenesses = likenesses * (columns >= 0)
    sources = columns[likenesses.argmax(axis=1)]
    heed = np.interp(likenesses.max(axis=1), HEEDED_LIKENESSES, (0, MOST_HEED)).astype(np.float32)
    return sources, heed, Model(base).logits(starter.signatures).mean(axis=0)[sources]


def _word_vectors(base: Bundle, starter: Examples, *described: dict[str, str]) -> Part:
    held = base.part(vectors.KIND)
    if part := held if held and held.meta["source"] else pretrained_vectors():
        return part
    log.warning(LOST)
    return spelled_vectors(starter.signatures, *(words for texts in described if texts for words in worded(texts)))
