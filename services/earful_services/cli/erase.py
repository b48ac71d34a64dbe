import sys
import time
from typing import TYPE_CHECKING

import click

from earful_services.cli.output import Results

if TYPE_CHECKING:
    from earful.database.connection import Database

DAY_SECONDS = 86_400

Remains = list[dict[str, str]]


@click.command("erase")
@click.option("--org", required=True, help="The organisation.")
@click.option("--id", "--comment", "comment_ids", multiple=True, metavar="ID", help="A comment. May be repeated.")
@click.option("--account", "--mileage-account", metavar="NUMBER", help="Every comment with this mileage account.")
@click.option("--everything", "--all", is_flag=True, help="The whole organisation, with its models and keys.")
@click.option("--yes", is_flag=True, help="Do not ask before erasing a whole organisation.")
def command(org: str, comment_ids: tuple[str, ...], account: str | None, everything: bool, yes: bool) -> None:
    """Remove comments with their labels, so that a replay does not bring them back.

    It says what stays in Kafka and in bundles, and until when.
    """
    if bool(comment_ids) + bool(account and account.strip()) + everything != 1:
        raise click.UsageError("Say what to erase: one of --id, --account and --everything.")
    from msgspec import structs

    from earful.database import erasure
    from earful.database.connection import Database
    from earful.registry.writer import announce
    from earful.topics import check_org

    database = Database.from_settings()
    database.known(check_org(org))
    if everything and not yes:
        click.confirm(f"Erase all of {org}'s comments, labels and models for good?", abort=True, err=True)
    if everything:
        erased = erasure.erase_organisation(database, org)
        remains = _of_organisation(org, announced=announce(database, org))
    else:
        if account:
            erased = erasure.erase_account(database, org, account)
        else:
            erased = erasure.erase_comments(database, org, [comment_id.strip() for comment_id in comment_ids])
        remains = _in_bundles(database, org) if erased.labelled else []
    remains = [*_in_kafka(org, everything), *remains, *_in_the_database(database)]
    counts = structs.asdict(erased)
    with Results(["org", *counts]) as results:
        results.write([{"org": org, **counts, "remains": remains}])
    if sys.stdout.isatty():
        with Results({"stays in": "where", "what": "what", "until": "until"}) as results:
            results.write(remains)
    if not any(counts.values()):
        click.echo("Nothing stored matched. If it is still on its way, it will not be stored.", err=True)


def _stays(where: str, what: str, until: str) -> dict[str, str]:
    return {"where": where, "what": what, "until": until}


def _in_days(days: float) -> str:
    from earful.clock import stamp

    return stamp(int(time.time() + days * DAY_SECONDS))


def _in_kafka(org: str, everything: bool) -> Remains:
    from earful.settings import load
    from earful.streaming.provisioning import TopicSettings
    from earful.topics import Topics

    topics, settings = Topics.from_settings(), load(TopicSettings)
    # Kafka deletes a segment only once it is closed, and Earful's topics close one a day.
    usual, dead = _in_days(settings.topic_retention_days + 1), _in_days(settings.dead_letter_retention_days + 1)
    masked = (
        f"{topics.signatures}, {topics.prefix}.routed.{org}.*, {topics.replies(org)}, {topics.recommendations(org)}"
    )
    remains = [
        _stays(f"Kafka: {topics.comments}, {topics.feedback}", "the records as they were sent", usual),
        _stays(f"Kafka: {masked}", "masked copies, replies and recommendations", usual),
        _stays(f"Kafka: {topics.dead_letters}", "any record that was refused", dead),
    ]
    if everything:
        remains.append(_stays(f"Kafka: {topics.articles}", "help articles", "deleted with `earful articles --delete`"))
    return remains


def _in_bundles(database: "Database", org: str) -> Remains:
    from earful.registry.history import history
    from earful.registry.store import ERASED_BUNDLE_DAYS

    past, learnt = history(database, org), "words and weights learnt from the labels, and no comment's text"
    replaced = "`earful models unpin` lets it be replaced" if past.pinned else "the retraining that is now due ends"
    return [
        _stays(f"bundle {version.model}", learnt, _in_days(ERASED_BUNDLE_DAYS))
        if version.status != "active"
        else _stays(f"bundle {version.model}, in use", learnt, f"{ERASED_BUNDLE_DAYS} days after {replaced}")
        for version in past.versions
    ]


def _of_organisation(org: str, announced: bool) -> Remains:
    cached = _stays("the disk cache of a stopped scorer or recommender", "the last bundle, encrypted", "it next starts")
    in_redis = _stays("Redis, which was not reached", f"{org}'s bundle, encrypted", "a trainer next reaches it")
    return [cached] if announced else [in_redis, cached]


def _in_the_database(database: "Database") -> Remains:
    remains = [_stays("the database", "keyed hashes of what was erased, which keep it from coming back", "for good")]
    if database.engine.name == "postgresql":
        remains.append(_stays("PostgreSQL's files", "the deleted rows, encrypted", "VACUUM, and its log is recycled"))
    return [*remains, _stays("your backups of the database", "everything, encrypted", "you delete them")]
