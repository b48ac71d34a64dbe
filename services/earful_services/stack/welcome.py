"""What a user sees once the stack is up."""

import asyncio
import shlex
from collections.abc import Mapping
from pathlib import Path

from earful.events import DEFAULT_ORG
from earful.streaming.publisher import Publisher
from earful.streaming.reader import Reader
from earful.tokens import Tokens
from earful.topics import Topics
from earful_services.cli.ticker import Ticker
from earful_services.stack.demo import DEMO_ORG, send_demo
from earful_services.stack.terminal import terminal


def sign_in_link(console_url: str, org: str) -> str:
    return f"{console_url}/sign-in#token={Tokens.from_settings().issue(org)}"


def welcome(settings: Mapping[str, str], env: Path, demo: bool) -> None:
    org = DEMO_ORG if demo else DEFAULT_ORG
    terminal.print("\nEarful is up. Ctrl-C stops it.", style="bold green")
    terminal.print(f"""
  Console   {sign_in_link(settings["EARFUL_CONSOLE"], org)}
  HTTP      {settings["EARFUL_HTTP"]}/comments
  Kafka     {settings["EARFUL_KAFKA"]}

To send a comment of your own, from another terminal:

  set -a; . {shlex.quote(str(env))}; set +a
  curl "$EARFUL_HTTP/comments" -H "Authorization: Bearer $EARFUL_TOKEN" -H 'Content-Type: application/json' \\
    -d '{{"org": "{org}", "text": "My suitcase never arrived"}}'
""")


async def show_demo() -> None:
    """Sends the demo's comments, and shows them and any others as they are routed, for ever."""
    async with Publisher() as publisher, asyncio.TaskGroup() as tasks:
        reader = Reader(publisher, pattern=Topics.from_settings().routed_pattern, from_start=False)
        tasks.create_task(_send_when_watched(reader, publisher))
        ticker = Ticker()
        async for records in reader.follow():
            ticker.show([record.value for record in records], newest_only=True)


async def _send_when_watched(reader: Reader, publisher: Publisher) -> None:
    while not reader.caught_up:  # noqa: ASYNC110 (once, for a moment)
        await asyncio.sleep(0.05)
    await send_demo(publisher)
    terminal.print("\nThat was the demo. Its comments are in the console, and yours will show here.\n")
