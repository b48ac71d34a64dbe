"""Replacing keys while the services run. If it is interrupted, everything still opens, and it can be run again."""

from typing import Any

import sqlalchemy as sa

from earful.database import schema
from earful.database.connection import Database, Scope
from earful.database.schema import EXPLANATION
from earful.encryption import generation_of

# With the rows that one transaction takes, since a bundle can be megabytes.
_SEALED = {
    schema.comments: 2000,
    schema.labels: 2000,
    schema.moves: 2000,
    schema.recommendations: 2000,
    schema.bundles: 2,
    schema.shared_parts: 2,
}


def rewrap(database: Database, org: str) -> None:
    """Put the organisation's keys under the first master key in EARFUL_KEY. No data is rewritten."""
    with database.writing(org) as scope:
        scope.set(keyring=database.master.wrap(org, scope.keyring))


def rotate(database: Database, org: str) -> tuple[int, int]:
    """Seal everything under a new data key, then destroy the old ones. Gives its generation and the rows rewritten."""
    with database.writing(org) as scope:
        keyring = scope.keyring.with_new_key()
        explanation = scope.state.explanation and keyring.seal(
            keyring.open(scope.state.explanation, EXPLANATION), EXPLANATION
        )
        scope.set(keyring=database.master.wrap(org, keyring), explanation=explanation)
    count = 0
    for table, limit in _SEALED.items():
        after: tuple[Any, ...] | None = ()
        while after is not None:
            with database.writing(org) as scope:
                after, resealed = _reseal(scope, table, after, limit)
            count += resealed
    with database.writing(org) as scope:
        # Another rotation, or an erasure, may have made a newer key still.
        scope.set(keyring=database.master.wrap(org, scope.keyring.without_keys_before(keyring.generation)))
    database.scrub()
    return keyring.generation, count


def _reseal(scope: Scope, table: sa.Table, after: tuple[Any, ...], limit: int) -> tuple[tuple[Any, ...] | None, int]:
    """One run of rows in the order of their primary key. Gives where it ended, or None after the last."""
    names = [column.name for column in table.primary_key if column.name != "org"]
    query = scope.select(table).order_by(*table.c[tuple(names)]).limit(limit)
    rows = scope.rows(query.where(sa.tuple_(*table.c[tuple(names)]) > after) if after else query)
    keyring, sealed = scope.keyring, [name for name in ("sealed", "record") if name in table.c]
    changes = [
        {name: keyring.seal(keyring.open(getattr(row, name), row.key), row.key) for name in sealed}
        | {f"its_{name}": getattr(row, name) for name in names}
        for row in rows
        if generation_of(row.sealed) != keyring.generation
    ]
    if changes:
        same = (table.c[name] == sa.bindparam(f"its_{name}") for name in names)
        scope.connection.execute(table.update().where(table.c.org == scope.org, *same), changes)
    return tuple(getattr(rows[-1], name) for name in names) if len(rows) == limit else None, len(changes)
