"""Whether one share is higher than another by more than chance, when many such pairs are looked at."""

from collections.abc import Sequence
from math import exp, lgamma, sqrt
from typing import NamedTuple

# Where complaints are rare, even three in a row pass an exact test, and they may all be one customer's.
MIN_COMPLAINTS = 5
# Among a million comments any difference is significant. A smaller one than this is not worth a visit.
MIN_ODDS_RATIO = 1.5
FALSE_ALARM_CHANCE = 0.05

_Z_95 = 1.959964


class Comparison(NamedTuple):
    """`complaints` of `comments` in one place, and the same for everywhere else."""

    complaints: int
    comments: int
    other_complaints: int
    other_comments: int


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, which stays honest for a handful of comments and at 0% and 100%."""
    pull = _Z_95**2
    centre = (count + pull / 2) / (total + pull)
    reach = _Z_95 * sqrt(count * (total - count) / total + pull / 4) / (total + pull)
    return centre - reach if count else 0.0, centre + reach if count < total else 1.0


def alarms(comparisons: Sequence[Comparison]) -> dict[int, float]:
    """The place of each comparison that stands out, with its p-value after Holm's correction.

    If no place truly differs, the chance of any alarm at all is at most FALSE_ALARM_CHANCE, however many are compared.
    """
    # A place with too few comments can never alarm, so it takes no part of the allowance.
    tested = [
        (place, it) for place, it in enumerate(comparisons) if it.comments >= MIN_COMPLAINTS and it.other_comments
    ]
    chances = sorted((chance_of(it), place) for place, it in tested if _matters(it))
    found, corrected = {}, 0.0
    for rank, (chance, place) in enumerate(chances):
        corrected = max(corrected, chance * (len(tested) - rank))
        if corrected > FALSE_ALARM_CHANCE:
            break
        found[place] = corrected
    return found


def chance_of(comparison: Comparison) -> float:
    """Fisher's one-sided exact test, for a place whose share is above the others'.

    The terms of the tail shrink ever faster, so a geometric series bounds it closely from above, in constant time.
    """
    count, total, others, other_total = comparison
    first = exp(_ways(total, count) + _ways(other_total, others) - _ways(total + other_total, count + others))
    ratio = (total - count) * others / ((count + 1) * (other_total - others + 1))
    return min(1.0, first / (1 - ratio))


def _matters(comparison: Comparison) -> bool:
    count, total, others, other_total = comparison
    return count >= MIN_COMPLAINTS and count * (other_total - others) > MIN_ODDS_RATIO * others * (total - count)


def _ways(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
