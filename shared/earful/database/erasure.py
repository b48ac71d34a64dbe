"""Erasing a comment, a mileage account or an organisation, and leaving what keeps it from coming back."""

import time
from collections.abc import Sequence

import sqlalchemy as sa
from msgspec import Struct

from earful.database import index, schema
from earful.database.comments import delete_comments, numbered
from earful.database.connection import Database, Scope
from earful.database.labels import delete_labels, note_changes
from earful.database.tombstones import account_key, bury

_ACCOUNT = "mileage_account"


class Erased(Struct):
    """`labelled` counts the comments that training could have seen."""

    comments: int = 0
    labelled: int = 0
    recommendations: int = 0
    bundles: int = 0


def erase_comments(database: Database, org: str, comment_ids: Sequence[str]) -> Erased:
    """An id that has not come yet is refused when it does."""
    with database.writing(org) as scope:
        erased = _erase(scope, [scope.keyring.index(b"id", comment_id) for comment_id in comment_ids])
    database.scrub()
    return erased


def erase_account(database: Database, org: str, account: str) -> Erased:
    with database.writing(org) as scope:
        value = index.field_value(scope.keyring, _ACCOUNT, account)
        numbers = index.read(scope, index.FIELD + _ACCOUNT, value, value)[0].tolist()
        keys = [
            scope.keyring.index(b"id", stored.routed.id)
            for stored in numbered(scope, numbers)
            if index.plain(stored.routed.comment.mileage_account or "") == index.plain(account)
        ]
        keys += [key for (key,) in scope.find(schema.labels, "account", [account_key(scope, account)], "key")]
        erased = _erase(scope, keys)
        bury(scope, [account_key(scope, account)])
    database.scrub()
    return erased


def erase_organisation(database: Database, org: str) -> Erased:
    """Its data keys are destroyed too. What stays is its name, its count of versions, and keyed hashes of its ids."""
    with database.writing(org) as scope:
        state, now, buried = scope.state, time.time(), schema.erasures.c
        for table in (schema.comments, schema.labels, schema.recommendations):
            known = sa.exists().where(buried.org == table.c.org, buried.key == table.c.key)
            keys = scope.select(table, "org", "key").add_columns(sa.literal(now)).where(~known).distinct()
            scope.connection.execute(schema.erasures.insert().from_select(["org", "key", "erased_at"], keys))
        for table in (schema.labels, schema.index_pages, schema.moves, schema.bundle_parts):
            scope.delete(table)
        erased = Erased(
            scope.delete(schema.comments),
            state.labelled,
            scope.delete(schema.recommendations),
            scope.delete(schema.bundles),
        )
        fresh = scope.keyring.with_new_key()
        keyring = fresh.without_keys_before(fresh.generation)
        scope.set(
            keyring=database.master.wrap(org, keyring),
            erased_at=now,
            labelled=0,
            trained_changes=state.label_changes,
            first_labelled_at=0,
            jobs_done=state.jobs_asked,
            failures=0,
            pinned=False,
            **dict.fromkeys(("active_version", "asked_method", "trainer", "outcome", "explanation", "recipe")),
        )
    database.scrub()
    return erased


def _erase(scope: Scope, keys: Sequence[bytes]) -> Erased:
    keys = list(set(keys))
    numbers = [number for (number,) in scope.find(schema.comments, "key", keys, "number")]
    delete_comments(scope, numbers)
    recommended = scope.find(schema.recommendations, "key", keys, "key")
    scope.remove(schema.recommendations, ("key",), recommended)
    if labelled := delete_labels(scope, keys):
        note_changes(scope, 1, -labelled)
        scope.set(erased_changes=scope.state.label_changes)
    bury(scope, keys)
    return Erased(len(numbers), labelled, len(recommended))
