"""Routed comments become recommendations."""

import asyncio
from collections import defaultdict

import msgspec

from earful import metrics
from earful.errors import Unavailable, Unusable
from earful.events import Recommendation, Routed
from earful.intake.coercion import decoded
from earful.recommending.cases import cases_of, hint
from earful.recommending.knowledge import Edition
from earful.recommending.ranker import Ranker
from earful.registry.active import ActiveModels
from earful.streaming.records import Outcome, Output, Record, Refusal, traces
from earful.topics import Topics
from earful_services.recommender.library import Library


async def ranker_for(rankers: ActiveModels[Ranker], org: str) -> Ranker:
    """The global ranker stands in for one that cannot be had. The recommendation's `model` then says so."""
    try:
        return await rankers.get(org)
    except Unavailable:
        return rankers.fallback


def count(recommendation: Recommendation) -> None:
    metrics.RECOMMENDATIONS.labels("articles" if recommendation.articles else "none").inc()


class Recommending:
    def __init__(self, topics: Topics, library: Library, rankers: ActiveModels[Ranker], top: int) -> None:
        self._topics, self._library, self._rankers, self._top = topics, library, rankers, top

    async def __call__(self, records: list[Record]) -> Outcome:
        by_topic: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_topic[record.topic].append(record)
        outputs: list[Output] = []
        refusals: list[Refusal] = []
        for topic, its_records in by_topic.items():
            org = topic.split(".")[2]
            if (edition := self._library.edition(org)) is not None:
                ranker = await ranker_for(self._rankers, org)
                outcome = await asyncio.to_thread(self._answer, org, its_records, ranker, edition)
                outputs += outcome.outputs
                refusals += outcome.refusals
        return Outcome(outputs, refusals)

    def _answer(self, org: str, records: list[Record], ranker: Ranker, edition: Edition) -> Outcome:
        events, sources, refusals = [], [], []
        for record in records:
            try:
                routed: Routed = decoded(record.value, Routed)
                if routed.org != org:
                    raise Unusable("a routed comment's org must be that of its topic")
            except Unusable as error:
                refusals.append(Refusal.of(record, str(error)))
                continue
            # A later revision is the same case, moved to another route.
            if routed.revision == 0:
                routed.comment.id, routed.comment.org = routed.id, org
                events.append(routed)
                sources.append(record)
        if not events:
            return Outcome((), refusals)
        hints = [hint(routed.department, routed.department_score, routed.topics) for routed in events]
        cases, values = cases_of([routed.comment for routed in events], hints), []
        for routed, case in zip(events, cases, strict=True):
            recommendation = ranker.recommend(routed.comment, case, edition, self._top)
            count(recommendation)
            values.append(msgspec.json.encode(recommendation))
        keys = [routed.id.encode() for routed in events]
        return Outcome([Output(self._topics.recommendations(org), keys, values, traces(sources))], refusals)
