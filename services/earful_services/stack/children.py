"""Child processes that cannot outlive this one, even if it is killed."""

import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

STOP_SECONDS = 30
MAX_LOG_BYTES = 20 * 2**20

# Its input ends when this process does, however that happens. It then ends its process group, which is every child
# and grandchild. Being a group apart also keeps Ctrl-C from the children, so that they can be stopped in order.
_KEEPER = """import os, signal, sys
signal.signal(signal.SIGHUP, signal.SIG_IGN)
sys.stdin.read()
os.killpg(0, signal.SIGKILL)"""


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] | None
    log: Path
    group: int

    def start(self) -> None:
        if self.log.exists() and self.log.stat().st_size > MAX_LOG_BYTES:
            self.log.replace(self.log.with_suffix(".old"))
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self.group,
            )
        self.started_at = time.monotonic()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def last_words(self, lines: int = 5) -> str:
        return "\n".join(self.log.read_bytes()[-20_000:].decode(errors="replace").splitlines()[-lines:])


class Children:
    def __init__(self, logs: Path) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self._logs = logs

    def __enter__(self) -> Self:
        self._keeper = subprocess.Popen([sys.executable, "-ISc", _KEEPER], stdin=subprocess.PIPE, process_group=0)
        self._started: list[Child] = []
        return self

    def __exit__(self, *_: object) -> None:
        self._keeper.communicate()
        for child in self._started:
            child.process.kill()
            child.process.wait()

    def start(self, name: str, command: Sequence[str], environment: Mapping[str, str] | None = None) -> Child:
        child = Child(name, command, environment, self._logs / f"{name}.log", self._keeper.pid)
        child.start()
        self._started.append(child)
        return child


def stop(children: Iterable[Child]) -> None:
    """Ask them all to stop, and kill those that take too long."""
    processes = [child.process for child in children]
    for process in processes:
        process.send_signal(signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
