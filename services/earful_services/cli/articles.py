import click

from earful.events import DEFAULT_ORG, Article
from earful_services.cli.inputs import Inputs, input_options
from earful_services.cli.publishing import publish


@click.command("articles")
@input_options
@click.option("--delete", "ids", multiple=True, metavar="ID", help="Delete this article. May be repeated.")
@click.option("--withdraw", is_flag=True, help="Delete the articles in each FILE instead of publishing them.")
def command(inputs: Inputs, ids: tuple[str, ...], withdraw: bool) -> None:
    """Publish the help articles in each FILE: JSON, a table, or a folder of Markdown or HTML.

    An article replaces the one with the same org and id.
    """
    from earful.intake.gate import check_id
    from earful.intake.outputs import articles_output, deletions_output

    if not ids:
        publish(inputs, inputs.articles(), deletions_output if withdraw else articles_output)
    elif inputs.paths or not all(ids):
        raise click.UsageError(
            "--delete takes an article's id, and no FILE. To delete a file's articles, use --withdraw."
        )
    else:
        publish(inputs, [[Article(inputs.org or DEFAULT_ORG, check_id(id)) for id in ids]], deletions_output)
