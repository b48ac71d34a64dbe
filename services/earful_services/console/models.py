"""An organisation's models: their history and quality, and the choice of which one serves."""

from collections.abc import Iterator, Mapping
from typing import Any

from aiohttp import web

from earful.errors import Unusable
from earful.quality.report import fitness_curve
from earful.registry import history
from earful_services.console.charts import Chart, line_chart
from earful_services.console.visits import Visit, form_of, whole_number

_SHARES = ("0%", "50%", "100%")


async def page(visit: Visit) -> web.Response:
    past, wanted = await visit.ask(history.history), whole_number(visit.query, "version")
    versions = {it.version: it for it in past.versions}
    if wanted and wanted not in versions:
        raise web.HTTPNotFound
    shown = versions.get(wanted or past.active or max(versions, default=0))
    return await visit.show("models", past=past, shown=shown, charts=list(_charts(shown.record)) if shown else [])


async def steer(visit: Visit) -> web.Response:
    form = await form_of(visit.request)
    match form.get("action"):
        case "roll-back":
            # A second click, or a colleague's, must not go back a second version.
            if whole_number(form, "active") != (await visit.ask(history.history)).active:
                raise Unusable("the model in use has changed since that page was shown")
            await visit.ask(history.roll_back)
        case "pin":
            await visit.ask(history.pin, whole_number(form, "version", -1))
        case "unpin":
            await visit.ask(history.unpin)
        case "train":
            await visit.ask(history.ask_for_training)
        case _:
            raise Unusable("the action must be roll-back, pin, unpin or train")
    raise web.HTTPSeeOther(visit.link("models"))


def _charts(record: Mapping[str, Any]) -> Iterator[tuple[str, str, Chart]]:
    """Each with its title, and what runs across it."""
    if fitness := fitness_curve(record):
        last = fitness["generation"][-1]
        curves = {name: (fitness["generation"], fitness[name]) for name in ("best", "mean")}
        yield "Fitness as it evolved", "generation", line_chart(curves, ["0", f"{last // 2:,}", f"{last:,}"], (0, last))
    if (coverage := record.get("review", {}).get("curve")) and coverage[0]:
        chart = line_chart({"routes": coverage}, _SHARES, (0, 1), ".1%")
        yield "Precision of routes", "share routed without review", chart
    measured = {head: its["curves"] for head, its in record.get("metrics", {}).items() if its["curves"]}
    for key, title, across in ("pr", "Precision and recall", "recall"), ("roc", "ROC", "false positive rate"):
        if curves := {head: its[key] for head, its in measured.items()}:
            yield title, across, line_chart(curves, _SHARES, (0, 1), ".0%", floor=True)
