"""Builds the global model from the starter corpus, or a cold start. `default_bundle` runs this as a process."""

import fcntl
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import msgspec

from earful.errors import Unusable
from earful.events import GLOBAL_ORG, Comment, Feedback, Labelled
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.organisations import Organisation, shipped_descriptions
from earful.training.ranker import with_global_ranker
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


def global_bundle() -> Bundle:
    organisation = Organisation(departments=shipped_descriptions("departments"))
    return with_global_ranker(train(starter_corpus(), GLOBAL_ORG, organisation, "auto", None))


def build(path: str, org: str, organisation: Organisation) -> None:
    """Of several processes that want the same model, one builds it and the others wait."""
    base = None if org == GLOBAL_ORG else default_bundle()
    with Path(f"{path}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(Unusable):
            Bundle.load(path)
            return
        if base is None:
            global_bundle().save(path)
        else:
            # It reads the starter corpus from this module.
            from earful.training.cold_start import cold_start

            cold_start(base, org, organisation).save(path, beside=base)


if __name__ == "__main__":
    build(sys.argv[1], sys.argv[2], msgspec.json.decode(sys.stdin.buffer.read(), type=Organisation))
