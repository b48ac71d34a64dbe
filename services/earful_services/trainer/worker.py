"""A process that runs jobs one at a time, and is killed if one passes its limits."""

import asyncio
import sys
import time
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

import msgspec
import psutil
from msgspec import Struct

from earful.organisations import Organisation

CHECK_SECONDS = 0.2


class Order(Struct):
    org: str
    organisation: Organisation
    trainer: str


class Report(Struct):
    """`outcome` is a job's ending, or else unavailable, failed or exceeded."""

    outcome: str
    explanation: str = ""


class Worker:
    """The process is kept between jobs, since it takes longer to start than a small organisation does to train."""

    def __init__(self, seconds: float, megabytes: float) -> None:
        self._seconds, self._megabytes = seconds, megabytes
        self._process: Process | None = None

    async def run(self, order: Order) -> Report:
        # What earlier jobs left in memory must not count against this one.
        if self._process and (self._process.returncode is not None or self._used_megabytes() > self._megabytes * 0.75):
            await self.stop()
        if self._process is None:
            command = (sys.executable, "-P", "-m", "earful_services.trainer.child")
            self._process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(msgspec.json.encode(order) + b"\n")
        answer = asyncio.create_task(self._process.stdout.readline())
        try:
            excess = await self._watch(answer)
        finally:
            answer.cancel()
        if not excess and answer.result().endswith(b"\n"):
            return msgspec.json.decode(answer.result(), type=Report)
        await self.stop()
        return Report("exceeded", excess) if excess else Report("failed", "the training process died")

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _watch(self, answer: asyncio.Task[bytes]) -> str:
        """Waits for the answer, or says which limit was passed first."""
        deadline = time.monotonic() + self._seconds
        while not (await asyncio.wait([answer], timeout=CHECK_SECONDS))[0]:
            if time.monotonic() > deadline:
                return f"training took over {self._seconds:g} s (EARFUL_TRAINING_SECONDS)"
            if self._used_megabytes() > self._megabytes:
                return f"training needed over {self._megabytes:g} MB (EARFUL_TRAINING_MEGABYTES)"
        return ""

    def _used_megabytes(self) -> float:
        with suppress(psutil.Error):
            if self._process:
                return float(psutil.Process(self._process.pid).memory_info().rss / 2**20)
        return 0
