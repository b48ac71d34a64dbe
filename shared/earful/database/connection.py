"""Reaching SQLite or PostgreSQL, one organisation at a time. Every call blocks: services make them in a thread."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from earful.database.schema import organisations
from earful.encryption import Keyring, MasterKeys
from earful.errors import Misconfigured, Unavailable, Unusable
from earful.events import GLOBAL_ORG
from earful.logs import describe
from earful.settings import load
from earful.topics import check_org

Row = sa.Row[*tuple[Any, ...]]
Item = TypeVar("Item")
Result = TypeVar("Result")

WAIT_SECONDS = 20
_KEYS_A_QUERY = 20_000
_ORGS_A_COMMIT = 50
# A replica that freezes while it has an organisation locked must not hold up the others for ever.
_LOCK_LIMITS = f"SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": WAIT_SECONDS * 1000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    # Prepared plans are fixed while a table is small, and then scan it for ever; they also trouble poolers.
    "prepare_threshold": None,
}


class _DatabaseSettings(msgspec.Struct, frozen=True):
    database: str


def engine_for(url: str) -> sa.Engine:
    try:
        address = sa.make_url(url.replace("postgres://", "postgresql://", 1))
    except (sa.exc.ArgumentError, ValueError):
        raise Misconfigured("EARFUL_DATABASE is not a URL such as sqlite:///PATH or postgresql://HOST/NAME") from None
    if address.get_backend_name() == "postgresql":
        options = {name: value for name, value in _POSTGRES_OPTIONS.items() if name not in address.query}
        address = address.set(drivername="postgresql+psycopg")
        return sa.create_engine(address, connect_args=options, pool_pre_ping=True, hide_parameters=True)
    if address.get_backend_name() != "sqlite":
        raise Misconfigured("EARFUL_DATABASE must name an SQLite or a PostgreSQL database")
    # The connection last used has the pages in its cache.
    engine = sa.create_engine(address, connect_args={"timeout": WAIT_SECONDS}, pool_use_lifo=True, hide_parameters=True)
    sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    connection.executescript(
        "PRAGMA page_size=8192; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;"
        "PRAGMA cache_size=-32000; PRAGMA wal_autocheckpoint=8000; PRAGMA journal_size_limit=134217728"
    )


@contextmanager
def transaction(engine: sa.Engine, *, writing: bool) -> Iterator[sa.Connection]:
    """Readers see one moment throughout. Any failure but a value's own is Unavailable, so that nothing is dropped."""
    try:
        with engine.connect() as connection:
            if engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
            elif not writing:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
            connection.commit()
    except (sa.exc.DataError, engine.dialect.loaded_dbapi.DataError):
        raise Unusable("the database cannot hold one of its values") from None
    except (sa.exc.DBAPIError, sa.exc.TimeoutError, engine.dialect.loaded_dbapi.Error) as error:
        raise Unavailable(f"the database is unavailable: {_cause(getattr(error, 'orig', error))}") from error


def _cause(error: BaseException) -> str:
    message = str(error).partition("\n")[0]
    if type(error).__name__.startswith("Undefined") or message.startswith(("no such table", "no such column")):
        return "its schema is not up to date; run `earful migrate`"
    return message if type(error).__name__ == "OperationalError" else describe(error)


@dataclass(slots=True)
class Scope:
    """A transaction on one organisation's rows, with its keys. `state` is its row as the transaction found it."""

    connection: sa.Connection
    name: str
    org: int
    keyring: Keyring
    state: Row

    @property
    def _is_own(self) -> str:
        """The subquery hides which it is. PostgreSQL's statistics take one that has just grown for tiny."""
        return f"org = (SELECT {self.org})"

    def select(self, table: sa.Table, *columns: str) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(*(table.c[columns] if columns else table.c)).where(table.c.org == self.org)

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        return self.connection.execute(query).all()

    def find(self, table: sa.Table, by: str, values: Sequence[Any], *columns: str) -> list[Any]:
        """The rows whose `by` is among `values`, as tuples. SQLAlchemy binds more slowly than the query runs."""
        query = f"SELECT {', '.join(columns)} FROM {table.name} WHERE {self._is_own} AND {by} "
        if self.connection.dialect.name == "postgresql":
            # OFFSET forces a look-up for each value. With `= ANY`, the planner may read all the organisation has.
            each = f"SELECT found.* FROM unnest(?) AS wanted, LATERAL ({query}= wanted OFFSET 0) AS found"
            return self.fetch(each, [sorted(set(values))]) if values else []
        chunks = (values[start : start + _KEYS_A_QUERY] for start in range(0, len(values), _KEYS_A_QUERY))
        return list(
            chain.from_iterable(self.fetch(f"{query}IN ({'?,' * (len(chunk) - 1)}?)", chunk) for chunk in chunks)
        )

    def has_any(self, table: sa.Table) -> bool:
        return bool(self.fetch(f"SELECT 1 FROM {table.name} WHERE org = ? LIMIT 1", [self.org]))

    def fetch(self, query: str, parameters: Sequence[object]) -> list[Any]:
        """Rows straight from the driver, for which PostgreSQL need not spell bytes out in hexadecimal."""
        driver: Any = self.connection.connection.driver_connection
        if self.connection.dialect.name == "sqlite":
            return list(driver.execute(query, parameters))
        return list(driver.execute(query.replace("?", "%b"), parameters, binary=True).fetchall())

    def insert(self, table: sa.Table, rows: Sequence[tuple[object, ...]]) -> None:
        """Add rows in bulk. Each holds every column of the table, in order."""
        if not rows:
            return
        driver: Any = self.connection.connection.driver_connection
        columns = ", ".join(table.c.keys())
        if self.connection.dialect.name == "sqlite":
            driver.executemany(f"INSERT INTO {table.name} ({columns}) VALUES ({'?,' * (len(table.c) - 1)}?)", rows)
            return
        with driver.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_POSTGRES_TYPES[type(column.type)] for column in table.c])
            for row in rows:
                copy.write_row(row)

    def remove(self, table: sa.Table, by: tuple[str, ...], rows: Sequence[tuple[object, ...]]) -> None:
        """Delete, for each of `rows`, whatever has those values in the columns `by`."""
        if rows:
            mark = "?" if self.connection.dialect.name == "sqlite" else "%b"
            conditions = "".join(f" AND {column} = {mark}" for column in by)
            self.connection.exec_driver_sql(f"DELETE FROM {table.name} WHERE {self._is_own}{conditions}", list(rows))

    def delete(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
        return self.connection.execute(table.delete().where(table.c.org == self.org, *conditions)).rowcount

    def update(self, table: sa.Table, *conditions: sa.ColumnElement[bool], **values: object) -> None:
        self.connection.execute(table.update().where(table.c.org == self.org, *conditions).values(values))

    def set(self, **values: object) -> None:
        """Change the organisation's own row."""
        self.state = self.connection.execute(_CHANGE, values | {"which": self.org}).one()


_POSTGRES_TYPES = {
    sa.Integer: "int4", sa.BigInteger: "int8", sa.Double: "float8", sa.LargeBinary: "bytea", sa.String: "varchar"
}  # fmt: skip
_BY_NAME = sa.select(organisations).where(organisations.c.name == sa.bindparam("name"))
_LOCKED_BY_NAME = _BY_NAME.with_for_update()
_CHANGE = organisations.update().where(organisations.c.org == sa.bindparam("which")).returning(organisations)


class Database:
    """Safe to share between threads. Nothing connects until it is used."""

    def __init__(self, url: str, master: MasterKeys) -> None:
        self.engine = engine_for(url)
        self.master = master
        self._unwrap = lru_cache(maxsize=4096)(master.unwrap)

    @classmethod
    def from_settings(cls) -> "Database":
        return cls(url_from_settings(), MasterKeys.from_settings())

    @contextmanager
    def reading(self, org: str) -> Iterator[Scope]:
        """An organisation of which nothing is known reads as empty."""
        with transaction(self.engine, writing=False) as connection:
            state = connection.execute(_BY_NAME, {"name": org}).first()
            yield self._scope(connection, state) if state else _empty_scope(connection, org)

    @contextmanager
    def writing(self, org: str) -> Iterator[Scope]:
        """An organisation has one writer at a time, so feedback, comments, erasure and rotation cannot race."""
        with self._locking() as connection:
            yield self._locked(connection, org)

    def write_each(self, work: Mapping[str, Item], write: Callable[[Scope, Item], Result]) -> list[Result]:
        """Several organisations share a commit. They are locked in order, so that writers cannot deadlock."""
        orgs, results = sorted(work), []
        for start in range(0, len(orgs), _ORGS_A_COMMIT):
            with self._locking() as connection:
                results += [
                    write(self._locked(connection, org), work[org]) for org in orgs[start : start + _ORGS_A_COMMIT]
                ]
        return results

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        """For what looks across organisations, and so cannot open anything sealed."""
        with transaction(self.engine, writing=False) as connection:
            return connection.execute(query).all()

    def organisations(self) -> Sequence[Row]:
        """Every organisation's row, the global one's among them."""
        return self.rows(sa.select(organisations).order_by(organisations.c.name))

    def known(self, org: str) -> str:
        """For commands that must not take a mistyped name for a new organisation."""
        if org != GLOBAL_ORG:
            check_org(org)
        with self.reading(org) as scope:
            if scope.state.org is None:
                raise Unusable(f"nothing is stored for an organisation named '{org}'")
        return org

    def scrub(self) -> None:
        """SQLite zeroes what is deleted, but its log holds earlier copies until it is emptied."""
        if self.engine.name == "sqlite":
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _locking(self) -> Iterator[sa.Connection]:
        with transaction(self.engine, writing=True) as connection:
            if self.engine.name == "postgresql":
                connection.exec_driver_sql(_LOCK_LIMITS)
            yield connection

    def _locked(self, connection: sa.Connection, org: str) -> Scope:
        state = connection.execute(_LOCKED_BY_NAME, {"name": org}).first()
        return self._scope(connection, state or self._create(connection, org))

    def _scope(self, connection: sa.Connection, state: Row) -> Scope:
        return Scope(connection, state.name, state.org, self._unwrap(state.name, state.keyring), state)

    def _create(self, connection: sa.Connection, org: str) -> Row:
        if org != GLOBAL_ORG:
            # A process with the wrong master key must not make keys that the others cannot open.
            first = connection.execute(_BY_NAME, {"name": GLOBAL_ORG}).first()
            self._scope(connection, first or self._create(connection, GLOBAL_ORG))
        with suppress(sa.exc.IntegrityError), connection.begin_nested():
            connection.execute(organisations.insert(), {"name": org, "keyring": self.master.wrap(org, Keyring.new())})
        return connection.execute(_LOCKED_BY_NAME, {"name": org}).one()


def _empty_scope(connection: sa.Connection, org: str) -> Scope:
    defaults = (sa.literal(getattr(column.default, "arg", None)).label(column.name) for column in organisations.c)
    return Scope(connection, org, -1, Keyring.new(), connection.execute(sa.select(*defaults)).one())


def url_from_settings() -> str:
    return load(_DatabaseSettings).database
