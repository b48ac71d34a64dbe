"""What CSV files and workbooks share: finding the header, and making every row as wide as it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter

from earful.readers.names import known_count
from earful.readers.rows import Kind, Rows

HEADER_WITHIN_ROWS = 30


def header_place(rows: Sequence[Sequence[str]], kind: Kind, mapping: Mapping[str, str]) -> int | None:
    """A title or a note above the header is narrower than it, or has fewer of the usual names."""
    rows = rows[:HEADER_WITHIN_ROWS]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(widths):
        return None
    known = [known_count(row, kind, mapping) for row in rows]
    last = widths.index(max(widths))
    if max(widths) == 1:
        return next((place for place, count in enumerate(known[: last + 5]) if count), last)
    best = max(range(last + 1), key=lambda place: (known[place] > 0 and widths[place] > 1, known[place], -place))
    return best if known[best] else next(place for place, width in enumerate(widths) if 2 * width > max(widths))


def under_header(batches: Iterable[Rows], kind: Kind, mapping: Mapping[str, str]) -> Iterator[Rows]:
    """Rows of cells as they were read, as rows under their header. The first batch comes even if it has none."""
    header: list[str] | None = None
    for batch in batches:
        first = 0
        if header is None:
            if (place := header_place(batch.rows, kind, mapping)) is None:
                continue
            header, first = batch.rows[place], place + 1
        batch.header = tuple(name.strip() for name in header)
        if (
            first
            or batch.faults
            or set(map(len, batch.rows)) != {len(header)}
            or header in batch.rows
            or not all(map(str.strip, map(itemgetter(0), batch.rows)))
        ):
            _tidy(batch, header, first)
        yield batch


def _tidy(batch: Rows, header: list[str], first: int) -> None:
    rows: list[list[str]] = []
    lines, faults, width = [], {}, len(header)
    for place in range(first, len(batch.rows)):
        row = batch.rows[place]
        # Exports that were joined end to end repeat their header.
        if not any(map(str.strip, row)) or (row == header and width > 1):
            continue
        if place in batch.faults:
            faults[len(rows)] = batch.faults[place]
        elif any(map(str.strip, row[width:])):
            faults[len(rows)] = f"the row has {len(row)} cells and the header has {width}; is a cell's quote missing?"
        elif len(row) != width:
            row = row[:width] + [""] * (width - len(row))
        rows.append(row)
        lines.append(batch.lines[place])
    batch.rows, batch.lines, batch.faults = rows, lines, faults
