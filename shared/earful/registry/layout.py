"""What Redis holds: a pointer for each organisation, its active bundle, and the parts that bundles share."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

import msgspec
from msgspec import Struct
from redis.backoff import NoBackoff
from redis.retry import Retry

from earful import connections
from earful.encryption import MasterKeys
from earful.errors import Unusable
from earful.events import GLOBAL_ORG
from earful.settings import Settings, load
from earful.topics import check_org

TIMEOUT_SECONDS: Final = 3
# A field among the pointers, once they are all there. Until then an organisation's absence says nothing.
COMPLETE: Final = b".complete"


def connect() -> Any:
    """A client that gives up quickly, since its callers try again by themselves."""
    return connections.redis_client(
        socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 1)
    )


class Pointer(Struct, frozen=True):
    """Version 0 says that the organisation has no bundle of its own.

    `token` changes with the bundle and with the keys that seal it. `parts` are the shared parts' digests, and
    `parts_token` changes with their keys. `last_version` is the highest ever given out.
    """

    version: int
    token: str = ""
    parts: tuple[str, ...] = ()
    parts_token: str = ""
    last_version: int = 0

    def names_same_bundle(self, other: object) -> bool:
        return isinstance(other, Pointer) and (self.version, self.token) == (other.version, other.token)


UNREADABLE: Final = Pointer(-1)


def read_pointer(raw: bytes | None) -> Pointer:
    try:
        return msgspec.json.decode(raw or b"", type=Pointer)
    except (msgspec.DecodeError, UnicodeError):
        return UNREADABLE


def read_pointers(fields: dict[bytes, bytes]) -> dict[str, Pointer]:
    """Of the fields that name an organisation."""
    found = {}
    for field, raw in fields.items():
        org = field.decode(errors="replace")
        with suppress(Unusable):
            found[org if org == GLOBAL_ORG else check_org(org)] = read_pointer(raw)
    return found


class Envelope(Struct, array_like=True):
    """Sealed bytes with the organisation's wrapped keys, so that the master key alone opens them."""

    keyring: bytes
    context: bytes
    sealed: bytes

    @classmethod
    def from_bytes(cls, raw: bytes | None) -> "Envelope":
        try:
            return msgspec.msgpack.decode(raw or b"", type=cls)
        except msgspec.DecodeError:
            raise Unusable("the stored bundle is missing or corrupt") from None

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def open(self, master: MasterKeys, org: str) -> bytes:
        return master.unwrap(org, self.keyring).open(self.sealed, self.context)


@dataclass(frozen=True)
class RedisKeys:
    prefix: str

    @classmethod
    def from_settings(cls) -> "RedisKeys":
        return cls(load(Settings).prefix)

    @property
    def pointers(self) -> str:
        return f"{self.prefix}:active"

    @property
    def stamp(self) -> str:
        """A random value that changes with any pointer, so that a poll reads one short key."""
        return f"{self.prefix}:stamp"

    @property
    def channel(self) -> str:
        return f"{self.prefix}:swaps"

    @property
    def damaged(self) -> str:
        """The organisations whose bundles a reader could not open, for the trainer to write again."""
        return f"{self.prefix}:damaged"

    def bundle(self, org: str) -> str:
        return f"{self.prefix}:bundle:{org}"

    def part(self, digest: str) -> str:
        return f"{self.prefix}:part:{digest}"
