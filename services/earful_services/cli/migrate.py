import click


@click.command("migrate")
def command() -> None:
    """Bring the schema of the database in EARFUL_DATABASE up to date. It does nothing to one that is."""
    from earful.database.connection import url_from_settings
    from earful.database.migrations import migrate
    from earful_services.cli.output import Results

    with Results(["revision"]) as results:
        results.write([{"revision": migrate(url_from_settings())}])
