import sys
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from earful.errors import Unavailable, Unusable
from earful.events import DEFAULT_ORG, GLOBAL_ORG
from earful.organisations import Method
from earful_services.cli.output import Results, progress

if TYPE_CHECKING:
    from earful.database.connection import Database, Row

# Feedback sent a moment ago may still be on its way to the database, and a trainer may be restarting.
PATIENCE_SECONDS = 15
POLL_SECONDS = 0.25

_VERSION_COLUMNS = {name: name for name in ("model", "status", "pinned", "created", "method", "comments", "reason")}


@click.group("models")
def command() -> None:
    """List, show, train, pin and roll back each organisation's models."""


def _for_org(function: Callable[..., None]) -> Callable[..., None]:
    @click.argument("name", metavar="[ORG]", required=False)
    @click.option("--org", help="The organisation, if it is not given as ORG.")
    @wraps(function)
    def with_org(name: str | None, org: str | None, **options: Any) -> None:
        if name and org:
            raise click.UsageError("Name the organisation once: as ORG, or with --org.")
        function(name or org, **options)

    return with_org


@command.command("list")
@_for_org
def list_versions(org: str | None) -> None:
    """List the versions of one organisation, or of all, the newest first."""
    from earful.registry.history import history

    database = _database()
    orgs = [database.known(org)] if org else [row.name for row in database.organisations() if row.last_version]
    with Results(_VERSION_COLUMNS) as results:
        for name in orgs:
            past = history(database, name)
            results.write([_summary(version) for version in past.versions])
            if org:
                ended = f" The last job: {past.outcome} ({past.explanation})." if past.outcome else ""
                _say(f"{name} has {past.labelled:,} labelled comments.{' A job is due.' * past.training}{ended}")


@command.command()
@_for_org
@click.option("--version", type=click.IntRange(1), help="By default, the one in use.")
@click.option("--plot", type=click.Path(dir_okay=False), help="Write its curves to this .png, .svg or .pdf file.")
def show(org: str | None, version: int | None, plot: str | None) -> None:
    """Show a model's record: its quality, the gate's verdict and, if it was evolved, its fitness curve.

    In place of ORG, give ORG@VERSION or a bundle's file.
    """
    from rich.console import Console

    from earful.quality import report

    shown = _of_file(org) if org and Path(org).is_file() else _of_registry(*_named(org, version))
    with Results(["model", "status", "created", "reason"]) as results:
        results.write([shown])
    if sys.stdout.isatty():
        report.show(shown["record"], Console())
    if plot:
        from earful.quality import plots

        plots.save(shown["record"], plot)


@command.command()
@_for_org
@click.option(
    "--method", type=click.Choice(get_args(Method)), help="For this job only. By default, the organisation's."
)
@click.option("--wait/--no-wait", default=True, help="Wait for the job's outcome. It carries on either way.")
def train(org: str | None, method: Method | None, wait: bool) -> None:
    """Have the trainer retrain an organisation now. The gate still decides whether the result is used."""
    from earful.database.trainers import alive
    from earful.registry.history import ask_for_training, history

    database, org = _database(), org or DEFAULT_ORG
    if org != GLOBAL_ORG:
        _within_patience(lambda: _state(database, org).labelled)
    job = ask_for_training(database, org, method)
    with progress() as bar:
        bar.add_task(f"Training {org}", total=None)
        while wait and _state(database, org).jobs_done < job:
            if not _within_patience(lambda: alive(database)):
                raise Unavailable("No trainer is running. The job will be done when one starts.")
            time.sleep(POLL_SECONDS)
    past = history(database, org)
    outcome, reason = (past.outcome, past.explanation) if wait else ("queued", None)
    with Results(["org", "outcome", "active", "reason"]) as results:
        results.write([{"org": org, "outcome": outcome, "active": _model(org, past.active), "reason": reason}])
    if outcome in ("failed", "skipped"):
        raise SystemExit(1)


@command.command()
@_for_org
def rollback(org: str | None) -> None:
    """Return to the version that was in use before, or else to the global model, and pin it."""
    from earful.registry.history import roll_back

    org = org or DEFAULT_ORG
    _report_pin(org, roll_back(_database(), org))


@command.command()
@_for_org
@click.option("--version", type=click.IntRange(0), help="By default, the one in use. 0 is the global model.")
def pin(org: str | None, version: int | None) -> None:
    """Use one version whatever later training finds. In place of ORG, give ORG@VERSION."""
    from earful.registry import history

    org, version = _named(org, version)
    _report_pin(org, history.pin(_database(), org, version))


@command.command()
@_for_org
def unpin(org: str | None) -> None:
    """Let training replace the model again. It retrains at once."""
    from earful.registry import history

    org = org or DEFAULT_ORG
    _report_pin(org, history.unpin(_database(), org), pinned=False)


@command.command()
@click.argument("path", metavar="BUNDLE", type=click.Path(dir_okay=False))
def install(path: str) -> None:
    """Use a bundle from `earful train` for the organisation that it was trained for, and pin it.

    One trained with `--global` serves every organisation that has no model of its own.
    """
    from earful.models.bundle import Bundle
    from earful.models.model import Model
    from earful.registry import history

    bundle = Model(Bundle.load(path)).bundle
    _report_pin(bundle.org, history.install(_database(), bundle.org, bundle))


def _database() -> "Database":
    from earful.database.connection import Database

    return Database.from_settings()


def _state(database: "Database", org: str) -> "Row":
    with database.reading(org) as scope:
        return scope.state


def _within_patience(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (holds := bool(condition())) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return holds


def _named(name: str | None, version: int | None) -> tuple[str, int | None]:
    org, at, number = (name or DEFAULT_ORG).partition("@")
    if at and not (number.isdecimal() and len(number) < 20):
        raise click.UsageError("A model is named ORG@VERSION, such as airline@7.")
    return org, int(number) if at else version


def _model(org: str, version: int | None) -> str:
    return f"{org}@{version}" if version else GLOBAL_ORG


def _summary(version: Any) -> dict[str, Any]:
    from msgspec.structs import asdict

    row = asdict(version)
    record = row.pop("record")
    reason = record.get("verdict", {}).get("reason", "installed from a file")
    return row | {
        "method": record.get("method"),
        "comments": record.get("data", {}).get("comments"),
        "reason": reason if version.usable else "made for another signature version",
    }


def _of_file(path: str) -> dict[str, Any]:
    from earful.models.bundle import Bundle

    bundle = Bundle.load(path)
    return {"org": bundle.org, "version": bundle.version, "model": bundle.name, "record": bundle.record}


def _of_registry(org: str, wanted: int | None) -> dict[str, Any]:
    from earful.registry.history import history

    database = _database()
    past = history(database, database.known(org))
    for version in past.versions:
        if version.version == (wanted or past.active):
            return _summary(version) | {"record": version.record}
    lacks = f"no version {wanted}" if wanted else "no model of its own in use"
    raise Unusable(f"'{org}' has {lacks}; `earful models list {org}` shows what it has")


def _report_pin(org: str, version: int | None, pinned: bool = True) -> None:
    with Results(["org", "active", "pinned"]) as results:
        results.write([{"org": org, "active": _model(org, version), "pinned": pinned}])
    if pinned and org != GLOBAL_ORG:
        _say(f"Training will not replace it until `earful models unpin {org}`.")


def _say(text: str) -> None:
    from earful.terminal import printable

    click.echo(printable(text), err=True)
