import click

from earful.tokens import Tokens


@click.command("token")
@click.argument("org")
@click.option("--serial", type=click.IntRange(min=1), default=1, help="Raise it to replace a revoked token.")
def command(org: str, serial: int) -> None:
    """Print ORG's access token, which acts for that organisation alone. It is signed with EARFUL_TOKEN_SECRET."""
    click.echo(Tokens.from_settings().issue(org, serial))
