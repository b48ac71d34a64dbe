"""Runs a real service with its loop patched from outside: `python sabotage.py SERVICE HOW...`."""

import os
import signal
import sys

from earful.streaming import loop
from earful_services.cli.main import main


def fail_first_batch():
    outcome_of, failures = loop.outcome_of, [RuntimeError()]

    async def failing(step, records, service):
        async def failing_step(records):
            if failures:
                raise failures.pop()
            return await step(records)

        return await outcome_of(failing_step, records, service)

    loop.outcome_of = failing


def die_before_delivering():
    async def dying(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    loop.outcome_of = dying


def commit_first():
    settle = loop.Loop._settle

    async def committing_first(self, batch):
        self._member.allow_commit(batch.offsets)
        await self._member._commit()
        await settle(self, batch)

    loop.Loop._settle = committing_first


if __name__ == "__main__":
    for how in sys.argv[2:]:
        globals()[how]()
    main(["serve", sys.argv[1]])
