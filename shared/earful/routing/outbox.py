"""Routed comments and their replies, sorted by topic."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from earful.events import Reply, Routed
from earful.organisations import Organisations
from earful.routing.replies import replies
from earful.streaming.records import Output, trace_headers
from earful.topics import Topics

_encode = msgspec.json.Encoder().encode


class Outbox:
    """Events are encoded as they are added, while they are still in the processor's cache."""

    def __init__(self, topics: Topics, organisations: Organisations) -> None:
        self._topics, self._organisations = topics, organisations
        self._outputs: list[Output] = []
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(self, routed: Sequence[Routed], traces: Mapping[int, bytes]) -> None:
        """`traces` holds the trace context of each row that has one."""
        by_route: dict[tuple[str, str], list[Routed]] = defaultdict(list)
        for event in routed:
            by_route[event.org, event.route].append(event)
        traced = {(routed[row].org, routed[row].id): trace for row, trace in traces.items()}
        answers: dict[str, list[Reply]] = defaultdict(list)
        for (org, route), events in by_route.items():
            self._counts[org, route] += len(events)
            self._outputs.append(_output(self._topics.routed(org, route), events, traced))
            answers[org] += replies(events, self._organisations[org])
        self._outputs += [_output(self._topics.replies(org), its, traced) for org, its in answers.items() if its]

    def counts(self) -> dict[tuple[str, str], int]:
        """How many comments go to each organisation and route."""
        return self._counts

    def outputs(self) -> list[Output]:
        return self._outputs


def _output(topic: str, events: Sequence[Routed] | Sequence[Reply], traced: Mapping[tuple[str, str], bytes]) -> Output:
    headers = [trace_headers(traced.get((event.org, event.id))) for event in events] if traced else None
    return Output(topic, [event.id.encode() for event in events], list(map(_encode, events)), headers)
