"""The entry point. Subcommands load only when called, so that `earful --help` answers at once."""

from importlib import import_module

import click

from earful.errors import EarfulError

COMMANDS = {
    "up": "Run Kafka, Redis and every service on this machine.",
    "serve": "Run one service.",
    "send": "Publish comments.",
    "feedback": "Publish labels.",
    "articles": "Publish or delete help articles.",
    "tail": "Follow routed comments.",
    "triage": "Route comments from files, with no broker.",
    "train": "Train a bundle from labelled files, with no broker.",
    "evaluate": "Report a bundle's quality on labelled files.",
    "recommend": "Recommend help articles, with no broker.",
    "themes": "Show what comments are about, and where complaints gather.",
    "models": "List, show, train, pin and roll back models.",
    "dead-letters": "List and replay records that could not be processed.",
    "erase": "Remove a comment, an account or an organisation.",
    "keys": "Make and rotate encryption keys.",
    "migrate": "Bring the database's schema up to date.",
    "token": "Make an organisation's access token.",
}


class Earful(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"earful_services.cli.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except EarfulError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Earful, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earful")
def main() -> None:
    """Triage customer comments as they stream in."""
