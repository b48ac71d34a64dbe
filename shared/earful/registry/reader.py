"""Reading pointers and bundles from Redis, or from the disk cache while Redis cannot give them. Every call blocks."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from redis import RedisError

from earful.encryption import MasterKeys
from earful.errors import EarfulError, Unavailable, Unusable
from earful.events import GLOBAL_ORG
from earful.models.bundle import Bundle
from earful.registry.cache import DiskCache, Kept
from earful.registry.layout import (
    COMPLETE,
    UNREADABLE,
    Envelope,
    Pointer,
    RedisKeys,
    connect,
    read_pointer,
    read_pointers,
)

Built = TypeVar("Built")

FULL_READ_SECONDS = 30


class Reader:
    """`pointers` has the organisations with a bundle of their own. It is None until Redis or the disk has told."""

    def __init__(self) -> None:
        self._master = MasterKeys.from_settings()
        self._keys = RedisKeys.from_settings()
        self._disk = DiskCache.from_settings()
        self._redis = connect()
        self._stamp: bytes | None = None
        self._read_at = -float("inf")
        self.pointers = self._disk.pointers()
        self.reachable = False

    def close(self) -> None:
        self._redis.close()

    def poll(self) -> None:
        try:
            stamp = self._redis.get(self._keys.stamp)
            if stamp != self._stamp or time.monotonic() - self._read_at > FULL_READ_SECONDS:
                self._adopt(self._redis.hgetall(self._keys.pointers))
                self._stamp, self._read_at = stamp, time.monotonic()
            self.reachable = True
        except RedisError:
            self.reachable = False

    def current(self, org: str, wanted: Pointer, build: Callable[[Bundle], Built]) -> tuple[Pointer, Built]:
        """The wanted bundle, or one that has replaced it since. It is cached only once `build` has accepted it."""
        kept = self._disk.bundle(org)
        if kept and kept.pointer.names_same_bundle(wanted):
            with suppress(EarfulError):
                return wanted, build(self._open(org, kept))
        if not self.reachable:
            raise Unavailable("Redis is not answering")
        try:
            pair = self._redis.pipeline().hget(self._keys.pointers, org).get(self._keys.bundle(org))
            pointer, envelope = pair.execute(raise_on_error=False)
            kept = Kept(read_pointer(_bytes(pointer)), _bytes(envelope))
            built = build(self._open(org, kept))
            for digest in kept.pointer.parts:
                if not self._disk.has_part(kept.pointer, digest):
                    self._part(kept.pointer, digest)
        except RedisError:
            self.reachable = False
            raise Unavailable("Redis is not answering") from None
        except EarfulError:
            with suppress(RedisError):
                self._redis.sadd(self._keys.damaged, org)
            raise
        self._disk.keep_bundle(org, kept)
        return kept.pointer, built

    def last_good(self, org: str, build: Callable[[Bundle], Built]) -> tuple[Pointer, Built]:
        kept = self._disk.bundle(org)
        if kept is None:
            raise Unavailable("no earlier bundle is on disk")
        return kept.pointer, build(self._open(org, kept))

    def _adopt(self, fields: dict[bytes, bytes]) -> None:
        known = self.pointers or {}
        # A wiped Redis takes nothing away.
        found = {} if COMPLETE in fields else dict(known)
        for org, pointer in read_pointers(fields).items():
            found[org] = known.get(org, pointer) if pointer is UNREADABLE else pointer
        found = {org: pointer for org, pointer in found.items() if pointer.version}
        if found != self.pointers:
            self.pointers = found
            self._disk.keep_pointers(found, known.keys() - found.keys())

    def _open(self, org: str, kept: Kept) -> Bundle:
        own = Envelope.from_bytes(kept.envelope).open(self._master, org)
        bundle = Bundle.join(own, lambda digest: self._part(kept.pointer, digest))
        if (bundle.org, bundle.version) != (org, kept.pointer.version):
            raise Unusable("the stored bundle is not the one that its pointer names")
        return bundle

    def _part(self, pointer: Pointer, digest: str) -> bytes:
        with suppress(EarfulError):
            return Envelope.from_bytes(self._disk.part(pointer, digest)).open(self._master, GLOBAL_ORG)
        envelope = b""
        if self.reachable:
            with suppress(RedisError):
                envelope = self._redis.get(self._keys.part(digest))
        content = Envelope.from_bytes(envelope).open(self._master, GLOBAL_ORG)
        self._disk.keep_part(pointer, digest, envelope)
        return content


def _bytes(answer: object) -> bytes:
    """A key of the wrong type answers with an error, and is as good as missing."""
    return answer if isinstance(answer, bytes) else b""
