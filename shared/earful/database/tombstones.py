"""What has been erased, remembered by keyed hash so that a replay does not bring it back."""

import logging
import time
from collections.abc import Iterable, Sequence

from earful.database.connection import Scope
from earful.database.index import plain
from earful.database.schema import erasures
from earful.events import Comment

log = logging.getLogger(__name__)


def account_key(scope: Scope, account: str) -> bytes:
    return scope.keyring.index(b"account", plain(account))


def bury(scope: Scope, keys: Iterable[bytes]) -> None:
    now, distinct = time.time(), list(set(keys))
    scope.remove(erasures, ("key",), scope.find(erasures, "key", distinct, "key"))
    scope.insert(erasures, [(scope.org, key, now) for key in distinct])


def erased_ids(scope: Scope, keys: Sequence[bytes]) -> set[bytes]:
    return {key for (key,) in scope.find(erasures, "key", keys, "key")} if _any(scope) else set()


def erased(scope: Scope, arrivals: Iterable[tuple[bytes, Comment | None, float]]) -> set[bytes]:
    """The keys that must not be stored, of arrivals given as key, comment and time of sending.

    An erased id never returns. An erased account or organisation may write again: only what it sent earlier is refused.
    """
    if not _any(scope):
        return set()
    listed = [
        (key, account_key(scope, comment.mileage_account) if comment and comment.mileage_account else key, sent)
        for key, comment, sent in arrivals
    ]
    keys = list({key for arrival in listed for key in arrival[:2]})
    buried = dict(scope.find(erasures, "key", keys, "key", "erased_at"))
    overtaken = {
        key
        for key, account, sent in listed
        if (until := max(buried.get(account, 0), scope.state.erased_at)) and key not in buried and sent <= until
    }
    bury(scope, overtaken)
    refused = overtaken | {key for key, _, _ in listed if key in buried}
    if refused:
        log.warning("erased comments came again and were not stored", extra={"org": scope.name, "count": len(refused)})
    return refused


def _any(scope: Scope) -> bool:
    return bool(scope.state.erased_at or scope.has_any(erasures))
