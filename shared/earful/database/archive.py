"""Taking in routed comments and feedback. Either may come first, or twice: the rows end up the same."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from earful import metrics
from earful.database.comments import Shelf
from earful.database.connection import Scope
from earful.database.index import moment
from earful.database.labels import WAITING, Sheets
from earful.database.moves import Move, move_for, owe
from earful.database.tombstones import erased
from earful.events import Feedback, Labelled, Routed
from earful.organisations import Organisation

log = logging.getLogger(__name__)

_LOGGED_CONFLICTS = 10

# The keyed hashes of a comment's id and of its text.
_Name = tuple[bytes, bytes]


class Arrival(Struct, gc=False):
    """Feedback, and where it stood in Kafka."""

    labelled: Labelled
    timestamp_ms: int
    offset: int


class Receipt(Struct):
    """What a transaction did. It is reported only once the transaction is committed."""

    org: str
    archived: int = 0
    conflicts: list[int] = field(default_factory=list)
    moved: int = 0
    checked: Counter[tuple[str, str]] = field(default_factory=Counter)

    def report(self) -> None:
        metrics.ARCHIVED.inc(self.archived)
        metrics.ID_CONFLICTS.inc(len(self.conflicts))
        for (head, outcome), count in self.checked.items():
            metrics.CHECKED.labels(metrics.org_label(self.org), head, outcome).inc(count)
        if self.conflicts:
            details = {"org": self.org, "count": len(self.conflicts), "numbers": self.conflicts[:_LOGGED_CONFLICTS]}
            log.warning("Known ids came with different text; both texts are kept", extra=details)


def store_comments(scope: Scope, routed: Sequence[Routed], organisation: Organisation) -> Receipt:
    index, receipt = scope.keyring.index, Receipt(scope.name)
    keys = [index(b"id", one.id) for one in routed]
    sent = ((key, one.comment, moment(one.comment.received_at) or 0) for key, one in zip(keys, routed, strict=True))
    refused = erased(scope, sent)
    shelf, sheets = Shelf(scope, keys), Sheets(scope, keys)
    labelled: dict[_Name, Feedback | None] = {}
    for key, one in zip(keys, routed, strict=True):
        if key in refused:
            continue
        digest, known = index(b"text", one.comment.text), shelf.digests(key)
        number = shelf.put(key, digest, one)
        if number is None or digest in known:
            continue
        receipt.archived += 1
        if known:
            receipt.conflicts.append(number)
        if key in sheets and (sheets.get(key, digest) or sheets.get(key, WAITING)):
            sheet = sheets.edit(key, digest, one.id)
            sheet.comment = sheet.comment or one.comment
            labelled[key, digest] = None
    _settle(scope, shelf, sheets, labelled, organisation, receipt)
    return receipt


def store_feedback(scope: Scope, arrivals: Sequence[Arrival], organisation: Organisation) -> Receipt:
    """Feedback with text labels that text. Without, it labels the first that came with its id, or waits for one."""
    index, receipt = scope.keyring.index, Receipt(scope.name)
    keyed = [(index(b"id", arrival.labelled.feedback.id), arrival) for arrival in arrivals]
    refused = erased(scope, ((key, one.labelled.comment, one.timestamp_ms / 1000) for key, one in keyed))
    keys = list({key for key, _ in keyed} - refused)
    shelf, sheets = Shelf(scope, keys), Sheets(scope, keys)
    earlier: dict[_Name, Feedback | None] = {}
    for key, arrival in keyed:
        if key in refused:
            continue
        feedback, comment = arrival.labelled.feedback, arrival.labelled.comment
        digest = index(b"text", comment.text) if comment else [*shelf.digests(key), *sheets.digests(key), WAITING][0]
        sheet = sheets.edit(key, digest, feedback.id)
        if shelf.digests(key) and (key, digest) not in earlier:
            earlier[key, digest] = sheet.last_word(scope.name)
        sheet.comment = sheet.comment or comment
        sheet.record(feedback, arrival.timestamp_ms, arrival.offset)
    _settle(scope, shelf, sheets, earlier, organisation, receipt)
    return receipt


def _settle(
    scope: Scope,
    shelf: Shelf,
    sheets: Sheets,
    earlier: dict[_Name, Feedback | None],
    organisation: Organisation,
    receipt: Receipt,
) -> None:
    """Bring stored comments into line with their labels, given what those said `earlier`, and write it all."""
    owed: list[tuple[int, bytes, Move]] = []
    for (key, digest), routed in shelf.get(list(earlier)).items():
        sheet = sheets.edit(key, digest, routed.id)
        sheet.comment = sheet.comment or routed.comment
        said, before = sheet.last_word(scope.name), earlier[key, digest] or Feedback(scope.name, routed.id)
        if said == before:
            continue
        receipt.checked.update(_checks(routed, before, said))
        if move := move_for(routed, said, organisation):
            number = shelf.put(key, digest, move.routed)
            if number is not None and not routed.comment.historical:
                owed.append((number, key, move))
        elif (amended := _relabelled(routed, said)) != routed:
            shelf.amend(key, digest, amended)
    shelf.save()
    sheets.save()
    owe(scope, owed)
    receipt.moved = len(owed)


def _relabelled(routed: Routed, said: Feedback) -> Routed:
    """Labels that move nothing make no revision, but queues and themes should count what people said."""
    return replace(
        routed,
        topics=routed.topics if said.topics is None else said.topics,
        compliment=routed.compliment if said.compliment is None else said.compliment,
    )


def _checks(routed: Routed, before: Feedback, said: Feedback) -> Iterable[tuple[str, str]]:
    """Each of the model's live decisions is checked once, by the first label for it."""
    if routed.comment.historical or routed.revision:
        return
    for head in ("complaint", "compliment", "department", "topics"):
        label, decision = getattr(said, head), getattr(routed, head)
        if label is not None and getattr(before, head) is None:
            same = set(label) == set(decision) if head == "topics" else label == decision
            yield head, "confirmed" if same else "corrected"
