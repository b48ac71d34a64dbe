"""Bad rows, kept in a file that can be mended and read again. Their secrets are masked."""

import csv
import os
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import msgspec

from earful.intake.masking import mask, mask_value
from earful.readers.rows import BadRow

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


class Repairs:
    """The file is made when the first row comes. Its name is `stem()` with a suffix that suits the rows."""

    def __init__(self, stem: Callable[[], Path]) -> None:
        self.path: Path | None = None
        self._stem = stem
        self._file: TextIO | None = None
        self._header: tuple[str, ...] | None = None

    def keep(self, bad: BadRow) -> None:
        if bad.row is None:
            return
        if self._file is None:
            path = Path(f"{self._stem()}.{'csv' if bad.header else 'jsonl'}")
            path.parent.mkdir(parents=True, exist_ok=True)
            handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            self._file = os.fdopen(handle, "w", encoding="utf-8", errors="surrogateescape", newline="")
            self.path = path
        if bad.header:
            rows = [bad.row] if bad.header == self._header else [bad.header, bad.row]
            csv.writer(self._file).writerows([inert(mask(cell)) for cell in row] for row in rows)
            self._header = bad.header
        elif isinstance(bad.row, bytes):
            self._file.write(" ".join(_masked_json(bad.row).split("\n")) + "\n")

    def close(self) -> None:
        if self._file:
            self._file.close()


def _masked_json(line: bytes) -> str:
    try:
        return msgspec.json.encode(mask_value(msgspec.json.decode(line))).decode()
    except (ValueError, RecursionError):
        return mask(line.decode(errors="surrogateescape"))


def inert(cell: str) -> str:
    """A cell for a CSV file. A spreadsheet would run one that looks like a formula."""
    return f" {cell}" if cell.startswith(_FORMULA_SIGNS) else cell
