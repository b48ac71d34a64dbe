"""Routed comments as a table that grows a line at a time."""

from collections.abc import Sequence

import msgspec
from rich.console import Console
from rich.text import Text

from earful.events import COMPLIMENTS, FIXED_ROUTES, REVIEW, Routed
from earful.terminal import printable

NEWEST_ROWS = 20

_WIDTHS = {"org": 10, "route": 18, "priority": 8}
_ROUTE_STYLES = dict.fromkeys(FIXED_ROUTES, "dim") | {COMPLIMENTS: "green", REVIEW: "yellow"}
_PRIORITY_STYLES = {"urgent": "bold red", "high": "red", "low": "dim"}
_MAX_TEXT_CHARACTERS = 240
_ROUTED = msgspec.json.Decoder(Routed)


class Ticker:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._console.print("".join(name.ljust(width + 1) for name, width in _WIDTHS.items()) + "comment", style="bold")

    def show(self, values: Sequence[bytes | None], *, newest_only: bool = False) -> None:
        if newest_only and len(values) > NEWEST_ROWS:
            self._console.print(f"… and {len(values) - NEWEST_ROWS:,} more", style="dim")
            values = values[-NEWEST_ROWS:]
        for value in values:
            try:
                self._show(_ROUTED.decode(value or b""))
            except ValueError:
                self._console.print("(a record that is not a routed comment)", style="dim")

    def _show(self, routed: Routed) -> None:
        styles = ("dim", _ROUTE_STYLES.get(routed.route, "bold cyan"), _PRIORITY_STYLES.get(routed.priority, ""))
        start = Text()
        for (name, width), style in zip(_WIDTHS.items(), styles, strict=True):
            cell = Text(printable(getattr(routed, name)), style)
            cell.truncate(width, overflow="ellipsis", pad=True)
            start += cell + " "
        text = routed.comment.text
        said = Text(printable(text[:_MAX_TEXT_CHARACTERS]) + "…" * (len(text) > _MAX_TEXT_CHARACTERS))
        if routed.reasons:
            said.append(f"  [{printable(', '.join(routed.reasons))}]", "dim")
        for line in said.wrap(self._console, max(20, self._console.width - start.cell_len)) or [said]:
            self._console.print(start + line, soft_wrap=True)
            start = Text(" " * start.cell_len)
