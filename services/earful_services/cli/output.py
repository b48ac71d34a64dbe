"""Results on standard output, and progress on standard error."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec

from earful.terminal import printable as printable
from earful.terminal import shown

if TYPE_CHECKING:
    from rich.progress import Progress

Columns = Sequence[str] | Mapping[str, str | Callable[[Any], object]]

TABLE_ROWS = 200
MAX_CELL_CHARACTERS = 160


def progress() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


class Results:
    """JSON Lines when piped, and a table on a terminal.

    `columns` are the table's: field names, or headings mapped to a field's dotted path or to a function of the row.
    """

    def __init__(self, columns: Columns) -> None:
        self._columns = columns if isinstance(columns, Mapping) else {name: name for name in columns}
        self._on_terminal = sys.stdout.isatty()
        self._encoder = msgspec.json.Encoder()
        self._waiting: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

    def write(self, rows: Sequence[Any]) -> None:
        if not self._on_terminal:
            sys.stdout.buffer.write(self._encoder.encode_lines(rows))
            sys.stdout.buffer.flush()
            return
        for row in rows:
            self._waiting.append(row)
            if len(self._waiting) == TABLE_ROWS:
                self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table
        from rich.text import Text

        table = Table(*(Column(name, overflow="fold") for name in self._columns), box=box.SIMPLE_HEAD, pad_edge=False)
        for row in self._waiting:
            table.add_row(*(Text(_cut(shown(_cell(row, source)))) for source in self._columns.values()))
        self._waiting.clear()
        Console().print(table)


def _cell(row: Any, source: str | Callable[[Any], object]) -> object:
    if callable(source):
        return source(row)
    for name in source.split("."):
        row = row.get(name) if isinstance(row, Mapping) else getattr(row, name, None)
    return row


def _cut(text: str) -> str:
    return text if len(text) <= MAX_CELL_CHARACTERS else f"{text[:MAX_CELL_CHARACTERS]}…"
