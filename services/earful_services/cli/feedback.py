import click

from earful_services.cli.inputs import Inputs, input_options
from earful_services.cli.publishing import publish


@click.command("feedback")
@input_options
def command(inputs: Inputs) -> None:
    """Publish the labels in each FILE. A row with text stands alone; one without names a stored comment by its id."""
    from earful.intake.outputs import feedback_output

    publish(inputs, inputs.labelled(unlabelled_refused=True), feedback_output)
