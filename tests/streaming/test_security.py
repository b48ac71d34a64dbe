"""TLS, passwords and the documented ACLs, against real servers that insist on them."""

import ipaddress
import json
import re
import subprocess
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis
import sqlalchemy as sa
from confluent_kafka import admin
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from earful import connections
from earful.database.connection import engine_for
from earful.errors import Misconfigured, Unavailable
from earful.events import FIXED_ROUTES
from earful.organisations import shipped_descriptions
from earful.streaming.provisioning import shared_topics
from earful.streaming.publisher import Publisher
from earful.streaming.records import Output
from earful.topics import Topics
from earful_services.cli.serve import SERVICES
from earful_services.stack import servers
from earful_services.stack.children import Children
from tests.clients import Kafka
from tests.processes import EARFUL
from tests.servers import eventually, running_postgres, until_listening

HOST = servers.LOOPBACK
TOPICS = Topics("earful")


def write_certificate(path):
    """A self-signed certificate for the loopback address, with its key beside it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False)
    pem = serialization.Encoding.PEM
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(private)
    path.with_suffix(".both").write_bytes(private + path.read_bytes())
    return path


def documented_acls():
    page = (Path(__file__).parents[2] / "docs" / "security.md").read_text()
    kinds = [("TOPIC", "READ"), ("TOPIC", "WRITE"), ("GROUP", "READ")]
    for user, *cells in re.findall(r"^\| ([a-z]+) \|([^|]*)\|([^|]*)\|([^|]*)\|$", page, re.MULTILINE):
        for (resource, operation), cell in zip(kinds, cells, strict=True):
            for name in re.findall("`(.+?)`", cell):
                match = "PREFIXED" if name.endswith("*") else "LITERAL"
                yield admin.AclBinding(
                    resource, f"earful.{name.rstrip('*')}", match, f"User:{user}", "*", operation, "ALLOW"
                )


def start_secure_kafka(children, folder, certificate):
    """The plain listener is the test's own way in. Earful gets only the other two."""
    ports = {name: servers.free_port() for name in ("PLAINTEXT", "SCRAM", "MUTUAL", "CONTROLLER")}
    properties = {
        "listeners": ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items()),
        "controller.quorum.voters": f"1@{HOST}:{ports['CONTROLLER']}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SCRAM:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.scram.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "listener.name.mutual.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificate.with_suffix(".both"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:ANONYMOUS;User:CN={certificate.stem}",
    }
    command = servers.kafka_command(folder / "kafka", ports["PLAINTEXT"], properties)
    until_listening(children.start("kafka", command), ports["PLAINTEXT"])
    kafka = Kafka(f"{HOST}:{ports['PLAINTEXT']}")
    scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
    users = [
        admin.UserScramCredentialUpsertion(user, scram, f"{user}-secret".encode()) for user in (*SERVICES, "operator")
    ]
    changes = kafka.admin.alter_user_scram_credentials(users) | kafka.admin.create_acls(list(documented_acls()))
    for change in changes.values():
        change.result()
    for topic in shared_topics(TOPICS):
        kafka.create(topic)
    return kafka, {name: f"{HOST}:{port}" for name, port in ports.items()}


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    certificate, stranger = write_certificate(folder / "server.pem"), write_certificate(folder / "stranger.pem")
    key, redis_port = certificate.with_suffix(".key"), servers.free_port()
    files = {"server.pem": certificate.read_bytes(), "server.key": key.read_bytes()}
    tls = {"ssl": "on", "ssl_cert_file": "../server.pem", "ssl_key_file": "../server.key"}
    with Children(folder) as children, running_postgres(files, **tls) as postgres:
        command = [*servers.redis_command(folder / "redis", 0, "redis-secret"), "--tls-port", str(redis_port)]
        command += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
        until_listening(children.start("redis", command), redis_port)
        kafka, addresses = start_secure_kafka(children, folder, certificate)
        database = f"{postgres.url}?sslmode=verify-full&sslrootcert={certificate}"
        yield SimpleNamespace(
            kafka=kafka,
            addresses=addresses,
            ca=certificate,
            stranger=stranger,
            redis_port=redis_port,
            database=database,
        )


@pytest.fixture
def sign_in(secure, environment, monkeypatch, tmp_path):
    """Sets this process's environment for a user, with every secret in a file."""

    def sign_in(user, **changes):
        secrets = {"KAFKA_PASSWORD": f"{user}-secret", "REDIS_PASSWORD": "redis-secret", "DATABASE": secure.database}
        settings = {"PREFIX": "earful", "KAFKA": secure.addresses["SCRAM"], "KAFKA_USERNAME": user}
        settings |= {"KAFKA_CA": secure.ca, "REDIS_CA": secure.ca, "REDIS": f"rediss://{HOST}:{secure.redis_port}"}
        for name, secret in secrets.items():
            settings[f"{name}_FILE"] = tmp_path / f"{user}-{name}"
            settings[f"{name}_FILE"].write_text(f"{secret}\n")
        for name, value in (settings | changes).items():
            monkeypatch.setenv(f"EARFUL_{name}", str(value))

    return sign_in


def test_every_service_works_with_the_documented_rights_and_none_to_create_topics(secure, sign_in, serve, environment):
    kafka, running = secure.kafka, {}
    for route in (*shipped_descriptions("departments"), *FIXED_ROUTES):
        kafka.create(TOPICS.routed("air", route))
    kafka.create(TOPICS.replies("air"))
    kafka.create(TOPICS.recommendations("air"))
    for name in SERVICES:
        sign_in(name)
        running[name] = serve(name, wait=False)
    for service in running.values():
        service.until_ready()

    def post(path, event):
        headers = {"Authorization": f"Bearer {environment['EARFUL_TOKEN']}", "Content-Type": "application/json"}
        request = urllib.request.Request(running["adapter"].url + path, json.dumps(event).encode(), headers)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    post("/articles", {"org": "air", "id": "bags", "title": "Lost bags", "body": "Report a lost bag at the desk."})
    eventually(lambda: running["recommender"].metric("earful_indexed_articles"))
    post("/comments", {"org": "air", "id": "c-1", "text": "You lost my bag and nobody helps. Terrible."})
    post("/comments", {"org": "no-topics", "id": "c-2", "text": "What time is it?"})
    assert kafka.events(TOPICS.recommendations("air"), 1)[0]["id"] == "c-1"
    assert kafka.events(TOPICS.replies("air"), 1)[0]["id"] == "c-1"
    post("/feedback", {"org": "air", "id": "c-1", "complaint": True, "department": "pharmacy"})
    assert kafka.events(TOPICS.routed("air", "pharmacy"), 1)[0]["revision"] == 1
    eventually(lambda: kafka.committed(TOPICS.group("trainer"), TOPICS.feedback))
    eventually(lambda: running["scorer"].metric("earful_registry_up"))

    headers = dict(kafka.consume(TOPICS.dead_letters, 1)[0].headers())
    assert b"TopicAuthorizationFailed" in headers["reason"]
    for letter in kafka.consume(TOPICS.dead_letters):
        kafka.create(dict(letter.headers())["origin"].decode().partition(":")[0])
    sign_in("operator")
    subprocess.run([*EARFUL, "dead-letters", "replay"], check=True)
    assert kafka.events(r"^earful\.routed\.no-topics\.", 1)[0]["id"] == "c-2"
    assert not any("secret" in service.log for service in running.values())


async def publish_one(topic=TOPICS.feedback):
    async with Publisher() as publisher:
        await publisher.publish([Output(topic, [None], [b'{"id": "x", "complaint": true}'])])


async def test_mutual_tls_needs_no_password(secure, sign_in):
    certificate = {"KAFKA_CERTIFICATE": secure.ca, "KAFKA_PRIVATE_KEY": secure.ca.with_suffix(".key")}
    sign_in("", KAFKA=secure.addresses["MUTUAL"], KAFKA_PASSWORD_FILE="", **certificate)

    await publish_one("earful.mutual")

    assert len(secure.kafka.consume("earful.mutual")) == 1


@pytest.mark.parametrize("fault", ["password", "authority", "host name", "rights"])
async def test_kafka_takes_nothing_from_a_client_that_is_not_in_order(secure, sign_in, fault):
    changes = {
        "password": {"KAFKA_USERNAME": "adapter"},
        "authority": {"KAFKA_CA": secure.stranger},
        "host name": {"KAFKA": secure.addresses["SCRAM"].replace(HOST, "localhost")},
        "rights": {},
    }
    before = len(secure.kafka.consume(TOPICS.feedback))
    sign_in("scorer" if fault == "rights" else "console", PUBLISH_SECONDS=2, **changes[fault])

    with pytest.raises(Unavailable):
        await publish_one()

    assert len(secure.kafka.consume(TOPICS.feedback)) == before


def test_redis_needs_its_password_and_a_certificate_that_is_trusted(secure, sign_in):
    sign_in("scorer")
    assert connections.redis_client().ping()
    for changes in ({"REDIS_PASSWORD_FILE": ""}, {"REDIS_CA": secure.stranger}):
        sign_in("scorer", **changes)
        with pytest.raises(redis.ConnectionError):
            connections.redis_client(retry=None).ping()


def test_postgres_is_reached_over_tls_and_only_if_it_is_trusted(secure):
    with engine_for(secure.database).connect() as connection:
        assert connection.scalar(sa.text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
    with pytest.raises(sa.exc.OperationalError, match="certificate"):
        engine_for(secure.database.replace(str(secure.ca), str(secure.stranger))).connect()


@pytest.mark.parametrize(
    "settings",
    [
        {"KAFKA_USERNAME": "scorer"},
        {"KAFKA_USERNAME": "scorer", "KAFKA_PASSWORD": "x", "KAFKA_MECHANISM": "PLAIN"},
        {"KAFKA_CA": "/nowhere.pem"},
        {"KAFKA": "host:port"},
        {"REDIS_CA": "/ca.pem"},
    ],
)
def test_settings_that_cannot_be_what_was_meant_are_refused_at_once(environment, monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(f"EARFUL_{name}", value)

    with pytest.raises(Misconfigured):
        connections.check_kafka_settings()
        connections.redis_client()
