"""The deployment's files, as their own tools read them, and a stand-in for the container engine."""

import json
import re
import subprocess
import urllib.request
from functools import cache
from pathlib import Path

import yaml

from earful_services.stack import servers, tools
from earful_services.stack.children import stop
from tests.processes import EARFUL, Served, without_settings

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **{"cwd": ROOT} | options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def fetched(url, body=None, headers=()):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, body, dict(headers))) as answer:
        return answer.read().decode()


def posted(url, event, token):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    return fetched(url, json.dumps(event).encode(), headers)


def tool(name, package=None):
    return tools.program(name, package or name)


def new_secrets(path):
    run(ROOT / "deploy/secrets.sh", path)
    return dict(line.split("=") for line in path.read_text().splitlines())


def compose_command(env_file):
    return [tool("docker-compose"), "--env-file", env_file, "config", "--format", "json"]


def compose_services(env_file):
    return json.loads(run(*compose_command(env_file), env=without_settings()))["services"]


@cache
def kustomized(folder):
    return list(yaml.safe_load_all(run(tool("kustomize"), "build", ROOT / "k8s" / folder)))


def of_kind(folder, *kinds):
    return [resource for resource in kustomized(folder) if resource["kind"] in kinds]


def image_settings():
    """The variables that the image sets for Earful, but for those that come from a build argument."""
    image = (ROOT / "deploy/Dockerfile").read_text().rpartition("\nFROM ")[2]
    return dict(re.findall(r"^ +(EARFUL_\w+)=([^$\s]+)", image, re.MULTILINE))


def relocated(text, places):
    """With each of a container's addresses and paths replaced by the one that stands in for it here."""
    known = re.compile("|".join(map(re.escape, sorted(places, key=len, reverse=True))))
    return known.sub(lambda found: str(places[found[0]]), text)


class Containers:
    """Runs a container's arguments and variables as a process, on loopback and on free ports."""

    def __init__(self, children, places):
        self._children, self._places = children, {"0.0.0.0": servers.LOOPBACK, **places}
        self.served = {}

    def environment(self, variables, mounts):
        places = self._places | dict(mounts)
        settings = {name: relocated(value, places) for name, value in (image_settings() | variables).items()}
        ports = {name: str(servers.free_port()) for name in ("EARFUL_HTTP_PORT", "EARFUL_METRICS_PORT")}
        return without_settings() | settings | ports

    def finish(self, arguments, variables, mounts=()):
        return run(*EARFUL, *arguments, env=self.environment(variables, mounts))

    def start(self, name, arguments, variables, mounts=()):
        self.served[name] = Served(self._children, name, self.environment(variables, mounts), [*EARFUL, *arguments])

    def until_ready(self):
        for service in self.served.values():
            service.until_ready()

    def stop(self):
        """The exit status of each, after SIGTERM."""
        stop(service.child for service in self.served.values())
        return {name: service.process.returncode for name, service in self.served.items()}
