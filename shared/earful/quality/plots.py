"""A record's curves as one figure: ROC, precision and recall, coverage, and evolution's fitness."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from earful.errors import Unusable
from earful.quality.report import fitness_curve


class _Panel(NamedTuple):
    title: str
    across: str
    up: str
    lines: dict[str, list[list[float]]]


def figure(record: Mapping[str, Any]) -> Figure:
    curves = {head: its["curves"] for head, its in record.get("metrics", {}).items() if its["curves"]}
    coverage, fitness = record.get("review", {}).get("curve"), fitness_curve(record)
    panels = [
        _Panel("ROC", "false positive rate", "true positive rate", {head: it["roc"] for head, it in curves.items()}),
        _Panel("Precision and recall", "recall", "precision", {head: it["pr"] for head, it in curves.items()}),
        _Panel("Routing", "share routed without review", "precision", {"routes": coverage} if coverage else {}),
    ]
    if fitness:
        lines = {name: [fitness["generation"], fitness[name]] for name in ("best", "mean")}
        panels.append(_Panel("Evolution", "generation", "fitness", lines))
    drawn = Figure(figsize=(4 * len(panels), 3.6), layout="constrained")
    for axes, panel in zip(drawn.subplots(1, len(panels)), panels, strict=True):
        axes.set(title=panel.title, xlabel=panel.across, ylabel=panel.up)
        axes.grid(alpha=0.3)
        for name, (across, up) in panel.lines.items():
            axes.plot(across, up, label=name)
        if panel.lines:
            axes.legend(frameon=False)
    return drawn


def save(record: Mapping[str, Any], path: Path | str) -> None:
    """The path's ending chooses the format: .png, .svg or .pdf."""
    try:
        figure(record).savefig(path, dpi=120)
    except (OSError, ValueError) as error:
        raise Unusable(f"{path}: {error}") from None


def svg(record: Mapping[str, Any]) -> str:
    """An `<svg>` element. It holds none of the organisation's labels, so it is safe in a page."""
    drawn = io.StringIO()
    figure(record).savefig(drawn, format="svg", metadata={"Date": None})
    return drawn.getvalue()[drawn.getvalue().index("<svg") :]
