"""The models that need no labels: the global one, and an organisation's cold start from its descriptions."""

import hashlib
import logging
import subprocess
import sys
from functools import cache, lru_cache
from pathlib import Path
from typing import Final

import msgspec

from earful.errors import Misconfigured, Unavailable, Unusable
from earful.events import GLOBAL_ORG
from earful.models.bundle import Bundle
from earful.models.parts import digest_of
from earful.organisations import Organisation
from earful.settings import cache_folder, load

log = logging.getLogger(__name__)

# What a built model depends on. A change to any of it builds the model afresh.
_RECIPE: Final = ("starter/**/*.*", "signatures/*.py", "models/*.py", "training/*.py", "recommending/*.py")
_REMEMBERED_BUNDLES: Final = 256


class DefaultsSettings(msgspec.Struct, frozen=True):
    global_model: str | None = None
    vectors: str | None = None


def default_bundle(org: str | None = None, organisation: Organisation | None = None) -> Bundle:
    """Blocks while a model is built, which happens once, in another process so that this one stays small."""
    base = _global_bundle(load(DefaultsSettings), cache_folder("models"))
    if (
        org in (None, GLOBAL_ORG)
        or not organisation
        or not (organisation.departments or organisation.described_topics())
    ):
        return base
    described = Organisation(
        departments=organisation.departments,
        topics=organisation.topics,
        taxonomy=organisation.taxonomy,
        target_precision=organisation.target_precision,
        route_questions=organisation.route_questions,
    )
    path = _cached_at(cache_folder("models"), str(org), base.name, described)
    return _built(path, str(org), msgspec.json.encode(described))


@cache
def _global_bundle(settings: DefaultsSettings, folder: Path) -> Bundle:
    if settings.global_model is None:
        path = _cached_at(folder, GLOBAL_ORG, settings.vectors)
        bundle = _built(path, GLOBAL_ORG, b"{}")
        vectors = bundle.part("vectors")
        if settings.vectors != "none" and not (vectors and vectors.meta["source"]):
            log.warning("The starting model was built without word vectors. Delete %s to try for them again.", path)
        return bundle
    try:
        bundle = Bundle.load(settings.global_model)
    except Unusable as error:
        raise Misconfigured(f"EARFUL_GLOBAL_MODEL: {error}") from None
    if bundle.org != GLOBAL_ORG:
        raise Misconfigured(f"EARFUL_GLOBAL_MODEL is {bundle.org}'s own model. Train it with `--global`.")
    return bundle


def _cached_at(folder: Path, org: str, *ingredients: object) -> Path:
    return folder / f"{org}-{digest_of(msgspec.json.encode([_recipe(), *ingredients]))[:16]}.bundle"


@cache
def _recipe() -> str:
    digest, package = hashlib.sha256(), Path(__file__).parents[1]
    for pattern in _RECIPE:
        for path in sorted(package.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@lru_cache(_REMEMBERED_BUNDLES)
def _built(path: Path, org: str, organisation: bytes) -> Bundle:
    try:
        return Bundle.load(path)
    except Unusable:
        log.warning("Building the starting model for %s. This happens once, and may take a minute.", org)
    # The builder's stdout must not reach ours, which carries a command's results.
    builder = [sys.executable, "-P", "-m", "earful.training.starter", str(path), org]
    if subprocess.run(builder, input=organisation, stdout=subprocess.DEVNULL, check=False).returncode:
        raise Unavailable(f"the starting model for {org} could not be built")
    return Bundle.load(path)
