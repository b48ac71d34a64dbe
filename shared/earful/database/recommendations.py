"""The articles last recommended for each comment."""

import time

import msgspec

from earful.database.connection import Scope
from earful.database.schema import recommendations
from earful.database.tombstones import erased_ids
from earful.events import Recommendation


def store_recommendations(scope: Scope, recommended: list[Recommendation]) -> None:
    latest = {scope.keyring.index(b"id", one.id): one for one in recommended}
    for key in erased_ids(scope, list(latest)):
        del latest[key]
    scope.remove(recommendations, ("key",), scope.find(recommendations, "key", list(latest), "key"))
    now, seal = time.time(), scope.keyring.seal
    rows = [(scope.org, key, now, seal(msgspec.json.encode(one), key)) for key, one in latest.items()]
    scope.insert(recommendations, rows)


def recommendation_of(scope: Scope, comment_id: str) -> Recommendation | None:
    key = scope.keyring.index(b"id", comment_id)
    for (sealed,) in scope.find(recommendations, "key", [key], "sealed"):
        return msgspec.json.decode(scope.keyring.open(sealed, key), type=Recommendation)
    return None
