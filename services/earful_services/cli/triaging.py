"""Routing with no broker, for the commands that read comments from files."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from earful.clock import stamp
from earful.events import Comment, Routed

model_option = click.option(
    "--model",
    "bundle_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A bundle from `earful train`. By default, the starting model.",
)


def triager(bundle_path: Path | None) -> Callable[[list[Comment]], list[Routed]]:
    """Routes a batch with the bundle given, or else with each organisation's starting model."""
    from earful.models.bundle import Bundle
    from earful.models.defaults import default_bundle
    from earful.models.model import Model
    from earful.organisations import Organisations
    from earful.routing.router import Router, orgs_in
    from earful.signatures.featurizer import featurize

    organisations = Organisations.from_settings()
    router, given = Router(organisations), Bundle.load(bundle_path) if bundle_path else None
    models: dict[str, Model] = {}

    def model_for(org: str) -> Model:
        bundle = given or default_bundle(org, organisations[org])
        if bundle.name not in models:
            models[bundle.name] = Model(bundle)
        return models[bundle.name]

    def route(comments: list[Comment]) -> list[Routed]:
        now = stamp(int(time.time()))
        for comment in comments:
            comment.received_at = now
        signatures = featurize(comments)
        return router.route_each(signatures, {org: model_for(org) for org in orgs_in(signatures)})

    return route
