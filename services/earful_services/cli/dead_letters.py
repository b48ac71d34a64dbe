import click

from earful.errors import Unusable
from earful_services.cli.output import Results

LIST_COLUMNS = ("letter", "time", "stage", "reason", "value")
REPLAY_COLUMNS = ("letter", "topic", "replayed", "reason")

stage_option = click.option("--stage", help="Only those that this service refused.")


@click.group("dead-letters")
def command() -> None:
    """List and replay records that could not be processed."""


@command.command("list")
@stage_option
@click.option("--all", "replayed_too", is_flag=True, help="Also those that have been replayed.")
def list_letters(stage: str | None, replayed_too: bool) -> None:
    """Show the dead letters that have not been replayed, oldest first."""
    import asyncio

    from earful.clock import stamp
    from earful.streaming.publisher import Publisher
    from earful.streaming.replays import DeadLetters

    async def run(results: Results) -> None:
        async with Publisher() as publisher:
            office = DeadLetters(publisher)
            async for letters in office.read(stage, replayed_too):
                rows = [
                    {
                        "letter": letter.letter,
                        "time": stamp(letter.record.timestamp // 1000),
                        "stage": letter.stage,
                        "reason": letter.reason,
                        "origin": letter.origin,
                        "replayed": letter.letter in office.replayed,
                        "key": _text(letter.record.key),
                        "value": _text(letter.record.value),
                    }
                    for letter in letters
                ]
                results.write(rows)

    with Results((*LIST_COLUMNS, "replayed") if replayed_too else LIST_COLUMNS) as results:
        asyncio.run(run(results))


@command.command("replay")
@click.argument("chosen", metavar="[LETTER]...", nargs=-1)
@stage_option
def replay(chosen: tuple[str, ...], stage: str | None) -> None:
    """Send each LETTER, or all of them, back to the topic that it came from. None is replayed twice."""
    import asyncio

    from earful.streaming.publisher import Publisher
    from earful.streaming.replays import DeadLetters

    async def run(results: Results) -> tuple[set[str], int]:
        unseen, failures = set(chosen), 0
        async with Publisher() as publisher:
            office = DeadLetters(publisher)
            async for letters in office.read(stage):
                letters = [letter for letter in letters if not chosen or letter.letter in unseen]
                unseen -= {letter.letter for letter in letters}
                reasons = await office.replay(letters)
                failures += len(reasons)
                rows = [
                    {"letter": one.letter, "topic": one.topic, "replayed": one.letter not in reasons}
                    | {"reason": reasons.get(one.letter)}
                    for one in letters
                ]
                results.write(rows)
        return unseen, failures

    with Results(REPLAY_COLUMNS) as results:
        unseen, failures = asyncio.run(run(results))
    if unseen:
        raise Unusable(f"Not found, or already replayed: {', '.join(sorted(unseen))}")
    if failures:
        raise Unusable(f"{failures:,} could not be replayed.")


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")
