"""The process in which jobs run: an order a line on standard input, a report a line on standard output."""

import logging
import os
import queue
import signal
import sys
import threading

import msgspec

from earful import logs
from earful.database.connection import Database
from earful.errors import Unavailable
from earful.settings import load
from earful_services.trainer.policy import TrainerSettings
from earful_services.trainer.worker import Order, Report

log = logging.getLogger("earful_services.trainer.child")

# Routing comes first on a machine that does both.
NICENESS = 5


def main() -> None:
    logs.configure("trainer")
    os.nice(NICENESS)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    # Whatever a library prints must not be taken for a report.
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    database = Database.from_settings()
    while True:
        report = _carry_out(database, msgspec.json.decode(orders.get(), type=Order))
        reports.write(msgspec.json.encode(report) + b"\n")


def _listen(orders: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes however the trainer ends, and this process ends with it."""
    for line in sys.stdin.buffer:
        orders.put(line)
    os._exit(0)


def _carry_out(database: Database, order: Order) -> Report:
    from earful_services.trainer.job import Job

    try:
        return Report(Job(database, order.org, order.organisation, load(TrainerSettings)).run(order.trainer))
    except Unavailable as error:
        return Report("unavailable", str(error))
    except Exception as error:
        log.exception("A training job failed", extra={"org": order.org})
        return Report("failed", logs.describe(error))


if __name__ == "__main__":
    main()
