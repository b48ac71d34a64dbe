"""docker-compose.yml, as Compose resolves it. Its commands and variables start real processes, but no containers."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from earful_services.cli.serve import SERVICES
from earful_services.stack import servers, tools
from tests.clients import Kafka
from tests.deploy.manifests import (
    ROOT,
    Containers,
    compose_command,
    compose_services,
    new_secrets,
    posted,
    relocated,
    run,
)
from tests.processes import without_settings
from tests.servers import running_postgres, until_listening


@pytest.fixture
def services(tmp_path, secrets):
    return compose_services(tmp_path / "secrets.env")


def test_each_set_up_makes_secrets_of_its_own_and_never_replaces_them(tmp_path, secrets):
    path, others = tmp_path / "secrets.env", new_secrets(tmp_path / "other.env")
    assert len({*secrets.values(), *others.values()}) == 2 * len(secrets)
    assert min(map(len, secrets.values())) == 64
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    before = path.read_text()
    assert subprocess.run([ROOT / "deploy/secrets.sh", path], capture_output=True).returncode == 1
    assert path.read_text() == before


def test_compose_refuses_to_start_without_any_one_of_its_secrets(tmp_path, secrets):
    for missing in secrets:
        (tmp_path / "env").write_text("".join(f"{name}=x\n" for name in secrets if name != missing))
        command = compose_command(tmp_path / "env")
        refusal = subprocess.run(command, cwd=ROOT, env=without_settings(), capture_output=True, text=True)
        assert refusal.returncode and missing in refusal.stderr and "deploy/secrets.sh" in refusal.stderr


def test_only_this_host_can_reach_the_stack_and_earful_runs_without_privileges(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    for name in (*SERVICES, "migrate"):
        assert (services[name]["read_only"], services[name]["cap_drop"]) == (True, ["ALL"])
        assert services[name]["image"] == services["migrate"]["image"]
    mounted = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert all(
        Path(volume["source"]).is_dir() and volume["read_only"] for volume in mounted if volume["type"] == "bind"
    )


def test_prometheus_finds_every_service_and_grafana_finds_prometheus(services):
    def read(path):
        return yaml.safe_load((ROOT / "deploy" / path).read_text())

    (discovery,) = read("prometheus/prometheus.yml")["scrape_configs"][0]["dns_sd_configs"]
    assert set(discovery["names"]) == set(SERVICES)
    assert f":{discovery['port']}/readyz" in services["scorer"]["healthcheck"]["test"][-1]
    (source,) = read("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    (provider,) = read("grafana/provisioning/dashboards/earful.yml")["providers"]
    assert provider["options"]["path"] in [volume["target"] for volume in services["grafana"]["volumes"]]


def start_kafka(children, folder, service):
    """Apache's image turns each KAFKA_SOME_NAME into the property some.name. Gives the inside and outside addresses."""
    assert service["image"].partition(":")[2] in next(tools.kafka_jars().glob("kafka_2*")).name
    ports = {f":{usual}": servers.free_port() for usual in (9092, 9093, 9094)}
    places = {usual: f":{port}" for usual, port in ports.items()}
    places |= dict.fromkeys(("//0.0.0.0", "//kafka"), f"//{servers.LOOPBACK}")
    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): relocated(value, places)
        for name, value in service["environment"].items()
    }
    until_listening(children.start("kafka", servers.kafka_command(folder, 0, properties)), ports[":9094"])
    return f"{servers.LOOPBACK}:{ports[':9092']}", f"{servers.LOOPBACK}:{ports[':9094']}"


def start_redis(children, service):
    port = servers.free_port()
    path = f"{tools.redis_server().parent}{os.pathsep}{os.environ['PATH']}"
    environment = service["environment"] | {"PATH": path}
    *shell, script = (relocated(word, {"6379": port, "$$": "$"}) for word in service["command"])
    until_listening(children.start("redis", [*shell, f"{script} --bind {servers.LOOPBACK}"], environment), port)
    check = ["sh", "-c", relocated(service["healthcheck"]["test"][1], {"6379": port})]
    run(*check, env=environment)
    assert subprocess.run(check, env={"PATH": path}, capture_output=True).returncode, "Redis needs no password"
    return f"{servers.LOOPBACK}:{port}"


def test_its_commands_and_variables_make_a_stack_that_routes_and_corrects(services, secrets, children, tmp_path):
    inside, outside = start_kafka(children, tmp_path / "kafka", services["kafka"])
    account = services["postgres"]["environment"]
    with running_postgres(fsync="off") as postgres:
        database = f"postgresql://{account['POSTGRES_USER']}:{account['POSTGRES_PASSWORD']}@postgres:5432/earful"
        places = {"kafka:9092": inside, "redis:6379": start_redis(children, services["redis"]), database: postgres.url}
        places |= {"/etc/earful": ROOT / "deploy/config", "/var/lib/earful": tmp_path / "state"}
        containers = Containers(children, places)
        containers.finish(services["migrate"]["command"], services["migrate"]["environment"])
        for name in SERVICES:
            containers.start(name, services[name]["command"], services[name]["environment"])
        containers.until_ready()
        for name, served in containers.served.items():
            _, _, *check, url = services[name]["healthcheck"]["test"]
            run(sys.executable, *check, url.replace("http://127.0.0.1:9400", served.probes))

        adapter, token = containers.served["adapter"].url, secrets["EARFUL_TOKEN"]
        posted(f"{adapter}/comments", {"id": "c-1", "text": "My bag was lost."}, token)
        posted(f"{adapter}/feedback", {"id": "c-1", "complaint": True, "department": "lost-property"}, token)
        (moved,) = Kafka(outside).events("earful.routed.default.lost-property", 1)
        assert (moved["id"], moved["revision"]) == ("c-1", 1)
        for name in ("scorer", "recommender", "trainer"):
            assert containers.served[name].metric("earful_registry_up") == 1, name
        assert containers.stop() == dict.fromkeys(SERVICES, 0)
