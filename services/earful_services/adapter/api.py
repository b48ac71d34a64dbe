"""The HTTP interface. A request is taken whole or not at all, and succeeds only once Kafka has it."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from aiohttp import web

from earful.errors import Unavailable, Unusable
from earful.events import Article, Comment, Labelled
from earful.intake.coercion import Record, as_comment, decoded, name_in, unwrapped
from earful.intake.gate import admit, check_id
from earful.intake.outputs import articles_output, deletions_output, feedback_output
from earful.intake.records import article_from, decode_comments, derived_id, labelled_from
from earful.metrics import REFUSED
from earful.streaming.records import TRACE_HEADER, Headers, trace_headers
from earful.tokens import Caller
from earful.web import RateLimit, application, body_of, caller_of, json_response
from earful_services.adapter import openapi
from earful_services.adapter.bodies import records_in
from earful_services.adapter.handover import Handover

Item = TypeVar("Item")

MAX_LISTED_FAULTS = 100
IN_THREAD_FROM_BYTES = 2**16

_REASONS = {400: "unusable", 401: "token", 403: "token", 413: "size", 429: "rate", 503: "unavailable"}


class Sent:
    """The records of one request, and what is wrong with them."""

    def __init__(self, request: web.Request, caller: Caller, records: list[Any]) -> None:
        self.faults: dict[int, str] = {}
        self._records = records
        self._caller = caller
        self._org = request.query.get("org")
        self._key = request.headers.get("Idempotency-Key") or os.urandom(16).hex()

    def comments(self) -> list[Comment]:
        if all(isinstance(record, bytes) for record in self._records):
            comments, self.faults = decode_comments(self._records)
        else:
            comments = list(map(as_comment, self._records))
        for comment in comments:
            if not self._caller.org and not comment.org:
                comment.org = self._org or ""
            elif self._caller.org and comment.org != self._caller.org:
                comment.org = self._caller.acting_for(comment.org or self._org)
        self.faults = admit(comments) | self.faults
        for place, comment in enumerate(comments):
            if not comment.id and place not in self.faults:
                comment.id = derived_id(f"{comment.org}:{self._key}:{place}:{comment.text}")
        return comments

    def feedback(self) -> list[Labelled]:
        return self._each(labelled_from)

    def articles(self) -> list[Article]:
        return self._each(lambda record, _: article_from(record))

    def _each(self, read: Callable[[Record, str], Item]) -> list[Item]:
        items = []
        for place, sent in enumerate(self._records):
            try:
                record = unwrapped(sent if isinstance(sent, dict) else decoded(sent))
                record["org"] = org = self._caller.acting_for(name_in(record, "org") or self._org)
                items.append(read(record, f"{org}:{self._key}:{place}"))
            except Unusable as error:
                self.faults[place] = str(error)
        return items


class Api:
    def __init__(self, handover: Handover, records_per_second: float, max_held_bytes: int) -> None:
        self._handover = handover
        self._rate = RateLimit(records_per_second, "records")
        self._max_held_bytes = max_held_bytes
        self._held: Counter[str | None] = Counter()

    def application(self) -> web.Application:
        app = application("adapter")
        app.on_response_prepare.append(_count_refusal)
        app.router.add_post("/comments", self._comments)
        app.router.add_post("/feedback", self._feedback)
        app.router.add_post("/articles", self._articles)
        app.router.add_delete("/articles/{id:.+}", self._delete_article)
        app.router.add_get("/openapi.json", openapi.description)
        for path in ("/", "/docs"):
            app.router.add_get(path, openapi.page)
        return app

    async def _comments(self, request: web.Request) -> web.Response:
        async def publish(comments: list[Comment]) -> list[str]:
            await self._handover.comments(comments, "http", _trace(request))
            return [comment.id for comment in comments]

        return await self._take(request, Sent.comments, publish)

    async def _feedback(self, request: web.Request) -> web.Response:
        async def publish(labelled: list[Labelled]) -> list[str]:
            await self._handover.records(feedback_output(self._handover.topics, labelled), _trace(request))
            return [one.feedback.id for one in labelled]

        return await self._take(request, Sent.feedback, publish)

    async def _articles(self, request: web.Request) -> web.Response:
        async def publish(articles: list[Article]) -> list[str]:
            await self._handover.records(articles_output(self._handover.topics, articles))
            return [article.id for article in articles]

        return await self._take(request, Sent.articles, publish)

    async def _delete_article(self, request: web.Request) -> web.Response:
        article = Article(caller_of(request).acting_for(request.query.get("org")), check_id(request.match_info["id"]))
        await self._handover.records(deletions_output(self._handover.topics, [article]))
        return _accepted([article.id])

    async def _take(
        self,
        request: web.Request,
        read: Callable[[Sent], list[Item]],
        publish: Callable[[list[Item]], Awaitable[list[str]]],
    ) -> web.Response:
        caller = caller_of(request)
        if "org" in request.query:
            caller.acting_for(request.query["org"])
        self._rate.spend(caller, 0)
        # A compressed or chunked body shows its size only once it is here.
        with self._holding(caller, min(request.content_length or 0, request.client_max_size)):
            body = await body_of(request)
        with self._holding(caller, len(body)):

            def parse() -> tuple[list[Item], dict[int, str]]:
                sent = Sent(request, caller, records_in(request, body))
                return read(sent), sent.faults

            items, faults = parse() if len(body) < IN_THREAD_FROM_BYTES else await asyncio.to_thread(parse)
            self._rate.charge(caller, len(items))
            return _refused(faults) if faults else _accepted(await publish(items))

    @contextmanager
    def _holding(self, caller: Caller, size_bytes: int) -> Iterator[None]:
        """One organisation may take up half of the room."""
        if self._held.total() + self._held[caller.org] >= self._max_held_bytes:
            raise Unavailable("too much is waiting for Kafka. Send this again later.")
        self._held[caller.org] += size_bytes
        try:
            yield
        finally:
            self._held[caller.org] -= size_bytes
            if not self._held[caller.org]:
                del self._held[caller.org]


def _trace(request: web.Request) -> Headers:
    return trace_headers(request.headers.get(TRACE_HEADER, "").encode(errors="replace"))


def _accepted(ids: list[str]) -> web.Response:
    return json_response({"accepted": len(ids), "ids": ids}, 202)


def _refused(faults: dict[int, str]) -> web.Response:
    listed = [{"index": place, "reason": faults[place]} for place in sorted(faults)[:MAX_LISTED_FAULTS]]
    status = 413 if all(" bytes" in reason and "limit" in reason for reason in faults.values()) else 400
    return json_response({"error": f"nothing was taken: {faults[min(faults)]}", "refused": listed}, status)


async def _count_refusal(_: web.Request, response: web.StreamResponse) -> None:
    if response.status >= 400:
        REFUSED.labels("http", _REASONS.get(response.status, "other")).inc()
