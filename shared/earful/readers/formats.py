"""Telling a file's format, by its name or else by how it begins, and reading it as rows."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from earful.errors import Unusable
from earful.readers.delimited import delimited_rows, dialect
from earful.readers.json_files import is_json_lines, json_document, json_lines
from earful.readers.names import known_count
from earful.readers.rows import Format, Kind, Options, Rows
from earful.readers.sources import Source

STANDARD_INPUT = "-"

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".html", ".htm"), "html"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    ".eml": "mail",
    ".mbox": "mbox",
}
_HEADER_LINES = re.compile(r"(?:[!-9;-~]{1,76}:.*\n(?:[ \t].*\n)*){2,}")
_MAIL_HEADER = re.compile(r"(?im)^(?:from:.*@|received:|message-id:|return-path:|mime-version:)")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")


def rows_of(source: Source, kind: Kind, options: Options) -> Iterator[Rows]:
    if not source.head.strip():
        return iter(())
    match format := options.format or format_of(source, kind, options):
        case "csv":
            return delimited_rows(source, kind, options.mapping)
        case "jsonl":
            return json_lines(source)
        case "json":
            return json_document(source)
        case "workbook":
            from earful.readers.workbooks import workbook_rows

            return workbook_rows(source, kind, options.mapping)
        case "mail" | "mbox":
            from earful.readers.mail.boxes import mail_rows

            return mail_rows(source, many=format == "mbox")
        case _:
            from earful.readers.prose import prose_rows

            return prose_rows(source, kind, format)


def format_of(source: Source, kind: Kind, options: Options) -> Format:
    path = PurePath(source.name.lower().removesuffix(".gz"))
    if source.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if _SUFFIXES.get(path.suffix) in ("mail", "mbox"):
        return _SUFFIXES[path.suffix]
    opening = source.opening.lstrip()
    if opening.startswith("%PDF") or len(_CONTROLS.findall(opening[:1000])) > 2 + len(opening[:1000]) // 50:
        raise Unusable("it is not in a format that Earful reads: a table, a workbook, JSON, mail, HTML or text")
    if path.suffix in _SUFFIXES:
        return _SUFFIXES[path.suffix]
    if re.match(r"\[\s*[{\]]", opening):
        return "json"
    if path.suffix in (".jsonl", ".ndjson"):
        return "jsonl"
    if opening.startswith("{") or path.suffix == ".json":
        return "jsonl" if is_json_lines(opening.encode()) else "json"
    first, _, rest = opening.partition("\n")
    is_mbox = first.startswith("From ")
    if (headers := _HEADER_LINES.match(rest if is_mbox else opening)) and _MAIL_HEADER.search(headers[0]):
        return "mbox" if is_mbox else "mail"
    header = dialect(opening, kind, options.mapping)[1]
    # A letter may open with "Comment, please", so one of the usual names is not enough.
    is_lone_name = source.name == STANDARD_INPUT and first.strip().lower() in ("text", "comment", "comments")
    is_terse = len(header) > 1 and all(len(name.split()) < 4 for name in header) and path.suffix != ".txt"
    if options.mapping or is_lone_name or known_count(header, kind, {}) >= 2 - is_terse:
        return "csv"
    return "lines" if source.name == STANDARD_INPUT else "text"
