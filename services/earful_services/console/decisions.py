"""The form in which a person confirms or corrects a comment, and the feedback that it becomes."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from multidict import MultiDict

from earful.database.index import moment
from earful.database.queues import Case, cases_with_id, route_sizes, topic_names
from earful.errors import Unavailable, Unusable
from earful.events import FIXED_ROUTES, Labelled
from earful.intake.dates import in_utc
from earful.intake.labels import LABELS, feedback_in
from earful.intake.outputs import feedback_output
from earful.topics import department_route
from earful_services.console.guards import KafkaAway
from earful_services.console.visits import Visit

# Whether each kind is a complaint, and a compliment.
KINDS = {"complaint": (True, False), "compliment": (False, True), "both": (True, True), "neither": (False, False)}
UNNAMED_LABELLER = "console"
PUBLISH_SECONDS = 5
MODEL_WAIT_SECONDS = 0.05


@dataclass(frozen=True)
class Choices:
    """What the form offers, and what it starts from: people's latest labels, or else the model's decisions."""

    routes: dict[str, int]
    departments: list[str]
    topics: list[str]
    kind: str
    ticked_topics: tuple[str, ...]
    helped: tuple[str, ...]
    dismissed: tuple[str, ...]


async def choices_for(visit: Visit, case: Case) -> Choices:
    """The comment's own department comes first, then the model's next guesses, then the busiest."""
    routed, routes = case.routed, await visit.ask(route_sizes)
    renamed = {department_route(name): name for name in FIXED_ROUTES}
    departments = [renamed.get(route, route) for route in routes if route not in FIXED_ROUTES]
    departments += visit.organisation.departments
    topics = {*await visit.ask(topic_names), *visit.organisation.described_topics()}
    with suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(MODEL_WAIT_SECONDS):
            departments += (await visit.backing.models.get(visit.org)).bundle.departments
    said = _said(case)
    kind = said["complaint"], said["compliment"]
    return Choices(
        routes,
        list(dict.fromkeys([said["department"], *routed.suggestions, *departments])),
        sorted(topics.union(said["topics"])),
        next(name for name, labels in KINDS.items() if labels == kind),
        said["topics"],
        said["articles"],
        said["dismissed"],
    )


async def decide(visit: Visit, case: Case, form: MultiDict[str]) -> datetime:
    """Returns, with the feedback's time, once Kafka has it. The archiver then delivers the comment."""
    now, routed = datetime.now(UTC), case.routed
    record = await _labels(visit, case, form) | {"labeller": visit.session.name or UNNAMED_LABELLER, "at": in_utc(now)}
    # Feedback without text labels the first text that came with its id.
    is_ambiguous = len(await visit.ask(cases_with_id, routed.id)) > 1
    labelled = Labelled(feedback_in(record, visit.org, routed.id), routed.comment if is_ambiguous else None)
    try:
        async with asyncio.timeout(PUBLISH_SECONDS):
            await visit.backing.publisher.publish([feedback_output(visit.backing.topics, [labelled])])
    except (TimeoutError, Unavailable) as error:
        raise KafkaAway(str(error) or f"Kafka did not take feedback within {PUBLISH_SECONDS} seconds") from None
    return now


async def _labels(visit: Visit, case: Case, form: MultiDict[str]) -> dict[str, Any]:
    """The kind is always given, since that is what takes a comment out of review whatever else is said."""
    if form.get("kind") not in KINDS:
        raise Unusable(f"say whether the comment is one of: {', '.join(KINDS)}")
    complaint, compliment = KINDS[form["kind"]]
    labels: dict[str, Any] = {"complaint": complaint, "compliment": compliment}
    if complaint or (visit.organisation.route_questions and not compliment):
        labels["department"] = await _department(visit, case, form)
    verdicts = {name.removeprefix("article:"): verdict for name, verdict in form.items() if name.startswith("article:")}
    lists = {
        "topics": form.getall("topics", []),
        "articles": [article for article, verdict in verdicts.items() if verdict == "helped"],
        "dismissed": [article for article, verdict in verdicts.items() if verdict == "dismissed"],
    }
    said = _said(case)
    for name in ("articles", "dismissed"):
        lists[name] += [article for article in said[name] if article not in verdicts]
    # What was left as it stood may not have been read, and would only teach the model its own guesses.
    return labels | {name: chosen for name, chosen in lists.items() if set(chosen) != set(said[name])}


async def _department(visit: Visit, case: Case, form: MultiDict[str]) -> str:
    if typed := form.get("other", "").strip():
        # A slip of case must not open a new queue, with a topic that nobody reads.
        known = (await choices_for(visit, case)).departments
        return next((name for name in known if _loose(name) == _loose(typed)), typed)
    if not form.get("department", "").strip():
        raise Unusable("choose a department")
    return form["department"]


def _loose(name: str) -> str:
    return name.casefold().replace("_", " ")


def _said(case: Case) -> dict[str, Any]:
    said = {name: getattr(case.routed, name, ()) for name in LABELS}
    for feedback in sorted(case.feedback, key=lambda it: moment(it.at) or 0):
        said |= {name: label for name in LABELS if (label := getattr(feedback, name)) is not None}
    return said
