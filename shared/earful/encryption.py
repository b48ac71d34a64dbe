"""Each organisation's keys, and the master key in `EARFUL_KEY` that wraps them."""

import hashlib
import os
import secrets
from functools import cached_property

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from earful.errors import Misconfigured, Unusable
from earful.settings import load

MIN_KEY_CHARACTERS = 32
INDEX_BYTES = 16
_NONCE_BYTES = 12
_GENERATION_BYTES = 4


class _KeySettings(msgspec.Struct, frozen=True):
    key: str


def new_key() -> str:
    """A value for `EARFUL_KEY`."""
    return secrets.token_hex(32)


def generation_of(sealed: bytes) -> int:
    return int.from_bytes(sealed[:_GENERATION_BYTES])


def _encrypt(cipher: AESGCM, plain: bytes, context: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + cipher.encrypt(nonce, plain, context)


def _decrypt(cipher: AESGCM, sealed: bytes, context: bytes) -> bytes:
    return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], context)


class Keyring(msgspec.Struct, frozen=True, dict=True):
    """An organisation's data keys by generation, of which the newest seals, and the key of its indexes."""

    index_key: bytes
    data_keys: dict[int, bytes]

    def __repr__(self) -> str:
        return f"Keyring(generation={self.generation})"

    @classmethod
    def new(cls) -> "Keyring":
        return cls(os.urandom(32), {1: os.urandom(32)})

    @cached_property
    def generation(self) -> int:
        return max(self.data_keys)

    def with_new_key(self) -> "Keyring":
        return Keyring(self.index_key, self.data_keys | {self.generation + 1: os.urandom(32)})

    def without_keys_before(self, generation: int) -> "Keyring":
        return Keyring(self.index_key, {made: key for made, key in self.data_keys.items() if made >= generation})

    def seal(self, plain: bytes, context: bytes) -> bytes:
        """What is sealed opens only with the same `context`, so it cannot be passed off as another row."""
        generation = self.generation.to_bytes(_GENERATION_BYTES)
        return generation + _encrypt(self._ciphers[generation], plain, context)

    def open(self, sealed: bytes, context: bytes) -> bytes:
        try:
            return _decrypt(self._ciphers[sealed[:_GENERATION_BYTES]], sealed[_GENERATION_BYTES:], context)
        except (InvalidTag, KeyError, ValueError):
            raise Unusable("encrypted data is corrupt, or its key has been destroyed") from None

    def index(self, kind: bytes, text: str) -> bytes:
        """A keyed hash: equal texts can be found, but not guessed, and differ between organisations."""
        digest = self._hash.copy()
        digest.update(kind + b"\0" + text.encode("utf-8", "surrogatepass"))
        return digest.digest()

    @cached_property
    def _ciphers(self) -> dict[bytes, AESGCM]:
        return {made.to_bytes(_GENERATION_BYTES): AESGCM(key) for made, key in self.data_keys.items()}

    @cached_property
    def _hash(self) -> hashlib.blake2b:
        return hashlib.blake2b(key=self.index_key, digest_size=INDEX_BYTES)


class MasterKeys:
    """`EARFUL_KEY` holds one key, or several between commas while it is rotated. The first wraps; any unwraps."""

    def __init__(self, setting: str) -> None:
        keys = [key.strip() for key in setting.split(",")]
        if min(map(len, keys)) < MIN_KEY_CHARACTERS:
            raise Misconfigured(
                f"EARFUL_KEY needs {MIN_KEY_CHARACTERS} characters or more; `earful keys new` makes one"
            )
        self._ciphers = [AESGCM(hashlib.sha256(key.encode()).digest()) for key in keys]

    @classmethod
    def from_settings(cls) -> "MasterKeys":
        return cls(load(_KeySettings).key)

    def wrap(self, org: str, keyring: Keyring) -> bytes:
        return _encrypt(self._ciphers[0], msgspec.msgpack.encode(keyring), org.encode())

    def unwrap(self, org: str, wrapped: bytes) -> Keyring:
        for cipher in self._ciphers:
            try:
                return msgspec.msgpack.decode(_decrypt(cipher, wrapped, org.encode()), type=Keyring)
            except (InvalidTag, ValueError):
                continue
        raise Misconfigured(f"EARFUL_KEY does not open the keys of '{org}': they were made under another key")
