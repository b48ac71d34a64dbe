"""What every format is read into, and what a reading can be told."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, Literal

from msgspec import Struct, field

Kind = Literal["comments", "labels", "articles"]
Format = Literal["csv", "json", "jsonl", "workbook", "mail", "mbox", "text", "lines", "html", "markdown"]

BATCH_ROWS: Final = 4096
BATCH_BYTES: Final = 2**20


class Options(Struct, frozen=True):
    """`org` replaces the organisation that a file names; with `other_orgs_refused`, such rows are refused instead."""

    org: str | None = None
    other_orgs_refused: bool = False
    mapping: Mapping[str, str] = field(default_factory=dict)
    format: Format | None = None
    encoding: str | None = None
    day_first: bool | None = None
    historical: bool | None = None


class Rows(Struct):
    """A stretch of a file. A row is a list of cells if there is a `header`, else a line of JSON or a record.

    `lines` has the line on which each row begins. `faults` has the reason for each place that could not be read.
    """

    rows: list[Any]
    lines: Sequence[int]
    header: tuple[str, ...] | None = None
    faults: dict[int, str] = field(default_factory=dict)
    sheet: str | None = None


class BadRow(Struct):
    line: int
    reason: str
    row: Any
    header: tuple[str, ...] | None
    sheet: str | None

    def where(self, file: str) -> str:
        return f"{file}[{self.sheet}]:{self.line}" if self.sheet else f"{file}:{self.line}"


def batched(records: Iterable[tuple[int, int, dict[str, Any] | str]]) -> Iterator[Rows]:
    """Rows from each record's line, size in bytes, and the record or the reason that there is none."""
    rows: list[Any] = []
    lines: list[int] = []
    faults: dict[int, str] = {}
    held = 0
    for line, size, record in records:
        if isinstance(record, str):
            faults[len(rows)] = record
        rows.append(None if isinstance(record, str) else record)
        lines.append(line)
        held += size
        if held >= BATCH_BYTES or len(rows) == BATCH_ROWS:
            yield Rows(rows, lines, faults=faults)
            rows, lines, faults, held = [], [], {}, 0
    if rows:
        yield Rows(rows, lines, faults=faults)
