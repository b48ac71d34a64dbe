"""Files that are text and nothing more: a letter, a comment a line, a help page."""

import re
from collections.abc import Iterator
from itertools import chain, count
from pathlib import PurePath

from earful.intake.coercion import Record
from earful.intake.limits import MAX_RECORD_BYTES
from earful.readers.markup import html_page
from earful.readers.rows import Format, Kind, Rows, batched
from earful.readers.sources import Source, whole_lines

_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n", re.DOTALL)
_SETTING = re.compile(r"(?m)^(title|url|id):[ \t]*(.*)$")
_HEADING = re.compile(r"\s*(?:# +(.+)|(.+)\n=+)(?:\n|\Z)")


def prose_rows(source: Source, kind: Kind, format: Format) -> Iterator[Rows]:
    if format == "lines":
        lines = chain.from_iterable(block.removesuffix("\n").split("\n") for block in whole_lines(source.texts(), "\n"))
        return batched((at, len(line), {"text": line.strip()}) for at, line in zip(count(1), lines) if line.strip())
    text = re.sub(r"\r\n?", "\n", "".join(source.texts([source.whole(MAX_RECORD_BYTES)])))
    record: Record = {"id": source.name}
    if format == "html":
        record["title"], text = html_page(text)
    if kind != "articles":
        return iter([Rows([{"text": text.strip()}], [1])])
    if front := _FRONT_MATTER.match(text):
        record |= {key: value.strip().strip("\"'") for key, value in _SETTING.findall(front[1])}
        text = text[front.end() :]
    if not record.get("title") and (heading := _HEADING.match(text)):
        record["title"], text = re.sub(r"<[^<>]*>", "", heading[1] or heading[2]).strip(" #"), text[heading.end() :]
    record["title"] = record.get("title") or re.sub("[-_]", " ", PurePath(source.name).stem)
    return iter([Rows([record | {"body": text.strip()}], [1])])
