"""What is particular to the exports of Zendesk, Freshdesk and Salesforce."""

import re
from collections.abc import Sequence

from earful.intake.coercion import Record, as_truth
from earful.readers.names import plain

_OWN_COLUMNS = re.compile(
    "requesterid|assigneeid|responderid|viachannel|fivetransynced|frdueby|frescalated|casenumber|isclosed|suppliedemail"
    "|caseorigin|caseowner|systemmodstamp|duebytime|ticketstatus|solvedat|closeddate|resolvedtime"
)
_USUAL_COLUMNS = frozenset({"ticketid", "status", "priority", "requester", "assignee", "agent", "group", "owner"})
_FINISHED = frozenset({"closed", "solved", "resolved", "deleted", "archived", "done", "completed"})
_ENVELOPES = ("ticket", "comment", "article", "case")
FRESHDESK_SOURCES = {"1": "email", "2": "web_form", "3": "telephone", "9": "web_form"}


def is_export(names: Sequence[str]) -> bool:
    """Whatever is in a help desk already has had its answer there."""
    plains = set(map(plain, names))
    return any(map(_OWN_COLUMNS.fullmatch, plains)) or len(plains & _USUAL_COLUMNS) > 1 or is_conversation(names)


def is_finished(status: str) -> bool:
    return status.lower() in _FINISHED


def is_salesforce(names: Sequence[str]) -> bool:
    """Its `Origin` is a channel, not an airport."""
    plains = set(map(plain, names))
    return (
        not plains.isdisjoint({"casenumber", "suppliedemail", "isclosed"})
        or {"origin", "status", "subject", "description"} <= plains
    )


def is_conversation(names: Sequence[str]) -> bool:
    """The comments on tickets, which are numbered apart from the tickets themselves."""
    return {"id", "body"} <= set(names) and not {"public", "private"}.isdisjoint(names)


def is_knowledge_base(names: Sequence[str]) -> bool:
    return "title" in names and not {"folder_id", "section_id"}.isdisjoint(names)


def is_unpublished(record: Record) -> bool:
    """An agent's private note or reply, or the draft of an article."""
    if "folder_id" in record and str(record.get("status")) == "1":
        return True
    withheld = {"public": False, "private": True, "incoming": False, "draft": True}
    return any(as_truth(record.get(key)) is value for key, value in withheld.items())


def flattened(record: Record) -> Record:
    """A ticket as one row: `via.source.from.address` becomes a column, and custom fields stand by their own names."""
    if len(record) == 1 and isinstance(inner := next(iter(record.values())), dict) and next(iter(record)) in _ENVELOPES:
        record = inner
    if "ticket_id" in record and isinstance(events := record.get("events"), list):
        # An audit is a set of changes to a ticket, of which one at most is a comment.
        comments = (event for event in events if isinstance(event, dict) and "body" in event and "public" in event)
        record = {**record, "events": None, **next(comments, {"body": "", "public": False})}
    if not any(isinstance(value, dict | list) for value in record.values()):
        return record
    flat: Record = {}
    _flatten(record, "", flat, depth=4)
    return flat


def _flatten(record: Record, prefix: str, flat: Record, depth: int) -> None:
    for key, value in record.items():
        is_custom = key in ("custom_fields", "custom_field", "fields")
        if is_custom and isinstance(value, list) and all(isinstance(item, dict) and "id" in item for item in value):
            flat |= {f"field_{item['id']}": item.get("value") for item in value}
        elif isinstance(value, dict) and depth and key != "fields":
            _flatten(value, "" if is_custom and record.keys().isdisjoint(value) else f"{prefix}{key}.", flat, depth - 1)
        else:
            flat[prefix + key] = value
