"""What the commands that publish share."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, TypeVar

from earful.errors import Unavailable
from earful.topics import Topics
from earful_services.cli.inputs import Inputs
from earful_services.cli.output import Results

if TYPE_CHECKING:
    from earful.streaming.records import Output

Item = TypeVar("Item")


def publish(
    inputs: Inputs, batches: Iterable[Sequence[Item]], as_output: "Callable[[Topics, Sequence[Item]], Output]"
) -> None:
    """Each batch is acknowledged before the next is read. Prints how many records Kafka has."""
    import asyncio
    import logging

    from earful.streaming.publisher import Publisher

    # The error that ends an outage says all that its many warnings would.
    logging.disable(logging.ERROR)
    topics, published = Topics.from_settings(), 0
    # Reading stays in the main thread, where Ctrl-C can interrupt a pipe.
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        publisher = runner.run(stack.enter_async_context(Publisher()))
        try:
            for batch in batches:
                runner.run(publisher.publish([as_output(topics, batch)]))
                published += len(batch)
        except Unavailable as error:
            raise Unavailable(
                f"{error} It has the first {published:,}. Run the command again: what is sent twice keeps its id."
            ) from None
        finally:
            runner.run(stack.aclose())
    with Results(["topic", "published", "refused"]) as results:
        results.write([{"topic": as_output(topics, []).topic, "published": published, "refused": inputs.refused}])
    inputs.exit_if_refused()
