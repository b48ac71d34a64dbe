"""Starting the servers and the services in order, and stopping them in the reverse."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

import aiohttp
import msgspec

from earful.database.migrations import migrate
from earful.files import write_whole
from earful.settings import Settings, load
from earful.streaming.provisioning import shared_topics
from earful.streaming.publisher import Publisher
from earful.topics import Topics
from earful_services.cli.serve import SERVICES
from earful_services.stack import servers, supervisor
from earful_services.stack.children import Child, Children, stop
from earful_services.stack.servers import LOOPBACK
from earful_services.stack.state import State
from earful_services.stack.terminal import terminal

USUAL_PORTS = {"kafka": 9092, "redis": 6379, "adapter": 8080, "console": 8081, "recommender": 8082}
USUAL_FIRST_METRICS_PORT = 9401

_EARFUL = (sys.executable, "-P", "-m", "earful_services")
# These would lead the services to other servers, or stand in for the stack's own secrets.
_FOREIGN = ("KAFKA", "REDIS", "DATABASE", "KEY", "TOKEN", "STATE", "HTTP_HOST", "HTTP_PORT", "METRICS", "REPLICATION")


class Stack:
    """Making one puts its settings in this process's environment, in the place of any for other servers."""

    def __init__(self, state: State, children: Children) -> None:
        self._state, self._children = state, children
        self._secrets = state.secrets()
        self._ports = {name: servers.free_port(port) for name, port in USUAL_PORTS.items()}
        self._probes = {name: servers.free_port(port) for port, name in enumerate(SERVICES, USUAL_FIRST_METRICS_PORT)}
        self._servers: list[Child] = []
        self._services: list[Child] = []
        self._watching: set[asyncio.Task[None]] = set()
        self.settings = self._settings()
        for name in list(os.environ):
            if name.startswith(tuple(f"EARFUL_{foreign}" for foreign in _FOREIGN)):
                del os.environ[name]
        os.environ.update(self.settings)

    async def start(self) -> None:
        with terminal.status("Starting Kafka and Redis") as status:
            warming = self._warm_up()
            await self._start_servers()
            status.update("Preparing the starting model. The first time, this takes a minute or two")
            await supervisor.until_ready(warming, partial(_has_succeeded, warming))
            terminal.print("  ready  the starting model")
            status.update("Starting the services")
            async with aiohttp.ClientSession() as session:
                await asyncio.gather(*(self._start_service(name, session) for name in SERVICES))
        targets = [{"targets": [f"{LOOPBACK}:{port}"], "labels": {"job": name}} for name, port in self._probes.items()]
        write_whole(self._state.folder / "prometheus-targets.json", msgspec.json.encode(targets))
        self._state.announce(self.settings)

    def stop(self) -> None:
        self._state.env.unlink(missing_ok=True)
        stop(self._services)
        stop(self._servers)

    def _settings(self) -> dict[str, str]:
        shared, secrets = load(Settings), self._secrets
        address = {name: f"{LOOPBACK}:{port}" for name, port in self._ports.items()}
        settings = {
            "EARFUL_KAFKA": address["kafka"],
            "EARFUL_REDIS": f"redis://:{secrets.redis_password}@{address['redis']}/0",
            "EARFUL_DATABASE": f"sqlite:///{quote(str(self._state.private('database') / 'earful.db'))}",
            "EARFUL_HTTP": f"http://{address['adapter']}",
            "EARFUL_RECOMMENDER": f"http://{address['recommender']}",
            "EARFUL_CONSOLE": f"http://{address['console']}",
            "EARFUL_TOKEN": secrets.token,
            "EARFUL_TOKEN_SECRET": secrets.token_secret,
            "EARFUL_KEY": secrets.key,
            "EARFUL_PREFIX": shared.prefix,
        }
        if shared.organisations:
            settings["EARFUL_ORGANISATIONS"] = str(Path(shared.organisations).resolve())
        return settings

    def _warm_up(self) -> Child:
        """Routing one comment builds the model and compiles the kernels once, and not in every service."""
        sample = self._state.private("services") / "sample.jsonl"
        sample.write_text('{"text": "My bag was lost."}\n')
        return self._children.start("starting-model", [*_EARFUL, "triage", str(sample)])

    async def _start_servers(self) -> None:
        kafka = servers.kafka_command(self._state.private("kafka"), self._ports["kafka"])
        redis = servers.redis_command(self._state.private("redis"), self._ports["redis"], self._secrets.redis_password)
        await asyncio.gather(
            self._start(self._servers, "kafka", kafka, None, partial(_is_listening, self._ports["kafka"])),
            self._start(self._servers, "redis", redis, None, partial(_is_listening, self._ports["redis"])),
            asyncio.to_thread(migrate, self.settings["EARFUL_DATABASE"]),
        )
        async with Publisher() as publisher:
            await publisher.provide(shared_topics(Topics.from_settings()))

    async def _start_service(self, name: str, session: aiohttp.ClientSession) -> None:
        environment = {"EARFUL_DROP_FOLDER": str(self._state.private("drop")), **os.environ}
        environment["EARFUL_STATE"] = str(self._state.private("services") / name)
        environment["EARFUL_METRICS_PORT"] = str(self._probes[name])
        if name in self._ports:
            environment["EARFUL_HTTP_PORT"] = str(self._ports[name])
        is_ready = partial(_answers, session, f"http://{LOOPBACK}:{self._probes[name]}/readyz")
        await self._start(self._services, name, [*_EARFUL, "serve", name], environment, is_ready)

    async def _start(
        self,
        tier: list[Child],
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str] | None,
        is_ready: Callable[[], Awaitable[bool]],
    ) -> None:
        tier.append(child := self._children.start(name, command, environment))
        await supervisor.until_ready(child, is_ready)
        terminal.print(f"  ready  {name}")
        self._watching.add(asyncio.create_task(supervisor.keep_running(child)))


async def _has_succeeded(child: Child) -> bool:
    return child.process.poll() == 0


async def _is_listening(port: int) -> bool:
    return servers.listening(port)


async def _answers(session: aiohttp.ClientSession, url: str) -> bool:
    try:
        async with session.get(url) as response:
            return response.ok
    except (aiohttp.ClientError, TimeoutError):
        return False
