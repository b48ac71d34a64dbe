import re
import sys
from collections.abc import Sequence
from contextlib import aclosing, suppress

import click

from earful.topics import Topics, check_org, route_name


@click.command("tail")
@click.option("--org", help="Only this organisation's comments.")
@click.option("--route", help="Only this department, or compliments, general, review or automated.")
@click.option("--from-start", is_flag=True, help="Begin with what Kafka still holds.")
@click.option("--count", "-n", type=click.IntRange(min=1), help="Stop after this many.")
def command(org: str | None, route: str | None, from_start: bool, count: int | None) -> None:
    """Follow routed comments as they arrive, until Ctrl-C."""
    import asyncio

    orgs, routes = check_org(org) if org else "[^.]+", re.escape(route_name(route)) if route else ".+"
    with suppress(KeyboardInterrupt):
        asyncio.run(_follow(rf"{Topics.from_settings().prefix}\.routed\.{orgs}\.{routes}\Z", from_start, count))


async def _follow(pattern: str, from_start: bool, wanted: int | None) -> None:
    from earful.streaming.publisher import Publisher
    from earful.streaming.reader import Reader
    from earful_services.cli.ticker import Ticker

    async with Publisher() as publisher:
        await publisher.ensure([])
        show = Ticker().show if sys.stdout.isatty() else _write_lines
        async with aclosing(Reader(publisher, pattern=pattern, from_start=from_start).follow()) as arriving:
            async for records in arriving:
                show([record.value for record in records[:wanted]])
                if wanted is not None and (wanted := wanted - len(records)) <= 0:
                    return


def _write_lines(values: Sequence[bytes | None]) -> None:
    sys.stdout.buffer.write(b"\n".join([*filter(None, values), b""]))
    sys.stdout.buffer.flush()
