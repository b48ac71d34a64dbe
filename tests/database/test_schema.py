import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from earful.database.connection import Database
from earful.database.schema import metadata
from earful.encryption import MasterKeys, new_key
from earful.errors import Misconfigured, Unavailable
from tests.database.examples import earful, routed, store, stored
from tests.processes import EARFUL


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_migrating_again_keeps_the_data(database):
    store(database, routed("c-1"))
    assert earful("migrate") == [{"revision": "0001"}]
    assert len(stored(database)) == 1


def test_replicas_may_migrate_at_the_same_moment(database_url, monkeypatch):
    monkeypatch.setenv("EARFUL_DATABASE", database_url)
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: subprocess.run([*EARFUL, "migrate"], capture_output=True), range(3)))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, b"")] * 3


def test_a_database_that_was_never_migrated_says_so(database_url):
    with pytest.raises(Unavailable, match="earful migrate"):
        stored(Database(database_url, MasterKeys(new_key())))


@pytest.mark.parametrize("url", ["not a url with hunter2", "mysql://user:hunter2@localhost/earful"])
def test_a_wrong_address_is_refused_without_quoting_it(url):
    with pytest.raises(Misconfigured) as refusal:
        Database(url, MasterKeys(new_key()))
    assert "hunter2" not in str(refusal.value)
