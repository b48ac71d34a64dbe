"""Routed comments and their replies, sorted by topic."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from earful.events import Reply, Routed
from earful.organisations import Organisations
from earful.routing.replies import replies
from earful.streaming.records import Output, trace_headers
from earful.topics import Topics

_encode = msgspec.json.Encoder().encode


class Outbox:
    def __init__(self, topics: Topics, organisations: Organisations) -> None:
        self._topics, self._organisations = topics, organisations
        self._routed: dict[tuple[str, str], list[Routed]] = defaultdict(list)
        self._traces: dict[tuple[str, str], bytes] = {}

    def add(self, routed: Sequence[Routed], traces: Mapping[int, bytes]) -> None:
        """`traces` holds the trace context of each row that has one."""
        by_route = self._routed
        for event in routed:
            by_route[event.org, event.route].append(event)
        for row, trace in traces.items():
            self._traces[routed[row].org, routed[row].id] = trace

    def counts(self) -> dict[tuple[str, str], int]:
        """How many comments go to each organisation and route."""
        return {place: len(events) for place, events in self._routed.items()}

    def outputs(self) -> list[Output]:
        outputs = []
        answers: dict[str, list[Reply]] = defaultdict(list)
        for (org, route), events in self._routed.items():
            outputs.append(self._output(self._topics.routed(org, route), events))
            answers[org] += replies(events, self._organisations[org])
        return outputs + [self._output(self._topics.replies(org), events) for org, events in answers.items() if events]

    def _output(self, topic: str, events: Sequence[Routed] | Sequence[Reply]) -> Output:
        headers = [trace_headers(self._traces.get((e.org, e.id))) for e in events] if self._traces else None
        return Output(topic, [event.id.encode() for event in events], list(map(_encode, events)), headers)
