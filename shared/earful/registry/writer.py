"""Making Redis say what the database says. Every call blocks, and any number of processes may make them."""

import hashlib
import logging
import os
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
import sqlalchemy as sa
from redis import RedisError

from earful import connections, logs
from earful.database.connection import Database, Scope
from earful.database.schema import bundle_parts, bundles, organisations, shared_parts
from earful.errors import EarfulError, Unavailable
from earful.events import GLOBAL_ORG
from earful.registry.layout import COMPLETE, Envelope, Pointer, RedisKeys, connect, read_pointers

log = logging.getLogger(__name__)

AUDIT_BYTES_A_SECOND = 2**20
AUDITS_A_ROUND = 50
# A shared part leaves Redis by itself once no round has found a use for it in this long.
PART_SECONDS = 7 * 86_400


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._keys = RedisKeys.from_settings()
        self._redis = connect()
        self._unaudited: deque[tuple[str, str | None]] = deque()
        self._audit_at = 0.0
        self._sound_parts: set[tuple[str, str]] = set()

    def close(self) -> None:
        self._redis.close()

    def publish(self, org: str) -> None:
        """Write an organisation's bundle and pointer in one step, and tell the listeners."""

        def write(pipe: Any) -> None:
            # The bundle's key is watched from before this read, so an older read can never overwrite a newer one.
            with self._database.reading(org) as scope:
                pointer = _pointers(scope.connection, org).get(org, Pointer(0))
                envelope = _envelope(scope, bundles, "version", pointer.version)
            for digest in pointer.parts:
                self._provide(pointer, digest)
            pipe.multi()
            pipe.set(self._keys.bundle(org), envelope).hset(self._keys.pointers, org, msgspec.json.encode(pointer))
            self._announce(pipe)

        with _reaching_redis():
            self._redis.transaction(write, self._keys.bundle(org))

    def repair(self) -> int:
        """One round of finding what Redis lacks or has wrong, and writing it again. Gives how many organisations."""
        with _reaching_redis():
            for key, kind in (
                (self._keys.pointers, b"hash"),
                (self._keys.damaged, b"set"),
                (self._keys.stamp, b"string"),
            ):
                if self._redis.type(key) not in (kind, b"none"):
                    self._redis.delete(key)
            theirs = self._redis.hgetall(self._keys.pointers)
            with self._database.reading(GLOBAL_ORG) as scope:
                ours = _pointers(scope.connection)
            complete, found = COMPLETE in theirs, read_pointers(theirs)
            self._never_reuse_versions(ours, found)
            damaged = {name.decode(errors="replace") for name in self._redis.spop(self._keys.damaged, 1000)}
            if damaged or not complete:
                self._sound_parts.clear()
            wrong = {org for org in ours if org in damaged or ours[org] != found.get(org)} | self._audit(ours)
            wrong |= {org for org, pointer in found.items() if org not in ours and pointer.version > 0}
            for org in sorted(wrong):
                self.publish(org)
            if not complete:
                self._announce(self._redis.pipeline().hset(self._keys.pointers, COMPLETE, b"1")).execute()
            return len(wrong)

    def _announce(self, pipe: Any) -> Any:
        return pipe.set(self._keys.stamp, os.urandom(8).hex()).publish(self._keys.channel, b"")

    def _never_reuse_versions(self, ours: dict[str, Pointer], found: dict[str, Pointer]) -> None:
        """A database restored from a backup has forgotten the versions that it gave out since."""
        for org, pointer in found.items():
            if ours.get(org, Pointer(0)).last_version < pointer.last_version < 2**30:
                with self._database.writing(org) as scope:
                    scope.set(last_version=max(scope.state.last_version, pointer.last_version))

    def _audit(self, ours: dict[str, Pointer]) -> set[str]:
        """Open a few values in turn, so that damage is found before a new replica needs them."""
        if not self._unaudited:
            users = {digest: org for org, pointer in ours.items() for digest in pointer.parts}
            self._unaudited.extend((org, None) for org, pointer in ours.items() if pointer.version)
            self._unaudited.extend((org, digest) for digest, org in users.items())
        wrong = set()
        self._audit_at = max(self._audit_at, time.monotonic() - 1)
        for _ in range(min(AUDITS_A_ROUND, len(self._unaudited))):
            if self._audit_at > time.monotonic():
                break
            org, digest = self._unaudited.popleft()
            if org in ours and ours[org].version and (digest is None or digest in ours[org].parts):
                key = self._keys.part(digest) if digest else self._keys.bundle(org)
                if not self._opens(key, GLOBAL_ORG if digest else org):
                    self._sound_parts.clear()
                    wrong.add(org)
                elif digest:
                    self._redis.expire(key, PART_SECONDS)
        return wrong

    def _opens(self, key: str, org: str, keyring: bytes | None = None) -> bool:
        raw = self._redis.get(key) if self._redis.type(key) == b"string" else b""
        self._audit_at += len(raw or b"") / AUDIT_BYTES_A_SECOND
        with suppress(EarfulError):
            envelope = Envelope.from_bytes(raw)
            envelope.open(self._database.master, org)
            return keyring in (None, envelope.keyring)
        return False

    def _provide(self, pointer: Pointer, digest: str) -> None:
        key = self._keys.part(digest)
        if (pointer.parts_token, digest) in self._sound_parts and self._redis.expire(key, PART_SECONDS):
            return
        with self._database.reading(GLOBAL_ORG) as scope:
            if not self._opens(key, GLOBAL_ORG, scope.state.keyring):
                self._redis.set(key, _envelope(scope, shared_parts, "digest", digest))
        self._redis.expire(key, PART_SECONDS)
        self._sound_parts.add((pointer.parts_token, digest))


def announce(database: Database, org: str) -> bool:
    """Publish a change at once if Redis can be reached. If it cannot, the trainer does when it can."""
    if not connections.has_redis():
        return False
    writer = Writer(database)
    try:
        writer.publish(org)
    except Unavailable as error:
        log.warning("The change is stored, and takes effect once Redis is back", extra={"error": logs.describe(error)})
        return False
    finally:
        writer.close()
    return True


@contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise Unavailable(f"Redis is unavailable ({type(error).__name__})") from error


def _pointers(connection: sa.Connection, only: str | None = None) -> dict[str, Pointer]:
    """For every organisation that has ever had a bundle."""
    orgs = organisations.c
    chosen = orgs.last_version > 0 if only is None else orgs.name == only
    parts = defaultdict(list)
    used = (bundle_parts.c.org == orgs.org) & (bundle_parts.c.version == orgs.active_version)
    for org, digest in connection.execute(sa.select(orgs.name, bundle_parts.c.digest).where(chosen, used)):
        parts[org].append(digest)
    shared_keys = connection.execute(sa.select(orgs.keyring).where(orgs.name == GLOBAL_ORG)).scalar() or b""
    active = (bundles.c.org == orgs.org) & (bundles.c.version == orgs.active_version)
    query = sa.select(orgs.name, orgs.keyring, orgs.last_version, bundles.c.version, bundles.c.key)
    return {
        org: Pointer(version, _token(key + keyring + shared_keys), tuple(sorted(parts[org])), _token(shared_keys), last)
        if version
        else Pointer(0, last_version=last)
        for org, keyring, last, version, key in connection.execute(
            query.outerjoin_from(organisations, bundles, active).where(chosen)
        )
    }


def _token(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _envelope(scope: Scope, table: sa.Table, by: str, value: object) -> bytes:
    found = scope.find(table, by, [value], "key", "sealed")
    return Envelope(scope.state.keyring, *found[0]).to_bytes() if found else b""
