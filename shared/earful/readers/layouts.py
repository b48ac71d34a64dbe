"""Rows under a header, as comments and records. The work is done a column at a time."""

import re
from collections.abc import Callable, Sequence
from itertools import repeat
from operator import or_
from typing import Any

from earful.errors import Unusable
from earful.events import Comment
from earful.intake.coercion import (
    COMMENT_KEYS,
    FEEDBACK_KEYS,
    Record,
    as_comment,
    as_list,
    as_source,
    as_string,
    as_truth,
    decoded,
    with_custom,
)
from earful.intake.dates import all_iso, day_comes_first, iso_date
from earful.readers import helpdesks
from earful.readers.markup import without_markup
from earful.readers.names import fields_of, listed, matched, plain
from earful.readers.rows import Kind, Options

Column = Sequence[Any]

MAX_COLUMNS = 2000

_CABIN = re.compile(r"(?i)eco|bus|first|prem|coach|club|main|standard|upper|[a-z]?$")
_BLANK = Comment("")


class Layout:
    """What each column of one table means. Raises Unusable if that is unclear."""

    def __init__(
        self, names: Sequence[str], first: Sequence[Any], kind: Kind, options: Options, note: Callable[[str], None]
    ) -> None:
        if len(names) > MAX_COLUMNS:
            raise Unusable(f"it has over {MAX_COLUMNS:,} columns")
        self._names = [
            name if name and name not in names[:place] else f"{name or 'column'} {place + 1}"
            for place, name in enumerate(names)
        ]
        self._note = note
        self._day_first = options.day_first
        self._is_export = helpdesks.is_export(names)
        self._is_conversation = helpdesks.is_conversation(names)
        self.may_be_unpublished = self._is_conversation or helpdesks.is_knowledge_base(names)
        self._places = places = matched(names, kind, options.mapping)
        if kind != "articles":
            if helpdesks.is_knowledge_base(names):
                raise Unusable("it holds help articles, not comments; give it to `earful articles` or --articles")
            self._settle(first, options)
        text = fields_of(kind)[0]
        if text not in places and not (kind == "labels" and "id" in places and FEEDBACK_KEYS & places.keys()):
            raise Unusable(f"no column holds the {text}. It has {listed(names)}. Name one with --map {text}=COLUMN")
        if self._is_export and kind == "comments" and options.historical is None:
            note("it is a help desk's export, so its comments get no reply. If they are new, use --live")
        self._custom = [place for place in range(len(names)) if place not in places.values()]
        self._status = next((place for place in self._custom if plain(names[place]) == "status"), None)

    def comments(self, rows: Sequence[Sequence[Any]], all_strings: bool) -> list[Comment]:
        """One for each row, yet to pass the gate."""
        table = list(zip(*rows, strict=True))
        written: dict[str, Column] = {key: table[place] for key, place in self._places.items() if key in COMMENT_KEYS}
        if not all_strings:
            written = {
                key: column if key in ("fields", "employees") else _strings(column) for key, column in written.items()
            }
        read = {key: self._column(key, column) for key, column in written.items()}
        read.setdefault("text", [""] * len(rows))
        if self._is_export:
            read["historical"] = [True] * len(rows)
        elif self._status is not None:
            finished = _by_value(_strings(table[self._status]), helpdesks.is_finished)
            read["historical"] = list(map(or_, finished, read.get("historical") or repeat(False)))
        if self._custom:
            custom: list[Record] = [{} for _ in rows]
            for place in self._custom:
                name = self._names[place]
                for fields, cell in zip(custom, table[place], strict=True):
                    if cell or cell == 0:
                        fields[name] = cell.strip() if all_strings else cell
            read["fields"] = [fields or None for fields in custom]
        keys = Comment.__struct_fields__
        last = max(map(keys.index, read))
        comments = list(map(Comment, *(read.get(key) or repeat(getattr(_BLANK, key)) for key in keys[: last + 1])))
        self._complete(comments, written, read)
        return comments

    def records(self, rows: Sequence[Sequence[Any]]) -> list[Record]:
        """The matched cells of each row, under their fields' names."""
        columns = {key: [row[place] for row in rows] for key, place in self._places.items()}
        for key in columns.keys() & {"id", "org"}:
            columns[key] = self._column(key, _strings(columns[key]))
        if "at" in columns:
            times = _strings(columns["at"])
            columns["at"] = [read or time for read, time in zip(self._dates(times), times, strict=True)]
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    def _settle(self, first: Sequence[Any], options: Options) -> None:
        """The names that mean one thing in one file and another in the next."""
        places, plains = self._places, list(map(plain, self._names))
        if "origin" in places and "origin" not in options.mapping and helpdesks.is_salesforce(self._names):
            places.setdefault("source", places.pop("origin"))
        # In a labelled file, `class` is often the label, which must not become a feature.
        cabin = None if "service_class" in options.mapping or not first else places.get("service_class")
        if cabin is not None and plains[cabin] == "class" and not _CABIN.match(str(first[cabin]).strip()):
            del places["service_class"]
        if "from" in plains and plains.index("from") not in places.values():
            is_journey = "to" in plains and not (first and "@" in str(first[plains.index("from")]))
            for key, name in {"origin": "from", "destination": "to"}.items() if is_journey else [("sender", "from")]:
                if key not in options.mapping:
                    places.setdefault(key, plains.index(name))
        if "text" not in places and "text" not in options.mapping:
            if "complaint" in places and first and " " in str(first[places["complaint"]]).strip():
                places["text"] = places.pop("complaint")
            elif "full_text" in places:
                places["text"] = places.pop("full_text")
            elif self._is_export and "subject" in places:
                places["text"] = places.pop("subject")

    def _column(self, key: str, cells: Column) -> list[Any]:
        match key:
            case "text" if self._is_export:
                return list(map(without_markup, cells))
            case "text":
                return list(cells)
            case "id" if self._is_conversation:
                return [f"comment-{cell.strip()}" if cell else "" for cell in cells]
            case "id" | "org":
                return list(map(str.strip, cells))
            case "date":
                return self._dates(cells)
            case "employees":
                return [as_list(cell, ";|\n") or () for cell in cells]
            case "source":
                numbered = helpdesks.FRESHDESK_SOURCES if self._is_export else {}
                return _by_value(cells, lambda cell: as_source(numbered.get(cell, cell)) or ("other" if cell else None))
            case "automated":
                return _by_value(cells, lambda cell: bool(as_truth(cell)))
            case "historical":
                return _by_value(cells, lambda cell: bool(cell) and as_truth(cell) is not False)
            case "fields":
                return [None] * len(cells)
        return [cell.strip() or None for cell in cells]

    def _dates(self, cells: Column) -> list[Any]:
        if all_iso(cells):
            return list(cells)
        if self._day_first is None:
            self._day_first = day_comes_first(set(cells))
        dates = _by_value(cells, lambda cell: iso_date(cell, self._day_first))
        unread = {cell for cell, date in zip(cells, dates, strict=True) if date is None}
        if any(iso_date(cell, True) or iso_date(cell, False) for cell in unread):
            self._note(
                "it is unclear whether day or month comes first in its dates, so they are kept as written, in "
                "`fields`. Say which with --dates day-first or --dates month-first"
            )
        return dates

    def _complete(self, comments: list[Comment], written: dict[str, Column], read: dict[str, list[Any]]) -> None:
        """A cell that could not be read is kept as a custom field."""
        for key, unread in (("date", None), ("source", "other"), ("fields", None)):
            if key in written and (key == "fields" or unread in read[key]):
                for comment, cell in zip(comments, written[key], strict=True):
                    if key == "fields":
                        with_custom(comment, _custom_fields(cell))
                    elif getattr(comment, key) == unread and cell.strip().lower() not in ("", unread):
                        with_custom(comment, {key: cell})


def _strings(cells: Column) -> list[str]:
    return [cell if type(cell) is str else str(cell) if type(cell) is bool else as_string(cell) or "" for cell in cells]


def _by_value(cells: Column, read: Callable[[str], Any]) -> list[Any]:
    readings = {cell: read(cell.strip()) for cell in set(cells)}
    return list(map(readings.__getitem__, cells))


def _custom_fields(cell: Any) -> Record:
    try:
        value = decoded(cell.encode(errors="surrogatepass")) if isinstance(cell, str) else cell
    except Unusable:
        value = cell
    return as_comment({"text": "", "fields": value or None}).fields or {}
