"""When an organisation is retrained, and under what limits."""

import hashlib
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from earful.database.connection import Row
from earful.models.bundle import FORMAT_VERSION
from earful.organisations import Organisation
from earful.recommending.features import FEATURES_VERSION
from earful.signatures.batch import SIGNATURE_VERSION

QUIET_SECONDS = 3
LONGEST_WAIT_SECONDS = 45
NEW_SHARE = 0.05
ALWAYS_ENOUGH_LABELS = 1000
FIRST_RETRY_SECONDS = 30
LONGEST_RETRY_SECONDS = 3600

Positive = Annotated[float, Meta(gt=0)]


class TrainerSettings(Struct, frozen=True):
    retrain_labels: Annotated[int, Meta(ge=1)] = 20
    retrain_hours: Positive = 1
    training_seconds: Positive = 900
    training_megabytes: Positive = 4096
    training_comments: Annotated[int, Meta(ge=1)] = 100_000


def recipe_of(organisation: Organisation) -> str:
    """What a bundle depends on besides labels: this Earful's formats, then the organisation's choices."""
    choices = [
        organisation.method,
        organisation.learn_fields,
        organisation.departments,
        organisation.topics,
        organisation.taxonomy,
        organisation.target_precision,
        organisation.route_questions,
    ]
    digest = hashlib.sha256(msgspec.json.encode(choices, order="sorted")).hexdigest()[:16]
    return f"{SIGNATURE_VERSION}.{FORMAT_VERSION}.{FEATURES_VERSION}:{digest}"


def same_formats(recipe: str, other: str) -> bool:
    return recipe.partition(":")[0] == other.partition(":")[0]


def is_due(state: Row, organisation: Organisation, settings: TrainerSettings, now: float) -> bool:
    """`state` is the organisation's row, with its active bundle's `signature_version`."""
    if state.recipe not in (None, recipe_of(organisation)):
        return True
    if state.failures:
        pause = min(FIRST_RETRY_SECONDS * 2 ** min(state.failures - 1, 10), LONGEST_RETRY_SECONDS)
        return bool(now - state.trained_at >= pause)
    if state.signature_version not in (None, SIGNATURE_VERSION):
        return True
    new = state.label_changes - state.trained_changes
    if not new or is_importing(state, now):
        return False
    enough = max(settings.retrain_labels, min(NEW_SHARE * state.labelled, ALWAYS_ENOUGH_LABELS))
    overdue = now - state.first_labelled_at >= settings.retrain_hours * 3600
    return bool(new >= enough or overdue or state.trained_changes < state.erased_changes)


def is_importing(state: Row, now: float) -> bool:
    """An import is left to finish before it is learnt from, but a stream that never pauses is not waited for."""
    return bool(now - state.last_labelled_at < QUIET_SECONDS and now - state.first_labelled_at < LONGEST_WAIT_SECONDS)
