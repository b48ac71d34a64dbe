"""What the operators' pages tell people to type, and where they send them."""

import re
import shlex

import pytest
from click.testing import CliRunner

from earful_services.cli.main import main
from tests.deploy.manifests import ROOT, kustomized

PAGES = [ROOT / "docs" / f"{name}.md" for name in ("deploy", "monitoring", "runbook", "events", "settings")]

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_its_commands_exist_with_their_options(page):
    commands = re.findall(r"(?:`earful|console earful|/tmp earful:\S+) ([a-z][^`<\n]*)", page.read_text())
    assert commands
    for command in commands:
        answer = CliRunner().invoke(main, [*shlex.split(command), "--help"])
        assert answer.exit_code == 0, (command, answer.output)


@every_page
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_deployment_page_makes_every_secret_that_the_overlay_needs():
    made = re.findall(r"create secret generic (\S+)", PAGES[0].read_text())
    needed = re.findall(r"'secretName': '(.+?)'|'key': '[^']+', 'name': '(.+?)'", str(kustomized("production")))
    assert set(made) == set(map("".join, needed))
