"""The console's wiring."""

import asyncio
from functools import partial

from earful import web
from earful.streaming.service import Service


def main() -> None:
    service, listening = Service("console"), asyncio.Event()
    service.background(partial(web.serve, web.application(service.name), listening))
    service.ready_when(listening.is_set)
    service.run()
