"""Real bundles that need no training, and scorers that follow the registry from a thread."""

import asyncio
import os
import queue
import threading
from contextlib import contextmanager, suppress

import numpy as np

from earful.errors import Unavailable
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.models.parts import Part
from earful.registry.active import ActiveModels


def bundle(org="airline", kilobytes=1, **record):
    """The global model, with that much more that is the organisation's own."""
    ballast = Part("ballast", {"secret": "xylophone"}, {"bytes": np.frombuffer(os.urandom(1024 * kilobytes), np.uint8)})
    return default_bundle().with_part(ballast).with_record(**record).named(org, 1)


class Follower:
    def __init__(self, models, loop):
        self.models, self._loop = models, loop

    def get(self, org):
        return asyncio.run_coroutine_threadsafe(self.models.get(org), self._loop).result()

    def name(self, org="airline"):
        """The model that a comment would be routed with: `global` without its version, and None for review."""
        try:
            name = self.get(org).bundle.name
        except Unavailable:
            return None
        return "global" if name == default_bundle().name else name


@contextmanager
def following(build=Model):
    models, started = ActiveModels(build, "test"), queue.SimpleQueue()

    async def run():
        started.put(asyncio.current_task())
        with suppress(asyncio.CancelledError):
            await models.run()

    thread = threading.Thread(target=asyncio.run, args=[run()], daemon=True)
    thread.start()
    running = started.get()
    try:
        yield Follower(models, running.get_loop())
    finally:
        running.get_loop().call_soon_threadsafe(running.cancel)
        thread.join()
