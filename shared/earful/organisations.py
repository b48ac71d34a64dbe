"""What each organisation has chosen, read from the TOML file that `EARFUL_ORGANISATIONS` names."""

import logging
import time
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from earful.errors import Misconfigured, Unusable
from earful.events import Priority
from earful.settings import Settings, load
from earful.topics import check_org

log = logging.getLogger(__name__)

Method = Literal["auto", "evolve", "fit", "cnn", "distil"]
Hours = Annotated[float, Meta(gt=0, le=24 * 366)]

RELOAD_SECONDS = 1.0


class PriorityRule(Struct, frozen=True, forbid_unknown_fields=True):
    """Gives `priority` to a comment that meets every condition named. Any one value of a list meets it."""

    priority: Priority
    department: str | tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    service_class: str | tuple[str, ...] = ()
    fields: dict[str, str | int | bool | tuple[str | int | bool, ...]] = field(default_factory=dict)
    complaints_only: bool = False


class DueHours(Struct, frozen=True, forbid_unknown_fields=True):
    urgent: Hours = 1
    high: Hours = 4
    normal: Hours = 24
    low: Hours = 72


class ReplyTexts(Struct, frozen=True, forbid_unknown_fields=True):
    subject: str = "Your message to us"
    thank_you: str = "Thank you for your kind words. We will pass them on to the people who looked after you."
    acknowledge: str = "Thank you for telling us. We are sorry, and we have passed your message to the right team."
    follow_up: str = "Thank you for telling us. We are sorry, and someone will be in touch with you soon."


class Organisation(Struct, frozen=True, forbid_unknown_fields=True):
    """`departments` and `topics` map each label to a line or two that describes it."""

    departments: dict[str, str] = field(default_factory=dict)
    topics: dict[str, str] = field(default_factory=dict)
    taxonomy: Literal["airline", "physician"] | None = None
    learn_fields: tuple[str, ...] = ()
    method: Method = "auto"
    target_precision: Annotated[float, Meta(gt=0, lt=1)] = 0.8
    route_questions: bool = False
    priorities: tuple[PriorityRule, ...] = ()
    default_priorities: bool = True
    due_hours: DueHours = DueHours()
    replies: ReplyTexts = ReplyTexts()

    def described_topics(self) -> dict[str, str]:
        """The shipped taxonomy that it chose, if any, and its own topics."""
        return (shipped_descriptions(self.taxonomy) if self.taxonomy else {}) | self.topics


def shipped_descriptions(table: Literal["departments", "airline", "physician"]) -> dict[str, str]:
    tables = tomllib.loads((files("earful") / "starter" / "taxonomies.toml").read_text(encoding="utf-8"))
    return dict(tables[table])


class Organisations:
    """Follows the file as it is edited. A wrong file stops the start; later, the last good one stays in force."""

    _UNLISTED = Organisation()

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._source = b""
        self._listed: dict[str, Organisation] = {}
        self._read()

    @classmethod
    def from_settings(cls) -> "Organisations":
        path = load(Settings).organisations
        return cls(Path(path) if path else None)

    def __getitem__(self, org: str) -> Organisation:
        """The same object comes back until the file changes. An organisation that is not listed has the defaults."""
        return self.listed().get(org, self._UNLISTED)

    def listed(self) -> dict[str, Organisation]:
        if time.monotonic() - self._read_at > RELOAD_SECONDS:
            try:
                self._read()
            except Misconfigured as error:
                log.error("%s; the earlier settings stay in force", error)
        return self._listed

    def _read(self) -> None:
        self._read_at = time.monotonic()
        if self._path is None:
            return
        try:
            source = self._path.read_bytes()
            if source != self._source:
                self._source = source
                tables = tomllib.loads(source.decode("utf-8-sig"))
                self._listed = {org: _organisation(org, table) for org, table in tables.items()}
        except (OSError, ValueError, Unusable) as error:
            raise Misconfigured(f"{self._path}: {error}") from None


def _organisation(org: str, table: object) -> Organisation:
    try:
        check_org(org)
        return msgspec.convert(table, Organisation)
    except (msgspec.ValidationError, Unusable) as error:
        raise Unusable(f"[{org}]: {error}") from None
