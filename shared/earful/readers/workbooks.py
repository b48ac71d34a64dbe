"""Excel and OpenDocument workbooks. Every visible sheet is read."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import count, islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from earful.errors import Unusable
from earful.intake.coercion import as_string
from earful.intake.limits import MAX_DOCUMENT_BYTES, MAX_WORKBOOK_BYTES
from earful.readers.rows import BATCH_ROWS, Kind, Rows
from earful.readers.sources import Source
from earful.readers.tables import under_header


def workbook_rows(source: Source, kind: Kind, mapping: Mapping[str, str]) -> Iterator[Rows]:
    content = io.BytesIO(source.whole(MAX_DOCUMENT_BYTES))
    try:
        if source.head.startswith(b"PK"):
            if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > MAX_WORKBOOK_BYTES:
                raise Unusable(f"it unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
            content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                yield from under_header(_cells(workbook, sheet.name), kind, mapping)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise Unusable("it is not a workbook, or is damaged or locked with a password") from None


def _cells(workbook: CalamineWorkbook, name: str) -> Iterator[Rows]:
    sheet = workbook.get_sheet_by_name(name)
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
