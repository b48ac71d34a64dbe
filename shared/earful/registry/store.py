"""Bundles in the database, which is their record. Versions count from 1 and are never given out twice."""

import os
import time
from typing import Any

import msgspec
import sqlalchemy as sa

from earful.database.connection import Database, Scope
from earful.database.schema import bundle_parts, bundles, shared_parts
from earful.errors import Unusable
from earful.events import GLOBAL_ORG
from earful.models.bundle import Bundle

# Of the versions that have served, and again of those that never have.
KEPT_VERSIONS = 10
ERASED_BUNDLE_DAYS = 30
UNUSED_PART_SECONDS = 24 * 3600


def store_shared_parts(database: Database, bundle: Bundle) -> None:
    """Call it before `add`, outside that transaction."""
    parts, now = {part.digest: part for part in bundle.parts if part.shared}, time.time()
    with database.reading(GLOBAL_ORG) as scope:
        stored = dict(scope.find(shared_parts, "digest", list(parts), "digest", "stored_at"))
    # One that has lain unused is written afresh, or it could be swept away just as it is needed.
    for digest in (digest for digest in parts if now - stored.get(digest, 0) > UNUSED_PART_SECONDS / 2):
        with database.writing(GLOBAL_ORG) as scope:
            key = digest.encode()
            scope.remove(shared_parts, ("digest",), [(digest,)])
            scope.insert(
                shared_parts, [(scope.org, digest, key, now, scope.keyring.seal(parts[digest].to_bytes(), key))]
            )


def add(scope: Scope, bundle: Bundle, label_changes: int = 0, recipe: str | None = None) -> int:
    """Store the bundle under the next version. `label_changes` and `recipe` say what it was trained on, and how."""
    version: int = scope.state.last_version + 1
    own, shared = bundle.named(scope.name, version).split()
    key, seal = os.urandom(16), scope.keyring.seal
    row = {
        "org": scope.org,
        "version": version,
        "key": key,
        "stored_at": time.time(),
        "signature_version": bundle.signature_version,
        "label_changes": label_changes,
        "recipe": recipe,
        "size": len(own),
        "record": seal(msgspec.json.encode(bundle.record), key),
        "sealed": seal(own, key),
    }
    scope.connection.execute(bundles.insert(), row)
    scope.insert(bundle_parts, [(scope.org, version, digest) for digest in shared])
    scope.set(last_version=version)
    return version


def activate(scope: Scope, version: int | None) -> None:
    """None leaves the organisation with no bundle of its own."""
    if version != scope.state.active_version:
        scope.update(bundles, bundles.c.version == scope.state.active_version, retired_at=time.time())
        scope.update(bundles, bundles.c.version == version, activated_at=time.time(), retired_at=None)
        scope.set(active_version=version)


def prune(scope: Scope) -> None:
    """Drop the oldest versions, and in time those that learnt from labels since erased."""
    query = scope.select(bundles, "version", "activated_at", "retired_at", "stored_at", "label_changes")
    rows = [
        row for row in scope.rows(query.order_by(bundles.c.version.desc())) if row.version != scope.state.active_version
    ]
    dropped = [row for row in rows if row.activated_at][KEPT_VERSIONS:]
    dropped += [row for row in rows if not row.activated_at][KEPT_VERSIONS:]
    expired = time.time() - ERASED_BUNDLE_DAYS * 86_400
    dropped += [
        row
        for row in rows
        if row.label_changes < scope.state.erased_changes and (row.retired_at or row.stored_at) < expired
    ]
    for table in (bundles, bundle_parts):
        scope.remove(table, ("version",), [(row.version,) for row in dropped])


def sweep_shared_parts(database: Database) -> None:
    with database.writing(GLOBAL_ORG) as scope:
        unused = shared_parts.c.digest.not_in(sa.select(bundle_parts.c.digest))
        scope.delete(shared_parts, unused, shared_parts.c.stored_at < time.time() - UNUSED_PART_SECONDS)


def load_bundle(database: Database, org: str, version: int) -> Bundle:
    """Raises Unusable if it is gone, corrupt or of another signature version."""

    def shared(digest: str) -> bytes | None:
        with database.reading(GLOBAL_ORG) as scope:
            found = scope.find(shared_parts, "digest", [digest], "sealed", "key")
            return scope.keyring.open(*found[0]) if found else None

    with database.reading(org) as scope:
        own = _opened(scope, version, "sealed")
    return Bundle.join(own, shared)


def record_of(scope: Scope, version: int) -> dict[str, Any]:
    return msgspec.json.decode(_opened(scope, version, "record"), type=dict[str, Any])


def _opened(scope: Scope, version: int, column: str) -> bytes:
    found = scope.find(bundles, "version", [version], column, "key") if 0 < version <= scope.state.last_version else []
    if not found:
        raise Unusable(f"'{scope.name}' has no model with version {version}; `earful models list` shows those it has")
    return scope.keyring.open(*found[0])
