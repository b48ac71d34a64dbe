"""Routed comments, recommendations and feedback go into the database; moved comments come out of it."""

import asyncio
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from earful import metrics
from earful.database import moves
from earful.database.archive import Receipt, store_comments
from earful.database.chores import take_feedback
from earful.database.connection import Database, Scope
from earful.database.recommendations import store_recommendations
from earful.errors import Unusable
from earful.events import Recommendation, Routed
from earful.organisations import Organisations
from earful.routing.replies import replies
from earful.streaming import dead_letters
from earful.streaming.publisher import Publisher
from earful.streaming.records import Outcome, Output, Record, Refusal
from earful.topics import Topics, check_org

# A commit costs as much as some hundreds of comments, so after a small batch the next is left to gather.
SMALL_BATCH_RECORDS = 1000
GATHER_SECONDS = 0.1

_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {
    "routed": msgspec.json.Decoder(Routed),
    "recommendations": msgspec.json.Decoder(Recommendation),
}

_Events = dict[str, list[Any]]


class Archiver:
    """`moved` is set when there may be revisions to send."""

    def __init__(self, database: Database, organisations: Organisations, topics: Topics, publisher: Publisher) -> None:
        self._database, self._organisations, self._topics, self._publisher = database, organisations, topics, publisher
        self.pattern = rf"^{topics.prefix}\.({'|'.join(_DECODERS)})\..+"
        self.moved = asyncio.Event()
        # The allocator keeps a batch's worth of memory for every thread that has held one.
        self._thread = ThreadPoolExecutor(1)

    async def archive(self, records: list[Record]) -> Outcome:
        receipts, refusals = await asyncio.get_running_loop().run_in_executor(self._thread, self._archive, records)
        if any(receipt.moved for receipt in receipts):
            self.moved.set()
        if len(records) < SMALL_BATCH_RECORDS:
            await asyncio.sleep(GATHER_SECONDS)
        return Outcome(refusals=refusals)

    async def hear_feedback(self, records: list[Record]) -> Outcome:
        """Unusable feedback is left for the trainer to make a dead letter of, so that there is only one."""
        await asyncio.to_thread(take_feedback, self._database, self._organisations, records)
        self.moved.set()
        return Outcome()

    async def send_moves(self) -> None:
        while claimed := await asyncio.to_thread(moves.claim_moves, self._database):
            owed = [move for its in claimed.values() for _, move in its]
            if refusals := await self._publisher.deliver(self._outputs(owed)):
                await dead_letters.bury(self._publisher, self._topics.dead_letters, "archiver", refusals)
                metrics.DEAD_LETTERS.labels("archiver").inc(len(refusals))
            await asyncio.to_thread(moves.settle_moves, self._database, claimed)
            metrics.REROUTED.inc(len(owed))

    def _archive(self, records: list[Record]) -> tuple[list[Receipt], list[Refusal]]:
        by_topic: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_topic[record.topic].append(record)
        work: dict[str, _Events] = defaultdict(lambda: defaultdict(list))
        refusals: list[Refusal] = []
        for topic, its_records in by_topic.items():
            kind, org = topic.split(".")[1:3]
            if events := _decoded(kind, org, its_records, refusals):
                work[org][kind] += events
        receipts = self._database.write_each(work, self._store)
        for receipt in receipts:
            receipt.report()
        return receipts, refusals

    def _store(self, scope: Scope, events: _Events) -> Receipt:
        if events["recommendations"]:
            store_recommendations(scope, events["recommendations"])
        return store_comments(scope, events["routed"], self._organisations[scope.name])

    def _outputs(self, owed: list[moves.Move]) -> list[Output]:
        events: dict[str, list[Any]] = defaultdict(list)
        for move in owed:
            routed, org = move.routed, move.routed.org
            for route in filter(None, (routed.route, routed.previous_route)):
                events[self._topics.routed(org, route)].append(routed)
            if move.replies:
                events[self._topics.replies(org)] += replies([routed], self._organisations[org])
        return [
            Output(topic, [event.id.encode() for event in its], [msgspec.json.encode(event) for event in its])
            for topic, its in events.items()
        ]


def _decoded(kind: str, org: str, records: list[Record], refusals: list[Refusal]) -> list[Any]:
    """The topic says whose an event is: whoever can write to one organisation's topics cannot reach another's rows."""
    decode, events = _DECODERS[kind].decode, []
    try:
        check_org(org)
    except Unusable as error:
        refusals += [Refusal.of(record, str(error)) for record in records]
        return []
    for record in records:
        try:
            event = decode(record.value or b"")
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            refusals.append(Refusal.of(record, f"not an event that belongs on a {kind} topic"))
            continue
        if event.org == org:
            events.append(event)
        else:
            refusals.append(Refusal.of(record, "its org is not its topic's"))
    return events
