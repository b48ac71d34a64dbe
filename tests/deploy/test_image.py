"""The image's own steps, taken on this machine with its Python in the place of the image's."""

import os
import re
import shutil
import sys
import tomllib

import pytest

from tests.deploy.manifests import ROOT, image_settings, run, tool
from tests.processes import without_settings

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


def test_the_builder_is_sent_every_file_that_the_dockerfile_copies():
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = {path for line in re.findall(r"^COPY (?!--from)(.+) ", DOCKERFILE, re.MULTILINE) for path in line.split()}
    assert copied == set(allowed)
    assert [path for path in copied if not (ROOT / path).exists()] == []


def test_the_image_runs_as_a_numbered_user_who_is_not_root():
    assert re.findall(r"^USER (.+)", DOCKERFILE, re.MULTILINE) == ["10001:10001"]
    assert image_settings()["EARFUL_METRICS_HOST"] == "0.0.0.0"


@pytest.mark.parametrize("path", ["docker-compose.yml", "k8s/base/kustomization.yaml", "docs/deploy.md"])
def test_the_images_tag_is_the_wheels_version(path):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert set(re.findall(r"(?:earful:|newTag: )(\d+\.\d+\.\d+)", (ROOT / path).read_text())) == {version}


def test_the_shell_scripts_and_the_workflow_pass_their_linters():
    shellcheck = tool("shellcheck")
    assert run(shellcheck, *ROOT.glob("deploy/*.sh")) == ""
    assert run(tool("actionlint"), f"-shellcheck={shellcheck}", *ROOT.glob(".github/workflows/*.yml")) == ""


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and not path.is_symlink()}


@pytest.mark.timeout(1800)
def test_services_start_from_the_prepared_cache_without_compiling_building_or_downloading(
    tmp_path, serve, kafka, topics
):
    root = tmp_path / "image"
    (root / "bin").mkdir(parents=True)
    (root / "venv").symlink_to(sys.prefix)
    for name in ("earful", "python"):
        shutil.copy(ROOT / "deploy/launcher.sh", root / "bin" / name)
    building = without_settings() | {"EARFUL_CACHE": str(root / "preparing"), "EARFUL_GLOBAL_MODEL": ""}
    run(root / "bin/python", ROOT / "deploy/prepare.py", root / "prepared", env=building)
    prepared = contents(root / "prepared")
    assert not any(path.suffix == ".lock" for path in prepared)

    article = {"org": "acme", "id": "bags", "title": "Lost bags", "body": "Report a lost bag at the desk."}
    kafka.produce(topics.articles, [article], keys=["acme/bags"])
    caches = tmp_path / "caches"
    caches.mkdir()
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": os.devnull, "EARFUL_GLOBAL_MODEL": ""}
    for name in ("adapter", "featurizer", "scorer", "recommender"):
        serve(name, command=[root / "bin/earful", "serve", name], EARFUL_CACHE=caches / name, **offline)
    texts = ["My bagage was lost on XY12 to JFK", "Thank you! " * 400, "Card 4111 1111 1111 1111 was charged twice"]
    kafka.produce(topics.comments, [{"org": "acme", "text": text} for text in texts])

    assert len(kafka.events(topics.recommendations("acme"), len(texts))) == len(texts)
    assert contents(caches) == {}
    assert contents(root / "prepared") == prepared
