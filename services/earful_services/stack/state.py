"""The state folder: data, logs, secrets and the `env` file. One `earful up` uses it at a time."""

import fcntl
import secrets
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from earful.encryption import new_key
from earful.errors import Misconfigured
from earful.files import write_whole
from earful_services.stack.servers import PRIVATE_FILE_MODE

_PRIVATE_FOLDER_MODE = 0o700


def _new_secret() -> str:
    return secrets.token_hex(24)


class Secrets(msgspec.Struct, frozen=True):
    key: str = msgspec.field(default_factory=new_key)
    token: str = msgspec.field(default_factory=_new_secret)
    token_secret: str = msgspec.field(default_factory=_new_secret)
    redis_password: str = msgspec.field(default_factory=_new_secret)


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = folder / "env"

    def private(self, name: str) -> Path:
        """A subfolder that only this user can open, whoever may open the state folder."""
        (self.folder / name).mkdir(_PRIVATE_FOLDER_MODE, exist_ok=True)
        return self.folder / name

    def secrets(self) -> Secrets:
        """Made on first use. The database cannot be read without them."""
        path = self.folder / "secrets.json"
        if not path.exists():
            write_whole(path, msgspec.json.encode(Secrets()), PRIVATE_FILE_MODE)
        try:
            return msgspec.json.decode(path.read_bytes(), type=Secrets)
        except msgspec.DecodeError as error:
            raise Misconfigured(f"{path}: {error}") from None

    def announce(self, settings: Mapping[str, str]) -> None:
        lines = "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
        write_whole(self.env, lines.encode(), PRIVATE_FILE_MODE)


@contextmanager
def held(folder: Path) -> Iterator[State]:
    """`env` exists only while the stack is up, so that a script can wait for it."""
    try:
        folder.mkdir(_PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise Misconfigured(f"The state folder cannot be used: {error}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Misconfigured(f"Another `earful up` is using {folder}. Stop it, or give another --state.") from None
        state = State(folder.resolve())
        state.env.unlink(missing_ok=True)
        try:
            yield state
        finally:
            state.env.unlink(missing_ok=True)
