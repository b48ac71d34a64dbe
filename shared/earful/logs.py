"""Structured logs: one JSON object a line on standard error. They never hold a comment's text."""

import logging
import traceback
from datetime import UTC, datetime

import orjson

from earful.errors import EarfulError
from earful.settings import Settings, load

_STANDARD_ATTRIBUTES = {*logging.makeLogRecord({}).__dict__, "message"}


class _JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
            **{key: value for key, value in record.__dict__.items() if key not in _STANDARD_ATTRIBUTES},
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = describe(error)
            line["traceback"] = [
                f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)
            ]
        return orjson.dumps(line, default=str).decode()


def describe(error: BaseException) -> str:
    """An error as it may be logged. Other libraries' messages can quote their input, so only their type is given."""
    name = type(error).__name__
    return f"{name}: {error}" if isinstance(error, EarfulError | OSError | ImportError) else name


def configure(service: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Libraries stay at WARNING: their debug logs hold records and SQL parameters.
    for package in ("earful", "earful_services"):
        logging.getLogger(package).setLevel(load(Settings).log_level.upper())
