"""Revisions that feedback makes. Each is written with its comment, and stays owed until Kafka has it."""

import time
from collections.abc import Sequence

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from earful.clock import stamp
from earful.database.connection import Database, Scope
from earful.database.schema import moves, organisations
from earful.events import DEFAULT_ORG, Comment, Feedback, Routed
from earful.organisations import Organisation
from earful.routing.corrections import corrected

CLAIM_SECONDS = 15
MOVES_A_CLAIM = 2000


class Move(msgspec.Struct, gc=False):
    """`replies` says whether the customer is owed a reply that the earlier revision did not give."""

    routed: Routed
    replies: bool


Claimed = dict[str, list[tuple[int, Move]]]


def move_for(routed: Routed, feedback: Feedback, organisation: Organisation) -> Move | None:
    historical = routed.comment.historical
    # A historical comment is never published again, but it must be able to leave the review queue.
    moved = corrected(replace(routed, comment=replace(routed.comment, historical=False)), feedback, organisation)
    if moved is None:
        return None
    moved = replace(moved, comment=routed.comment, response="none" if historical else moved.response)
    return Move(moved, routed.response in ("none", "thank_you") and moved.response not in ("none", routed.response))


def rehearse_a_move() -> None:
    """The first loads kernels and the dictionary, which must not happen while an organisation's rows are locked."""
    comment = Comment("My bagage is lost", "0", DEFAULT_ORG, received_at=stamp(0))
    routed = Routed(
        "0", DEFAULT_ORG, comment, True, 1, False, "a", 1, (), (), "a", "normal", stamp(0), "none", (), "", 0
    )
    move_for(routed, Feedback(DEFAULT_ORG, "0", department="b"), Organisation())


def owe(scope: Scope, owed: Sequence[tuple[int, bytes, Move]]) -> None:
    rows = [
        (scope.org, number, move.routed.revision, key, 0.0, scope.keyring.seal(msgspec.json.encode(move), key))
        for number, key, move in owed
    ]
    scope.insert(moves, rows)


def claim_moves(database: Database) -> Claimed:
    """Owed moves with their comments' numbers. Another replica takes them if they are not settled in time."""
    free = moves.c.claimed_at < time.time() - CLAIM_SECONDS
    owing = sa.select(organisations.c.name).where(organisations.c.org.in_(sa.select(moves.c.org).where(free)))

    def claim(scope: Scope, _: None) -> tuple[str, list[tuple[int, Move]]]:
        query = scope.select(moves, "number", "key", "sealed").where(free)
        rows = scope.rows(query.order_by(moves.c.number, moves.c.revision).limit(MOVES_A_CLAIM))
        if rows:
            scope.update(moves, free, moves.c.number <= rows[-1].number, claimed_at=time.time())
        return scope.name, [
            (number, msgspec.json.decode(scope.keyring.open(sealed, key), type=Move)) for number, key, sealed in rows
        ]

    return dict(database.write_each({name: None for (name,) in database.rows(owing)}, claim))


def settle_moves(database: Database, claimed: Claimed) -> None:
    def settle(scope: Scope, sent: list[tuple[int, Move]]) -> None:
        scope.remove(moves, ("number", "revision"), [(number, move.routed.revision) for number, move in sent])

    database.write_each(claimed, settle)
