"""The console's wiring."""

import asyncio
from functools import partial

from earful import web
from earful.database.connection import Database
from earful.models.model import Model
from earful.organisations import Organisations
from earful.registry.active import ActiveModels
from earful.streaming.service import Service
from earful.topics import Topics
from earful_services.console.app import application
from earful_services.console.trial import warmed
from earful_services.console.visits import Backing


def main() -> None:
    service, listening = Service("console"), asyncio.Event()
    models: ActiveModels[Model] = ActiveModels(warmed, service.name)
    backing = Backing(
        Database.from_settings(), service.publisher, Topics.from_settings(), Organisations.from_settings(), models
    )
    service.background(models.run)
    service.background(partial(web.serve, application(backing), listening))
    # It stays ready while the database or Kafka is away, so that people are told the cause.
    service.ready_when(lambda: listening.is_set() and models.ready)
    service.run()
