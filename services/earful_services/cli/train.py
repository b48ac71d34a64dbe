from pathlib import Path
from typing import get_args

import click

from earful.events import GLOBAL_ORG
from earful.organisations import Method, Organisations
from earful_services.cli import evaluate
from earful_services.cli.inputs import FILE, Inputs, input_options
from earful_services.cli.output import progress


@click.command("train")
@click.option(
    "--out", required=True, type=evaluate.OUTPUT_FILE, callback=evaluate.writable, help="The bundle to write."
)
@click.option("--method", type=click.Choice(get_args(Method)), help="By default the organisation's, which is auto.")
@click.option("--articles", type=FILE, help="A file or folder of help articles, to learn which ones answer a case.")
@click.option("--global", "is_global", is_flag=True, help="Train the global model, which every organisation starts on.")
@evaluate.plot_option
@input_options
def command(
    inputs: Inputs, out: Path, method: Method | None, articles: str | None, is_global: bool, plot: Path | None
) -> None:
    """Train a bundle on the labelled comments in each FILE, with no broker, and report its quality."""
    from earful.models.defaults import default_bundle
    from earful.training.train import train

    labelled = evaluate.read_labelled(inputs)
    org = GLOBAL_ORG if is_global else evaluate.organisation_of(labelled)
    organisation = Organisations.from_settings()[org]
    knowledge = evaluate.read_articles(inputs, articles, evaluate.organisation_of(labelled)) if articles else None
    with progress() as bar:
        task = bar.add_task("Loading the starting model", total=1)

        def advanced(stage: str, done: float) -> None:
            bar.update(task, description=stage, completed=done)

        base = default_bundle(org, organisation)
        if knowledge is None or evaluate.teaches_triage(labelled):
            bundle = train(labelled, org, organisation, method or organisation.method, base, advanced)
        else:
            bundle = base.adopted(org)
        if knowledge is not None:
            from earful.training.ranker import with_ranker

            advanced("Article ranker", 0)
            bundle = with_ranker(bundle, labelled, knowledge, base)
    bundle.save(out)
    evaluate.report({"model": bundle.name, **bundle.record}, plot)
    for head, it in bundle.record["heads"].items():
        if it["source"] != "own":
            click.echo(f"{head}: inherited from {it['source']} ({it['why']}).", err=True)
    click.echo(f"Wrote {bundle.name} to {out}.", err=True)
    inputs.exit_if_refused()
