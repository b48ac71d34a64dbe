import pytest

from earful import connections
from earful.registry.writer import Writer
from tests.database.fixtures import database, database_url  # noqa: F401
from tests.servers import start_redis


@pytest.fixture
def redis_server(database, children, tmp_path, monkeypatch):  # noqa: F811
    """A Redis of this test's own, which it may stop or wipe."""
    child, url = start_redis(children, tmp_path / "redis")
    monkeypatch.setenv("EARFUL_REDIS", url)
    monkeypatch.setenv("EARFUL_STATE", str(tmp_path / "state"))
    monkeypatch.setenv("EARFUL_POLL_SECONDS", "0.05")
    return child


@pytest.fixture
def redis(redis_server):
    with connections.redis_client() as client:
        yield client


@pytest.fixture
def writer(database, redis_server):  # noqa: F811
    writer = Writer(database)
    yield writer
    writer.close()
