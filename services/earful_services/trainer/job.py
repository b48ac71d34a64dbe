"""A training job, from an organisation's labels in the database to its next bundle there."""

import asyncio
import time
from contextlib import suppress
from typing import Literal

from earful.database.connection import Database, Row, Scope
from earful.database.labels import labelled_comments
from earful.database.schema import bundles
from earful.errors import Unusable
from earful.events import GLOBAL_ORG, Article
from earful.intake.records import parse_article
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.organisations import Organisation
from earful.registry import store
from earful.streaming.publisher import Publisher
from earful.streaming.reader import Reader
from earful.topics import Topics
from earful_services.trainer import ledger
from earful_services.trainer.contest import Contest, Result, has_own_classifier, hold
from earful_services.trainer.policy import TrainerSettings, recipe_of, same_formats

# A job is `overtaken` if the organisation changed under it: nothing is written, and whatever is owed is done afresh.
Ending = Literal["accepted", "refused", "held", "skipped", "overtaken"]

FEWEST_COMMENTS_AFTER_FAILURES = 1000


class Job:
    """It reads one organisation's rows and the global model, and writes only that organisation's rows."""

    def __init__(self, database: Database, org: str, organisation: Organisation, settings: TrainerSettings) -> None:
        self._database, self._org, self._organisation, self._settings = database, org, organisation, settings
        self._recipe = recipe_of(organisation)
        self._started_at = time.time()

    def run(self, trainer: str) -> Ending:
        with self._database.reading(self._org) as scope:
            state = scope.state
            if state.trainer != trainer or state.jobs_done == state.jobs_asked:
                return "overtaken"
            labelled = list(labelled_comments(scope, self._limit(state)))
            active = scope.find(bundles, "version", [state.active_version or 0], "label_changes", "recipe")
        learnt_changes, recipe = active[0] if active else (0, None)
        champion, base = self._champion(state, recipe), self._base()
        restyled = recipe not in (None, self._recipe)
        # A champion that learnt from erased labels must go, whether or not its successor would have beaten it.
        fit_to_stay = (
            champion and learnt_changes >= state.erased_changes and (has_own_classifier(champion) or not restyled)
        )
        standing = champion if champion and fit_to_stay else base
        method = state.asked_method or self._organisation.method
        # One made under other settings is no measure for a challenger made under these.
        contest = Contest(self._org, self._organisation, method, base, standing, base if restyled else standing)
        result = hold(contest, labelled, self._articles) if labelled else Result(None, False, "there are no labels")
        if result.bundle:
            Model(result.bundle)
            store.store_shared_parts(self._database, result.bundle)
        with self._database.writing(self._org) as scope:
            return self._record(scope, state, result, broken=bool(active and not champion), stays=bool(fit_to_stay))

    def _record(self, scope: Scope, before: Row, result: Result, *, broken: bool, stays: bool) -> Ending:
        now = scope.state
        if (now.jobs_done, now.erased_at, now.active_version) != (
            before.jobs_done,
            before.erased_at,
            before.active_version,
        ):
            return "overtaken"
        version = store.add(scope, result.bundle, before.label_changes, self._recipe) if result.bundle else None
        # A pin cannot keep in service a bundle that no scorer can read.
        pinned = now.pinned and not broken
        if not pinned and (result.accepted or not stays):
            store.activate(scope, version if result.accepted else None)
        ending: Ending = ("held" if pinned else "accepted") if result.accepted else "refused" if version else "skipped"
        unseen_since = self._started_at if now.label_changes > before.label_changes else 0
        scope.set(pinned=pinned, trained_changes=before.label_changes, first_labelled_at=unseen_since)
        ledger.close(scope, before.jobs_asked, self._recipe, ending, result.reason)
        store.prune(scope)
        return ending

    def _limit(self, state: Row) -> int:
        """Each failure halves the comments, so that an organisation too large for the limits still gets a model."""
        most = self._settings.training_comments
        return min(most, max(min(most, int(state.labelled)) >> int(state.failures), FEWEST_COMMENTS_AFTER_FAILURES))

    def _champion(self, state: Row, recipe: str | None) -> Bundle | None:
        if state.active_version and same_formats(recipe or self._recipe, self._recipe):
            with suppress(Unusable):
                return store.load_bundle(self._database, self._org, state.active_version)
        return None

    def _base(self) -> Bundle:
        """What the scorer gives this organisation while it has no bundle of its own."""
        starting = default_bundle(self._org, self._organisation)
        with self._database.reading(GLOBAL_ORG) as scope:
            installed = scope.state.active_version
        if installed and starting is default_bundle():
            with suppress(Unusable):
                return store.load_bundle(self._database, GLOBAL_ORG, installed)
        return starting

    def _articles(self) -> list[Article]:
        async def read() -> list[Article]:
            prefix, found = f"{self._org}/".encode(), {}
            async with Publisher("trainer") as publisher:
                async for records in Reader(publisher, Topics.from_settings().articles).read():
                    for record in records:
                        if record.key and record.key.startswith(prefix):
                            with suppress(Unusable):
                                found[record.key] = record.value and parse_article(record.key, record.value)
            return [article for article in found.values() if article]

        return asyncio.run(read())
