from pathlib import Path

import click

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


@click.command("triage")
@model_option
@input_options
def command(inputs: Inputs, bundle_path: Path | None) -> None:
    """Route the comments in each FILE, with no broker, and print the routed events."""
    route = triager(bundle_path)
    with Results(COLUMNS) as results:
        for comments in inputs.comments():
            results.write(route(comments))
    inputs.exit_if_refused()
