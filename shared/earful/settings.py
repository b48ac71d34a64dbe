"""Settings, read from `EARFUL_*` variables.

A part of Earful declares its own settings as a struct, and `load` fills it: field `some_name` comes from
`EARFUL_SOME_NAME`, or from the file that `EARFUL_SOME_NAME_FILE` names.
"""

import os
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import platformdirs

from earful.errors import Misconfigured

Declared = TypeVar("Declared", bound=msgspec.Struct)


class Settings(msgspec.Struct, frozen=True):
    """What every part shares."""

    prefix: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9-]{1,40}\Z")] = "earful"
    organisations: str | None = None
    cache: str | None = None
    log_level: Annotated[str, msgspec.Meta(pattern=r"(?i)^(debug|info|warning|error)\Z")] = "info"


def load(declared: type[Declared]) -> Declared:
    values = {}
    for field in msgspec.structs.fields(declared):
        variable = f"EARFUL_{field.name.upper()}"
        value = _read(variable)
        if not value and field.required:
            raise Misconfigured(f"{variable} is not set. `earful up` writes its settings to <state folder>/env.")
        if value:
            try:
                values[field.name] = msgspec.convert(value, field.type, strict=False)
            except msgspec.ValidationError as error:
                raise Misconfigured(f"{variable}: {error}") from None
    return declared(**values)


def cache_folder(name: str) -> Path:
    """A folder, made if need be, for things that Earful can fetch or build again."""
    folder = Path(load(Settings).cache or platformdirs.user_cache_dir("earful")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _read(variable: str) -> str | None:
    path = os.environ.get(f"{variable}_FILE")
    if not path:
        return os.environ.get(variable)
    try:
        return Path(path).read_text(encoding="utf-8").strip()
    except OSError as error:
        raise Misconfigured(f"{variable}_FILE: {error}") from None
