"""Access tokens. An organisation's is its name, signed; the operator's acts for any organisation."""

import hashlib
import hmac
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from earful.errors import EarfulError, Misconfigured
from earful.events import DEFAULT_ORG
from earful.settings import load
from earful.topics import check_org


class Forbidden(EarfulError):
    """The token is good, but not for this organisation."""


@dataclass(frozen=True)
class Caller:
    """Whoever holds a good token. `org` is None for the operator."""

    org: str | None

    def acting_for(self, org: str | None) -> str:
        """The organisation that a request is for, given the one that it names, if any."""
        if org and self.org and org != self.org:
            raise Forbidden(f"this token is for the organisation '{self.org}' alone")
        return check_org(org or self.org or DEFAULT_ORG)


class Tokens(Struct, frozen=True):
    """`token_secret` may list several secrets, with commas: the first signs, and all are accepted."""

    token: str | None = None
    token_secret: Annotated[str, Meta(pattern=r"^[^,]{16,}(,[^,]{16,})*\Z")] | None = None
    revoked_tokens: str = ""

    @classmethod
    def from_settings(cls) -> "Tokens":
        tokens = load(cls)
        if not tokens.token and not tokens.token_secret:
            raise Misconfigured("Set EARFUL_TOKEN or EARFUL_TOKEN_SECRET: no request is served without a token.")
        return tokens

    def issue(self, org: str, serial: int = 1) -> str:
        """The same token comes back each time. A new `serial` makes another, to take the place of a revoked one."""
        if not self.token_secret:
            raise Misconfigured("EARFUL_TOKEN_SECRET is not set. `earful up` writes it to <state folder>/env.")
        return _signed(f"{check_org(org)}.{serial}", self.token_secret.split(",")[0])

    def caller(self, token: str) -> Caller | None:
        """None unless the token is good."""
        if self.token and _same(token, self.token):
            return Caller(None)
        name = token.rpartition(".")[0]
        if not self.token_secret or not name.isascii() or name in self.revoked_tokens.replace(",", " ").split():
            return None
        if any(_same(token, _signed(name, secret)) for secret in self.token_secret.split(",")):
            return Caller(name.partition(".")[0])
        return None


def _signed(name: str, secret: str) -> str:
    return f"{name}.{hmac.new(secret.encode(), f'token:{name}'.encode(), hashlib.sha256).hexdigest()[:40]}"


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))
