"""Line charts as coordinates, for a template to draw. matplotlib would take longer than a page may, and its SVG
needs inline styles, which the content security policy forbids."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_MOST_STEPS = 5

Curve = Sequence[Sequence[float]]


class Chart(NamedTuple):
    """`lines` are SVG points in a box of 100 by 100. The ticks are evenly spaced from edge to edge, top first."""

    lines: dict[str, str]
    across: Sequence[str]
    up: list[str]


def line_chart(
    curves: Mapping[str, Curve], across: Sequence[str], span: tuple[float, float], form: str = ",g", floor: bool = False
) -> Chart:
    """Each curve is its values across, which lie within `span`, and up. With `floor`, the scale starts at zero."""
    heights = [height for _, up in curves.values() for height in up]
    ticks = _ticks(0 if floor else min(heights), max(*heights, floor))
    (left, right), bottom, top = span, ticks[0], ticks[-1]
    lines = {
        name: " ".join(
            f"{100 * (x - left) / (right - left or 1):.1f},{100 * (top - y) / (top - bottom):.1f}"
            for x, y in zip(*curve, strict=True)
        )
        for name, curve in curves.items()
    }
    return Chart(lines, across, [format(tick, form) for tick in reversed(ticks)])


def _ticks(lowest: float, highest: float) -> list[float]:
    """Round numbers that enclose the range."""
    lowest = lowest if lowest < highest else highest - 1
    least_step = (highest - lowest) / _MOST_STEPS
    power = 10 ** math.floor(math.log10(least_step))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= least_step)
    first, last = math.floor(round(lowest / step, 6)), math.ceil(round(highest / step, 6))
    return [round(step * count, 12) for count in range(first, last + 1)]
