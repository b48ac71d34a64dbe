"""Reports as flat records, for JSON Lines and for a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator
from typing import IO, Any

from msgspec.structs import asdict

from earful.terminal import printable
from earful.themes.report import Report, Theme

COLUMNS = ("org", "by", *Theme.__struct_fields__[:-1], "flagged", "examples")


def records(report: Report) -> Iterator[dict[str, Any]]:
    for theme in report.themes():
        record = {name: _rounded(value) for name, value in asdict(theme).items()}
        record |= {"org": report.org, "by": report.by, "flagged": theme.flagged_by is not None}
        record["examples"] = [{"id": example.id, "text": example.text} for example in theme.examples]
        yield {name: record[name] for name in COLUMNS}


def write_csv(reports: Iterable[Report], file: IO[str]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for record in (record for report in reports for record in records(report)):
        record["examples"] = " | ".join(example["text"] for example in record["examples"])
        writer.writerow(_as_text(printable(cell)) if isinstance(cell, str) else cell for cell in record.values())


def _as_text(cell: str) -> str:
    """An apostrophe stops a formula even in a spreadsheet that trims spaces, and nothing reads this file back."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def _rounded(value: object) -> object:
    return float(f"{value:.4g}") if isinstance(value, float) else value
