import click

from earful_services.cli.inputs import Inputs, input_options
from earful_services.cli.publishing import publish


@click.command("send")
@input_options
def command(inputs: Inputs) -> None:
    """Publish the comments in each FILE: tables, JSON, mail, letters, a folder of them, or - for standard input."""
    from earful.intake.outputs import comments_output

    publish(inputs, inputs.comments(), comments_output)
