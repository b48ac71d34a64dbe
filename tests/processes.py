"""Earful's own processes, started as a user starts them."""

import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from earful_services.stack import servers
from tests.servers import PATIENCE_SECONDS, eventually

EARFUL = (sys.executable, "-m", "earful_services")
FIRST_START_SECONDS = 800

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def without_settings():
    """This process's environment, less the settings that would lead a test to a real installation."""
    kept = ("EARFUL_CACHE", "EARFUL_GLOBAL_MODEL", "EARFUL_TEST_")
    return {name: value for name, value in os.environ.items() if name.startswith(kept) or "EARFUL_" not in name}


class Served:
    """One service's process. `url` is its web port's, if it serves one, and `probes` its metrics port's."""

    def __init__(self, children, name, environment, command=None):
        ports = {"EARFUL_METRICS_PORT": str(servers.free_port()), "EARFUL_HTTP_PORT": str(servers.free_port())}
        self.environment = ports | environment
        self.url = f"http://{servers.LOOPBACK}:{self.environment['EARFUL_HTTP_PORT']}"
        self.probes = f"http://{servers.LOOPBACK}:{self.environment['EARFUL_METRICS_PORT']}"
        log_name = f"{name}-{self.environment['EARFUL_METRICS_PORT']}"
        self.child = children.start(log_name, command or [*EARFUL, "serve", name], self.environment)

    @property
    def process(self):
        return self.child.process

    @property
    def log(self):
        return self.child.log.read_text()

    def status(self, path):
        """The HTTP status of a probe, or None if nothing answers."""
        try:
            return _direct.open(self.probes + path, timeout=10).status
        except urllib.error.HTTPError as error:
            return error.code
        except OSError:
            return None

    def until_ready(self):
        def ready():
            assert self.child.running, self.child.last_words(30)
            return self.status("/readyz") == 200

        eventually(ready, FIRST_START_SECONDS, self.child.name)
        return self

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(_direct.open(f"{self.probes}/metrics").read().decode())
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def stop(self):
        """SIGTERM. Gives the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Stack:
    """One `earful up`. `settings` is its env file; `environment` is what another command needs."""

    def __init__(self, state, *options, **settings):
        self.state = state
        self.output = state.with_suffix(".output")
        (state / "env").unlink(missing_ok=True)  # one that a killed stack left
        with self.output.open("wb") as output:
            command = [*EARFUL, "up", "--state", str(state), *options]
            self.process = subprocess.Popen(command, env=without_settings() | settings, stdout=output, stderr=output)

    def __enter__(self):
        def ready():
            assert self.process.poll() is None, self.output.read_text()
            return (self.state / "env").exists()

        try:
            eventually(ready, FIRST_START_SECONDS, "earful up")
        except BaseException:
            self.__exit__()
            raise
        self.settings = dict(line.split("=", 1) for line in (self.state / "env").read_text().splitlines())
        self.environment = without_settings() | self.settings
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()

    def run(self, *arguments, **options):
        """An `earful` command against this stack."""
        return subprocess.run(
            [*EARFUL, *map(str, arguments)], env=self.environment, capture_output=True, text=True, **options
        )
