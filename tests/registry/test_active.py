import threading

import pytest
from msgspec.structs import replace
from prometheus_client import REGISTRY

from earful.database import erasure
from earful.models.bundle import Bundle
from earful.models.model import Model
from earful.registry import history, writer
from tests.database.fixtures import only_sqlite
from tests.registry.examples import bundle, following
from tests.servers import eventually

pytestmark = only_sqlite


def failed_swaps():
    return REGISTRY.get_sample_value("earful_model_swaps_total", {"outcome": "failed"}) or 0


def polled(scorer):
    """Returns once the scorer has read Redis as it is now."""
    seen = []
    reader = scorer.models._reader
    poll, reader.poll = reader.poll, lambda: seen.append(poll())
    eventually(lambda: len(seen) > 2)
    reader.poll = poll


def test_without_redis_everyone_has_the_global_model(database):
    with following() as scorer:
        assert scorer.name() == "global"


def test_a_notice_swaps_one_organisations_model_and_no_other(database, redis, monkeypatch):
    monkeypatch.setenv("EARFUL_POLL_SECONDS", "3600")
    with following() as scorer:
        assert scorer.name() == "global"
        eventually(lambda: redis.pubsub_numsub("earful:swaps")[0][1])
        for version in (1, 2):
            history.install(database, "airline", bundle())
            eventually(lambda version=version: scorer.name() == f"airline@{version}", 60)
        assert scorer.name("clinic") == "global"


def test_a_swap_whose_notice_is_lost_is_found_by_polling(database, redis, monkeypatch):
    history.install(database, "airline", bundle())
    redis.execute_command("ACL", "SETUSER", "default", "-subscribe")
    with following() as scorer:
        assert scorer.name() == "airline@1"
        history.install(database, "airline", bundle())
        eventually(lambda: scorer.name() == "airline@2")


def test_the_old_model_serves_until_the_new_one_is_whole(database, redis):
    began, may_finish = threading.Event(), threading.Event()

    def slowly(loaded):
        if loaded.name == "airline@2":
            began.set()
            may_finish.wait(120)
        return Model(loaded)

    history.install(database, "airline", bundle())
    with following(slowly) as scorer:
        assert scorer.name() == "airline@1"
        history.install(database, "airline", bundle())
        assert began.wait(120)
        assert scorer.name() == "airline@1"
        may_finish.set()
        eventually(lambda: scorer.name() == "airline@2")


@pytest.mark.parametrize("fault", ["corrupt", "another signature version", "another organisation's"])
def test_a_bad_bundle_leaves_the_last_good_one_in_use_even_after_a_restart(database, redis, monkeypatch, fault):
    history.install(database, "airline", bundle())
    history.install(database, "clinic", bundle("clinic"))
    with following() as scorer:
        assert scorer.name() == "airline@1"
    new = bundle()
    if fault == "another signature version":
        new = Bundle(replace(new.manifest, signature_version=999), new.parts)
    history.install(database, "airline", new)
    if fault == "corrupt":
        redis.setrange("earful:bundle:airline", 500, b"damage")
    elif fault == "another organisation's":
        redis.copy("earful:bundle:clinic", "earful:bundle:airline", replace=True)
    failures = failed_swaps()
    with following() as scorer:
        assert scorer.name() == "airline@1"
        assert failed_swaps() > failures
        history.install(database, "airline", bundle())
        eventually(lambda: scorer.name() == "airline@3")


def test_an_organisation_whose_bundle_cannot_be_had_is_not_given_the_global_model(database, redis):
    history.install(database, "airline", bundle())
    redis.delete("earful:bundle:airline")
    with following() as scorer:
        assert (scorer.name(), scorer.name("clinic")) == (None, "global")


def test_a_wiped_or_stopped_redis_changes_nothing_even_after_a_restart(database, redis, redis_server):
    history.install(database, "airline", bundle())
    with following() as scorer:
        assert scorer.name() == "airline@1"
        redis.flushall()
        polled(scorer)
        assert scorer.name() == "airline@1"
    redis_server.process.kill()
    with following() as scorer:
        assert (scorer.name(), scorer.name("clinic")) == ("airline@1", "global")


def test_a_new_replica_that_cannot_ask_redis_is_ready_and_does_not_guess(database, redis_server):
    redis_server.process.kill()
    redis_server.process.wait()
    with following() as scorer:
        assert scorer.name() is None
        assert scorer.models.ready
        assert scorer.models.fallback.bundle.org == "global"
        redis_server.start()
        eventually(lambda: scorer.name() == "global")


def test_models_stay_within_the_memory_bound_and_come_back_from_disk(database, redis_server, monkeypatch):
    monkeypatch.setenv("EARFUL_MODELS_MEGABYTES", "1")
    orgs = [f"org-{number}" for number in range(12)]
    for org in orgs:
        history.install(database, org, bundle(org, kilobytes=200))
    with following() as scorer:
        for _ in range(2):
            for org in orgs:
                assert scorer.name(org) == f"{org}@1"
                assert scorer.models.nbytes <= 2**20
            redis_server.process.kill()


def test_an_installed_global_model_serves_everyone_until_it_is_rolled_back(database, redis):
    with following() as scorer:
        history.install(database, "global", bundle("global"))
        eventually(lambda: scorer.name("anyone") == "global@1")
        history.roll_back(database, "global")
        eventually(lambda: scorer.name("anyone") == "global")


def test_an_erased_organisation_leaves_memory_disk_and_redis_and_its_versions_are_not_reused(database, redis, tmp_path):
    history.install(database, "airline", bundle())
    with following() as scorer:
        assert scorer.name() == "airline@1"
        assert list(tmp_path.rglob("airline.bundle"))
        erasure.erase_organisation(database, "airline")
        writer.announce(database, "airline")
        eventually(lambda: scorer.name() == "global" and not list(tmp_path.rglob("airline.bundle")))
        assert not redis.get("earful:bundle:airline")
    assert history.install(database, "airline", bundle()) == 2


def test_an_organisation_that_describes_its_departments_starts_with_them(database, redis, tmp_path, monkeypatch):
    (tmp_path / "organisations.toml").write_text('[zoo.departments]\naviary = "Birds"\nkitchen = "Food and drink"')
    monkeypatch.setenv("EARFUL_ORGANISATIONS", str(tmp_path / "organisations.toml"))
    with following() as scorer:
        eventually(lambda: scorer.name("zoo"))
        assert set(scorer.get("zoo").bundle.departments) == {"aviary", "kitchen"}
        history.install(database, "zoo", bundle("zoo"))
        eventually(lambda: scorer.name("zoo") == "zoo@1")
