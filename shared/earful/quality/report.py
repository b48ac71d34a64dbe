"""Prints a bundle's record, or an evaluation, for a person at a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from earful.terminal import printable, shown

CHART_LINES: Final = 8
CHART_COLUMNS: Final = 60
_RATES: Final = ("accuracy", "precision", "recall", "f1", "roc_auc", "pr_auc")
_BARS: Final = " ▁▂▃▄▅▆▇█"

Record = Mapping[str, Any]


def show(record: Record, console: Console) -> None:
    """Sections that the record lacks are left out."""
    for section in _sections(record):
        console.print(section)


def fitness_curve(record: Record) -> Record | None:
    curve: Record | None = record.get("learners", {}).get("evolve", {}).get("fitness")
    return curve


def _sections(record: Record) -> Iterator[Table | Text]:
    headings: Sequence[str]
    if heads := record.get("heads"):
        rows = ((head, it["source"], it.get("why") or it.get("weights")) for head, it in heads.items())
        yield _table(f"Heads (method {record.get('method')})", ("head", "source", "weights, or why not its own"), rows)
    if metrics := record.get("metrics"):
        headings = ("", "comments", "accuracy", "precision", "recall", "F1", "ROC AUC", "PR AUC")
        yield _table("Quality, cross-validated" if "learners" in record else "Quality", headings, _quality(metrics))
    if (review := record.get("review")) and review["comments"]:
        yield Text(
            f"{review['coverage']:.1%} of comments are routed without review (threshold {review['threshold']:.2f}), "
            f"and {review['precision'] or 0:.1%} of those rightly. "
            f"At 90% precision, {review['coverage_at_90']:.1%} would be.\n"
        )
    if gate := record.get("gate"):
        headings = ("head", "comments", "accuracy", "champion's", "Brier score", "champion's")
        compared = (
            (
                head,
                it["comments"],
                *(it[side][rate] for rate in ("accuracy", "brier") for side in ("challenger", "champion")),
            )
            for head, it in gate["heads"].items()
        )
        yield _table(f"{'Accepted' if gate['accepted'] else 'Refused'}: {gate['reason']}", headings, compared)
    if labellers := record.get("labellers"):
        headings = ("labeller", "head", "comments", "precision", "recall", "model's precision", "model's recall")
        measured = (
            (labeller, head, it["comments"], it["precision"], it["recall"], *it["model"].values())
            for labeller, its_heads in labellers.items()
            for head, it in its_heads.items()
        )
        yield _table("Labellers, against the others' consensus", headings, measured)
    for title, key in ("Data", "data"), ("Articles", "ranker"):
        if found := record.get(key):
            counts = ((name.replace("_", " "), value) for name, value in found.items() if name != "classes")
            yield _table(title, ("", ""), counts)
    if curve := fitness_curve(record):
        yield _chart(curve)


def _quality(metrics: Record) -> Iterator[Sequence[object]]:
    for head, whole in metrics.items():
        classes = whole["classes"] if head in ("department", "topics") else {}
        for name, it in (head, whole), *((f"· {name}", it) for name, it in classes.items()):
            yield name, it["comments"], *(it[rate] for rate in _RATES)


def _table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    columns = (Column(heading, overflow="fold") for heading in headings)
    heading = Text(printable(title), "bold")
    table = Table(*columns, title=heading, title_justify="left", box=box.SIMPLE_HEAD, show_header=any(headings))
    table.min_width = len(title)
    for row in rows:
        table.add_row(*(Text(shown(value)) for value in row))
    return table


def _chart(curve: Record) -> Text:
    """The best genome's fitness, as bars of eight steps a line."""
    generations = np.linspace(0, curve["generation"][-1], CHART_COLUMNS)
    best = np.interp(generations, curve["generation"], curve["best"])
    heights = 1 + (best - best.min()) / max(np.ptp(best), 1e-9) * (8 * CHART_LINES - 1)
    labels = {CHART_LINES - 1: f"{best.max():.3f}", 0: f"{best.min():.3f}"}
    chart = Text.assemble(("Fitness of the best genome\n", "bold"))
    for line in reversed(range(CHART_LINES)):
        bars = "".join(_BARS[step] for step in np.rint(heights - 8 * line).clip(0, 8).astype(int))
        chart.append(f"{labels.get(line, ''):>8} │{bars}\n")
    return chart.append(" " * 10 + "0" + f"{generations[-1]:,.0f} generations".rjust(CHART_COLUMNS - 1))
