"""An organisation's models as people see and steer them: what there is, and which one serves. Every call blocks."""

from typing import Any, Literal

from msgspec import Struct

from earful.clock import stamp
from earful.database.connection import Database, Scope
from earful.database.schema import EXPLANATION, bundles
from earful.errors import Unusable
from earful.events import GLOBAL_ORG
from earful.models.bundle import Bundle
from earful.organisations import Method
from earful.registry import store
from earful.registry.writer import announce
from earful.signatures.batch import SIGNATURE_VERSION

# A version is `held` if it won while the organisation was pinned, and `refused` if it lost at the gate.
Status = Literal["active", "retired", "held", "refused"]


class Version(Struct):
    """`usable` is false for a bundle of another signature version. `size` is in bytes, without shared parts."""

    org: str
    version: int
    model: str
    status: Status
    pinned: bool
    usable: bool
    created: str
    activated: str | None
    size: int
    record: dict[str, Any]


class History(Struct):
    """`active` is None while the organisation is on the global model. `versions` has the newest first.

    `outcome` and `explanation` are the last job's: accepted, refused, held, skipped or failed, and why.
    """

    org: str
    active: int | None
    pinned: bool
    labelled: int
    new_labels: int
    training: bool
    trained: str | None
    outcome: str | None
    explanation: str | None
    versions: list[Version]


def history(database: Database, org: str) -> History:
    with database.reading(org) as scope:
        state = scope.state
        query = scope.select(bundles, "version", "stored_at", "activated_at", "signature_version", "size")
        return History(
            org,
            state.active_version,
            bool(state.pinned),
            state.labelled,
            state.label_changes - state.trained_changes,
            state.jobs_done < state.jobs_asked,
            stamp(int(state.trained_at)) if state.trained_at else None,
            state.outcome,
            explanation_of(scope),
            [_version(scope, *row) for row in scope.rows(query.order_by(bundles.c.version.desc()))],
        )


def explanation_of(scope: Scope) -> str | None:
    sealed = scope.state.explanation
    return scope.keyring.open(sealed, EXPLANATION).decode() if sealed else None


def explain(scope: Scope, explanation: str | None) -> None:
    """It is sealed, since it may name departments and labellers."""
    scope.set(explanation=scope.keyring.seal(explanation.encode(), EXPLANATION) if explanation else None)


def roll_back(database: Database, org: str) -> int | None:
    """Return to the version that served before, or else to the global model (None), and pin it."""
    database.known(org)
    with database.writing(org) as scope:
        if scope.state.active_version is None:
            raise Unusable(f"'{org}' has no model of its own in use, so there is nothing to roll back")
        earlier = scope.select(bundles, "version").where(
            bundles.c.version < scope.state.active_version,
            bundles.c.activated_at.is_not(None),
            bundles.c.signature_version == SIGNATURE_VERSION,
        )
        version: int | None = max((row.version for row in scope.rows(earlier)), default=None)
        _pin(scope, version)
    announce(database, org)
    return version


def pin(database: Database, org: str, version: int | None = None) -> int | None:
    """Serve this version, by default the active one, whatever later training finds. 0 is the global model."""
    database.known(org)
    if version:
        store.load_bundle(database, org, version)
    with database.writing(org) as scope:
        if version:
            # It may have been pruned or erased since it was loaded.
            store.record_of(scope, version)
        chosen: int | None = scope.state.active_version if version is None else version or None
        _pin(scope, chosen)
    announce(database, org)
    return chosen


def unpin(database: Database, org: str) -> int | None:
    """Let training choose again, beginning now. Gives the version in use meanwhile."""
    database.known(org)
    with database.writing(org) as scope:
        if scope.state.pinned:
            scope.set(pinned=False, jobs_asked=scope.state.jobs_asked + (org != GLOBAL_ORG))
        active: int | None = scope.state.active_version
    return active


def install(database: Database, org: str, bundle: Bundle) -> int:
    """Serve a bundle that was trained from files. It is pinned, since the gate cannot tell what it has seen."""
    store.store_shared_parts(database, bundle)
    with database.writing(org) as scope:
        version = store.add(scope, bundle, scope.state.label_changes)
        _pin(scope, version)
        store.prune(scope)
    announce(database, org)
    return version


def ask_for_training(database: Database, org: str, method: Method | None = None) -> int:
    """Gives the job's number: it has ended once the organisation's `jobs_done` reaches that."""
    if org == GLOBAL_ORG:
        raise Unusable("the global model learns from no organisation: use `earful train` and `earful models install`")
    with database.reading(org) as scope:
        if not scope.state.labelled:
            raise Unusable(f"'{org}' has no labelled comments yet; send some with `earful feedback`")
    with database.writing(org) as scope:
        scope.set(jobs_asked=scope.state.jobs_asked + 1, asked_method=method, failures=0)
        return int(scope.state.jobs_asked)


def _pin(scope: Scope, version: int | None) -> None:
    store.activate(scope, version)
    scope.set(pinned=True)


def _version(
    scope: Scope, version: int, stored_at: float, activated_at: float | None, signature_version: int, size: int
) -> Version:
    record, active = store.record_of(scope, version), version == scope.state.active_version
    unused: Status = "held" if record.get("verdict", {}).get("accepted") else "refused"
    return Version(
        scope.name,
        version,
        f"{scope.name}@{version}",
        "active" if active else "retired" if activated_at else unused,
        active and scope.state.pinned,
        signature_version == SIGNATURE_VERSION,
        stamp(int(stored_at)),
        stamp(int(activated_at)) if activated_at else None,
        size,
        record,
    )
