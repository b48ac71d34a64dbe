"""JSON Lines, and JSON documents: one record, a list of them, or a help desk's answer that wraps one."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from earful.errors import Unusable
from earful.intake.coercion import decoded
from earful.intake.limits import MAX_JSON_BYTES
from earful.readers.rows import BATCH_ROWS, Rows
from earful.readers.sources import Source, whole_lines

_WRAPPERS = ("tickets", "results", "records", "comments", "conversations", "audits", "articles", "data", "items")
_OWN_TEXT = {"text", "description", "body", "subject", "specversion", "id"}


def json_lines(source: Source) -> Iterator[Rows]:
    line = 1
    for block in whole_lines(_in_utf8(source, source.blocks()), b"\n"):
        rows = block.splitlines()
        places = range(line, line + len(rows))
        line += len(rows)
        if all(rows) and not any(map(bytes.isspace, rows)):
            yield Rows(rows, places)
        else:
            kept = [place for place, row in enumerate(rows) if row.strip()]
            yield Rows([rows[place] for place in kept], [places[place] for place in kept])


def json_document(source: Source) -> Iterator[Rows]:
    content = b"".join(_in_utf8(source, [source.whole(MAX_JSON_BYTES)]))
    items = items_in(content)
    line, at = 1, 0
    for first in range(0, len(items), BATCH_ROWS):
        rows, lines = list(map(bytes, items[first : first + BATCH_ROWS])), []
        for row in rows:
            start = content.find(row, at)
            line += content.count(b"\n", at, start)
            lines.append(line)
            line, at = line + row.count(b"\n"), start + len(row)
        yield Rows(rows, lines)


def items_in(document: bytes) -> list[msgspec.Raw]:
    """A document's records, each still to be parsed."""
    whole = decoded(document, list[msgspec.Raw] | dict[str, msgspec.Raw], MAX_JSON_BYTES)
    if isinstance(whole, list):
        return whole
    if _OWN_TEXT.isdisjoint(whole):
        for key in _WRAPPERS:
            if key in whole and memoryview(whole[key])[0] == ord("["):
                return items_in(bytes(whole[key]))
    return [msgspec.Raw(document.strip())]


def is_json_lines(head: bytes) -> bool:
    """Whether the first lines hold a record each. One of them may be broken."""
    lines = head.split(b"\n", 20)[:20]
    for line in () if lines[0].rstrip().endswith((b"[", b"{")) else lines:
        with suppress(Unusable):
            if line.startswith(b"{") and items_in(line) == [msgspec.Raw(line.strip())]:
                return True
    return False


def _in_utf8(source: Source, blocks: Iterable[bytes]) -> Iterable[bytes]:
    source.encoding = source.encoding or json.detect_encoding(source.head)
    if source.encoding in ("utf-8", "utf-8-sig"):
        return blocks
    return (text.encode(errors="surrogateescape") for text in source.texts(blocks))
