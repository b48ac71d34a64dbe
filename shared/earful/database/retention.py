"""Deleting what has been stored for longer than the operator allows."""

import time
from itertools import takewhile
from typing import Annotated

from msgspec import Meta, Struct

from earful.database.comments import delete_comments
from earful.database.connection import Database, Scope
from earful.database.labels import WAITING
from earful.database.schema import comments, labels, recommendations

DAY_SECONDS = 86_400
_ROWS_A_COMMIT = 5000

Days = Annotated[float, Meta(gt=0)]


class Retention(Struct, frozen=True):
    """Unset, nothing expires. Labels hold their comment's text, so by default they go when comments do."""

    retention_days: Days | None = None
    label_retention_days: Days | None = None

    @property
    def shortest_seconds(self) -> float | None:
        return min(
            (days * DAY_SECONDS for days in (self.retention_days, self.label_retention_days) if days), default=None
        )


def expire(database: Database, retention: Retention) -> int:
    """Gives how many rows went. It writes in short transactions, so that the archiver is not held up."""
    now, gone = time.time(), 0
    kinds = [
        (_expire_comments, retention.retention_days),
        (_expire_recommendations, retention.retention_days),
        (_expire_labels, retention.label_retention_days or retention.retention_days),
    ]
    for org in database.organisations():
        count = 1
        while count:
            with database.writing(org.name) as scope:
                count = sum(remove(scope, now - days * DAY_SECONDS) for remove, days in kinds if days)
            gone += count
    return gone


def _expire_comments(scope: Scope, before: float) -> int:
    # Numbers rise with time, so the oldest are the first and need no index of their own.
    oldest = scope.select(comments, "number", "stored_at").order_by(comments.c.number)
    if not any(row.stored_at < before for row in scope.rows(oldest.limit(1))):
        return 0
    expired = list(takewhile(lambda row: row.stored_at < before, scope.rows(oldest.limit(_ROWS_A_COMMIT))))
    delete_comments(scope, [row.number for row in expired])
    return len(expired)


def _expire_recommendations(scope: Scope, before: float) -> int:
    query = scope.select(recommendations, "key").where(recommendations.c.stored_at < before)
    expired = [tuple(row) for row in scope.rows(query.limit(_ROWS_A_COMMIT))]
    scope.remove(recommendations, ("key",), expired)
    return len(expired)


def _expire_labels(scope: Scope, before: float) -> int:
    query = scope.select(labels, "key", "digest").where(labels.c.stored_at < before)
    expired = [tuple(row) for row in scope.rows(query.limit(_ROWS_A_COMMIT))]
    if expired:
        scope.remove(labels, ("key", "digest"), expired)
        scope.set(labelled=scope.state.labelled - sum(digest != WAITING for _, digest in expired))
    return len(expired)
