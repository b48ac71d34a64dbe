"""The catalogue, the alerts and the dashboard, against promtool and a real Prometheus."""

import json
import math
import re
import urllib.error
import urllib.parse
from contextlib import suppress
from importlib.resources import files
from itertools import count

import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from earful import metrics
from earful_services.stack.servers import LOOPBACK, free_port
from tests.deploy.manifests import ROOT, fetched, posted, run, tool
from tests.servers import eventually, until_listening

PROMETHEUS = ROOT / "deploy/prometheus"
GROUPS = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule for group in GROUPS for rule in group["rules"]}
PANELS = json.loads((ROOT / "deploy/grafana/dashboards/earful.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel.get("targets", [])]
CATALOGUE = {
    metric._name + "_total" * (metric._type == "counter"): (metric._type, list(metric._labelnames))
    for metric in vars(metrics).values()
    if isinstance(metric, MetricWrapperBase)
}
ORG = "watched"


def metrics_in(expressions):
    return {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"earful_\w+", " ".join(expressions))}


def test_the_docs_give_every_metric_with_its_type_and_labels():
    rows = re.findall(r"^\| `(earful_\w+)` \| (\w+) \|(.*?)\|", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE)
    assert {name: (kind, re.findall(r"\w+", labels)) for name, kind, labels in rows} == CATALOGUE


def test_the_dashboard_shows_every_metric_and_alerts_use_only_real_ones():
    assert metrics_in(QUERIES) == CATALOGUE.keys()
    assert metrics_in(rule["expr"] for rule in ALERTS.values()) <= CATALOGUE.keys()


def test_every_alert_has_a_runbook_entry_and_is_tested_both_firing_and_quiet():
    assert re.findall(r"^### (Earful\w+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE) == list(ALERTS)
    cases = yaml.safe_load((ROOT / "tests/deploy/alerts.test.yml").read_text())["tests"]
    tested = {(check["alertname"], bool(check["exp_alerts"])) for case in cases for check in case["alert_rule_test"]}
    assert tested == {(name, firing) for name in ALERTS for firing in (True, False)}


def test_alerts_fire_when_they_should(promtool):
    assert "SUCCESS" in run(promtool, "check", "config", "--lint=all", PROMETHEUS / "prometheus.yml")
    assert "SUCCESS" in run(promtool, "test", "rules", "tests/deploy/alerts.test.yml")


def send_traffic(stack, number):
    """A little of everything that happens in production, mistakes included."""

    def post(path, events, token=stack.settings["EARFUL_TOKEN"]):
        posted(f"{stack.settings['EARFUL_HTTP']}{path}?org={ORG}", events, token)

    post("/articles", [{"id": "bags", "title": "Lost bags", "body": "Report a lost bag at the desk."}])
    texts = ["My bag was lost, and nobody helped.", "Mein Koffer ist leider nicht angekommen.", "???"]
    post("/comments", [{"id": f"{number}-{place}", "text": text} for place, text in enumerate(texts)])
    post("/feedback", [{"id": f"{number - 1}-{place}", "complaint": bool(number % 2)} for place in range(2)])
    with suppress(urllib.error.HTTPError):
        post("/comments", [], "wrong")
    if number == 0:
        lines = (files("earful") / "starter/airline.jsonl").read_text().splitlines()[:60]
        post("/feedback", [json.loads(line) for line in lines])
        stack.kafka.produce("earful.comments", [b"not JSON"])


@pytest.fixture
def prometheus(stack, children, tmp_path):
    """With the shipped rules. It finds the services in the file that `earful up` writes, and scrapes them often."""
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    (scrape,) = config["scrape_configs"]
    del scrape["dns_sd_configs"]
    scrape["file_sd_configs"] = [{"files": [str(stack.state / "prometheus-targets.json")]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    port = free_port()
    command = [tool("prometheus"), f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    until_listening(children.start("prometheus", [*command, f"--web.listen-address={LOOPBACK}:{port}"]), port)

    def ask(path, **parameters):
        url = f"http://{LOOPBACK}:{port}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        return json.loads(fetched(url))["data"]

    def is_scraping():
        with suppress(urllib.error.HTTPError):
            return ask("query", query="min(up) == 1 and count(up) == 7")["result"]

    eventually(is_scraping)
    return ask


def test_every_dashboard_query_returns_data_from_the_running_stack(stack, prometheus):
    variables = {"$__rate_interval": "15m", "$__range": "15m", "$org": ".*"}
    without_data, rounds = set(QUERIES), count()

    def has_data(query):
        series = prometheus("query", query=re.sub(r"\$\w+", lambda found: variables[found[0]], query))["result"]
        return any(math.isfinite(float(one["value"][1])) for one in series)

    def all_have_data():
        send_traffic(stack, next(rounds))
        scrapes = prometheus("query", query='count_over_time(up{job="scorer"}[1h])')["result"][0]["value"][1]
        eventually(lambda: prometheus("query", query=f'count_over_time(up{{job="scorer"}}[1h]) > {scrapes}')["result"])
        without_data.difference_update(list(filter(has_data, without_data)))
        return not without_data

    eventually(all_have_data, 400, without_data)
    rules = {rule["name"]: rule for group in prometheus("rules")["groups"] for rule in group["rules"]}
    assert {name: rule["health"] for name, rule in rules.items()} == dict.fromkeys(ALERTS, "ok")
    eventually(
        lambda: prometheus("query", query='ALERTS{alertname="EarfulDeadLetters", service="featurizer"}')["result"]
    )
    assert prometheus("query", query='ALERTS{alertname=~"Earful(Routing|Service|Registry)Down"}')["result"] == []


def test_what_every_service_serves_follows_prometheuss_conventions(stack, promtool):
    for group in json.loads((stack.state / "prometheus-targets.json").read_text()):
        served = fetched(f"http://{group['targets'][0]}/metrics")
        assert all(f"# TYPE {name} {kind}" in served for name, (kind, _) in CATALOGUE.items())
        assert run(promtool, "check", "metrics", input=served) == ""
