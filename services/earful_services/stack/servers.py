"""How to run Apache Kafka and Redis on loopback, with their data in a folder."""

import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from earful.errors import Unavailable
from earful.files import write_whole
from earful_services.stack import tools

LOOPBACK = "127.0.0.1"
PRIVATE_FILE_MODE = 0o600

_PORT_ATTEMPTS = 20
_CLUSTER_ID = "earful-local-cluster-A"

# The quick compiler and the serial collector start sooner and leave a laptop's cores to the services.
_JVM_OPTIONS = ("-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_ONE_NODE = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    "log.retention.check.interval.ms": 60_000,
    "log.index.size.max.bytes": 2**20,
    "num.network.threads": 2,
    "num.io.threads": 4,
}

_claims: list[socket.socket] = []


def free_port(preferred: int = 0) -> int:
    """The preferred port if it is free, or else any free one.

    A server binds its port some time later. Until this process ends, the UDP port of that number is held as a claim,
    so that neither it nor another `earful up` chooses the same.
    """
    for wanted in (preferred, *[0] * _PORT_ATTEMPTS):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            with socket.create_server((LOOPBACK, wanted)) as probe:
                claim.bind(probe.getsockname())
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return int(claim.getsockname()[1])
    raise Unavailable(f"There is no free port on {LOOPBACK}.")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def kafka_program(main_class: str, *arguments: str) -> list[str]:
    """The command that runs one of the programs in Kafka's jars."""
    logging = f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties')}"
    return [str(tools.java()), *_JVM_OPTIONS, logging, "-cp", str(tools.kafka_jars() / "*"), main_class, *arguments]


def kafka_command(
    folder: Path, port: int, properties: Mapping[str, object] | None = None, format_options: Sequence[str] = ()
) -> list[str]:
    """Configure one KRaft node, format its storage if that is new, and give the command that runs it."""
    folder.mkdir(parents=True, exist_ok=True)
    controller = f"{LOOPBACK}:{free_port()}"
    settings = {
        **_ONE_NODE,
        "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{controller}",
        "controller.quorum.voters": f"1@{controller}",
        **(properties or {}),
    }
    # Java reads properties as Latin-1, with escapes.
    settings["log.dirs"] = "".join(
        f"\\u{unit:04x}" for unit in memoryview(str(folder.resolve() / "data").encode("utf-16"))[2:].cast("H")
    )
    config = folder / "server.properties"
    write_whole(config, "".join(f"{key}={value}\n" for key, value in settings.items()).encode(), PRIVATE_FILE_MODE)
    if not (folder / "data" / "meta.properties").exists():
        cluster = f"--cluster-id={_CLUSTER_ID}"
        command = kafka_program("kafka.tools.StorageTool", "format", f"--config={config}", cluster, *format_options)
        formatted = subprocess.run(command, capture_output=True, text=True)
        if formatted.returncode:
            raise Unavailable(f"Kafka could not format {folder}: {formatted.stderr or formatted.stdout}")
    return kafka_program("kafka.Kafka", str(config))


def redis_command(folder: Path, port: int, password: str) -> list[str]:
    """Configure Redis and give the command that runs it. It saves nothing: the database is the record."""
    folder.mkdir(parents=True, exist_ok=True)
    config = folder.resolve() / "redis.conf"
    write_whole(config, f"bind {LOOPBACK}\nport {port}\nrequirepass {password}\n".encode(), PRIVATE_FILE_MODE)
    return [str(tools.redis_server()), str(config), "--dir", str(config.parent), "--save", ""]
