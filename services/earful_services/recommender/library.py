"""Every organisation's knowledge base, kept in step with the articles topic."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from earful import metrics
from earful.errors import Unusable
from earful.intake.records import parse_article, parse_article_key
from earful.recommending.knowledge import Edition, Entry, KnowledgeBase
from earful.streaming.reader import Reader
from earful.streaming.records import Outcome, Record, Refusal


class Library:
    """Each replica reads the whole topic. An organisation has its own index, so no search can cross to another."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._bases: dict[str, KnowledgeBase] = {}

    @property
    def caught_up(self) -> bool:
        return self._reader.caught_up

    def edition(self, org: str) -> Edition | None:
        """None if the organisation has never had an article."""
        base = self._bases.get(org)
        return base.edition if base else None

    async def follow(self) -> None:
        async for records in self._reader.follow():
            await asyncio.to_thread(self._apply, records)

    def _apply(self, records: list[Record]) -> None:
        changes: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for record in records:
            with suppress(Unusable):
                org, article_id = parse_article_key(record.key)
                # A bad record withdraws the article too: compaction drops the good one, and replicas must agree.
                changes[org][article_id] = None
                if record.value is not None:
                    changes[org][article_id] = Entry.of(parse_article(record.key, record.value))
        for org, its_changes in changes.items():
            base = self._bases.get(org) or KnowledgeBase()
            before = len(base.edition)
            base.update(its_changes)
            self._bases[org] = base
            metrics.ARTICLES.inc(len(base.edition) - before)


async def refuse_bad_articles(records: list[Record]) -> Outcome:
    """A step of its own, so that a bad article becomes one dead letter however many replicas pass over it."""
    return Outcome(refusals=await asyncio.to_thread(list, _refusals(records)))


def _refusals(records: list[Record]) -> Iterator[Refusal]:
    for record in records:
        try:
            parse_article_key(record.key)
            if record.value is not None:
                parse_article(record.key, record.value)
        except Unusable as error:
            yield Refusal.of(record, str(error))
