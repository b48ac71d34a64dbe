"""Who is signed in. The cookie holds the token, encrypted, so a replica keeps nothing and revoking works at once."""

import base64
import hashlib
from dataclasses import dataclass
from functools import lru_cache

import msgspec
from aiohttp import web
from cryptography.fernet import Fernet, InvalidToken

from earful.tokens import Caller, Tokens
from earful.web import caller_of, tokens_of

SESSION_SECONDS = 12 * 3600
COOKIE = "earful"


@dataclass(frozen=True)
class Session:
    """`name` is whatever the person typed. It tells labellers apart, and proves nothing."""

    caller: Caller
    token: str
    name: str = ""


def session_of(request: web.Request) -> Session | None:
    """A script may send the token itself, as it does to the other services."""
    tokens = tokens_of(request)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return Session(caller_of(request), token.strip())
    try:
        token, name = msgspec.json.decode(_cipher(tokens).decrypt(request.cookies.get(COOKIE, ""), SESSION_SECONDS))
    except (InvalidToken, ValueError):
        return None
    caller = tokens.caller(token)
    return Session(caller, token, name) if caller else None


def begin(request: web.Request, response: web.StreamResponse, token: str, name: str) -> None:
    sealed = _cipher(tokens_of(request)).encrypt(msgspec.json.encode([token, name])).decode()
    # Behind a proxy that ends TLS, the browser's Origin is what knows the scheme.
    secure = request.secure or request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(COOKIE, sealed, max_age=SESSION_SECONDS, httponly=True, samesite="Lax", secure=secure)


@lru_cache(maxsize=1)
def _cipher(tokens: Tokens) -> Fernet:
    key = hashlib.sha256(f"session:{tokens.token_secret or tokens.token}".encode()).digest()
    return Fernet(base64.urlsafe_b64encode(key))
