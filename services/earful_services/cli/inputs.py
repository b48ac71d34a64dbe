"""The files that a command reads: their options, their progress, and their bad rows."""

import codecs
import functools
import gc
import hashlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click
import msgspec

from earful.errors import Unusable
from earful.events import Article, Comment, Labelled, Routed
from earful.readers.rows import BadRow, Format, Kind, Options
from earful.settings import cache_folder
from earful.topics import check_org
from earful_services.cli.output import printable, progress

if TYPE_CHECKING:
    from earful.readers.reading import Reading

Item = TypeVar("Item")
Read = Callable[["Reading"], Iterator[Sequence[Item]]]

MAX_REPORTED_ROWS = 1000
MIN_BATCH = 64
FILE = click.Path(exists=True, allow_dash=True)

_ARTICLE_FILE = re.compile(r"(?i)\.(?:mdx?|markdown|html?|txt|jsonl?|ndjson|[ct]sv|xlsx|gz)")


class Inputs:
    """Each method reads every file once and yields batches, in order. What cannot be read is reported and counted."""

    def __init__(self, paths: Sequence[str], options: Options | None = None, repairs: Path | None = None) -> None:
        self.paths = paths
        self.options = options or Options()
        self.refused = 0
        self._repairs = repairs

    @property
    def org(self) -> str | None:
        """What --org gave. The records that come out have it already."""
        return self.options.org

    def comments(self) -> Iterator[list[Comment]]:
        return self._read(self.paths, self.options, "comments", lambda reading: reading.comments())

    def labelled(self, unlabelled_refused: bool = False) -> Iterator[list[Labelled]]:
        """A row may have no text (`comment` is None) or, unless such rows are refused, no label."""
        return self._read(self.paths, self.options, "labels", lambda reading: reading.labelled(unlabelled_refused))

    def routed_or_labelled(self) -> Iterator[list[Routed | Labelled]]:
        """The routed events of files that hold them, as they are, and any other file as `labelled` gives it."""
        return self._read(self.paths, self.options, "comments", lambda reading: reading.routed_or_labelled())

    def articles(self, *paths: str | Path) -> Iterator[list[Article]]:
        """From `paths` if there are any, as for --articles. Of the options, only --org applies to those."""
        options = Options(org=self.org) if paths else self.options
        return self._read(list(map(str, paths or self.paths)), options, "articles", lambda reading: reading.articles())

    def exit_if_refused(self) -> None:
        if self.refused:
            raise click.ClickException(f"{self.refused:,} refused; the rest went through.")

    def _read(self, paths: Sequence[str], options: Options, kind: Kind, read: Read[Item]) -> Iterator[list[Item]]:
        # A batch makes thousands of objects and no cycles, so frequent collections would be wasted work.
        gc.set_threshold(100_000)
        files = list(_files(paths, kind))
        sizes = [path.stat().st_size if path and path.is_file() else None for path, _ in files]
        with progress() as bar:
            task = bar.add_task("Reading", total=None if None in sizes else sum(filter(None, sizes)))
            waiting: list[Item] = []
            done = count = 0
            for (path, name), size in zip(files, sizes, strict=True):
                for batch, position in self._file(path, name, options, read):
                    waiting, count = [*waiting, *batch], count + len(batch)
                    # Mails and letters come one to a file.
                    if size is None or len(waiting) >= MIN_BATCH:
                        yield waiting
                        waiting = []
                        bar.update(task, completed=done + position, description=f"{count:,} {kind}")
                done += size or 0
            if waiting:
                yield waiting

    def _file(
        self, path: Path | None, name: str, options: Options, read: Read[Item]
    ) -> Iterator[tuple[Sequence[Item], int]]:
        """Each batch, and how many of the file's bytes have been read."""
        from earful.readers.reading import Reading
        from earful.readers.repairs import Repairs
        from earful.readers.sources import Source

        label = str(path or "standard input")
        note = functools.cache(lambda message: _say(f"{label}: {message}"))
        repairs = Repairs(lambda: self._repair_stem(path))

        def refuse(bad: BadRow) -> None:
            self._report(bad.where(label), bad.reason)
            try:
                repairs.keep(bad)
            except OSError as error:
                note(f"its bad rows cannot be kept ({error.strerror}); name a folder for them with --refused")

        if path and path.parent.name in ("cur", "new") and (path.parent.parent / "cur").is_dir():
            options = msgspec.structs.replace(options, format=options.format or "mail")
        try:
            with closing(repairs), open(path or sys.stdin.fileno(), "rb", closefd=path is not None) as file:
                for batch in read(Reading(Source(file, name, options.encoding), options, refuse, note)):
                    yield batch, file.tell() if file.seekable() else 0
        except (Unusable, OSError) as error:
            self._report(label, str(error), always=True)
        if repairs.path:
            note(f"its bad rows are kept in {repairs.path}")

    def _repair_stem(self, path: Path | None) -> Path:
        folder = self._repairs or cache_folder("refused")
        if path is None:
            return folder / "standard-input"
        return folder / f"{path.name[:100]}-{hashlib.sha256(bytes(path.absolute())).hexdigest()[:8]}"

    def _report(self, where: str, reason: str, always: bool = False) -> None:
        self.refused += 1
        if always or self.refused <= MAX_REPORTED_ROWS:
            _say(f"{where}: {reason}")
        elif self.refused == MAX_REPORTED_ROWS + 1:
            _say("Further bad rows are counted and kept, but not listed.")


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command FILE... and the options for reading. It receives them as one argument, `inputs`."""

    @click.argument("files", metavar="FILE...", nargs=-1, type=FILE)
    @click.option("--org", help="Read everything as this organisation's. By default each record names its own.")
    @click.option("--map", "maps", multiple=True, metavar="FIELD=COLUMN", help="Say which column holds a field.")
    @click.option("--format", type=click.Choice(get_args(Format)), help="By default, told from the file.")
    @click.option("--encoding", help="By default, told from the file.")
    @click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2026.")
    @click.option("--historical/--live", default=None, help="Historical comments, as exports are, get no reply.")
    @click.option("--refused", "repairs", type=click.Path(file_okay=False, path_type=Path), help="Keep bad rows here.")
    @functools.wraps(command)
    def with_inputs(
        files: tuple[str, ...], org: str | None, maps: tuple[str, ...], format: Format | None, encoding: str | None,
        dates: str | None, historical: bool | None, repairs: Path | None, **others: Any,
    ) -> None:  # fmt: skip
        options = Options(
            org=check_org(org) if org is not None else None,
            mapping=_mapping(maps),
            format=format,
            encoding=_encoding(encoding),
            day_first=None if dates is None else dates == "day-first",
            historical=historical,
        )
        command(inputs=Inputs(files, options, repairs), **others)

    return with_inputs


def _files(paths: Sequence[str], kind: Kind) -> Iterator[tuple[Path | None, str]]:
    """Each file, or None for standard input, with the name from which ids derive."""
    from earful.readers.sources import files_in

    if not paths and sys.stdin.isatty():
        raise click.UsageError("Name a FILE or a folder, or pipe one in.")
    for given in paths or ["-"]:
        if given == "-":
            yield None, given
        elif not Path(given).is_dir():
            yield Path(given), Path(given).name
        else:
            for path in files_in(Path(given)):
                if kind != "articles" or _ARTICLE_FILE.fullmatch(path.suffix):
                    yield path, path.relative_to(given).as_posix()


def _mapping(maps: Sequence[str]) -> dict[str, str]:
    from earful.readers.names import fields_of, plain

    fields = {plain(field): field for field in (*fields_of("comments"), *fields_of("articles"))}
    mapping = {}
    for given in maps:
        for pair in given.split(",") if given.count("=") == given.count(",") + 1 else [given]:
            field, is_pair, column = pair.partition("=")
            if plain(field) not in fields and plain(column) in fields:
                field, column = column, field
            if not is_pair or plain(field) not in fields:
                raise click.BadParameter(
                    f"write FIELD=COLUMN, with one of {', '.join(fields.values())}", param_hint="--map"
                )
            mapping[fields[plain(field)]] = column.strip()
    return mapping


def _encoding(name: str | None) -> str | None:
    try:
        return name and b"a".decode(name, "ignore")[:0] + codecs.lookup(name).name
    except LookupError:
        raise click.BadParameter(f"{name} is not an encoding", param_hint="--encoding") from None


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
