"""A replica's copy on disk of what it read from Redis, still encrypted. A failure to write it stops nothing."""

import hashlib
import logging
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from earful import logs
from earful.files import write_whole
from earful.registry.layout import Pointer
from earful.settings import cache_folder, load

log = logging.getLogger(__name__)

UNUSED_PART_SECONDS = 24 * 3600


class _CacheSettings(msgspec.Struct, frozen=True):
    prefix: str = "earful"
    redis: str = ""
    state: str | None = None


class Kept(msgspec.Struct, array_like=True):
    """The last of an organisation's bundles that loaded."""

    pointer: Pointer
    envelope: bytes


class DiskCache:
    """Replicas may share a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def from_settings(cls) -> "DiskCache":
        settings = load(_CacheSettings)
        if settings.state:
            return cls(Path(settings.state) / "bundles" / settings.prefix)
        # The user's cache may serve several installations.
        return cls(cache_folder("bundles") / f"{settings.prefix}-{_short(settings.redis)}")

    def pointers(self) -> dict[str, Pointer] | None:
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(self._read("pointers.json"), type=dict[str, Pointer])
        return None

    def keep_pointers(self, pointers: Mapping[str, Pointer], withdrawn: Collection[str]) -> None:
        self._write("pointers.json", msgspec.json.encode(pointers))
        used = {_part_name(pointer, digest) for pointer in pointers.values() for digest in pointer.parts}
        with suppress(OSError):
            for org in withdrawn:
                (self._folder / f"{org}.bundle").unlink(missing_ok=True)
            for path in self._folder.glob("*.part"):
                if path.name not in used and time.time() - path.stat().st_mtime > UNUSED_PART_SECONDS:
                    path.unlink()

    def bundle(self, org: str) -> Kept | None:
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.msgpack.decode(self._read(f"{org}.bundle"), type=Kept)
        return None

    def keep_bundle(self, org: str, kept: Kept) -> None:
        self._write(f"{org}.bundle", msgspec.msgpack.encode(kept))

    def has_part(self, pointer: Pointer, digest: str) -> bool:
        return (self._folder / _part_name(pointer, digest)).exists()

    def part(self, pointer: Pointer, digest: str) -> bytes:
        return self._read(_part_name(pointer, digest))

    def keep_part(self, pointer: Pointer, digest: str, envelope: bytes) -> None:
        self._write(_part_name(pointer, digest), envelope)

    def _read(self, name: str) -> bytes:
        try:
            return (self._folder / name).read_bytes()
        except OSError:
            return b""

    def _write(self, name: str, content: bytes) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(self._folder / name, content, 0o600)
        except OSError as error:
            log.warning("Cannot write the disk cache of bundles", extra={"error": logs.describe(error)})


def _part_name(pointer: Pointer, digest: str) -> str:
    return f"{_short(pointer.parts_token + digest)}.part"


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
