"""A watched folder. A file leaves it only once Kafka has all of its good rows."""

import asyncio
import fcntl
import io
import logging
import os
import stat
import time
from contextlib import closing
from pathlib import Path

from earful import logs
from earful.errors import Misconfigured, Unavailable, Unusable
from earful.files import write_whole
from earful.metrics import REFUSED
from earful.readers.reading import Reading
from earful.readers.repairs import Repairs
from earful.readers.rows import BadRow, Options
from earful.readers.sources import Source
from earful.topics import check_org
from earful_services.adapter.handover import Handover

log = logging.getLogger(__name__)

SCAN_SECONDS = 0.5
STILL_SECONDS = 2
MAX_REPORTED_ROWS = 1000
DONE, REFUSED_FOLDER = "_done", "_refused"

_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")

Stamp = tuple[int, int, int]


class DropFolder:
    """A subfolder's name is the organisation of the files in it. Replicas may share the folder."""

    def __init__(self, folder: Path, handover: Handover) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Misconfigured(f"EARFUL_DROP_FOLDER: {error}") from None
        self._folder = folder
        self._handover = handover
        self._seen: dict[Path, tuple[Stamp, float]] = {}

    async def watch(self) -> None:
        while True:
            for path, stamp in await asyncio.to_thread(self._still_files):
                try:
                    await self._take(path, stamp)
                except Unavailable:
                    break
                except FileNotFoundError:
                    continue
                except Exception as error:
                    # It is tried again once it changes. Trying at once would publish its rows without end.
                    log.error("a dropped file was left in place: %s", logs.describe(error), extra={"file": str(path)})
                    self._seen[path] = stamp, float("inf")
            await asyncio.sleep(SCAN_SECONDS)

    def _still_files(self) -> list[tuple[Path, Stamp]]:
        """Those that have not changed for a while. Links are not followed: one could lead to another's files."""
        now, seen = time.monotonic(), {}
        for parent, folders, names in os.walk(self._folder):
            folders[:] = [name for name in folders if name[0] not in "._"]
            for path in (
                Path(parent, name) for name in names if name[0] not in ".~" and not name.endswith(_UNFINISHED)
            ):
                if (stamp := _stamp(path)) is not None:
                    seen[path] = self._seen[path] if self._seen.get(path, [None])[0] == stamp else (stamp, now)
        self._seen = seen
        return sorted((path, stamp) for path, (stamp, since) in seen.items() if now - since >= STILL_SECONDS)

    async def _take(self, path: Path, stamp: Stamp) -> None:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            if _stamp(path) != stamp:
                return
            name = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(stamp[2] / 1e9))}-{stamp[0]}-{path.name[-150:]}"
            done, refused = (
                self._folder / end / path.parent.relative_to(self._folder) / name for end in (DONE, REFUSED_FOLDER)
            )
            report: list[str] = []
            try:
                await self._publish(path, file, refused, report)
            except Unusable as error:
                REFUSED.labels("folder", "file").inc()
                report.append(f"{path.name}: {error}")
                done = refused
            if report:
                log.warning("a dropped file has a report", extra={"report": f"{refused}.report.txt"})
                refused.parent.mkdir(parents=True, exist_ok=True)
                write_whole(Path(f"{refused}.report.txt"), "\n".join([*report, ""]).encode(errors="replace"))
            # One that grew while it was read is read again, and its rows keep their ids.
            if _stamp(path) == stamp:
                done.parent.mkdir(parents=True, exist_ok=True)
                await asyncio.to_thread(path.rename, done)

    async def _publish(self, path: Path, file: io.BufferedIOBase, refused: Path, report: list[str]) -> None:
        parts = path.relative_to(self._folder).parts
        options = Options(org=check_org(parts[0]) if len(parts) > 1 else None, other_orgs_refused=True)
        with closing(Repairs(lambda: refused)) as repairs:

            def refuse(bad: BadRow) -> None:
                REFUSED.labels("folder", "row").inc()
                repairs.keep(bad)
                note(bad.reason, bad.where(path.name))

            def note(message: str, where: str = path.name) -> None:
                if len(report) < MAX_REPORTED_ROWS and f"{where}: {message}" not in report:
                    report.append(f"{where}: {message}")

            batches = Reading(Source(file, "/".join(parts[1:] or parts)), options, refuse, note).comments()
            while comments := await asyncio.to_thread(next, batches, None):
                await self._handover.comments(comments, "folder")


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.lstat()
    except OSError:
        return None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None
