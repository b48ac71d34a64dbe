"""CSV and its kin. A broken quote costs the line that it is on, and none of those after it."""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from earful.intake.limits import MAX_RECORD_BYTES
from earful.readers.names import known_count
from earful.readers.rows import Kind, Rows
from earful.readers.sources import Source, whole_lines
from earful.readers.tables import HEADER_WITHIN_ROWS, header_place, under_header

_DELIMITERS = (",", ";", "\t", "|")
# No text holds this, so each line of a file with one column is one cell, commas and all.
_NO_DELIMITER = "\x1f"


def delimited_rows(source: Source, kind: Kind, mapping: Mapping[str, str]) -> Iterator[Rows]:
    delimiter, _ = dialect(source.opening, kind, mapping)
    return under_header(_parsed(source, delimiter), kind, mapping)


def dialect(opening: str, kind: Kind, mapping: Mapping[str, str]) -> tuple[str, list[str]]:
    """The delimiter that gives the likeliest header, and that header."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    headers = {}
    for delimiter in _DELIMITERS:
        rows = list(
            islice(
                csv.reader(io.StringIO(opening[: 2**16], newline=""), delimiter=delimiter, skipinitialspace=True),
                HEADER_WITHIN_ROWS,
            )
        )
        place = header_place(rows, kind, mapping)
        headers[delimiter] = [] if place is None else rows[place]
    known = {delimiter: known_count(header, kind, mapping) for delimiter, header in headers.items()}
    best = max(headers, key=lambda one: (known[one] > 0 and len(headers[one]) > 1, known[one], len(headers[one])))
    return best if len(headers[best]) > 1 else _NO_DELIMITER, headers[best]


def _parsed(source: Source, delimiter: str) -> Iterator[Rows]:
    newline = "\r" if source.head.count(b"\r") > 2 * source.head.count(b"\n") else "\n"
    waiting: list[str] = []
    line = 1
    for block in chain(whole_lines(source.texts(), newline), [""]):
        lines = waiting + io.StringIO(block, newline="").readlines()
        batch, used = _rows_in(lines, delimiter, line, more_follows=bool(block))
        waiting, line = lines[used:], line + used
        if batch.rows:
            yield batch


def _rows_in(lines: list[str], delimiter: str, first_line: int, more_follows: bool) -> tuple[Rows, int]:
    """The rows, and how many lines they took. A row that goes on into the next block is left."""
    rows: list[list[str]] = []
    starts, faults, used = [], {}, 0
    while used < len(lines):
        resumed = used
        reader = csv.reader(
            map(lines.__getitem__, range(used, len(lines))), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                rows.append(row)
                starts.append(first_line + used)
                used = resumed + reader.line_num
        except csv.Error as error:
            if more_follows and "end of data" in str(error):
                break
            row, fault = _lone_line(lines[used], delimiter)
            if fault:
                faults[len(rows)] = fault
            rows.append(row)
            starts.append(first_line + used)
            used += 1
    return Rows(rows, starts, faults=faults), used


def _lone_line(line: str, delimiter: str) -> tuple[list[str], str | None]:
    if len(line) > MAX_RECORD_BYTES:
        return [line[:1000]], f"the row is over {MAX_RECORD_BYTES:,} bytes"
    # A quote that closes before its cell ends, as in `"Great" service`, is part of the text.
    reader = csv.reader([line, ""], delimiter=delimiter, skipinitialspace=True)
    row = next(reader)
    if reader.line_num == 1:
        return row, None
    return line.rstrip("\r\n").split(delimiter), "a quote is opened and never closed"
