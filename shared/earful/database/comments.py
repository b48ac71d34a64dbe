"""Routed comments as rows: each is stored once, sealed, at its latest revision."""

import time
from collections.abc import Sequence

import msgspec

from earful.database import index
from earful.database.connection import Scope
from earful.database.schema import comments, moves
from earful.events import Routed

decode_routed = msgspec.json.Decoder(Routed).decode


class Stored(msgspec.Struct, gc=False):
    """`number` names a comment within its organisation, and is safe to put in a link."""

    number: int
    routed: Routed


class Entry(msgspec.Struct, gc=False):
    """A comment about to be written."""

    number: int
    key: bytes
    digest: bytes
    routed: Routed
    stored_at: float


def numbered(scope: Scope, numbers: Sequence[int]) -> list[Stored]:
    """Those that exist, in the order asked for."""
    found = {
        number: decode_routed(scope.keyring.open(sealed, key))
        for number, key, sealed in scope.find(comments, "number", numbers, "number", "key", "sealed")
    }
    return [Stored(number, found[number]) for number in numbers if number in found]


class Shelf:
    """The stored comments under some keys, and changes to them, which `save` writes."""

    def __init__(self, scope: Scope, keys: Sequence[bytes]) -> None:
        self._scope = scope
        self._now = time.time()
        self._next_number: int = scope.state.next_number
        self._changed: dict[int, Entry] = {}
        self._texts: dict[bytes, dict[bytes, tuple[int, int, float]]] = {}
        found = scope.find(comments, "key", keys, "number", "key", "digest", "revision", "stored_at")
        for number, key, digest, revision, stored_at in sorted(found):
            self._texts.setdefault(key, {})[digest] = (number, revision, stored_at)

    def digests(self, key: bytes) -> list[bytes]:
        """Of the texts that came with an id, in the order they came."""
        return list(self._texts.get(key, ()))

    def get(self, wanted: Sequence[tuple[bytes, bytes]]) -> dict[tuple[bytes, bytes], Routed]:
        numbers = {self._texts[key][digest][0]: (key, digest) for key, digest in wanted if digest in self.digests(key)}
        found = {stored.number: stored.routed for stored in numbered(self._scope, list(numbers.keys() - self._changed))}
        return {name: found.get(number) or self._changed[number].routed for number, name in numbers.items()}

    def put(self, key: bytes, digest: bytes, routed: Routed) -> int | None:
        """Gives the comment's number, or None if this revision or a later one is there already."""
        texts = self._texts.setdefault(key, {})
        number, revision, stored_at = texts.get(digest) or (self._next_number, -1, self._now)
        if routed.revision <= revision:
            return None
        self._next_number += number == self._next_number
        texts[digest] = (number, routed.revision, stored_at)
        self._changed[number] = Entry(number, key, digest, routed, stored_at)
        return number

    def amend(self, key: bytes, digest: bytes, routed: Routed) -> None:
        """Change a stored comment within its revision."""
        number, _, stored_at = self._texts[key][digest]
        self._changed[number] = Entry(number, key, digest, routed, stored_at)

    def save(self) -> None:
        if not self._changed:
            return
        scope, seal, encode = self._scope, self._scope.keyring.seal, msgspec.json.encode
        replaced = [number for number in self._changed if number < scope.state.next_number]
        scope.remove(comments, ("number",), [(number,) for number in replaced])
        rows = [
            (scope.org, at.number, at.key, at.digest, at.routed.revision, at.stored_at, seal(encode(at.routed), at.key))
            for at in self._changed.values()
        ]
        scope.insert(comments, rows)
        index.change(scope, replaced, ((at.number, at.routed) for at in self._changed.values()))
        scope.set(next_number=self._next_number)


def delete_comments(scope: Scope, numbers: Sequence[int]) -> None:
    for table in (comments, moves):
        scope.remove(table, ("number",), [(number,) for number in numbers])
    index.change(scope, numbers, ())
