import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from earful_services.stack.stack import Stack

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command("up")
@click.option(
    "--state",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".earful",
    show_default=True,
    help="The folder for data, logs, secrets and the `env` file.",
)
@click.option("--demo", is_flag=True, help="Send sample comments, and show every comment as it is routed.")
def command(folder: Path, demo: bool) -> None:
    """Run Apache Kafka, Redis and every service on loopback, until Ctrl-C."""
    import asyncio
    import logging

    from earful.organisations import Organisations
    from earful_services.stack import state, tools
    from earful_services.stack.children import Children
    from earful_services.stack.stack import Stack
    from earful_services.stack.terminal import terminal

    Organisations.from_settings()
    # The supervisor reports an outage once, and better.
    logging.getLogger().addHandler(logging.NullHandler())
    _on_stop_signals(signal.default_int_handler)
    with suppress(KeyboardInterrupt), state.held(folder) as held, Children(held.private("logs")) as children:
        for fetch in (tools.java, tools.kafka_jars, tools.redis_server):
            fetch()
        terminal.print(f"Starting Earful in {held.folder}")
        stack = Stack(held, children)
        try:
            with suppress(asyncio.CancelledError):
                asyncio.run(_run(stack, held.env, demo))
        finally:
            _on_stop_signals(signal.default_int_handler)
            with suppress(OSError):
                terminal.print("Stopping. Ctrl-C again stops at once.")
            stack.stop()


def _on_stop_signals(handler: "signal._HANDLER") -> None:
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is respected
            signal.signal(number, handler)


async def _run(stack: "Stack", env: Path, demo: bool) -> None:
    import asyncio

    from earful_services.stack.welcome import show_demo, welcome

    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    _on_stop_signals(lambda *_: loop.call_soon_threadsafe(task.cancel))
    await stack.start()
    welcome(stack.settings, env, demo)
    await (show_demo() if demo else asyncio.Future())
