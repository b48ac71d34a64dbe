"""A report as a picture: each topic's volume and share of complaints, then the split."""

import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from earful.errors import Unusable
from earful.terminal import printable
from earful.themes.report import Report, Theme

MAX_TOPICS = 20
MAX_ROWS = 25
MAX_LINES = 6
_LABEL_CHARACTERS = 40
_INCHES_A_ROW = 0.3
_RED, _GREY, _INK = "#cf4a35", "#c9ced6", "#39424e"


def save(report: Report, path: Path) -> None:
    """The path's ending chooses the format: .png, .svg or .pdf."""
    if not report.overall:
        raise Unusable("no comment matches, so there is nothing to draw")
    # Labels are users' text: dollar signs in them are not mathematics, and the font lacks some scripts.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        try:
            _figure(report).savefig(path, dpi=120)
        except (OSError, ValueError) as error:
            raise Unusable(f"{path}: {error}") from None


def _figure(report: Report) -> Figure:
    whole, topics = report.overall[0], report.overall[1 : MAX_TOPICS + 1] or report.overall
    split = (report.hot_spots() or [rows[0] for rows in report.groups])[:MAX_ROWS]
    heights = [len(topics) + 3] + [12 if report.over_time else len(split) + 3] * bool(report.groups)
    figure = Figure(figsize=(11, _INCHES_A_ROW * sum(heights) + 0.5), layout="constrained")
    panels = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    panels[0].suptitle(f"{report.org}: {whole.comments:,} comments, {whole.share:.0%} complaints", fontweight="bold")
    _bars(topics, *panels[0].subplots(1, 2, sharey=True))
    if report.over_time and report.groups:
        _trend(report, panels[1].subplots())
    elif report.groups:
        title = "Where complaints are disproportionate" if report.hot_spots() else "Nothing stands out"
        panels[1].suptitle(f"{title}, by {_label(report.by)}", fontweight="bold")
        _bars(split, *panels[1].subplots(1, 2, sharey=True))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _bars(themes: list[Theme], volume: Axes, share: Axes) -> None:
    rows = np.arange(len(themes))
    volume.barh(rows, [theme.comments for theme in themes], color=_GREY)
    volume.barh(rows, [theme.complaints for theme in themes], color=_RED)
    volume.set_yticks(rows, list(map(_heading, themes)))
    volume.set(xlabel="comments (red: complaints)", ylim=(len(themes) - 0.4, -0.6))
    value, low, high, elsewhere = np.array([theme.measured() for theme in themes], float).T
    colours = [_RED if theme.flagged_by else _INK for theme in themes]
    share.hlines(rows, low, high, colours)
    share.scatter(value, rows, color=colours, clip_on=False)
    share.scatter(elsewhere, rows, marker="|", color="grey", s=120)
    key = " (tick: elsewhere)" if np.isfinite(elsewhere).any() else ""
    share.set(xlabel=f"share of complaints, 95% interval{key}", xlim=(0, 1))
    share.xaxis.set_major_formatter(PercentFormatter(1))
    share.grid(axis="x", alpha=0.3)


def _trend(report: Report, axes: Axes) -> None:
    starts, complaints = report.trend()
    shown = report.overall[1 : MAX_LINES + 1] or report.overall
    lines = [axes.plot(np.array(starts, "datetime64[D]"), complaints[it.topic], marker=".")[0] for it in shown]
    axes.set(ylabel=f"complaints a {report.by}", ylim=(0, None))
    axes.legend(lines, [_label(theme.topic) for theme in shown], frameon=False, ncols=3)


def _heading(theme: Theme) -> str:
    group = "" if theme.group is None else f"{_label(theme.group)}: "
    return f"{group}{_label(theme.topic)}{', of all its comments' * (theme.flagged_by == 'rate')}"


def _label(name: str | None) -> str:
    return "all topics" if name is None else printable(name)[:_LABEL_CHARACTERS]
