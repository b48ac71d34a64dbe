"""Real databases, for every test folder that needs one."""

import os
import secrets

import pytest
import sqlalchemy as sa

from earful.database.connection import Database
from earful.database.migrations import migrate
from earful.encryption import new_key


def new_postgres_database(server_url):
    name = f"t{secrets.token_hex(6)}"
    engine = sa.create_engine(server_url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    engine.dispose()
    return engine.url.set(database=name).render_as_string(hide_password=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'earful.db'}"
    return new_postgres_database(request.getfixturevalue("postgres_url"))


@pytest.fixture
def database(request, database_url, monkeypatch):
    """Migrated, and named in the settings, in place of the one in `environment` if the test has that too."""
    if "environment" in request.fixturenames:
        request.getfixturevalue("environment")
    else:
        monkeypatch.delenv("EARFUL_REDIS", raising=False)
        monkeypatch.setenv("EARFUL_KEY", new_key())
    monkeypatch.setenv("EARFUL_DATABASE", database_url)
    migrate(os.environ["EARFUL_DATABASE"])
    database = Database.from_settings()
    yield database
    database.close()


only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
