"""Each organisation's active model, in memory. A model is built whole in a thread before anyone is given it."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Generic, Protocol, TypeVar

from msgspec import Meta, Struct
from redis import RedisError

from earful import connections, logs, metrics
from earful.errors import Unavailable
from earful.events import GLOBAL_ORG
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.organisations import Organisation, Organisations
from earful.registry.layout import Pointer, RedisKeys
from earful.registry.reader import Reader
from earful.settings import load

log = logging.getLogger(__name__)

RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 30
LOAD_WAIT_SECONDS = 30
LISTEN_SECONDS = 1


class ModelSettings(Struct, frozen=True):
    models_megabytes: Annotated[float, Meta(gt=0)] = 512
    poll_seconds: Annotated[float, Meta(gt=0)] = 1


class Weighed(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=Weighed)

# What a model is made from: a bundle in the registry, an organisation's descriptions, or the shipped global model.
Source = Pointer | Organisation | None


@dataclass(slots=True)
class _Held(Generic[T]):
    source: Source
    model: T
    version: int
    nbytes: int


@dataclass(slots=True)
class _Failure:
    source: Source
    pause_seconds: float
    retry_at: float


class ActiveModels(Generic[T]):
    """`build` runs in a thread, and may raise to refuse a bundle. `service` is the name that metrics carry."""

    def __init__(self, build: Callable[[Bundle], T], service: str) -> None:
        self._build = build
        self._service = service
        self._settings = load(ModelSettings)
        self._organisations = Organisations.from_settings()
        self._reader = Reader() if connections.has_redis() else None
        self._held: OrderedDict[str, _Held[T]] = OrderedDict()
        self._loading: dict[str, asyncio.Task[None]] = {}
        self._failures: dict[str, _Failure] = {}
        self._ready = asyncio.Event()
        self._changed = asyncio.Event()
        # A cold start takes seconds, and must not hold up a swap.
        self._loaders, self._cold_starter = ThreadPoolExecutor(2), ThreadPoolExecutor(1)
        self.nbytes = 0

    @property
    def ready(self) -> bool:
        return self._ready.is_set()

    @property
    def fallback(self) -> T:
        """The global model. It is there once `ready`."""
        return self._held[GLOBAL_ORG].model

    async def get(self, org: str) -> T:
        """The organisation's own model, else the one made from its descriptions, else the global one.

        It waits only for a model that is not in memory. It raises Unavailable if the organisation has a bundle that
        cannot be had, or might have one: Redis has never answered, and nothing is on disk.
        """
        await self._ready.wait()
        if self._reader and self._reader.pointers is None:
            raise Unavailable("Redis has not yet said which organisations have models")
        if (source := self._source(org)) is None:
            return self.fallback
        # A cold start that has failed once would hold up every organisation's comments each time it is tried.
        worth_waiting = isinstance(source, Pointer) or org not in self._failures
        if org not in self._held and (loading := self._refresh(org)) and worth_waiting:
            await asyncio.wait([loading], timeout=LOAD_WAIT_SECONDS)
        if org not in self._held:
            raise Unavailable(f"the model of '{org}' cannot be loaded")
        self._held.move_to_end(org)
        return self._held[org].model

    async def run(self) -> None:
        """Follow the registry until cancelled."""
        helpers = [asyncio.create_task(self._listen())] if self._reader else []
        try:
            await self._poll()
            await self._load(GLOBAL_ORG, self._source(GLOBAL_ORG))
            self._ready.set()
            helpers.append(asyncio.create_task(self._warm()))
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._settings.poll_seconds):
                        await self._changed.wait()
                self._changed.clear()
                await self._poll()
                for org in list(self._held):
                    self._refresh(org)
        finally:
            for task in (*helpers, *self._loading.values()):
                task.cancel()
            for executor in (self._loaders, self._cold_starter):
                executor.shutdown(wait=False, cancel_futures=True)
            if self._reader:
                self._reader.close()

    async def _poll(self) -> None:
        if self._reader:
            await asyncio.to_thread(self._reader.poll)
            metrics.REGISTRY_UP.labels(self._service).set(self._reader.reachable)

    async def _listen(self) -> None:
        """A notice only brings the next poll forward, so one that is missed costs at most a poll's interval."""
        task = asyncio.current_task()
        assert task
        # The Redis client can swallow a cancellation that comes as it finishes a write.
        while not task.cancelling():
            with suppress(RedisError, OSError):
                async with connections.async_redis_client() as redis, redis.pubsub() as notices:
                    await notices.subscribe(RedisKeys.from_settings().channel)
                    while not task.cancelling():
                        if await notices.get_message(timeout=LISTEN_SECONDS):
                            self._changed.set()
            await asyncio.sleep(min(self._settings.poll_seconds, LISTEN_SECONDS))

    async def _warm(self) -> None:
        """While half the memory is free, models are loaded before a comment needs them or Redis goes away."""
        while True:
            for org in [*self._pointers(), *self._organisations.listed()]:
                if org not in self._held and self._has_room(0.5) and (loading := self._refresh(org)):
                    await asyncio.wait([loading])
            await asyncio.sleep(self._settings.poll_seconds)

    def _pointers(self) -> dict[str, Pointer]:
        return (self._reader and self._reader.pointers) or {}

    def _source(self, org: str) -> Source:
        if pointer := self._pointers().get(org):
            return pointer
        organisation = self._organisations[org]
        return organisation if organisation.departments or organisation.topics or organisation.taxonomy else None

    def _refresh(self, org: str) -> asyncio.Task[None] | None:
        """Start to load what the organisation should have, unless it has it or that failed a moment ago."""
        source, held, failure = self._source(org), self._held.get(org), self._failures.get(org)
        if org in self._loading:
            return self._loading[org]
        if source is None and org != GLOBAL_ORG:
            self._drop(org)
            return None
        if held and (source.names_same_bundle(held.source) if isinstance(source, Pointer) else source == held.source):
            return None
        if failure and failure.source == source and time.monotonic() < failure.retry_at:
            return None
        self._loading[org] = asyncio.create_task(self._load(org, source))
        return self._loading[org]

    async def _load(self, org: str, source: Source) -> None:
        try:
            await self._hold(org, source, self._made)
            self._failures.pop(org, None)
            metrics.SWAPS.labels("loaded").inc()
            if self._source(org) != source:
                self._changed.set()
        except Exception as error:
            if not self.ready and source is None:
                raise
            self._note_failure(org, source, error)
            if org not in self._held and isinstance(source, Pointer):
                with suppress(Exception):
                    await self._hold(org, source, self._last_good)
            if org == GLOBAL_ORG and org not in self._held:
                await self._hold(org, None, self._made)
        finally:
            self._loading.pop(org, None)

    async def _hold(self, org: str, source: Source, make: Callable[[str, Source], _Held[T]]) -> None:
        executor = self._loaders if isinstance(source, Pointer) else self._cold_starter
        held = await asyncio.get_running_loop().run_in_executor(executor, make, org, source)
        self._drop(org)
        self.nbytes += held.nbytes
        while not self._has_room(1) and (idlest := next((name for name in self._held if name != GLOBAL_ORG), None)):
            self._drop(idlest)
        self._held[org] = held
        metrics.MODEL_BYTES.set(self.nbytes)
        metrics.ACTIVE_MODEL.labels(metrics.org_label(org)).set(held.version)
        log.info("Using a model", extra={"org": org, "version": held.version})

    def _made(self, org: str, source: Source) -> _Held[T]:
        if isinstance(source, Pointer):
            assert self._reader
            pointer, model = self._reader.current(org, source, self._build)
            return _Held(pointer, model, pointer.version, model.nbytes)
        bundle = default_bundle(org, source) if source else default_bundle()
        model = self._build(bundle)
        return _Held(source, model, bundle.version, model.nbytes)

    def _last_good(self, org: str, _: Source) -> _Held[T]:
        assert self._reader
        pointer, model = self._reader.last_good(org, self._build)
        return _Held(pointer, model, pointer.version, model.nbytes)

    def _note_failure(self, org: str, source: Source, error: Exception) -> None:
        earlier = self._failures.get(org)
        # An outage ends at any moment, whereas a bad bundle tends to stay bad.
        is_outage = isinstance(error, Unavailable) and isinstance(source, Pointer)
        again = earlier is not None and earlier.source == source and not is_outage
        pause = min(2 * earlier.pause_seconds, LONGEST_RETRY_SECONDS) if earlier and again else RETRY_SECONDS
        self._failures[org] = _Failure(source, pause, time.monotonic() + pause)
        metrics.SWAPS.labels("failed").inc()
        if earlier is None or earlier.source != source:
            log.error("Cannot load a model; any earlier one stays", extra={"org": org, "error": logs.describe(error)})

    def _drop(self, org: str) -> None:
        if held := self._held.pop(org, None):
            self.nbytes -= held.nbytes
            metrics.MODEL_BYTES.set(self.nbytes)
            if self._source(org) is None:
                metrics.ACTIVE_MODEL.labels(metrics.org_label(org)).set(0)

    def _has_room(self, share: float) -> bool:
        return self.nbytes <= share * self._settings.models_megabytes * 2**20
