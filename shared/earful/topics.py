"""The names of Kafka topics, and of the organisations and routes inside them."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

from earful.errors import Unusable
from earful.events import FIXED_ROUTES, GLOBAL_ORG
from earful.settings import Settings, load

_ORG = re.compile(r"[a-z0-9-]{1,64}")
_PLAIN_ROUTE = re.compile(r"(?!.*--)[a-z0-9][a-z0-9_-]{0,79}")


def check_org(org: str) -> str:
    if not _ORG.fullmatch(org):
        raise Unusable("org must be 1 to 64 lower-case letters, digits or hyphens")
    if org == GLOBAL_ORG:
        raise Unusable(f"org '{GLOBAL_ORG}' is reserved")
    return org


def department_route(department: str) -> str:
    """The `route` of a comment sent to a department: its label, unless a fixed route already has that name."""
    return f"{department} department" if department in FIXED_ROUTES else department


@lru_cache(maxsize=65536)
def route_name(route: str) -> str:
    """A route as it stands in a topic's name. A label that is not safe there gets a digest, so that none clash."""
    if _PLAIN_ROUTE.fullmatch(route):
        return route
    words = "-".join(re.findall(r"[a-z0-9]+", route.lower()))[:60].rstrip("-") or "department"
    return f"{words}--{hashlib.sha256(route.encode()).hexdigest()[:10]}"


@dataclass(frozen=True)
class Topics:
    """Every name starts with the prefix, so that several installations can share a cluster."""

    prefix: str

    @classmethod
    def from_settings(cls) -> "Topics":
        return cls(load(Settings).prefix)

    @property
    def comments(self) -> str:
        return f"{self.prefix}.comments"

    @property
    def signatures(self) -> str:
        return f"{self.prefix}.signatures"

    @property
    def feedback(self) -> str:
        return f"{self.prefix}.feedback"

    @property
    def articles(self) -> str:
        return f"{self.prefix}.articles"

    @property
    def training(self) -> str:
        return f"{self.prefix}.training"

    @property
    def dead_letters(self) -> str:
        return f"{self.prefix}.dead-letters"

    @property
    def routed_pattern(self) -> str:
        return rf"^{self.prefix}\.routed\..+"

    def routed(self, org: str, route: str) -> str:
        return f"{self.prefix}.routed.{org}.{route_name(route)}"

    def replies(self, org: str) -> str:
        return f"{self.prefix}.replies.{org}"

    def recommendations(self, org: str) -> str:
        return f"{self.prefix}.recommendations.{org}"

    def group(self, service: str) -> str:
        return f"{self.prefix}.{service}"
