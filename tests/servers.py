"""Real servers for tests, on loopback."""

import os
import pwd
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from earful_services.stack import servers, tools

PATIENCE_SECONDS = 180


def eventually(condition, seconds=PATIENCE_SECONDS, what=None):
    """The condition's first true value."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what or condition}"
        time.sleep(pause)
        pause = min(1.5 * pause, 0.25)
    return value


def until_listening(child, port):
    def listening():
        assert child.running, child.last_words(20)
        return servers.listening(port)

    eventually(listening, what=child.name)
    return child


def start_kafka(children, folder, properties=None):
    """Gives the child and its address."""
    port = servers.free_port()
    child = children.start(folder.name, servers.kafka_command(folder, port, properties))
    return until_listening(child, port), f"{servers.LOOPBACK}:{port}"


def start_kafka_cluster(children, folder, size=3):
    """Gives each node's child by its id, and their addresses."""
    ports = {node: (servers.free_port(), servers.free_port()) for node in range(1, size + 1)}
    host, nodes = servers.LOOPBACK, {}
    for node, (port, controller) in ports.items():
        properties = {
            "node.id": node,
            "listeners": f"PLAINTEXT://{host}:{port},CONTROLLER://{host}:{controller}",
            "controller.quorum.voters": ",".join(f"{voter}@{host}:{at}" for voter, (_, at) in ports.items()),
            "offsets.topic.replication.factor": size,
        }
        nodes[node] = children.start(f"kafka-{node}", servers.kafka_command(folder / str(node), port, properties))
    for node, child in nodes.items():
        until_listening(child, ports[node][0])
    return nodes, ",".join(f"{host}:{port}" for port, _ in ports.values())


def start_redis(children, folder):
    """Gives the child and its URL."""
    port, password = servers.free_port(), os.urandom(8).hex()
    child = children.start(folder.name, servers.redis_command(folder, port, password))
    return until_listening(child, port), f"redis://:{password}@{servers.LOOPBACK}:{port}/0"


class Postgres:
    """PostgreSQL with a password. It will not run as root, so root runs it as `nobody`."""

    def __init__(self, folder, files, options):
        self.port, self.password = servers.free_port(), os.urandom(8).hex()
        self.url = f"postgresql+psycopg://earful:{self.password}@{servers.LOOPBACK}:{self.port}/postgres"
        self._programs = tools.program("postgres", "postgresql").resolve().parent
        self._folder = folder
        nobody = pwd.getpwnam("nobody")
        self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
        for name, content in {"password": self.password.encode(), **files}.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o600)
        if self._user:
            for path in (folder, *folder.iterdir()):
                shutil.chown(path, **self._user)
        self._run("initdb", "-U", "earful", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        settings = {"listen_addresses": servers.LOOPBACK, "port": self.port, "unix_socket_directories": "", **options}
        with (folder / "data" / "postgresql.conf").open("a") as config:
            config.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, check=True):
        self._run("pg_ctl", "stop", "--mode=immediate", check=check)

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, *arguments, "-D", "data"]
        subprocess.run(command, cwd=self._folder, check=check, stdout=subprocess.DEVNULL, **self._user)


@contextmanager
def running_postgres(files=None, **options):
    """`files` are put beside the data folder, where an option finds one as `../name`."""
    with tempfile.TemporaryDirectory(prefix="earful-postgres-") as folder:
        postgres = Postgres(Path(folder), files or {}, options)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop(check=False)
