"""Reviews of clinics, with as many complaints as a case needs."""

import itertools

from earful.database.queues import Filter
from earful.themes.report import report
from earful.themes.scratch import holding
from tests.database.examples import routed

_ids = itertools.count()


def reviews(clinic, topic, complaints, others=0, *, org="health", text=None, **comment):
    """A clinic of None leaves the field out."""
    comment = {"date": "2026-03-04T10:00:00Z", "fields": {"clinic": clinic}} | comment
    return [
        routed(
            f"r-{next(_ids)}", text or f"{'Bad' if bad else 'Good'} {topic} at {clinic}", org=org, comment=comment,
            complaint=bad, compliment=not bad, topics=(topic,), route="facilities" if bad else "compliments",
        )
        for bad in [True] * complaints + [False] * others
    ]  # fmt: skip


def usual_clinics(*names):
    """Alike in every way: a fifth of what is said about waiting is a complaint, and a tenth about staff."""
    return [it for name in names for it in reviews(name, "waiting", 20, 80) + reviews(name, "staff", 10, 90)]


def report_of(events, by="clinic", **wanted):
    with holding([events]) as database:
        return report(database, "health", Filter(**wanted), by)


def flagged(found):
    return {(theme.group, theme.topic): theme.flagged_by for theme in found.hot_spots()}
