import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from earful.errors import Unusable
from earful.events import GLOBAL_ORG, Feedback, Routed
from earful.terminal import printable
from earful.themes.periods import period
from earful_services.cli.inputs import Inputs, input_options
from earful_services.cli.output import Results
from earful_services.cli.triaging import model_option, triager

if TYPE_CHECKING:
    from earful.database.connection import Database
    from earful.themes.report import Report

BAR_CHARACTERS = 12
SHOWN_GROUPS = 20
SHOWN_HOT_SPOTS = 10


@click.command("themes")
@click.option("--by", metavar="FIELD", help="Split by a field (clinic, doctor, employee...), or by day, week or month.")
@click.option("--since", metavar="WHEN", help="A date, a time, or a time ago such as 30d.")
@click.option("--until", metavar="WHEN", help="As --since. A date is included whole.")
@click.option("--where", multiple=True, metavar="FIELD=VALUE", help="Count only these comments.")
@click.option("--examples", type=click.IntRange(0, 20), default=2, help="Complaints to quote for each row.")
@click.option("--limit", type=click.IntRange(1, 100_000), help="Values of the field to count, the commonest first.")
@click.option("--csv", "sheet", type=click.Path(dir_okay=False, allow_dash=True), help="Write a CSV file; - prints it.")
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Draw a .png, .svg or .pdf file.")
@model_option
@input_options
def command(
    inputs: Inputs, by: str | None, since: str | None, until: str | None, where: tuple[str, ...], examples: int,
    limit: int | None, sheet: str | None, chart: Path | None, bundle_path: Path | None,
) -> None:  # fmt: skip
    """Show each topic's volume and share of complaints, and where complaints are disproportionate.

    It reads the database, or each FILE: routed events from `earful triage`, or comments, which are routed first.
    """
    from earful.database.queues import Filter
    from earful.themes.examples import add_examples
    from earful.themes.report import MAX_GROUPS, report

    if not all("=" in condition for condition in where):
        raise click.BadParameter("write FIELD=VALUE", param_hint="--where")
    start, end = period(since, until)
    wanted = Filter(since=start, until=end, fields=dict(condition.split("=", 1) for condition in where))
    from_files = bool(inputs.paths) or not (_has_database() or sys.stdin.isatty())
    with _source(inputs, bundle_path, from_files) as database:
        orgs = _orgs(database, inputs.org, just_one=not from_files or chart is not None)
        reports = [report(database, org, wanted, by, limit or MAX_GROUPS) for org in orgs]
        for found in reports:
            add_examples(database, found, found.themes(), examples)
    for found in reports:
        _summarise(found, "files" if from_files else "the database")
    if chart:
        from earful.themes.chart import save

        save(reports[0], chart)
    if sheet:
        _write_sheet(reports, sheet)
    for found in reports if sheet != "-" else ():
        _print(found)
    inputs.exit_if_refused()


def _has_database() -> bool:
    return bool(os.environ.get("EARFUL_DATABASE") or os.environ.get("EARFUL_DATABASE_FILE"))


def _source(inputs: Inputs, bundle_path: Path | None, from_files: bool) -> AbstractContextManager["Database"]:
    from earful.database.connection import Database

    if from_files:
        from earful.themes.scratch import holding

        return holding(_routed(inputs, bundle_path))
    if bundle_path or not _has_database():
        raise click.UsageError("Name a FILE." if bundle_path else "Name a FILE, or set EARFUL_DATABASE.")
    return closing(Database.from_settings())


def _routed(inputs: Inputs, bundle_path: Path | None) -> Iterator[list[Routed]]:
    route = None
    for batch in inputs.routed_or_labelled():
        yield [it for it in batch if isinstance(it, Routed)]
        if raw := [(it.comment, it.feedback) for it in batch if not isinstance(it, Routed) and it.comment]:
            route = route or triager(bundle_path)
            yield list(map(_as_labelled, route([comment for comment, _ in raw]), [labels for _, labels in raw]))


def _as_labelled(routed: Routed, feedback: Feedback) -> Routed:
    """Labels that a file already has are better than the model's guesses."""
    names = ("complaint", "compliment", "department", "topics")
    labels = {name: label for name in names if (label := getattr(feedback, name)) is not None}
    return replace(routed, **labels) if labels else routed


def _orgs(database: "Database", named: str | None, just_one: bool) -> list[str]:
    orgs = [row.name for row in database.organisations() if row.name != GLOBAL_ORG and row.next_number]
    if not orgs:
        raise Unusable("there are no comments to count")
    if named not in (None, *orgs) or (named is None and just_one and len(orgs) > 1):
        raise Unusable(f"name one of these organisations with --org: {', '.join(orgs[:50])}")
    return [named] if named else orgs


def _write_sheet(reports: list["Report"], path: str) -> None:
    from earful.themes.sheet import write_csv

    try:
        # Without the byte order mark, Excel takes a file for the system's own encoding.
        with click.open_file(path, "w", "utf-8" if path == "-" else "utf-8-sig") as file:
            write_csv(reports, file)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Unusable(f"{path}: {error.strerror}") from None


def _summarise(found: "Report", source: str) -> None:
    comments = found.overall[0].comments if found.overall else 0
    left_out = f" {found.left_out:,} more values are left out; see --limit." if found.left_out else ""
    click.echo(f"{found.org}: {comments:,} comments from {source}.{left_out}", err=True)


def _print(found: "Report") -> None:
    from earful.themes.sheet import records

    largest = max((theme.comments for theme in found.themes() if theme.topic), default=1)
    columns: dict[str, str | Callable[[Any], object]] = {
        "topic": lambda row: row["topic"] or "(all)",
        "comments": lambda row: f"{row['comments']:,}",
        "": lambda row: "▇" * round(BAR_CHARACTERS * row["comments"] / largest) if row["topic"] else "",
        "complaints": lambda row: f"{row['share']:.0%} ({row['low']:.0%}–{row['high']:.0%}){' ▲' * row['flagged']}",
    }
    split = {printable(found.by): lambda row: row["group"] or "(all)"} if found.by else {}
    shown = replace(found, groups=found.leading(SHOWN_GROUPS)) if sys.stdout.isatty() else found
    with Results({**split, **columns}) as results:
        results.write(list(records(shown)))
    if more := len(found.groups) - len(shown.groups):
        click.echo(f"{more:,} more groups are in --csv, or in the output when it is piped.")
    if sys.stdout.isatty() and found.overall:
        _print_findings(found)


def _print_findings(found: "Report") -> None:
    hot_spots = found.hot_spots()
    if not hot_spots:
        click.secho("Nothing stands out: no difference is both large and more than chance.", bold=True)
    for theme in hot_spots[:SHOWN_HOT_SPOTS] or found.overall[:1]:
        if theme.flagged_by:
            place = ", ".join(filter(None, (theme.group, theme.topic or "all topics")))
            click.secho(printable(f"▲ {place}: {theme.finding()}."), bold=True)
        for example in theme.examples:
            click.echo(f"    “{printable(example.text)}”")
