"""What becomes of a batch when its step fails: an outage is waited out, and a poison record is singled out."""

import logging

from earful import logs
from earful.errors import Misconfigured, Unavailable, Unusable
from earful.streaming.outages import Outage
from earful.streaming.records import Outcome, Record, Refusal, Step, origin

log = logging.getLogger(__name__)

# These say nothing about the record in hand.
_OUTAGES = (Unavailable, OSError, MemoryError)


async def outcome_of(step: Step, records: list[Record], service: str) -> Outcome:
    """Every record is accounted for by the step or refused. Only Misconfigured is raised."""
    outage, last_try = Outage(service, "process a batch"), False
    while True:
        try:
            return await step(list(records))
        except _OUTAGES as error:
            await outage.pause(error)
        except Misconfigured:
            raise
        except Exception as error:
            if len(records) > 1:
                break
            if isinstance(error, Unusable):
                return Outcome(refusals=[Refusal.of(records[0], str(error))])
            if last_try:
                log.exception("A step failed on a record", extra={"origin": origin(records[0])})
                return Outcome(refusals=[Refusal.of(records[0], f"unexpected {logs.describe(error)}")])
            last_try = True
    middle = len(records) // 2
    first = await outcome_of(step, records[:middle], service)
    second = await outcome_of(step, records[middle:], service)
    return Outcome([*first.outputs, *second.outputs], [*first.refusals, *second.refusals])
