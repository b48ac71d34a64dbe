import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import click

from earful.errors import Unusable
from earful.events import DEFAULT_ORG, Article, Labelled
from earful.organisations import Organisations
from earful_services.cli.inputs import FILE, Inputs, input_options
from earful_services.cli.output import Results

_PLOT_ENDINGS = (".png", ".svg", ".pdf")


def writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Refuses before the work is done, and not after."""
    if path and not path.absolute().parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    if path and option.name == "plot" and path.suffix.lower() not in _PLOT_ENDINGS:
        raise click.BadParameter(f"it must end in one of {', '.join(_PLOT_ENDINGS)}")
    return path


OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
plot_option = click.option(
    "--plot", type=OUTPUT_FILE, callback=writable, help="Draw the curves into this .png, .svg or .pdf file."
)


@click.command("evaluate")
@click.option(
    "--model",
    "bundle_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A bundle from `earful train`. By default, the starting model.",
)
@click.option("--articles", type=FILE, help="A file or folder of help articles, to measure recommendations too.")
@plot_option
@input_options
def command(inputs: Inputs, bundle_path: Path | None, articles: str | None, plot: Path | None) -> None:
    """Report how well a bundle does on the labelled comments in each FILE."""
    from earful.models.bundle import Bundle
    from earful.models.defaults import default_bundle
    from earful.training.evaluation import evaluate

    given = Bundle.load(bundle_path) if bundle_path else None
    labelled = read_labelled(inputs)
    if given is None:
        org = organisation_of(labelled)
        given = default_bundle(org, Organisations.from_settings()[org])
    found: dict[str, Any] = {"model": given.name}
    if not articles or teaches_triage(labelled):
        found = evaluate(given, labelled)
    if articles:
        from earful.recommending.evaluation import evaluate_ranker

        found["ranker"] = evaluate_ranker(given, labelled, read_articles(inputs, articles, organisation_of(labelled)))
    report(found, plot)
    inputs.exit_if_refused()


def read_labelled(inputs: Inputs) -> list[Labelled]:
    labelled = list(chain.from_iterable(inputs.labelled()))
    with_text = {(row.feedback.org, row.feedback.id) for row in labelled if row.comment}
    if not with_text:
        raise Unusable("there are no comments to read labels for")
    if orphans := sum((row.feedback.org, row.feedback.id) not in with_text for row in labelled):
        click.echo(f"{orphans:,} rows have no text, and no other row has their id.", err=True)
        inputs.refused += orphans
    return labelled


def read_articles(inputs: Inputs, path: str, org: str) -> list[Article]:
    """The organisation's own, or all of them if none names an owner."""
    articles = list(chain.from_iterable(inputs.articles(path)))
    if all(article.org == DEFAULT_ORG for article in articles):
        return articles
    if own := [article for article in articles if article.org == org]:
        return own
    raise Unusable(f"no article is of the organisation '{org}'. Pass --org to treat everything as one's.")


def teaches_triage(labelled: Sequence[Labelled]) -> bool:
    from earful.models.outputs import HEADS

    return any(getattr(row.feedback, head) is not None for row in labelled for head in HEADS)


def organisation_of(labelled: Sequence[Labelled]) -> str:
    orgs = sorted({row.feedback.org for row in labelled})
    if len(orgs) > 1:
        raise Unusable(
            f"the comments are those of {len(orgs)} organisations ({', '.join(orgs[:3])}), and a model is one's own. "
            "Pass --org to treat them all as one."
        )
    return orgs[0]


def report(record: Mapping[str, Any], plot: Path | None) -> None:
    """Tables on a terminal, and one line of JSON when piped."""
    if sys.stdout.isatty():
        from rich.console import Console

        from earful.quality.report import show

        show(record, Console())
    else:
        with Results(()) as results:
            results.write([record])
    if plot:
        from earful.quality import plots

        plots.save(record, plot)
