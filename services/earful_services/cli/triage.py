import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from earful.events import Comment
from earful_services.cli.inputs import Inputs, input_options
from earful_services.cli.output import Results
from earful_services.cli.triaging import model_option, triager

COLUMNS = {
    "id": "id",
    "route": "route",
    "priority": "priority",
    "topics": "topics",
    "reasons": "reasons",
    "text": "comment.text",
}
# A batch calls dozens of kernels, and after each waits this long for the GIL. Python's default is 5 ms.
SWITCH_SECONDS = 1e-4


@click.command("triage")
@model_option
@input_options
def command(inputs: Inputs, bundle_path: Path | None) -> None:
    """Route the comments in each FILE, with no broker, and print the routed events."""
    route = triager(bundle_path)
    with Results(COLUMNS) as results:
        _while_reading(inputs.comments(), lambda comments: results.write(route(comments)))
    inputs.exit_if_refused()


def _while_reading(batches: Iterable[list[Comment]], handle: Callable[[list[Comment]], None]) -> None:
    """Handles each batch, in order, while the next is read. Kernels release the GIL, so a second core helps."""
    sys.setswitchinterval(SWITCH_SECONDS)
    with ThreadPoolExecutor(1) as worker:
        handling = worker.submit(lambda: None)
        for batch in batches:
            handling.result()
            handling = worker.submit(handle, batch)
        handling.result()
