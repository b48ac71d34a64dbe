"""Excel and OpenDocument workbooks. Every visible sheet is read."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from datetime import date
from functools import partial, reduce
from itertools import count, islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from earful.errors import Unusable
from earful.intake.coercion import as_string
from earful.intake.limits import MAX_DOCUMENT_BYTES, MAX_WORKBOOK_BYTES
from earful.readers.rows import BATCH_ROWS, Kind, Rows
from earful.readers.sources import BLOCK_BYTES, Source, whole_lines
from earful.readers.tables import under_header

MAX_SHEET_CELLS = 20_000_000

_CELL = re.compile(rb"""\sr\s?=\s?["']([A-Za-z]{0,9})(\d{1,12})["']""")


def workbook_rows(source: Source, kind: Kind, mapping: Mapping[str, str]) -> Iterator[Rows]:
    content = io.BytesIO(source.whole(MAX_DOCUMENT_BYTES))
    try:
        if source.head.startswith(b"PK"):
            _check_size(zipfile.ZipFile(content))
            content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                yield from under_header(_cells(workbook, sheet.name), kind, mapping)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise Unusable("it is not a workbook, or is damaged or locked with a password") from None


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise Unusable(f"it unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
    # Calamine makes room for every cell up to the furthest, and ends the process if it cannot.
    for part in archive.infolist():
        rows = columns = 0
        with archive.open(part) as file:
            for block in whole_lines(iter(partial(file.read, BLOCK_BYTES), b""), b">"):
                letters, numbers = zip(*_CELL.findall(block), (b"", b"0"), strict=True)
                columns = max(columns, *(_column_number(column) for column in set(letters)))
                rows = max(rows, *map(int, set(numbers)))
        if rows * columns > MAX_SHEET_CELLS:
            raise Unusable(f"a sheet spans over {MAX_SHEET_CELLS:,} cells; delete any stray ones, or save it as CSV")


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter % 32, letters, 0)


def _cells(workbook: CalamineWorkbook, name: str) -> Iterator[Rows]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return
    rows = sheet.iter_rows()
    for line in count(1, BATCH_ROWS):
        batch = [[cell if type(cell) is str else _written(cell) for cell in row] for row in islice(rows, BATCH_ROWS)]
        if not batch:
            return
        yield Rows(batch, range(line, line + len(batch)), sheet=name)


def _written(cell: Any) -> str:
    if isinstance(cell, date):
        return cell.isoformat()
    return str(cell).lower() if isinstance(cell, bool) else as_string(cell) or str(cell)
