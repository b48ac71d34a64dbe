"""Labels as rows: one a comment, holding its text and each labeller's latest word on each label."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from earful.database.connection import Scope
from earful.database.index import moment
from earful.database.schema import labels
from earful.database.tombstones import account_key
from earful.events import Comment, Feedback, Labelled
from earful.intake.labels import LABELS

# The digest of labels whose comment has not come yet.
WAITING = b""

Order = tuple[float, int, int]


class Vote(msgspec.Struct, array_like=True, gc=False):
    """`order` is the feedback's `at`, then its record's time and offset, so that a tie falls the same way on replay."""

    order: Order
    value: bool | str | tuple[str, ...]
    at: str | None
    agreement: float | None


class Sheet(msgspec.Struct, array_like=True):
    """One comment's votes, by labeller and label."""

    id: str
    comment: Comment | None = None
    votes: dict[str, dict[str, Vote]] = {}

    def record(self, feedback: Feedback, timestamp_ms: int, offset: int) -> None:
        at = moment(feedback.at)
        order = (timestamp_ms / 1000 if at is None else at, timestamp_ms, offset)
        votes = self.votes.setdefault(feedback.labeller or "", {})
        for label in LABELS:
            value = getattr(feedback, label)
            if value is not None and (label not in votes or order > votes[label].order):
                votes[label] = Vote(order, value, feedback.at, feedback.agreement)

    def last_word(self, org: str) -> Feedback:
        """The latest of each label, whoever gave it. `labeller` is the last to give one that bears on the route."""
        said = Feedback(org, self.id)
        for labeller, label, vote in self.ballot():
            setattr(said, label, vote.value)
            if label in ("complaint", "compliment", "department"):
                said.labeller = labeller or None
        return said

    def ballot(self) -> list[tuple[str, str, Vote]]:
        """Every vote with its labeller and label, the earliest first."""
        every = [(labeller, label, vote) for labeller, votes in self.votes.items() for label, vote in votes.items()]
        return sorted(every, key=lambda cast: cast[2].order)

    def feedback(self, org: str) -> list[Feedback]:
        """One for each labeller."""
        found = []
        for labeller, votes in self.votes.items():
            latest = max(votes.values(), key=lambda vote: vote.order)
            values: dict[str, Any] = {label: vote.value for label, vote in votes.items()}
            found.append(
                Feedback(org, self.id, labeller=labeller or None, agreement=latest.agreement, at=latest.at, **values)
            )
        return found


_decode = msgspec.json.Decoder(Sheet).decode


class Sheets:
    """The label sheets under some keys. `save` writes those that `edit` gave out."""

    def __init__(self, scope: Scope, keys: Sequence[bytes]) -> None:
        self._scope = scope
        self._now = time.time()
        self._sheets: dict[bytes, dict[bytes, Sheet]] = {}
        self._stored: dict[tuple[bytes, bytes], tuple[bytes, float]] = {}
        self._edited: set[tuple[bytes, bytes]] = set()
        found = scope.find(labels, "key", keys, "stored_at", "key", "digest", "sealed") if scope.has_any(labels) else []
        for stored_at, key, digest, sealed in sorted(found):
            plain = scope.keyring.open(sealed, key)
            self._stored[key, digest] = plain, stored_at
            self._sheets.setdefault(key, {})[digest] = _decode(plain)

    def __contains__(self, key: bytes) -> bool:
        return key in self._sheets

    def digests(self, key: bytes) -> list[bytes]:
        return list(self._sheets.get(key, ()))

    def get(self, key: bytes, digest: bytes) -> Sheet | None:
        return self._sheets.get(key, {}).get(digest)

    def edit(self, key: bytes, digest: bytes, comment_id: str) -> Sheet:
        """The sheet for one text, made if need be. It takes over any labels that were waiting for a comment."""
        sheets = self._sheets.setdefault(key, {})
        if digest not in sheets:
            if WAITING in sheets:
                self._edited.add((key, WAITING))
            sheets[digest] = sheets.pop(WAITING, Sheet(comment_id))
        self._edited.add((key, digest))
        return sheets[digest]

    def save(self) -> None:
        scope = self._scope
        stale, fresh, changes, added = [], [], 0, 0
        for key, digest in self._edited:
            sheet = self.get(key, digest)
            before, _ = self._stored.get((key, digest), (None, 0))
            after = msgspec.json.encode(sheet) if sheet and sheet.votes else None
            if before and after != before:
                stale.append((key, digest))
            if sheet and after and after != before:
                account = sheet.comment and sheet.comment.mileage_account
                indexed = account_key(scope, account) if account else None
                fresh.append((scope.org, key, digest, indexed, self._now, scope.keyring.seal(after, key)))
                changes += digest != WAITING and (not before or _lessons(_decode(before)) != _lessons(sheet))
                added += digest != WAITING and not before
        scope.remove(labels, ("key", "digest"), stale)
        scope.insert(labels, fresh)
        if changes:
            note_changes(scope, changes, added)


def note_changes(scope: Scope, changes: int, added_comments: int) -> None:
    """These counts are what the trainer watches."""
    state, now = scope.state, time.time()
    scope.set(
        labelled=state.labelled + added_comments,
        label_changes=state.label_changes + changes,
        first_labelled_at=state.first_labelled_at or now,
        last_labelled_at=now,
    )


def _lessons(sheet: Sheet) -> dict[tuple[str, str], object]:
    """What training would see: the same labels, sent again later, teach nothing new."""
    return {(labeller, label): (vote.value, vote.agreement) for labeller, label, vote in sheet.ballot()}


def labels_of(scope: Scope, comment: Comment) -> list[Feedback]:
    key = scope.keyring.index(b"id", comment.id)
    sheet = Sheets(scope, [key]).get(key, scope.keyring.index(b"text", comment.text))
    return sheet.feedback(scope.name) if sheet else []


def labelled_comments(scope: Scope, limit: int) -> Iterator[Labelled]:
    """The `limit` comments labelled most recently, once for each labeller. Labels still waiting are left out."""
    query = scope.select(labels, "key", "sealed").where(labels.c.digest != WAITING)
    for key, sealed in scope.rows(query.order_by(labels.c.stored_at.desc(), labels.c.key).limit(limit)):
        sheet = _decode(scope.keyring.open(sealed, key))
        for feedback in sheet.feedback(scope.name):
            yield Labelled(feedback, sheet.comment)


def delete_labels(scope: Scope, keys: Sequence[bytes]) -> int:
    """Gives how many of these comments training could have seen."""
    found = scope.find(labels, "key", keys, "key", "digest")
    scope.remove(labels, ("key", "digest"), found)
    return sum(digest != WAITING for _, digest in found)
