"""/metrics, /livez and /readyz. They are served from a thread, so that they answer while the event loop is busy."""

import logging
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Annotated

from msgspec import Meta, Struct
from prometheus_client import MetricsHandler

from earful.errors import Misconfigured
from earful.settings import load

log = logging.getLogger(__name__)

_ONE_HOUR_SECONDS = 3600


class ProbeSettings(Struct, frozen=True):
    """Any free port by default, so that replicas can share a host."""

    metrics_host: str = "127.0.0.1"
    metrics_port: Annotated[int, Meta(ge=0, le=65535)] = 0


def serve_probes(checks: Mapping[str, Callable[[], bool]]) -> None:
    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path in checks:
                self._answer(HTTPStatus.OK if checks[path]() else HTTPStatus.SERVICE_UNAVAILABLE)
            else:
                self._answer(HTTPStatus.NOT_FOUND)

        def _answer(self, status: HTTPStatus) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"{status.phrase}\n".encode())

    settings = load(ProbeSettings)
    try:
        server = ThreadingHTTPServer((settings.metrics_host, settings.metrics_port), Handler)
    except OSError as error:
        raise Misconfigured(f"EARFUL_METRICS_HOST and EARFUL_METRICS_PORT: {error}") from None
    threading.Thread(target=server.serve_forever, args=[_ONE_HOUR_SECONDS], name="probes", daemon=True).start()
    log.info("Serving /metrics, /livez and /readyz", extra={"port": server.server_port})
