"""The adapter's wiring."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from earful import web
from earful.settings import load
from earful.streaming.service import Service
from earful_services.adapter.api import Api
from earful_services.adapter.drop_folder import DropFolder
from earful_services.adapter.handover import Handover
from earful_services.adapter.mailboxes import mailboxes_from_settings


class AdapterSettings(Struct, frozen=True):
    http_record_rate: Annotated[float, Meta(gt=0)] = 100_000
    http_held_bytes: Annotated[int, Meta(gt=0)] = 128 * 2**20
    drop_folder: str | None = None


def main() -> None:
    settings = load(AdapterSettings)
    service = Service("adapter")
    handover = Handover(service.publisher)
    listening = asyncio.Event()
    app = Api(handover, settings.http_record_rate, settings.http_held_bytes).application()
    service.background(partial(web.serve, app, listening))
    service.background(handover.prepare)
    if settings.drop_folder:
        service.background(DropFolder(Path(settings.drop_folder), handover).watch)
    for mailbox in mailboxes_from_settings(handover):
        service.background(mailbox.poll)
    # It stays ready through an outage of Kafka, so that callers are told the cause.
    service.ready_when(lambda: listening.is_set() and handover.prepared)
    service.run()
