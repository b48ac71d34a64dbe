"""Builds the global model from the starter corpus, or a cold start. `default_bundle` runs this as a process."""

import fcntl
import sys
from contextlib import suppress
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import msgspec

from earful.errors import Unusable
from earful.events import GLOBAL_ORG, Comment, Feedback, Labelled
from earful.models.bundle import Bundle
from earful.models.defaults import Order, default_bundle
from earful.organisations import Organisation, shipped_descriptions
from earful.training.train import train


def starter_corpus() -> list[Labelled]:
    """Model-written and model-labelled."""
    labelled = []
    for file in sorted((files("earful") / "starter").iterdir(), key=lambda file: file.name):
        for number, line in enumerate(file.read_bytes().splitlines() if file.name.endswith(".jsonl") else ()):
            record = msgspec.json.decode(line) | {"org": GLOBAL_ORG, "id": f"{file.name}:{number}"}
            comment = Comment(record["text"], record["id"], GLOBAL_ORG, record.get("subject"))
            labelled.append(Labelled(msgspec.convert(record, Feedback), comment))
    return labelled


def _optional(module: str, name: str):  # type: ignore[no-untyped-def]
    try:
        return getattr(import_module(f"earful.training.{module}"), name, None)
    except ModuleNotFoundError:
        return None


def global_bundle() -> Bundle:
    if made_otherwise := _optional("cold_start", "global_bundle"):
        bundle: Bundle = made_otherwise()
    else:
        organisation = Organisation(departments=shipped_descriptions("departments"))
        bundle = train(starter_corpus(), GLOBAL_ORG, organisation, "auto", None)
    return (_optional("ranker", "with_global_ranker") or (lambda it: it))(bundle)


def build(order: Order) -> None:
    """Of several processes that want the same model, one builds it and the others wait."""
    with Path(f"{order.path}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(Unusable):
            Bundle.load(order.path)
            return
        if order.org == GLOBAL_ORG:
            global_bundle().save(order.path)
        else:
            cold_start = _optional("cold_start", "cold_start") or (lambda base, org, organisation: base)
            cold_start(default_bundle(), order.org, order.organisation).save(order.path)


if __name__ == "__main__":
    build(msgspec.json.decode(sys.stdin.buffer.read(), type=Order))
