"""The themes page, and the same report as a file."""

import io
from datetime import datetime, timedelta

from aiohttp import web

from earful.database.queues import field_names
from earful.themes.examples import add_examples, behind
from earful.themes.report import Report, Theme, report
from earful.themes.sheet import write_csv
from earful_services.console.charts import Chart, line_chart
from earful_services.console.visits import Visit

HOT_SPOTS = 6
EXAMPLES = 2
LINES = 6
GRID_ROWS = 30
GRID_COLUMNS = 12


async def page(visit: Visit) -> web.Response:
    found = await _report(visit)
    hot_spots = found.hot_spots()
    await visit.ask(lambda database, _: add_examples(database, found, hot_spots[:HOT_SPOTS], EXAMPLES))
    return await visit.show(
        "themes",
        report=found,
        hot_spots=hot_spots[:HOT_SPOTS],
        more_hot_spots=max(0, len(hot_spots) - HOT_SPOTS),
        trend=_trend(found) if found.over_time and len(found.groups) > 1 else None,
        columns=_columns(found),
        grid=[{theme.topic: theme for theme in themes} for themes in found.leading(GRID_ROWS)],
        complaints_link=lambda theme: _complaints_link(visit, found, theme),
        fields=await visit.ask(field_names),
    )


async def download(visit: Visit) -> web.Response:
    found, sheet = await _report(visit), io.StringIO()
    await visit.ask(lambda database, _: add_examples(database, found, [*found.overall, *found.hot_spots()], EXAMPLES))
    write_csv([found], sheet)
    headers = {"Content-Disposition": f'attachment; filename="themes-{visit.org}.csv"'}
    return web.Response(body=sheet.getvalue().encode("utf-8-sig"), content_type="text/csv", headers=headers)


async def _report(visit: Visit) -> Report:
    return await visit.ask(report, visit.wanted(), visit.query.get("by", "week"))


def _columns(found: Report) -> list[str | None]:
    """Any topic, then the commonest. A rare one has a place if it stands out somewhere."""
    topics = [theme.topic for theme in found.overall]
    kept = list(dict.fromkeys([None, *(theme.topic for theme in found.hot_spots()), *topics]))[: 1 + GRID_COLUMNS]
    return [topic for topic in topics if topic in kept]


def _trend(found: Report) -> Chart:
    starts, complaints = found.trend()
    places = range(len(starts))
    shown = found.overall[1 : LINES + 1] or found.overall
    curves = {theme.topic or "all topics": (places, complaints[theme.topic]) for theme in shown}
    return line_chart(curves, [starts[0], starts[-1]], (0, len(starts) - 1), ",.7g", floor=True)


def _complaints_link(visit: Visit, found: Report, theme: Theme) -> str:
    wanted = behind(found, theme)
    field, value = list(wanted.fields.items())[-1] if wanted.fields else (None, None)
    since, until = _day(wanted.since, 0), _day(wanted.until, 1)
    return visit.link(
        "queues", topic=wanted.topic, field=field, value=value, since=since, until=until, only="complaints"
    )


def _day(time: datetime | None, seconds_before: int) -> str | None:
    return None if time is None else (time - timedelta(seconds=seconds_before)).date().isoformat()
