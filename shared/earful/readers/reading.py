"""One file, as batches of comments, labelled comments or articles. A bad row is reported, and the rest go through."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, groupby
from pathlib import PurePath
from typing import Any, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from earful.errors import Unusable
from earful.events import Article, Comment, Labelled, Routed
from earful.intake.coercion import Record, as_comment, decoded, name_in, unwrapped
from earful.intake.dates import iso_date
from earful.intake.gate import admit
from earful.intake.labels import require_labels
from earful.intake.records import article_from, decode_comments, routed_from, with_labels
from earful.readers.formats import rows_of
from earful.readers.helpdesks import flattened, is_unpublished
from earful.readers.layouts import Layout
from earful.readers.markup import html_text, is_html
from earful.readers.names import listed, plain
from earful.readers.rows import BadRow, Kind, Options, Rows
from earful.readers.sources import Source

Item = TypeVar("Item")

MAX_LAYOUTS = 1000
# In the place of a reason, this marks a row that is rightly left out.
_LEFT_OUT = ""
_ROUTED_KEYS = (b'"route"', b'"comment"', b'"revision"')
_encode = msgspec.json.Encoder().encode


class Reading:
    """Each method raises Unusable if the file as a whole cannot be read, or read any further."""

    def __init__(
        self, source: Source, options: Options, refuse: Callable[[BadRow], None], note: Callable[[str], None]
    ) -> None:
        self._source = source
        self._options = options
        self._refuse = refuse
        self._note = note
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._named_orgs: set[str] = set()
        self._seed: int | None = None
        self._taken = 0

    def comments(self) -> Iterator[list[Comment]]:
        for batch in self._batches("comments"):
            comments = self._comments(batch, "comments")[0]
            if kept := self._kept(batch, comments):
                yield kept

    def labelled(self, unlabelled_refused: bool = False) -> Iterator[list[Labelled]]:
        for batch in self._batches("labels"):
            if kept := self._labelled(batch, unlabelled_refused):
                yield kept

    def routed_or_labelled(self) -> Iterator[Sequence[Routed | Labelled]]:
        """Routed events, with their decisions and their own org, if the file begins with one."""
        are_routed = None
        for batch in self._batches("labels"):
            if are_routed is None:
                are_routed = isinstance(first := batch.rows[0], bytes) and all(key in first for key in _ROUTED_KEYS)
            kept = self._routed(batch) if are_routed else self._labelled(batch, unlabelled_refused=False)
            if kept:
                yield kept

    def articles(self) -> Iterator[list[Article]]:
        for batch in self._batches("articles"):
            records: list[Any] = [None] * len(batch.rows)
            for layout, places, rows in self._groups(batch, "articles"):
                for place, record in zip(places, layout.records(rows) if layout else rows, strict=True):
                    records[place] = record
            if kept := self._kept(batch, _each(batch, self._article, records)):
                yield kept

    def _labelled(self, batch: Rows, unlabelled_refused: bool) -> list[Labelled]:
        labelled = _each(batch, with_labels, *self._comments(batch, "labels"))
        return self._kept(batch, _each(batch, require_labels, labelled) if unlabelled_refused else labelled)

    def _routed(self, batch: Rows) -> list[Routed]:
        return self._kept(batch, _each(batch, routed_from, batch.rows))

    def _batches(self, kind: Kind) -> Iterator[Rows]:
        unclear: dict[str | None, Unusable] = {}
        is_empty = True
        for batch in rows_of(self._source, kind, self._options):
            try:
                if batch.header is not None and batch.sheet not in unclear:
                    self._check_mapping(batch.header)
                    self._layout(batch.header, batch.rows[0] if batch.rows and 0 not in batch.faults else (), kind)
            except Unusable as error:
                if batch.sheet is None:
                    raise
                unclear[batch.sheet] = error
            if batch.rows and batch.sheet not in unclear:
                is_empty = False
                yield batch
        for sheet, reason in unclear.items():
            if not self._layouts:
                raise reason
            self._note(f"the sheet {sheet} was left out: {reason}")
        if is_empty:
            self._note(f"it holds no {kind}")
        encoding = self._source.encoding or "utf-8"
        if not self._options.encoding and not encoding.lower().startswith("utf"):
            self._note(f"it was read as {encoding}; if that is wrong, name its encoding with --encoding")

    def _check_mapping(self, names: tuple[str, ...]) -> None:
        for field, name in self._options.mapping.items():
            if name and plain(name) not in map(plain, names):
                raise Unusable(f"--map {field}={name}: there is no such column. It has {listed(names)}")

    def _layout(self, names: tuple[str, ...], first: Any, kind: Kind) -> Layout:
        if names not in self._layouts:
            if len(self._layouts) == MAX_LAYOUTS:
                self._layouts.clear()
            self._layouts[names] = Layout(names, first, kind, self._options, self._note)
        return self._layouts[names]

    def _groups(self, batch: Rows, kind: Kind) -> Iterator[tuple[Layout | None, Any, list[Any]]]:
        """Runs of good rows with one layout, and their places. Records in Earful's own form need none."""
        if batch.header is not None:
            layout = self._layouts[batch.header]
            if layout.may_be_unpublished:
                self._leave_out(
                    batch, {p: dict(zip(batch.header, row, strict=False)) for p, row in enumerate(batch.rows)}
                )
            if not batch.faults:
                yield layout, range(len(batch.rows)), batch.rows
            elif places := [place for place in range(len(batch.rows)) if place not in batch.faults]:
                yield layout, places, [batch.rows[place] for place in places]
            return
        own = "body" if kind == "articles" else "text"

        def read(row: Any) -> tuple[tuple[str, ...] | None, Record]:
            record = unwrapped(row if isinstance(row, dict) else decoded(row))
            if (
                record.get(own) is not None
                and "section_id" not in record
                and not (self._options.mapping and isinstance(row, bytes))
            ):
                return None, record
            return tuple(record := flattened(record)), record

        shaped = _each(batch, read, batch.rows)
        good = (place for place in range(len(shaped)) if place not in batch.faults)
        for names, run in [(names, list(run)) for names, run in groupby(good, lambda place: shaped[place][0])]:
            if names is None:
                yield None, run, [shaped[place][1] for place in run]
                continue
            rows = [list(shaped[place][1].values()) for place in run]
            try:
                layout = self._layout(names, rows[0], kind)
            except Unusable as error:
                batch.faults |= dict.fromkeys(run, str(error))
                continue
            if layout.may_be_unpublished:
                self._leave_out(batch, {place: shaped[place][1] for place in run})
            yield layout, run, rows

    def _leave_out(self, batch: Rows, records: dict[int, Record]) -> None:
        for place, record in records.items():
            if is_unpublished(record):
                batch.faults[place] = _LEFT_OUT
                self._note("agents' private notes, replies and drafts were left out")

    def _comments(self, batch: Rows, kind: Kind) -> tuple[list[Comment], list[Record]]:
        """A comment for every row, through the gate, and for labels the record beside each."""
        records: list[Any] = [None] * len(batch.rows)
        comments = self._in_own_form(batch) if kind == "comments" else None
        if comments is None:
            comments = [Comment("")] * len(batch.rows)
            for layout, places, rows in self._groups(batch, kind):
                if layout is None:
                    read = _each(batch, as_comment, rows, places=places)
                else:
                    read = layout.comments(rows, all_strings=batch.header is not None)
                    if kind == "comments":
                        _refuse_blank(batch, read, places)
                    elif kind == "labels":
                        rows = layout.records(rows)
                if len(read) == len(comments) and None not in read:
                    comments, records = read, rows
                    break
                for place, comment, record in zip(places, read, rows, strict=True):
                    comments[place], records[place] = comment or Comment(""), record
        self._admit(batch, comments)
        return comments, records

    def _in_own_form(self, batch: Rows) -> list[Comment] | None:
        first = batch.rows[0]
        if not isinstance(first, bytes) or b'"text"' not in first or self._options.mapping:
            return None
        comments, refused = decode_comments(batch.rows)
        return None if refused else comments

    def _admit(self, batch: Rows, comments: list[Comment]) -> None:
        if self._options.org:
            faults = {org: fault for org in {comment.org for comment in comments} if (fault := self._org_fault(org))}
            for place, comment in enumerate(comments):
                if comment.org in faults:
                    batch.faults.setdefault(place, faults[comment.org])
                comment.org = self._options.org
        if self._options.historical is not None:
            for comment in comments:
                comment.historical = self._options.historical
        if self._options.day_first is not None:
            for comment in comments:
                comment.date = comment.date and (iso_date(comment.date, self._options.day_first) or comment.date)
        batch.faults = admit(comments) | batch.faults
        if not all(comment.id for comment in comments):
            self._derive_ids(batch, comments)
        self._taken += len(comments)

    def _derive_ids(self, batch: Rows, comments: list[Comment]) -> None:
        """From the file's name and first comment, and the row's place and content: none changes as a file grows."""
        for place, comment in zip(count(), comments):
            if not comment.id and place not in batch.faults:
                content = _encode(comment)
                if self._seed is None:
                    name = PurePath(self._source.name.removesuffix(".gz"))
                    self._seed = xxh3_64_intdigest(bytes(name.parent / name.stem) + content) >> 1
                comment.id = xxh3_128_hexdigest(content, self._seed + self._taken + place)

    def _org_fault(self, named: str) -> str | None:
        if self._options.other_orgs_refused:
            return None if named in ("", self._options.org) else f"its org is not {self._options.org}"
        self._named_orgs |= {named} - {""}
        if len(self._named_orgs) > 1:
            raise Unusable(
                "it names several organisations, which --org would merge. Leave --org out, or split the file"
            )
        return None

    def _article(self, record: Record) -> Article:
        if self._options.org:
            if fault := self._org_fault(name_in(record, "org")):
                raise Unusable(fault)
            record["org"] = self._options.org
        body = record.get("body")
        if isinstance(body, str) and is_html(body) and (body.lstrip().startswith("<") or "\n" not in body):
            record["body"] = html_text(body, headings=True)
        record["id"] = name_in(record, "id") or record.get("url") or record.get("title")
        return article_from(record)

    def _kept(self, batch: Rows, items: list[Item]) -> list[Item]:
        for place, reason in sorted(batch.faults.items()):
            if reason != _LEFT_OUT:
                self._refuse(BadRow(batch.lines[place], reason, batch.rows[place], batch.header, batch.sheet))
        return [item for place, item in enumerate(items) if place not in batch.faults] if batch.faults else items


def _each(batch: Rows, read: Callable[..., Item], *columns: list[Any], places: Any = None) -> list[Item]:
    """What `read` makes of each good row. Where it raises Unusable, the row is marked, and None holds its place."""
    items: list[Any] = []
    for place, cells in zip(places or count(), zip(*columns, strict=True), strict=False):
        try:
            items.append(None if place in batch.faults else read(*cells))
        except Unusable as error:
            batch.faults[place] = str(error)
            items.append(None)
    return items


def _refuse_blank(batch: Rows, comments: list[Comment], places: Any) -> None:
    for place, comment in zip(places, comments, strict=True):
        if not comment.text and not comment.subject:
            batch.faults.setdefault(place, "the row has no text")
