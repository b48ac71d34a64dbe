from importlib import import_module

import click

from earful import logs

SERVICES = ("adapter", "featurizer", "scorer", "archiver", "trainer", "recommender", "console")


@click.command("serve")
@click.argument("service", type=click.Choice(SERVICES))
def command(service: str) -> None:
    """Run one SERVICE until it is stopped. Settings come from EARFUL_* variables."""
    logs.configure(service)
    import_module(f"earful_services.{service}.service").main()
