"""Records of signatures become routed comments and replies."""

import time

from earful import metrics
from earful.errors import Unavailable, Unusable
from earful.events import Routed
from earful.models.model import Model
from earful.organisations import Organisations
from earful.registry.active import ActiveModels
from earful.routing.outbox import Outbox
from earful.routing.router import Router, orgs_in
from earful.signatures.batch import Signatures
from earful.signatures.packing import unpack
from earful.streaming.records import Outcome, Record, Refusal
from earful.topics import Topics
from earful_services.scorer.drift import Drift


class Scoring:
    def __init__(self, topics: Topics, organisations: Organisations, models: ActiveModels[Model]) -> None:
        self._topics, self._organisations, self._models = topics, organisations, models
        self._router = Router(organisations, Drift())

    async def __call__(self, records: list[Record]) -> Outcome:
        outbox, refusals, arrivals = Outbox(self._topics, self._organisations), [], []
        for record in records:
            try:
                packed = unpack(record.value or b"")
            except Unusable as error:
                refusals.append(Refusal.of(record, str(error)))
                continue
            outbox.add(await self._route(packed.signatures), packed.traces)
            arrivals.append(packed.oldest_ms)
        if arrivals:
            metrics.PIPELINE_SECONDS.observe(max(0, time.time() - min(arrivals) / 1000))
        for (org, route), count in outbox.counts().items():
            metrics.ROUTED.labels(metrics.org_label(org), metrics.route_label(org, route)).inc(count)
        return Outcome(outbox.outputs(), refusals)

    async def _route(self, signatures: Signatures) -> list[Routed]:
        models, without = {}, set()
        for org in orgs_in(signatures):
            try:
                models[org] = await self._models.get(org)
            except Unavailable:
                models[org] = self._models.fallback
                without.add(org)
        if without:
            metrics.WITHOUT_MODEL.inc(sum(comment.org in without for comment in signatures.comments))
        return self._router.route_each(signatures, models, without)
