"""Real servers and real processes. EARFUL_TEST_KAFKA and EARFUL_TEST_REDIS name servers to reuse."""

import os
import secrets

import pytest

from earful.topics import Topics
from earful_services.stack.children import Children, stop
from tests.clients import Kafka
from tests.processes import Served, Stack, without_settings
from tests.servers import running_postgres, start_kafka, start_redis


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """An outside client of a real broker. `kafka.address` is the broker's."""
    if address := os.environ.get("EARFUL_TEST_KAFKA"):
        yield Kafka(address)
        return
    folder = tmp_path_factory.mktemp("kafka")
    with Children(folder) as children:
        yield Kafka(start_kafka(children, folder / "kafka", {"log.segment.delete.delay.ms": 1000})[1])


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    if url := os.environ.get("EARFUL_TEST_REDIS"):
        yield url
        return
    folder = tmp_path_factory.mktemp("redis")
    with Children(folder) as children:
        yield start_redis(children, folder / "redis")[1]


@pytest.fixture(scope="session")
def postgres_url():
    """The SQLAlchemy URL of a real PostgreSQL, as a user who may create databases."""
    with running_postgres(fsync="off") as postgres:
        yield postgres.url


@pytest.fixture
def environment(kafka, redis_url, tmp_path, monkeypatch):
    """The settings of an installation of this test's own, set in this process too."""
    prefix = f"t{secrets.token_hex(5)}"
    settings = {
        "EARFUL_PREFIX": prefix,
        "EARFUL_KAFKA": kafka.address,
        "EARFUL_REDIS": redis_url,
        "EARFUL_DATABASE": f"sqlite:///{tmp_path / 'earful.db'}",
        "EARFUL_STATE": str(tmp_path / "state"),
        "EARFUL_KEY": secrets.token_hex(32),
        "EARFUL_TOKEN": secrets.token_hex(16),
        "EARFUL_TOKEN_SECRET": secrets.token_hex(16),
        "EARFUL_PARTITIONS": "2",
    }
    for name in os.environ.keys() - without_settings().keys():
        monkeypatch.delenv(name)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    yield settings
    kafka.delete(rf"^{prefix}\.")


@pytest.fixture
def topics(environment):
    return Topics(environment["EARFUL_PREFIX"])


@pytest.fixture
def children(tmp_path):
    """For servers of a test's own. All of them end with the test."""
    with Children(tmp_path / "logs") as children:
        yield children


@pytest.fixture
def serve(environment, children):
    """`serve("scorer", EARFUL_X="1")` starts a service's process and waits until it is ready."""
    started = []

    def serve(name, *, command=None, wait=True, **settings):
        settings = os.environ | {setting: str(value) for setting, value in settings.items()}
        started.append(Served(children, name, settings, command))
        return started[-1].until_ready() if wait else started[-1]

    yield serve
    stop(service.child for service in started)
    for service in started:
        print(service.child.name, service.child.last_words(40), sep="\n")


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One real `earful up`. `stack.kafka` is an outside client of its broker."""
    with Stack(tmp_path_factory.mktemp("stack") / "state") as stack:
        stack.kafka = Kafka(stack.settings["EARFUL_KAFKA"])
        yield stack
