"""Which jobs are owed, and which replica has each. Kafka hands jobs out, and this sees that none is lost."""

import os
import time
from collections.abc import Collection

import sqlalchemy as sa

from earful.database import trainers
from earful.database.connection import Database, Row, Scope
from earful.database.schema import bundles, organisations
from earful.events import GLOBAL_ORG
from earful.organisations import Organisations
from earful.registry import store
from earful.registry.history import explain
from earful_services.trainer.policy import TrainerSettings, is_due, is_importing, recipe_of

_orgs = organisations.c
_OWED = _orgs.jobs_done < _orgs.jobs_asked
_STATES = (
    sa.select(
        *(column for column in _orgs if column.name not in ("keyring", "explanation")), bundles.c.signature_version
    )
    .outerjoin_from(organisations, bundles, (bundles.c.org == _orgs.org) & (bundles.c.version == _orgs.active_version))
    .where(_orgs.name != GLOBAL_ORG, (_orgs.label_changes > 0) | _orgs.active_version.is_not(None))
    .order_by(_orgs.queued_at)
)


class Ledger:
    """Every call blocks."""

    def __init__(self, database: Database, listed: Organisations, settings: TrainerSettings) -> None:
        self._database, self._listed, self._settings = database, listed, settings
        self.trainer = os.urandom(8).hex()

    def survey(self) -> tuple[list[str], dict[str, int]]:
        """The organisations whose jobs this replica must now send to Kafka, and the sizes of those it has to run.

        A job is sent when it falls due, and again if nobody took it or its replica has gone silent.
        """
        now, states = time.time(), self._database.rows(_STATES)
        alive = {self.trainer, *trainers.alive(self._database)}

        def needs_sending(state: Row) -> bool:
            if state.jobs_done == state.jobs_asked:
                return is_due(state, self._listed[state.name], self._settings, now)
            if state.trainer:
                return state.trainer not in alive
            return now - state.queued_at > trainers.SILENCE_SECONDS and not is_importing(state, now)

        def queue(scope: Scope, seen: Row) -> str | None:
            state = scope.state
            if (state.jobs_done, state.queued_at, state.trainer) != (seen.jobs_done, seen.queued_at, seen.trainer):
                return None
            scope.set(jobs_asked=max(state.jobs_asked, state.jobs_done + 1), queued_at=now, trainer=None)
            return scope.name

        queued = self._database.write_each({state.name: state for state in states if needs_sending(state)}, queue)
        mine = {it.name: it.labelled for it in states if it.trainer == self.trainer and it.jobs_done < it.jobs_asked}
        return [org for org in queued if org], mine

    def claim(self, orgs: Collection[str]) -> None:
        """A job that is done or has a replica is passed over, so one that Kafka delivers twice runs once."""

        def take(scope: Scope, _: None) -> None:
            if scope.state.trainer is None and scope.state.jobs_done < scope.state.jobs_asked:
                scope.set(trainer=self.trainer)

        free = self._database.rows(sa.select(_orgs.name).where(_OWED, _orgs.trainer.is_(None)))
        self._database.write_each({name: None for (name,) in free if name in orgs}, take)

    def fail(self, org: str, explanation: str) -> None:
        with self._database.writing(org) as scope:
            if scope.state.trainer == self.trainer:
                close(scope, scope.state.jobs_asked, recipe_of(self._listed[org]), "failed", explanation)

    def sweep(self) -> None:
        """Drop the bundles and shared parts whose time is up."""
        erasing = self._database.rows(sa.select(_orgs.name).where(_orgs.erased_changes > 0))
        self._database.write_each({name: None for (name,) in erasing}, lambda scope, _: store.prune(scope))
        store.sweep_shared_parts(self._database)


def close(scope: Scope, job: int, recipe: str, outcome: str, explanation: str) -> None:
    """Note how a job ended. One that was asked for while it ran is still owed."""
    state = scope.state
    scope.set(
        jobs_done=job,
        asked_method=None if job == state.jobs_asked else state.asked_method,
        trainer=None,
        queued_at=0,
        trained_at=time.time(),
        failures=state.failures + 1 if outcome == "failed" else 0,
        outcome=outcome,
        recipe=recipe,
    )
    explain(scope, explanation)
