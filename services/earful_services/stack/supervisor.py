"""Keeping children running: one that ends is reported and started again."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from earful.errors import Unavailable
from earful.terminal import printable
from earful_services.stack.children import Child
from earful_services.stack.terminal import terminal

START_ATTEMPTS = 2
LONGEST_PAUSE_SECONDS = 15
STEADY_SECONDS = 30
TELL_EVERY_SECONDS = 45

_STARTING_POLL_SECONDS = 0.2
_POLL_SECONDS = 0.5


def obituary(child: Child) -> str:
    last_words = "".join(f"\n    {printable(line)}" for line in child.last_words().splitlines())
    return f"{child.name} ended with status {child.process.returncode}. Its log is {child.log}:{last_words}"


async def until_ready(child: Child, is_ready: Callable[[], Awaitable[bool]]) -> None:
    attempts, tell_at = 1, time.monotonic() + TELL_EVERY_SECONDS
    while not await is_ready():
        if time.monotonic() > tell_at:
            tell_at += TELL_EVERY_SECONDS
            terminal.print(f"  still waiting for {child.name}; its log is {child.log}", style="dim")
        if not child.running:
            if attempts == START_ATTEMPTS:
                raise Unavailable(obituary(child))
            attempts += 1
            child.start()
        await asyncio.sleep(_STARTING_POLL_SECONDS)


async def keep_running(child: Child) -> None:
    pause_seconds = 0
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        if child.running:
            continue
        if time.monotonic() - child.started_at > STEADY_SECONDS:
            pause_seconds = 0
        terminal.print(f"{obituary(child)}\nStarting {child.name} again.", style="yellow")
        await asyncio.sleep(pause_seconds)
        pause_seconds = min(2 * pause_seconds + 1, LONGEST_PAUSE_SECONDS)
        child.start()
