"""Fills Earful's cache while the image is built, and moves it to the folder given.

A kernel is compiled when it is first called, so this does a little of everything that the services do.
"""

import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import msgspec

from earful.settings import cache_folder, load
from earful.streaming.wire import load_kernels
from earful.training.pretrained import VectorSettings, pretrained_vectors

SAMPLE_COMMENTS = 120
ORGANISATIONS = '[default]\ntaxonomy = "airline"\ndepartments = {baggage = "Lost bags.", delays = "Late flights."}\n'


def exercise(folder: Path) -> None:
    def earful(*arguments: str, **settings: str) -> None:
        command = ["env", *map("=".join, settings.items()), sys.executable, "-m", "earful_services", *arguments]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)

    lines = (files("earful") / "starter" / "airline.jsonl").read_bytes().splitlines()[:SAMPLE_COMMENTS]
    comments = [msgspec.json.decode(line) for line in lines]
    # Whether a long comment is read passage by passage depends on its tone.
    thanks = "Thank you, the crew were wonderful. " * 200
    texts = (thanks, thanks + "But you lost my bag.", "\n\n".join(comment["text"] for comment in comments))
    letters = [{"text": text, "source": "letter", "complaint": text != thanks} for text in texts]
    demo = msgspec.toml.decode((files("earful_services.stack") / "demo.toml").read_bytes())
    (folder / "labelled.jsonl").write_bytes(msgspec.json.Encoder().encode_lines([*comments, *letters]))
    (folder / "comments.jsonl").write_bytes(msgspec.json.Encoder().encode_lines([*demo["comments"], *letters]))
    (folder / "articles.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(demo["articles"]))
    (folder / "organisations.toml").write_text(ORGANISATIONS)

    earful("triage", "comments.jsonl")
    earful("triage", "comments.jsonl", EARFUL_ORGANISATIONS="organisations.toml")
    earful("recommend", "comments.jsonl", "--articles", "articles.jsonl")
    for method in ("auto", "evolve", "cnn"):
        earful("train", "labelled.jsonl", "--method", method, "--out", "sample.bundle")
        earful("triage", "comments.jsonl", "--model", "sample.bundle")


def main(prepared: Path) -> None:
    # Elsewhere this is only a warning. An image must not be less accurate because a download failed.
    if load(VectorSettings).vectors != "none" and pretrained_vectors() is None:
        sys.exit("The word vectors could not be fetched. To do without them: --build-arg EARFUL_VECTORS=none")
    load_kernels()
    with tempfile.TemporaryDirectory() as folder:
        exercise(Path(folder))
    models = cache_folder("models")
    # A lock is opened for writing, which a link into the image would not allow.
    for path in [*models.parent.rglob("*.lock"), *models.glob("default-*")]:
        path.unlink(missing_ok=True)
    models.parent.rename(prepared)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
