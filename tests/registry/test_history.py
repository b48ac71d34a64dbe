import pytest

from earful.database import rotation
from earful.database.schema import bundle_parts, bundles, shared_parts
from earful.models.defaults import default_bundle
from earful.registry import history, store
from tests.database.examples import earful
from tests.database.fixtures import only_sqlite
from tests.registry.examples import bundle, following
from tests.servers import eventually


def statuses(org="airline"):
    return {row["version"]: row["status"] for row in earful("models", "list", org)}


def test_an_operator_installs_rolls_back_and_pins(database, redis, tmp_path):
    for method in ("fit", "evolve"):
        bundle(method=method).save(tmp_path / "model.bundle")
        earful("models", "install", tmp_path / "model.bundle")
    assert statuses() == {2: "active", 1: "retired"}
    assert earful("models", "rollback", "airline") == [{"org": "airline", "active": "airline@1", "pinned": True}]
    assert earful("models", "show", "--org", "airline")[0]["record"]["method"] == "fit"
    assert earful("models", "rollback", "airline")[0]["active"] == "global"
    assert "nothing to roll back" in earful("models", "rollback", "airline", status=1)
    assert earful("models", "pin", "airline@2")[0]["active"] == "airline@2"
    with following() as scorer:
        assert scorer.get("airline").bundle.record["method"] == "evolve"
    assert "no model with version" in earful("models", "pin", "airline@99999999999", status=1)
    assert "airlnie" in earful("models", "rollback", "airlnie", status=1)
    assert not earful("models", "unpin", "airline")[0]["pinned"]


def test_shared_parts_are_stored_once_and_old_versions_are_dropped(database):
    for _ in range(store.KEPT_VERSIONS + 3):
        history.install(database, "airline", bundle())
    history.install(database, "clinic", bundle("clinic"))
    assert sorted(statuses()) == list(range(3, store.KEPT_VERSIONS + 4))
    assert len(database.rows(shared_parts.select())) == sum(part.shared for part in default_bundle().parts)


def test_redis_holds_bundles_only_encrypted(database, redis):
    history.install(database, "airline", bundle())
    assert b"xylophone" in bundle().to_bytes()
    for key in (b"earful:bundle:airline", *redis.keys("earful:part:*")):
        assert b"xylophone" not in redis.get(key)
        assert b"part.json" not in redis.get(key)


DAMAGE = {
    "wiped": lambda redis: redis.flushall(),
    "bundle overwritten": lambda redis: redis.setrange("earful:bundle:airline", 500, b"damage"),
    "part deleted": lambda redis: redis.delete(redis.keys("earful:part:*")[0]),
    "pointer overwritten": lambda redis: redis.hset("earful:active", "airline", b"\xff"),
    "every key overwritten": lambda redis: redis.mset(dict.fromkeys(redis.keys(), b"\xff")),
}


@only_sqlite
@pytest.mark.parametrize("damage", DAMAGE)
def test_redis_is_put_right_from_the_database(database, redis, writer, monkeypatch, damage):
    monkeypatch.setattr("earful.registry.writer.AUDIT_BYTES_A_SECOND", 2**50)
    history.install(database, "airline", bundle())
    assert writer.repair() == 0
    DAMAGE[damage](redis)
    eventually(writer.repair)
    assert writer.repair() == 0
    assert len(redis.keys("earful:part:*")) == sum(part.shared for part in default_bundle().parts)
    with following() as scorer:
        assert scorer.name() == "airline@1"


def test_bundles_in_redis_and_on_disk_follow_a_rotation(database, redis, writer, redis_server, tmp_path):
    history.install(database, "airline", bundle())
    with following() as scorer:
        assert scorer.name() == "airline@1"
        [cached] = tmp_path.rglob("airline.bundle")
        before = {key: redis.get(key) for key in (b"earful:bundle:airline", *redis.keys("earful:part:*"))}
        for org in ("airline", "global"):
            rotation.rotate(database, org)
        assert writer.repair() == 1
        assert all(redis.get(key) != value for key, value in before.items())
        eventually(lambda: redis.get("earful:bundle:airline") in cached.read_bytes())
    assert store.load_bundle(database, "airline", 1).name == "airline@1"


def test_a_database_restored_from_a_backup_gives_out_no_version_twice(database, writer):
    for _ in range(2):
        history.install(database, "airline", bundle())
    with database.writing("airline") as scope:
        for table in (bundles, bundle_parts):
            scope.delete(table, table.c.version == 2)
        scope.set(last_version=1, active_version=1)
    writer.repair()
    assert history.install(database, "airline", bundle()) == 3
