import click

from earful_services.cli.output import Results, progress


@click.group("keys")
def command() -> None:
    """Make and rotate encryption keys."""


@command.command()
def new() -> None:
    """Print a new master key, for EARFUL_KEY."""
    from earful.encryption import new_key

    click.echo(new_key())


@command.command()
@click.option("--org", help="Only this organisation. By default, all of them.")
def rotate(org: str | None) -> None:
    """Encrypt stored data under new data keys, and destroy the old ones. The services can keep running."""
    from earful.database import rotation
    from earful.database.connection import Database

    database = Database.from_settings()
    orgs = [database.known(org)] if org else [row.name for row in database.organisations()]
    with Results(["org", "generation", "rows"]) as results:
        for name in orgs:
            with progress() as bar:
                bar.add_task(f"Rotating {name}", total=None)
                generation, rows = rotation.rotate(database, name)
            results.write([{"org": name, "generation": generation, "rows": rows}])


@command.command()
def rewrap() -> None:
    """Move every organisation's keys under a new master key.

    Give every service and this command EARFUL_KEY=NEW,OLD. Once it has run, OLD can be dropped.
    """
    from earful.database import rotation
    from earful.database.connection import Database

    database = Database.from_settings()
    with Results(["org", "rewrapped"]) as results:
        for row in database.organisations():
            rotation.rewrap(database, row.name)
            results.write([{"org": row.name, "rewrapped": True}])
