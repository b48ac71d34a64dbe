import time
from pathlib import Path

import click

from earful_services.cli.inputs import Inputs, input_options
from earful_services.cli.output import Results

COLUMNS = {
    "id": "id",
    "route": "route",
    "priority": "priority",
    "topics": "topics",
    "reasons": "reasons",
    "text": "comment.text",
}


@click.command("triage")
@click.option(
    "--model",
    "bundle_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A bundle from `earful train`. By default, the starting model.",
)
@input_options
def command(inputs: Inputs, bundle_path: Path | None) -> None:
    """Route the comments in each FILE, with no broker, and print the routed events."""
    from earful.clock import stamp
    from earful.models.bundle import Bundle
    from earful.models.defaults import default_bundle
    from earful.models.model import Model
    from earful.organisations import Organisations
    from earful.routing.router import Router, orgs_in
    from earful.signatures.featurizer import featurize

    organisations = Organisations.from_settings()
    given = Bundle.load(bundle_path) if bundle_path else None
    models: dict[str, Model] = {}

    def model_for(org: str) -> Model:
        bundle = given or default_bundle(org, organisations[org])
        if bundle.name not in models:
            models[bundle.name] = Model(bundle)
        return models[bundle.name]

    router = Router(organisations)
    with Results(COLUMNS) as results:
        for comments in inputs.comments():
            now = stamp(int(time.time()))
            for comment in comments:
                comment.received_at = now
            signatures = featurize(comments)
            results.write(router.route_each(signatures, {org: model_for(org) for org in orgs_in(signatures)}))
    inputs.exit_if_refused()
